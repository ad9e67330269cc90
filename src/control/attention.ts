import { capUsage } from '../lib/disk/usage.js';
import { loadOf } from './ceilings.js';
import { FRESH_MS, type Control } from './control.js';
import type { Meter } from './meter.js';
import { VICTIM_LOSS } from './model.js';
import { NEVER_IDLE } from './queue.js';
import { totalIops } from './rates.js';
import { isOverloaded, type Scene } from './scene.js';
import { isActive, isDeep } from './users.js';

/* How closely a disk is looked at. The agent's own CPU time delays the pods too, so it looks no more than it must. */

/** All are multiples of the 100 ms in which io.max releases requests, so every window has the same number of bursts. */
export const TICK_MS = { measuring: 100, close: 200, steady: 500, watch: 1000, calm: 1000 };

/** A `calm` disk needs only its own counters, and any other also the parties'. */
export type Attention = keyof typeof TICK_MS;

/** With this many busy disks the usual periods cost about 3% of a core. With more, all is done up to five times less often. */
const [BUSY_DISKS, MOST_PATIENCE] = [24, 5];

export const patienceFor = (busyDisks: number): number =>
  Math.min(MOST_PATIENCE, Math.max(1, Math.floor(busyDisks / BUSY_DISKS)));

export function periodMs({ attention, eagerUntilMs = -Infinity }: Watch, nowMs: number, patience: number): number {
  const usualMs = TICK_MS[attention] * (attention === 'steady' || attention === 'watch' ? patience : 1);
  return nowMs < eagerUntilMs ? Math.min(usualMs, TICK_MS[attention === 'calm' ? 'measuring' : 'close']) : usualMs;
}

export interface Watch {
  attention: Attention;
  /** The parties are read until the first of these times, and not before the second. */
  untilMs: number;
  notBeforeMs: number;
  /** Dirty pages were growing a moment before this. */
  alertUntilMs?: number;
  /** A new pod may be waiting at its first line, or a burst may come again. */
  eagerUntilMs?: number;
}

export const CALM: Watch = { attention: 'calm', untilMs: -Infinity, notBeforeMs: -Infinity };

/** Long enough to see the next round of a party that comes in bursts. */
const WATCH_MS = 12_000;
/** A disk that one party fills is looked at this often, for a second one. */
const LONE_MS = 4000;

function isOfInterest({ tick: { disk, facts }, queue }: Meter): boolean {
  return (
    queue.queued.length > 0 ||
    disk.busyFraction >= NEVER_IDLE ||
    (facts.lowestLine !== undefined && capUsage(disk.usage, facts.lowestLine) >= 0.9)
  );
}

function attentionOf({ hold, estimate, restUntilMs }: Control, scene: Scene, untilMs: number): Attention {
  const { nowMs, users } = scene;
  if (hold && scene.enforced) {
    // Hogs that take turns must find the disk free at once.
    const hogs = users.filter(({ key }) => hold.hogs.has(key));
    const mayTakeTurns = hogs.some(scene.isHeld) && hogs.some(({ usage }) => totalIops(usage) === 0);
    if (hold.phase.kind === 'drain') return 'measuring';
    if (hold.phase.kind === 'probe') return loadOf(scene.usage, estimate.ceilings) > 0.5 ? 'measuring' : 'close';
    const isSettled = hold.phase.kind === 'steady' && nowMs - hold.probes.lastMs > TICK_MS.steady;
    return isSettled && estimate.spell?.lastMs !== nowMs && !mayTakeTurns ? 'steady' : 'close';
  }
  const isAtRisk = users.some((user) => isActive(user, nowMs) && Math.max(user.lost, user.losing) >= VICTIM_LOSS / 2);
  const isFresh = nowMs - (estimate.measured?.atMs ?? -Infinity) < FRESH_MS;
  const hasCandidate = users.some(
    (user) => user.party.governable && (isDeep(user) || user.dirtyBytes > 0 || user.depth > 0.25),
  );
  const isRecent = untilMs - nowMs > WATCH_MS - FRESH_MS;
  if (!isAtRisk || !isRecent || !hasCandidate || nowMs < restUntilMs || !scene.enforced) return 'watch';
  if (!isFresh) return 'measuring';
  const isYoung = nowMs - (estimate.measured?.sinceMs ?? nowMs) < 2000;
  return isYoung ? 'close' : 'watch';
}

export function advanceWatch(
  last: Watch,
  meters: readonly Meter[],
  control: Control,
  scene: Scene,
  isBusy: boolean,
): Watch {
  const { nowMs, users } = scene;
  const { hold } = control;
  // A queue that got past the brakes may be a burst, and the next must be seen from start to end.
  const before = hold?.phase.kind === 'steady' && hold.hasDrained && isOverloaded(scene) ? eager(last, nowMs) : last;
  const untilMs = meters.some(isOfInterest) || isBusy || hold ? nowMs + WATCH_MS : before.untilMs;
  const mayBeLone = !isBusy && meters.every(({ tick: { facts } }) => facts.residents.length <= 1 && !facts.lowestLine);
  if (nowMs >= untilMs || (nowMs < before.notBeforeMs && mayBeLone)) return { ...before, attention: 'calm', untilMs };
  if (nowMs < (before.alertUntilMs ?? 0) && !hold) return { ...before, untilMs };
  if (before.attention === 'calm')
    return { ...before, attention: before.notBeforeMs + 2000 > nowMs ? 'watch' : 'close', untilMs };

  const present = users.filter(({ mean }) => totalIops(mean) > 0.01);
  const isLone = mayBeLone && present.length === 1 && scene.stands;
  if (isLone && !hold && scene.seconds > 0.9)
    return { ...before, attention: 'calm', untilMs, notBeforeMs: nowMs + LONE_MS * scene.patience };
  return { ...before, attention: attentionOf(control, scene, untilMs), untilMs };
}

/** Dirty pages are piling up, so the parties are read at once. */
export const alerted = (watch: Watch, nowMs: number): Watch => ({
  ...watch,
  attention: 'measuring',
  untilMs: Math.max(watch.untilMs, nowMs + 2000),
  notBeforeMs: -Infinity,
  alertUntilMs: nowMs + 300,
});

/** A pod's containers start some seconds after its cgroup is made. */
export const eager = (watch: Watch, nowMs: number): Watch => ({ ...watch, eagerUntilMs: nowMs + 5000 });
