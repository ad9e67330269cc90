/* One run of a world, and what each party got in it. */
import { costSeconds } from './devices.js';
import { Node } from './node.js';
import { startStream, type PartySpec } from './parties.js';
import { seeded } from './random.js';
import type { World } from './world.js';

/** Whatever sets the node's lines: ioqos, or a fixed setting. It is called before any pod exists. */
export type Controller<Result = unknown> = (node: Node) => () => Result;

export type Outcome = {
  /** The bytes of each of its streams, and the seconds of the disk that all of them took. */
  bytes: number[];
  diskSeconds: number;
  count: number;
  meanMs: number;
  worstMs: number;
  /** Over the whole run, and from `SETTLED_SECONDS` on. */
  p99Ms: number;
  settledP99Ms: number;
  /** For each second: the disk's seconds that it took, its longest wait, all its waiting, and the requests that ended. */
  timeline: Record<'diskSeconds' | 'worstMs' | 'waitedMs' | 'counts', number[]>;
  /** For each second: how long it waited for any request, however many overlapped. */
  blockedMs: number[];
};

export type Run<Result = unknown> = { parties: Record<string, Outcome>; diskSeconds: number; result: Result };

/** The last hog has started by then, and a few seconds have passed. */
export const SETTLED_SECONDS = 15;

function p99(latenciesMs: number[]): number {
  return Float32Array.from(latenciesMs).sort()[Math.floor(0.99 * (latenciesMs.length - 1))] ?? 0;
}

function addSpan(msBySecond: number[], fromMs: number, toMs: number): number[] {
  for (let second = Math.max(0, Math.floor(fromMs / 1000)); 1000 * second < toMs; second++)
    msBySecond[second] += Math.min(toMs, 1000 * (second + 1)) - Math.max(fromMs, 1000 * second);
  return msBySecond;
}

export function startParty(node: Node, spec: PartySpec, index: number): () => Outcome {
  const { world, clock } = node;
  const bytes = spec.streams.map(() => 0);
  const latenciesMs: number[] = [];
  const series = (): number[] => Array(world.seconds + 1).fill(0);
  const timeline = { diskSeconds: series(), worstMs: series(), waitedMs: series(), counts: series() };
  const blocked: [fromMs: number, toMs: number][] = [];
  let settledFrom: number | undefined;
  clock.after(1000 * SETTLED_SECONDS, () => (settledFrom = latenciesMs.length));
  clock.after(1000 * spec.startSeconds, () => {
    const cgroup = node.addCgroup(spec.id, spec.diskIndex ?? 0, spec.terms);
    const isOver = () => clock.nowMs >= 1000 * (spec.stopSeconds ?? Infinity);
    spec.streams.forEach((stream, streamIndex) => {
      const record = {
        io(isWrite: boolean, size: number) {
          const pieces = Math.ceil(size / world.kernel.splitBytes);
          bytes[streamIndex] += size;
          timeline.diskSeconds[Math.floor(clock.nowMs / 1000)] +=
            pieces * costSeconds(world.disk, isWrite, size / pieces);
        },
        latency(ms: number) {
          if (streamIndex > 0) return;
          const second = Math.floor(clock.nowMs / 1000);
          latenciesMs.push(ms);
          timeline.counts[second]++;
          addSpan(timeline.waitedMs, clock.nowMs - ms, clock.nowMs);
          let fromMs = clock.nowMs - ms;
          while (blocked.at(-1)?.[1] >= fromMs) fromMs = Math.min(fromMs, blocked.pop()[0]);
          blocked.push([fromMs, clock.nowMs]);
          if (ms > timeline.worstMs[second]) timeline.worstMs[second] = ms;
        },
      };
      startStream({ node, spec, cgroup, record, isOver, random: seeded(world.seed, index, streamIndex) }, stream);
    });
  });
  return () => ({
    bytes,
    diskSeconds: timeline.diskSeconds.reduce((sum, seconds) => sum + seconds),
    count: latenciesMs.length,
    meanMs: latenciesMs.reduce((sum, ms) => sum + ms, 0) / Math.max(1, latenciesMs.length),
    worstMs: Math.max(...timeline.worstMs),
    p99Ms: p99(latenciesMs),
    settledP99Ms: p99(latenciesMs.slice(settledFrom)),
    timeline,
    blockedMs: blocked.reduce((all, span) => addSpan(all, ...span), series()),
  });
}

/** With `only`, that party is alone. */
export function runWorld<Result>(world: World, controller?: Controller<Result>, only?: string): Run<Result> {
  const node = new Node(world);
  const finish = controller?.(node);
  const started = world.parties.flatMap((spec, index) =>
    only === undefined || spec.id === only ? [[spec.id, startParty(node, spec, index)] as const] : [],
  );
  node.clock.runUntil(1000 * world.seconds);
  const parties = Object.fromEntries(started.map(([id, outcome]) => [id, outcome()]));
  const diskSeconds = Object.values(parties).reduce((sum, each) => sum + each.diskSeconds, 0);
  return { parties, diskSeconds, result: finish?.() };
}
