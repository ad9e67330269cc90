import { addIo, NO_IO, scaleIo, type IoRate } from '../lib/disk/io.js';
import { maxIo } from './ceilings.js';
import { MEASURES, totalIops } from './rates.js';
import type { Scene } from './scene.js';

/*
 * A disk with a queue does as much as ever until that has gone. So one that does less behind our brakes, at the same
 * latency, has no queue. It is slow to answer, as a struggling storage backend is, and no brake can help anybody there.
 */

/** A period in which a queue has seemed to stand, at about the same latency. */
export interface Plateau {
  seconds: number;
  firstLatencyMs: number;
  /** Lately: the disk's work, and the requests in flight. */
  work: IoRate;
  depth: number;
  peak: IoRate;
  /** For how long the mean work has been less than its peak, and that of each window far less, as in a drain. */
  lessSeconds: number;
  farLessSeconds: number;
  /** When either had lasted long enough to show that the disk is slow to answer. */
  provenMs: number | undefined;
}

/** A latency within this factor is the same. */
const SAME = 1.3;
const [LESS, FAR_LESS] = [0.7, 0.4];
/** A slow disk serves requests in lumps, so the means also cover this many latencies. */
const [MEMORY_SECONDS, MEMORY_LATENCIES] = [0.5, 3];
/** One window may be the end of a real queue. */
const TWO_WINDOWS_SECONDS = 0.15;
const TRUSTED_MS = 60_000;

const FRESH: Plateau = {
  seconds: 0,
  firstLatencyMs: 0,
  work: NO_IO,
  depth: 0,
  peak: NO_IO,
  lessSeconds: 0,
  farLessSeconds: 0,
  provenMs: undefined,
};

export function advancePlateau(last: Plateau | undefined, scene: Scene, hasBrakes: boolean): Plateau | undefined {
  const { nowMs, usage, stands, queued } = scene;
  const hasIo = totalIops(usage) > 0;
  if (nowMs - (last?.provenMs ?? nowMs) >= TRUSTED_MS || (hasIo && queued.length === 0)) return undefined;
  if (!stands || (!last && !hasIo)) return last && { ...last, farLessSeconds: 0 };
  const before = last ?? FRESH;
  const seconds = before.seconds + scene.seconds;
  const lumpSeconds = (MEMORY_LATENCIES * before.firstLatencyMs) / 1000;
  const memorySeconds = Math.max(MEMORY_SECONDS, lumpSeconds);
  const part = Math.max(scene.seconds / seconds, 1 - Math.exp(-scene.seconds / memorySeconds));
  const now = addIo(usage.read, usage.write);
  const work = addIo(scaleIo(before.work, 1 - part), scaleIo(now, part));
  const depth = before.depth + part * ((now.iops * scene.latencyMs) / 1000 - before.depth);
  const latencyMs = (1000 * depth) / work.iops;
  const next = { ...before, seconds, work, depth };
  if (before.seconds < memorySeconds) return { ...next, firstLatencyMs: latencyMs, peak: work };
  const isSame = (ms: number): boolean => Math.abs(Math.log(ms / before.firstLatencyMs)) < Math.log(SAME);
  if (!isSame(latencyMs)) return undefined;

  const peak = maxIo(before.peak, work);
  const isBelow = (rate: IoRate, fraction: number): boolean =>
    hasBrakes && MEASURES.every((measure) => rate[measure] < fraction * peak[measure]);
  const lessSeconds = isBelow(work, LESS) ? before.lessSeconds + scene.seconds : 0;
  const farLessSeconds = isBelow(now, FAR_LESS) && isSame(scene.latencyMs) ? before.farLessSeconds + scene.seconds : 0;
  const isProven = lessSeconds >= memorySeconds || farLessSeconds >= Math.max(TWO_WINDOWS_SECONDS, lumpSeconds);
  return { ...next, peak, lessSeconds, farLessSeconds, provenMs: before.provenMs ?? (isProven ? nowMs : undefined) };
}
