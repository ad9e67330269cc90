import type { Mode } from '../config/schema.js';
import type { IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { MIB } from '../lib/quantity.js';
import type { DiskWindow } from '../measure/window.js';

/* What protection is told, and what it reports. It is all plain JSON, and a `device` is always `MAJ:MIN`. */

/** The node's services, static pods and exempt namespaces, taken together. Every other party goes by its pod's UID. */
export const NODE_PARTY = 'node';

/** A unit of the node that `protection.units` names is a party of its own, with this before its name. */
export const UNIT_PREFIX = 'unit:';

/** Stands for the disk itself where time is lost behind nobody's reads and writes: a slow spell, discards, a rebuild. */
export const DISK_ITSELF = 'disk';

/** One user of one disk, and what it is entitled to there. */
export interface Party {
  id: string;
  /** False for the node, and for a pod that is paused, has an honoured skip or is being deleted. */
  governable: boolean;
  weight: number;
  /** Its request, at 16K. */
  request: IoRate;
  /** The part of the disk that it is entitled to whatever the disk's speed: `rootDisk.reserve` for the node. */
  reservedFraction: number;
  background: boolean;
  foreground: boolean;
  /** It has the idle priority, so the disk's scheduler serves all others first. */
  isServedLast?: boolean | undefined;
  /** The least memory that a container of it may have, page cache included. */
  memoryLimitBytes?: number | undefined;
  latencyGoalMs?: number | undefined;
  /** What it may never exceed on this disk: its limits, a cap that is not lent, and another tool's line. */
  limit?: IoUsage | undefined;
  /** Its root-disk cap, where that may be lent. */
  lendableCap?: IoUsage | undefined;
}

/** What is known of a disk without watching it. */
export interface DiskFacts {
  /** The first guess at its ceilings and its latency: from the config, a calibration or its kind. */
  guess: IoUsage;
  guessedLatencyMs: number;
  /** A volume can be made faster at any time. A physical disk only recovers. */
  resizable: boolean;
  /** A larger request may be split in the block layer. */
  splitBytes: number;
  /** Whether the kernel can drop a limit for a slice when it is lowered. descent.ts says how. */
  cutsLapse: boolean;
  /** False when brakes are only worked out, and not applied. */
  enforced: boolean;
  /** Whether io.cost may be given a learned model. */
  canPace: boolean;
  /** Whether a calibration's io.cost model holds the disk to about `guess`. */
  calibrated: boolean;
  /** The disks of one group share a ceiling, as the config says. */
  group?: string | undefined;
  /** The lowest figures among its parties' limits, and a tenth of those among their lendable caps. */
  lowestLine?: IoUsage | undefined;
  /** The parties that are known to keep data on it, by their IDs. */
  residents: readonly string[];
  /** The strictest latency goal of any pod on it, present or not. */
  lowestGoalMs?: number | undefined;
}

export interface PartyWindow {
  usage: IoUsage;
  /** The share of the time in which it waited for IO. Undefined when unknown, or when it also used another disk. */
  stalledFraction?: number | undefined;
  /** The same for all of its disks together, so it waited no longer than this for any one. */
  mostStalledFraction?: number | undefined;
  /** Its pages that are dirty or being written, on any disk. */
  dirtyBytes?: number | undefined;
}

/** All that the governor is told of one disk in one step. */
export interface Tick {
  device: string;
  /** On the monotonic clock. */
  nowMs: number;
  facts: DiskFacts;
  disk: DiskWindow;
  /** All who could use the disk, by their IDs. */
  parties: Pick<ReadonlyMap<string, Party>, 'get'>;
  /** What the parties did. One that is left out did nothing. Undefined when only the disk's counters were read. */
  activity: ReadonlyMap<string, PartyWindow> | undefined;
  /** What each party does while the disk keeps up. The governor adds it. */
  habits?: ReadonlyMap<string, IoUsage>;
  /** The parties whose brakes the kernel did not take, and what became of the io.cost model that was last asked for. */
  refusedBrakes?: ReadonlySet<string> | undefined;
  costState?: 'in-force' | 'pending' | 'failed' | undefined;
  /** A brake is still on its way to the kernel, as a disk's first one may be for a second. */
  isBrakePending?: boolean | undefined;
  /** Its dirty pages are bounded, for a flood. */
  isBounded?: boolean | undefined;
}

/** The governor's limit on one pod. */
export interface Brake {
  podUid: string;
  limit: IoUsage;
}

export interface LearnedDisk {
  /** The mean request latency with no queue. */
  unloadedLatencyMs: number | undefined;
  /** The most that the disk has delivered under a standing queue, in the terms of a calibration. */
  capacity: IoRate | undefined;
}

/** What a party got over the last few seconds. */
export interface PartyOutcome {
  id: string;
  usage: IoUsage;
  /** Its part of the disk's time, and the part that it is entitled to under contention. */
  usedFraction: number;
  entitledFraction: number;
  /** It is under its share, and waits in a queue that is not its own. */
  suffering: boolean;
  /** It has a request, wants more IO, and gets less than 95% of that request. */
  requestUnmet: boolean;
  latencyGoal?: { goalMs: number; state: 'met' | 'missed' | 'unreachable' } | undefined;
}

/** The seconds that one party has lost on one disk since the agent started. Each figure only grows. */
export interface LostTime {
  id: string;
  /** In the disk's queue, by who filled it: another party, the party itself, or `DISK_ITSELF`. */
  queueSeconds: Readonly<Record<string, number>>;
  /** Behind the governor's brake or its io.cost model, and the part of that in which nobody gained. */
  brakeSeconds: number;
  wastedBrakeSeconds: number;
  /** Behind its own cap or limit. */
  limitSeconds: number;
  /** An estimate of what it would have lost in the queue, had others not been held back. */
  savedSeconds: number;
  /** Estimates of what brakes would have given it and cost it, while they were only worked out. */
  wouldSaveSeconds: number;
  wouldCostSeconds: number;
}

export type ContentionResponse =
  /** The hogs are held back. */
  | 'held'
  /** They would be, if protection were enforced on this disk. */
  | 'would-hold'
  /** The hog may not be held back: see `Party.governable`. */
  | 'hog-exempt'
  /** Holding pods back did not lower the latency, or no pod is heavy enough to be the cause. */
  | 'slow-disk';

/** A period in which one party's IO delays another's, or would if it were not held back. */
export interface Contention {
  victims: string[];
  /** The heaviest first. Empty for a slow disk. */
  hogs: string[];
  /** The disk's mean request latency when the period began. */
  latencyBeforeMs: number;
  response: ContentionResponse;
}

export interface DiskProtection {
  device: string;
  diskId: string;
  name: string;
  /** With `off`, the disk is still watched, so that suffering is reported. */
  mode: Mode;
  learned: LearnedDisk;
  /** The mean request latency over the last few seconds; undefined on an idle disk. */
  latencyMs: number | undefined;
  contention: Contention | undefined;
  /** In force in `enforce`, and what would be in force in `observe`. */
  brakes: Brake[];
  /** Whether io.cost paces the disk's requests by a learned model. */
  paced?: boolean;
  /** The parties that have lost or gained time here, for as long as they exist. */
  lost?: LostTime[];
  /** The other disks under the same ceiling, which are governed with this one. Its hogs may be on any of them. */
  sharesCeilingWith?: string[];
  /** The parties that are present. Empty while the disk is calm, when only its own counters are read. */
  parties: PartyOutcome[];
}

export const NO_LOST_TIME: Readonly<Omit<LostTime, 'id'>> = {
  queueSeconds: {},
  brakeSeconds: 0,
  wastedBrakeSeconds: 0,
  limitSeconds: 0,
  savedSeconds: 0,
  wouldSaveSeconds: 0,
  wouldCostSeconds: 0,
};

/** A party that loses this part of its time to others is a victim. */
export const VICTIM_LOSS = 0.05;

/** The part of a disk that is handed out under brakes. */
export const TOP_HEAT = 0.95;

/** Behind a brake, a buffered writer with less memory can fill it with writes that have not ended, and be killed. */
export const LITTLE_MEMORY_BYTES = 256 * MIB;

/** Parties that have just been freed of a queue fill the disk by themselves for this long. */
export const CATCHING_UP_SECONDS = 2;

/** io.max releases this much of a second's allowance at once. */
export const SLICE_SECONDS = 0.1;
