import { addIo, NO_IO, scaleIo, type IoRate } from '../lib/disk/io.js';
import { capUsage, type IoUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import { BUFFERED_BYTES, joinRequests, spreadPieces, spreadWriteback } from './attribution.js';
import { advanceAwaiting, awaited, AWAITS_ALL, type Awaiting } from './awaited.js';
import type { Party, PartyWindow, Tick } from './model.js';
import { BUSY_FRACTION, DEEP, SMALL_REQUEST_BYTES, type Queue } from './queue.js';
import { blend, DIRECTIONS, requestBytes, scaleUsage, smooth, smoothUsage, sum, totalIops } from './rates.js';

/* What each party does on one disk, and how long it waits there. */

export interface User {
  /** Tells it from the same party on another disk. */
  key: string;
  device: string;
  party: Party;
  /** What the disk did for it: in this window, lately, in the windows with any of its IO, with a queue, and with none. */
  usage: IoUsage;
  mean: IoUsage;
  mix: IoUsage;
  inQueue: IoUsage;
  unqueued: IoUsage;
  /** What it did while the disk kept up, if it was there. */
  habit: IoUsage | undefined;
  /** `usage` over `MEMORY_SECONDS`, in which being held up and catching up cancel out. */
  lasting: IoUsage;
  /** The most requests in `mean` of late. */
  peakIops: number;
  /** The requests that it keeps in flight while there is a queue. */
  depth: number;
  queuedWindows: number;
  /** Its recent requests, the time in which it was not stuck, and the one over the other. */
  requests: number;
  freeSeconds: number;
  freeIops: number;
  /** The part of the last seconds in which it made requests at a steady rate, or waited for them. */
  presence: number;
  /** `mix` as its cgroup counts it, before the block layer joins requests. */
  countedMix: IoUsage;
  /** The writes that its cgroup has counted over a longer time, which evens out the lumps of writeback. */
  written: IoRate;
  /** The rate of its small writes, as commits and small files are, over that time. A burst counts as steady work. */
  smallWriteIops: number;
  /** Its cgroup has counted requests that are larger than any that the disk takes, so the kernel splits them. */
  isSplit: boolean;
  dirtyBytes: number;
  /** Buffered writes that it has handed over, and that the disk has not done yet. Undefined for a direct writer. */
  unwrittenBytes: number | undefined;
  awaiting: Awaiting;
  lastIoMs: number;
  lastDirtyMs: number;
  /** When it last made a request, or was still waiting for one. */
  lastBusyMs: number;
  /** How much longer than alone each of its requests took, and the part of this window that it lost to that. */
  waitMs: number;
  meanWaitMs: number;
  waiting: number;
  /** The longest that it is taken to be stuck, from its last requests in the queue that stands now. */
  mostStuckMs: number;
  /** That part, less what it lost in its own queue: over a second or two, and over `MEMORY_SECONDS`. */
  losing: number;
  lost: number;
  /** `lost` before this window. */
  lostEarlier: number;
}

export const MEMORY_SECONDS = 10;
const MIX_SECONDS = 2;
const FORGET_MS = 60_000;
/** A party is active while it makes a request every few seconds, and the next is not overdue. */
export const ACTIVE_IOPS = 0.15;
const ACTIVE_MS = 3000;
/** A party that makes this many requests a second is at work all the time. */
export const STEADY_IOPS = 10;
/** A party that only catches up on its usual work seldom has this many requests in flight for long. */
export const HOG_DEPTH = 7;
/** With this many in flight a party is the queue, whoever else is in it. */
export const QUEUE_DEPTH = 12;
/** A request that is only a little too large leaves no piece that matters. */
const OVERSIZE = 1.1;
/** A party that takes this part of a disk while it runs can fill the queue by itself. */
const JOB_LOAD = 1 / 3;
const FEW_COMMITS_IOPS = 1 / 3;
const IDLE: PartyWindow = { usage: NO_USAGE };

export const keyOf = (device: string, id: string): string => `${device} ${id}`;
export const isDeep = ({ depth }: User): boolean => depth >= DEEP;
export const isOverdue = ({ freeIops, lastBusyMs }: User, nowMs: number): boolean =>
  nowMs - lastBusyMs >= Math.max(ACTIVE_MS, 1500 / Math.max(ACTIVE_IOPS, freeIops));
export const isActive = (user: User, nowMs: number): boolean => user.freeIops >= ACTIVE_IOPS && !isOverdue(user, nowMs);

/** One burst, as when a container exits, lifts a party's rate for long. */
export const isSteady = ({ freeIops, presence }: User): boolean => freeIops >= STEADY_IOPS / 2 && presence >= 0.8;

/** It gets all that its own limit, or another tool's, allows. */
export const isAtLimit = ({ party: { limit }, mean }: User): boolean =>
  limit !== undefined && capUsage(mean, limit) >= 0.9;

/** Its usual kind of IO, at the most that it has done of late. */
export const peakUsage = ({ mix, peakIops }: User): IoUsage => scaleUsage(mix, peakIops / (totalIops(mix) || 1));

export const commits = ({ smallWriteIops }: User): boolean => smallWriteIops >= FEW_COMMITS_IOPS;

export const askedToGoFirst = ({ party }: User): boolean => party.foreground || party.latencyGoalMs !== undefined;

export const isResting = ({ usage, waiting }: User): boolean => totalIops(usage) === 0 && waiting === 0;

function smallWriteIops(write: IoRate): number {
  const bytes = requestBytes(write);
  return bytes >= 512 && bytes <= SMALL_REQUEST_BYTES ? Math.min(STEADY_IOPS, write.iops) : 0;
}

function newUser(device: string, party: Party, { usage }: PartyWindow, habit: IoUsage | undefined): User {
  const rates = {
    usage,
    mean: usage,
    mix: usage,
    inQueue: NO_USAGE,
    unqueued: NO_USAGE,
    countedMix: usage,
    written: NO_IO,
  };
  const times = { lastIoMs: -Infinity, lastDirtyMs: -Infinity, lastBusyMs: -Infinity };
  const waits = {
    smallWriteIops: smallWriteIops(habit?.write ?? NO_IO),
    peakIops: 0,
    depth: 0,
    queuedWindows: 0,
    requests: 0,
    freeSeconds: 2,
    freeIops: 0,
    presence: 1,
    waitMs: 0,
    mostStuckMs: Infinity,
    meanWaitMs: 0,
    waiting: 0,
    losing: 0,
    lost: 0,
    lostEarlier: 0,
  };
  return {
    key: keyOf(device, party.id),
    device,
    party,
    habit,
    lasting: habit ?? NO_USAGE,
    awaiting: AWAITS_ALL,
    isSplit: false,
    dirtyBytes: 0,
    unwrittenBytes: undefined,
    ...rates,
    ...times,
    ...waits,
  };
}

/** All the waiting that a second of this IO does, if each request meets the mean queue. */
const waitedMsOf = ({ read, write }: IoUsage, { excessMs, writesPerCommit }: Queue): number =>
  read.iops * excessMs.read + write.iops * writesPerCommit * excessMs.write;

/** Little's law, for a request that arrives at a moment of its own choosing. Pressure corrects it where it can. */
function waitingOf(before: User, { usage, stalledFraction }: PartyWindow, { disk, nowMs }: Tick, queue: Queue): number {
  const iops = totalIops(usage);
  // A party that has been silent for no longer than the queue is long may be stuck in it, or behind the journal.
  const longestMs = Math.max(queue.excessMs.read, queue.excessMs.write);
  const silentMs = nowMs - before.lastIoMs - 1000 * disk.seconds;
  // One that kept many requests in flight would have had one back by now, so it has finished.
  const hasFinished = isDeep(before) && nowMs - before.lastIoMs > 3 * longestMs;
  // A reader that is stuck shows pressure.
  const { read, write } = awaited(before.mix, before);
  const isAtEase = stalledFraction === 0 && write.iops === 0 && (read.iops === 0 || !isDeep(before));
  const isFull = queue.stands || (queue.isSick && disk.busyFraction >= BUSY_FRACTION);
  const mayBeStuck = isFull && silentMs < 2 * longestMs && !hasFinished && !isAtEase;
  if (iops === 0) {
    if (!mayBeStuck) return 0;
    const awaitedIops = (before.freeIops * (read.iops + write.iops)) / (totalIops(before.mix) || 1);
    return Math.min(1, (awaitedIops * Math.min(longestMs, before.mostStuckMs)) / 1000);
  }
  const waitedMs = waitedMsOf(awaited(usage, before), queue);
  // The mean wait is that of whoever makes most of the requests. The others meet a queue only while there is one.
  // Where requests come one at a time, the queue is another disk's, and all meet it alike.
  const isElsewhere = disk.queueDepth < DEEP * disk.busyFraction;
  const met = isElsewhere ? 1 : Math.max(disk.busyFraction, Math.min(1, iops / totalIops(disk.usage)));
  const little = Math.min(disk.busyFraction, (met * waitedMs) / 1000);
  const alone = (iops * queue.unloadedMs) / 1000;
  // Pressure misses asynchronous requests, waits for the journal, and requests that overlap.
  const isExact =
    stalledFraction !== undefined &&
    stalledFraction > alone / 10 &&
    waitedMs / 1000 < DEEP * disk.busyFraction &&
    Math.max(stalledFraction, 2 * alone) < 0.9 &&
    usage.write.iops < usage.read.iops;
  return isExact ? Math.min(little, Math.max(0, stalledFraction - alone)) : little;
}

function observe(last: User, party: Party, window: PartyWindow, tick: Tick, queue: Queue, isFree: boolean): User {
  const before = { ...last, awaiting: advanceAwaiting(last, window, tick, queue) };
  const { nowMs, disk } = tick;
  const { usage, dirtyBytes = 0 } = window;
  const iops = totalIops(usage);
  const waiting = waitingOf(before, window, tick, queue);
  const lastDirtyMs = dirtyBytes >= BUFFERED_BYTES ? nowMs : before.lastDirtyMs;
  // What it handed over before it was watched is among its dirty pages, and they bound what can still be waiting.
  const earlierBytes = Math.min(
    before.unwrittenBytes ?? (queue.stands ? Infinity : 0),
    Math.max(dirtyBytes, before.dirtyBytes),
  );
  const unwrittenBytes = earlierBytes + usage.write.throughputBytes * disk.seconds;
  // The pieces of a split request are counted with no bytes, and behind a brake they come later than its first.
  const mayBePieces = !isFree && usage.write.throughputBytes * disk.seconds > tick.facts.splitBytes;
  const smallIops = mayBePieces ? 0 : smallWriteIops(usage.write);
  // A flush hides a pod's commits, or holds them up, so it is no sign that they have ended.
  const leastSmallIops = commits(before) && dirtyBytes >= BUFFERED_BYTES ? FEW_COMMITS_IOPS : 0;
  const freeNow = disk.seconds * (iops === 0 ? 1 - waiting : 1);
  const kept = Math.exp(-freeNow / MEMORY_SECONDS);
  const [requests, freeSeconds] = [before.requests * kept + iops * disk.seconds, before.freeSeconds * kept + freeNow];
  return {
    ...before,
    party,
    habit: tick.habits?.get(party.id),
    usage,
    requests,
    freeSeconds,
    freeIops: requests / freeSeconds,
    presence: smooth(
      before.presence,
      Number(totalIops(before.mean) >= STEADY_IOPS / 3 || waiting > 0.5),
      disk.seconds,
      MEMORY_SECONDS / 2,
    ),
    countedMix: iops > 0 ? smoothUsage(before.countedMix, usage, disk.seconds, MIX_SECONDS) : before.countedMix,
    written: addIo(
      scaleIo(before.written, Math.exp(-disk.seconds / (3 * MEMORY_SECONDS))),
      scaleIo(usage.write, disk.seconds),
    ),
    smallWriteIops: Math.max(
      leastSmallIops,
      smooth(before.smallWriteIops, smallIops, disk.seconds, 3 * MEMORY_SECONDS),
    ),
    isSplit:
      before.isSplit ||
      DIRECTIONS.some((direction) => requestBytes(usage[direction]) > OVERSIZE * tick.facts.splitBytes),
    dirtyBytes,
    lastDirtyMs,
    unwrittenBytes: nowMs - lastDirtyMs < FORGET_MS ? unwrittenBytes : undefined,
    lastIoMs: iops > 0 ? nowMs : before.lastIoMs,
    lastBusyMs: iops > 0 || waiting > 0.5 ? nowMs : before.lastBusyMs,
    waiting,
    mostStuckMs: !queue.stands ? Infinity : iops > 0 ? 2 * waitPerRequestMs(usage, queue, waiting) : before.mostStuckMs,
    waitMs:
      iops > 0
        ? waitPerRequestMs(usage, queue, waiting)
        : waiting > 0
          ? Math.max(queue.excessMs.read, queue.excessMs.write)
          : 0,
  };
}

function waitPerRequestMs(usage: IoUsage, queue: Queue, waiting: number): number {
  return (queue.stands && waiting > 0.8 ? waitedMsOf(usage, queue) : 1000 * waiting) / totalIops(usage);
}

/** The users after one more window. `loadOf` gives the part of the ceiling that some IO takes, and `all` is the IO under it. */
export function advanceUsers(
  before: readonly User[],
  tick: Tick,
  queue: Queue,
  loadOf: (usage: IoUsage) => number,
  all: IoUsage,
  isFree: (id: string) => boolean,
): User[] {
  const { device, activity, parties, nowMs, disk } = tick;
  if (!activity) return [];
  const known = new Map(before.map((user) => [user.party.id, user]));
  const users: User[] = [];
  for (const id of new Set([...known.keys(), ...activity.keys()])) {
    const [party, window = IDLE] = [parties.get(id), activity.get(id)];
    const user =
      party &&
      observe(
        known.get(id) ?? newUser(device, party, window, tick.habits?.get(id)),
        party,
        window,
        tick,
        queue,
        isFree(id),
      );
    if (user && nowMs - Math.max(user.lastIoMs, user.lastDirtyMs) < FORGET_MS) users.push(user);
  }
  spreadWriteback(users, tick);
  spreadPieces(users, tick);
  joinRequests(users, tick);

  const { seconds } = disk;
  // A ceiling that serves its disks in turn keeps the queue on the one that fills it.
  const isBehindOthers = loadOf(all) > 2 * loadOf(disk.usage);
  const busyFraction = isBehindOthers ? 1 : disk.busyFraction;
  const total = Math.max(
    loadOf(all),
    sum(users, ({ usage }) => loadOf(usage)),
  );
  for (const user of users) {
    const { usage } = user;
    user.mean = smoothUsage(user.mean, usage, seconds, 1);
    user.lasting = smoothUsage(user.lasting, usage, seconds, MEMORY_SECONDS);
    user.peakIops = Math.max(totalIops(user.mean), smooth(user.peakIops, 0, seconds, MEMORY_SECONDS));
    if (totalIops(usage) > 0) user.mix = smoothUsage(user.mix, usage, seconds, MIX_SECONDS);
    if (queue.queued.length > 0 || (isBehindOthers && user.waiting > 0)) {
      // A newcomer was there for only a part of its first window.
      // A long queue serves parties in lumps, so a share shows only over a few of its lengths.
      const memorySeconds = Math.max(0.5, (3 * Math.min(queue.excessMs.read, queue.excessMs.write)) / 1000);
      const kept = user.queuedWindows++ < 2 ? 0 : Math.exp((-busyFraction * seconds) / memorySeconds);
      const waitedMs = usage.read.iops * queue.excessMs.read + usage.write.iops * queue.excessMs.write;
      const perBusy = (1 - kept) / Math.max(0.01, busyFraction);
      user.inQueue = blend(user.inQueue, kept, usage, perBusy);
      user.depth = user.depth * kept + (waitedMs / 1000) * perBusy;
    } else user.unqueued = smoothUsage(user.unqueued, usage, seconds, 1);
    // Alone it would have the whole disk, so it loses only the part of the queue that others fill.
    const othersPart = queue.isSick || total === 0 ? 1 : 1 - loadOf(usage) / total;
    // A job shares its first window with the one before it, and its last with the next, without waiting for either.
    const last = known.get(user.party.id);
    const isJob = loadOf(user.mix) > JOB_LOAD;
    const toOthers = isJob && last && isResting(last) ? 0 : user.waiting * othersPart;
    const hasEnded = isJob && last !== undefined && !isResting(last) && isResting(user);
    const lostSoFar = hasEnded ? Math.min(user.lost, user.lostEarlier) : user.lost;
    const wouldWaitMs = disk.busyFraction * Math.max(queue.excessMs.read, queue.excessMs.write);
    user.meanWaitMs = smooth(user.meanWaitMs, totalIops(usage) > 0 ? user.waitMs : wouldWaitMs, seconds, 0.5);
    user.losing = smooth(user.losing, toOthers, seconds, 1);
    user.lostEarlier = lostSoFar;
    user.lost = smooth(lostSoFar, toOthers, seconds, MEMORY_SECONDS);
  }
  return users;
}
