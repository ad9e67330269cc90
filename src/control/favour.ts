import { loadOf, type Ceilings } from './ceilings.js';
import { LARGE_SHARE } from './greed.js';
import { keepsHabit } from './habits.js';
import type { Hold } from './hold-state.js';
import { only, sum } from './rates.js';
import { ASSURED } from './shares.js';
import { needsSpacing } from './slices.js';
import type { User } from './users.js';

/* Who goes first while io.cost paces a disk. */

/** With the first of these times their weight, io.cost never holds light parties. The second is just enough. */
const [AMPLE_FACTOR, ENOUGH_FACTOR] = [10, 2];

interface Favour {
  /** By party ID. */
  favoured: string[];
  /** All who go first count, or many small parties could crowd the hogs out. A checkpoint passes, and does not. */
  favouredLoad: number;
  /** See `Pacing.heavy`. */
  heavy: ReadonlySet<string>;
}

/**
 * A light party that comes later meets no queue and so is no victim, but it would wait its turn among the hogs. So it
 * goes first too, until it takes a large part of the disk and more than is assured to light parties. That also ends
 * the turn of a busy victim, such as a job that a checkpoint held up, as long as a light one is left to protect.
 */
export function favour(hold: Hold, users: readonly User[], ceilings: Ceilings, wasHeavy?: ReadonlySet<string>): Favour {
  const { hogs, victims } = hold;
  const load = ({ key, mean }: User): number => loadOf(hogs.has(key) ? only('read', mean) : mean, ceilings);
  const heavy = new Set(users.flatMap(({ key }) => (wasHeavy?.has(key) ? key : [])));
  const isLight = (user: User): boolean => !heavy.has(user.key) || keepsHabit(user) || user.party.foreground;
  function goingFirst(): User[] {
    const hasLightVictim = users.some((user) => victims.has(user.key) && isLight(user));
    return users.filter((user) =>
      victims.has(user.key)
        ? isLight(user) || !hasLightVictim
        : (hogs.get(user.key)?.readsFreely ?? !heavy.has(user.key)) && !user.party.background,
    );
  }
  if (sum(goingFirst(), load) > ASSURED) for (const user of users) if (load(user) > LARGE_SHARE) heavy.add(user.key);
  const first = goingFirst();
  return { favoured: first.map(({ party }) => party.id), favouredLoad: sum(first, load), heavy };
}

/**
 * A light party lends what it does not use, and takes all of it back for a period whenever it runs short. A hog with a
 * small part of the weights stops for that long, which would set the p99 of one that minds slices.
 */
export function weightFactorIn(hold: Hold, users: readonly User[]): number {
  if (!needsSpacing(hold)) return AMPLE_FACTOR;
  const { hogs, victims } = hold;
  const hogsWeight = sum(users, ({ key, party }) => (hogs.has(key) ? party.weight : 0));
  const leastWeight = Math.min(...users.flatMap(({ key, party }) => (victims.has(key) ? party.weight : [])));
  return Math.max(1, Math.min(AMPLE_FACTOR, Math.ceil((ENOUGH_FACTOR * hogsWeight) / leastWeight)));
}
