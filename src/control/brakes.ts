import { NO_IO, scaleIo } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import { BUFFERED_BYTES, isFlushing, splitPieceBytes } from './attribution.js';
import { ceilingFor, loadOf, type Ceilings } from './ceilings.js';
import { LASTING_LOSS } from './contention.js';
import { isWorkingOff } from './drain.js';
import { commitsBesideWriteback, FEW_WRITES, hasBacklog, isBulkWriter } from './flushes.js';
import { crowdOf, LARGE_SHARE, takesRest } from './greed.js';
import { standings } from './habits.js';
import { mayBeSilent, steadyMs } from './hold.js';
import type { Hold } from './hold-state.js';
import { NEVER_IDLE } from './queue.js';
import {
  blend,
  subtractUsage,
  DIRECTIONS,
  inEachDirection,
  MEASURES,
  only,
  requestBytes,
  totalIops,
  usageFrom,
  type Direction,
} from './rates.js';
import type { Scene } from './scene.js';
import { ASSURED, divide, type Claim, type Shares } from './shares.js';
import { commits, isDeep, peakUsage, QUEUE_DEPTH, type User } from './users.js';

/* From a budget to each hog's io.max. */

export interface Brake {
  /** What the disk may do for the hog, before and after rounding. */
  exact: IoUsage;
  allowed: IoUsage;
  /** The same in the terms of its cgroup. */
  limit: IoUsage;
  /** Where only its limit on operations binds, since that counts the pieces of large requests. */
  isHeldByPieces: Record<Direction, boolean>;
  /** As in the `User` that it was planned for. */
  isSplit: boolean;
}

export interface Budget {
  ceilings: Ceilings;
  heat: number;
  /** What the disk delivers lately. */
  mean: IoUsage;
  isProbing: boolean;
}

/** io.max releases a whole number of requests ten times a second, and drops the rest of a limit. */
export const IOPS_STEP = 10;
const LEAST_BRAKE_IOPS = 2;
/** A few large pieces are rounded down, unless they are within this part of the next step. */
const NEARLY = 0.1;
const RISING = 0.85;
const FEW = 3;
const TOGETHER_MS = 250;
const TRIAL_MS = 20_000;
/** A hog that met its brake this recently may still want more. */
const LATELY_MS = 1000;
/** A window shows nothing of a brake that lets fewer requests into it. */
export const FEW_REQUESTS = 3;
/** For a second at a time, the pieces of writeback are this much larger than their mean. */
const LARGER_PIECES = 1.25;
/** A limit on the number of writes leaves room for commits if it is this many times theirs. */
const COMMIT_ROOM = 2;
/** A figure that is this many times too high does not bind. */
export const SLACK = 100;

/** The foreground wants all while it waits in a queue. Otherwise the most that it has lately used stays free for it. */
function foregroundLoad(user: User, { stands }: Scene, ceilings: Ceilings): number {
  if (stands && user.waiting > 0.5) return Infinity;
  return Math.max(loadOf(user.usage, ceilings), loadOf(peakUsage(user), ceilings));
}

/** A user's writes, and its reads as a user of their own that asks for nothing. */
function byDirection(user: User): User[] {
  const part = (direction: Direction): User => ({
    ...user,
    usage: only(direction, user.usage),
    mean: only(direction, user.mean),
    mix: only(direction, user.mix),
  });
  return [part('write'), { ...part('read'), key: `${user.key} reads`, party: { ...user.party, request: NO_IO } }];
}

/**
 * A database that meets hogs from its start has no habit, and at an equal share it would never leave the queue to show
 * one. So for a while it may have more. If it then has enough, it is a light party.
 */
function victimOnTrial({ victims }: Hold, users: readonly User[], nowMs: number): User | undefined {
  const [user, another] = users.filter((each) => victims.has(each.key) && isDeep(each));
  if (!user || another || user.habit || user.depth >= QUEUE_DEPTH || user.lost < LASTING_LOSS) return undefined;
  return nowMs - (victims.get(user.key)?.sinceMs ?? 0) < TRIAL_MS ? user : undefined;
}

/** Each hog's share, and the IO that the disk gets when those who press take theirs. */
export function shareOut(hold: Hold, scene: Scene, budget: Budget): { shares: Map<User, number>; planned: IoUsage } {
  const { ceilings, heat, mean } = budget;
  const { nowMs } = scene;
  const users = scene.users.flatMap((user) => (hold.hogs.get(user.key)?.readsFreely ? byDirection(user) : user));
  const isFull = scene.stands && scene.busyFraction >= NEVER_IDLE;
  const heldMs = ({ key }: User): number => hold.hogs.get(key)?.lastHeldMs ?? -Infinity;
  const hasJustDrained = hold.phase.kind === 'steady' && mayBeSilent(hold, scene);
  // Its commits wait behind its flush, so a flush now and then goes before the other hogs.
  const makesCheckpoint = (user: User): boolean =>
    commitsBesideWriteback(user) &&
    user.awaiting.fraction.write > 0 &&
    user.dirtyBytes > 0 &&
    loadOf(only('write', user.lasting), ceilings) < LARGE_SHARE;
  // Behind any brake a few writes pass, so one that makes none has only stopped.
  const commitsAreStuck = ({ usage, lasting, awaiting }: User): boolean =>
    usage.write.iops < lasting.write.iops / 4 && nowMs - awaiting.lastWriteMs <= LATELY_MS;
  // A hog that is short of its brake for one window, or stuck in the disk's queue, still wants more.
  const isPressing = (user: User): boolean => {
    const sinceMs = nowMs - heldMs(user);
    return (
      sinceMs === 0 ||
      (makesCheckpoint(user) && commitsAreStuck(user)) ||
      (hasJustDrained && sinceMs <= LATELY_MS + steadyMs(hold, nowMs)) ||
      ((sinceMs <= LATELY_MS || scene.stands) && loadOf(user.usage, ceilings) > loadOf(user.mean, ceilings) / 4)
    );
  };
  const standingOf = standings(scene.users, ceilings);
  const onTrial = victimOnTrial(hold, users, nowMs);
  const free = users.filter(({ key }) => !hold.hogs.has(key));
  const crowd = isFull ? crowdOf(free, ceilings) : [];
  function claimOf(user: User, presses: boolean): Claim {
    const load = loadOf(user.mean, ceilings);
    const { due: assured, isKept: isHabitual, againstAll } = standingOf(user);
    if (hold.hogs.has(user.key)) {
      // Every sync waits for a flood's backlog. Its writer gains nothing by that, since the bound stops it meanwhile.
      const isBacklog = scene.isBounded && hasBacklog(user, ceilings);
      const awaitedBy = isPressing(user) && makesCheckpoint(user) ? 'commits' : isBacklog ? 'syncs' : undefined;
      return { user, wanted: presses ? Infinity : Math.min(load, loadOf(user.usage, ceilings)), assured, awaitedBy };
    }
    if (user.party.foreground) return { user, wanted: foregroundLoad(user, scene, ceilings) };
    // A deep user of a full disk takes whatever is left, so its use says nothing about what it wants.
    if ((isDeep(user) && isFull) || crowd.includes(user) || takesRest(user, scene, ceilings)) {
      const wanted = 2 * Math.max(load, loadOf(user.usage, ceilings));
      return { user, wanted, assured: user === onTrial ? heat * againstAll : assured, isHabitual };
    }
    // One that does not fill the queue keeps what it uses, however many hogs there are.
    // Its mean lags when it has just been freed of a queue.
    const wanted = Math.max(load, RISING * loadOf(user.usage, ceilings));
    const kept = user.party.background ? 0 : Math.min(wanted, Math.max(ASSURED, assured));
    return { user, wanted, assured: kept, isHabitual };
  }
  const owned = users.reduce((total, user) => blend(total, 1, user.mean, 1), NO_USAGE);
  const unowned = subtractUsage(mean, owned);
  const shareIf = (presses: (user: User) => boolean): Shares =>
    divide(
      users.map((user) => claimOf(user, presses(user))),
      ceilings,
      heat,
      unowned,
    );

  const now = shareIf(isPressing);
  const hogs = users.filter(({ key }) => hold.hogs.has(key));
  const resting = hogs.filter((user) => !isPressing(user));
  // With many at rest, one sum for all of them has to do.
  const ifAllPress = resting.length > FEW ? shareIf(() => true) : undefined;
  const planned = users.reduce(
    (total, user) => blend(total, 1, user.mix, now(user) / (loadOf(user.mix, ceilings) || 1)),
    unowned,
  );
  // A hog that takes its turn finds all that is free, and its share at least.
  const spare = Math.max(0, heat - loadOf(planned, ceilings));
  function shareOf(user: User): number {
    if (isPressing(user)) return now(user);
    // Those that stopped together do not take turns, and will be back together.
    const peers = resting.filter((each) => Math.abs(heldMs(each) - heldMs(user)) <= TOGETHER_MS);
    const ifTheyPress = ifAllPress ?? shareIf((each) => peers.includes(each) || isPressing(each));
    return Math.max(ifTheyPress(user), now(user) + spare / peers.length);
  }
  const shares = new Map(hogs.map((user) => [user, shareOf(user)]));
  return { shares, planned };
}

/** The lesser direction has room to spare, so that a pod's commits do not wait for its scan. */
function allowance(user: User, share: number, ceilings: Ceilings): IoUsage {
  const { mix } = user;
  const load = loadOf(mix, ceilings);
  function partFor(direction: Direction): number {
    // Writes that wait behind the brake are missing from the mix.
    if (direction === 'write' && commitsBesideWriteback(user) && hasBacklog(user, ceilings)) return 1;
    const part = load > 0 ? loadOf(only(direction, mix), ceilings) / load : 1;
    return Math.max(part, Math.min(0.5, Math.max(0.25, 1.5 * part)));
  }
  return usageFrom((direction, measure) => share * partFor(direction) * ceilingFor(ceilings, direction)[measure]);
}

/** A drain leaves alone whoever has not met its brake. A light party that was taken for a hog would meet every drain. */
export function undrained(
  hold: Hold,
  brakes: ReadonlyMap<string, Brake>,
  scene: Scene,
  ceilings: Ceilings,
): [string, Brake][] {
  const [{ hogs, phase }, { nowMs }] = [hold, scene];
  if (phase.kind !== 'drain' || isWorkingOff(hold, scene, ceilings)) return [];
  return [...brakes].filter(([key]) => nowMs - (hogs.get(key)?.lastHeldMs ?? nowMs) > 2 * LATELY_MS);
}

/** Each write to io.max releases an extra burst, so a small change is not worth one. */
function isClose(user: User, exact: IoUsage, old: Brake): boolean {
  return DIRECTIONS.every((direction) =>
    MEASURES.every((measure) => {
      const was = old.exact[direction][measure];
      const tolerance = user.mix[direction][measure] > was / 2 ? 0.03 : 0.25;
      return Math.abs(exact[direction][measure] - was) <= tolerance * was;
    }),
  );
}

/**
 * A limit on bytes lets one piece of each large request through, and then all the other pieces at once. A limit on
 * operations counts each piece. This is their size, or 0 where requests are not split.
 */
function pieceBytesOf(user: User, direction: Direction, splitBytes: number, bytesPerSecond: number): number {
  const { written, unwrittenBytes, dirtyBytes, usage, isSplit } = user;
  if (direction === 'read' || (unwrittenBytes === undefined && !commits(user)))
    return splitPieceBytes(user, direction, splitBytes);
  if (isBulkWriter(user))
    return Math.min(splitBytes, written.iops < FEW_WRITES ? Infinity : LARGER_PIECES * requestBytes(written));
  // During a flush, commits take turns with its pieces. Before it, the limit is set only if it leaves them room.
  const hasRoom = dirtyBytes >= BUFFERED_BYTES && COMMIT_ROOM * usage.write.iops < bytesPerSecond / splitBytes;
  return isSplit && (isFlushing(user) || hasRoom) ? splitBytes : 0;
}

/** Each hog's brake, by its key. Those that need not change stay the same objects. */
export function planBrakes(
  { hogs }: Hold,
  shares: ReadonlyMap<User, number>,
  oldOf: (key: string) => Brake | undefined,
  { ceilings, isProbing }: Budget,
  splitBytes: number,
): ReadonlyMap<string, Brake> {
  const wanted = [...shares].map(([user, share]) => {
    const shared = allowance(user, share, ceilings);
    const read = hogs.get(user.key)?.readsFreely ? scaleIo(ceilingFor(ceilings, 'read'), SLACK) : shared.read;
    const isBulk = isBulkWriter(user);
    const isAllWrites = isBulk && user.mix.read.iops <= user.mix.write.iops;
    const throughputBytes = isAllWrites
      ? share * ceilingFor(ceilings, 'write').throughputBytes
      : shared.write.throughputBytes;
    const rates = { read, write: { ...shared.write, throughputBytes } };
    const pieceBytes = inEachDirection((d) => pieceBytesOf(user, d, splitBytes, rates[d].throughputBytes));
    const exact = usageFrom((d, measure) =>
      measure === 'iops' && pieceBytes[d] > 0
        ? Math.min(rates[d].iops, rates[d].throughputBytes / pieceBytes[d])
        : rates[d][measure],
    );
    return { user, exact, isBulk, pieceBytes };
  });
  const kept = new Map(
    wanted.flatMap(({ user, exact }) => {
      const brake = oldOf(user.key);
      return brake?.isSplit === user.isSplit && isClose(user, exact, brake) ? [[user.key, brake] as const] : [];
    }),
  );
  // The brakes of those at work change together, since they share what is rounded. One at rest is no reason for that.
  const isWorkSteady = wanted.every(({ user }) => kept.has(user.key) || totalIops(user.usage) === 0);

  // What rounding takes from one hog goes to the next, so that many small limits still add up.
  const owed = { read: 0, write: 0 };
  function inSteps(direction: Direction, iops: number, isCoarse: boolean): number {
    const steps = Math.max(LEAST_BRAKE_IOPS, iops + (isCoarse ? 0 : owed[direction])) / IOPS_STEP;
    const whole = isCoarse ? Math.floor(steps + (isProbing ? 0.5 : NEARLY)) : Math.round(steps);
    // Below one step, a request passes in every second slice, or third, and so on.
    const rounded = steps < 0.75 ? IOPS_STEP / Math.max(2, Math.round(1 / steps)) : IOPS_STEP * Math.max(1, whole);
    if (!isCoarse) owed[direction] += Math.max(LEAST_BRAKE_IOPS, iops) - rounded;
    return rounded;
  }
  return new Map(
    wanted.map(({ user, exact, isBulk, pieceBytes }) => {
      const old = isWorkSteady && kept.get(user.key);
      if (old) return [user.key, old];
      const joined = (direction: Direction): number => {
        const factor = user.countedMix[direction].iops / user.mix[direction].iops;
        return factor >= 1.5 && Number.isFinite(factor) && !isBulk ? factor : 1;
      };
      // Until the kernel has split one of its requests, bytes hold it more finely, and the next step is only a backstop.
      const isBackstop = (d: Direction): boolean => pieceBytes[d] > 0 && !user.isSplit;
      const iops = inEachDirection((d) =>
        isBackstop(d)
          ? IOPS_STEP * Math.ceil(exact[d].iops / IOPS_STEP)
          : inSteps(d, exact[d].iops * joined(d), pieceBytes[d] > 0),
      );
      // Where the nearest step is too high, the bytes have to bind after all.
      const isHeldByPieces = inEachDirection(
        (d) => pieceBytes[d] > 0 && user.isSplit && (isProbing || iops[d] <= (1 + NEARLY) * exact[d].iops),
      );
      const allowed = inEachDirection((d) => ({ ...exact[d], iops: iops[d] / joined(d) }));
      const limit = inEachDirection((d) => ({
        iops: Math.ceil(iops[d]),
        throughputBytes: Math.ceil(exact[d].throughputBytes * (isHeldByPieces[d] ? SLACK : 1)),
      }));
      return [user.key, { exact, allowed, limit, isHeldByPieces, isSplit: user.isSplit }];
    }),
  );
}
