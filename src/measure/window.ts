import type { DiskStat } from '../host/disk-stat.js';
import type { Stall } from '../host/io-pressure.js';
import type { IoCounters, IoStat } from '../host/io-stat.js';
import { NO_IO, type IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import type { CgroupSample, DiskSample, Sample } from './sample.js';

/* The only code that turns counters into rates. */

export const NO_USAGE: IoUsage = Object.freeze({ read: NO_IO, write: NO_IO });

export interface DiskWindow {
  seconds: number;
  diskId: string;
  usage: IoUsage;
  /** The mean time of the reads and writes that finished. Each latency is undefined when none of its kind did. */
  latencyMs: number | undefined;
  readLatencyMs: number | undefined;
  writeLatencyMs: number | undefined;
  flushLatencyMs: number | undefined;
  flushesPerSecond: number;
  discards: IoRate;
  discardLatencyMs: number | undefined;
  /** The share of the time with a request in flight. */
  busyFraction: number;
  /** The mean number of requests queued or in flight. A request counts only once it has finished. */
  queueDepth: number;
  /** The requests in flight at the window's end. */
  inFlight: number;
}

export interface CgroupWindow {
  seconds: number;
  /** By `MAJ:MIN`, for the devices on which the cgroup read or wrote. */
  usage: Readonly<Record<string, IoUsage>>;
  /** By `MAJ:MIN`, for the devices on which it discarded. */
  discards: Readonly<Record<string, IoRate>>;
  /** The share of the time in which one of its tasks waited for IO, on any device. Undefined when it was not sampled. */
  stalledFraction: number | undefined;
  /** The same for all of its tasks at once. */
  fullyStalledFraction: number | undefined;
}

/** What happened between two samples. It has the disks and cgroups that are in both, and are still the same ones. */
export interface Window {
  seconds: number;
  disks: ReadonlyMap<string, DiskWindow>;
  cgroups: ReadonlyMap<string, CgroupWindow>;
}

const IDLE: Readonly<Record<string, never>> = Object.freeze({});
/** The kernel prints a disk's times as 32-bit numbers, which a deep queue fills within a day. */
const DISK_TIME_RANGE_MS = 2 ** 32;

const growth = (then: number | undefined, now: number | undefined): number => Math.max(0, (now ?? 0) - (then ?? 0));

function usageBetween(then: IoCounters | undefined, now: IoCounters | undefined, seconds: number): IoUsage {
  const rate = (key: keyof IoCounters): number => growth(then?.[key], now?.[key]) / seconds;
  return {
    read: { iops: rate('reads'), throughputBytes: rate('readBytes') },
    write: { iops: rate('writes'), throughputBytes: rate('writtenBytes') },
  };
}

function usageByDevice(then: IoStat, now: IoStat, seconds: number): CgroupWindow['usage'] {
  if (then === now) return IDLE;
  const usage: Record<string, IoUsage> = {};
  for (const device in now) {
    const { read, write } = usageBetween(then[device], now[device], seconds);
    if (read.iops + write.iops + read.throughputBytes + write.throughputBytes > 0) usage[device] = { read, write };
  }
  return usage;
}

function discardsBetween(then: IoCounters | undefined, now: IoCounters | undefined, seconds: number): IoRate {
  return {
    iops: growth(then?.discards, now?.discards) / seconds,
    throughputBytes: growth(then?.discardedBytes, now?.discardedBytes) / seconds,
  };
}

function discardsByDevice(then: IoStat, now: IoStat, seconds: number): CgroupWindow['discards'] {
  if (then === now) return IDLE;
  const devices = Object.keys(now).filter((device) => growth(then[device]?.discards, now[device]?.discards) > 0);
  return Object.fromEntries(devices.map((device) => [device, discardsBetween(then[device], now[device], seconds)]));
}

function stalledFraction(then: Stall | undefined, now: Stall | undefined, seconds: number): number | undefined {
  return then && now && Math.min(1, growth(then.totalMicros, now.totalMicros) / 1e6 / seconds);
}

/** Undefined for a cgroup that is new or was made again, and when no time has passed. */
export function cgroupWindow(then: CgroupSample | undefined, now: CgroupSample | undefined): CgroupWindow | undefined {
  if (!then || !now || then.inode !== now.inode || now.atMs <= then.atMs) return undefined;
  const seconds = (now.atMs - then.atMs) / 1000;
  return {
    seconds,
    usage: usageByDevice(then.stat, now.stat, seconds),
    discards: discardsByDevice(then.stat, now.stat, seconds),
    stalledFraction: stalledFraction(then.pressure?.some, now.pressure?.some, seconds),
    fullyStalledFraction: stalledFraction(then.pressure?.full, now.pressure?.full, seconds),
  };
}

/** The means over the life of a cgroup that is `seconds` old, for when there is only one sample. */
export function lifetimeWindow({ stat, pressure }: CgroupSample, seconds: number): CgroupWindow {
  const never: Stall = { totalMicros: 0, recentFraction: 0 };
  return {
    seconds,
    usage: usageByDevice({}, stat, seconds),
    discards: discardsByDevice({}, stat, seconds),
    stalledFraction: stalledFraction(never, pressure?.some, seconds),
    fullyStalledFraction: stalledFraction(never, pressure?.full, seconds),
  };
}

/** Undefined for a disk that is new, was replaced or had its counters reset, and when no time has passed. */
export function diskWindow(then: DiskSample | undefined, now: DiskSample | undefined): DiskWindow | undefined {
  if (!then || !now || then.diskId !== now.diskId || now.atMs <= then.atMs) return undefined;
  const moved = (key: keyof DiskStat): number => (now.stat[key] ?? 0) - (then.stat[key] ?? 0);
  const [reads, writes, flushes] = [moved('reads'), moved('writes'), moved('flushes')];
  if (reads < 0 || writes < 0) return undefined;

  const spentMs = (key: keyof DiskStat): number => {
    const ms = moved(key);
    return ms < -DISK_TIME_RANGE_MS / 2 ? ms + DISK_TIME_RANGE_MS : Math.max(0, ms);
  };
  const mean = (totalMs: number, count: number): number | undefined => (count > 0 ? totalMs / count : undefined);
  const elapsedMs = now.atMs - then.atMs;
  const seconds = elapsedMs / 1000;
  const partitionsBusyMs =
    then.partitions && now.partitions ? growth(then.partitions.busyMs, now.partitions.busyMs) : 0;
  return {
    seconds,
    diskId: now.diskId,
    usage: usageBetween(then.stat, now.stat, seconds),
    latencyMs: mean(spentMs('readMs') + spentMs('writeMs'), reads + writes),
    readLatencyMs: mean(spentMs('readMs'), reads),
    writeLatencyMs: mean(spentMs('writeMs'), writes),
    flushLatencyMs: mean(spentMs('flushMs'), flushes),
    flushesPerSecond: Math.max(0, flushes) / seconds,
    discards: discardsBetween(then.stat, now.stat, seconds),
    // The queue's time is that of all four kinds of request.
    discardLatencyMs: mean(
      Math.max(0, spentMs('queueMs') - spentMs('readMs') - spentMs('writeMs') - spentMs('flushMs')),
      moved('discards'),
    ),
    busyFraction: Math.min(1, Math.max(spentMs('busyMs'), partitionsBusyMs) / elapsedMs),
    queueDepth: spentMs('queueMs') / elapsedMs,
    inFlight: Math.max(now.stat.inFlight, now.partitions?.inFlight ?? 0),
  };
}

function pairUp<Part, Result>(
  then: ReadonlyMap<string, Part>,
  now: ReadonlyMap<string, Part>,
  between: (then: Part | undefined, now: Part) => Result | undefined,
): Map<string, Result> {
  const results = new Map<string, Result>();
  now.forEach((part, key) => {
    const result = between(then.get(key), part);
    if (result) results.set(key, result);
  });
  return results;
}

export function windowBetween(then: Sample, now: Sample): Window {
  return {
    seconds: (now.atMs - then.atMs) / 1000,
    disks: pairUp(then.disks, now.disks, diskWindow),
    cgroups: pairUp(then.cgroups, now.cgroups, cgroupWindow),
  };
}
