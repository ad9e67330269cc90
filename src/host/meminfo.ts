import { KIB } from '../lib/quantity.js';
import type { HostFs } from './fs.js';

/** The node's memory capacity, from a line such as `MemTotal:        8127652 kB`. */
export function readMemoryTotalBytes(fs: HostFs): number | undefined {
  const [, kib] = /^MemTotal: +(\d+) kB$/m.exec(fs.read('/proc/meminfo') ?? '') ?? [];
  return kib === undefined ? undefined : Number(kib) * KIB;
}
