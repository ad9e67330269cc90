import { KIB } from '../lib/quantity.js';
import { IOPS_STEP } from './brakes.js';
import { SLICE_SECONDS } from './model.js';
import { isSameOrder, type BrakeOrder } from './orders.js';
import { usageFrom } from './rates.js';

/*
 * io.max hands a slice out in advance, and a new limit inherits that debt. In Linux 6.1 to 6.5, a debt beyond the new
 * limit's slice wraps around, and all that waits goes to the disk at once: a writer's whole backlog, at every cut. A
 * write begins a slice, so the debt is known shortly after one. A brake therefore comes down in timed steps.
 */

interface Step {
  order: BrakeOrder;
  writtenMs: number;
  /** It is not the order that is wanted yet. */
  isPassing: boolean;
}

/** By party ID. */
export type Descent = ReadonlyMap<string, Step>;

/** A step counts on this much of a slice being repaid. */
const REPAID_SECONDS = 0.06;
/** So it comes this long after the last, which leaves both writes some time to reach the kernel before the slice ends. */
const [STEP_MS, TOO_LATE_MS] = [66, 90];
/** A line has to change to be written. */
const NUDGE_BYTES = 8 * KIB;

/** The nearest to `wanted` that covers the debt. Until then, the hog gets no more than the debt's repayment allows. */
function towards({ limit }: BrakeOrder, wanted: BrakeOrder, repaidSeconds: number): BrakeOrder {
  const next = usageFrom((direction, measure) => {
    const [now, goal] = [limit[direction][measure], wanted.limit[direction][measure]];
    if (measure === 'throughputBytes') return Math.max(goal, Math.ceil(now * (1 - repaidSeconds / SLICE_SECONDS)));
    const debt = Math.max(1, Math.floor(now / IOPS_STEP)) - Math.floor(now * repaidSeconds);
    // What is less than a step lets no request through, but repays.
    return goal >= debt * IOPS_STEP ? goal : (debt + 1) * IOPS_STEP - 1;
  });
  return { ...wanted, limit: next };
}

function advance(before: Step | undefined, wanted: BrakeOrder, nowMs: number): Step {
  if (!before) return { order: wanted, writtenMs: nowMs, isPassing: false };
  if (isSameOrder(before.order, wanted)) return { ...before, isPassing: false };
  const sinceMs = nowMs - before.writtenMs;
  const isTimed = sinceMs >= STEP_MS && sinceMs <= TOO_LATE_MS;
  const order = towards(before.order, wanted, isTimed ? REPAID_SECONDS : 0);
  if (isSameOrder(order, wanted)) return { order: wanted, writtenMs: nowMs, isPassing: false };
  if (sinceMs < STEP_MS) return { ...before, isPassing: true };
  const read = { ...order.limit.read, throughputBytes: order.limit.read.throughputBytes + NUDGE_BYTES };
  return { order: { ...order, limit: { ...order.limit, read } }, writtenMs: nowMs, isPassing: true };
}

export const descend = (before: Descent, wanted: ReadonlyMap<string, BrakeOrder>, nowMs: number): Descent =>
  new Map([...wanted].map(([id, order]) => [id, advance(before.get(id), order, nowMs)]));

export const stepTimesMs = (descent: Descent): number[] =>
  [...descent.values()].flatMap(({ writtenMs, isPassing }) => (isPassing ? writtenMs + STEP_MS + 1 : []));
