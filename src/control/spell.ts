import type { IoUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import { loadOf, mixDistance, type Ceilings, type Lane } from './ceilings.js';
import { DEEP, isLargeIo } from './queue.js';
import { blend, DIRECTIONS, totalIops, type Direction } from './rates.js';
import { isLumpy, type Scene } from './scene.js';

/* Gathers the windows of a standing queue, until they are enough to measure a ceiling. */

/** Windows in which a queue stood from start to end. Those of several bursts add up. */
export interface Spell {
  seconds: number;
  usage: IoUsage;
  lane: Lane;
  /** Reads and writes each had a queue of their own. */
  hasTwoQueues: boolean;
  lastMs: number;
  windows: number;
  /** One of another kind that it interrupted, as the tail of a burst does. */
  interrupted?: Spell | undefined;
}

/** A spell needs this long, and either this many requests or thrice the time. */
const [SPELL_SECONDS, SPELL_REQUESTS] = [0.4, 50];
const SEVERAL = 3;
const SPELL_GAP_MS = 10_000;
/** Two measurements within this factor agree. */
export const AGREEMENT = 1.15;

const hasQueue = ({ usage, excessBy }: Scene, direction: Direction): boolean =>
  (usage[direction].iops * excessBy[direction]) / 1000 >= DEEP;

/** Where one direction waits while the other passes it, each has a ceiling of its own. */
export function queuedLane(scene: Scene): Lane {
  const { usage, excessBy } = scene;
  const [longer, other] = excessBy.read > excessBy.write ? (['read', 'write'] as const) : (['write', 'read'] as const);
  // A disk that serves the directions in turn keeps many small requests waiting far longer than one large one.
  const isFilling = scene.queued.includes(other) && isLargeIo(usage[other]);
  const isPassed = usage[other].iops > 0 && excessBy[other] < excessBy[longer] / 4 && !isFilling;
  return hasQueue(scene, longer) && isPassed ? longer : 'both';
}

/** One request in the other direction, or none, does not show whether that direction passes the queue. */
const showsLane = ({ usage, seconds }: Scene | Spell): boolean =>
  Math.min(usage.read.iops, usage.write.iops) * seconds >= 1.5;

export function extendSpell(last: Spell | undefined, ceilings: Ceilings, scene: Scene, lane: Lane): Spell {
  const { nowMs, seconds, usage, excessMs } = scene;
  const isNextLump = (before: Spell): boolean =>
    isLumpy(scene) && nowMs - before.lastMs < Math.max(excessMs, 1500 * seconds);
  const isAsFast = (spell: Spell): boolean =>
    seconds * totalIops(usage) < SPELL_REQUESTS / 2 ||
    Math.abs(Math.log(loadOf(usage, ceilings) / loadOf(spell.usage, ceilings))) < 1.5 * Math.log(AGREEMENT);
  const goesOn = (before: Spell): boolean =>
    (before.lane === lane || !showsLane(before) || !showsLane(scene)) &&
    (isNextLump(before) || (mixDistance(before.usage, usage, ceilings) < 1 / 3 && isAsFast(before)));
  const open = [last, last?.interrupted].flatMap((each) => (each && nowMs - each.lastMs < SPELL_GAP_MS ? each : []));
  const earlier = open.find(goesOn);
  const [other] = open.filter((each) => each !== earlier).sort((a, b) => b.seconds - a.seconds);
  const total = (earlier?.seconds ?? 0) + seconds;
  const mean = blend(earlier?.usage ?? NO_USAGE, 1 - seconds / total, usage, seconds / total);
  const hasTwoQueues = DIRECTIONS.every((direction) => hasQueue(scene, direction));
  return {
    seconds: total,
    usage: mean,
    lane: earlier && showsLane(earlier) && !showsLane(scene) ? earlier.lane : lane,
    hasTwoQueues,
    lastMs: nowMs,
    windows: (earlier?.windows ?? 0) + 1,
    interrupted: other && { ...other, interrupted: undefined },
  };
}

/** One request more or less would not change its figure by half. */
export function hasSeveralRequests({ seconds, usage: { read, write } }: Spell): boolean {
  return seconds * (read.throughputBytes > write.throughputBytes ? read : write).iops >= SEVERAL;
}

/** A probe's queue is of our own making, so a rougher figure has to do. */
export function isLongEnough({ seconds, usage, windows }: Spell, isProbing: boolean): boolean {
  const isPrecise = isProbing || seconds * totalIops(usage) >= SPELL_REQUESTS;
  return seconds >= 0.9 * SPELL_SECONDS * (isPrecise ? 1 : 3) && windows >= 2 && totalIops(usage) > 0;
}
