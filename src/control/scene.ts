import type { IoUsage } from '../lib/disk/usage.js';
import { SLICE_SECONDS } from './model.js';
import { NEVER_IDLE } from './queue.js';
import { totalIops, type Direction } from './rates.js';
import type { User } from './users.js';

/** One window of the disks under one ceiling, which nearly always is one disk. */
export interface Scene {
  nowMs: number;
  seconds: number;
  usage: IoUsage;
  /** Its recent writes that no cgroup counted. */
  journalIops: number;
  busyFraction: number;
  /** The mean latency, what a small request takes alone, and the most that a direction took beyond that. */
  latencyMs: number;
  unloadedMs: number;
  excessMs: number;
  excessBy: Record<Direction, number>;
  /** As in `Queue`. */
  queued: readonly Direction[];
  stands: boolean;
  isSick: boolean;
  isDiscarding: boolean;
  isQueuedThroughout: boolean;
  /** The queue did not go for a moment, as it does between the bursts of a brake. */
  isBackedUp: boolean;
  users: readonly User[];
  /** Whether a user took nearly all that its brake, or io.cost, allowed it in this window. */
  isHeld: (user: User) => boolean;
  /** Whether the kernel did not take its brake. */
  isRefused: (user: User) => boolean;
  /** As in `Tick`. */
  isBrakePending: boolean;
  isBounded: boolean;
  enforced: boolean;
  canPace: boolean;
  isPacingInForce: boolean;
  resizable: boolean;
  splitBytes: number;
  /** 1, or more on a node with so many busy disks that each is looked at less often. */
  patience: number;
}

/** With this many requests' time of queue, any disk does all that it can. */
const LONG_QUEUE = 20;
const VOLUME_QUEUE = 8;

export const hasLongQueue = ({ excessMs, unloadedMs }: Scene): boolean => excessMs > LONG_QUEUE * unloadedMs;

/** A queue that outlasts a window serves each kind of IO in lumps, and one large request may take all of the window. */
export const isLumpy = ({ excessMs, seconds, usage }: Scene): boolean =>
  excessMs > 1000 * seconds || totalIops(usage) === 0;

/** The queue is not the bursts of brakes, since those are gone before the next slice. */
export function isOverloaded(scene: Scene): boolean {
  const { isBackedUp, busyFraction, excessMs } = scene;
  return hasLongQueue(scene) && (isBackedUp || (busyFraction >= NEVER_IDLE && excessMs > 1000 * SLICE_SECONDS));
}

/** The disk does all that it can. A volume's ceiling is a rate, so it needs less of a queue for that. */
export function isAtCeiling(scene: Scene): boolean {
  const { resizable, isBackedUp, excessMs, unloadedMs } = scene;
  return isOverloaded(scene) || (resizable && isBackedUp && excessMs > VOLUME_QUEUE * unloadedMs);
}
