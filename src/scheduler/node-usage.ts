import { addIo, minIo, NO_IO, scaleIo, type IoRate } from '../lib/disk/io.js';
import { claimKeys, type Pod } from '../lib/objects.js';
import { rootCap } from '../lib/sharing/root-cap.js';
import { groupSpace, type GroupSpace } from '../lib/scheduling/index.js';
import type { LocalVolume } from './local-volume.js';
import type { NodeProfile, RootDisk } from './node-profile.js';
import { asksOf, ioOf, type ClassedPod } from './volume-io.js';

/** What a node's pods and volumes take of what it offers. */
export interface NodeUsage {
  profile: NodeProfile;
  /** Each root disk, with the sum of the pods' caps on it. */
  rootDisks: (RootDisk & { caps: IoRate })[];
  volumeIo: IoRate;
  volumeBytes: number;
  volumeCount: number;
  /** Undefined where the node publishes no space. */
  space: GroupSpace | undefined;
  availableVolumes: LocalVolume[];
}

/** Beside the agent, published space is the ioqos provisioner's. Elsewhere its owner is unknown, and every local volume counts. */
export function takesPublishedSpace({ groupBytes, disks }: NodeProfile, volume: LocalVolume): boolean {
  return groupBytes !== undefined && !(volume.ownSpace && disks !== undefined);
}

/** Whether the volume probably passes through a root disk, which makes its pod a heavy user. */
export function isOnRootDisk({ disks = [] }: NodeProfile, { disksBehind, isFolder }: LocalVolume): boolean {
  if (disksBehind.length > 0) return disks.some(({ name, root }) => root && disksBehind.includes(name));
  return isFolder || (disks.length > 0 && disks.every(({ root }) => root));
}

export function capOn({ pool }: NodeProfile, disk: RootDisk, pod: Pod, hasVolumeOnRoot: boolean): IoRate {
  return rootCap(
    hasVolumeOnRoot || pool.isHeavy(pod) ? 'heavy' : 'default',
    pool.policy(pod.metadata.namespace ?? ''),
    disk.fixedCapacity ?? disk.capacity,
  );
}

function totalVolumeIo(profile: NodeProfile, pods: ClassedPod[], volumes: LocalVolume[]): IoRate {
  const byNamespace = new Map<string, IoRate>();
  for (const ask of asksOf(profile.pool, pods, volumes))
    byNamespace.set(ask.namespace, addIo(byNamespace.get(ask.namespace) ?? NO_IO, ioOf(profile, ask)));
  const diskCount = Math.max(1, profile.disks?.length ?? 0, ...volumes.map(({ disksBehind }) => disksBehind.length));
  return [...byNamespace]
    .map(([namespace, io]) => minIo(io, scaleIo(profile.pool.policy(namespace).maxRequest, diskCount)))
    .reduce(addIo, NO_IO);
}

/** Sums one node afresh, so no error builds up over a long run. */
export function usageOf(profile: NodeProfile, pods: ClassedPod[], volumes: LocalVolume[]): NodeUsage {
  const claimsOnRoot = new Set(
    volumes.filter((volume) => isOnRootDisk(profile, volume)).map(({ claimKey }) => claimKey),
  );
  const hasVolumeOnRoot = (pod: Pod): boolean =>
    claimsOnRoot.size > 0 && claimKeys(pod).some((key) => claimsOnRoot.has(key));
  return {
    profile,
    rootDisks: profile.rootDisks.map((disk) => ({
      ...disk,
      caps: pods.reduce((sum, pod) => addIo(sum, capOn(profile, disk, pod, hasVolumeOnRoot(pod))), NO_IO),
    })),
    volumeIo: totalVolumeIo(profile, pods, volumes),
    volumeBytes: volumes.reduce((sum, { bytes, available }) => sum + (available ? 0 : bytes), 0),
    volumeCount: volumes.filter(({ available }) => !available).length,
    space:
      profile.groupBytes &&
      groupSpace(
        profile.groupBytes,
        volumes.filter((volume) => takesPublishedSpace(profile, volume)),
      ),
    availableVolumes: volumes.filter(({ available }) => available).sort((a, b) => a.bytes - b.bytes),
  };
}
