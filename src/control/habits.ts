import { addUsage, type IoUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import { loadOf, type Ceilings } from './ceilings.js';
import { smoothUsage, totalIops } from './rates.js';
import { hasLongQueue, type Scene } from './scene.js';
import type { User } from './users.js';

/*
 * In a queue, a database with many clients looks like any hog. What tells them apart is what each did while the disk
 * kept up, which is its habit. A queue is the doing of those who exceed theirs.
 */

export interface Habits {
  /** By party ID. */
  usage: ReadonlyMap<string, IoUsage>;
  /** How long a queue has stood since the last census. */
  fullSeconds: number;
}

/** What each party did on one disk over a few seconds. One that is left out did nothing. */
export interface Census {
  seconds: number;
  usage: ReadonlyMap<string, IoUsage>;
}

export const NO_HABITS: Habits = { usage: new Map(), fullSeconds: 0 };

/** A slow disk is full for this long by chance. */
const CHANCE_SECONDS = 1.2;
/** A habit outlasts a lull. */
const [RISE_SECONDS, FALL_SECONDS] = [3, 60];
const LEAST_IOPS = 1;
/** A habit varies by this much, and whoever has been held up needs as much to catch up. */
const LEEWAY = 1.25;

/** A long queue is never chance, so bursts that make one are no habit. */
export function noteQueue(habits: Habits, scene: Scene): Habits {
  const seconds = hasLongQueue(scene) ? Infinity : scene.stands ? scene.seconds : 0;
  return seconds > 0 ? { ...habits, fullSeconds: habits.fullSeconds + seconds } : habits;
}

/** `count` is called only if the disk has kept up. What a party does while it is not free is not its habit. */
export function advanceHabits(before: Habits, count: () => Census, isFree: (id: string) => boolean): Habits {
  if (before.fullSeconds >= CHANCE_SECONDS) return { ...before, fullSeconds: 0 };
  const census = count();
  const usage = new Map<string, IoUsage>();
  for (const id of new Set([...before.usage.keys(), ...census.usage.keys()])) {
    const [was = NO_USAGE, now = NO_USAGE] = [before.usage.get(id), census.usage.get(id)];
    const memorySeconds = totalIops(now) > totalIops(was) ? RISE_SECONDS : FALL_SECONDS;
    const habit = isFree(id) ? smoothUsage(was, now, census.seconds, memorySeconds) : was;
    if (totalIops(habit) >= LEAST_IOPS) usage.set(id, habit);
  }
  return { usage, fullSeconds: 0 };
}

/** It makes no more requests than it used to. A checkpoint adds many bytes, but few requests. */
export const keepsHabit = ({ habit, lasting }: User): boolean =>
  habit !== undefined && totalIops(lasting) < LEEWAY * totalIops(habit);

export interface Standing {
  /** The load that its habit entitles it to. */
  due: number;
  /** It makes no more requests than that allows. */
  isKept: boolean;
}

const NO_STANDING: Standing = { due: 0, isKept: false };

/**
 * Each user's standing on a disk that delivers the load `filled`. All the others count as one against it, so no habit
 * takes more than the weights give it beside the highest of theirs. Habits that the disk cannot serve any more say nothing.
 */
export function standings(users: readonly User[], ceilings: Ceilings, filled = 1): (user: User) => Standing {
  const all = users.reduce((total, { habit = NO_USAGE }) => addUsage(total, habit), NO_USAGE);
  if (loadOf(all, ceilings) > filled) return () => NO_STANDING;
  const rank = ({ party }: User): number => (party.foreground ? Infinity : party.weight);
  const [first, second] = users.toSorted((a, b) => rank(b) - rank(a));
  return ({ habit, party, lasting }) => {
    const rival = first?.party === party ? second : first;
    if (!habit || party.background) return NO_STANDING;
    const most = (filled * party.weight) / (party.weight + (rival ? rank(rival) : 0));
    const due = Math.min(LEEWAY * loadOf(habit, ceilings), most);
    return { due, isKept: (loadOf(habit, ceilings) * totalIops(lasting)) / totalIops(habit) < due };
  };
}
