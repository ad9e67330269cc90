import { loadOf, type Ceilings } from './ceilings.js';
import { CAUGHT_UP, type Braking, type Estimate } from './estimate.js';
import { commitsBesideWriteback } from './flushes.js';
import type { Hold, Phase, Victim } from './hold-state.js';
import { TOP_HEAT } from './model.js';
import { isLargeUsage } from './queue.js';
import { subtractUsage, sum, totalIops } from './rates.js';
import type { Scene } from './scene.js';
import type { Plateau } from './slow-answers.js';

/* A brake only keeps a queue from growing. To take it away, the hogs get little for as long as it lasts. */

/** A queue that is longer than this is no burst of a brake, but work that was sent before it. */
export const BACKLOG_MS = 300;
/** A drain goes on for this much longer while the disk is still full, since it regains no credit until then. */
const LONGER_DRAIN_MS = 400;
/** A queue that outlasts this is taken for IO that no cgroup counts. */
const LONGEST_DRAIN_MS = 30_000;

/** It lasts a slice longer than the queue. */
export const drain = ({ nowMs, excessMs }: Scene): Phase => ({
  kind: 'drain',
  sinceMs: nowMs,
  untilMs: nowMs + Math.min(1000, 80 + excessMs),
});

/**
 * A brake cannot take back what the disk already has, which may be many seconds of work. While a long queue stands
 * that no free party feeds, it is the hogs' backlog, and to hold them back costs the disk nothing.
 */
export function isWorkingOff({ hogs, phase }: Hold, scene: Scene, ceilings: Ceilings): boolean {
  const { nowMs, users, usage, stands, excessMs } = scene;
  if (phase.kind !== 'drain' || nowMs - phase.sinceMs > LONGEST_DRAIN_MS || !stands) return false;
  const free = users.filter((user) => !hogs.has(user.key) || commitsBesideWriteback(user) || scene.isRefused(user));
  const isLong = excessMs > BACKLOG_MS || totalIops(usage) === 0;
  return isLong && sum(free, ({ mean }) => loadOf(mean, ceilings)) < 0.5;
}

export function advanceDrain(
  hold: Hold,
  phase: Phase & { kind: 'drain' },
  scene: Scene,
  ceilings: Ceilings,
  plateau: Plateau | undefined,
): Hold {
  const { untilMs } = phase;
  if (scene.isBrakePending) return { ...hold, phase: drain(scene) };
  if (isWorkingOff(hold, scene, ceilings)) {
    // The disk shows all that it can do, so no probe is due when this ends.
    const probes = { ...hold.probes, lastMs: scene.nowMs };
    return { ...hold, probes, phase: { ...phase, untilMs: Math.max(untilMs, scene.nowMs) } };
  }
  // It may be about to show that there is no queue.
  if (plateau?.farLessSeconds) return hold;
  const isFull = scene.isBackedUp || loadOf(scene.usage, ceilings) > (scene.stands ? 0.8 : TOP_HEAT);
  if (scene.nowMs + 50 < untilMs + (isFull ? LONGER_DRAIN_MS : 0)) return hold;
  return { ...hold, phase: { kind: 'steady', drainedMs: scene.nowMs } };
}

/** A backlog keeps the disk full through a drain, so it measures the disk, until victims begin to catch up. */
function phaseOf(hold: Hold, scene: Scene, ceilings: Ceilings): Braking['phase'] {
  const { phase } = hold;
  if (phase.kind !== 'drain') return phase.kind === 'probe' && phase.isSteep ? 'steep probe' : phase.kind;
  const isCatchingUp = scene.users.some(
    ({ key, usage, freeIops }) => hold.victims.has(key) && totalIops(usage) > CAUGHT_UP * freeIops,
  );
  return !isCatchingUp && isWorkingOff(hold, scene, ceilings) ? 'backlog' : 'drain';
}

/** The wait behind a flush that was only foreseen may be seconds, which would make any real queue look short. */
const freeWaitMs = ({ waitMs, delivered }: Victim): number => (delivered ? waitMs : Math.min(BACKLOG_MS, waitMs));

export function brakingOf(hold: Hold | undefined, scene: Scene, { ceilings }: Estimate): Braking {
  const hogs = scene.users.filter(({ key }) => hold?.hogs.has(key));
  return {
    phase: scene.enforced && hold ? phaseOf(hold, scene, ceilings) : undefined,
    unbraked: hogs.reduce((rest, { usage }) => subtractUsage(rest, usage), scene.usage),
    freeWaitMs: Math.max(0, ...[...(hold?.victims.values() ?? [])].map(freeWaitMs)),
    hasLargeHogs: hogs.length > 0 && hogs.every(({ lasting }) => isLargeUsage(lasting)),
  };
}
