import type { IoUsage } from '../lib/disk/usage.js';
import type { Ceiling } from './ceilings.js';

/* A hold is a period in which hogs are held back for victims. */

export interface Hog {
  lastHeldMs: number;
  /** What it had before its brake. */
  free: IoUsage;
  /** One that has only met a brake that it inherited is freed after this much more time behind it. */
  proofSeconds: number;
  /** It is a hog for its writeback alone, as a database is at a checkpoint. Its reads count as a light party's. */
  readsFreely: boolean;
  /** See slices.ts. */
  mindsSlices?: boolean;
}

/** What a victim got with no brakes. */
export interface Victim {
  sinceMs: number;
  waitMs: number;
  iops: number;
  /** It had a queue of its own, so it gains in rate, and little in latency. */
  wasDeep: boolean;
  /** What the disk delivered then. A faster disk works off the same queue sooner. */
  delivered: IoUsage | undefined;
}

/** All ceilings but those that are `spared` have counted `gain` times for `seconds`. */
export interface Probe {
  spared: readonly Ceiling[];
  gain: number;
  seconds: number;
  /** The work that the disk has done beyond its ceilings, and whether that is more than its burst credit. */
  surplusSeconds: number;
  isSteep: boolean;
  /** The most that it has done in a window that showed a queue. */
  queuedLoad: number;
}

export type Phase =
  /** The hogs get little, so that the queue goes and the disk regains its burst credit. */
  | { kind: 'drain'; sinceMs: number; untilMs: number }
  | { kind: 'steady'; drainedMs?: number }
  | ({ kind: 'probe' } & Probe);

export interface Hold {
  /** Both by the user's key. */
  hogs: ReadonlyMap<string, Hog>;
  victims: ReadonlyMap<string, Victim>;
  /** The part of the disk that is handed out. */
  heat: number;
  /** The part that was used while hogs pressed, and what is handed out on top because that was too little. */
  used: number;
  makeUp: number;
  phase: Phase;
  lastNeededMs: number;
  longestQueueMs: number;
  /** The journal's writes that the hogs caused when the last of them had no brake yet. */
  freeJournalIops: number;
  /**
   * `tried` is the kind of IO that the last one was made with, at the ceiling of that time. `queuedLoad` is as in a
   * probe, for all that have found the same disk. Since the last, no hog met its brake for `restedMs`.
   */
  probes: {
    count: number;
    lastMs: number;
    restedMs: number;
    creditSeconds: number;
    queuedLoad: number;
    tried?: IoUsage;
  };
  /** How the disk looks while steady brakes are pressed. */
  usual: { excessMs: number; busyFraction: number; load: number };
  /** How long victims have gone on losing time, and how long none of them has gained. */
  delayedSeconds: number;
  unpaidSeconds: number;
  /** The queue that the brakes were set for has gone. */
  hasDrained: boolean;
}
