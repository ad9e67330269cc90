import { offersIoToVolumes, type DiskCapacity } from '../disk/capacity.js';
import { ioFraction, type IoRate } from '../disk/io.js';

/** The weight of a pod that asks for nothing. It is also the kernel's default. */
export const BASE_WEIGHT = 100;
export const FULL_WEIGHT = 1000;

/** `disk` means each disk's own 16K capacity. */
export type WeightReference = 'disk' | IoRate;

/** 100 for no request, rising to 1000 for the whole of `reference`. */
export function weightOf(request: IoRate, reference: IoRate): number {
  return Math.round(Math.min(1, ioFraction(request, reference)) * (FULL_WEIGHT - BASE_WEIGHT) + BASE_WEIGHT);
}

/** The weight of a normalised request on one disk. */
export function weightOnDisk(request: IoRate, disk: DiskCapacity, reference: WeightReference = 'disk'): number {
  if (!offersIoToVolumes(disk)) return BASE_WEIGHT;
  return weightOf(request, reference === 'disk' ? disk.capacity : reference);
}
