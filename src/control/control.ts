/*
 * The governor's law, for the disks under one ceiling. It is pure: a state and a window go in, and a new state comes out.
 *
 * The measure is lost time: the part of a second that a party waits longer than it would alone (users.ts), for
 * IO that it waits for (awaited.ts). The journal's writes count for whoever commits (journal.ts).
 *
 *  1. No victim, no brake. A victim loses 5% to others and gets less than its share. A hog fills the queue
 *     (contention.ts), or has the dirty pages to, and is then held only in its writes (flushes.ts). Nobody becomes one by
 *     doing what it did while the disk kept up (habits.ts), or while the disk is behind with its usual work, since a
 *     backlog is then the disk's doing (slowdown.ts). The hold ends when no victim would lose anything without it.
 *  2. A standing queue measures the disk, since the disk then delivers all that it can (spell.ts, estimate.ts).
 *  3. One budget, 95% of that, is divided among those who press on it. Light parties keep all that they use, and each
 *     hog's share becomes its io.max (shares.ts, brakes.ts, stagger.ts, descent.ts). A drain takes the queue away
 *     (drain.ts). Work that is lost on the way is made up, so that the disk keeps its least use (pay.ts).
 *  4. A brake must pay. Victims that still wait cool the disk, and then io.cost paces it (pacing.ts). If few of them
 *     gain for three seconds (pay.ts), or the disk does less at the same latency (slow-answers.ts), the governor lets go.
 *     A hog whose clients would feel a brake's slices is paced from the start, or left alone for a slight wait (slices.ts).
 *  5. A pressed brake rises until a queue shows. The younger the estimate, the sooner that is tried (probe.ts).
 *  6. A hog stays under its brake for a minute after it last met it, which is the only cure for bursts. A new pod takes
 *     over the brake of one that has stopped (heirs.ts).
 */
import { planBrakes, shareOut, undrained, type Brake, type Budget } from './brakes.js';
import { loadOf, stretchCeilings } from './ceilings.js';
import { judgeQueue, keepsStalling, NOBODY, type Verdict } from './contention.js';
import { advanceDrain, brakingOf, drain, isWorkingOff } from './drain.js';
import { advanceEstimate, type Estimate } from './estimate.js';
import { favour, weightFactorIn } from './favour.js';
import { commitsBesideWriteback, judgeDirtyPages, losesByPacing } from './flushes.js';
import { fillsDisk } from './greed.js';
import { distrustGuess, isDistrusted, leaveRoom } from './guess.js';
import { admitHeirs, advanceHeirs, brakeOf, NO_HEIRS, type Heirs } from './heirs.js';
import { admit, prune, restart, rolesIn, steadyMs, withoutPassers } from './hold.js';
import type { Hold } from './hold-state.js';
import { journalCharge, withJournal } from './journal.js';
import { CATCHING_UP_SECONDS, TOP_HEAT } from './model.js';
import { advanceMix, beforeJoining, fitModel, fitQos, modelLoad, type Mix, type PacingOrder } from './pacing.js';
import { hasWriteback, makeUpUse, UNPAID_SECONDS, weigh } from './pay.js';
import { advanceProbe, isCaughtInProbe, isProbeDue, meetsGuess, startProbe, tryCeilings } from './probe.js';
import { BUSY_FRACTION } from './queue.js';
import { scaleUsage, sum, totalIops } from './rates.js';
import { isOverloaded, type Scene } from './scene.js';
import { isNotWorthHolding, needsSpacing } from './slices.js';
import { advancePlateau, type Plateau } from './slow-answers.js';
import { blamedHogs, isBehind, isDeepSpell, noteBacklog, restored } from './slowdown.js';
import { AGREEMENT } from './spell.js';
import { STEADY_IOPS, type User } from './users.js';

export interface Pacing extends PacingOrder {
  mix: Mix;
  /** What the busy victims did before it. */
  victimIops: ReadonlyMap<string, number>;
  /** The keys of those that have taken a large part of the disk. Without a queue, nothing else shows a new hog. */
  heavy: ReadonlySet<string>;
  sinceMs: number;
  /** The model was in force when the window began. */
  wasInForce: boolean;
}

export interface Control {
  estimate: Estimate;
  plateau?: Plateau | undefined;
  /** What the last window showed. */
  verdict: Verdict;
  hold: Hold | undefined;
  brakes: ReadonlyMap<string, Brake>;
  heirs: Heirs;
  pacing: Pacing | undefined;
  /** Brakes, or io.cost, did not pay. They are not tried again before these times. */
  restUntilMs: number;
  noPacingUntilMs: number;
}

const PACE_AFTER_SECONDS = 1.2;
/** A write to io.max releases a slice at once, perhaps just after the last. So only a deep cut is sure to shorten a queue. */
const DRAIN_HEAT = 0.2;
const USUAL_DRAIN_MS = 1500;
/** A brake that did not pay may have had a wrong estimate behind it, so the next comes soon. */
const [FIRST_REST_MS, REST_MS] = [4000, 30_000];
/** A disk that is slow to answer has no hold until this long after that has ended. */
const LEAST_REST_MS = 1000;
/** A hold begins on a measurement that is this fresh, or else on a guess that it distrusts. */
export const FRESH_MS = 5000;
const NO_BRAKES: ReadonlyMap<string, Brake> = new Map();

export function newControl(estimate: Estimate): Control {
  const idle = { verdict: NOBODY, hold: undefined, brakes: NO_BRAKES, heirs: NO_HEIRS, pacing: undefined };
  return { ...idle, estimate, restUntilMs: -Infinity, noPacingUntilMs: -Infinity };
}

export const released = (control: Control): Control => ({
  ...control,
  hold: undefined,
  brakes: NO_BRAKES,
  heirs: NO_HEIRS,
  pacing: undefined,
});

function judge(control: Control, scene: Scene): Control {
  const { estimate } = control;
  const hold = control.hold && admitHeirs(control.hold, control.heirs, scene);
  const roles = rolesIn(hold, scene.nowMs);
  const verdict = judgeQueue(scene, estimate.ceilings, roles, control.verdict, journalCharge(scene, hold));
  if (scene.nowMs < control.restUntilMs) return { ...control, verdict };
  const isFresh = scene.nowMs - (estimate.measured?.atMs ?? -Infinity) < FRESH_MS;
  // A backlog serves each party in lumps, so all look deep in it.
  const isBacklogged = hold !== undefined && isWorkingOff(hold, scene, estimate.ceilings);
  const suspects = isBacklogged ? verdict.hogs.filter(roles.isHog) : blamedHogs(estimate, verdict, scene);
  const hogs = suspects.filter((user) =>
    hold ? !isCaughtInProbe(user, hold, scene.nowMs) : !isNotWorthHolding(user, verdict, scene),
  );
  const blamed = { ...verdict, hogs };
  const queued = hold || isFresh ? admit(hold, blamed, scene, estimate.ceilings) : hold;
  const isFlushAhead = scene.enforced && (hold !== undefined || !scene.stands);
  const flushed = isFlushAhead
    ? admit(queued, judgeDirtyPages(scene, estimate.ceilings, roles), scene, estimate.ceilings)
    : queued;
  const isRecurring = !flushed && scene.enforced && keepsStalling(blamed);
  const next = isRecurring ? admit(undefined, blamed, scene, estimate.ceilings) : flushed;
  return { ...control, verdict, hold: next, estimate: next && !queued ? distrustGuess(estimate) : estimate };
}

/** It would fill what a drain frees. */
function isFilledByVictim(hold: Hold, scene: Scene, estimate: Estimate): boolean {
  const charge = journalCharge(scene, hold);
  return scene.users.some((user) => hold.victims.has(user.key) && fillsDisk(user, estimate, charge));
}

function advancePhase(control: Control, before: Control, scene: Scene): Control {
  const { estimate, pacing } = control;
  const { nowMs } = scene;
  const isPacingFull = pacing !== undefined && modelLoad(scene.usage, pacing.model) >= 0.85;
  const held = control.hold && withoutPassers(control.hold, scene, estimate);
  const kept = held && prune(held, scene, budgetOf(held, estimate, scene).ceilings, isPacingFull);
  if (!kept || !scene.enforced) return { ...control, hold: kept };
  const isPressed = isPacingFull || scene.users.some((user) => kept.hogs.has(user.key) && scene.isHeld(user));
  // A disk with a long queue lacks no work.
  const hold = isOverloaded(scene)
    ? { ...kept, makeUp: 0 }
    : isPressed
      ? makeUpUse(kept, scene, estimate.ceilings)
      : kept;

  if (hold.phase.kind === 'probe') {
    const isInForce = !pacing || (scene.isPacingInForce && pacing.wasInForce);
    return { ...control, hold: advanceProbe(hold, estimate, scene, isPressed, isInForce) };
  }
  const hasFallen =
    loadOf(estimate.mean, estimate.ceilings) > AGREEMENT * loadOf(estimate.mean, before.estimate.ceilings);
  if (hasFallen && scene.stands && scene.excessMs > AGREEMENT * hold.usual.excessMs)
    return { ...control, hold: restart(hold, scene) };
  if (hold.phase.kind === 'drain')
    return { ...control, hold: advanceDrain(hold, hold.phase, scene, estimate.ceilings, control.plateau) };
  // What the brakes leave free takes seconds to work off a queue, so one that has come back is drained too.
  const isFull = estimate.measured?.atMs === nowMs && loadOf(estimate.sustained, estimate.ceilings) > BUSY_FRACTION;
  if (isFull && scene.isBackedUp && hold.hasDrained && isPressed && !isFilledByVictim(hold, scene, estimate))
    return { ...control, hold: { ...hold, makeUp: 0, hasDrained: false, phase: drain(scene) } };

  const calmed = isBehind(estimate, nowMs) ? { ...hold, delayedSeconds: Math.min(0, hold.delayedSeconds) } : hold;
  const weighed = weigh(calmed, scene, estimate, isPressed, control.plateau);
  const restMs = nowMs - control.restUntilMs < REST_MS ? REST_MS : FIRST_REST_MS;
  if (weighed.unpaidSeconds >= UNPAID_SECONDS) return { ...control, hold: undefined, restUntilMs: nowMs + restMs };
  // A standing queue measures only the ceiling that it stands at, so it puts off no test of a guess.
  const isMeasuring = (scene.isBackedUp || estimate.spell?.lastMs === nowMs) && !meetsGuess(weighed, estimate, scene);
  const isUnsettled = weighed.heat < hold.heat || (pacing && !pacing.wasInForce) || isMeasuring;
  if (isUnsettled || !isProbeDue(weighed, estimate, scene)) return { ...control, hold: weighed };
  const hopeful = restored(estimate, nowMs);
  if (hopeful) return { ...control, estimate: hopeful, hold: tryCeilings(weighed) };
  return { ...control, ...(isPressed ? startProbe(weighed, estimate, scene) : { hold: weighed }) };
}

function budgetOf({ phase, heat, makeUp }: Hold, { ceilings, mean }: Estimate, scene: Scene): Budget {
  const steady = { ceilings, mean, heat: heat + makeUp, isProbing: false };
  if (!scene.enforced || phase.kind === 'steady') return steady;
  if (phase.kind === 'drain') {
    // A disk whose queue outlasts a drain does all that it can, whatever it was taken for.
    const isOutlasted = scene.nowMs - phase.sinceMs > USUAL_DRAIN_MS;
    const delivered = isOutlasted ? Math.max(DRAIN_HEAT, Math.min(1, loadOf(mean, ceilings))) : 1;
    return { ...steady, ceilings: stretchCeilings(ceilings, [], delivered), heat: DRAIN_HEAT };
  }
  // The ceilings that it spares stay as cool as they were.
  const stretched = stretchCeilings(ceilings, phase.spared, (phase.gain * TOP_HEAT) / heat);
  return { ...steady, ceilings: stretched, isProbing: true };
}

/** io.cost is for victims that brakes have not helped enough, for lumps of writeback, and for hogs that a brake would hurt or cannot hold. */
function pace(control: Control, hold: Hold, scene: Scene, budget: Budget, planned: Scene['usage']): Control {
  const { nowMs, users } = scene;
  const { pacing, estimate } = control;
  const victims = users.filter(({ key }) => hold.victims.has(key));
  const isWanted =
    hold.delayedSeconds >= PACE_AFTER_SECONDS ||
    hold.unpaidSeconds >= UNPAID_SECONDS / 2 ||
    hasWriteback(hold, scene) ||
    needsSpacing(hold) ||
    users.some((user) => hold.hogs.has(user.key) && (commitsBesideWriteback(user) || scene.isRefused(user)));
  // A model holds everybody back, so it is never made from a guess or a slow spell.
  const isUnsure = isDistrusted(estimate) || isDeepSpell(estimate, nowMs);
  // A party that may not be held, such as a paused pod, is no reason to begin.
  const mayPace = pacing !== undefined || (isWanted && hold.hogs.size > 0);
  const wouldHarm = users.some((user) => losesByPacing(user, estimate.ceilings));
  if (!scene.canPace || nowMs < control.noPacingUntilMs || isUnsure || wouldHarm || !mayPace)
    return { ...control, pacing: undefined };

  const iopsOf = ({ mean, freeIops }: User): number => Math.min(freeIops, totalIops(mean));
  // One request at a time always passes, and a victim that is catching up will not go on at that rate.
  const wantedIops = (user: User): number =>
    hold.victims.get(user.key)?.wasDeep ? Math.min(iopsOf(user), user.habit ? totalIops(user.habit) : Infinity) : 0;
  const atWork = victims.filter(({ usage }) => totalIops(usage) > 0);
  const isSlowed = sum(atWork, iopsOf) < 0.6 * sum(atWork, ({ key }) => pacing?.victimIops.get(key) ?? 0) - STEADY_IOPS;
  const isFull = !pacing || modelLoad(estimate.mean, pacing.model) >= 0.75;
  const { favoured, favouredLoad, heavy } = favour(
    hold,
    withJournal(scene, hold).users,
    estimate.ceilings,
    pacing?.heavy,
  );
  // A probe's queue slows them too, and to let go then would add to it all that waits behind io.cost.
  const isSettled = steadyMs(hold, nowMs) > 1000 * CATCHING_UP_SECONDS;
  const holdsVictims = isFull && ((isSlowed && isSettled) || favouredLoad > 0.6);
  if (
    !pacing &&
    (favouredLoad > 0.5 || (hold.phase.kind === 'probe' && estimate.measured) || isBehind(estimate, nowMs))
  )
    return control;
  if (pacing && holdsVictims && nowMs - pacing.sinceMs > 1000 * UNPAID_SECONDS)
    return { ...control, pacing: undefined, noPacingUntilMs: nowMs + REST_MS };

  // The mix is slow to follow, and a drain is left to the brakes, where the kernel takes them.
  const isTelling = hold.phase.kind === 'steady' && loadOf(planned, budget.ceilings) >= 0.9 * budget.heat;
  const earlier = pacing?.mix ?? { usage: isTelling ? planned : (estimate.measured?.usage ?? planned), part: 1 };
  const mix = isTelling ? advanceMix(earlier, planned, budget.ceilings, scene.seconds) : earlier;
  const heat = hold.phase.kind === 'drain' && !users.some(scene.isRefused) ? hold.heat : budget.heat;
  const filling = scaleUsage(mix.usage, (heat * mix.part) / loadOf(mix.usage, budget.ceilings));
  const model = fitModel(filling, beforeJoining(budget.ceilings, users), pacing?.model);
  return {
    ...control,
    pacing: {
      victimIops: pacing?.victimIops ?? new Map(victims.map((user) => [user.key, wantedIops(user)])),
      sinceMs: nowMs,
      ...pacing,
      heavy,
      favoured,
      weightFactor: weightFactorIn(hold, users),
      model,
      qos: fitQos(model, pacing?.qos),
      mix,
      wasInForce: scene.isPacingInForce && model === pacing?.model,
    },
  };
}

export function advanceControl(before: Control, scene: Scene): Control {
  const braking = brakingOf(before.hold, scene, before.estimate);
  const advanced = advanceEstimate(before.estimate, scene, braking);
  const estimate = noteBacklog(braking.phase ? leaveRoom(advanced) : advanced, scene);
  const plateau = advancePlateau(before.plateau, scene, braking.phase !== undefined);
  const rest = plateau?.provenMs !== undefined && { hold: undefined, restUntilMs: scene.nowMs + LEAST_REST_MS };
  const control = advancePhase(judge({ ...before, estimate, plateau, ...rest }, scene), before, scene);
  const { hold } = control;
  if (!hold) return released(control);

  const budget = budgetOf(hold, control.estimate, scene);
  const { shares, planned } = shareOut(hold, withJournal(scene, hold), budget);
  const brakes = new Map([
    ...planBrakes(hold, shares, (key) => brakeOf(before, key), budget, scene.splitBytes),
    ...undrained(hold, before.brakes, scene, budget.ceilings),
  ]);
  const heirs = advanceHeirs(control.heirs, hold, brakes, scene);
  return pace({ ...control, brakes, heirs }, hold, scene, budget, planned);
}
