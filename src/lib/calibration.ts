import { REFERENCE_BLOCK_BYTES, type ReadWriteRatio } from './capacity.js';
import type { CostModel, CostQos } from './cost-model.js';
import type { IoRate } from './io.js';
import { KIB } from './quantity.js';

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

export interface DiskFit {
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
/**
 * The rate must be able to fall below the disk's worst ratio, or a queue there could never drain. It must go under half of it,
 * because the kernel makes up for budget that pods could not use by running at up to twice the rate.
 */
const MIN_RATE_MARGIN = 0.45;
const LATENCY_TARGET_FACTOR = 5;
const MIN_LATENCY_TARGET_MICROS = 2000;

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
    targetMicros: Math.round(Math.max(MIN_LATENCY_TARGET_MICROS, LATENCY_TARGET_FACTOR * Math.max(measured.latencyMicros, seconds16k * 1e6))),
  };
}

/** Capacity, cost model and QoS from what fio measured. */
export function fitDisk(measurements: DiskMeasurements): DiskFit {
  const figures = [measurements.mixed16k, ...Object.values(measurements.read), ...Object.values(measurements.write)] as number[];
  if (!figures.every((figure) => Number.isFinite(figure) && figure > 0)) throw new RangeError('every measurement must be a positive number');
  const [read, write] = [fitDirection(measurements.read), fitDirection(measurements.write)];
  const ratios = [...read.ratios, ...write.ratios];
  const percent = (fraction: number): number => Math.max(1, Math.min(10000, Math.round(fraction * 100)));
  const iops = Math.max(1, Math.round(measurements.mixed16k));
  return {
    capacity: { iops, throughputBytes: iops * REFERENCE_BLOCK_BYTES },
    readWriteRatio: {
      iops: measurements.read.random16k / measurements.write.random16k,
      throughput: measurements.read.random128k / measurements.write.random128k,
    },
    costModel: { rbps: read.bps, rseqiops: read.seqiops, rrandiops: read.randiops, wbps: write.bps, wseqiops: write.seqiops, wrandiops: write.randiops },
    costQos: {
      rpct: 95,
      rlat: read.targetMicros,
      wpct: 95,
      wlat: write.targetMicros,
      min: percent(Math.min(...ratios) * MIN_RATE_MARGIN),
      max: percent(Math.max(...ratios) * MAX_RATE),
    },
  };
}
