import { ALWAYS } from './awaited.js';
import { loadOf, type Ceilings } from './ceilings.js';
import type { Estimate } from './estimate.js';
import { keepsHabit } from './habits.js';
import type { Charge } from './journal.js';
import { isLargeUsage, NEVER_IDLE } from './queue.js';
import { sum } from './rates.js';
import type { Scene } from './scene.js';
import { ASSURED } from './shares.js';
import { isDeep, QUEUE_DEPTH, type User } from './users.js';

/* Parties with no brake that take all that they can get. Their use says nothing about what they need. */

export const LARGE_SHARE = 0.3;

/** Several parties that never pause between single requests take all that they can get, as one with many in flight does. */
export function crowdOf(users: readonly User[], ceilings: Ceilings): readonly User[] {
  const restless = users.filter((user) => !isDeep(user) && user.losing >= ALWAYS);
  return restless.length > 2 && sum(restless, ({ mean }) => loadOf(mean, ceilings)) >= LARGE_SHARE ? restless : [];
}

/** One large request after another takes all that the brakes leave free, with no queue to show for it. */
export const takesRest = (user: User, { busyFraction }: Scene, ceilings: Ceilings): boolean =>
  busyFraction >= NEVER_IDLE &&
  isLargeUsage(user.mix) &&
  loadOf(user.mean, ceilings) >= LARGE_SHARE &&
  !keepsHabit(user);

/** The brakes leave part of the disk free, so it stays full only if somebody takes that too. */
export const fillsDisk = (user: User, { ceilings, mean }: Estimate, charge: Charge): boolean =>
  loadOf(mean, ceilings) >= NEVER_IDLE && loadOf(charge(user, user.mean), ceilings) > ASSURED;

/** Those of the victims whom cooler hogs would help. The others wait in a queue of their own. */
export function lightOnes(victims: readonly User[], scene: Scene, estimate: Estimate, charge: Charge): User[] {
  const { ceilings } = estimate;
  const crowd = crowdOf(victims, ceilings);
  const keepsQueue = (user: User): boolean =>
    crowd.includes(user) ||
    (user.depth >= QUEUE_DEPTH && scene.isBackedUp) ||
    (isDeep(user) && loadOf(user.mean, ceilings) >= LARGE_SHARE);
  const isGreedy = (user: User): boolean =>
    (keepsQueue(user) && (user.party.foreground || (scene.busyFraction >= NEVER_IDLE && !keepsHabit(user)))) ||
    takesRest(user, scene, ceilings) ||
    fillsDisk(user, estimate, charge);
  return victims.filter((user) => !isGreedy(user));
}
