import type { IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { MIB } from '../lib/quantity.js';
import type { Tick } from './model.js';
import { DIRECTIONS, requestBytes, sum, type Direction } from './rates.js';

/* Turns what the cgroups counted in a window into what the disk did for each. The functions change `usage` in place. */

/** As in `User`. */
interface Sender {
  usage: IoUsage;
  lasting: IoUsage;
  isSplit: boolean;
  written: IoRate;
  unwrittenBytes: number | undefined;
}

/** Less than this in the page cache is written in no time. */
export const BUFFERED_BYTES = 4 * MIB;

export const isFlushing = ({ unwrittenBytes = 0 }: Sender): boolean => unwrittenBytes >= BUFFERED_BYTES / 4;

/**
 * A cgroup counts buffered writes when it hands them over, seconds of work in an instant, and the block layer then
 * splits and joins them. So the writes that direct writers do not explain go to the buffered ones, by what each has
 * waiting.
 */
export function spreadWriteback(users: Sender[], { disk, facts }: Tick): void {
  const [buffered, direct] = [users.filter(isFlushing), users.filter((user) => !isFlushing(user))];
  for (const user of direct) user.unwrittenBytes &&= 0;
  if (buffered.length === 0) return;
  const left = (measure: 'iops' | 'throughputBytes'): number =>
    Math.max(0, disk.usage.write[measure] - sum(direct, ({ usage }) => usage.write[measure]));
  const [iops, throughputBytes] = [left('iops'), left('throughputBytes')];
  const waitingBytes = sum(buffered, ({ unwrittenBytes = 0 }) => unwrittenBytes);
  for (const user of buffered) {
    const { unwrittenBytes = 0, usage } = user;
    const part = unwrittenBytes / Math.max(1, waitingBytes, throughputBytes * disk.seconds);
    // The rest of the requests are the journal's.
    const ownIops =
      part * Math.min(iops, throughputBytes / Math.min(facts.splitBytes, requestBytes(user.written) || Infinity));
    user.usage = { read: usage.read, write: { iops: ownIops, throughputBytes: part * throughputBytes } };
    user.unwrittenBytes = Math.max(0, unwrittenBytes - part * throughputBytes * disk.seconds);
  }
}

/** The size of the pieces into which the kernel splits its requests, or 0 if they are too small for that. */
export function splitPieceBytes({ isSplit, lasting }: Sender, direction: Direction, splitBytes: number): number {
  const bytes = Math.min(splitBytes, requestBytes(lasting[direction]));
  return isSplit && bytes >= splitBytes / 2 ? bytes : 0;
}

/**
 * A cgroup counts all of a request's bytes with its first piece, and behind a brake the first pieces come together. So
 * the bytes that others do not explain are spread over the pieces.
 */
export function spreadPieces(users: Sender[], { disk, facts }: Tick): void {
  for (const direction of DIRECTIONS) {
    const isDirect = ({ unwrittenBytes }: Sender): boolean => direction === 'read' || unwrittenBytes === undefined;
    const split = users.filter((user) => isDirect(user) && splitPieceBytes(user, direction, facts.splitBytes) > 0);
    if (split.length === 0) continue;
    const othersBytes = sum(users, (user) => (split.includes(user) ? 0 : user.usage[direction].throughputBytes));
    const iops = sum(split, ({ usage }) => usage[direction].iops);
    const throughputBytes = Math.max(0, disk.usage[direction].throughputBytes - othersBytes);
    const pieceBytes = Math.min(facts.splitBytes, requestBytes({ iops, throughputBytes }));
    for (const user of split) {
      const own = user.usage[direction].iops;
      user.usage = { ...user.usage, [direction]: { iops: own, throughputBytes: own * pieceBytes } };
    }
  }
}

/** The block layer joins adjacent requests, so a stream of small ones costs the disk fewer than its cgroup counts. */
export function joinRequests(users: Sender[], { disk }: Tick): void {
  for (const direction of DIRECTIONS) {
    const iops = sum(users, ({ usage }) => usage[direction].iops);
    const throughputBytes = sum(users, ({ usage }) => usage[direction].throughputBytes);
    const factor = requestBytes(disk.usage[direction]) / requestBytes({ iops, throughputBytes });
    const user = users.find(({ usage }) => usage[direction].iops > iops / 2);
    if (!user || !(factor >= 1.5) || iops < 1.5 * disk.usage[direction].iops) continue;
    const own = user.usage[direction];
    const joined = Math.max(own.iops / factor / 2, own.iops - iops + iops / factor);
    user.usage = { ...user.usage, [direction]: { ...own, iops: joined } };
  }
}
