import { REFERENCE_BLOCK_BYTES, type ReadWriteRatio } from './capacity.js';
import type { CostModel, CostQos } from './cost-model.js';
import type { IoRate } from './io.js';
import { KIB } from '../quantity.js';

const PAGE_BYTES = 4 * KIB;

/** What a disk delivers in one direction with a deep queue, in IOPS. */
export interface DirectionMeasurements {
  random4k: number;
  random16k: number;
  random128k: number;
  sequential16k: number;
  /** The mean time of a lone 16K request. */
  latencyMicros: number;
}

export interface DiskMeasurements {
  read: DirectionMeasurements;
  write: DirectionMeasurements;
  /** 16K random IOPS, half reads and half writes. */
  mixed16k: number;
}

/** Random IOPS by request size. */
export type SizeCurve = Pick<DirectionMeasurements, 'random4k' | 'random16k' | 'random128k'>;

export interface DiskFit {
  curves: { read: SizeCurve; write: SizeCurve };
  capacity: IoRate;
  readWriteRatio: ReadWriteRatio;
  costModel: CostModel;
  costQos: CostQos;
}

interface DirectionFit {
  bps: number;
  seqiops: number;
  randiops: number;
  /** What the disk delivers over what the model predicts, at each size. */
  ratios: number[];
  targetMicros: number;
}

/** Just under what the disk delivers, so that requests queue in io.cost, which is fair, and not in the disk. */
const MAX_RATE = 0.98;
/** The rate must be able to fall below the disk's worst ratio, or a queue there could never drain. */
const MIN_RATE_MARGIN = 0.9;
const LATENCY_TARGET_FACTOR = 5;
const MIN_LATENCY_TARGET_MICROS = 2000;

const percent = (fraction: number): number => Math.max(1, Math.min(10000, Math.round(fraction * 100)));

/**
 * The kernel charges a base plus a price for each page. That line is made exact at 16K. A disk with separate IOPS and
 * throughput ceilings is not a line, so the slope is the one that is equally wrong at 4K and at 128K.
 */
function fitDirection(measured: DirectionMeasurements): DirectionFit {
  const [seconds4k, seconds16k, seconds128k] = [1 / measured.random4k, 1 / measured.random16k, 1 / measured.random128k];
  const balanced = (seconds16k * (seconds128k - seconds4k)) / (3 * seconds128k + 28 * seconds4k);
  // Neither price may be negative, and a sequential request pays for its four pages too.
  const pageSeconds = Math.max(seconds16k / 1000, Math.min(balanced, seconds16k / 4, 1 / measured.sequential16k / 4));
  const predicted = (pages: number): number => seconds16k + (pages - 4) * pageSeconds;
  return {
    bps: Math.round(PAGE_BYTES / pageSeconds),
    seqiops: Math.max(1, Math.round(1 / Math.max(pageSeconds, 1 / measured.sequential16k - 3 * pageSeconds))),
    randiops: Math.max(1, Math.round(1 / predicted(1))),
    ratios: [predicted(1) / seconds4k, 1, predicted(32) / seconds128k],
    targetMicros: Math.round(
      Math.max(MIN_LATENCY_TARGET_MICROS, LATENCY_TARGET_FACTOR * Math.max(measured.latencyMicros, seconds16k * 1e6)),
    ),
  };
}

/** Capacity, cost model and QoS from what fio measured. */
export function fitDisk(measurements: DiskMeasurements): DiskFit {
  const figures = [
    measurements.mixed16k,
    ...Object.values(measurements.read),
    ...Object.values(measurements.write),
  ] as number[];
  if (!figures.every((figure) => Number.isFinite(figure) && figure > 0))
    throw new RangeError('every measurement must be a positive number');
  const [read, write] = [fitDirection(measurements.read), fitDirection(measurements.write)];
  const ratios = [...read.ratios, ...write.ratios];
  const curve = ({ random4k, random16k, random128k }: SizeCurve): SizeCurve => ({ random4k, random16k, random128k });
  const iops = Math.max(1, Math.round(measurements.mixed16k));
  return {
    curves: { read: curve(measurements.read), write: curve(measurements.write) },
    capacity: { iops, throughputBytes: iops * REFERENCE_BLOCK_BYTES },
    readWriteRatio: {
      iops: measurements.read.random16k / measurements.write.random16k,
      throughput: measurements.read.random128k / measurements.write.random128k,
    },
    costModel: {
      rbps: read.bps,
      rseqiops: read.seqiops,
      rrandiops: read.randiops,
      wbps: write.bps,
      wseqiops: write.seqiops,
      wrandiops: write.randiops,
    },
    costQos: {
      rpct: 95,
      rlat: read.targetMicros,
      wpct: 95,
      wlat: write.targetMicros,
      min: percent(Math.min(...ratios) * MIN_RATE_MARGIN),
      max: percent(MAX_RATE),
    },
  };
}

/** Requests that a disk completed in one direction. */
export interface CompletedIo {
  count: number;
  bytes: number;
}

/** The disk time that some IO takes: by the kernel's model, and by the measurements. */
export interface IoPrice {
  modelSeconds: number;
  realSeconds: number;
}

function measuredSeconds({ random4k, random16k, random128k }: SizeCurve, pages: number): number {
  if (pages <= 4) return 1 / random4k + ((pages - 1) / 3) * (1 / random16k - 1 / random4k);
  return 1 / random16k + ((pages - 4) / 28) * Math.max(0, 1 / random128k - 1 / random16k);
}

/** The mean request size is all that matters, both to a linear disk and to one with two ceilings. */
export function priceIo(
  { curves, costModel }: Pick<DiskFit, 'curves' | 'costModel'>,
  done: { read: CompletedIo; write: CompletedIo },
): IoPrice {
  const price = { modelSeconds: 0, realSeconds: 0 };
  for (const [direction, iops, bps] of [
    ['read', costModel.rrandiops, costModel.rbps],
    ['write', costModel.wrandiops, costModel.wbps],
  ] as const) {
    const { count, bytes } = done[direction];
    if (count === 0) continue;
    const pages = Math.max(1, bytes / count / PAGE_BYTES);
    price.modelSeconds += count * (1 / iops + ((pages - 1) * PAGE_BYTES) / bps);
    price.realSeconds += count * measuredSeconds(curves[direction], pages);
  }
  return price;
}

/**
 * The ratio of real to modelled speed to hold after a window of IO. It moves only while the disk is at least half used,
 * and sooner down than up: too high a rate stops the sharing, and too low a one only wastes a little.
 */
export function followRatio(held: number, { modelSeconds, realSeconds }: IoPrice, windowSeconds: number): number {
  if (realSeconds <= 0 || Math.max(realSeconds, modelSeconds / held) < windowSeconds / 2) return held;
  const ratio = modelSeconds / realSeconds;
  return ratio < held * MAX_RATE || ratio > held * 1.05 ? ratio : held;
}

/**
 * A calibration's QoS with its ceiling just under what the disk delivers at that ratio. The kernel's own latency feedback
 * swings too widely to find that point, and the disk is then neither shared by weight nor fully used.
 */
export function qosAtRatio(qos: CostQos, ratio: number): CostQos {
  const max = Math.max(1, Math.min(10000, Number((qos.max * ratio).toFixed(1))));
  return { ...qos, min: Math.min(qos.min, max), max };
}
