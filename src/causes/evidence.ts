import type { ArraySync } from '../host/array-sync.js';
import type { IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import type { PageCacheWindow } from '../measure/page-cache-window.js';

/* All that the judge is told of one disk, over the last few seconds. */

/** A pod, or a service of the node. */
export interface Suspect {
  name: string;
  isPod: boolean;
  /** The governor's party that it is, or is part of. */
  party: string;
  /** On this disk. */
  usage: IoUsage;
  discards: IoRate;
  /** It waits for IO and has used this disk, but shows none. The kernel hides a cgroup's discards until it reads or writes. */
  waitsUnseen?: boolean;
  /** On the other disks, by their names. */
  elsewhere: Readonly<Record<string, IoUsage>>;
  pageCache?: PageCacheWindow | undefined;
  /** How fast a pod's log grows. */
  logBytesPerSecond?: number | undefined;
}

export interface DiskEvidence {
  name: string;
  /** What it did, for everyone. */
  usage: IoUsage;
  latencyMs: number | undefined;
  discards: IoRate;
  /** The mean numbers of discards, and of all requests, in flight. */
  discardDepth: number;
  queueDepth: number;
  unloadedLatencyMs: number | undefined;
  /** What it gave before under a queue, and failing that what it is thought to give. */
  capacity: IoRate;
  isCapacityLearned: boolean;
  /** The names of the other disks under its ceiling. */
  sharesCeilingWith: readonly string[];
  /** The arrays over it that are being checked or rebuilt. */
  arrays: readonly ArraySync[];
  suspects: readonly Suspect[];
  /** The parties that wait. */
  victims: readonly string[];
  /** The node's pods whose containers wait to be created. */
  pulling: readonly { pod: string; images: string[] }[];
  /** The pods' logs are `unseen` where their folder is not mounted. */
  logs: 'pending' | 'unseen' | 'measured';
}
