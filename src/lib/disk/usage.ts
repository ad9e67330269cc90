import { EVEN_RATIO, REFERENCE_BLOCK_BYTES, type ReadWriteRatio } from './capacity.js';
import { addIo, ioFraction, minIo, type IoRate } from './io.js';
import { totalRequest } from '../demand/request.js';

/** IO as it was observed, at whatever block size it had. */
export interface IoUsage {
  read: IoRate;
  write: IoRate;
}

/** Each of the four rates at the lower of two. */
export function lowerUsage(a: IoUsage, b: IoUsage): IoUsage {
  return { read: minIo(a.read, b.read), write: minIo(a.write, b.write) };
}

export function addUsage(a: IoUsage, b: IoUsage): IoUsage {
  return { read: addIo(a.read, b.read), write: addIo(a.write, b.write) };
}

/** What `normalise` gives for the mean block size of `rate`. */
function atReferenceBlock({ iops, throughputBytes }: IoRate): IoRate {
  const blocks = Math.max(iops, throughputBytes / REFERENCE_BLOCK_BYTES);
  return { iops: blocks, throughputBytes: blocks * REFERENCE_BLOCK_BYTES };
}

/** Observed IO in the terms of a request, so that the two can be compared. */
export function deliveredIo({ read, write }: IoUsage, ratio: ReadWriteRatio = EVEN_RATIO): IoRate {
  return totalRequest({ read: atReferenceBlock(read), write: atReferenceBlock(write) }, ratio);
}

/** The share of a cap in use: the highest of its four limits, since any one of them holds the pod back. */
export function capUsage(usage: IoUsage, cap: IoUsage): number {
  return Math.max(ioFraction(usage.read, cap.read), ioFraction(usage.write, cap.write));
}
