import type { Finding } from '../base/findings.js';
import type { Config, NamespacePolicy } from '../config/resolve.js';
import type { Backing } from '../host/backing.js';
import type { BlockDevice } from '../host/block-devices.js';
import type { DemandSources, VolumeSources } from '../lib/demand/model.js';
import type { KubeObject, Pod } from '../lib/objects.js';
import type { IoUsage } from '../lib/disk/usage.js';
import type { Load } from '../measure/load.js';
import type { JournalEntry, LineAddress } from '../state/journal.js';
import type { DirtyBound } from './intent.js';
import type { Inventory, ObservedPod } from './inventory.js';
import type { PlannedClaim, PlanPart } from './model.js';
import type { Lessons } from './protection.js';

/** The lines in the kernel that are ioqos's. */
export interface OwnedLines {
  entries(): readonly Readonly<JournalEntry>[];
  inCgroup(cgroup: string): readonly Readonly<JournalEntry>[];
  get(address: LineAddress): Readonly<JournalEntry> | undefined;
}

/** What the governor wants of one party's io.max line on one device. Any figure may be Infinity. */
export interface GovernedLimit {
  device: string;
  /** A brake. */
  limit?: IoUsage | undefined;
  /** Stands in for the device's lendable cap, wherever it is higher. */
  lentCap?: IoUsage | undefined;
  /** The pod has so little memory that a brake on its writes could get it killed: see plan/dirty-bound. */
  guardsMemory?: boolean | undefined;
}

/** By pod UID, or by `UNIT_PREFIX` and a unit's name. */
export type Brakes = ReadonlyMap<string, readonly GovernedLimit[]>;

/** All that a plan depends on. */
export interface PlanInputs {
  inventory: Inventory;
  /** Undefined while there is no good config. */
  config: Config | undefined;
  load: Load;
  owned: OwnedLines;
  brakes: Brakes;
  dirtyBounds?: readonly DirtyBound[] | undefined;
  /** What protection has learned about the disks. Only a running agent has it. */
  lessons?: Lessons | undefined;
}

/** A claim's sources, with the devices beneath it once it is mounted. */
export interface PlacedVolume extends VolumeSources {
  backing: Backing | undefined;
}

export interface PodSources extends DemandSources {
  volumes: PlacedVolume[];
}

/** A pod that the API server has told of, with what the config and the annotations say about it. */
export interface KnownPod {
  observed: ObservedPod;
  pod: Pod;
  policy: NamespacePolicy;
  /** In the order of `observed.volumes`. */
  claims: PlannedClaim[];
  /** Undefined when none of its objects has an annotation of ours, as for most pods. */
  sources: PodSources | undefined;
}

/** What the steps of a plan read. None of them changes it. */
export interface PlanContext extends PlanInputs {
  config: Config;
  devices: ReadonlyMap<string, BlockDevice>;
  pods: readonly KnownPod[];
}

export function joinParts(parts: readonly PlanPart[]): PlanPart {
  return { intents: parts.flatMap((part) => part.intents), findings: parts.flatMap((part) => part.findings) };
}

/** The objects of a pod that are not known, in words. A pod may name very many. */
export function unknownText({ unknownClaims, unknownDefaults }: ObservedPod): string {
  const first = unknownClaims.length > 0 ? `claim ${unknownClaims[0]}` : (unknownDefaults[0] ?? '');
  const more = unknownClaims.length + unknownDefaults.length - 1;
  return more === 0 ? first : `${first} and ${more} more`;
}

export function heldReason(pod: ObservedPod): string {
  return `held as it was, until ${unknownText(pod)} can be fetched`;
}

export function objectReference(kind: string, { metadata }: KubeObject): Finding['object'] {
  return { kind, namespace: metadata.namespace, name: metadata.name ?? '', uid: metadata.uid ?? '' };
}

/** What people call a device: a logical volume goes by its mapper name. */
export function deviceLabel(device: BlockDevice): string {
  return device.mapperName ?? device.name;
}
