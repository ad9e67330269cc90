import { addIo, ioFraction, NO_IO, scaleIo, type IoRate } from '../lib/disk/io.js';
import { addUsage, type IoUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import {
  guessCeilings,
  loadOf,
  maxIo,
  measureCeiling,
  nearestMeasure,
  raiseCeilings,
  withCeiling,
  type Ceilings,
  type Lane,
} from './ceilings.js';
import { isLargeIo, NEVER_IDLE, SMALL_REQUEST_BYTES } from './queue.js';
import {
  combine,
  MEASURES,
  only,
  requestBytes,
  scaleUsage,
  smoothUsage,
  sum,
  totalIops,
  type Measure,
} from './rates.js';
import { isAtCeiling, type Scene } from './scene.js';
import { AGREEMENT, extendSpell, hasSeveralRequests, isLongEnough, queuedLane, type Spell } from './spell.js';
import { isDeep } from './users.js';

/* What a disk can do. While a queue stands it delivers all that it can, so half a second of that measures a ceiling. */

export interface Estimate {
  ceilings: Ceilings;
  /** The first guess at its bytes a second. */
  guessedBytes: number;
  /** What the disk delivers lately. */
  mean: IoUsage;
  /** The same over a few seconds, and the most of that in the last minutes. */
  sustained: IoUsage;
  best: IoUsage;
  bestTotal: IoRate;
  /** What it does for those who have no brake, while it keeps up, and its last spell of doing no more than that under a queue. */
  usual: IoUsage;
  behindMs: number;
  behindSinceMs: number;
  /** When it last did less. */
  slowMs: number;
  spell: Spell | undefined;
  /** The last measurement: its time, and what was delivered. `sinceMs` is when the disk last gave another figure. A rebuild's IO is nobody's own. */
  measured:
    | {
        atMs: number;
        sinceMs: number;
        usage: IoUsage;
        lane: Lane;
        hasTwoQueues: boolean;
        measure: Measure;
        ceilings: Ceilings;
        isOwned: boolean;
      }
    | undefined;
  /** The ceilings before they fell, while that may be a slow spell. */
  fallenFrom: Ceilings | undefined;
  /** Those ceilings have been put back, and no queue has tested them yet. */
  isRestored: boolean;
  /** The last two times at which far lower ceilings were put back. */
  restoredMs: readonly [last: number, earlier: number];
  /** The measures that a queue has shown. The others are guesses. */
  known: readonly Measure[];
}

const [BEST_SECONDS, USUAL_SECONDS] = [300, 5];
/** A rate may include burst credit, so only this part of it counts as proof of a ceiling. */
const SUSTAINED = 0.9;
const CLOSE_FIT = 1.025;
/** Parties that catch up make this many times their usual requests. */
export const CAUGHT_UP = 2;

export const newEstimate = (ceilings: Ceilings): Estimate => ({
  ceilings,
  guessedBytes: ceilings.both.throughputBytes,
  mean: NO_USAGE,
  sustained: NO_USAGE,
  best: NO_USAGE,
  bestTotal: NO_IO,
  usual: NO_USAGE,
  behindMs: -Infinity,
  behindSinceMs: -Infinity,
  slowMs: -Infinity,
  spell: undefined,
  measured: undefined,
  fallenFrom: undefined,
  isRestored: false,
  restoredMs: [-Infinity, -Infinity],
  known: [],
});

/** A disk that did no more than its usual work in a queue waited for another, and showed nothing of their ceiling. */
function shownOfShared({ known, measured, usual }: Estimate): readonly Measure[] {
  const total = ({ read, write }: IoUsage): IoRate => addIo(read, write);
  return known.filter((measure) => !measured || total(measured.usage)[measure] > AGREEMENT * total(usual)[measure]);
}

/** A first estimate for disks that turn out to share a ceiling: the most that any of them has shown. */
export function joinEstimates(estimates: readonly Estimate[]): Estimate {
  if (estimates.length === 1 && estimates[0]) return estimates[0];
  function most(measure: Measure): number {
    const shown = estimates.filter((each) => shownOfShared(each).includes(measure));
    return Math.max(...(shown.length > 0 ? shown : estimates).map(({ ceilings }) => ceilings.both[measure]));
  }
  const both = { iops: most('iops'), throughputBytes: most('throughputBytes') };
  return {
    ...newEstimate(guessCeilings({ read: both, write: both })),
    usual: estimates.map(({ usual }) => usual).reduce(addUsage),
    known: [...new Set(estimates.flatMap(shownOfShared))],
  };
}

/** The IO that waits for the disk, and not for a brake. Undefined when what looks like a queue is the bursts of brakes. */
function unheldUsage({ users, isHeld, usage }: Scene, ceilings: Ceilings): IoUsage | undefined {
  if (!users.some(isHeld)) return usage;
  const deep = users.filter((user) => isDeep(user) && !isHeld(user));
  const heavy = deep.filter((user) => loadOf(user.usage, ceilings) >= loadOf(usage, ceilings) / 4);
  return heavy.length > 0 ? heavy.map((user) => user.usage).reduce(addUsage) : undefined;
}

/** Whatever the guesses suggest, large requests say nothing about operations, and small ones nothing about bytes. */
function pressedMeasure(usage: IoUsage, { ceilings, known, measured }: Estimate): Measure {
  const now = addIo(usage.read, usage.write);
  const bytes = requestBytes(now);
  // A disk that does fewer bytes than it did, but more requests, has not slowed down. Its mix has changed.
  const was = measured && addIo(measured.usage.read, measured.usage.write);
  const hasTraded = was && now.iops > AGREEMENT * was.iops && AGREEMENT * now.throughputBytes < was.throughputBytes;
  if (hasTraded && bytes < 2 * SMALL_REQUEST_BYTES) return 'iops';
  // A few large requests among many raise the mean size, and their bytes may be only what a brake lets through.
  const isNearIops = now.iops > ceilings.both.iops / 2 && nearestMeasure(usage, ceilings) === 'iops';
  if (isNearIops && known.includes('throughputBytes')) return 'iops';
  if (bytes > SMALL_REQUEST_BYTES) return 'throughputBytes';
  return bytes <= SMALL_REQUEST_BYTES / (known.includes('iops') ? 4 : 2) ? 'iops' : nearestMeasure(usage, ceilings);
}

/** A known ceiling that is full explains a queue, whoever waits in it. */
function explainedMeasure({ ceilings, known }: Estimate, { usage, lane }: Spell): Measure | undefined {
  const nearest = nearestMeasure(usage, ceilings);
  const load = addIo(usage.read, usage.write)[nearest] / ceilings.both[nearest];
  // A queue in one direction may be at a ceiling of its own, so the common one has to fit closely.
  const isFull = lane === 'both' ? load > 1 / AGREEMENT : Math.abs(Math.log(load)) < Math.log(CLOSE_FIT);
  return known.includes(nearest) && isFull ? nearest : undefined;
}

/** The queue is in one direction, for which no ceiling is known. */
const isNewLane = (ceilings: Ceilings, lane: Lane, usage: IoUsage): boolean =>
  lane !== 'both' && ioFraction(usage[lane], ceilings[lane]) === 0;

/** A direction that lately did far more has met no ceiling of its own. The other one has taken its place. */
function isDisplaced({ ceilings, best }: Estimate, { usage, lane }: Spell): boolean {
  if (lane === 'both' || !isNewLane(ceilings, lane, usage)) return false;
  return MEASURES.every((measure) => best[lane][measure] > AGREEMENT ** 2 * usage[lane][measure]);
}

/** What a hold does to a window. */
export interface Braking {
  phase: 'drain' | 'backlog' | 'steady' | 'probe' | 'steep probe' | undefined;
  /** The IO of those who have no brake, and how long a request waited before there were any. */
  unbraked: IoUsage;
  freeWaitMs: number;
  /** There are hogs, and all make large requests. */
  hasLargeHogs: boolean;
}

/** Others' small requests come in a lump after a backlog, or after a hog's large ones. That shows no ceiling on operations. */
function isLump({ measured, usual }: Estimate, { usage }: Spell, { phase, hasLargeHogs }: Braking): boolean {
  const isUsualWork = totalIops(usage) < CAUGHT_UP * totalIops(usual);
  return (phase === 'backlog' && measured?.measure === 'throughputBytes') || (hasLargeHogs && isUsualWork);
}

export function advanceEstimate(last: Estimate, scene: Scene, braking: Braking): Estimate {
  const { phase, unbraked, freeWaitMs } = braking;
  const isProbing = phase === 'probe' || phase === 'steep probe';
  const { nowMs, seconds, usage } = scene;
  const mean = smoothUsage(last.mean, usage, seconds, 1);
  const sustained = smoothUsage(last.sustained, usage, seconds, 3);
  const best = combine(scaleUsage(last.best, Math.exp(-seconds / BEST_SECONDS)), sustained, Math.max);
  const usual =
    scene.queued.length > 0
      ? combine(last.usual, smoothUsage(last.usual, unbraked, seconds, 6 * USUAL_SECONDS), Math.min)
      : smoothUsage(last.usual, unbraked, seconds, last.usual === NO_USAGE ? 0 : USUAL_SECONDS);
  const bestTotal = maxIo(
    scaleIo(last.bestTotal, Math.exp(-seconds / BEST_SECONDS)),
    addIo(sustained.read, sustained.write),
  );
  // No ceiling is below what the disk delivers. A queue with no brakes is about to measure it.
  const isProof = scene.stands ? phase === 'steady' || phase === 'backlog' : phase !== 'probe';
  const ceilings = isProof
    ? raiseCeilings(last.ceilings, scaleUsage(combine(mean, usage, Math.min), SUSTAINED))
    : last.ceilings;
  const before = { ...last, ceilings, mean, sustained, best, bestTotal, usual };
  if (!scene.stands) {
    // A hog that has finished leaves a probe with what it has seen so far.
    const { spell } = before;
    const hasJustEnded = phase === 'steep probe' && spell && nowMs - spell.lastMs <= 1000 * seconds + 1;
    return hasJustEnded && hasSeveralRequests(spell) ? takeIn(before, spell, spell.usage, scene) : before;
  }
  const lane = queuedLane(scene);
  // Brakes that were set for a ceiling of both directions cannot keep a queue from the first ceiling of one.
  const isNew = isNewLane(before.ceilings, lane, usage);
  const doesAll = isAtCeiling(scene);
  const isFull = doesAll || ((isNew || isProbing) && scene.busyFraction >= NEVER_IDLE);
  const unheld = unheldUsage(scene, before.ceilings) ?? (isFull ? usage : undefined);
  if (phase === 'drain' || !unheld) return before;
  // A window that began or ended without a queue has burst credit in it, or idle time.
  if (!scene.isQueuedThroughout) return before;
  // Many disks do less with a shorter queue. That is the work of our own brakes, and lowers no ceiling.
  const isShort = phase !== undefined && !doesAll && scene.excessMs < freeWaitMs / 2;
  if (isShort && !isProbing) return before;

  const spell = extendSpell(before.spell, before.ceilings, scene, lane);
  // One window is enough to show that a probe has found the same disk.
  const isNoFaster = isShort && loadOf(spell.usage, before.measured?.ceilings ?? before.ceilings) < 1 && !isNew;
  if (isProbing && before.measured && (isNoFaster || (agrees(before, spell) && spell.lane === before.measured.lane)))
    return confirm(before, before.measured, nowMs);
  if (isProbing && isShort && before.isRestored) {
    // It has left its slow spell, and a short queue says no more than that.
    const full = scaleUsage(spell.usage, Math.max(1, 1 / loadOf(spell.usage, before.ceilings)));
    return takeIn(before, { ...spell, usage: full }, full, scene);
  }
  if (!isLongEnough(spell, isProbing)) return { ...before, spell };
  const next = takeIn(before, spell, unheld === usage ? spell.usage : unheld, scene);
  return next.measured?.measure === 'iops' && isLump(before, spell, braking) ? { ...before, spell: undefined } : next;
}

/** What lifted the measured ceiling since then was burst credit. What the disk has proved of the others stands. */
function confirm(before: Estimate, measured: NonNullable<Estimate['measured']>, nowMs: number): Estimate {
  const ceilings = withCeiling(before.ceilings, measured, measured.ceilings[measured.lane][measured.measure]);
  return { ...before, ceilings, isRestored: false, measured: { ...measured, ceilings, atMs: nowMs } };
}

const agrees = ({ measured, ceilings }: Estimate, { usage }: Spell): boolean =>
  Math.abs(Math.log(loadOf(usage, measured?.ceilings ?? ceilings))) < Math.log(AGREEMENT);

/** If one of two queues turns out to have stood at a ceiling of its own, then so did the other. */
function withOtherLane({ ceilings, measured }: Estimate, lane: Lane): Ceilings {
  if (lane === 'both' || measured?.lane !== 'both' || !measured.hasTwoQueues) return ceilings;
  const other = lane === 'read' ? 'write' : 'read';
  const otherMeasure = isLargeIo(measured.usage[other]) ? 'throughputBytes' : measured.measure;
  return measureCeiling(ceilings, measured.usage, other, otherMeasure);
}

/** `pressing` is the IO that waited in the spell's queue. */
function takeIn(before: Estimate, seen: Spell, pressing: IoUsage, scene: Scene): Estimate {
  const { nowMs } = scene;
  const explained = explainedMeasure(before, seen);
  const spell: Spell = explained || isDisplaced(before, seen) ? { ...seen, lane: 'both' } : seen;
  // Among very large requests, small ones wait without being the cause.
  const isBulk = requestBytes(addIo(spell.usage.read, spell.usage.write)) > 2 * SMALL_REQUEST_BYTES;
  const inLane = spell.lane !== 'both' ? only(spell.lane, spell.usage) : isBulk ? spell.usage : pressing;
  const pressed = pressedMeasure(inLane, before);
  const measure = explained ?? pressed;
  const ceilings =
    measure === pressed && (!explained || seen.lane === 'both')
      ? measureCeiling(withOtherLane(before, spell.lane), spell.usage, spell.lane, measure)
      : before.ceilings;
  const isSame = agrees(before, spell);
  const sinceMs = before.measured && isSame ? before.measured.sinceMs : nowMs;
  const left = ceilings[spell.lane][measure] / (before.measured?.ceilings[spell.lane][measure] ?? Infinity);
  // A ceiling that no queue has met is still a guess, so the disk must also have done more than it can now.
  const didMore = loadOf(before.measured?.usage ?? NO_USAGE, ceilings) > AGREEMENT;
  const hasFallen = left > 0 && left < 1 / AGREEMENT && didMore;
  const isStillDown = before.fallenFrom !== undefined && loadOf(spell.usage, before.fallenFrom) < 1 / AGREEMENT;
  const owned = sum(scene.users, (user) => loadOf(user.usage, ceilings));
  const known = before.known.includes(measure) ? before.known : [...before.known, measure];
  return {
    ...before,
    ceilings,
    spell: undefined,
    measured: {
      atMs: nowMs,
      sinceMs,
      usage: spell.usage,
      lane: spell.lane,
      hasTwoQueues: spell.hasTwoQueues,
      measure,
      ceilings,
      isOwned: owned > 0.5,
    },
    fallenFrom: isStillDown ? before.fallenFrom : hasFallen ? before.measured?.ceilings : undefined,
    isRestored: false,
    known,
  };
}
