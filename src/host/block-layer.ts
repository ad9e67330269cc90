import { KIB } from '../lib/quantity.js';
import { readKernelRelease } from './boot.js';
import type { HostFs } from './fs.js';

/** The kernel's default for `max_sectors_kb`. */
const DEFAULT_MAX_KIB = 1280;

/** How the kernel treats one disk's requests. */
export interface BlockLayer {
  /** It splits a larger request into pieces of this size. */
  splitBytes: number;
  /** A limit that is lowered can lapse for a slice, as in Linux 6.1 to 6.5. */
  cutsLapse: boolean;
}

export function readBlockLayer(fs: HostFs, name: string): BlockLayer {
  return {
    splitBytes: (Number(fs.read(`/sys/block/${name}/queue/max_sectors_kb`)) || DEFAULT_MAX_KIB) * KIB,
    cutsLapse: /^6\.[1-5](?!\d)/.test(readKernelRelease(fs)),
  };
}
