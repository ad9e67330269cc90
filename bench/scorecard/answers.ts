/* Scores what `why` would say of a world against what happened in it. The agent only observes, so the two are of one run. */
import { delayedSeconds, lostSeconds, mainCause, noFigures, addFigures } from '../../src/account/lost-time.js';
import { ITSELF } from '../../src/account/parties.js';
import { DISK_ITSELF } from '../../src/control/model.js';
import { ioqos } from './agent.js';
import { runWorld, type Outcome, type Run } from './run.js';
import type { World } from './world.js';

export type AnswerScore = {
  /** Both are of the light party that lost most, and undefined when that is no victim. */
  isCauseRight: boolean | undefined;
  isTimeRight: boolean | undefined;
  accusesFalsely: boolean;
  detail: string | undefined;
};

/** Pods that take turns are one workload. */
const workloadOf = (id: string) => id.split('/')[0];

/** The part of each second in which a party waited longer than `aloneMs` for each request. */
const lossesOf = ({ timeline, blockedMs }: Outcome, aloneMs: number) =>
  timeline.waitedMs.map(
    (ms, second) => Math.min(blockedMs[second], Math.max(0, ms - timeline.counts[second] * aloneMs)) / 1000,
  );

/** The seconds that a party lost, by who had the disk then. What it would have lost alone too is the disk's. */
function truthOf(world: World, run: Run, id: string): Map<string, number> {
  const healthyMs = runWorld({ ...world, speeds: [] }, undefined, id).parties[id].meanMs;
  const aloneLosses = lossesOf(runWorld(world, undefined, id).parties[id], healthyMs);
  const truth = new Map<string, number>();
  const add = (cause: string, seconds: number) => truth.set(cause, (truth.get(cause) ?? 0) + seconds);
  const others = Object.entries(run.parties).filter(([other]) => other !== id);
  lossesOf(run.parties[id], healthyMs).forEach((lost, second) => {
    const taken = others.reduce((sum, [, { timeline }]) => sum + timeline.diskSeconds[second], 0);
    const own = taken > 0 ? Math.min(lost, aloneLosses[second]) : lost;
    add(DISK_ITSELF, own);
    if (taken > 0)
      for (const [other, { timeline }] of others) add(other, ((lost - own) * timeline.diskSeconds[second]) / taken);
  });
  return truth;
}

export function scoreAnswers(world: World): AnswerScore {
  const run = runWorld(world, ioqos({ facts: { enforced: false, canPace: false }, lends: false }));
  const scores = world.parties.flatMap(({ id, isLight }) => {
    if (!isLight) return [];
    const truth = truthOf(world, run, id);
    const trueSeconds = [...truth.values()].reduce((sum, seconds) => sum + seconds, 0);
    const told = run.result
      .flatMap(({ lost }) => lost.filter((each) => each.id === id))
      .reduce(
        (sum, lost) => addFigures(sum, lost, 1, (cause) => (cause === id ? ITSELF : workloadOf(cause))),
        noFigures(),
      );
    const cause = mainCause(told, lostSeconds(told) / world.seconds);
    const blamedSeconds = truth.get(cause?.kind === 'disk' ? DISK_ITSELF : cause?.id) ?? 0;
    return {
      trueSeconds,
      text: `${id} lost ${trueSeconds.toFixed(1)} s, most to ${[...truth].sort((a, b) => b[1] - a[1])[0][0]}; told ${delayedSeconds(told).toFixed(1)} s, and ${cause?.id ?? cause?.kind}`,
      // Of several hogs that did about as much, any is right.
      isCauseRight: blamedSeconds >= 0.8 * Math.max(...truth.values()),
      isTimeRight: Math.abs(delayedSeconds(told) / trueSeconds - 1) <= 0.25,
      accusesFalsely:
        cause?.kind === 'party' && blamedSeconds < Math.max(0.25 * Math.max(...truth.values()), 0.01 * world.seconds),
    };
  });
  const [worst] = scores
    .filter(({ trueSeconds }) => trueSeconds >= 0.05 * world.seconds)
    .sort((a, b) => b.trueSeconds - a.trueSeconds);
  return {
    isCauseRight: worst?.isCauseRight,
    isTimeRight: worst?.isTimeRight,
    detail: (scores.find(({ accusesFalsely }) => accusesFalsely) ?? worst)?.text,
    accusesFalsely: scores.some(({ accusesFalsely }) => accusesFalsely),
  };
}
