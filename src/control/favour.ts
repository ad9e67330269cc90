import { loadOf, type Ceilings } from './ceilings.js';
import { LARGE_SHARE } from './hold.js';
import type { Hold } from './hold-state.js';
import { only, sum } from './rates.js';
import { ASSURED } from './shares.js';
import type { User } from './users.js';

/* Who goes first while io.cost paces a disk. */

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
 * goes first too, until it takes a large part of the disk and more than is assured to light parties.
 */
export function favour(hold: Hold, users: readonly User[], ceilings: Ceilings, wasHeavy?: ReadonlySet<string>): Favour {
  const { hogs, victims } = hold;
  const load = ({ key, mean }: User): number => loadOf(hogs.has(key) ? only('read', mean) : mean, ceilings);
  const heavy = new Set(users.flatMap(({ key }) => (wasHeavy?.has(key) ? key : [])));
  const goesFirst = ({ key, party }: User): boolean =>
    victims.has(key) || ((hogs.get(key)?.readsFreely ?? !heavy.has(key)) && !party.background);
  if (sum(users.filter(goesFirst), load) > ASSURED)
    for (const user of users) if (load(user) > LARGE_SHARE) heavy.add(user.key);
  const first = users.filter(goesFirst);
  return { favoured: first.map(({ party }) => party.id), favouredLoad: sum(first, load), heavy };
}
