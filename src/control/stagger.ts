import { capUsage } from '../lib/disk/usage.js';
import type { Control } from './control.js';
import { SLICE_SECONDS } from './model.js';
import { brakeOrders, isSameOrder, type BrakeOrder } from './orders.js';
import type { Scene } from './scene.js';

/*
 * io.max releases a slice's requests at once, and a write to it begins a new slice. Brakes that are written together
 * would burst together for good, so each is changed at its own time in the slice.
 */

export interface Stagger {
  /** Both by party ID. */
  inForce: ReadonlyMap<string, BrakeOrder>;
  waiting: ReadonlyMap<string, { order: BrakeOrder; atMs: number }>;
}

export const NO_STAGGER: Stagger = { inForce: new Map(), waiting: new Map() };

/** Each turn wakes the agent. */
const MOST_TURNS = 4;
/** A brake that is this many times too loose is filling a queue. */
const CUT = 1.2;

/** A first brake, a cut, and the end of a brake do not wait. */
export function stagger(
  { inForce: old }: Stagger,
  device: string,
  control: Control,
  scene: Scene,
  wasDraining: boolean,
): Stagger {
  const [{ hold, pacing }, { nowMs }] = [control, scene];
  const wanted = scene.enforced ? brakeOrders(device, control, scene) : NO_STAGGER.inForce;
  // A change out of turn lets more through, so turns are taken only where the bursts make a queue, and after a drain.
  const isBursting =
    hold?.phase.kind === 'steady' && !pacing && (wasDraining || hold.usual.excessMs > scene.unloadedMs);
  const turns = isBursting ? Math.min(MOST_TURNS, wanted.size) : 1;
  const [inForce, waiting] = [new Map(wanted), new Map<string, { order: BrakeOrder; atMs: number }>()];
  for (const [index, [id, order]] of [...wanted].entries()) {
    const [before, turn] = [old.get(id), index % turns];
    if (!before || turn === 0 || isSameOrder(before, order) || capUsage(before.limit, order.limit) > CUT) continue;
    inForce.set(id, before);
    waiting.set(id, { order, atMs: nowMs + (1000 * SLICE_SECONDS * turn) / turns });
  }
  return { inForce, waiting };
}

export function takeTurns(before: Stagger, nowMs: number): Stagger {
  const due = [...before.waiting].filter(([, { atMs }]) => atMs <= nowMs + 1);
  if (due.length === 0) return before;
  return {
    inForce: new Map([...before.inForce, ...due.map(([id, { order }]) => [id, order] as const)]),
    waiting: new Map([...before.waiting].filter((each) => !due.some(([id]) => id === each[0]))),
  };
}
