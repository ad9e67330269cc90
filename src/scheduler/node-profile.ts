import { baselineCapacity, EVEN_RATIO, type ReadWriteRatio } from '../lib/disk/capacity.js';
import type { DemandDisk } from '../lib/demand/model.js';
import { addIo, NO_IO, scaleIo, type IoRate } from '../lib/disk/io.js';
import type { KubeNode } from '../lib/objects.js';
import { ioOpenToVolumes, parseNodeAnnotations, type NodeDisk, type NodePublication } from '../lib/scheduling/index.js';
import type { Pool, Pools } from './pools.js';

export type RootDisk = Pick<DemandDisk, 'capacity' | 'fixedCapacity'>;

/** What a node has to offer, from its annotations and its pool's config. */
export interface NodeProfile extends NodePublication {
  pool: Pool;
  publishes: boolean;
  rootDisks: RootDisk[];
  volumeIo: Partial<IoRate>;
  /** Stands in for the disk of a volume whose disks are not known. */
  typicalDisk: DemandDisk;
  diskBytes: number;
}

function rootDisks({ disks, ioTotal: { iops, throughputBytes } = {} }: NodePublication): RootDisk[] {
  if (disks) {
    return disks
      .filter(({ root }) => root)
      .map(({ capacity, fixedCapacity, kind }) => ({
        capacity: capacity ?? baselineCapacity(kind),
        ...(fixedCapacity && { fixedCapacity }),
      }));
  }
  // The total is the only hint of how fast such a node is.
  return iops && throughputBytes ? [{ capacity: { iops, throughputBytes } }] : [];
}

/** The disks' ratios, each weighed by the IOPS that it offers. */
function meanRatio(disks: NodeDisk[], reserve: number): ReadWriteRatio {
  const offers = disks.map((disk) => ({
    ratio: disk.readWriteRatio ?? EVEN_RATIO,
    iops: ioOpenToVolumes(disk, reserve).iops,
  }));
  const totalIops = offers.reduce((sum, { iops }) => sum + iops, 0);
  const mean = (key: keyof ReadWriteRatio): number =>
    offers.reduce((sum, { ratio, iops }) => sum + ratio[key] * iops, 0) / totalIops;
  return totalIops > 0 ? { iops: mean('iops'), throughput: mean('throughput') } : EVEN_RATIO;
}

/** Of the data disks, where there are any. */
function meanCapacity({ disks = [], ioTotal }: NodePublication): RootDisk {
  const offering = disks.filter(({ capacity }) => capacity);
  const chosen = offering.some(({ root }) => !root) ? offering.filter(({ root }) => !root) : offering;
  if (chosen.length === 0)
    return { capacity: { iops: ioTotal?.iops ?? 0, throughputBytes: ioTotal?.throughputBytes ?? 0 } };
  const mean = (of: (disk: NodeDisk) => IoRate | undefined): IoRate =>
    scaleIo(chosen.flatMap((disk) => of(disk) ?? []).reduce(addIo, NO_IO), 1 / chosen.length);
  return {
    capacity: mean((disk) => disk.capacity),
    fixedCapacity: mean((disk) => disk.fixedCapacity ?? disk.capacity),
  };
}

export function profileOf({ metadata: { labels, annotations } }: KubeNode, pools: Pools): NodeProfile {
  const pool = pools.of(labels);
  const { reserve } = pool.config.rootDisk;
  const publication = parseNodeAnnotations(annotations, pool.config.volumes.annotationPrefix);
  const { disks = [], ioTotal, groupBytes } = publication;
  return {
    ...publication,
    pool,
    publishes: disks.length > 0 || ioTotal !== undefined || groupBytes !== undefined,
    rootDisks: rootDisks(publication),
    volumeIo: ioTotal ?? disks.map((disk) => ioOpenToVolumes(disk, reserve)).reduce(addIo, NO_IO),
    typicalDisk: { ...meanCapacity(publication), readWriteRatio: meanRatio(disks, reserve) },
    diskBytes: disks.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0),
  };
}
