import type { DiskKind } from '../lib/disk/capacity.js';
import { diskKind } from './disk-kind.js';
import { readDiskStat } from './disk-stat.js';
import type { HostFs } from './fs.js';
import { readIscsiTargets } from './iscsi.js';

/** A whole device: a disk, or a logical volume, RAID array or encrypted device on top of others. */
export interface BlockDevice {
  /** The kernel's name: `vdb`, `dm-0`. */
  name: string;
  /** `MAJ:MIN`, which may change at a reboot. */
  number: string;
  /** Stays the same across reboots wherever the device has a WWID, serial or UUID. */
  id: string;
  /** The name under /dev/mapper. */
  mapperName: string | undefined;
  model: string | undefined;
  serial: string | undefined;
  kind: DiskKind;
  iscsiTarget?: string;
  sizeBytes: number;
  /** The IO scheduler in use; undefined for a device that has none. */
  scheduler: string | undefined;
  /** io.cost works only on devices that queue requests. */
  hasRequestQueue: boolean;
  /** Its `stat` file stands still, whatever it does. */
  keepsNoCounters?: true;
  partitions: { name: string; number: string }[];
  /** The names of the whole devices directly beneath. Empty for a raw disk. */
  beneath: string[];
  /** A raw disk that could hold volumes: not a loop, RAM or removable device. */
  isDisk: boolean;
}

const SECTOR_BYTES = 512;
const NOT_DISKS = /^(loop|ram|zram|fd|sr|zd|nbd)\d|^mmcblk\d+(boot|rpmb|gp)/;

/** Under native multipath a namespace's `device` is a subsystem, and only the controllers in that have a transport. */
function isOverFabrics(fs: HostFs, folder: string): boolean {
  const controllers = fs.list(`${folder}/device`).filter((name) => /^nvme\d+$/.test(name));
  return ['', ...controllers.map((name) => `/${name}`)].some(
    (controller) => (fs.read(`${folder}/device${controller}/transport`)?.trim() || 'pcie') !== 'pcie',
  );
}

/** Some drivers with no request queue count their IO although `queue/iostats` is 0. */
function keepsNoCounters(fs: HostFs, name: string, hasRequestQueue: boolean): boolean {
  if (fs.read(`/sys/block/${name}/queue/iostats`)?.trim() !== '0') return false;
  const { reads = 0, writes = 0 } = (!hasRequestQueue && readDiskStat(fs, name)) || {};
  return reads + writes === 0;
}

function readDevice(fs: HostFs, name: string, iscsiTarget: string | undefined): BlockDevice | undefined {
  const folder = `/sys/block/${name}`;
  const attribute = (path: string): string | undefined => fs.read(`${folder}/${path}`)?.trim() || undefined;
  const number = attribute('dev');
  const sizeBytes = Number(attribute('size') ?? 0) * SECTOR_BYTES;
  if (number === undefined || sizeBytes === 0 || attribute('hidden') === '1') return undefined;

  const children = fs.list(folder);
  const has = (child: string): boolean => children.includes(child);
  const uuid = has('dm') ? attribute('dm/uuid') : has('md') ? attribute('md/uuid') : undefined;
  const model = has('device') ? attribute('device/model') : undefined;
  const serial = has('device') ? (attribute('serial') ?? attribute('device/serial')) : undefined;
  const wwid = has('device') ? (attribute('wwid') ?? attribute('device/wwid')) : undefined;
  // A multipath device queues requests itself, and its paths are all one disk.
  const beneath = has('mq') ? [] : fs.list(`${folder}/slaves`);
  const kind = diskKind({
    name,
    model,
    rotational: attribute('queue/rotational') === '1',
    statesRotationRate: has('device') && (fs.read(`${folder}/device/vpd_pgb1`)?.charCodeAt(4) ?? 0) >= 4,
    isRemote: iscsiTarget !== undefined || (name.startsWith('nvme') && isOverFabrics(fs, folder)),
  });

  return {
    name,
    number,
    id: uuid ? `uuid:${uuid}` : wwid ? `wwid:${wwid}` : serial ? `serial:${serial}` : `name:${name}:${sizeBytes}`,
    mapperName: has('dm') ? attribute('dm/name') : undefined,
    model,
    serial,
    kind,
    ...(iscsiTarget !== undefined && { iscsiTarget }),
    sizeBytes,
    scheduler: has('mq') ? (/\[(.+)\]/.exec(attribute('queue/scheduler') ?? '')?.[1] ?? 'none') : undefined,
    hasRequestQueue: has('mq'),
    ...(beneath.length === 0 && keepsNoCounters(fs, name, has('mq')) && { keepsNoCounters: true }),
    partitions: children
      .filter((child) => child.startsWith(name))
      .flatMap((child) => {
        const partitionNumber = attribute(`${child}/dev`);
        return partitionNumber ? [{ name: child, number: partitionNumber }] : [];
      }),
    beneath,
    isDisk: beneath.length === 0 && !NOT_DISKS.test(name) && attribute('removable') !== '1',
  };
}

export function readBlockDevices(fs: HostFs): BlockDevice[] {
  const iscsiTargets = readIscsiTargets(fs);
  const devices = fs
    .list('/sys/block')
    .sort()
    .flatMap((name) => readDevice(fs, name, iscsiTargets.get(name)) ?? []);
  for (const device of devices) {
    device.beneath = [...new Set(device.beneath.flatMap((name) => deviceNamed(devices, name)?.name ?? []))];
    if (device.mapperName === undefined || !device.hasRequestQueue) continue;
    for (const name of fs.list(`/sys/block/${device.name}/slaves`)) {
      const path = deviceNamed(devices, name);
      if (path) path.isDisk = false;
    }
  }
  return devices;
}

/** The whole device that is, or has a partition, called `name`. */
export function deviceNamed(devices: readonly BlockDevice[], name: string): BlockDevice | undefined {
  return devices.find(
    (device) => device.name === name || device.partitions.some((partition) => partition.name === name),
  );
}

/** The whole device that is, or has a partition, numbered `MAJ:MIN`. */
export function deviceNumbered(devices: readonly BlockDevice[], number: string): BlockDevice | undefined {
  return devices.find(
    (device) => device.number === number || device.partitions.some((partition) => partition.number === number),
  );
}

/** The whole device for `/dev/vdb1`, `/dev/block/8:16`, `/dev/mapper/vg-lv` or `/dev/vg/lv`. */
export function deviceAtPath(devices: readonly BlockDevice[], path: string): BlockDevice | undefined {
  const [, first, second] = /^\/dev\/([^/]+)(?:\/([^/]+))?$/.exec(path) ?? [];
  if (first === undefined) return undefined;
  if (second === undefined) return deviceNamed(devices, first);
  if (first === 'block') return deviceNumbered(devices, second);
  const mapperName = first === 'mapper' ? second : [first, second].map((part) => part.replaceAll('-', '--')).join('-');
  return devices.find((device) => device.mapperName === mapperName);
}

/** `tops` and every device that their IO passes through. */
export function deviceStack(devices: readonly BlockDevice[], tops: readonly BlockDevice[]): BlockDevice[] {
  const stack = new Set(tops);
  for (const device of stack) for (const lower of devices) if (device.beneath.includes(lower.name)) stack.add(lower);
  return [...stack];
}

export function rawDisksBeneath(devices: readonly BlockDevice[], tops: readonly BlockDevice[]): BlockDevice[] {
  return deviceStack(devices, tops).filter(({ beneath }) => beneath.length === 0);
}
