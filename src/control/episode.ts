import { sufferers, type Verdict } from './contention.js';
import type { Control } from './control.js';
import { fallenFraction, isBehind } from './slowdown.js';
import { VICTIM_LOSS, type Contention } from './model.js';
import { DEEP } from './queue.js';
import { totalIops } from './rates.js';
import type { Scene } from './scene.js';
import { isDeep, type User } from './users.js';

/* What is reported of a contention, and for how long. */

export interface Episode {
  contention: Contention | undefined;
  /** The disks on which its victims wait. They may use others under the same ceiling too. */
  devices: readonly string[];
  lastSeenMs: number;
  /** How long parties have suffered with no hog here to explain it. */
  unexplainedSeconds: number;
  /** How long it has been slow with no more work than usual, as under a ceiling that another disk fills. */
  slowedSeconds: number;
  /** When a hog that may not be held has lately made the queue. */
  exempt?: { sinceMs: number; lastMs: number } | undefined;
}

export const NO_EPISODE: Episode = {
  contention: undefined,
  devices: [],
  lastSeenMs: -Infinity,
  unexplainedSeconds: 0,
  slowedSeconds: 0,
};

/** It bridges the pauses of a hog that pulses. */
const LINGER_MS = 12_000;
/** A disk may be slow by chance for this long. Discards are plain to see. */
const [SLOW_SECONDS, DISCARD_SECONDS] = [5, 2];
const SLOWED_RATIO = 1.6;
/** A journal's commit after a flush is most of a queue for a moment. The node is named if that lasts this long, or comes back. */
const EXEMPT_MS = 1000;

const idsOf = (users: readonly User[]): string[] => [...new Set(users.map(({ party }) => party.id))];

type Sighting = Verdict & Pick<Contention, 'response'>;

function hasExemptHog({ victims, hogs: [heaviest] }: Verdict, isTrial: boolean): boolean {
  // Only a brake can show that a party on another disk is the cause.
  const isProven = ({ device }: User): boolean => !isTrial || device === heaviest?.device;
  return heaviest?.party.governable === false && victims.some(isProven);
}

function sightHold({ hold, verdict }: Control, scene: Scene): Sighting | undefined {
  if (verdict.victims.length > 0 && verdict.hogs.length > 0 && hold && !scene.enforced)
    return { ...verdict, response: 'would-hold' };
  const held = scene.users.filter(
    (user) => hold?.hogs.has(user.key) && (scene.isHeld(user) || verdict.hogs.includes(user)),
  );
  if (held.length === 0 || !scene.enforced) return undefined;
  const weight = ({ mean }: User): number => mean.read.throughputBytes + mean.write.throughputBytes;
  const victims = scene.users.filter((user) => hold?.victims.has(user.key) && !held.includes(user));
  return { victims, hogs: held.sort((a, b) => weight(b) - weight(a)), response: 'held' };
}

/** In a trial, several disks are governed as one to see whether they share a ceiling. */
export function advanceEpisode(before: Episode, control: Control, scene: Scene, isTrial: boolean): Episode {
  const { nowMs, seconds, latencyMs } = scene;
  const isExempt = hasExemptHog(control.verdict, isTrial);
  const earlier = before.exempt && nowMs - before.exempt.lastMs < LINGER_MS ? before.exempt : undefined;
  const exempt = isExempt ? { sinceMs: earlier?.sinceMs ?? nowMs, lastMs: nowMs } : earlier;
  const seen: Sighting | undefined =
    isExempt && earlier && nowMs - earlier.sinceMs >= EXEMPT_MS
      ? { ...control.verdict, response: 'hog-exempt' }
      : sightHold(control, scene);
  // The seconds are counted below, so a loss need not have lasted already.
  const suffering = scene.queued.length > 0 && !seen ? sufferers(scene, () => true) : [];
  const isDiskBehind = isBehind(control.estimate, nowMs);
  const isHelpless =
    nowMs < control.restUntilMs || scene.isSick || fallenFraction(control.estimate) > 0 || isDiskBehind;
  const hasNoHog =
    control.verdict.hogs.length === 0 &&
    !scene.users.some((user) => isDeep(user) && !control.verdict.victims.includes(user));
  const isUnexplained = suffering.length > 0 && (isHelpless || hasNoHog);
  const unexplainedSeconds = Math.min(
    2 * SLOW_SECONDS,
    Math.max(0, before.unexplainedSeconds + (isUnexplained ? seconds : -seconds)),
  );

  const iops = totalIops(scene.usage);
  const isStalled = scene.stands && iops === 0;
  const isSlowed =
    (!control.hold || isDiskBehind) &&
    (isStalled ||
      (scene.latencyMs >= SLOWED_RATIO * scene.unloadedMs && (iops * scene.excessMs) / 1000 >= VICTIM_LOSS)) &&
    ((iops * scene.latencyMs) / 1000 < 2 * DEEP || isDiskBehind);
  const slowedSeconds = isSlowed ? before.slowedSeconds + seconds : Math.max(0, before.slowedSeconds - seconds / 2);

  const lingering = nowMs - before.lastSeenMs < LINGER_MS ? before.contention : undefined;
  const isSlow = isUnexplained && unexplainedSeconds >= (scene.isDiscarding ? DISCARD_SECONDS : SLOW_SECONDS);
  const now = seen ?? (isSlow ? { victims: suffering, hogs: [], response: 'slow-disk' as const } : undefined);
  const times = { unexplainedSeconds, slowedSeconds, exempt };
  if (!now) return { ...before, contention: lingering, ...times };
  const latencyBeforeMs = lingering?.latencyBeforeMs ?? latencyMs;
  const contention = { victims: idsOf(now.victims), hogs: idsOf(now.hogs), response: now.response, latencyBeforeMs };
  const devices = [...new Set(now.victims.map(({ device }) => device))];
  return { contention, devices, lastSeenMs: nowMs, ...times };
}

/** When disks are joined or parted, a contention stays with those that its victims are on. A trial does not put a report off. */
export function episodeFor(
  group: readonly string[],
  earlier: readonly { devices: readonly string[]; episode: Episode }[],
): Episode {
  const isInGroup = (device: string): boolean => group.includes(device);
  const { contention, devices, lastSeenMs } =
    earlier.find(({ episode }) => episode.contention && episode.devices.some(isInGroup))?.episode ?? NO_EPISODE;
  const joined = earlier.flatMap((each) => (each.devices.every(isInGroup) ? each.episode : []));
  const unexplainedSeconds = Math.max(0, ...joined.map((episode) => episode.unexplainedSeconds));
  const exempt = joined.find((episode) => episode.exempt)?.exempt;
  return { ...NO_EPISODE, contention, devices, lastSeenMs, unexplainedSeconds, exempt };
}
