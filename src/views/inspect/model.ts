import { posix } from 'node:path';
import type { Problem } from '../../base/findings.js';
import type { ObservedPod } from '../../plan/inventory.js';
import { deviceLabel } from '../../plan/context.js';
import { hostProblem } from '../../plan/host-support.js';
import type { BlockDevice } from '../../host/block-devices.js';
import { readKernelRelease } from '../../host/boot.js';
import { childCgroups } from '../../host/cgroups.js';
import { CGROUP_ROOT, cgroupFile } from '../../host/fs.js';
import { readIoPressure, type IoPressure } from '../../host/io-pressure.js';
import { parseIoStat, type IoCounters } from '../../host/io-stat.js';
import { InputError } from '../../base/errors.js';
import type { DiskCapacity } from '../../lib/disk/capacity.js';
import type { QosClass } from '../../lib/objects.js';
import { findPod } from '../../status/find-pod.js';
import type { NodeSource } from '../../status/node-source.js';
import { KernelLines, type KernelLine } from '../kernel-lines.js';
import { deviceName, disksOf, podName } from '../../status/lookups.js';

export interface InspectedDevice
  extends Partial<DiskCapacity>, Pick<BlockDevice, 'number' | 'sizeBytes' | 'scheduler' | 'model' | 'serial'> {
  name: string;
  /** The kubelet's and the runtime's folders, and pods' claims, that sit directly on it. */
  holds: string[];
  settings: KernelLine[];
  counters: IoCounters | undefined;
  /** Logical volumes and the like on top of it. */
  children: InspectedDevice[];
}

export interface InspectedCgroup {
  path: string;
  pod: { name: string | undefined; uid: string; qosClass: QosClass } | undefined;
  container: string | undefined;
  settings: KernelLine[];
  counters: (IoCounters & { device: string; deviceName: string })[];
  pressure: IoPressure;
  children: InspectedCgroup[];
}

export interface Inspection {
  node: string;
  kernel: string;
  driver: string | undefined;
  /** Why nothing can be enforced here. */
  problem: Problem | undefined;
  disks: InspectedDevice[];
  cgroups: InspectedCgroup[];
}

/** The kernel lists devices by first use. */
const byDeviceName = (a: { deviceName: string }, b: { deviceName: string }): number =>
  a.deviceName.localeCompare(b.deviceName, 'en');

function containerName({ pod }: ObservedPod, cgroup: string): string | undefined {
  const statuses = [...(pod?.status?.containerStatuses ?? []), ...(pod?.status?.initContainerStatuses ?? [])];
  const ids = posix.basename(cgroup).split(/[-.:]/);
  return statuses.find(
    ({ containerID }) => containerID && ids.includes(containerID.slice(containerID.lastIndexOf('/') + 1)),
  )?.name;
}

function inspectCgroup(node: NodeSource, lines: KernelLines, cgroup: string, withContainers: boolean): InspectedCgroup {
  const { fs, report } = node;
  const owner = report.snapshot.pods.find((pod) => `${cgroup}/`.startsWith(`${pod.cgroup}/`));
  const pod = owner?.cgroup === cgroup ? owner : undefined;
  const children = (pod && !withContainers ? [] : childCgroups(fs, cgroup)).map((child) =>
    inspectCgroup(node, lines, child, withContainers),
  );
  const order = (child: InspectedCgroup): string =>
    child.pod ? `0${child.pod.name ?? child.pod.uid}` : `1${child.container ?? child.path}`;
  return {
    path: CGROUP_ROOT + cgroup,
    pod: pod && { name: pod.name, uid: pod.uid, qosClass: pod.qosClass },
    container: owner && !pod ? containerName(owner, cgroup) : undefined,
    settings: lines.in(cgroup).sort(byDeviceName),
    counters: Object.entries(parseIoStat(fs.read(cgroupFile(cgroup, 'io.stat')) ?? ''))
      .filter(([, { reads, writes, discards }]) => reads || writes || discards)
      .map(([device, counters]) => ({ device, deviceName: deviceName(report, device), ...counters }))
      .sort(byDeviceName),
    pressure: readIoPressure(fs, cgroup),
    children: children.sort((a, b) => (order(a) < order(b) ? -1 : 1)),
  };
}

function inspectDisks({ fs, report }: NodeSource, lines: KernelLines): InspectedDevice[] {
  const { devices, rootFolders, pods } = report.snapshot;
  const [disks, rootLines, stat] = [
    disksOf(report),
    lines.in(''),
    parseIoStat(fs.read(cgroupFile('', 'io.stat')) ?? ''),
  ];
  const tenants = [
    ...rootFolders.map(({ path, backing }) => ({ what: path, backing })),
    ...pods.flatMap((pod) =>
      (pod.volumes ?? []).map(({ claim, backing }) => ({
        what: `claim ${claim.metadata.name} of ${podName(pod)}`,
        backing,
      })),
    ),
  ];
  function describe(device: BlockDevice, lower: readonly BlockDevice[]): InspectedDevice {
    const { number, sizeBytes, scheduler, model, serial } = device;
    const { kind, capacity, source } = disks.find((disk) => disk.device === number) ?? {};
    const uppers = devices.filter((upper) => upper.beneath.includes(device.name) && !lower.includes(upper));
    return {
      name: deviceLabel(device),
      number,
      sizeBytes,
      scheduler,
      model,
      serial,
      kind,
      capacity,
      source,
      holds: tenants
        .flatMap(({ what, backing }) => (backing?.top.includes(number) ? `${what} (${backing.fsType})` : []))
        .sort(),
      settings: rootLines.filter((line) => line.device === number),
      counters: stat[number],
      children: uppers.map((upper) => describe(upper, [...lower, device])),
    };
  }
  return devices
    .filter(({ number }) => disks.some(({ device }) => device === number))
    .map((device) => describe(device, []));
}

/** Any cgroup by its path, or else a pod. A path without its leading slash is tried last, since `a/b` usually names a pod. */
function resolveTarget({ fs, report }: NodeSource, given: string): string {
  const text = given.trim();
  const mount =
    [process.env.IOQOS_CGROUP_ROOT, CGROUP_ROOT].find((prefix) => prefix && `${text}/`.startsWith(`${prefix}/`)) ?? '';
  const cgroup = posix.resolve('/', `./${text.slice(mount.length)}`).replace(/^\/$/, '');
  const exists = text !== '' && fs.read(cgroupFile(cgroup, 'cgroup.controllers')) !== undefined;
  if (text.startsWith('/')) {
    if (exists) return cgroup;
    throw new InputError(
      `there is no cgroup ${JSON.stringify(CGROUP_ROOT + cgroup)} on this node; "ioqos inspect" shows the pods' cgroups`,
    );
  }
  try {
    return findPod(report.snapshot.pods, text).cgroup;
  } catch (error) {
    if (exists) return cgroup;
    throw error;
  }
}

const mentions = ({ counters, settings, children }: InspectedCgroup): string[] => [
  ...[...counters, ...settings].map(({ device }) => device),
  ...children.flatMap(mentions),
];

function narrowed(devices: InspectedDevice[], numbers: ReadonlySet<string>): InspectedDevice[] {
  return devices
    .map((device) => ({ ...device, children: narrowed(device.children, numbers) }))
    .filter((each) => numbers.has(each.number) || each.children.length > 0);
}

/** The whole node down to its pods, or one cgroup with all that is inside it and the devices that it uses. */
export function inspect(node: NodeSource, target: string | undefined): Inspection {
  const { snapshot } = node.report;
  const lines = new KernelLines(node);
  const roots = target === undefined ? snapshot.trees.map(({ cgroup }) => cgroup) : [resolveTarget(node, target)];
  const cgroups = roots.map((cgroup) => inspectCgroup(node, lines, cgroup, target !== undefined));
  const disks = inspectDisks(node, lines);
  return {
    node: snapshot.nodeName,
    kernel: readKernelRelease(node.fs),
    driver: snapshot.trees[0]?.driver,
    problem: hostProblem(snapshot),
    disks: target === undefined ? disks : narrowed(disks, new Set(cgroups.flatMap(mentions))),
    cgroups,
  };
}
