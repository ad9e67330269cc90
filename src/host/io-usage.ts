import type { IoUsage } from '../lib/disk/usage.js';
import type { IoCounters } from './io-stat.js';

/** The rates between two readings of a device's counters. One that went back belongs to a recreated cgroup, and gives 0. */
export function usageBetween(then: IoCounters | undefined, now: IoCounters | undefined, seconds: number): IoUsage {
  const rate = (key: keyof IoCounters): number => Math.max(0, (now?.[key] ?? 0) - (then?.[key] ?? 0)) / seconds;
  return {
    read: { iops: rate('reads'), throughputBytes: rate('readBytes') },
    write: { iops: rate('writes'), throughputBytes: rate('writtenBytes') },
  };
}
