import type { PublishedAccount } from '../account/published.js';
import type { Workload } from '../account/workload.js';
import type { Outcome, Change } from '../apply/outcome.js';
import type { Finding } from '../base/findings.js';
import type { CauseKind, FoundCause } from '../causes/model.js';
import type { WatchHealth } from '../cluster/watch.js';
import type { Config } from '../config/resolve.js';
import type { DiskProtection } from '../control/model.js';
import type { IoRate } from '../lib/disk/io.js';
import type { Inventory } from '../plan/inventory.js';
import type { Plan } from '../plan/model.js';
import type { Account } from '../state/account.js';
import type { PublishedHistory } from './node-io.js';

export interface PodOnDisk {
  podUid: string;
  device: string;
}

/** How long a pod has pressed on its cap on one device since the agent started. */
export interface CapTime {
  podUid: string;
  device: string;
  /** Above a cap that was not in force, as in observe mode. */
  aboveSeconds: number;
  /** At nine tenths or more of a cap that was. */
  heldSeconds: number;
}

/** What a pod with a request has done on one disk, restated at 16K like that request. */
export interface Delivered {
  podUid: string;
  device: string;
  total: IoRate;
}

export type LossCause = CauseKind | 'own-queue' | 'brake' | 'limit';

/** The seconds of one workload on one disk since the agent started. They only grow, also when a pod goes. */
export interface WorkloadLoss {
  /** The node's own services have the kind `node` or `unit`, and no namespace. */
  workload: Pick<Workload, 'namespace' | 'name'> & { kind: string };
  device: string;
  lost: Partial<Record<LossCause, number>>;
  /** What others lost behind it. */
  causedSeconds: number;
  wastedBrakeSeconds: number;
  savedSeconds: number;
  wouldSaveSeconds: number;
  wouldCostSeconds: number;
}

/** Version 1 is the status of ioqos 0.1.0, which had no such field. */
export const STATUS_VERSION = 2;

export interface NodeStatus {
  version: typeof STATUS_VERSION;
  snapshot: Inventory;
  /** Undefined while there is no good config, or the node's labels are needed and not known. Nothing is then planned. */
  config: Config | undefined;
  plan: Plan;
  outcomes: Outcome[];
  changes: Change[];
  /** The plan's findings, and those about the config, the state folder and the watches. */
  findings: Finding[];
  /** The lines in the kernel that are ioqos's to undo. */
  ownedLines: number;
  capTimes: CapTime[];
  delivered: Delivered[];
  /** Empty without a running agent, since only that watches the disks. */
  protection: DiskProtection[];
  /** Why those who suffer now do so. Only a running agent looks for that. */
  causes?: FoundCause[];
  /** The pods that seem to wait for a slow disk, and really wait on an io.max. */
  atLimits?: PodOnDisk[];
  losses?: WorkloadLoss[];
  /** The last day's episodes. Only a running agent has them. */
  history?: PublishedHistory;
  /** The account's summary, and for a command its current hour. Only a running agent has them. */
  account?: PublishedAccount | undefined;
  currentHour?: Account;
}

export interface AgentHealth {
  /** Why the agent is not ready; undefined when it is. */
  unready: string | undefined;
  /** The config file as it stands is rejected; the last good one, if any, is in use. */
  configError: string | undefined;
  passes: number;
  failedPasses: number;
  passSeconds: number;
  lastPassMs: number | undefined;
  kernelWrites: number;
  watches: Record<string, WatchHealth>;
  /** False while inotify fails and the agent polls instead. */
  cgroupWatchWorks: boolean;
  apiRequests: Record<string, number>;
  /** The mode is `off`, and no line or Node annotation of ioqos's is left. */
  clean: boolean;
}
