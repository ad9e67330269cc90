import type { HostFs } from './fs.js';

export function readBootId(fs: HostFs): string {
  return fs.read('/proc/sys/kernel/random/boot_id')?.trim() ?? 'unknown';
}

export function readKernelRelease(fs: HostFs): string {
  return fs.read('/proc/sys/kernel/osrelease')?.trim() ?? 'unknown';
}
