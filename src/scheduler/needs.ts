import type { IoRate } from '../lib/disk/io.js';
import { claimKeys, type Pod } from '../lib/objects.js';
import type { ClusterState } from './cluster-state.js';
import { podId } from './guesses.js';
import type { LocalVolume } from './local-volume.js';
import type { Ask, Pool } from './pools.js';
import type { ClassedPod } from './volume-io.js';

export interface ClaimNeed {
  volume: LocalVolume;
  /** The volume exists, so it needs no new space anywhere. */
  bound: boolean;
  /** The node whose usage holds it already. */
  countedOn: string | undefined;
}

/** What one pod would bring to a node. */
export interface Needs {
  pod: ClassedPod;
  countedOn: string | undefined;
  /** Its local claims only. */
  claims: ClaimNeed[];
  refusedBy: Set<string>;
  /** What its unbound claims ask for, worked out once for each pool of nodes. */
  asks: Map<Pool, Ask[]>;
  /** Its root-disk cap in each pool where that is the same on every node. */
  caps: Map<Pool, IoRate>;
}

export function needsOf(pod: Pod, state: ClusterState): Needs {
  const { storage, ledger } = state;
  const keys = claimKeys(pod);
  const claims = keys.flatMap((key): ClaimNeed[] => {
    const claim = storage.claims.get(key);
    if (!claim) return [];
    const existing = storage.volumeOf(claim);
    const volume = existing ? storage.existing(existing) : storage.promised(claim);
    const countedOn = existing ? ledger.volumes.groupOf(existing.metadata.name ?? '') : ledger.promises.groupOf(key);
    return volume ? [{ volume, bound: existing !== undefined || Boolean(claim.spec?.volumeName), countedOn }] : [];
  });
  return {
    pod: state.withClass(pod),
    countedOn: ledger.pods.groupOf(podId(pod)),
    claims,
    refusedBy: new Set(keys.flatMap((key) => state.refusersOf(key))),
    asks: new Map(),
    caps: new Map(),
  };
}
