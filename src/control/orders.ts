import type { IoUsage } from '../lib/disk/usage.js';
import { IOPS_STEP, SLACK, type Brake } from './brakes.js';
import { ceilingFor } from './ceilings.js';
import type { Estimate } from './estimate.js';
import { isDistrusted } from './guess.js';
import { commitsBesideWriteback, hasBacklog } from './flushes.js';
import type { Control } from './control.js';
import { inheritedBrake } from './heirs.js';
import { LITTLE_MEMORY_BYTES, TOP_HEAT } from './model.js';
import { DIRECTIONS, MEASURES, scaleUsage, usageFrom, type Direction } from './rates.js';
import type { Scene } from './scene.js';
import { isSpaced } from './slices.js';
import { isSteady, MEMORY_SECONDS, type User } from './users.js';

/* What is to be in force on one disk. */

export interface BrakeOrder {
  limit: IoUsage;
  /** Its page cache must be bounded first. */
  guardsMemory: boolean;
}

export const isSameOrder = (a: BrakeOrder, b: BrakeOrder): boolean =>
  a.guardsMemory === b.guardsMemory &&
  DIRECTIONS.every((d) => MEASURES.every((measure) => a.limit[d][measure] === b.limit[d][measure]));

/** The kernel often passes more than its model, so the brakes must not add up to more than the disk. */
const PACED_SLACK = 1 / TOP_HEAT;
/** For seconds after a drain, the kernel lets a hog make up for it. A spaced one must not meet its brake then. */
const SPACED_SLACK = 1.5;
/** A brake on large pieces lacks a step when its share is this many times its limit. With less, the step fills the disk. */
const LACKING = 1.4;
/** A checkpoint takes about a second of the disk now and then. Behind io.max, commits would wait several times as long. */
const CHECKPOINT_SECONDS = 1.5;

/**
 * Under io.cost a brake only keeps the shares. io.max drops what is less than a step, so it gets one more. A step of
 * large pieces is much of a disk, and the kernel can pass 1.3 times a model of those, so they get it only if they lack it.
 */
function paced({ limit, exact, isHeldByPieces }: Brake, slack: number): IoUsage {
  const needsStep = (d: Direction): boolean => !isHeldByPieces[d] || exact[d].iops > LACKING * limit[d].iops;
  return usageFrom(
    (d, measure) => Math.ceil(slack * limit[d][measure]) + (measure === 'iops' && needsStep(d) ? IOPS_STEP : 0),
  );
}

/** More dirty pages than its smallest container can hold are another container's. */
const hasLittleMemory = ({ party: { memoryLimitBytes = Infinity }, unwrittenBytes, dirtyBytes }: User): boolean =>
  unwrittenBytes !== undefined && memoryLimitBytes < LITTLE_MEMORY_BYTES && dirtyBytes <= memoryLimitBytes;

/** Its recent writes and its dirty pages are no more than a checkpoint. Only a measurement can show a disk to be slow. */
function flushesLittle({ lasting, dirtyBytes }: User, estimate: Estimate): boolean {
  const { throughputBytes } = ceilingFor(estimate.ceilings, 'write');
  const bytes = MEMORY_SECONDS * lasting.write.throughputBytes + dirtyBytes;
  return bytes < CHECKPOINT_SECONDS * (isDistrusted(estimate) ? estimate.guessedBytes : throughputBytes);
}

/** By party ID. */
export function brakeOrders(
  device: string,
  { brakes, hold, estimate }: Control,
  scene: Scene,
): Map<string, BrakeOrder> {
  const orders = new Map<string, BrakeOrder>();
  // A brake would cost a pod that commits more than it gives a victim that writes a line now and then.
  const hasSteadyVictim = scene.users.some((user) => hold?.victims.has(user.key) && isSteady(user));
  // Under a bound a flood's queue is short, and whoever syncs waits for the writer's pages, so longer behind a brake.
  const isBoundEnough = (user: User): boolean =>
    scene.isBounded && user.unwrittenBytes !== undefined && !hasBacklog(user, estimate.ceilings);
  const slack = isSpaced(hold, scene) ? SPACED_SLACK : PACED_SLACK;
  for (const user of brakes.size > 0 ? scene.users : []) {
    const brake = user.device === device ? brakes.get(user.key) : undefined;
    if (!brake) continue;
    const eased = scene.isPacingInForce && hold?.phase.kind !== 'drain' ? paced(brake, slack) : brake.limit;
    const isSpared = hasSteadyVictim
      ? commitsBesideWriteback(user) && (scene.isPacingInForce || flushesLittle(user, estimate))
      : commitsBesideWriteback(user) || isBoundEnough(user);
    const limit = isSpared ? { ...eased, write: scaleUsage(brake.limit, SLACK).write } : eased;
    orders.set(user.party.id, { limit, guardsMemory: hasLittleMemory(user) });
  }
  return orders;
}

/** By party ID. */
export function heirOrders(device: string, { heirs }: Control): [string, BrakeOrder][] {
  return [...heirs.pods].flatMap(([key, pod]): [string, BrakeOrder][] => {
    const brake = pod.device === device ? inheritedBrake(heirs, key) : undefined;
    return brake ? [[pod.id, { limit: brake.limit, guardsMemory: false }]] : [];
  });
}
