import { addIo, ioFraction, NO_IO } from '../lib/disk/io.js';
import { addUsage } from '../lib/disk/usage.js';
import { ALWAYS } from './awaited.js';
import { ceilingsFrom, LANES, loadOf, maxIo } from './ceilings.js';
import type { Verdict } from './contention.js';
import type { Estimate } from './estimate.js';
import { keepsHabit, LEEWAY } from './habits.js';
import { CATCHING_UP_SECONDS } from './model.js';
import { MEASURES, sum } from './rates.js';
import { isLumpy, type Scene } from './scene.js';
import { AGREEMENT } from './spell.js';
import { HOG_DEPTH, type User } from './users.js';

/* A disk that does less than it did: whether it is behind with its usual work, and when its old speed is tried again. */

const SLOW_SPELL_MS = 11_000;
const FAR_FALL = 1.5;
const [RESTORE_GAP_MS, RESTORE_REST_MS] = [7000, 60_000];

const ageMs = ({ measured }: Estimate, nowMs: number): number => nowMs - (measured?.sinceMs ?? -Infinity);

/** When a disk has slowed down, it is likely to be itself again within seconds. */
const isSlowSpell = (estimate: Estimate, nowMs: number): boolean =>
  fallenFraction(estimate) > 0 && ageMs(estimate, nowMs) < SLOW_SPELL_MS && !estimate.isRestored;

export const isDeepSpell = (estimate: Estimate, nowMs: number): boolean =>
  isSlowSpell(estimate, nowMs) && fallenFraction(estimate) > 0.5;

/** A disk that cannot do its usual work keeps everybody waiting, and they all catch up afterwards. None is a hog for that. */
export function noteBacklog(estimate: Estimate, scene: Scene): Estimate {
  const { nowMs, stands, queued, usage, isBackedUp } = scene;
  if (queued.length === 0) return estimate;
  const { usual, mean, ceilings } = estimate;
  const delivered = Math.max(isBackedUp && !isLumpy(scene) ? 0 : loadOf(mean, ceilings), loadOf(usage, ceilings));
  // The usual work takes in a hog's first moments, which no habit does.
  const habits = scene.users.flatMap(({ habit }) => habit ?? []);
  const mostUsual = habits.length > 0 ? LEEWAY * loadOf(habits.reduce(addUsage), ceilings) : Infinity;
  const isUsualWork = Math.min(mostUsual, loadOf(usual, ceilings)) >= delivered / AGREEMENT;
  const isSlow = stands && isSlowSpell(estimate, nowMs);
  if (!isSlow && !isUsualWork) return estimate;
  const [now, usually] = [addIo(usage.read, usage.write), addIo(usual.read, usual.write)];
  const doesLess = MEASURES.every((measure) => AGREEMENT * now[measure] < usually[measure]);
  return {
    ...estimate,
    behindMs: nowMs,
    behindSinceMs: isBehind(estimate, nowMs) ? estimate.behindSinceMs : nowMs,
    slowMs: isSlow || doesLess ? nowMs : estimate.slowMs,
  };
}

/** Those of a verdict's hogs whose queue is their own doing, and not the disk's. */
export function blamedHogs(estimate: Estimate, { victims, hogs }: Verdict, { nowMs }: Scene): User[] {
  if (!isBehind(estimate, nowMs)) return hogs;
  // A disk that was full before, and does as much as ever, has not slowed down. It has been taken over, which
  // those who keep to their habits cannot have done.
  const isDisplaced = victims.some(({ waiting }) => waiting >= ALWAYS);
  const hasSlowed = nowMs - estimate.slowMs < 1000 * CATCHING_UP_SECONDS;
  const taken = sum(hogs, (user) => (keepsHabit(user) ? 0 : loadOf(user.inQueue, estimate.ceilings)));
  if (isDisplaced && !hasSlowed && taken > 0.5) return hogs;
  if (!hasOutlastedSpell(estimate, nowMs)) return [];
  // On a disk that stays slow, a long queue makes a hog after all.
  return hogs.filter(({ depth }) => depth >= HOG_DEPTH);
}

export const isBehind = ({ behindMs }: Estimate, nowMs: number): boolean =>
  nowMs - behindMs < 1000 * CATCHING_UP_SECONDS;

/** For a disk that is behind: it has been so for longer than a slow spell lasts. */
const hasOutlastedSpell = ({ behindSinceMs }: Estimate, nowMs: number): boolean =>
  nowMs - behindSinceMs >= SLOW_SPELL_MS;

/** Puts back ceilings that are far below what the disk did lately, or was measured at. It is tried twice, and then rests. */
export function restored(estimate: Estimate, nowMs: number): Estimate | undefined {
  const { ceilings, fallenFrom, best, bestTotal, restoredMs } = estimate;
  const done = { ...best, both: bestTotal };
  const isFar =
    LANES.some((lane) => ioFraction(done[lane], ceilings[lane]) > FAR_FALL) ||
    ioFraction(fallenFrom?.both ?? NO_IO, ceilings.both) > FAR_FALL;
  const [lastMs, earlierMs] = restoredMs;
  if (!isFar || nowMs - lastMs < RESTORE_GAP_MS || nowMs - earlierMs < RESTORE_REST_MS) return undefined;
  return {
    ...estimate,
    ceilings: fallenFrom ?? ceilingsFrom((lane) => maxIo(ceilings[lane], done[lane])),
    isRestored: fallenFrom !== undefined,
    restoredMs: [nowMs, lastMs],
  };
}

/** The part of its speed that the disk has lost lately, for the kind of IO that fills it now. A little does not count. */
export function fallenFraction({ measured, best }: Estimate): number {
  if (!measured) return 0;
  const { usage, measure } = measured;
  const direction = usage.read[measure] >= usage.write[measure] ? 'read' : 'write';
  const left = (usage.read[measure] + usage.write[measure]) / best[direction][measure];
  return left < 1 / AGREEMENT ** 2 ? 1 - left : 0;
}
