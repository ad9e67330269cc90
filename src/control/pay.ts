import { ALWAYS } from './awaited.js';
import { loadOf, type Ceilings } from './ceilings.js';
import { missesGoal } from './contention.js';
import { BACKLOG_MS } from './drain.js';
import type { Estimate } from './estimate.js';
import { lightOnes } from './greed.js';
import { mayBeSilent } from './hold.js';
import type { Hold } from './hold-state.js';
import { journalCharge } from './journal.js';
import { TOP_HEAT, VICTIM_LOSS } from './model.js';
import { QUEUED_RATIO } from './queue.js';
import { smooth, totalIops } from './rates.js';
import type { Scene } from './scene.js';
import type { Plateau } from './slow-answers.js';
import { askedToGoFirst, type User } from './users.js';

/* How hard a hold holds, and whether that pays. */

/** The least of the disk that stays in use while hogs press: as a rule, beside writeback, and for a latency goal. */
const LEAST_USE = { usual: 0.91, writeback: 0.72, goal: 0.5 };
const COOLING_PER_SECOND = 0.06;
const MAKE_UP = { belowUse: 0.88, memorySeconds: 3, perSecond: 0.5, most: 0.4, fullFactor: 4 };
/** A shorter wait is not worth io.cost, which stops the disk for each new model, and so twice in every probe. */
const LEAST_DELAY_MS = 1.5;
export const UNPAID_SECONDS = 3;
/** Among many victims, one always seems to have gained by chance. So this part of them must. */
const GAINING = 1 / 3;

/** A busy database has dirty pages too, but its load is its reads. */
const isWritingBack = ({ unwrittenBytes, lasting }: User): boolean =>
  unwrittenBytes !== undefined && lasting.write.throughputBytes >= lasting.read.throughputBytes;

export const hasWriteback = ({ hogs }: Hold, { users }: Scene): boolean =>
  users.some((user) => hogs.get(user.key)?.readsFreely === false && isWritingBack(user));

/**
 * For a window in which hogs press. Drains, the steps of io.max and a short queue all cost work that no budget shows,
 * so what the disk lacks of its usual use is handed out on top. Beside writeback, a goal or the foreground, it
 * is meant to do less.
 */
export function makeUpUse(hold: Hold, scene: Scene, ceilings: Ceilings): Hold {
  const { seconds, users, usage } = scene;
  const load = loadOf(usage, ceilings);
  const used = smooth(hold.used, load, seconds, MAKE_UP.memorySeconds);
  // What was lost earlier cannot be made up on a disk that is full now.
  const lack = Math.min(MAKE_UP.belowUse - used, MAKE_UP.fullFactor * (TOP_HEAT - load));
  const isWaived = hasWriteback(hold, scene) || users.some(askedToGoFirst);
  const makeUp = isWaived ? 0 : hold.makeUp + MAKE_UP.perSecond * lack * seconds;
  return { ...hold, used, makeUp: Math.max(0, Math.min(MAKE_UP.most, makeUp)) };
}

/** A brake must pay: victims that still wait cool the disk, and a hold that does not help them runs up a debt. */
export function weigh(
  hold: Hold,
  scene: Scene,
  estimate: Estimate,
  isPressed: boolean,
  plateau: Plateau | undefined,
): Hold {
  const [{ seconds, users }, { ceilings, mean }] = [scene, estimate];
  const victims = users.filter(({ key }) => hold.victims.has(key));
  const hogs = users.filter(({ key }) => hold.hogs.has(key));
  const hasDirtyPages = hogs.some(({ dirtyBytes }) => dirtyBytes > 0);
  const hasStood =
    scene.stands && (plateau?.seconds ?? 0) >= UNPAID_SECONDS && QUEUED_RATIO * scene.excessMs > hold.longestQueueMs;
  const hasGained = (user: User): boolean => {
    const { waitMs = 0, iops = 0, wasDeep = false, delivered } = hold.victims.get(user.key) ?? {};
    // To wait less than a flush would take is no gain between flushes. Nor is it where a wait outlasts the brakes, since
    // only the flush itself can show whether that disk is full, or slow to answer.
    if (!delivered && (hasStood || (user.losing >= ALWAYS && !hasDirtyPages))) return false;
    // A higher rate at the same wait is chance.
    const doesMore = wasDeep && totalIops(user.mean) > 1.1 * iops + 1;
    return user.meanWaitMs < (doesMore ? 0.9 : 0.75) * waitMs;
  };
  // A brake cannot take back the writes that the disk already has.
  const isBehindFlush =
    scene.stands && scene.excessMs > BACKLOG_MS && hogs.some(({ unwrittenBytes = 0 }) => unwrittenBytes > 0);
  if (isBehindFlush && !hold.hasDrained) return hold;

  const light = lightOnes(victims, scene, estimate, journalCharge(scene, hold));
  const isGoalMissed = victims.some((user) => missesGoal(user, scene));
  const isLosing = isGoalMissed || light.some(({ waiting }) => waiting >= 2 * VICTIM_LOSS);
  const isDelayed = isLosing || light.some(({ waitMs }) => waitMs >= Math.max(LEAST_DELAY_MS, scene.unloadedMs));
  const isTelling = isPressed && light.some(({ usage }) => totalIops(usage) > 0);
  const delayedSeconds = Math.max(
    Math.min(0, hold.delayedSeconds + seconds),
    hold.delayedSeconds + (isDelayed ? seconds : isTelling ? -seconds / 2 : 0),
  );

  const least = LEAST_USE[isGoalMissed ? 'goal' : hasWriteback(hold, scene) ? 'writeback' : 'usual'];
  const spare = Math.max(loadOf(mean, ceilings), loadOf(scene.usage, ceilings) - 0.1) - least;
  const cooling =
    isPressed && (spare < 0 || (isLosing && delayedSeconds >= 1))
      ? Math.max(-COOLING_PER_SECOND, Math.min(COOLING_PER_SECOND, spare))
      : 0;
  const pays = victims.filter(hasGained).length >= Math.max(1, GAINING * victims.length);
  const isCostly = isPressed || isBehindFlush || (hasStood && hasDirtyPages);
  const debt = !isCostly ? 0 : pays && !isBehindFlush ? -0.5 : 1;
  const usually = (mean: number, value: number): number => smooth(mean, value, isPressed ? seconds : 0, 1);
  return {
    ...hold,
    heat: Math.min(TOP_HEAT, Math.max(least - COOLING_PER_SECOND, hold.heat - cooling * seconds)),
    usual: {
      excessMs: usually(hold.usual.excessMs, scene.excessMs),
      busyFraction: usually(hold.usual.busyFraction, scene.busyFraction),
      load: usually(hold.usual.load, loadOf(scene.usage, ceilings)),
    },
    probes: {
      ...hold.probes,
      restedMs: hold.probes.restedMs + (isPressed || mayBeSilent(hold, scene) ? 0 : 1000 * seconds),
    },
    delayedSeconds: Math.min(UNPAID_SECONDS, delayedSeconds),
    unpaidSeconds: Math.max(0, hold.unpaidSeconds + debt * seconds),
    hasDrained: hold.hasDrained || !scene.stands,
  };
}
