// Runs the governor in simulated worlds, and counts those in which it does no harm and those in which it protects.
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { InputError, messageOf } from '../src/base/errors.js';
import { ioqos } from './scorecard/agent.js';
import { scoreAnswers } from './scorecard/answers.js';
import { baselineOf, judge } from './scorecard/judge.js';
import { plot } from './scorecard/plot.js';
import { describe, reportText, totalsOf, type Score } from './scorecard/report.js';
import { runWorld } from './scorecard/run.js';
import { readTrace } from './scorecard/trace.js';
import { inWorkers, isWorker, serve } from './scorecard/workers.js';
import { drawWorld } from './scorecard/world.js';

const USAGE =
  'npm run bench:scorecard -- [--seed N] [--worlds N] [--trace FILE] [--answers] [--json] [--replay N [--plot FILE]]';

function readOptions() {
  const [text, flag] = [{ type: 'string' }, { type: 'boolean' }] as const;
  try {
    return parseArgs({
      options: { seed: text, worlds: text, trace: text, replay: text, plot: text, answers: flag, json: flag },
    }).values;
  } catch (error) {
    throw new InputError(`${messageOf(error)}\nUsage: ${USAGE}`);
  }
}

function wholeNumber(name: string, given: string, least: number): number {
  if (/^\d{1,9}$/.test(given) && Number(given) >= least) return Number(given);
  throw new InputError(`--${name} takes a whole number from ${least} to 999999999, not ${JSON.stringify(given)}`);
}

async function main() {
  const options = readOptions();
  const seed = wholeNumber('seed', options.seed ?? '1', 0);
  const count = wholeNumber('worlds', options.worlds ?? '200', 1);
  const trace = options.trace === undefined ? undefined : readTrace(options.trace);
  if (options.plot !== undefined && options.replay === undefined)
    throw new InputError('--plot draws one world; name it with --replay N');
  const indexes = options.replay === undefined ? [...Array(count).keys()] : [wholeNumber('replay', options.replay, 0)];

  function scoreOf(index: number): Omit<Score, 'index' | 'world'> {
    const world = drawWorld(seed, index, trace);
    const [baseline, run] = [baselineOf(world), runWorld(world, ioqos())];
    if (options.plot !== undefined) writeFileSync(options.plot, plot(world, [baseline.uncontrolled, run]));
    return { verdict: judge(world, baseline, run), answers: options.answers ? scoreAnswers(world) : undefined };
  }
  if (isWorker) return serve(scoreOf);
  const results = await inWorkers<ReturnType<typeof scoreOf>>(indexes);
  const scores = indexes.map((index): Score => ({
    index,
    world: drawWorld(seed, index, trace),
    ...results.get(index),
  }));
  if (options.json) return JSON.stringify({ seed, ...totalsOf(scores) });
  if (options.replay === undefined) {
    const traceFlag = trace ? ` --trace '${options.trace.replaceAll("'", "'\\''")}'` : '';
    return reportText(
      scores,
      (index) => `npm run bench:scorecard -- --seed ${seed}${traceFlag} --replay ${index} --plot world.svg`,
    );
  }
  const [{ world, verdict, answers }] = scores;
  const faults = [
    ...verdict.harms.map(({ text }) => `Harm: ${text}`),
    ...(verdict.misses ?? []).map(({ text }) => `Not protected: ${text}`),
  ];
  return [
    describe(world),
    ...(answers?.detail ? [`why: ${answers.detail}`] : []),
    ...(faults.length > 0 ? faults : [verdict.misses ? 'Harmless and protected.' : 'Harmless.']),
  ].join('\n');
}

try {
  const text = await main();
  if (text) console.log(text);
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
