/** One pod against one node. Whatever of the pod the node's usage holds already is not added again. */
import { addIo, type IoRate } from '../lib/disk/io.js';
import { hasSpaceFor, rootScore, spaceSupply, type Supply, type VolumeSupplies } from '../lib/scheduling/index.js';
import type { Needs } from './needs.js';
import type { LocalVolume } from './local-volume.js';
import type { NodeProfile, RootDisk } from './node-profile.js';
import { capOn, isOnRootDisk, takesPublishedSpace, type NodeUsage } from './node-usage.js';
import type { Ask, Pool } from './pools.js';
import { asksOf, totalIoOf } from './volume-io.js';

export interface Candidate {
  name: string;
  /** Undefined for a node that is not known yet. */
  usage: NodeUsage | undefined;
}

export interface RootAssessment {
  capacity: IoRate;
  /** Of the node's pods and this one. */
  caps: IoRate;
  score: number;
}

function newVolumes(needs: Needs, nodeName: string): LocalVolume[] {
  return needs.claims.filter(({ bound, countedOn }) => !bound && countedOn !== nodeName).map(({ volume }) => volume);
}

/** The volumes that must be cut from published space: a claim that can take an available volume needs none. */
function spaceNeeds(volumes: LocalVolume[], { profile, availableVolumes }: NodeUsage): LocalVolume[] {
  const wanted = volumes.filter((volume) => takesPublishedSpace(profile, volume));
  if (availableVolumes.length === 0) return wanted;
  const spare = [...availableVolumes];
  return wanted.filter((need) => {
    const index = spare.findIndex(({ className, bytes }) => className === need.className && bytes >= need.bytes);
    if (index >= 0) spare.splice(index, 1);
    return index < 0;
  });
}

export function hasSpace(needs: Needs, { name, usage }: Candidate): boolean {
  return !usage?.space || hasSpaceFor(usage.space, spaceNeeds(newVolumes(needs, name), usage));
}

function newCap({ pod, claims, caps }: Needs, profile: NodeProfile, disk: RootDisk): IoRate {
  const known = caps.get(profile.pool);
  if (known) return known;
  const cap = capOn(
    profile,
    disk,
    pod,
    claims.some(({ volume }) => isOnRootDisk(profile, volume)),
  );
  const amounts = Object.values(profile.pool.policy(pod.metadata.namespace ?? '').default);
  if (claims.length === 0 && amounts.every((amount) => typeof amount === 'number')) caps.set(profile.pool, cap);
  return cap;
}

/** The worse of the node's root disks, as a pod's cap holds on each. */
export function assessRoot(needs: Needs, { name, usage }: Candidate): RootAssessment | undefined {
  if (!usage) return undefined;
  let worst: RootAssessment | undefined;
  for (const disk of usage.rootDisks) {
    const { capacity, caps: others } = disk;
    const caps = needs.countedOn === name ? others : addIo(others, newCap(needs, usage.profile, disk));
    const score = rootScore(capacity, caps);
    if (!worst || score < worst.score) worst = { capacity, caps, score };
  }
  return worst;
}

function spaceOf(needs: Needs, volumes: LocalVolume[], usage: NodeUsage): Supply {
  const { profile, space } = usage;
  if (space && needs.claims.some(({ volume }) => takesPublishedSpace(profile, volume)))
    return spaceSupply(space, spaceNeeds(volumes, usage));
  // For space that nobody publishes, the disks' size keeps claims that declare no IO from piling up on one node.
  // It must not stand in for a volume group, or a node without the provisioner would look the emptiest.
  const total = needs.claims.every(({ volume }) => volume.ownSpace) ? profile.diskBytes || undefined : undefined;
  return { total, used: usage.volumeBytes, requested: volumes.reduce((sum, { bytes }) => sum + bytes, 0) };
}

function newAsks({ pod, claims, asks }: Needs, volumes: LocalVolume[], pool: Pool): Ask[] {
  // On a node that counts some of the claims already, the answer is that node's alone.
  if (claims.some(({ bound, volume }) => !bound && !volumes.includes(volume))) return asksOf(pool, [pod], volumes);
  const known = asks.get(pool) ?? asksOf(pool, [pod], volumes);
  asks.set(pool, known);
  return known;
}

export function assessVolumes(needs: Needs, { name, usage }: Candidate): VolumeSupplies | undefined {
  if (!usage?.profile.publishes) return undefined;
  const { profile, volumeIo: used } = usage;
  const volumes = newVolumes(needs, name);
  const requested = totalIoOf(profile, newAsks(needs, volumes, profile.pool));
  return {
    iops: { total: profile.volumeIo.iops, used: used.iops, requested: requested.iops },
    throughputBytes: {
      total: profile.volumeIo.throughputBytes,
      used: used.throughputBytes,
      requested: requested.throughputBytes,
    },
    spaceBytes: spaceOf(needs, volumes, usage),
  };
}
