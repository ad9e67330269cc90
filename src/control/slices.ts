import { ALWAYS } from './awaited.js';
import type { Verdict } from './contention.js';
import { LEEWAY } from './habits.js';
import type { Hold } from './hold-state.js';
import { SLICE_SECONDS } from './model.js';
import { isLargeUsage } from './queue.js';
import { totalIops } from './rates.js';
import type { Scene } from './scene.js';
import { askedToGoFirst, QUEUE_DEPTH, type User } from './users.js';

/*
 * io.max releases a slice of requests at once, and then none for the rest of 100 ms. A database that fills its disk
 * would keep nearly all of its rate behind a brake, but its p99 would be a slice, however short its queue was.
 */

/** A brake doubles the p99 of a hog whose queue is shorter than the first, and multiplies it by 25 below the second. */
const [SHORT_QUEUE_MS, SLIGHT_QUEUE_MS] = [(1000 * SLICE_SECONDS) / 2, 3];
/** On a fast disk, even that is no slight wait if it is this many times a request's own time. */
const SLIGHT_RATIO = 4;

/**
 * Somebody waits for each of its requests: it has a few clients, or ones that sleep until their answer comes. In a hold,
 * any newcomer looks shallow at first. A brake serves its neighbours a little better, so those who ask for that get it.
 */
export function mindsSlices(user: User, { excessMs, users }: Scene, hold: Hold | undefined): boolean {
  const { inQueue, depth, awaiting, party } = user;
  const hasClients = awaiting.sleeps || (!hold && depth < QUEUE_DEPTH);
  const isShort = Math.max(excessMs, hold?.longestQueueMs ?? 0) < SHORT_QUEUE_MS;
  const mustYield = party.background || users.some((other) => other !== user && askedToGoFirst(other));
  return hasClients && isShort && !isLargeUsage(inQueue) && !mustYield;
}

/** The victims keep their rate, and wait so little that no lever gives them what it costs this hog. */
export function isNotWorthHolding(hog: User, { victims }: Verdict, scene: Scene): boolean {
  function isContent({ waiting, usage, habit }: User): boolean {
    const hasTime = waiting + (totalIops(usage) * scene.unloadedMs) / 1000 < ALWAYS;
    const keepsRate = habit !== undefined && LEEWAY * totalIops(usage) > totalIops(habit);
    return hasTime || keepsRate;
  }
  const isSlight = scene.excessMs < Math.min(SLIGHT_QUEUE_MS, SLIGHT_RATIO * scene.unloadedMs);
  return isSlight && mindsSlices(hog, scene, undefined) && victims.every(isContent);
}

/** io.cost spaces such a hog's requests out instead. Several hogs need their brakes, which keep their shares. */
export const needsSpacing = ({ hogs }: Hold): boolean =>
  hogs.size === 1 && [...hogs.values()].every(({ mindsSlices }) => mindsSlices);

export const isSpaced = (hold: Hold | undefined, { isPacingInForce }: Scene): boolean =>
  isPacingInForce && hold !== undefined && needsSpacing(hold);
