import type { Control } from './control.js';
import type { Episode } from './episode.js';
import type { DiskFacts } from './model.js';
import { hasWriteback } from './pay.js';
import { hasLongQueue, type Scene } from './scene.js';

/*
 * A machine may have one ceiling for all its disks. The sign is a party that suffers on a disk with no hog, or with
 * one whose brake does not pay, while another disk is full. The proof is a trial: the disks are governed as one, and
 * the brake must pay. That could be chance, so it must pay twice, with a pause in which the party suffers again.
 */

export interface Join {
  devices: readonly string[];
  sinceMs: number;
  /** When its brakes began to pay. */
  paidSinceMs: number | undefined;
  isSecondTrial: boolean;
  isProven: boolean;
}

export interface Joins {
  current: readonly Join[];
  /** By the devices of a join: until when a trial counts as the second, and until when none is made. */
  paidUntilMs: ReadonlyMap<string, number>;
  barredUntilMs: ReadonlyMap<string, number>;
  /** The last join whose first trial paid, and when. */
  paused?: { devices: readonly string[]; sinceMs: number } | undefined;
}

interface Candidate {
  devices: readonly string[];
  control: Control;
  episode: Episode;
  scene: Scene | undefined;
}

export const NO_JOINS: Joins = { current: [], paidUntilMs: new Map(), barredUntilMs: new Map() };

const SUSPECT_SECONDS = 1;
const [PAID_MS, TRIAL_MS] = [1500, 20_000];
const PAUSE_MS = 4000;
const BARRED_MS = 120_000;
/** A join is tried anew after this long. */
const PROVEN_MS = 1_800_000;

/** The devices that are governed together: by the config's groups, else by the joins, else each by itself. */
export function groupsOf(disks: ReadonlyMap<string, { facts: DiskFacts }>, { current }: Joins): string[][] {
  const groups = new Map<unknown, string[]>();
  for (const [device, { facts }] of disks) {
    const key =
      facts.group === undefined
        ? (current.find(({ devices }) => devices.includes(device)) ?? device)
        : `group ${facts.group}`;
    groups.set(key, [...(groups.get(key) ?? []), device]);
  }
  return [...groups.values()].map((devices) => devices.sort());
}

/** Between two trials the victims' own disk looks full, and a brake there would fall on the busiest of them. */
export function pauseEndMs({ paused }: Joins, [device = '', another]: readonly string[]): number {
  return another === undefined && paused?.devices.includes(device) ? paused.sinceMs + PAUSE_MS : -Infinity;
}

/** A trial ends the holds of all its disks, so a brake that fails for a flush or an exempt hog is no reason for one. */
function unexplainedSeconds({ episode, scene, control: { hold, verdict } }: Candidate): number {
  const shouldPay = hold && scene && !hasWriteback(hold, scene) && verdict.hogs.every(({ party }) => party.governable);
  return Math.max(episode.unexplainedSeconds, episode.slowedSeconds / 1.5, shouldPay ? hold.unpaidSeconds : 0);
}

export function advanceJoins(before: Joins, groups: readonly Candidate[], nowMs: number): Joins {
  const suspect = groups.find((group) => unexplainedSeconds(group) >= SUSPECT_SECONDS && group.scene?.enforced);
  if (!suspect && before.current.length === 0) return before;
  const stillValid = (times: ReadonlyMap<string, number>): Map<string, number> =>
    new Map([...times].filter(([, ms]) => nowMs < ms));
  const [paidUntilMs, barredUntilMs] = [stillValid(before.paidUntilMs), stillValid(before.barredUntilMs)];

  let { paused } = before;
  let current = before.current.flatMap((join): Join[] => {
    const key = join.devices.join();
    const { control, scene } = groups.find(({ devices }) => devices.join() === key) ?? {};
    const { hold, restUntilMs = 0 } = control ?? {};
    // No brake pays in a slow spell, so one that does not is no reason to forget a proof.
    const hasFailed = !join.isProven && (nowMs < restUntilMs || nowMs - join.sinceMs >= TRIAL_MS);
    if (hasFailed) barredUntilMs.set(key, nowMs + BARRED_MS);
    if (hasFailed || nowMs - join.sinceMs >= PROVEN_MS) return [];
    const pays = scene?.users.some(({ key, meanWaitMs }) => meanWaitMs < (hold?.victims.get(key)?.waitMs ?? 0) / 2);
    if (join.isProven || (!pays && join.paidSinceMs === undefined)) return [join];
    if (!pays || join.paidSinceMs === undefined) return [{ ...join, paidSinceMs: pays ? nowMs : undefined }];
    if (nowMs - join.paidSinceMs < PAID_MS) return [join];
    paidUntilMs.set(key, nowMs + (join.isSecondTrial ? PROVEN_MS : 0) + TRIAL_MS);
    if (join.isSecondTrial) return [{ ...join, isProven: true }];
    paused = { devices: join.devices, sinceMs: nowMs };
    return [];
  });

  const isFull = ({ scene, control }: Candidate): boolean =>
    scene !== undefined &&
    scene.enforced &&
    nowMs - scene.nowMs < 2000 &&
    (scene.stands ||
      control.hold !== undefined ||
      hasLongQueue(scene) ||
      (scene.queued.length > 0 && suspect?.episode.unexplainedSeconds !== 0));
  const partners = groups.filter((group) => suspect && group !== suspect && isFull(group));
  const devices = [suspect, ...partners].flatMap((group) => group?.devices ?? []).sort();
  if (partners.length > 0 && !barredUntilMs.has(devices.join())) {
    const join = {
      devices,
      sinceMs: nowMs,
      paidSinceMs: undefined,
      isSecondTrial: paidUntilMs.has(devices.join()),
      isProven: false,
    };
    current = [...current.filter((each) => !each.devices.some((device) => devices.includes(device))), join];
  }
  const isSame =
    current.length === before.current.length && current.every((join, index) => join === before.current[index]);
  return { current: isSame ? before.current : current, paidUntilMs, barredUntilMs, paused };
}
