import { MIB } from '../lib/quantity.js';

/*
 * The kernel lets buffered writers pile up a fifth of the node's memory, and whoever syncs that filesystem, as every
 * container's exit does, waits for all of it. A flood is a large backlog that is refilled at least half as fast as it
 * can drain. While one lasts, the disk's dirty pages are bounded to a moment's worth of writing. The writers keep the
 * disk's full speed, and lose only the head start that the cache gave them.
 */

/** A burst lands in the cache for as long as it is smaller than this, and for one more sample. */
export const BURST_BYTES = 256 * MIB;
/**
 * The bound, in time at the writers' own rate. A sync waits until no page of a file is under writeback, and behind a
 * cap or a brake that happens only if the backlog drains within one of the kernel's pauses of the writer.
 */
const WINDOW_SECONDS = 0.2;
/** A writer stands still while it is above the bound, so the bound comes down in steps that drain in about this long. */
const STEP_SECONDS = 3;
const MIN_BOUND_BYTES = 2 * MIB;
/** Writeback comes in lumps, so a flood is over only after this long with no sign of it. */
const QUIET_SECONDS = 5;
const TRICKLE_BYTES_PER_SECOND = MIB;

/** One disk's heavy buffered writers together, over the time since the last sample. */
export interface Backlog {
  seconds: number;
  /** Dirty or under writeback now, and at the last sample. */
  bytes: number;
  earlierBytes: number;
  writtenBytes: number;
  /** Writeback was under way at both samples, so `writtenBytes` is what the disk gives them. */
  isDraining: boolean;
  /** In bytes a second: the disk's supposed throughput, and their io.max limits, which may be Infinity. */
  capacity: number;
  limit: number;
}

export interface Flood {
  boundBytes: number;
  /** The best rate, in bytes a second, at which the backlog has drained of late. */
  drainRate: number;
  quietSeconds: number;
}

const inflowOf = ({ bytes, earlierBytes, writtenBytes, seconds }: Backlog): number =>
  (bytes - earlierBytes + writtenBytes) / seconds;

const keepsUpWith = (backlog: Backlog, rate: number): boolean =>
  inflowOf(backlog) > Math.max(TRICKLE_BYTES_PER_SECOND, Math.min(rate, backlog.limit) / 2);

const stepDown = (bytes: number, rate: number): number => Math.max(bytes / 4, bytes - rate * STEP_SECONDS);

function onset(backlog: Backlog): Flood | undefined {
  const { bytes, earlierBytes, writtenBytes, seconds, isDraining, capacity } = backlog;
  const isFlood =
    Math.min(bytes, earlierBytes) > BURST_BYTES && keepsUpWith(backlog, isDraining ? writtenBytes / seconds : capacity);
  return isFlood
    ? { boundBytes: stepDown(bytes, Math.min(capacity, backlog.limit)), drainRate: 0, quietSeconds: 0 }
    : undefined;
}

/** The flood on a disk after one more sample; undefined when there is none. */
export function nextFlood(flood: Flood | undefined, backlog: Backlog): Flood | undefined {
  if (!flood) return onset(backlog);
  const { bytes, writtenBytes, seconds, capacity, limit } = backlog;
  const writeRate = writtenBytes / seconds;
  // The first writeback is counted as it is queued, far faster than any disk, so the best rate has to fade.
  const drainRate = Math.max(Math.min(writeRate, capacity), flood.drainRate * 0.95 ** seconds);
  const rate = Math.min(drainRate || capacity, limit);
  const goalBytes = Math.max(MIN_BOUND_BYTES, rate * WINDOW_SECONDS);
  const hasCaughtUp = bytes <= flood.boundBytes;
  const boundBytes = Math.max(goalBytes, hasCaughtUp ? stepDown(flood.boundBytes, rate) : flood.boundBytes);

  const isWorkingOff = bytes > 2 * goalBytes && (backlog.isDraining || writeRate > TRICKLE_BYTES_PER_SECOND);
  // Direct writes leave no backlog. A brake on the number of writes slows a writer without showing in its limit.
  const isPressing = bytes > goalBytes / 32 && keepsUpWith(backlog, drainRate / 2);
  // Behind a brake, or on a disk that has slowed down, a writer at its bound gets little through.
  const isAtBound = backlog.isDraining && bytes > boundBytes / 2;
  const quietSeconds = isWorkingOff || isPressing || isAtBound ? 0 : flood.quietSeconds + seconds;
  return quietSeconds < QUIET_SECONDS ? { boundBytes, drainRate, quietSeconds } : undefined;
}
