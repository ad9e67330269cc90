import type { DemandSources, VolumeSources } from '../lib/demand/model.js';
import { resolveDemand } from '../lib/demand/resolve.js';
import { addIo, minIo, NO_IO, type IoRate } from '../lib/disk/io.js';
import { claimKeys, type KubeObject, type Pod } from '../lib/objects.js';
import { totalRequest } from '../lib/demand/request.js';
import { countSharers } from '../volumes/sharing.js';
import { declarationsIn, speaks } from '../volumes/sources.js';
import type { LocalVolume } from './local-volume.js';
import type { NodeProfile } from './node-profile.js';
import type { Ask, Pool } from './pools.js';

/** A pod with its PriorityClass, where that has `ioqos/` keys. */
export type ClassedPod = Pod & { priorityClass?: KubeObject };

interface Holder extends DemandSources {
  held: LocalVolume[];
  volumes: VolumeSources[];
}

function holderOf({ sources }: Pool, pod: ClassedPod | undefined, volumes: LocalVolume[]): Holder {
  return {
    ...sources.workload(pod, volumes[0]?.namespaceObject, pod?.priorityClass),
    held: volumes,
    volumes: volumes.flatMap(({ objects }) => (objects ? [sources.volume(objects)] : [])),
  };
}

function asksOfHolder({ held, volumes, ...workload }: Holder): Ask[] {
  if (!declarationsIn({ volumes, ...workload }).some(speaks)) return [];
  const disksOf = (index: number): (string | undefined)[] =>
    held[index]?.disksBehind.length ? held[index].disksBehind : [undefined];
  return [...new Set(held.flatMap((_, index) => disksOf(index)))].map((diskName) => ({
    namespace: held[0]?.namespace ?? '',
    diskName,
    sources: {
      ...workload,
      // A folder shares its disk's device, and any other local volume has one of its own.
      volumes: volumes
        .map((volume, index) => ({ ...volume, device: held[index]?.isFolder ? undefined : String(index) }))
        .filter((_, index) => disksOf(index).includes(diskName)),
    },
  }));
}

/** What some volumes of one node ask for, with the pods that use them. */
export function asksOf(pool: Pool, pods: readonly ClassedPod[], volumes: readonly LocalVolume[]): Ask[] {
  const claimed = volumes.filter(({ objects }) => objects);
  const alone = (volume: LocalVolume): Ask[] => {
    let asks = pool.asks.get(volume);
    if (!asks) pool.asks.set(volume, (asks = asksOfHolder(holderOf(pool, undefined, [volume]))));
    return asks;
  };
  const podsMatter =
    claimed.some(({ namespaceObject }) => namespaceObject) ||
    pods.some((pod) => pod.priorityClass || (pod.metadata.annotations && speaks(pool.sources.read('Pod', pod))));
  if (!podsMatter) return claimed.flatMap(alone);

  const byClaim = new Map(claimed.map((volume) => [volume.claimKey, volume]));
  const volumesOf = (pod: Pod): LocalVolume[] => claimKeys(pod).flatMap((key) => byClaim.get(key) ?? []);
  const holders = pods.map((pod) => holderOf(pool, pod, volumesOf(pod))).filter(({ held }) => held.length > 0);
  countSharers(holders);
  const inUse = new Set(holders.flatMap(({ held }) => held));
  return [...holders.flatMap(asksOfHolder), ...claimed.filter((volume) => !inUse.has(volume)).flatMap(alone)];
}

const hasPercentage = (sources: DemandSources): boolean =>
  declarationsIn(sources).some(({ fields }) => Object.values(fields).some(({ unit }) => unit === 'fraction'));

/** A normalised request on one node, and no more than its namespace may ask of a disk. */
export function ioOf({ pool, disks, typicalDisk }: NodeProfile, ask: Ask): IoRate {
  const { diskName, sources, namespace } = ask;
  const named = diskName === undefined ? undefined : disks?.find(({ name }) => name === diskName);
  const disk = diskName === undefined ? typicalDisk : { ...named, capacity: named?.capacity ?? typicalDisk.capacity };
  const { request } = ask.fixed ?? resolveDemand(sources, disk);
  if (!ask.fixed && !hasPercentage(sources)) ask.fixed = { request };
  return request ? minIo(totalRequest(request, disk.readWriteRatio), pool.policy(namespace).maxRequest) : NO_IO;
}

export function totalIoOf(profile: NodeProfile, asks: readonly Ask[]): IoRate {
  return asks.reduce((sum, ask) => addIo(sum, ioOf(profile, ask)), NO_IO);
}
