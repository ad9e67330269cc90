import type { IoRate } from './io.js';
import { KIB, MIB } from '../quantity.js';

export const DISK_KINDS = ['ssd', 'nvme', 'virtual', 'hdd'] as const;
export type DiskKind = (typeof DISK_KINDS)[number];
export type CapacitySource = 'config' | 'calibration' | 'learned' | 'provisioned' | 'estimate';

/** Capacities and normalised requests are stated at this block size, where IOPS and throughput limits meet. */
export const REFERENCE_BLOCK_BYTES = 16 * KIB;

export const BASELINE_BLOCK_BYTES = [4, 8, 16, 32, 64, 128].map((kib) => kib * KIB);

/** [IOPS, MiB/s] for each of BASELINE_BLOCK_BYTES. */
const BASELINE: Record<DiskKind, readonly (readonly [number, number])[]> = {
  ssd: [
    [70000, 300],
    [50000, 410],
    [26500, 430],
    [13600, 430],
    [7200, 470],
    [3700, 500],
  ],
  nvme: [
    [210000, 860],
    [185000, 1500],
    [116000, 1855],
    [60000, 2000],
    [30000, 2000],
    [17000, 2100],
  ],
  virtual: BASELINE_BLOCK_BYTES.map(() => [3000, 125]),
  hdd: BASELINE_BLOCK_BYTES.map(() => [200, 150]),
};

/** What a typical disk of this kind delivers, at the tabled block size nearest to `blockBytes`. */
export function baselineCapacity(kind: DiskKind, blockBytes: number = REFERENCE_BLOCK_BYTES): IoRate {
  const column = Math.max(0, Math.min(BASELINE_BLOCK_BYTES.length - 1, Math.round(Math.log2(blockBytes / (4 * KIB)))));
  const [iops, mib] = BASELINE[kind][column] ?? [];
  if (iops === undefined || mib === undefined) throw new RangeError(`${blockBytes} is not a block size`);
  return { iops, throughputBytes: mib * MIB };
}

/** A disk's read maximum over its write maximum: how many reads one write costs. */
export interface ReadWriteRatio {
  iops: number;
  throughput: number;
}

export const EVEN_RATIO: ReadWriteRatio = Object.freeze({ iops: 1, throughput: 1 });

export interface DiskCapacity {
  kind: DiskKind;
  /** 16K random IO, half reads and half writes. */
  capacity: IoRate;
  source: CapacitySource;
  /** Beside a learned capacity, the figure that it replaced. A cap or a limit written as a percentage is a share of this. */
  fixedCapacity?: IoRate | undefined;
  /** Absent means 1. */
  readWriteRatio?: ReadWriteRatio;
}

/** HDDs differ too much for an estimate to be shared out. */
export function offersIoToVolumes(disk: Pick<DiskCapacity, 'kind' | 'source'>): boolean {
  return disk.kind !== 'hdd' || disk.source !== 'estimate';
}
