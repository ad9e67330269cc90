import { addUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import { ALWAYS } from './awaited.js';
import { loadOf, type Ceilings } from './ceilings.js';
import { keepsHabit, LEEWAY, standings } from './habits.js';
import type { Charge } from './journal.js';
import { SLICE_SECONDS, VICTIM_LOSS } from './model.js';
import { DEEP, isLargeUsage } from './queue.js';
import { subtractUsage, sum, totalIops } from './rates.js';
import type { Scene } from './scene.js';
import { divide, requestLoad, type Shares } from './shares.js';
import {
  HOG_DEPTH,
  isActive,
  isAtLimit,
  isDeep,
  isResting,
  isSteady,
  peakUsage,
  QUEUE_DEPTH,
  type User,
} from './users.js';

/* Judges who suffers in a queue, and who is its cause. */

export interface Verdict {
  victims: User[];
  /** The heaviest first. */
  hogs: User[];
  /** By key, since when each busy party has had less than its share. It becomes a victim if that lasts. */
  shortSinceMs?: ReadonlyMap<string, number>;
  /** It is about dirty pages, and no queue has shown what else the hogs do. */
  isForecast?: boolean;
}

/** What a hold has already made of the users. */
export interface Roles {
  isVictim: (user: User) => boolean;
  isHog: (user: User) => boolean;
  /** A victim that gets no more than it did when it became one. */
  isStillWronged: (user: User) => boolean;
  /** The hogs have just been drained, so the queue is that of the victims who catch up. */
  areVictimsCatchingUp: boolean;
}

/** Busy parties differ from their shares by the first of these without being wronged, and never by the second. */
const [FAIR, FAR_BELOW] = [0.8, 1 / 3];
/** A party that waits all the time has lost this much after about three seconds. */
export const LASTING_LOSS = 0.15;
/** With fewer small requests in flight, a party is only caught in a queue. */
const FILLING_DEPTH = 2.5;
/** Any pod makes a burst of small requests now and then. With fewer than this over ten seconds, the disk is just slow. */
const LEAST_IOPS = 20;
/** Those who fill a queue make at least this part of it together. */
const LARGE_PART = 0.4;
/** A disk that delivers less than this part of its ceiling under a queue has slowed down. */
const USUAL_SPEED = 0.6;
/** Behind a longer queue, a database has more to lose by waiting than equal hogs have by a mistake. */
const LONGEST_DOUBT_MS = 2000;
export const NOBODY: Verdict = { victims: [], hogs: [] };

export const isGoalReachable = (goalMs: number, unloadedMs: number): boolean => goalMs >= 1.1 * unloadedMs;

export function missesGoal({ party: { latencyGoalMs: goalMs } }: User, { latencyMs, unloadedMs }: Scene): boolean {
  return goalMs !== undefined && latencyMs > goalMs && isGoalReachable(goalMs, unloadedMs);
}

/** It waits as it asked to, and a brake on those who go first would undo that. */
const givesWay = ({ party }: User, { users, nowMs }: Scene): boolean =>
  party.isServedLast === true &&
  users.some((other) => !other.party.isServedLast && isActive(other, nowMs) && canFillQueue(other));

/** Those who lose time now, whoever is to blame. A party that gets all that its own limit allows loses nothing. A known victim need not prove it again. */
export function sufferers(scene: Scene, isKnown?: (user: User) => boolean): User[] {
  return scene.users.filter(
    (user) =>
      isActive(user, scene.nowMs) &&
      !isAtLimit(user) &&
      !givesWay(user, scene) &&
      (Math.min(isKnown?.(user) ? 1 : user.lost, user.losing) >= VICTIM_LOSS || missesGoal(user, scene)),
  );
}

const hasLargeRequests = ({ inQueue }: User): boolean => isLargeUsage(inQueue);

/** One large request at a time is enough to keep others waiting. */
export const isLarge = (user: User): boolean => user.depth >= 0.25 && hasLargeRequests(user);

export const canFillQueue = (user: User): boolean => user.depth >= FILLING_DEPTH || isLarge(user);

/** A brake makes its hog wait for slices. Where the queue is shorter than those, a line now and then must lose more. */
function isWorthABrake(user: User, scene: Scene): boolean {
  const slices = Math.max(0, 1 - scene.excessMs / (1000 * SLICE_SECONDS));
  const leastLoss = VICTIM_LOSS * (1 + 2 * slices);
  return isSteady(user) || user.lost >= leastLoss || missesGoal(user, scene);
}

/** One window's queue, and how it would be shared fairly. All amounts are loads. */
interface Contest {
  scene: Scene;
  ceilings: Ceilings;
  roles: Roles;
  /** Those who suffer or have requests in the queue. */
  users: readonly User[];
  /** What the disk delivers now, which an older estimate need not match. */
  filled: number;
  load: (user: User) => number;
  charge: Charge;
  shareOf: Shares;
  /** It does only what it did while the disk kept up, so it is caught in the queue, however deep that makes it look. */
  isHabitual: (user: User) => boolean;
}

function contestOf(
  scene: Scene,
  ceilings: Ceilings,
  roles: Roles,
  suffering: readonly User[],
  charge: Charge,
): Contest {
  const users = scene.users.filter((user) => suffering.includes(user) || totalIops(user.inQueue) >= 0.5);
  const load = (user: User): number => loadOf(charge(user, user.inQueue), ceilings);
  const owned = users.reduce((total, { inQueue }) => addUsage(total, inQueue), NO_USAGE);
  const unowned = scene.users.reduce((rest, { usage }) => subtractUsage(rest, usage), scene.usage);
  const filled = Math.max(1e-6, loadOf(addUsage(owned, unowned), ceilings));
  const standingOf = standings(scene.users, ceilings);
  const claims = users.map((user) => {
    const { isKept, due } = standingOf(user);
    const isHabitual = isKept && !roles.isHog(user) && !hasLargeRequests(user);
    const wanted = suffering.includes(user) || isDeep(user) || isLarge(user) ? Infinity : load(user);
    return { user, wanted, assured: isHabitual ? (filled * due) / LEEWAY : 0, isHabitual };
  });
  const habitual = new Set(claims.filter((claim) => claim.isHabitual).map(({ user }) => user));
  const isHabitual = (user: User): boolean => habitual.has(user);
  return { scene, ceilings, roles, users, filled, load, charge, shareOf: divide(claims, ceilings, filled), isHabitual };
}

/** Large requests that take most of the disk keep others waiting, even if they never wait themselves. */
const takesMost = (user: User, { load, filled }: Contest): boolean => hasLargeRequests(user) && load(user) > filled / 2;

interface Fillers {
  /** Those whose requests make the queue. None, if it is short or mostly others'. */
  filling: readonly User[];
  /** Many parties that always have a request or two in the queue fill it as well as one with many does. */
  throng: readonly User[];
}

function fillersOf(contest: Contest): Fillers {
  const { scene, roles, users, filled, load, isHabitual } = contest;
  const suspects = users.filter((user) => !isHabitual(user));
  const plain = suspects.filter((user) => canFillQueue(user) || takesMost(user, contest));
  // One request at a time can use up a volume's rate, and those who were there before then wait for it.
  const isTakenOver = plain.length === 0 && scene.stands && suspects.length < users.length;
  const deep = isTakenOver ? suspects.filter((user) => load(user) > filled / 2) : plain;
  const shallow = suspects.filter((user) => !deep.includes(user) && user.waiting >= ALWAYS);
  // Brakes make hogs shallow, and one free party among them is no throng.
  const isThrong = sum(shallow, load) > sum(deep, load) && shallow.filter((user) => !roles.isHog(user)).length !== 1;
  const throng = isThrong ? shallow : [];
  const filling = [...deep, ...throng.filter(({ losing }) => losing >= ALWAYS)];
  const isLongQueue = (sum(filling, load) / filled) * scene.excessMs >= DEEP * scene.unloadedMs;
  const isTheirQueue = sum(filling, load) >= LARGE_PART * sum(users, load);
  return { filling: isLongQueue && isTheirQueue ? filling : [], throng };
}

/** For a user that suffers: it gets less than its share. */
function isWronged(user: User, contest: Contest, { filling, throng }: Fillers): boolean {
  const { ceilings, roles, users, filled, load, charge, shareOf, isHabitual } = contest;
  if (user.queuedWindows < 2) return false;
  // No chance gives a party with a far smaller share, such as background work, several times that share.
  const usurps = (other: User): boolean => shareOf(other) < FAR_BELOW * Math.min(shareOf(user), load(other));
  if (filling.some(usurps) && load(user) < FAIR * shareOf(user)) return true;
  // A habit is no claim against those who only keep to theirs.
  if (isHabitual(user) && !(filling.length > 0 && filling.every(keepsHabit))) return true;
  // A client that never waits for an answer looks deep in any queue, so a known victim is not judged as a busy party.
  const isUnrelieved = roles.isStillWronged(user);
  // A scan's share is of the bytes, which may be a guess, and a brake would multiply the latency of small requests.
  const isUnlike = hasLargeRequests(user) && !filling.every(hasLargeRequests);
  // A brake is too slow to even out a burst, and a crowd is never even.
  const isRough =
    isUnlike ||
    throng.includes(user) ||
    (isDeep(user) && loadOf(charge(user, user.mean), ceilings) < ALWAYS * load(user));
  const isEven = filling.includes(user) || isRough;
  if (load(user) < shareOf(user) * (isEven && !isUnrelieved ? FAR_BELOW : FAIR)) return true;
  // Busy parties overtake each other from moment to moment, so a smaller gap has to last.
  const due = Math.max(isRough ? 0 : FAIR * shareOf(user), 0.95 * Math.min(shareOf(user), requestLoad(user, ceilings)));
  // Its part of the recent work counts too, since all amounts lag when the disk's speed has changed.
  const lately = (each: User): number => loadOf(charge(each, each.mix), ceilings);
  const part = (filled * lately(user)) / sum(users, lately);
  return user.lost >= LASTING_LOSS && Math.max(load(user), lately(user), part) < due;
}

/**
 * A party that has lately had its share can be short of it in one window by chance. Jobs that take turns share a window
 * without waiting for each other, and a long queue serves its parties in lumps. So its shortage must outlast both.
 */
function outlastChance(
  short: readonly User[],
  contest: Contest,
  last: Verdict,
): Pick<Verdict, 'victims' | 'shortSinceMs'> {
  const { scene, ceilings, roles, shareOf, isHabitual } = contest;
  const { nowMs, excessMs } = scene;
  const hadShare = (user: User): boolean =>
    !roles.isVictim(user) &&
    !isHabitual(user) &&
    loadOf(peakUsage(user), ceilings) > Math.min(FAR_BELOW, FAIR * shareOf(user));
  const doubted = short.filter((user) => hadShare(user) && !isResting(user));
  const shortSinceMs = new Map(doubted.map(({ key }) => [key, last.shortSinceMs?.get(key) ?? nowMs]));
  const hasLasted = ({ key }: User): boolean =>
    nowMs - (shortSinceMs.get(key) ?? nowMs) > Math.min(LONGEST_DOUBT_MS, 2 * excessMs);
  return { victims: short.filter((user) => !hadShare(user) || hasLasted(user)), shortSinceMs };
}

/** The queue is not the bursts of brakes, the end of a drain, or a slow spell that has yet to be measured. */
const lasts = ({ scene, ceilings, roles, filled }: Contest): boolean =>
  scene.isBackedUp && !roles.areVictimsCatchingUp && Math.min(filled, loadOf(scene.usage, ceilings)) > USUAL_SPEED;

/** Any queue makes a victim look deep. To become a hog it must keep one of its own, and a long one if it takes little. */
function hasTurned(user: User, contest: Contest, victims: readonly User[]): boolean {
  const { filled, load, shareOf, isHabitual } = contest;
  const served = (each: User): number => load(each) / shareOf(each);
  const lastingLoad = load(user) * Math.min(1, user.freeIops / totalIops(user.inQueue));
  const isDeepEnough = user.depth >= (lastingLoad > FAR_BELOW * filled ? 2 * DEEP : HOG_DEPTH);
  return (
    ((lasts(contest) && isDeepEnough) || takesMost(user, contest)) &&
    victims.some((victim) => isHabitual(victim) || served(victim) < FAR_BELOW * served(user))
  );
}

/** The heaviest are held first. Whoever is only caught in their queue then leaves it, and a hog takes their place. */
function heaviestOf(filling: readonly User[], { roles, filled, load }: Contest): User[] {
  const [held, free] = [filling.filter(roles.isHog), filling.filter((user) => !roles.isHog(user))];
  const heaviest = Math.max(...free.map(load));
  const reachesHeld = (user: User, factor: number): boolean =>
    held.every((hog) => factor * (load(user) / user.party.weight) >= load(hog) / hog.party.weight);
  // Around a drain, light parties may be all who are left with no brake, and are no crowd of hogs for that.
  const isCrowd = sum(free, load) >= filled / 4;
  const isInCrowd = (user: User): boolean => isCrowd && (!roles.areVictimsCatchingUp || reachesHeld(user, 2));
  const isHeavy = (user: User): boolean => load(user) >= heaviest / 2 && (isInCrowd(user) || reachesHeld(user, FAIR));
  return [...held, ...free.filter(isHeavy)];
}

/** Victims get less than their share of the queue, and hogs fill it. */
export function judgeQueue(scene: Scene, ceilings: Ceilings, roles: Roles, last: Verdict, charge: Charge): Verdict {
  const all = scene.queued.length > 0 && !scene.isSick ? sufferers(scene, roles.isVictim) : [];
  // A hog that is held back gets less than its share of a queue, and is no victim for that.
  const suffering = all.filter((user) => !roles.isHog(user) && (roles.isVictim(user) || isWorthABrake(user, scene)));
  if (suffering.length === 0) return NOBODY;
  const contest = contestOf(scene, ceilings, roles, suffering, charge);
  const { users, load, shareOf } = contest;
  const fillers = fillersOf(contest);
  const short = suffering.filter((user) => isWronged(user, contest, fillers));
  const { victims: wronged, shortSinceMs } = outlastChance(short, contest, last);
  const heavy = heaviestOf(fillers.filling, contest);
  // A busy party may be wronged by another, and still keep the queue in which a light one waits.
  const isLightBehind = lasts(contest) && wronged.some((user) => !fillers.filling.includes(user));
  const keepers = heavy.filter((user) => isLightBehind && roles.isVictim(user) && user.depth >= QUEUE_DEPTH);
  const victims = wronged.filter((user) => !keepers.includes(user));
  // The foreground yields only to a pod that is starved of its request or its floor.
  const isStarved = victims.some(({ waiting }) => waiting > 0.5);
  const suspects = heavy.filter((user) => !victims.includes(user));
  const isBrief = !users.some(roles.isHog) && sum(suspects, ({ lasting }) => totalIops(lasting)) < LEAST_IOPS;
  const hogs = suspects.filter(
    (user) =>
      (!roles.isVictim(user) || keepers.includes(user) || hasTurned(user, contest, victims)) &&
      (!isBrief || hasLargeRequests(user)) &&
      (!user.party.foreground || isStarved) &&
      load(user) >= FAR_BELOW * shareOf(user),
  );
  return { victims, shortSinceMs, hogs: hogs.sort((a, b) => load(b) - load(a)) };
}

/** A few large requests can stall others again and again, and never for long enough to measure the disk. */
export const keepsStalling = ({ victims, hogs }: Verdict): boolean =>
  victims.some(({ lost }) => lost >= 1.5 * VICTIM_LOSS) &&
  hogs.every((hog) => isLarge(hog) || hog.unwrittenBytes !== undefined);
