import { ALWAYS } from './awaited.js';
import { loadOf, type Ceilings } from './ceilings.js';
import { canFillQueue, type Roles, type Verdict } from './contention.js';
import { drain, isWorkingOff } from './drain.js';
import type { Estimate } from './estimate.js';
import { flushSeconds, hasShownLightReads, isOnlyFlushing } from './flushes.js';
import { LEEWAY } from './habits.js';
import type { Hog, Hold, Victim } from './hold-state.js';
import { journalIopsOf } from './journal.js';
import { CATCHING_UP_SECONDS, TOP_HEAT, VICTIM_LOSS } from './model.js';
import { isLargeUsage } from './queue.js';
import { only, sum, totalIops } from './rates.js';
import type { Scene } from './scene.js';
import { mindsSlices } from './slices.js';
import { ACTIVE_IOPS, isDeep, isOverdue, QUEUE_DEPTH, type User } from './users.js';

/* Who is in a hold. */

/** A hog stays under its brake for this long after it last met it. */
const OFFENDER_MS = 60_000;
const CAUGHT_MS = 3000;
/** On a real kernel, hogs can stay silent for this long after a drain has ended. */
const SILENT_MS = 350;
/** Until a probe shows more, a disk is taken to save up a little over a tenth of a second of work. */
const FIRST_CREDIT_SECONDS = 0.15;
const NO_DEBTS = { delayedSeconds: -CATCHING_UP_SECONDS, unpaidSeconds: 0, makeUp: 0, hasDrained: false };

/** The time since the last drain ended. */
export const steadyMs = ({ phase }: Hold, nowMs: number): number =>
  phase.kind === 'steady' ? nowMs - (phase.drainedMs ?? -Infinity) : 0;

/** The window began so soon after a drain that it says nothing of what the hogs want. */
export const mayBeSilent = (hold: Hold, { nowMs, seconds }: Scene): boolean =>
  steadyMs(hold, nowMs) <= SILENT_MS + 1000 * seconds;

/** The hold takes this user for a light party, at least in its reads. */
export const isLightIn = (hold: Hold | undefined, key: string): boolean =>
  hold !== undefined && (hold.victims.has(key) || hold.hogs.get(key)?.readsFreely === true);

export const rolesIn = (hold: Hold | undefined, nowMs: number): Roles => ({
  isVictim: ({ key }) => isLightIn(hold, key),
  isHog({ key, depth, losing }) {
    const hog = hold?.hogs.get(key);
    // One that waits in another's queue, and not behind its brake, can soon be a victim.
    const isCaught = depth >= QUEUE_DEPTH && losing >= ALWAYS;
    return hog !== undefined && !hog.readsFreely && nowMs - hog.lastHeldMs < (isCaught ? CAUGHT_MS : OFFENDER_MS / 6);
  },
  isStillWronged: ({ key, inQueue }) => totalIops(inQueue) < LEEWAY * (hold?.victims.get(key)?.iops ?? 0),
  areVictimsCatchingUp:
    hold !== undefined && hold.phase.kind !== 'probe' && steadyMs(hold, nowMs) < (1000 * CATCHING_UP_SECONDS) / 2,
});

/** The part of its time that a victim would lose now, if the brakes were lifted. */
export function lossWithoutBrakes(user: User, { waitMs, delivered }: Victim, ceilings: Ceilings): number {
  const iops = Math.max(user.freeIops, totalIops(user.mean));
  return Math.min(1, (iops * waitMs * (delivered ? Math.min(1, loadOf(delivered, ceilings)) : 1)) / 1000);
}

/** Takes a verdict into the hold, which begins with the first hog that may be held back. */
export function admit(before: Hold | undefined, verdict: Verdict, scene: Scene, ceilings: Ceilings): Hold | undefined {
  const { nowMs, usage, stands } = scene;
  const isHeldEnough = (user: User, hog: Hog | undefined): boolean =>
    hog !== undefined && (!hog.readsFreely || isOnlyFlushing(user, verdict, ceilings));
  const added = verdict.hogs.filter((user) => user.party.governable && !isHeldEnough(user, before?.hogs.get(user.key)));
  if (verdict.hogs.length === 0 || verdict.victims.length === 0 || (!before && added.length === 0)) return before;

  const [hogs, victims] = [new Map(before?.hogs), new Map(before?.victims)];
  const flushMs = 1000 * Math.max(...verdict.hogs.map((hog) => flushSeconds(hog, ceilings)));
  for (const user of verdict.victims) {
    if (victims.has(user.key) || rolesIn(before, nowMs).isHog(user)) continue;
    if (!hogs.get(user.key)?.readsFreely) hogs.delete(user.key);
    const isFlushAhead = flushMs > user.waitMs;
    victims.set(user.key, {
      waitMs: isFlushAhead ? flushMs : user.waitMs,
      iops: totalIops(user.mean),
      wasDeep: isDeep(user),
      sinceMs: nowMs,
      delivered: isFlushAhead ? undefined : usage,
    });
  }
  for (const user of added) {
    const readsFreely = isOnlyFlushing(user, verdict, ceilings);
    if (!readsFreely) victims.delete(user.key);
    hogs.set(user.key, {
      lastHeldMs: nowMs,
      free: user.inQueue,
      proofSeconds: Infinity,
      readsFreely,
      mindsSlices: !verdict.isForecast && mindsSlices(user, scene, before),
    });
  }
  const probes = { count: 0, lastMs: nowMs, restedMs: 0, creditSeconds: FIRST_CREDIT_SECONDS, queuedLoad: 1 };
  const usual = { excessMs: 0, busyFraction: 0, load: 0 };
  const fresh = {
    heat: TOP_HEAT,
    used: TOP_HEAT,
    phase: { kind: 'steady' as const },
    probes,
    usual,
    longestQueueMs: 0,
  };
  const freeJournalIops = before && added.length === 0 ? before.freeJournalIops : journalIopsOf(hogs, scene);
  const hold = { ...fresh, ...NO_DEBTS, ...before, hogs, victims, freeJournalIops, lastNeededMs: nowMs };
  return added.length > 0 && stands ? restart(hold, scene) : hold;
}

/** For a queue that the brakes were not set for. What the victims wait in it is what the next brakes have to better. */
export function restart(hold: Hold, scene: Scene): Hold {
  const victims = new Map(hold.victims);
  for (const { key, waitMs } of scene.users) {
    const was = victims.get(key);
    if (was && waitMs > was.waitMs) victims.set(key, { ...was, waitMs, delivered: scene.usage });
  }
  return { ...hold, ...NO_DEBTS, victims, phase: drain(scene) };
}

/** A flush that was only foreseen has now been measured. Readers who passed its queue have nothing to gain from a brake. */
export function withoutPassers(hold: Hold, scene: Scene, { measured, ceilings }: Estimate): Hold {
  if (measured?.atMs !== scene.nowMs || measured.lane !== 'write' || scene.queued.includes('read')) return hold;
  const hogs = scene.users.filter(({ key }) => hold.hogs.get(key)?.readsFreely === false);
  if (sum(hogs, ({ mix }) => loadOf(only('read', mix), ceilings)) > VICTIM_LOSS) return hold;
  const victims = new Map(hold.victims);
  for (const { key, usage, lasting } of scene.users)
    if (usage.read.iops > 0 && lasting.write.iops < ACTIVE_IOPS && !victims.get(key)?.delivered) victims.delete(key);
  return { ...hold, victims };
}

/** Drops the victims that would lose little, and the hogs that have long been good. Without both, the hold ends. */
export function prune(hold: Hold, scene: Scene, ceilings: Ceilings, isPacingFull: boolean): Hold | undefined {
  const { nowMs, users } = scene;
  const isBacklogged = isWorkingOff(hold, scene, ceilings);
  const [hogs, victims] = [new Map<string, Hog>(), new Map<string, Victim>()];
  for (const user of users) {
    const [hog, victim] = [hold.hogs.get(user.key), hold.victims.get(user.key)];
    const isAtWork = scene.enforced ? scene.isHeld(user) : isDeep(user) && scene.queued.length > 0;
    if (hog && user.party.governable) {
      const lastHeldMs = isAtWork ? nowMs : hog.lastHeldMs;
      const proofSeconds = canFillQueue(user) ? Infinity : hog.proofSeconds - (isAtWork ? scene.seconds : 0);
      const readsFreely = hog.readsFreely || hasShownLightReads(user, hog.free, ceilings);
      const stillMinds = hog.mindsSlices === true && !isLargeUsage(user.mix);
      if (nowMs - lastHeldMs < OFFENDER_MS && proofSeconds > 0)
        hogs.set(user.key, { ...hog, lastHeldMs, proofSeconds, readsFreely, mindsSlices: stillMinds });
    }
    const hasNeed = (was: Victim): boolean =>
      user.party.latencyGoalMs !== undefined || lossWithoutBrakes(user, was, ceilings) >= VICTIM_LOSS / 2;
    // One that is stuck behind a backlog cannot show that it is still there.
    if (victim && (isBacklogged || (!isOverdue(user, nowMs) && hasNeed(victim)))) victims.set(user.key, victim);
  }
  // Nobody is held back for its own sake.
  if (victims.size === 1) for (const key of victims.keys()) hogs.delete(key);
  // Pods come and go, so the hold outlasts its hogs, and meets the next with what it has learned.
  const lastNeededMs = Math.max(
    isPacingFull ? nowMs : hold.lastNeededMs,
    ...[...hogs.values()].map((hog) => hog.lastHeldMs),
  );
  const longestQueueMs = Math.max(hold.longestQueueMs, scene.excessMs);
  return nowMs - lastNeededMs < OFFENDER_MS && victims.size > 0
    ? { ...hold, hogs, victims, lastNeededMs, longestQueueMs }
    : undefined;
}
