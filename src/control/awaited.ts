import { scaleIo } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import type { PartyWindow, Tick } from './model.js';
import { isLargeIo, type Queue } from './queue.js';
import { inEachDirection, type Direction } from './rates.js';

/*
 * Most programs go through the page cache. The kernel reads ahead of them and writes their pages back later, and the
 * time that this spends in a queue is nobody's loss. A program that does wait for it shows pressure.
 */

export interface Awaiting {
  /** The part of its last requests that the party waited for. */
  fraction: Record<Direction, number>;
  /** It showed pressure for most of its last window. */
  sleeps: boolean;
  /** When its present run of writes began, and when it last had one. */
  writingSinceMs: number;
  lastWriteMs: number;
}

/** As in `User`. */
interface Sender {
  awaiting: Awaiting;
  smallWriteIops: number;
  unwrittenBytes: number | undefined;
}

export const AWAITS_ALL: Awaiting = {
  fraction: { read: 1, write: 1 },
  sleeps: false,
  writingSinceMs: -Infinity,
  lastWriteMs: -Infinity,
};

/** A party that waits for this part of its time has no pause between its requests. */
export const ALWAYS = 0.7;
/** The kernel writes old pages back every 5 s, all at once. A longer run is a client's, which may be asynchronous. */
const [RUN_MS, PAUSE_MS] = [1500, 2500];
/** A request can be counted in one window, and waited for in the next. */
const PRESSURE_FACTOR = 2;

export function advanceAwaiting(sender: Sender, window: PartyWindow, { nowMs, disk }: Tick, queue: Queue): Awaiting {
  const [{ awaiting, smallWriteIops, unwrittenBytes }, { usage }] = [sender, window];
  const { stalledFraction, mostStalledFraction = Infinity } = window;
  const lastWriteMs = usage.write.iops > 0 ? nowMs : awaiting.lastWriteMs;
  const writingSinceMs = lastWriteMs - awaiting.lastWriteMs > PAUSE_MS ? nowMs : awaiting.writingSinceMs;
  const isBurst = nowMs - writingSinceMs < RUN_MS;
  // A party at rest has its pressure read only from its second window on, and a little writeback is over by then.
  const isFirst = writingSinceMs === nowMs && window.mostStalledFraction === undefined;

  function awaitedIops(direction: Direction): number {
    const isLarge = isLargeIo(usage[direction]);
    const isBuffered = direction === 'write' && unwrittenBytes !== undefined;
    const latencySeconds = (queue.unloadedMs + queue.excessMs[direction]) / 1000;
    // Asynchronous clients show no pressure either. But a stream of large requests with time to spare keeps its rate.
    const isStream = isLarge && usage[direction].iops * latencySeconds < ALWAYS;
    const mayBeKernels = isStream || isBuffered || (direction === 'write' && isBurst);
    const byPressure = mayBeKernels ? (PRESSURE_FACTOR * mostStalledFraction) / latencySeconds : Infinity;
    // The pieces of a flush are all sent at once, so whoever syncs them waits only once.
    const isFlush =
      stalledFraction === undefined && (isBuffered ? isBurst || isLarge : direction === 'write' && isFirst);
    return Math.min(byPressure, isFlush ? 1 / disk.seconds + (isBurst ? 0 : smallWriteIops) : Infinity);
  }
  const fraction = inEachDirection((direction) => {
    const { iops } = usage[direction];
    return iops > 0 ? Math.min(1, awaitedIops(direction) / iops) : awaiting.fraction[direction];
  });
  return { fraction, sleeps: (window.mostStalledFraction ?? 0) >= ALWAYS, writingSinceMs, lastWriteMs };
}

/** The part of some IO of a party's that it waits for. */
export const awaited = (usage: IoUsage, { awaiting }: Sender): IoUsage =>
  inEachDirection((direction) => scaleIo(usage[direction], awaiting.fraction[direction]));
