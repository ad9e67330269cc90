import type { WatchHealth } from '../cluster/watch.js';
import type { Config } from '../config/resolve.js';
import type { Backing } from '../host/backing.js';
import type { BlockDevice } from '../host/block-devices.js';
import type { CgroupSupport, PodCgroup, PodTree } from '../host/cgroups.js';
import type { IoStat } from '../host/io-stat.js';
import type { RootFolder } from '../host/root-folders.js';
import type { DiskCapacity } from '../lib/capacity.js';
import type { ClaimDeclaration } from '../lib/claim-annotations.js';
import type { CostModel, CostQos } from '../lib/cost-model.js';
import type { IoRate } from '../lib/io.js';
import type { Claim, KubeNode, Pod } from '../lib/objects.js';
import type { RootCapTier } from '../lib/root-cap.js';
import type { Calibration } from '../state/calibrations.js';
import type { LineAddress } from '../state/journal.js';
import type { Lease } from '../state/leases.js';

/* What one pass sees, plans and reports. It is all plain JSON, and a `device` is always `MAJ:MIN`. */

export interface ObservedVolume {
  claim: Claim;
  /** Undefined until the claim is bound and the kubelet has mounted it. */
  backing: Backing | undefined;
}

export interface ObservedPod extends PodCgroup {
  /** Undefined when the API server has not told of it. For a static pod, its mirror. */
  pod: Pod | undefined;
  /** `namespace/name`, which may be known without the API server. */
  name: string | undefined;
  isStatic: boolean;
  isAgent: boolean;
  /** It is being deleted, but a container has not been killed yet. */
  lingers?: boolean | undefined;
  /** Undefined while any of its claims or volumes is still to be fetched. */
  volumes: ObservedVolume[] | undefined;
  /** Listed only when the pod may have an IO priority. */
  containers: string[];
  ioStat: IoStat;
  /** The devices on which it did IO in the last few seconds. */
  busyOn: string[];
}

export interface NodeSnapshot {
  nowMs: number;
  nodeName: string;
  node: KubeNode | undefined;
  /** Whether the API server has listed this node's pods. */
  podsKnown: boolean;
  cgroups: CgroupSupport;
  devices: BlockDevice[];
  rootFolders: RootFolder[];
  trees: PodTree[];
  pods: ObservedPod[];
  /** Whether the root cgroup has `io.cost.qos`. */
  hasIoCost: boolean;
  /** The devices on which someone other than ioqos enabled io.cost. */
  foreignCost: string[];
  /** The default weight of the cgroup that holds the node's services. */
  servicesWeight: number;
  calibrations: Calibration[];
  /** By device: what a calibrated disk delivers over its model, at the request sizes that last kept it busy. */
  diskRatios: Record<string, number>;
  leases: Lease[];
}

export interface Problem {
  /** A short fixed word, fit for a metric label: `conflict`, `no-iocost`. */
  code: string;
  cause: string;
  remedy: string;
}

/** Something that an operator should know, apart from the state of a setting. */
export interface Finding extends Problem {
  /** `error` means that something asked for is not in force. */
  severity: 'error' | 'warning' | 'info';
  podUid?: string;
  device?: string;
  /** When given, the finding also becomes a Warning event on this object. */
  object?: { kind: string; namespace?: string; name: string; uid: string };
}

export type SettingKind = 'cap' | 'weight' | 'slice-weight' | 'all-pods-weight' | 'cost-model' | 'cost-qos' | 'priority';

export interface Setting extends LineAddress {
  kind: SettingKind;
  /** In the canonical spelling of host/control-files. */
  value: string;
  reason: string;
  podUid?: string;
  podName?: string;
  /** Replace another tool's line, and put it back afterwards. */
  takeOver?: boolean;
  /** Planned with something still unknown: it fills an empty line, but does not replace an earlier value. */
  provisional?: boolean;
  /** Its value follows the IO of the moment, which only the running agent knows. */
  moves?: boolean;
  /** It cannot be written. */
  unsupported?: Problem;
  /** It can be written, but nothing would honour it. */
  ineffective?: Problem;
  /** It is not to be in force now: the mode is `observe`, or a lease lifts it. */
  withheld?: 'observed' | 'paused';
}

export interface PlannedDisk extends DiskCapacity {
  device: string;
  name: string;
  sizeBytes: number;
  /** It is beneath the kubelet's or the runtime's folder. */
  root: boolean;
  /** Where its io.cost model comes from; `none` when ioqos leaves io.cost alone on it. */
  costSource: 'config' | 'calibration' | 'other-owner' | 'automatic' | 'none';
  costModel: CostModel | undefined;
  costQos: CostQos | undefined;
  /** The normalised requests of all its pods, and their share of its capacity. */
  requested: IoRate;
  subscription: number;
  oversubscribed: boolean;
}

/** A pod's part of one raw disk. */
export interface PodShare {
  device: string;
  /** Its claims on this disk added up, at 16K, after any namespace limit. */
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
  declaration: ClaimDeclaration;
  backing: Backing | undefined;
}

/** The arithmetic behind a known pod's settings. */
export interface PlannedPod {
  uid: string;
  /** One for each capped device. `rate` is undefined for the tier `none`. */
  caps: { device: string; tier: RootCapTier; rate: IoRate | undefined; reason: string }[];
  claims: PlannedClaim[];
  shares: PodShare[];
}

/** Lines from earlier passes that stay although this plan does not name them, because too little is known to judge. */
export interface Hold {
  pods: string[];
  weightsOfPods: string[];
  /** The lines that belong to no pod: io.cost and the slices' weights. */
  shared: boolean;
  /** Being calibrated: on these, only caps are held. */
  exceptDevices: string[];
}

export interface Plan {
  settings: Setting[];
  hold: Hold;
  disks: PlannedDisk[];
  pods: PlannedPod[];
  findings: Finding[];
}

export type SettingState = 'enforced' | 'ineffective' | 'unsupported' | 'failed' | 'observed' | 'paused';

export interface Outcome {
  setting: Setting;
  state: SettingState;
  /** What the kernel holds; undefined when the file is missing. */
  actual: string | undefined;
  /** Given for `ineffective`, `unsupported` and `failed`. */
  problem?: Problem;
}

/** One write to the kernel. */
export interface Change extends LineAddress {
  from: string;
  to: string;
  reason: string;
  podName: string | undefined;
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

export interface Report {
  snapshot: NodeSnapshot;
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
