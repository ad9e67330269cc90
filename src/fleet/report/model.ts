import type { IoRate } from '../../lib/disk/io.js';

/* What `report -o json` gives. Every time is in seconds. A workload is written as `why` takes it. */

export interface Balance {
  /** In a queue that someone else filled, or at a disk that was slow. */
  lostSeconds: number;
  /** An estimate of what more would have been lost, had ioqos held nobody back. */
  savedSeconds: number;
  /** Behind ioqos's brakes, and the part of that in which nobody gained. */
  brakeSeconds: number;
  wastedBrakeSeconds: number;
  /** Behind caps and limits. */
  limitSeconds: number;
  /** Estimates of what enforcing would have given and cost, where ioqos only observed. */
  wouldSaveSeconds: number;
  wouldCostSeconds: number;
}

export interface WorkloadBalance extends Balance {
  workload: string;
  /** Who or what took the most of its `lostSeconds`. */
  mainCause: string | undefined;
  /** The days on which it pressed on a cap or a limit. */
  daysAtLimit: number;
}

export interface Culprit {
  culprit: string;
  /** What others lost behind it. */
  causedSeconds: number;
  /** The worst hit first. */
  victims: string[];
}

export interface ReportedDisk {
  node: string;
  disk: string;
  claims: string[];
  capacity: IoRate;
  source: string;
  watchedSeconds: number;
  /** The time in which more was asked of it than it gave. */
  fullSeconds: number;
  /** Of its capacity: in a usual hour, at the 95th percentile of its busiest hour, and at the peak. */
  medianPercent: number;
  p95Percent: number;
  peakPercent: number;
}

export interface Lack {
  node: string;
  /** `no-agent`: it has no NodeIO. `no-account`: its agent is older or off, or its summary cannot be read. */
  reason: 'no-agent' | 'no-account' | 'not-watched';
  seconds: number;
  /** The longest of the stretches of which nothing is known. */
  gaps: { from: string; to: string }[];
}

export interface Report {
  since: string;
  until: string;
  namespace: string | undefined;
  /** How many nodes have an account of some of that time. */
  nodes: number;
  total: Balance;
  /** The same for each hour, or for each day of UTC in a longer report. */
  steps: (Balance & { from: string })[];
  /** Those that lost, gained or paid anything. Each list has its gravest entry first. */
  workloads: WorkloadBalance[];
  culprits: Culprit[];
  smallDisks: ReportedDisk[];
  idleVolumes: ReportedDisk[];
  lacks: Lack[];
  /** What could not be read, each with its remedy. */
  gaps: string[];
}
