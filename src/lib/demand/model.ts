import type { ReadWriteRatio } from '../disk/capacity.js';
import type { IoRate } from '../disk/io.js';
import type { IoRequest } from './request.js';
import type { IoUsage } from '../disk/usage.js';
import type { Declaration, DeclaringObject, DemandProblem, Statement } from './declaration.js';
import type { DemandField, LimitField } from './keys.js';

/** What is said of one volume. */
export interface VolumeSources {
  claim: Declaration;
  /** Its VolumeAttributesClass, then its StorageClass. A tenant cannot write these. */
  classes?: readonly Declaration[] | undefined;
  /** How many pods of the node divide its request, and how many its limit. Absent means 1. */
  sharers?: { request: number; limit: number } | undefined;
  /** Tells apart the devices above one disk, such as logical volumes, which the kernel limits one by one. */
  device?: string | undefined;
}

/** Everything that speaks of one pod's use of one disk. */
export interface DemandSources {
  pod?: Declaration | undefined;
  priorityClass?: Declaration | undefined;
  namespace?: Declaration | undefined;
  /** The pod's claims there. With none, it uses the disk as its root disk or through a hostPath. */
  volumes?: readonly VolumeSources[] | undefined;
}

export interface DemandDisk {
  /** What a percentage is a share of. */
  capacity: IoRate;
  /** Stands in for a `capacity` that was learned, which a limit must not follow. */
  fixedCapacity?: IoRate | undefined;
  readWriteRatio?: ReadWriteRatio | undefined;
  /** The pod's root-disk cap on it. */
  cap?: IoRate | undefined;
  /** The pod uses no other disk, so its keys can only be meant for this one. */
  onlyDisk?: boolean | undefined;
}

/** What the config allows the pod's namespace. */
export interface DemandPolicy {
  allowLatencyGoal?: boolean | undefined;
  allowSkip?: boolean | undefined;
}

/** How one field got its value. */
export interface FieldOrigin {
  field: DemandField;
  /** Operations or bytes a second at the stated block size, bytes, milliseconds, or 1 for true. */
  value: number;
  /** More than one where volumes add up. Empty where the root-disk cap is the lowest limit. */
  from: Statement[];
  overrode: Statement[];
}

/** What one pod asks of one disk. */
export interface Demand {
  /** At 16K, and no more than its limit. Undefined when nothing declares one. */
  request: IoRequest | undefined;
  /** With the cap, if one was given. Infinite where nothing limits it. */
  limit: IoUsage;
  latencyGoalMs: number | undefined;
  background: boolean;
  /** It comes first, and ordinary pods yield to it. Background work never does. */
  foreground: boolean;
  origins: FieldOrigin[];
  /** The limits for which some object has an invalid value, so that one in force should not be raised. */
  unreadableLimits: LimitField[];
  /** Those that come from putting the objects together. Each declaration has its own. */
  problems: DemandProblem[];
}

/** Such as `StorageClass fast` or `claim data`. */
export function objectLabel({ kind, name }: DeclaringObject): string {
  return `${kind === 'PersistentVolumeClaim' ? 'claim' : kind === 'Pod' ? 'pod' : kind} ${name}`;
}

/** The declarations that speak of one volume, or of a disk used without one, the strongest first. */
export function chainOf(
  { pod, priorityClass, namespace }: DemandSources,
  volume: VolumeSources | undefined,
): Declaration[] {
  return [volume?.claim, pod, priorityClass, ...(volume?.classes ?? []), namespace].filter(
    (each) => each !== undefined,
  );
}

export function statementsOn(field: DemandField, declarations: readonly (Declaration | undefined)[]): Statement[] {
  const statements: Statement[] = [];
  for (const declaration of declarations) {
    const statement = declaration?.fields[field];
    if (statement) statements.push(statement);
  }
  return statements;
}

export function isTenants({ object: { kind } }: Statement): boolean {
  return kind === 'PersistentVolumeClaim' || kind === 'Pod';
}

/** A pod, its PriorityClass and its Namespace speak of a whole disk, and the others of one volume. */
export function concernsWholeDisk({ object: { kind } }: Statement): boolean {
  return kind === 'Pod' || kind === 'PriorityClass' || kind === 'Namespace';
}
