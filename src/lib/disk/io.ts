/** IO per second: a capacity, a cap or a request. */
export interface IoRate {
  iops: number;
  throughputBytes: number;
}

export const NO_IO: IoRate = Object.freeze({ iops: 0, throughputBytes: 0 });

export function addIo(a: IoRate, b: IoRate): IoRate {
  return { iops: a.iops + b.iops, throughputBytes: a.throughputBytes + b.throughputBytes };
}

export function scaleIo(rate: IoRate, factor: number): IoRate {
  return { iops: rate.iops * factor, throughputBytes: rate.throughputBytes * factor };
}

export function minIo(a: IoRate, b: IoRate): IoRate {
  return { iops: Math.min(a.iops, b.iops), throughputBytes: Math.min(a.throughputBytes, b.throughputBytes) };
}

/** The share of `capacity` that `rate` takes: the larger of its IOPS and throughput shares. */
export function ioFraction(rate: IoRate, capacity: IoRate): number {
  return Math.max(rate.iops / capacity.iops, rate.throughputBytes / capacity.throughputBytes);
}

export function isZeroIo(rate: IoRate): boolean {
  return rate.iops === 0 && rate.throughputBytes === 0;
}
