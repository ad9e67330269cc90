import { growthBetween, lostSeconds } from '../../account/lost-time.js';
import type { Mode } from '../../config/schema.js';
import { NODE_PARTY, type DiskProtection } from '../../control/model.js';
import { deviceStack } from '../../host/block-devices.js';
import { controlValues } from '../../host/control-files.js';
import { parseLimits } from '../../host/io-max.js';
import { REFERENCE_BLOCK_BYTES } from '../../lib/disk/capacity.js';
import { findContention, isSaturated, type DiskLoad, type DiskTenant } from '../../lib/diagnosis/contention.js';
import { addIo, ioFraction, NO_IO, type IoRate } from '../../lib/disk/io.js';
import type { QosClass } from '../../lib/objects.js';
import { capUsage, deliveredIo, type IoUsage } from '../../lib/disk/usage.js';
import { BASE_WEIGHT } from '../../lib/sharing/weight.js';
import { lifetimeWindow, NO_USAGE, windowBetween, type CgroupWindow, type DiskWindow } from '../../measure/window.js';
import type { PlannedDisk } from '../../plan/model.js';
import { disksOf, podAgeSeconds } from '../../status/lookups.js';
import type { NodeStatus } from '../../status/node-status.js';
import { nameParties, protectionOn, type NamedProtection } from '../named-protection.js';
import type { DiskUser, Reading } from './reading.js';

/* Who used each disk between two readings, and who was in whose way. */

/** The part of its cap from which a pod counts as pressing on it. */
export const AT_CAP_FRACTION = 0.9;

type Role = 'noisy' | 'victim' | undefined;

/** One container's part of its pod's IO on one disk. */
export interface ContainerRow extends Pick<DiskTenant, 'load' | 'pressure'>, IoUsage, IoRate {
  name: string;
  discards: IoRate;
}

/** A pod, or a group of the node's services, on one disk. `iops` and `throughputBytes` are reads and writes together. */
export interface Row extends DiskTenant, IoUsage, IoRate {
  name: string;
  cgroup: string;
  qosClass: QosClass | undefined;
  capFraction: number | undefined;
  /** False when its claims earn a weight that is not in force. */
  weighted: boolean;
  role: Role;
  /** The governor's limit on it, while that is in force. */
  heldTo: IoUsage | undefined;
  discards: IoRate;
  /** The part of its time that it lost, in the queue and behind limits. Only a running agent knows it. */
  lostFraction?: number | undefined;
  /** Those with IO on this disk, the busiest first. Undefined unless they were asked for. */
  containers?: ContainerRow[] | undefined;
  isContainer?: boolean;
}

export interface DiskFrame
  extends DiskLoad, IoRate, Pick<PlannedDisk, 'name' | 'device' | 'root' | 'capacity' | 'source'> {
  saturated: boolean;
  /** Undefined unless a running agent watches the disk. */
  protection: NamedProtection | undefined;
  pods: Row[];
}

export interface Frame {
  time: string;
  node: string;
  mode: Mode | undefined;
  /** Undefined for a snapshot, whose rates are each pod's mean since it started. */
  seconds: number | undefined;
  pressure: number | undefined;
  /** Settings that were asked for and are not in force. */
  notInForce: number;
  disks: DiskFrame[];
}

type MeasuredUser = DiskUser & {
  window: CgroupWindow;
  windowOf: (cgroup: string) => CgroupWindow | undefined;
  lostOn?: (device: string) => number | undefined;
};

function containersOn({ device, readWriteRatio }: PlannedDisk, user: MeasuredUser): ContainerRow[] | undefined {
  const rows = user.containers?.flatMap(({ name, cgroup }): ContainerRow[] => {
    const window = user.windowOf(cgroup);
    const [usage, discards] = [window?.usage[device] ?? NO_USAGE, window?.discards[device] ?? NO_IO];
    const load = deliveredIo(usage, readWriteRatio).iops;
    const row = {
      name,
      ...addIo(usage.read, usage.write),
      ...usage,
      load,
      discards,
      pressure: window?.stalledFraction,
    };
    return load + discards.iops > 0 ? [row] : [];
  });
  return rows?.sort((a, b) => b.load - a.load);
}

/** Between two of the agent's reports. */
function lostFraction(then: NodeStatus, now: NodeStatus, device: string, id: string): number | undefined {
  const seconds = (now.snapshot.nowMs - then.snapshot.nowMs) / 1000;
  const [before, after] = [then, now].map(({ protection }) => protection.find((disk) => disk.device === device)?.lost);
  if (!before || !after || seconds <= 0) return undefined;
  const [earlier, later] = [before, after].map((lost) => lost.find((each) => each.id === id));
  return later ? Math.min(1, lostSeconds(growthBetween(earlier, later)) / seconds) : 0;
}

/** A cap may sit on a logical volume, and then counts for each disk beneath it. */
function capsInUse(
  { snapshot: { devices } }: NodeStatus,
  { ioMax, window }: MeasuredUser,
): { disks: string[]; fraction: number }[] {
  return Object.entries(controlValues('io.max', ioMax)).map(([device, limits]) => {
    const capped = devices.filter(({ number }) => number === device);
    return {
      disks: deviceStack(devices, capped).map(({ number }) => number),
      fraction: capUsage(window.usage[device] ?? NO_USAGE, parseLimits(limits)),
    };
  });
}

/** The agent's own verdict. It takes the node's services as one party, so each of them that is busy shares its role. */
function roleByAgent({ contention }: DiskProtection, { pod }: DiskUser, load: number, isNamed: boolean): Role {
  if (contention && isNamed) return 'noisy';
  const party = pod?.uid ?? (load > 0 ? NODE_PARTY : '');
  return contention?.hogs.includes(party) ? 'noisy' : contention?.victims.includes(party) ? 'victim' : undefined;
}

function rowsOn(disk: PlannedDisk, report: NodeStatus, users: readonly MeasuredUser[]): Row[] {
  const { device } = disk;
  const planned = new Map(report.plan.pods.map((pod) => [pod.uid, pod]));
  const weightsInForce = report.outcomes.filter(
    ({ setting, state }) => setting.kind === 'weight' && setting.device === device && state === 'enforced',
  );
  const protection = protectionOn(report, device);
  const brakes = protection?.mode === 'enforce' ? protection.brakes : [];
  const culprits = (report.causes ?? []).flatMap((cause) =>
    cause.device === device && ['log-flood', 'discards'].includes(cause.kind) ? cause.who : [],
  );
  const isGoverned = disk.governed === true && report.config?.mode === 'enforce';
  return users.flatMap((user) => {
    const { name, cgroup, pod, window } = user;
    const usage = window.usage[device] ?? NO_USAGE;
    const load = deliveredIo(usage, disk.readWriteRatio).iops;
    const share = planned.get(pod?.uid ?? '')?.shares.find((each) => each.device === device);
    const role = protection && roleByAgent(protection, user, load, culprits.includes(name));
    const heldTo = brakes.find(({ podUid }) => podUid === pod?.uid)?.limit;
    const discards = window.discards[device] ?? NO_IO;
    const isOnDisk = load > 0 || discards.iops > 0 || share || (pod && disk.root) || role || heldTo;
    if (!isOnDisk) return [];

    const caps = capsInUse(report, user);
    const capsHere = caps.filter(({ disks }) => disks.includes(device)).map(({ fraction }) => fraction);
    const weight = share?.weight ?? BASE_WEIGHT;
    const request = share?.request ?? NO_IO;
    return {
      name,
      cgroup,
      qosClass: pod?.qosClass,
      ...addIo(usage.read, usage.write),
      ...usage,
      load,
      requested: Math.max(request.iops, request.throughputBytes / REFERENCE_BLOCK_BYTES),
      weight,
      weighted: weight === BASE_WEIGHT || isGoverned || weightsInForce.some(({ setting }) => setting.cgroup === cgroup),
      capFraction: capsHere.length > 0 ? Math.max(...capsHere) : undefined,
      // Pressure is not split by device, so a cap on any of them explains it.
      atCap: caps.some(({ fraction }) => fraction >= AT_CAP_FRACTION),
      pressure: window.stalledFraction,
      role,
      heldTo,
      discards,
      lostFraction: user.lostOn?.(device),
      containers: containersOn(disk, user),
    };
  });
}

/** With no agent to ask, the roles are judged from this one window. */
function withJudgedRoles(load: DiskLoad, rows: Row[]): Row[] {
  const { noisy, victims } = findContention(load, rows);
  return rows.map((row) => ({
    ...row,
    role: noisy.includes(row) ? 'noisy' : victims.includes(row) ? 'victim' : undefined,
  }));
}

function diskFrame(
  disk: PlannedDisk,
  report: NodeStatus,
  users: readonly MeasuredUser[],
  window?: DiskWindow,
): DiskFrame {
  const { name, device, kind, root, capacity, source } = disk;
  const rows = rowsOn(disk, report, users);
  const total = (window ? [window.usage.read, window.usage.write] : rows).reduce<IoRate>(addIo, NO_IO);
  const load: DiskLoad = {
    kind,
    // Where the two ceilings are independent, as on cloud disks, the one that is nearer counts.
    loadFraction: ioFraction(total, capacity),
    busyFraction: window?.busyFraction,
    latencyMs: window?.latencyMs,
  };
  const watched = protectionOn(report, device);
  const protection = watched && nameParties(report, watched);
  // Without a window the rates are means over different lifetimes, which say nothing of who was in whose way.
  const pods = window && !watched ? withJudgedRoles(load, rows) : rows;
  return { name, device, root, capacity, source, ...total, ...load, saturated: isSaturated(load), protection, pods };
}

function heading(
  { snapshot, config, outcomes }: NodeStatus,
  timeMs: number,
): Pick<Frame, 'time' | 'node' | 'mode' | 'notInForce'> {
  const notInForce = outcomes.filter(({ problem }) => problem).length;
  return { time: new Date(timeMs).toISOString(), node: snapshot.nodeName, mode: config?.mode, notInForce };
}

/** The rates between two readings. A cgroup that is new, or was made again, waits for the next frame. */
export function frameBetween(then: Reading, now: Reading, earlierReport: NodeStatus = then.report): Frame {
  const { report } = now;
  const { seconds, disks, cgroups } = windowBetween(then.sample, now.sample);
  const users = now.users.flatMap((user) => {
    const window = cgroups.get(user.cgroup);
    const lostOn = (device: string): number | undefined =>
      user.pod && lostFraction(earlierReport, report, device, user.pod.uid);
    return window ? { ...user, window, lostOn, windowOf: (cgroup: string) => cgroups.get(cgroup) } : [];
  });
  return {
    ...heading(report, now.wallClockMs),
    seconds,
    pressure: cgroups.get('')?.stalledFraction,
    disks: disksOf(report).map((disk) => diskFrame(disk, report, users, disks.get(disk.device))),
  };
}

/** A snapshot has only one reading, so each pod is averaged over its life. */
export function lifetimeFrame({ report, users, sample }: Reading): Frame {
  const pods = users.flatMap((user) => {
    const ageSeconds = podAgeSeconds(report, user.pod);
    function windowOf(cgroup: string): CgroupWindow | undefined {
      const counters = sample.cgroups.get(cgroup);
      return counters && ageSeconds > 0 ? lifetimeWindow(counters, ageSeconds) : undefined;
    }
    const window = windowOf(user.cgroup);
    return window ? { ...user, window, windowOf } : [];
  });
  const disks = disksOf(report).map((disk) => diskFrame(disk, report, pods));
  return { ...heading(report, report.snapshot.nowMs), seconds: undefined, pressure: undefined, disks };
}
