import { FEW_REQUESTS } from './brakes.js';
import { loadOf, type Ceilings } from './ceilings.js';
import { DEEP, learnLatency, NEVER_IDLE, readQueue, type Queue, type UnloadedLatency } from './queue.js';
import type { Tick } from './model.js';
import { blend, DIRECTIONS, inEachDirection, sum, totalIops } from './rates.js';
import type { Scene } from './scene.js';
import { advanceUsers, keyOf, type User } from './users.js';
import { capUsage, type IoUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import type { Control } from './control.js';
import { brakeOf } from './heirs.js';
import { advanceJournal, NO_JOURNAL, writesPerCommit, type Journal } from './journal.js';
import { modelLoad } from './pacing.js';

/* From the windows of single disks to the scene that the law is applied to. */

/** One disk's last window, and what was read from it. */
export interface Meter {
  tick: Tick;
  unloaded: UnloadedLatency;
  journal: Journal;
  queue: Queue;
  isQueuedThroughout: boolean;
  isBackedUp: boolean;
  users: readonly User[];
}

/** Slices and rounding leave a hog a little short of its brake. */
const HELD_FRACTION = 0.85;

/** `all` is the IO of every disk under the same ceiling. */
export function advanceMeter(
  before: Meter | undefined,
  known: UnloadedLatency,
  tick: Tick,
  control: Control,
  all: IoUsage,
): Meter {
  const { ceilings } = control.estimate;
  // A disk that looks quiet may wait for another one.
  const isAlone = totalIops(all) < 2 * totalIops(tick.disk.usage) + 1 || (known.read ?? known.write) === undefined;
  const unloaded = isAlone ? learnLatency(known, tick, control.brakes.size > 0) : known;
  function isFree(id: string): boolean {
    const [limit, usage] = [tick.parties.get(id)?.limit, tick.activity?.get(id)?.usage];
    const meetsLimit = limit !== undefined && usage !== undefined && capUsage(usage, limit) >= HELD_FRACTION;
    return !brakeOf(control, keyOf(tick.device, id)) && !meetsLimit;
  }
  const journal = advanceJournal(before?.journal ?? NO_JOURNAL, before?.tick.disk ?? tick.disk, tick);
  const queue = readQueue(unloaded, tick, {
    bytesPerSecond: transferSpeed(ceilings, tick),
    writesPerCommit: writesPerCommit(journal),
    isFree,
  });
  const users = advanceUsers(before?.users ?? [], tick, queue, (usage) => loadOf(usage, ceilings), all, isFree);
  const isQueuedThroughout =
    before !== undefined &&
    before.queue.queued.length > 0 &&
    Math.min(before.tick.disk.inFlight, tick.disk.inFlight) > 0;
  const { inFlight, queueDepth, busyFraction } = tick.disk;
  const leastInFlight = Math.min(inFlight, before?.tick.disk.inFlight ?? 0);
  // A disk that works on many requests at once is never idle either, with no queue at all.
  const isBackedUp =
    queue.queued.length > 0 && busyFraction >= NEVER_IDLE && leastInFlight >= Math.max(2 * DEEP, queueDepth / 4);
  return { tick, unloaded, journal, queue, isQueuedThroughout, isBackedUp, users };
}

const transferSpeed = ({ both }: Ceilings, { facts }: Tick): number =>
  Math.max(both.throughputBytes, facts.guess.read.throughputBytes);

export function sceneOf(meters: readonly [Meter, ...Meter[]], control: Control, patience: number): Scene {
  const { pacing } = control;
  const [{ tick }] = meters;
  const usage = meters.reduce((total, each) => blend(total, 1, each.tick.disk.usage, 1), NO_USAGE);
  const weighted = (figure: (meter: Meter) => number): number =>
    sum(meters, (each) => figure(each) * (totalIops(each.tick.disk.usage) + 1e-9)) /
    (totalIops(usage) + 1e-9 * meters.length);
  const excessBy = inEachDirection((d) => Math.max(...meters.map(({ queue }) => queue.excessMs[d])));
  const stands = meters.some(({ queue }) => queue.stands);
  const enforced = meters.every((each) => each.tick.facts.enforced);
  const isPacingInForce = pacing !== undefined && tick.costState === 'in-force';
  const isPacingFull = isPacingInForce && modelLoad(usage, pacing.model) >= HELD_FRACTION;
  const isRefused = ({ device, party }: User): boolean =>
    meters.some((each) => each.tick.device === device && each.tick.refusedBrakes?.has(party.id));
  function isHeld(user: User): boolean {
    const brake = enforced ? brakeOf(control, user.key) : undefined;
    const isFew = brake !== undefined && totalIops(user.mean) * tick.disk.seconds < FEW_REQUESTS;
    const used = brake
      ? Math.max(capUsage(user.usage, brake.allowed), isFew ? capUsage(user.mean, brake.allowed) : 0)
      : 0;
    // Writeback comes in pieces of any size, so it uses less of a limit on their number.
    const isFlushHeld =
      user.unwrittenBytes !== undefined &&
      user.dirtyBytes > user.usage.write.throughputBytes / 4 &&
      !stands &&
      used >= HELD_FRACTION / 2;
    return isPacingFull ? used >= HELD_FRACTION / 2 : (used >= HELD_FRACTION || isFlushHeld) && !isRefused(user);
  }
  return {
    nowMs: tick.nowMs,
    seconds: tick.disk.seconds,
    usage,
    journalIops: Math.max(
      0,
      sum(meters, ({ journal }) => journal.iops),
    ),
    busyFraction: Math.max(...meters.map((each) => each.tick.disk.busyFraction)),
    latencyMs: weighted((each) => each.tick.disk.latencyMs ?? 0),
    unloadedMs: weighted(({ queue }) => queue.unloadedMs),
    excessMs: Math.max(excessBy.read, excessBy.write),
    excessBy,
    isBackedUp: meters.some(({ isBackedUp }) => isBackedUp),
    queued: DIRECTIONS.filter((direction) => meters.some(({ queue }) => queue.queued.includes(direction))),
    stands,
    isSick: meters.some(({ queue }) => queue.isSick) && !stands,
    isDiscarding: meters.some(({ queue }) => queue.isDiscarding),
    isQueuedThroughout: meters.some(({ isQueuedThroughout }) => isQueuedThroughout),
    users: meters.flatMap(({ users }) => users),
    isHeld,
    isRefused,
    // The write for a disk that has stopped may never end.
    isBrakePending: meters.some((each) => each.tick.isBrakePending && totalIops(each.tick.disk.usage) > 0),
    isBounded: meters.some((each) => each.tick.isBounded),
    enforced,
    // A model is for one disk, so it cannot pace a ceiling that several share.
    canPace: meters.length === 1 && tick.facts.canPace && tick.costState !== 'failed',
    isPacingInForce,
    patience,
    resizable: tick.facts.resizable,
    splitBytes: Math.max(...meters.map((each) => each.tick.facts.splitBytes)),
  };
}
