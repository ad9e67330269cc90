import type { Finding } from '../base/findings.js';
import type { Backing } from '../host/backing.js';
import type { DiskCapacity } from '../lib/disk/capacity.js';
import type { CostModel, CostQos } from '../lib/disk/cost-model.js';
import type { DeclaringObject } from '../lib/demand/declaration.js';
import type { Demand, FieldOrigin } from '../lib/demand/model.js';
import type { IoRate } from '../lib/disk/io.js';
import type { RootCapTier } from '../lib/sharing/root-cap.js';
import type { IoUsage } from '../lib/disk/usage.js';
import type { Intent } from './intent.js';

export type { Setting, SettingKind } from './intent.js';

/** What a disk is, before any pod's demands are counted. */
export interface DescribedDisk extends DiskCapacity {
  device: string;
  name: string;
  sizeBytes: number;
  /** It is beneath the kubelet's or the runtime's folder. */
  root: boolean;
  /** Where its io.cost model comes from; `none` when ioqos leaves io.cost alone on it. */
  costSource: 'config' | 'calibration' | 'learned' | 'other-owner' | 'automatic' | 'none';
  /** The governor shares it out, so it needs no io.cost for that. */
  governed?: boolean;
  costModel: CostModel | undefined;
  costQos: CostQos | undefined;
  /** For a calibrated disk, the ratio that its `costQos` is scaled by: see measure/speed-ratios. */
  speedRatio: number;
}

export interface PlannedDisk extends DescribedDisk {
  /** The normalised requests of all its pods, and their share of its capacity. */
  requested: IoRate;
  subscription: number;
  oversubscribed: boolean;
}

/** A pod's part of one raw disk. */
export interface PodShare {
  device: string;
  /** All that it asks of this disk, at 16K, after any namespace limit. */
  request: IoRate;
  /** The request before that limit, when it was cut. */
  clampedFrom: IoRate | undefined;
  /** By the formula. The line in the kernel is higher when a reservation needs it. */
  weight: number;
  reservedFraction: number;
  /** Its share of the disk among the pods that are busy now; 0 when it is idle. */
  busyShare: number;
}

export interface PlannedClaim {
  name: string;
  backing: Backing | undefined;
}

/** What a pod's objects ask of one raw disk. Its limits are the kernel's devices' business: see `LimitSource`. */
export interface PlannedDemand extends Pick<
  Demand,
  'request' | 'background' | 'foreground' | 'latencyGoalMs' | 'origins'
> {
  device: string;
}

/** One reason to limit a pod on one device. */
export interface LimitSource {
  device: string;
  /** Infinity where it sets no limit. */
  limit: IoUsage;
  reason: string;
  /** It is an earlier plan's, since something that it depends on is unknown or invalid now. */
  held?: boolean;
  /** A root-disk cap that the governor may raise while nobody suffers. */
  lendable?: boolean;
  /** The annotations behind it. */
  origins?: FieldOrigin[];
}

export interface PlannedCap {
  device: string;
  tier: RootCapTier;
  /** Undefined for the tier `none`. */
  rate: IoRate | undefined;
  reason: string;
  /** The pod starts at `rate`, and may be lent more. */
  lendable?: boolean;
  /** Given while `rootDisk.startup` raises it: when that ends at the latest, on the wall clock. */
  startupEndMs?: number;
}

/** The arithmetic behind a known pod's settings. */
export interface PlannedPod {
  uid: string;
  /** One for each capped device. */
  caps: PlannedCap[];
  /** All that its io.max lines are made of, but for the governor's brakes. */
  limits: LimitSource[];
  claims: PlannedClaim[];
  /** One for each disk that an annotation speaks of. */
  demands: PlannedDemand[];
  /** The objects whose annotations bear on it. */
  declarers: DeclaringObject[];
  shares: PodShare[];
}

/** What one step of planning adds to the plan. */
export interface PlanPart {
  intents: Intent[];
  findings: Finding[];
}

export interface Plan {
  /** One for each line that is planned, and for each other line that is ioqos's. */
  intents: Intent[];
  disks: PlannedDisk[];
  pods: PlannedPod[];
  findings: Finding[];
}
