import { addIo } from '../lib/disk/io.js';
import { MIB } from '../lib/quantity.js';
import { addUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import { loadOf, type Ceilings } from './ceilings.js';
import { SLICE_SECONDS, VICTIM_LOSS } from './model.js';
import { DEEP, SMALL_REQUEST_BYTES } from './queue.js';
import { subtractUsage, requestBytes, sum, totalIops } from './rates.js';
import type { Scene } from './scene.js';
import { divide, requestLoad } from './shares.js';
import { HOG_DEPTH, isActive, isAtLimit, isDeep, MEMORY_SECONDS, STEADY_IOPS, type User } from './users.js';

/* The one place that judges who suffers, and who is the cause. */

export interface Verdict {
  victims: User[];
  /** The heaviest first. */
  hogs: User[];
}

/** What a hold has already made of the users. */
export interface Roles {
  isVictim: (user: User) => boolean;
  isHog: (user: User) => boolean;
  /** The hogs have just been drained, so the queue is that of the victims who catch up. */
  areVictimsCatchingUp: boolean;
}

/** Busy parties differ by the first of these without either being wronged, and never by the second. */
const [FAIR, FAR_BELOW] = [0.8, 1 / 3];
/** A party that waits all the time has lost this much after about three seconds. */
const LASTING_LOSS = 0.15;
/** With fewer small requests in flight, a party is only caught in a queue. */
const FILLING_DEPTH = 2.5;
/** A disk that does fewer small requests a second is stalled, and no party fills it. */
const LEAST_IOPS = 30;
/** A party that waits for this part of its time has no pause between its requests. */
export const ALWAYS = 0.7;
/** Those who fill a queue make at least this part of it together. */
const LARGE_PART = 0.4;
const BOUNDED_SECONDS = 0.5;
export const NOBODY: Verdict = { victims: [], hogs: [] };

export const isGoalReachable = (goalMs: number, unloadedMs: number): boolean => goalMs >= 1.1 * unloadedMs;

export function missesGoal({ party: { latencyGoalMs: goalMs } }: User, { latencyMs, unloadedMs }: Scene): boolean {
  return goalMs !== undefined && latencyMs > goalMs && isGoalReachable(goalMs, unloadedMs);
}

/** Those who lose time now, whoever is to blame. A party that gets all that its own limit allows loses nothing. A known victim need not prove it again. */
export function sufferers(scene: Scene, isKnown?: (user: User) => boolean): User[] {
  return scene.users.filter(
    (user) =>
      isActive(user, scene.nowMs) &&
      !isAtLimit(user) &&
      (Math.min(isKnown?.(user) ? 1 : user.lost, user.losing) >= VICTIM_LOSS || missesGoal(user, scene)),
  );
}

const hasLargeRequests = ({ inQueue }: User): boolean =>
  requestBytes(addIo(inQueue.read, inQueue.write)) > SMALL_REQUEST_BYTES;

/** One large request at a time is enough to keep others waiting. */
const isLarge = (user: User): boolean => user.depth >= 0.25 && hasLargeRequests(user);

export const canFillQueue = (user: User): boolean => user.depth >= FILLING_DEPTH || isLarge(user);

/** A brake makes its hog wait for slices. Where the queue is shorter than those, a line now and then must lose more. */
function isWorthABrake(user: User, scene: Scene): boolean {
  const slices = Math.max(0, 1 - scene.excessMs / (1000 * SLICE_SECONDS));
  const leastLoss = VICTIM_LOSS * (1 + 2 * slices);
  return user.pace >= STEADY_IOPS / 2 || user.lost >= leastLoss || missesGoal(user, scene);
}

/** Victims get less than their share of the queue, and hogs fill it. */
export function judgeQueue(scene: Scene, ceilings: Ceilings, roles: Roles): Verdict {
  const all = scene.queued.length > 0 && !scene.isSick ? sufferers(scene, roles.isVictim) : [];
  // A hog that is held back gets less than its share of a queue, and is no victim for that.
  const suffering = all.filter((user) => !roles.isHog(user) && (roles.isVictim(user) || isWorthABrake(user, scene)));
  if (suffering.length === 0) return NOBODY;
  const users = scene.users.filter((user) => suffering.includes(user) || totalIops(user.inQueue) >= 0.5);
  const load = ({ inQueue }: User): number => loadOf(inQueue, ceilings);
  const claims = users.map((user) => ({
    user,
    wanted: suffering.includes(user) || isDeep(user) || isLarge(user) ? Infinity : load(user),
  }));
  // The shares are of what the disk delivers now, which an older estimate need not match.
  const owned = users.reduce((total, { inQueue }) => addUsage(total, inQueue), NO_USAGE);
  const unowned = scene.users.reduce((rest, { usage }) => subtractUsage(rest, usage), scene.usage);
  const filled = Math.max(1e-6, loadOf(addUsage(owned, unowned), ceilings));
  const shareOf = divide(claims, ceilings, filled);

  // Large requests that take most of the disk keep others waiting, even if they never wait themselves.
  const takesMost = (user: User): boolean => hasLargeRequests(user) && load(user) > filled / 2;
  const deep = users.filter((user) => canFillQueue(user) || takesMost(user));
  // Many parties that always have a request or two in the queue fill it as well as one with many does.
  const shallow = users.filter((user) => !deep.includes(user) && user.waiting >= ALWAYS);
  const throng = sum(shallow, load) > sum(deep, load) ? shallow : [];
  const filling = [...deep, ...throng.filter(({ lost, losing }) => lost >= LASTING_LOSS && losing >= ALWAYS)];
  const isLongQueue = (sum(filling, load) / filled) * scene.excessMs >= DEEP * scene.unloadedMs;
  const isTheirQueue = sum(filling, load) >= LARGE_PART * sum(users, load);
  const fillsQueue = (user: User): boolean => isLongQueue && isTheirQueue && filling.includes(user);
  function isWronged(user: User): boolean {
    // One window with two busy parties in it may be the one in which they took turns.
    const mayHaveHandedOn = isDeep(user) && loadOf(user.mix, ceilings) > FAR_BELOW && user.lost < 2 * VICTIM_LOSS;
    if (user.queuedWindows < 2 || (mayHaveHandedOn && !roles.isVictim(user))) return false;
    const isInThrong = throng.includes(user);
    if (load(user) < shareOf(user) * (fillsQueue(user) || isInThrong ? FAR_BELOW : FAIR)) return true;
    // Busy parties overtake each other from moment to moment, so a smaller gap has to last.
    const due = Math.max(
      isInThrong ? 0 : FAIR * shareOf(user),
      0.95 * Math.min(shareOf(user), requestLoad(user, ceilings)),
    );
    return user.lost >= LASTING_LOSS && Math.max(load(user), loadOf(user.mix, ceilings)) < due;
  }
  const victims = suffering.filter(isWronged);
  // The foreground yields only to a pod that is starved of its request or its floor.
  const isStarved = victims.some(({ waiting }) => waiting > 0.5);
  // Any queue makes a victim look deep. To become a hog it must keep one of its own, and a long one if it takes little.
  const served = (user: User): number => load(user) / shareOf(user);
  const lastingLoad = (user: User): number => load(user) * Math.min(1, user.pace / totalIops(user.inQueue));
  const keepsQueue = (user: User): boolean =>
    user.depth >= (lastingLoad(user) > FAR_BELOW * filled ? 2 * DEEP : HOG_DEPTH);
  const hasTurned = (user: User): boolean =>
    ((scene.isBackedUp && !roles.areVictimsCatchingUp && keepsQueue(user)) || takesMost(user)) &&
    victims.some((victim) => served(victim) < FAR_BELOW * served(user));
  // The heaviest are held first. Whoever is only caught in their queue then leaves it, and a hog takes their place.
  const [held, free] = [filling.filter(roles.isHog), filling.filter((user) => !roles.isHog(user))];
  const heaviest = Math.max(...free.map(load));
  const reachesHeld = (user: User, factor: number): boolean =>
    held.every((hog) => factor * (load(user) / user.party.weight) >= load(hog) / hog.party.weight);
  // Around a drain, light parties may be all who are left with no brake, and are no crowd of hogs for that.
  const isCrowd = sum(free, load) >= filled / 4;
  const isInCrowd = (user: User): boolean => isCrowd && (!roles.areVictimsCatchingUp || reachesHeld(user, 2));
  const isHeavy = (user: User): boolean =>
    roles.isHog(user) || (load(user) >= heaviest / 2 && (isInCrowd(user) || reachesHeld(user, FAIR)));
  const hogs = users.filter(
    (user) =>
      !victims.includes(user) &&
      fillsQueue(user) &&
      (!roles.isVictim(user) || hasTurned(user)) &&
      (totalIops(owned) >= LEAST_IOPS || hasLargeRequests(user)) &&
      (!user.party.foreground || isStarved) &&
      isHeavy(user) &&
      load(user) >= FAR_BELOW * shareOf(user),
  );
  return { victims, hogs: hogs.sort((a, b) => load(b) - load(a)) };
}

/** A few large requests can stall others again and again, and never for long enough to measure the disk. */
export const keepsStalling = ({ victims, hogs }: Verdict): boolean =>
  victims.some(({ lost }) => lost >= 1.5 * VICTIM_LOSS) &&
  hogs.every((hog) => isLarge(hog) || hog.unwrittenBytes !== undefined);

/** How long the disk will need for a party's dirty pages. */
export const flushSeconds = ({ dirtyBytes }: User, { both }: Ceilings): number => dirtyBytes / both.throughputBytes;

/** It has more dirty pages than a bound leaves it. */
export const hasBacklog = (user: User, ceilings: Ceilings): boolean => flushSeconds(user, ceilings) >= BOUNDED_SECONDS;

/** A flush is over before a queue can be judged. So dirty pages make a hog, if their flush would make a victim. */
export function judgeDirtyPages(scene: Scene, ceilings: Ceilings, roles: Roles): Verdict {
  const isLoaded = (user: User): boolean =>
    user.dirtyBytes >= 16 * MIB && flushSeconds(user, ceilings) >= (VICTIM_LOSS * MEMORY_SECONDS) / 2;
  const hogs = scene.users.filter((user) => isLoaded(user) && !user.party.foreground);
  if (hogs.length === 0) return NOBODY;
  // Where writes have a ceiling of their own, reads pass a flush.
  const pace = ({ mean, requests }: User): number =>
    Math.min(2 * requests, ceilings.write.throughputBytes < Infinity ? mean.write.iops : totalIops(mean));
  // A database's checkpoint would otherwise make it trade places with the hogs that are held for it.
  const mayClaim = (user: User): boolean => !isLoaded(user) && !roles.isHog(user) && !user.party.background;
  const victims = scene.users.filter((user) => mayClaim(user) && pace(user) >= STEADY_IOPS && !isAtLimit(user));
  return victims.length > 0 ? { victims, hogs } : NOBODY;
}
