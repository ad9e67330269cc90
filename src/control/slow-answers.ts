import { addIo, NO_IO, scaleIo, type IoRate } from '../lib/disk/io.js';
import { maxIo } from './ceilings.js';
import { MEASURES, totalIops } from './rates.js';
import type { Scene } from './scene.js';

/*
 * A disk with a queue does as much as ever until that has gone. So one that does less at the same latency has no queue.
 * It is slow to answer, as a struggling storage backend is, and no brake can help anybody there.
 */

/** A period in which a queue has seemed to stand, at about the same latency. */
export interface Plateau {
  seconds: number;
  firstLatencyMs: number;
  /** Lately: the disk's work, and the requests in flight. */
  work: IoRate;
  depth: number;
  peak: IoRate;
  /** For how long the work has been well below its peak, and when that was last long enough to tell. */
  lessSeconds: number;
  provenMs: number;
}

/** A latency within this factor is the same, and work below this part is less. */
const [SAME, LESS] = [1.3, 0.7];
/** A slow disk serves requests in lumps, so the means also cover this many latencies. */
const [MEMORY_SECONDS, MEMORY_LATENCIES] = [0.5, 3];
const TRUSTED_MS = 60_000;

const FRESH: Plateau = {
  seconds: 0,
  firstLatencyMs: 0,
  work: NO_IO,
  depth: 0,
  peak: NO_IO,
  lessSeconds: 0,
  provenMs: -Infinity,
};

export function advancePlateau(last: Plateau | undefined, scene: Scene): Plateau | undefined {
  const { nowMs, usage, stands, queued } = scene;
  const hasIo = totalIops(usage) > 0;
  if (!stands || (!last && !hasIo)) return hasIo && queued.length === 0 ? undefined : last;
  const before = last ?? FRESH;
  const seconds = before.seconds + scene.seconds;
  const memorySeconds = Math.max(MEMORY_SECONDS, (MEMORY_LATENCIES * before.firstLatencyMs) / 1000);
  const part = Math.max(scene.seconds / seconds, 1 - Math.exp(-scene.seconds / memorySeconds));
  const work = addIo(scaleIo(before.work, 1 - part), scaleIo(addIo(usage.read, usage.write), part));
  const depth = before.depth + part * ((totalIops(usage) * scene.latencyMs) / 1000 - before.depth);
  const latencyMs = (1000 * depth) / work.iops;
  const next = { ...before, seconds, work, depth };
  if (before.seconds < memorySeconds) return { ...next, firstLatencyMs: latencyMs, peak: work };
  if (!(Math.abs(Math.log(latencyMs / before.firstLatencyMs)) < Math.log(SAME))) return undefined;

  const peak = maxIo(before.peak, work);
  const isLess = MEASURES.every((measure) => work[measure] < LESS * peak[measure]);
  const lessSeconds = isLess ? before.lessSeconds + scene.seconds : 0;
  return { ...next, peak, lessSeconds, provenMs: lessSeconds >= memorySeconds ? nowMs : before.provenMs };
}

export const isSlowToAnswer = (plateau: Plateau | undefined, nowMs: number): boolean =>
  plateau !== undefined && nowMs - plateau.provenMs < TRUSTED_MS;
