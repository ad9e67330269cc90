import { NO_USAGE } from '../measure/window.js';
import { FEW_REQUESTS, type Brake } from './brakes.js';
import { mayBeSilent } from './hold.js';
import type { Hog, Hold } from './hold-state.js';
import { LITTLE_MEMORY_BYTES, type Party } from './model.js';
import { totalIops } from './rates.js';
import type { Scene } from './scene.js';
import { keyOf, type User } from './users.js';

/*
 * Jobs come one after another, each in a new pod, and each would fill the queue before it could be judged. So a pod
 * that starts during a hold takes over the brake of a hog that has stopped. It is a hog only if it meets that brake,
 * and stays one only if it is seen to fill a queue.
 */

interface Heir {
  device: string;
  id: string;
  /** It may be braked before anything is known of its IO. Its cgroup can be older than what is known of its pod. */
  isOrdinary: boolean;
  /** It is free of the brake from then on. */
  untilMs: number;
}

export interface Heirs {
  /** By the user's key. */
  pods: ReadonlyMap<string, Heir>;
  brake: Brake | undefined;
}

export const NO_HEIRS: Heirs = { pods: new Map(), brake: undefined };

/** A pod has this long to start, and then this long to show what it is. */
const [START_MS, TRIAL_MS] = [60_000, 5000];
/** On most disks a probe comes within this time, and shows how many requests it keeps in flight. */
const PROOF_SECONDS = 11;

export type PartyOn = (device: string, id: string) => Party | undefined;

const isOrdinary = (party: Party | undefined): boolean =>
  party?.governable === true && !party.foreground && (party.memoryLimitBytes ?? Infinity) >= LITTLE_MEMORY_BYTES;

/** Takes in the pods that have come to a disk, and the latest terms of those that came before. */
export function withHeirs(
  heirs: Heirs,
  device: string,
  ids: readonly string[],
  partyOn: PartyOn,
  nowMs: number,
): Heirs {
  const all = [...heirs.pods.values(), ...ids.map((id) => ({ device, id, untilMs: nowMs + START_MS }))];
  const pods = all.map((pod) => ({ ...pod, isOrdinary: isOrdinary(partyOn(pod.device, pod.id)) }));
  return { ...heirs, pods: new Map(pods.map((pod) => [keyOf(pod.device, pod.id), pod])) };
}

export const inheritedBrake = ({ pods, brake }: Heirs, key: string): Brake | undefined =>
  pods.get(key)?.isOrdinary ? brake : undefined;

export const brakeOf = (
  { brakes, heirs }: { brakes: ReadonlyMap<string, Brake>; heirs: Heirs },
  key: string,
): Brake | undefined => brakes.get(key) ?? inheritedBrake(heirs, key);

export function admitHeirs(hold: Hold, { pods }: Heirs, { users, isHeld, nowMs }: Scene): Hold {
  const held = users.filter((user) => pods.has(user.key) && isHeld(user));
  const added = held.map(({ key, usage }): [string, Hog] => [
    key,
    { lastHeldMs: nowMs, free: usage, proofSeconds: PROOF_SECONDS, readsFreely: false },
  ]);
  return added.length > 0 ? { ...hold, hogs: new Map([...added, ...hold.hogs]) } : hold;
}

export function advanceHeirs(before: Heirs, hold: Hold, brakes: ReadonlyMap<string, Brake>, scene: Scene): Heirs {
  const { users, nowMs } = scene;
  // A hog is also silent after a drain, and between the few requests of a low brake.
  const hasStopped = ({ key, usage, dirtyBytes }: User): boolean =>
    totalIops(usage) + dirtyBytes === 0 &&
    totalIops(brakes.get(key)?.allowed ?? NO_USAGE) * scene.seconds > FEW_REQUESTS;
  const stopped = mayBeSilent(hold, scene) ? undefined : users.find(hasStopped);
  const pods = [...before.pods].flatMap(([key, pod]) => {
    const user = users.find((each) => each.key === key);
    const untilMs = Math.min(pod.untilMs, user ? nowMs + TRIAL_MS : Infinity);
    const isJudged = hold.hogs.has(key) || hold.victims.has(key);
    return nowMs < untilMs && !isJudged ? [[key, { ...pod, untilMs }] as const] : [];
  });
  const brake = stopped ? brakes.get(stopped.key) : before.brake;
  // io.cost keeps a new pod out of the queue by itself.
  return { pods: new Map(pods), brake: scene.isPacingInForce ? undefined : brake };
}
