import { NO_USAGE } from '../measure/window.js';
import { loadOf, mixDistance, nearestCeiling, type Ceiling } from './ceilings.js';
import { drain } from './drain.js';
import type { Estimate } from './estimate.js';
import { raiseGuess } from './guess.js';
import type { Hold, Probe } from './hold-state.js';
import { TOP_HEAT } from './model.js';
import { hasWriteback } from './pay.js';
import { BUSY_FRACTION, DEEP, isLargeUsage, NEVER_IDLE } from './queue.js';
import { scaleUsage, totalIops } from './rates.js';
import type { Scene } from './scene.js';
import { isSpaced } from './slices.js';
import { restored } from './slowdown.js';
import { AGREEMENT } from './spell.js';
import type { User } from './users.js';

/*
 * A brake hides what the disk could do. So from time to time the hogs get more, until a queue shows. Burst credit lets
 * any disk exceed its ceiling for a while, so the brakes rise gently until it has done more than credit can explain.
 */

const FIRST_GAIN = 1.25;
const GENTLE = { factor: 1.12, seconds: 0.75 };
const STEEP = { factor: 1.5, seconds: 0.15 };
/** An estimate is tried again after this part of its age, within these bounds. Each new model for a spaced hog stops the disk. */
const GAP = { ageFraction: 0.55, spacedAgeFraction: 0.8, leastMs: 2000, mostMs: 10_000 };
/** Probes are this much rarer where they can find little, and where they cost more: beside writeback, or a spaced hog. */
const RARER = 2.5;
const MOST_CREDIT_SECONDS = 1.2;
/** With this much more gain than load, something else holds the hogs back. */
const IDLE_GAIN = 3;
/** For this long after a probe, a party may do this many times its usual work. */
const [AFTERMATH_MS, CATCHING_UP] = [1000, 3];
const WARMING = 0.04;
/** A disk that does this many times what one request after another would, works on several at once. */
const OVERLAP = 1.1;

/** A physical disk cannot be resized, and one that is busy with one request after another has no speed to hide. */
function mayBeFaster({ usual }: Hold, { resizable, usage, latencyMs, unloadedMs }: Scene): boolean {
  const inFlight = (ms: number): number => (totalIops(usage) * ms) / 1000;
  const isParallel = inFlight(latencyMs) >= DEEP || inFlight(unloadedMs) > OVERLAP;
  return resizable && (usual.busyFraction < BUSY_FRACTION || isParallel);
}

/** The ceilings that hold the hogs back now. */
function ceilingsMet({ hogs }: Hold, { ceilings }: Estimate, { users, isHeld }: Scene): Ceiling[] {
  const met = users
    .filter((user) => hogs.has(user.key) && isHeld(user))
    .map(({ mix }) => nearestCeiling(mix, ceilings));
  return [...new Map(met.map((ceiling) => [ceiling.lane + ceiling.measure, ceiling])).values()];
}

const isGuess = ({ known }: Estimate, { measure }: Ceiling): boolean =>
  measure === 'throughputBytes' && !known.includes(measure);

export const meetsGuess = (hold: Hold, estimate: Estimate, scene: Scene): boolean =>
  ceilingsMet(hold, estimate, scene).some((ceiling) => isGuess(estimate, ceiling));

export function isProbeDue(hold: Hold, estimate: Estimate, scene: Scene): boolean {
  const [{ probes }, { nowMs, patience }] = [hold, scene];
  const { measured, mean, ceilings } = estimate;
  if (!measured) return true;
  if (meetsGuess(hold, estimate, scene)) return nowMs - probes.lastMs >= GAP.leastMs;
  const mayRecover = estimate.fallenFrom !== undefined && nowMs - measured.sinceMs < 2 * GAP.mostMs;
  const sinceMs = (nowMs - Math.max(probes.lastMs, measured.atMs)) / (mayRecover ? 1 : patience);
  // A figure says little once the disk has done more, or about another kind of IO.
  const tried = (probes.lastMs > measured.atMs && probes.tried) || measured.usage;
  if (loadOf(tried, ceilings) < 1 / AGREEMENT || mixDistance(mean, tried, ceilings) > 0.5)
    return sinceMs >= GAP.leastMs;
  const ageFraction = isSpaced(hold, scene) ? GAP.spacedAgeFraction : GAP.ageFraction;
  const gapMs = Math.max(GAP.leastMs, ageFraction * (nowMs - measured.sinceMs));
  if (mayRecover || restored(estimate, nowMs)) return sinceMs >= GAP.leastMs;
  // A hog that seldom meets its brake has little to gain, and each of its bursts would be a probe.
  const heldMs = Math.min(sinceMs, nowMs - probes.lastMs - probes.restedMs);
  if (!mayBeFaster(hold, scene)) return heldMs >= RARER * Math.min(GAP.mostMs, gapMs);
  return heldMs >= Math.min(GAP.mostMs * (hasWriteback(hold, scene) || isSpaced(hold, scene) ? RARER : 1), gapMs);
}

/**
 * Hogs that meet different ceilings take turns, since the first queue ends a probe. Where that is always another
 * ceiling's, a guess would stay low for good, so each probe of it begins a step above the last.
 */
export function startProbe(hold: Hold, estimate: Estimate, scene: Scene): { hold: Hold; estimate: Estimate } {
  const { mean, ceilings, measured } = estimate;
  const turns = ceilingsMet(hold, estimate, scene);
  const guess = turns.find((ceiling) => isGuess(estimate, ceiling));
  const turn = guess ?? turns[hold.probes.count % turns.length];
  // io.cost has one budget for all IO, which a ceiling that is spared would hold down.
  const spared = scene.isPacingInForce ? [] : turns.filter((each) => each !== turn);
  const probes = { ...hold.probes, tried: scaleUsage(mean, 1 / (loadOf(mean, ceilings) || 1)) };
  const phase = {
    spared,
    gain: FIRST_GAIN,
    seconds: 0,
    surplusSeconds: 0,
    queuedLoad: 0,
    isSteep: !measured || !!guess,
  };
  return {
    hold: { ...hold, probes, phase: { kind: 'probe', ...phase } },
    estimate: guess && probes.count > 0 ? raiseGuess(estimate, STEEP.factor) : estimate,
  };
}

/** Ceilings that are only hoped for are watched like any probe, so that the first queue takes them back. */
export const tryCeilings = (hold: Hold): Hold => ({
  ...hold,
  phase: { kind: 'probe', spared: [], gain: 1, seconds: 0, surplusSeconds: 0, queuedLoad: 0, isSteep: true },
});

function endProbe(hold: Hold, scene: Scene, found: Partial<Hold['probes']> = {}): Hold {
  const { probes, phase } = hold;
  const queuedLoad = Math.max(probes.queuedLoad, phase.kind === 'probe' ? phase.queuedLoad : 0);
  return {
    ...hold,
    heat: hold.delayedSeconds <= 0 ? Math.min(TOP_HEAT, hold.heat + WARMING) : hold.heat,
    // A queue that is still growing is about twice as long at the end of a window as on average.
    phase: drain({ ...scene, excessMs: 2 * scene.excessMs }),
    probes: { ...probes, count: probes.count + 1, lastMs: scene.nowMs, restedMs: 0, queuedLoad, ...found },
  };
}

/** A probe's queue is of our own making. A free party that goes on as before is no hog for being in it. */
export function isCaughtInProbe(
  { key, inQueue, freeIops }: User,
  { hogs, phase, probes }: Hold,
  nowMs: number,
): boolean {
  const isOurs = phase.kind === 'probe' || (probes.count > 0 && nowMs - probes.lastMs < AFTERMATH_MS);
  return isOurs && !hogs.has(key) && totalIops(inQueue) < CATCHING_UP * freeIops;
}

/** Larger bursts take longer by themselves. Only a queue also keeps the disk busy for longer than their size explains. */
function showsQueue({ usual }: Hold, { gain }: Probe, scene: Scene, load: number): boolean {
  const { excessMs, unloadedMs, busyFraction } = scene;
  const rise = usual.load > 0 ? Math.max(gain, load / usual.load) : gain;
  const isBusier = busyFraction >= Math.min(BUSY_FRACTION, rise * usual.busyFraction + 0.12);
  return isBusier && excessMs > 1.5 * usual.excessMs + unloadedMs;
}

/** Only time in which the brakes are pressed counts, so a probe waits for a hog that rests. */
export function advanceProbe(
  hold: Hold,
  { measured, ceilings }: Estimate,
  scene: Scene,
  isPressed: boolean,
  isInForce: boolean,
): Hold {
  const { phase, probes } = hold;
  if (phase.kind !== 'probe') return hold;
  if (measured?.atMs === scene.nowMs) {
    if (measured.sinceMs === scene.nowMs) return endProbe(hold, scene, { queuedLoad: 1 });
    const creditSeconds = Math.min(MOST_CREDIT_SECONDS, phase.isSteep ? 3 * phase.surplusSeconds : 0);
    return endProbe(hold, scene, { creditSeconds: Math.max(probes.creditSeconds, creditSeconds) });
  }
  const load = loadOf(scene.usage, ceilings);
  const hasQueue = !phase.isSteep && showsQueue(hold, phase, scene, load);
  const probe = { ...phase, queuedLoad: Math.max(phase.queuedLoad, hasQueue ? load : 0) };
  // To do far more than before under a queue takes credit, or a faster disk, and only a probe that goes on can tell which.
  // Where requests are large, one more in a window would look the same.
  // Once it has gone on, a disk with idle time need only stay above its ceiling, since one window's load varies.
  const doesMore = load >= (phase.seconds >= GENTLE.seconds / 2 && scene.busyFraction < BUSY_FRACTION ? 1 : AGREEMENT);
  const isInDoubt = !isLargeUsage(scene.usage) && doesMore && probe.queuedLoad >= AGREEMENT * probes.queuedLoad;
  if (hasQueue && !isInDoubt) return endProbe({ ...hold, phase: probe }, scene);

  const going = (change: Partial<Probe>): Hold => ({ ...hold, phase: { ...probe, ...change } });
  // The queue has to stand until it is measured, but need not grow.
  // A few clients cannot make it grow, and a new model stops the disk for long enough to end their queue.
  if (phase.isSteep && scene.stands && scene.busyFraction >= NEVER_IDLE)
    return going({ gain: isSpaced(hold, scene) ? phase.gain : Math.min(phase.gain, Math.max(1, load) / TOP_HEAT) });
  const surplusSeconds = Math.max(0, phase.surplusSeconds + scene.seconds * (load - 1));
  if (!isInForce || (!isPressed && !scene.stands)) return going({ surplusSeconds });

  const seconds = phase.seconds + scene.seconds;
  const isStuck = !phase.isSteep && scene.stands && seconds >= GENTLE.seconds / 2 && surplusSeconds < seconds / 20;
  if (isStuck) return endProbe(hold, scene);
  if (phase.gain > IDLE_GAIN * Math.max(1, load)) return endProbe(hold, scene, { tried: NO_USAGE });
  const isSteep = phase.isSteep || (surplusSeconds > probes.creditSeconds && seconds >= GENTLE.seconds / 2);
  const step = isSteep ? STEEP : GENTLE;
  // Where a probe gets nowhere, the ceilings that it spares are in its way.
  const spared = surplusSeconds > probes.creditSeconds / 3 ? phase.spared : [];
  return seconds < step.seconds * (isSteep && scene.queued.length > 0 ? 2 : 1)
    ? going({ seconds, surplusSeconds, isSteep })
    : going({ gain: phase.gain * step.factor, seconds: 0, surplusSeconds, isSteep, spared });
}
