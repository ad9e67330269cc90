import { diskEntry, namespacePolicy, type Config } from '../config/resolve.js';
import { deviceNumbered, rawDisksBeneath, type BlockDevice } from '../host/block-devices.js';
import { baselineCapacity } from '../lib/disk/capacity.js';
import { minIo, NO_IO } from '../lib/disk/io.js';
import { claimKeys, isFinished, objectKey, type Claim, type KubeObject } from '../lib/objects.js';
import { totalRequest, type IoRequest } from '../lib/demand/request.js';
import { chooseDisks, withVolume, type DiskChoice, type LoadedDisk, type NodeDisk } from '../lib/scheduling/index.js';
import { requestToPlace } from '../volumes/placing.js';
import { claimObjects, SourceReader } from '../volumes/sources.js';
import type { Declarers } from './declarers.js';
import type { ExtentRange, VolumeGroup } from './lvm-report.js';
import type { Order } from './order.js';

/** A node's disks and what already draws on them. */
export interface Layout {
  config: Config;
  devices: BlockDevice[];
  /** As the agent publishes them; empty without it. */
  published: NodeDisk[];
  /** The provisioner's volumes in every group, since groups can share a disk. */
  volumes: { claim: Claim; ranges: ExtentRange[] }[];
  declarers?: Declarers;
}

export interface Placement {
  choice: DiskChoice;
  ranges: ExtentRange[];
}

/** As the agent publishes it: a multipath disk goes by its name under /dev/mapper. */
const diskName = (device: BlockDevice): string => device.mapperName ?? device.name;

function rawDisks(devices: BlockDevice[], range: ExtentRange): BlockDevice[] {
  const device = deviceNumbered(devices, range.device);
  return device ? rawDisksBeneath(devices, [device]) : [];
}

export function disksBehind(devices: BlockDevice[], ranges: ExtentRange[]): string[] {
  return [...new Set(ranges.flatMap((range) => rawDisks(devices, range).map(diskName)))].sort();
}

export const bytesOf = (ranges: ExtentRange[], group: VolumeGroup): number =>
  ranges.reduce((sum, { count }) => sum + count, 0) * group.extentBytes;

function requestOf(claim: Claim, disks: readonly LoadedDisk[], { config, declarers }: Layout): IoRequest | undefined {
  const { storageClasses = [], priorityClasses = [], namespaces = [], pods = [] } = declarers ?? {};
  const { metadata } = claim;
  const reader = new SourceReader(config.volumes);
  const storageClass = (name: string): KubeObject | undefined =>
    storageClasses.find((each) => each.metadata.name === name);
  const volumes = [reader.volume(claimObjects(claim, undefined, { storageClass, attributesClass: () => undefined }))];
  const namespace = namespaces.find((each) => each.metadata.name === metadata.namespace);
  const users = pods.filter((pod) => !isFinished(pod) && claimKeys(pod).includes(objectKey(claim)));
  const uses = (users.length > 0 ? users : [undefined]).map((pod) => {
    const priorityClass = priorityClasses.find((each) => each.metadata.name === pod?.spec?.priorityClassName);
    return { ...reader.workload(pod, namespace, priorityClass), volumes };
  });
  const request = requestToPlace(uses, disks);
  if (!request) return undefined;
  const total = totalRequest(request);
  const allowed = minIo(total, namespacePolicy(config, metadata.namespace ?? '').maxRequest);
  return allowed.iops === total.iops && allowed.throughputBytes === total.throughputBytes
    ? request
    : { read: allowed, write: NO_IO };
}

function idleDisk(device: BlockDevice, { config, published }: Layout): LoadedDisk {
  const name = diskName(device);
  const entry = diskEntry(config, { ...device, name });
  const kind = entry?.kind ?? device.kind;
  const own: NodeDisk = {
    name,
    kind,
    sizeBytes: device.sizeBytes,
    root: false,
    source: entry?.capacity ? 'config' : 'estimate',
  };
  const disk = published.find((each) => each.name === name) ?? own;
  const baseline = baselineCapacity(disk.kind);
  const configured = {
    iops: entry?.capacity?.iops ?? baseline.iops,
    throughputBytes: entry?.capacity?.throughput ?? baseline.throughputBytes,
  };
  return { ...disk, capacity: disk.capacity ?? configured, usedBytes: 0, usedIo: NO_IO, weightSum: 0 };
}

/** Each raw disk with its volumes' IO. Space is LVM's to say. */
function loadedDisks(layout: Layout): LoadedDisk[] {
  const { config, devices, volumes } = layout;
  return volumes.reduce(
    (disks, { claim, ranges }) => {
      const parts = disksBehind(devices, ranges).map((name) => ({ name, bytes: 0 }));
      const beneath = disks.filter(({ name }) => parts.some((part) => part.name === name));
      return withVolume(disks, parts, requestOf(claim, beneath, layout), config.volumes.weightReference);
    },
    devices.filter(({ beneath }) => beneath.length === 0).map((device) => idleDisk(device, layout)),
  );
}

function takeExtents(free: ExtentRange[], wanted: number): ExtentRange[] {
  const whole = free.find(({ count }) => count >= wanted);
  return (whole ? [whole] : free).flatMap((range) => {
    const count = Math.min(range.count, wanted);
    wanted -= count;
    return count > 0 ? [{ ...range, count }] : [];
  });
}

/** The exact extents for a new volume, or undefined when the group lacks the space. */
export function place(
  order: Pick<Order, 'claim' | 'algorithm' | 'sizeBytes'>,
  group: VolumeGroup,
  layout: Layout,
): Placement | undefined {
  const { config, devices } = layout;
  const loaded = loadedDisks(layout);
  // Partitions of one disk are one candidate. So is a RAID array, which counts as its busiest member.
  const nameOf = (range: ExtentRange): string => disksBehind(devices, [range]).join(',');
  const freeOn = (name: string): ExtentRange[] => group.free.filter((range) => nameOf(range) === name);
  const candidates = [...new Set(group.free.map(nameOf))].flatMap((name) => {
    const members = loaded
      .filter((disk) => name.split(',').includes(disk.name))
      .sort((a, b) => b.weightSum - a.weightSum);
    return members[0]
      ? [{ ...members[0], name, root: members.some(({ root }) => root), sizeBytes: bytesOf(freeOn(name), group) }]
      : [];
  });

  const need = {
    sizeBytes: Math.ceil(order.sizeBytes / group.extentBytes) * group.extentBytes,
    request: requestOf(order.claim, candidates, layout),
  };
  const { reserve, penalty } = config.rootDisk;
  const { weightReference } = config.volumes;
  const choice = chooseDisks(candidates, need, { algorithm: order.algorithm, reserve, penalty, weightReference });
  return (
    choice && {
      choice,
      ranges: choice.disks.flatMap(({ name, bytes }) => takeExtents(freeOn(name), bytes / group.extentBytes)),
    }
  );
}
