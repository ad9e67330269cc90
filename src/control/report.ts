import { loadOf } from './ceilings.js';
import { isGoalReachable } from './contention.js';
import type { Governor, Group } from './governor.js';
import { learnedCapacity } from './learned.js';
import { brakeOrders, heirOrders } from './orders.js';
import { VICTIM_LOSS, type DiskProtection, type PartyOutcome } from './model.js';
import { totalIops } from './rates.js';
import type { Scene } from './scene.js';
import { divide, requestLoad } from './shares.js';
import { isActive, isAtLimit, type User } from './users.js';

/* What the parties got, in the terms of the node's status. */

export type Report = Omit<DiskProtection, 'device' | 'diskId' | 'name' | 'mode'>;

const REQUEST_MET_FRACTION = 0.95;
/** A party is listed while it makes a request in this many seconds. */
const PRESENT_SECONDS = 20;

function goalOutcome(
  { party: { latencyGoalMs: goalMs } }: User,
  { latencyMs, unloadedMs }: Scene,
): PartyOutcome['latencyGoal'] {
  if (goalMs === undefined) return undefined;
  return {
    goalMs,
    state: latencyMs <= goalMs ? 'met' : isGoalReachable(goalMs, unloadedMs) ? 'missed' : 'unreachable',
  };
}

function partyOutcomes(device: string, { control, episode, scene }: Group): PartyOutcome[] {
  if (!scene) return [];
  const { ceilings } = control.estimate;
  const users = scene.users.filter(({ freeIops, mean }) => Math.max(freeIops, totalIops(mean)) >= 1 / PRESENT_SECONDS);
  const entitled = divide(
    users.map((user) => ({ user, wanted: Infinity })),
    ceilings,
    1,
  );
  return users.flatMap((user) => {
    if (user.device !== device) return [];
    const { id } = user.party;
    const load = loadOf(user.mean, ceilings);
    const isWaiting =
      isActive(user, scene.nowMs) && !isAtLimit(user) && user.losing >= (control.hold ? 0.5 : VICTIM_LOSS);
    const isVictim = episode.contention?.victims.includes(id) === true;
    return {
      id,
      usage: user.mean,
      usedFraction: Math.min(1, load),
      entitledFraction: entitled(user),
      suffering: isVictim && isWaiting && load < 0.8 * entitled(user),
      requestUnmet: (isWaiting || scene.isHeld(user)) && load < REQUEST_MET_FRACTION * requestLoad(user, ceilings),
      latencyGoal: goalOutcome(user, scene),
    };
  });
}

export function reportOf(governor: Governor, device: string): Report | undefined {
  const [disk, group] = [governor.disks.get(device), governor.groupOf(device)];
  if (!disk || !group) return undefined;
  const { control, scene, episode, devices } = group;
  const { read, write } = disk.learned.unloadedLatency;
  const brakes = new Map([...heirOrders(device, control), ...(scene ? brakeOrders(device, control, scene) : [])]);
  const wasLifted = episode.contention?.response === 'held' && !disk.facts.enforced;
  const contention =
    episode.contention && wasLifted ? { ...episode.contention, response: 'would-hold' as const } : episode.contention;
  return {
    learned: { unloadedLatencyMs: read ?? write, capacity: learnedCapacity(disk.learned, disk.facts.guess) },
    latencyMs: disk.meter?.tick.disk.latencyMs,
    contention: episode.devices.includes(device) ? contention : undefined,
    brakes: [...brakes].map(([podUid, { limit }]) => ({ podUid, limit })),
    paced: control.pacing !== undefined,
    lost: [...disk.ledger.values()],
    sharesCeilingWith:
      devices.length > 1 && governor.isCeilingShared(device) ? devices.filter((each) => each !== device) : undefined,
    parties: partyOutcomes(device, group),
  };
}

/** The signals and decisions of a disk's last tick. Undefined unless that tick read the parties. */
export function traceOf(governor: Governor, device: string): object | undefined {
  const { control, scene, watch, devices } = governor.groupOf(device) ?? {};
  const { tick, queue, users = [] } = governor.disks.get(device)?.meter ?? {};
  if (!control || !scene || !tick?.activity) return undefined;
  const { hold, brakes, estimate, pacing } = control;
  const parties = users.map(({ key, party: { id }, usage, habit, waiting, lost, depth, dirtyBytes }) => {
    const role = hold?.hogs.has(key) ? 'hog' : hold?.victims.has(key) ? 'victim' : undefined;
    const stalledFraction = tick.activity?.get(id)?.stalledFraction;
    return { id, role, usage, habit, stalledFraction, waiting, lost, depth, dirtyBytes, brake: brakes.get(key)?.limit };
  });
  const { phase, heat, unpaidSeconds } = hold ?? {};
  const decided = {
    phase: phase?.kind ?? 'open',
    gain: phase?.kind === 'probe' ? phase.gain : undefined,
    heat,
    unpaidSeconds,
  };
  const known = { ceilings: estimate.ceilings, model: pacing?.model, attention: watch?.attention, devices };
  return { ...decided, ...known, queue, window: tick.disk, parties };
}
