/* The two verdicts on a world. */
import { fixedSettings } from './fixed.js';
import type { PartySpec } from './parties.js';
import { runWorld, type Outcome, type Run } from './run.js';
import type { World } from './world.js';

const VICTIM_LOSS = 0.05;
/** A busy party is a victim too, when it gets less than this part of what the heaviest one gets. */
const CROWDED = 0.67;

/** All that does not depend on ioqos. */
export type Baseline = {
  uncontrolled: Run;
  alone: Record<string, Outcome>;
  /** The seconds that each light party lost to others. */
  lostSeconds: Record<string, number>;
  victims: string[];
  crowded: string[];
  /** The runs under fixed settings. Each is made only when a verdict depends on it. */
  fixed?: Run[];
};

export type Verdict = {
  /** Each says what went wrong. `ratio` is how far it is beyond its bound. */
  harms: { text: string; ratio: number }[];
  /** The same bounds, for the light parties that are no victims in a world that has one. It is no part of the verdict. */
  bystanderHarms: Verdict['harms'];
  /** The same again for the victims, whose p99 rises when a stall that it did not show becomes many short waits. */
  victimTailHarms: Verdict['harms'];
  /** Undefined in a world with no light victim. */
  misses: { text: string; ratio: number; isHalved: boolean }[] | undefined;
};

const activeSeconds = ({ startSeconds, stopSeconds }: PartySpec, world: World) =>
  (stopSeconds ?? world.seconds) - startSeconds;

export function baselineOf(world: World): Baseline {
  const uncontrolled = runWorld(world);
  const light = world.parties.filter(({ isLight }) => isLight);
  const alone = Object.fromEntries(light.map(({ id }) => [id, runWorld(world, undefined, id).parties[id]]));
  const lostSeconds = Object.fromEntries(
    light.map(({ id }) => {
      const { count, meanMs, timeline } = uncontrolled.parties[id];
      const waitingSeconds = timeline.worstMs.reduce((sum, ms) => sum + (ms > 0 ? Math.max(1, ms / 1000) : 0), 0);
      return [id, Math.min(waitingSeconds, (count * Math.max(0, meanMs - alone[id].meanMs)) / 1000)];
    }),
  );
  const victims = light
    .filter((spec) => lostSeconds[spec.id] / activeSeconds(spec, world) >= VICTIM_LOSS)
    .map(({ id }) => id);

  // Seconds in which two busy parties were at work, and one got much less of the disk.
  const busy = world.parties
    .filter(({ isLight }) => !isLight)
    .map(({ id }) => [id, uncontrolled.parties[id].timeline] as const);
  const isCrowded = ([id, own]: (typeof busy)[number]) =>
    own.diskSeconds.filter((seconds, second) =>
      busy.some(
        ([other, { diskSeconds }]) =>
          other !== id && diskSeconds[second] > 0.1 && seconds > 0 && seconds < CROWDED * diskSeconds[second],
      ),
    ).length >=
    VICTIM_LOSS * world.seconds;
  return { uncontrolled, alone, lostSeconds, victims, crowded: busy.filter(isCrowded).map(([id]) => id) };
}

const ms = (value: number) => `${value.toPrecision(3)} ms`;
const percent = (fraction: number) => `${Math.round(100 * fraction)}%`;

function harmTo({ id, kind }: PartySpec, without: Outcome, got: Outcome): Verdict['harms'] {
  // One request more or less is where the run happened to end.
  const slack = 1 + 1 / Math.max(1, without.count);
  const rate = Math.min(...without.bytes.map((bytes, index) => (bytes > 0 ? got.bytes[index] / bytes : 1)));
  return [
    { text: `${id} (${kind}) kept ${percent(rate)} of its rate`, ratio: 0.95 / (rate * slack) },
    {
      text: `${id} (${kind}): p99 ${ms(without.p99Ms)} -> ${ms(got.p99Ms)}`,
      ratio: got.p99Ms / (1.25 * without.p99Ms + 1),
    },
  ];
}

/** A victim is worse off when it does less, or waits longer for each request. */
function harmToVictim(spec: PartySpec, without: Outcome, got: Outcome): Verdict['harms'] {
  const text = `${spec.id} (${spec.kind}): its mean latency went from ${ms(without.meanMs)} to ${ms(got.meanMs)}`;
  return [harmTo(spec, without, got)[0], { text, ratio: got.meanMs / (1.05 * without.meanMs) }];
}

const leastWork = ({ parties }: World) =>
  parties.some(({ streams }) => streams.some(({ type }) => type === 'buffered' || type === 'flood')) ? 0.6 : 0.8;

export function judge(world: World, baseline: Baseline, run: Run): Verdict {
  const { uncontrolled, alone, victims, crowded } = baseline;
  const hasVictim = victims.length + crowded.length > 0;
  const work = (other: Run) => other.diskSeconds / uncontrolled.diskSeconds;
  const harms = [
    ...world.parties
      .filter(({ id }) => victims.includes(id) || !hasVictim)
      .flatMap((spec) =>
        (hasVictim ? harmToVictim : harmTo)(spec, uncontrolled.parties[spec.id], run.parties[spec.id]),
      ),
    ...(hasVictim
      ? [{ text: `the disk did ${percent(work(run))} of its work`, ratio: leastWork(world) / work(run) }]
      : []),
  ];
  const misses = victims.flatMap((id) => {
    const gotMs = run.parties[id].settledP99Ms;
    if (gotMs <= 2 * alone[id].settledP99Ms) return [];
    const fixed = (baseline.fixed ??= []);
    let bestMs = uncontrolled.parties[id].settledP99Ms;
    for (const [index, setting] of fixedSettings(world, alone).entries()) {
      // One setting that does this much better settles it.
      if (gotMs > 1.25 * bestMs) break;
      fixed[index] ??= runWorld(world, setting);
      if (work(fixed[index]) >= leastWork(world)) bestMs = Math.min(bestMs, fixed[index].parties[id].settledP99Ms);
    }
    const { kind } = world.parties.find((spec) => spec.id === id);
    const figures = `alone ${ms(alone[id].settledP99Ms)}, fixed setting ${ms(bestMs)}, no control ${ms(uncontrolled.parties[id].settledP99Ms)}`;
    return [
      {
        text: `${id} (${kind}): p99 ${ms(gotMs)}; ${figures}`,
        ratio: gotMs / Math.max(2 * alone[id].settledP99Ms, 1.25 * bestMs),
        isHalved: 2 * gotMs <= uncontrolled.parties[id].settledP99Ms,
      },
    ];
  });
  const beyond = <Fault extends { ratio: number }>(found: Fault[]) =>
    found.filter(({ ratio }) => ratio > 1).sort((a, b) => b.ratio - a.ratio);
  const lightHarms = (areVictims: boolean) =>
    beyond(
      world.parties
        .filter(({ id, isLight }) => hasVictim && isLight && victims.includes(id) === areVictims)
        .flatMap((spec) => harmTo(spec, uncontrolled.parties[spec.id], run.parties[spec.id])),
    );
  const [bystanderHarms, victimTailHarms] = [lightHarms(false), lightHarms(true)];
  return {
    harms: beyond(harms),
    bystanderHarms,
    victimTailHarms,
    misses: victims.length > 0 ? beyond(misses) : undefined,
  };
}
