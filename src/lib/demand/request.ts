import { EVEN_RATIO, REFERENCE_BLOCK_BYTES, type ReadWriteRatio } from '../disk/capacity.js';
import type { IoRate } from '../disk/io.js';
import { MIB } from '../quantity.js';

/** A claim's need, already at 16K, with reads and writes still apart. */
export interface IoRequest {
  read: IoRate;
  write: IoRate;
}

/** Totals at 16K, half reads and half writes. */
export const DEFAULT_CLASSES: Readonly<Record<string, IoRate>> = {
  guarantee: { iops: 12800, throughputBytes: 200 * MIB },
  high: { iops: 6400, throughputBytes: 100 * MIB },
  medium: { iops: 1600, throughputBytes: 25 * MIB },
  low: { iops: 320, throughputBytes: 5 * MIB },
  besteffort: { iops: 0, throughputBytes: 0 },
};

/** Restates a rate at 16K: large blocks cost more IOPS, and small ones more throughput. */
export function normalise(rate: IoRate, blockBytes: number): IoRate {
  const factor = blockBytes / REFERENCE_BLOCK_BYTES;
  return { iops: rate.iops * Math.max(1, factor), throughputBytes: rate.throughputBytes / Math.min(1, factor) };
}

/** Reads plus writes, with writes priced at the disk's ratio. */
export function totalRequest({ read, write }: IoRequest, ratio: ReadWriteRatio = EVEN_RATIO): IoRate {
  return {
    iops: read.iops + ratio.iops * write.iops,
    throughputBytes: read.throughputBytes + ratio.throughput * write.throughputBytes,
  };
}
