import { addIo, type IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { KIB } from '../lib/quantity.js';
import type { DiskWindow } from '../measure/window.js';
import type { Tick } from './model.js';
import { DIRECTIONS, inEachDirection, requestBytes, smooth, totalIops, type Direction } from './rates.js';

/* What a disk's own counters say about its queue. */

/** A small request's time with no queue before it. Undefined until the disk has been seen quiet in that direction. */
export type UnloadedLatency = Partial<Record<Direction, number>>;

export interface Queue {
  /** The unloaded latency of a small request in this window's mix of reads and writes. */
  unloadedMs: number;
  /** How much longer the requests took than requests of their size take alone. */
  excessMs: Record<Direction, number>;
  /** A small write that is synced waits for the journal's writes too, which no cgroup counts. */
  writesPerCommit: number;
  /** The directions in which requests waited for each other. */
  queued: Direction[];
  /** There was a queue, and the disk was hardly ever idle. So it delivered all that it can. */
  stands: boolean;
  /** Requests are slow, and other reads and writes do not explain it. */
  isSick: boolean;
  isDiscarding: boolean;
}

/** A disk's latency varies by itself, and with a busy CPU, but seldom threefold. */
export const QUEUED_RATIO = 3;
/** Before Linux 6.10 the kernel undercounts busy time, and most when requests are few and slow. */
export const BUSY_FRACTION = 0.85;
const [LONG_QUEUE_MS, LONG_QUEUE_BUSY_FRACTION] = [50, 0.6];
/** Even bursts from behind a brake leave the disk idle for more than this. */
export const NEVER_IDLE = 0.98;
/** A party, or a busy disk, with fewer requests in flight makes them one at a time. */
export const DEEP = 1.5;
/** Up to this size, the transfer is no part of a request's time that matters. */
export const SMALL_REQUEST_BYTES = 64 * KIB;
/** No healthy disk takes longer for a small request. */
export const SICK_MS = 20;
/** A queue only ever adds time. So lower figures are believed soon, and higher ones slowly. */
const [FALL_SECONDS, RISE_SECONDS] = [3, 30];

export const isLargeIo = (rate: IoRate): boolean => requestBytes(rate) > SMALL_REQUEST_BYTES;
export const isLargeUsage = ({ read, write }: IoUsage): boolean => isLargeIo(addIo(read, write));

const latencyOf = (disk: DiskWindow, direction: Direction): number | undefined =>
  direction === 'read' ? disk.readLatencyMs : disk.writeLatencyMs;

function largeBytes({ usage }: DiskWindow, direction: Direction): number {
  const { iops, throughputBytes } = usage[direction];
  return iops > 0 ? Math.max(0, throughputBytes / iops - SMALL_REQUEST_BYTES) : 0;
}

const isSickAt = (latencyMs: number, unloadedMs: number): boolean =>
  latencyMs >= Math.max(SICK_MS, QUEUED_RATIO ** 2 * unloadedMs);

export function learnLatency(known: UnloadedLatency, { disk, facts }: Tick, hasBrakes: boolean): UnloadedLatency {
  function learn(direction: Direction): number | undefined {
    const [before, latencyMs] = [known[direction], latencyOf(disk, direction)];
    // The kernel counts whole milliseconds, so a few fast requests may add up to nothing.
    if (!latencyMs || largeBytes(disk, direction) > 0) return before;
    const ownDepth = (disk.usage[direction].iops * latencyMs) / 1000;
    // Requests overlapped for too little of this direction's time to have waited for each other.
    const isQuiet = disk.queueDepth < 0.5 && disk.queueDepth - disk.busyFraction < ownDepth - ownDepth / DEEP;
    // They came one at a time, which behind a brake they never do, and the other direction shows no queue either.
    const other = direction === 'read' ? 'write' : 'read';
    const isUnhindered =
      !hasBrakes &&
      ownDepth < DEEP * disk.busyFraction &&
      (latencyOf(disk, other) ?? Infinity) < DEEP * (known[other] ?? 0);
    if (before === undefined)
      return isQuiet || isUnhindered || latencyMs < facts.guessedLatencyMs ? latencyMs : undefined;
    if (latencyMs < before) return smooth(before, latencyMs, disk.seconds, FALL_SECONDS);
    if (!isQuiet || isSickAt(latencyMs, before)) return before;
    return smooth(before, Math.min(latencyMs, QUEUED_RATIO * before), disk.seconds, RISE_SECONDS);
  }
  return inEachDirection(learn);
}

/** Without an IO scheduler, requests wait for a tag before the disk counts them. Only pressure shows that queue. */
function hiddenWaitMs({ activity, disk }: Tick, isFree: (id: string) => boolean): number {
  if (!activity || disk.busyFraction < BUSY_FRACTION) return 0;
  const stalled = [...activity].filter(
    ([, { usage, stalledFraction = 0 }]) => stalledFraction > 0.5 && totalIops(usage) > 0,
  );
  const waits = stalled.map(([id, { usage, stalledFraction = 0 }]) =>
    isFree(id) ? (1000 * stalledFraction) / totalIops(usage) : 0,
  );
  return stalled.length >= 2 ? Math.max(...waits) : 0;
}

interface Known extends Pick<Queue, 'writesPerCommit'> {
  /** It prices large requests. */
  bytesPerSecond: number;
  /** Whether no line of ours can be what a party waits for. */
  isFree: (id: string) => boolean;
}

export function readQueue(
  known: UnloadedLatency,
  tick: Tick,
  { bytesPerSecond, writesPerCommit, isFree }: Known,
): Queue {
  const { disk, facts } = tick;
  // A write cache makes writes fast, so they are no guide to reads.
  const read = known.read ?? Math.max(known.write ?? 0, facts.guessedLatencyMs);
  const small = { read, write: known.write ?? read };
  const iops = totalIops(disk.usage);
  const unloadedMs = iops > 0 ? (read * disk.usage.read.iops + small.write * disk.usage.write.iops) / iops : read;
  // Where requests were in flight all along and none finished, they took the window at least.
  const meanMs = disk.latencyMs ?? (disk.inFlight > 0 && disk.busyFraction > 0.5 ? disk.seconds * 1000 : 0);
  const hiddenMs = hiddenWaitMs(tick, isFree);

  function excessOf(direction: Direction): number {
    const latencyMs = latencyOf(disk, direction) ?? meanMs;
    const aloneMs = small[direction] + (1000 * largeBytes(disk, direction)) / bytesPerSecond;
    return Math.max(0, (hiddenMs >= QUEUED_RATIO * meanMs ? Math.max(hiddenMs, latencyMs) : latencyMs) - aloneMs);
  }
  const excessMs = inEachDirection(excessOf);
  const isDiscarding = (disk.discards.iops * (disk.discardLatencyMs ?? 0)) / 1000 >= 0.5;
  // A fast cache for writes does not make a short wait a queue, but what is only guessed of reads does not hide one.
  const usualMs = (direction: Direction): number =>
    direction === 'write' && known.read === undefined
      ? Math.max(small.write, facts.guessedLatencyMs / 2)
      : Math.max(small.read, unloadedMs);
  // Beside discards, a smaller rise is no chance.
  const rise = isDiscarding ? 0.5 : QUEUED_RATIO - 1;
  const queued = DIRECTIONS.filter(
    (direction) => excessMs[direction] >= Math.min(rise * usualMs(direction), (facts.lowestGoalMs ?? Infinity) / 2),
  );
  const longestMs = Math.max(excessMs.read, excessMs.write);
  const isBusy = disk.busyFraction >= (longestMs >= LONG_QUEUE_MS ? LONG_QUEUE_BUSY_FRACTION : BUSY_FRACTION);
  const isAlone = Math.max(disk.queueDepth, disk.inFlight) < DEEP * disk.busyFraction && hiddenMs === 0;
  const isSick = queued.length > 0 && (isDiscarding || (isAlone && isSickAt(longestMs, unloadedMs)));
  return {
    unloadedMs,
    excessMs,
    writesPerCommit,
    queued,
    stands: queued.length > 0 && isBusy && !isSick,
    isSick,
    isDiscarding,
  };
}
