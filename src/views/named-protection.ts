import type { Cause } from '../causes/model.js';
import type { Mode } from '../config/schema.js';
import {
  NODE_PARTY,
  UNIT_PREFIX,
  type ContentionResponse,
  type DiskProtection,
  type LearnedDisk,
} from '../control/model.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { podName } from '../status/lookups.js';
import type { NodeStatus } from '../status/node-status.js';
import { reviewProtection } from '../status/outcomes/review.js';

/** What protection knows and does on one disk, with pods by their names. */
export interface NamedProtection {
  mode: Mode;
  learned: LearnedDisk;
  latencyMs: number | undefined;
  contention: { victims: string[]; hogs: string[]; latencyBeforeMs: number; response: ContentionResponse } | undefined;
  /** Why the victims wait: one for each hog, or one for the disk. */
  causes: Cause[];
  /** In force only when `mode` is `enforce`. */
  brakes: { pod: string; limit: IoUsage }[];
}

/** The node's services, static pods and exempt namespaces, taken together. */
export const NODE_PARTY_NAME = '(node)';

/** Only a running agent watches the disks, so a command's own plan has none. */
export const protectedDisks = (report: NodeStatus): readonly DiskProtection[] => reviewProtection(report);

export const protectionOn = (report: NodeStatus, device: string): DiskProtection | undefined =>
  protectedDisks(report).find((disk) => disk.device === device);

export function nameParties({ snapshot, causes = [] }: NodeStatus, disk: DiskProtection): NamedProtection {
  function nameOf(id: string): string {
    const pod = snapshot.pods.find(({ uid }) => uid === id);
    return pod ? podName(pod) : id === NODE_PARTY ? NODE_PARTY_NAME : id.replace(UNIT_PREFIX, '');
  }
  const { mode, learned, latencyMs, contention, brakes } = disk;
  return {
    mode,
    learned,
    latencyMs,
    contention: contention && {
      ...contention,
      victims: contention.victims.map(nameOf),
      hogs: contention.hogs.map(nameOf),
    },
    causes: causes
      .filter(({ device }) => contention && device === disk.device)
      .map(({ kind, who, evidence, remedy }) => ({ kind, who, evidence, remedy })),
    brakes: brakes.map(({ podUid, limit }) => ({ pod: nameOf(podUid), limit })),
  };
}
