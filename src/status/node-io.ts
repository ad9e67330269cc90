import type { PublishedAccount } from '../account/published.js';
import type { Finding } from '../base/findings.js';
import type { Mode } from '../config/schema.js';
import type { IoRate } from '../lib/disk/io.js';
import type { ObjectMeta } from '../lib/objects.js';
import type { EpisodeRecord, OwnWaitRecord } from '../state/history.js';

/* The NodeIO object. Its CustomResourceDefinition describes each field. */

export const NODE_IO_TYPE = { apiVersion: 'ioqos.dev/v1alpha1', kind: 'NodeIO' } as const;
export const NODE_IO_PATH = `/apis/${NODE_IO_TYPE.apiVersion}/nodeios`;

export type Episode = Omit<EpisodeRecord, 'lastSeenAt' | 'hogFraction' | 'measuredSeconds'>;
export type OwnWait = Omit<OwnWaitRecord, 'lastSeenAt'>;

export interface PublishedHistory {
  episodes: Episode[];
  ownWaits: OwnWait[];
  omittedUntil?: string | undefined;
}

export interface Condition {
  type: 'Enforced' | 'Protected' | 'Clean';
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  lastTransitionTime: string;
}

export interface DiskSummary {
  name: string;
  root: boolean;
  capacity: IoRate;
  source: string;
  protection?: Mode | undefined;
  requestedPercent: number;
  usedPercent?: number | undefined;
}

/** All of a node's findings with one code, worded as the first of them. */
export interface FindingSummary {
  severity: Finding['severity'];
  code: string;
  cause: string;
  remedy: string;
  count: number;
  pods: string[];
}

export interface AgentIdentity {
  version: string;
  startedAt: string;
  /** `namespace/name`. */
  pod?: string | undefined;
  podUid?: string | undefined;
}

export interface NodeIoStatus extends PublishedHistory {
  agent: AgentIdentity;
  mode?: Mode | undefined;
  conditions: Condition[];
  errors: number;
  disks: DiskSummary[];
  findings: FindingSummary[];
  /** A summary of the hourly account. An agent of 0.2.0 has none. */
  account?: PublishedAccount | undefined;
}

export interface NodeIo {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  status: NodeIoStatus;
}

export function conditionOf(status: NodeIoStatus | undefined, type: Condition['type']): Condition | undefined {
  return status?.conditions.find((condition) => condition.type === type);
}
