import type { IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { KIB } from '../lib/quantity.js';
import { IOPS_STEP } from './brakes.js';
import { SLICE_SECONDS } from './model.js';
import { isSameOrder, type BrakeOrder } from './orders.js';
import { DIRECTIONS, inEachDirection, type Direction, type Measure } from './rates.js';

/*
 * io.max hands a slice out in advance, and a new limit inherits that debt. In Linux 6.1 to 6.5, a debt beyond the new
 * limit's slice wraps around, and all that waits goes to the disk at once: a writer's whole backlog, at every cut. A
 * write begins a slice, so the debt is known shortly after one. A brake therefore comes down in timed steps.
 */

interface Step {
  order: BrakeOrder;
  writtenMs: number;
  /** When the next is due, if this is not the order that is wanted. */
  nextMs: number | undefined;
}

/** By party ID. */
export type Descent = ReadonlyMap<string, Step>;

type MayBind = (direction: Direction, measure: Measure) => boolean;

/** A step counts on this much of a slice being repaid. */
const REPAID_SECONDS = 0.06;
/** So it comes this long after the last, which leaves both writes some time to reach the kernel before the slice ends. */
const [STEP_MS, TOO_LATE_MS] = [66, 90];
/** A line has to change to be written. */
const NUDGE_BYTES = 8 * KIB;
/** A figure that is this many times what the hog uses holds nothing back. */
const LOOSE = 10;
/** Below one request a slice, every change lets an extra one through, so changes are this far apart. */
const CRAWLING_MS = 1000;

/** The nearest to `wanted` that covers the debt. Until then, the hog gets no more than the debt's repayment allows. */
function towards({ limit }: BrakeOrder, wanted: BrakeOrder, repaidSeconds: number, mayBind: MayBind): BrakeOrder {
  function rateIn(direction: Direction): IoRate {
    const [now, goal] = [limit[direction], wanted.limit[direction]];
    const debtBytes = Math.ceil(now.throughputBytes * (1 - repaidSeconds / SLICE_SECONDS));
    const throughputBytes = Math.max(goal.throughputBytes, mayBind(direction, 'throughputBytes') ? debtBytes : 0);
    const debt = Math.max(1, Math.floor(now.iops / IOPS_STEP)) - Math.floor(now.iops * repaidSeconds);
    // Any limit below one request a slice runs up a debt that the next cannot cover, so such a limit comes last.
    const steps = Math.max(debt, throughputBytes > goal.throughputBytes ? 1 : 0);
    const isCovered = !mayBind(direction, 'iops') || goal.iops >= steps * IOPS_STEP;
    // What is less than a step lets no request through, but repays.
    return { iops: isCovered ? goal.iops : (steps + 1) * IOPS_STEP - 1, throughputBytes };
  }
  return { ...wanted, limit: inEachDirection(rateIn) };
}

function advance(before: Step | undefined, wanted: BrakeOrder, used: IoUsage, nowMs: number): Step {
  const arrived = { order: wanted, writtenMs: nowMs, nextMs: undefined };
  if (!before) return arrived;
  if (isSameOrder(before.order, wanted)) return { ...before, nextMs: undefined };
  const [{ limit }, sinceMs] = [before.order, nowMs - before.writtenMs];
  const mayBind: MayBind = (direction, measure) => LOOSE * used[direction][measure] >= limit[direction][measure];
  const isTimed = sinceMs >= STEP_MS && sinceMs <= TOO_LATE_MS;
  const order = towards(before.order, wanted, isTimed ? REPAID_SECONDS : 0, mayBind);
  if (isSameOrder(order, wanted)) return arrived;

  const isCrawling = DIRECTIONS.some(
    (d) => mayBind(d, 'iops') && Math.max(limit[d].iops, wanted.limit[d].iops) < IOPS_STEP,
  );
  const gapMs = isCrawling ? CRAWLING_MS : STEP_MS;
  if (sinceMs < gapMs) return { ...before, nextMs: before.writtenMs + gapMs + 1 };
  const read = { ...order.limit.read, throughputBytes: order.limit.read.throughputBytes + NUDGE_BYTES };
  return { order: { ...order, limit: { ...order.limit, read } }, writtenMs: nowMs, nextMs: nowMs + STEP_MS + 1 };
}

/** `usedBy` gives the most that a party's cgroup has counted lately. */
export const descend = (
  before: Descent,
  wanted: ReadonlyMap<string, BrakeOrder>,
  usedBy: (id: string) => IoUsage,
  nowMs: number,
): Descent => new Map([...wanted].map(([id, order]) => [id, advance(before.get(id), order, usedBy(id), nowMs)]));

export const stepTimesMs = (descent: Descent): number[] => [...descent.values()].flatMap(({ nextMs }) => nextMs ?? []);
