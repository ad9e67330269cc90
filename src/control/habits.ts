import type { IoUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import { loadOf, type Ceilings } from './ceilings.js';
import { combine, smoothUsage, totalIops } from './rates.js';
import { hasLongQueue, type Scene } from './scene.js';
import { STEADY_IOPS, type User } from './users.js';

/*
 * In a queue, a database with many clients looks like any hog. What tells them apart is what each did while the disk
 * kept up, which is its habit. A queue is the doing of those who exceed theirs.
 */

export interface Habits {
  /** By party ID. */
  usage: ReadonlyMap<string, IoUsage>;
  /** The last census in which the disk kept up. */
  seen: Census['usage'];
  /** Since the last census: how long a queue has stood, and how long the parties were watched with none. */
  fullSeconds: number;
  unqueuedSeconds: number;
}

/** What each party did on one disk over a few seconds. One that is left out did nothing. */
export interface Census {
  seconds: number;
  usage: ReadonlyMap<string, IoUsage>;
}

/** By party ID. Only a party with many requests can be taken for a hog, so only its habit has to outlive a restart. */
export type SavedHabits = Readonly<Record<string, IoUsage>>;

export const savedHabits = ({ usage }: Habits): SavedHabits =>
  Object.fromEntries([...usage].filter(([, habit]) => totalIops(habit) >= STEADY_IOPS));

export function restoreHabits(saved: SavedHabits = {}): Habits {
  const usage = new Map(Object.entries(saved));
  return { usage, seen: usage, fullSeconds: 0, unqueuedSeconds: 0 };
}

/** A slow disk is full for this long by chance. */
const CHANCE_SECONDS = 1.2;
/** This much of a census with no queue shows what a party does between its bursts, or its checkpoints. */
const UNQUEUED_SECONDS = 2;
/** A habit outlasts a lull. */
const [RISE_SECONDS, FALL_SECONDS] = [2, 30];
const LEAST_IOPS = 1;
/** A party that waits for less of its time, in the queue or for the journal, gets all that it asks for. */
const AT_EASE = 0.6;
/** A habit varies by this much, and whoever has been held up needs as much to catch up. */
export const LEEWAY = 1.25;
const ALL_HABITS = 0.65;
/** A brake multiplies a database's latency, where a little less of the disk only slows a hog by as much. */
const HABIT_WEIGHT = 2;

/** A long queue is never chance, so bursts that make one are no habit. */
export function noteQueue(habits: Habits, scene: Scene): Habits {
  const seconds = hasLongQueue(scene) ? Infinity : scene.stands ? scene.seconds : 0;
  if (seconds > 0) return { ...habits, fullSeconds: habits.fullSeconds + seconds };
  const isUnqueued = scene.queued.length === 0 && scene.users.length > 0;
  return isUnqueued ? { ...habits, unqueuedSeconds: habits.unqueuedSeconds + scene.seconds } : habits;
}

/**
 * A habit rests while its party is not free. What only one census shows is no habit, as a hog's slow start. A full disk
 * keeps up too, with a victim that is at ease.
 */
export function advanceHabits(
  before: Habits,
  census: Census,
  users: readonly User[],
  { isFree, isVictim }: Record<'isFree' | 'isVictim', (id: string) => boolean>,
): Habits {
  const hadQueue = before.fullSeconds >= CHANCE_SECONDS;
  const hasKeptUp = !hadQueue || before.unqueuedSeconds >= UNQUEUED_SECONDS;
  const atEase = new Set(
    users.flatMap(({ party, depth, losing }) => (Math.max(depth, losing) < AT_EASE ? party.id : [])),
  );
  const served = new Map([...census.usage].filter(([id]) => isVictim(id) && atEase.has(id)));
  const shown = hadQueue
    ? users.map(({ party: { id }, unqueued }) => [id, served.get(id) ?? unqueued] as const)
    : [...census.usage];
  const seen = new Map(shown.filter(([id]) => isFree(id)));
  const usage = new Map<string, IoUsage>();
  for (const id of new Set([...before.usage.keys(), ...seen.keys()])) {
    const was = before.usage.get(id) ?? NO_USAGE;
    const now = combine(seen.get(id) ?? NO_USAGE, before.seen.get(id) ?? NO_USAGE, Math.min);
    const isMore = totalIops(now) > totalIops(was);
    const isIdle = totalIops(census.usage.get(id) ?? NO_USAGE) === 0;
    // What it does between queues leaves out its own short bursts, so that can only raise a habit.
    const isTold = isIdle || (isFree(id) && (!hadQueue || ((hasKeptUp || served.has(id)) && isMore)));
    const habit = isTold ? smoothUsage(was, now, census.seconds, isMore ? RISE_SECONDS : FALL_SECONDS) : was;
    if (totalIops(habit) >= LEAST_IOPS) usage.set(id, habit);
  }
  return { usage, seen: hasKeptUp ? seen : new Map([...before.seen, ...served]), fullSeconds: 0, unqueuedSeconds: 0 };
}

/** It makes no more requests than it used to. A checkpoint adds many bytes, but few requests. */
export const keepsHabit = ({ habit, lasting }: User): boolean =>
  habit !== undefined && totalIops(lasting) < LEEWAY * totalIops(habit);

export interface Standing {
  /** The load that its habit entitles it to. */
  due: number;
  /** That covers its habit, and it makes no more requests. */
  isKept: boolean;
  /** What its weight gives it if all the others count as one, with the highest of their weights. */
  againstAll: number;
}

const NO_STANDING: Standing = { due: 0, isKept: false, againstAll: 0 };

/** The most that any of these loads gets, when they share `room` and the smallest are served first. */
function levelOf(loads: readonly number[], room: number): number {
  let left = room;
  for (const [index, load] of loads.toSorted((a, b) => a - b).entries()) {
    if (load * (loads.length - index) > left) return left / (loads.length - index);
    left -= load;
  }
  return Infinity;
}

/** Each user's standing. All the others count as one against it, and habits together leave room for those who come later. */
export function standings(users: readonly User[], ceilings: Ceilings): (user: User) => Standing {
  const loads = users.flatMap(({ habit }) => (habit ? loadOf(habit, ceilings) : []));
  const level = levelOf(loads, ALL_HABITS);
  const rank = ({ party }: User): number => (party.foreground ? Infinity : party.weight);
  const [first, second] = users.toSorted((a, b) => rank(b) - rank(a));
  return ({ habit, party, lasting }) => {
    if (party.background) return NO_STANDING;
    const rival = first?.party.id === party.id ? second : first;
    const partFor = (weight: number): number => weight / (weight + (rival ? rank(rival) : 0));
    const againstAll = partFor(party.weight);
    if (!habit) return { ...NO_STANDING, againstAll };
    const load = loadOf(habit, ceilings);
    const due = Math.min(LEEWAY * Math.min(load, level), partFor(HABIT_WEIGHT * party.weight));
    return { due, isKept: load * Math.max(1, totalIops(lasting) / totalIops(habit)) < due, againstAll };
  };
}
