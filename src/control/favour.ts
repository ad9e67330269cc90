import { loadOf, type Ceilings } from './ceilings.js';
import { LARGE_SHARE } from './hold.js';
import type { Hold } from './hold-state.js';
import { only, sum } from './rates.js';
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

/** A light party that comes later meets no queue and so is no victim, but it would wait its turn among the hogs. */
export function favour(hold: Hold, users: readonly User[], ceilings: Ceilings, wasHeavy?: ReadonlySet<string>): Favour {
  const { hogs, victims } = hold;
  const isHeavy = ({ key, mean }: User): boolean => wasHeavy?.has(key) === true || loadOf(mean, ceilings) > LARGE_SHARE;
  const isLight = (user: User): boolean => hogs.get(user.key)?.readsFreely ?? !isHeavy(user);
  const first = users.filter((user) => victims.has(user.key) || (isLight(user) && !user.party.background));
  return {
    favoured: first.map(({ party }) => party.id),
    favouredLoad: sum(first, ({ key, mean }) => loadOf(hogs.has(key) ? only('read', mean) : mean, ceilings)),
    heavy: new Set(users.filter(isHeavy).map(({ key }) => key)),
  };
}
