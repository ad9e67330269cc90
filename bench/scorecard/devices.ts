/*
 * The disks that worlds are drawn from. Their figures are read off these public measurements:
 *   scylladb/diskplorer (ScyllaDB, Apache-2.0): EBS gp3, Persistent Disk SSD, the i3en's NVMe, the Toshiba DT01ACA200.
 *   louwrentius/fio-plot (Louwrentius, BSD-3-Clause): the Samsung F1 and 860 Pro, the Intel S4610, the Crucial MX200
 *   and a HighPoint RAID 5.
 * The smaller cloud volumes have the same latency, at lower provisioned speeds.
 */
import type { DiskKind } from '../../src/lib/disk/capacity.js';
import type { Random } from './random.js';

export const [KIB, MIB] = [2 ** 10, 2 ** 20];

export type Limit = { iops: number; bytes: number };

export type DiskSpec = {
  name: string;
  /** What ioqos takes it for. */
  kind: DiskKind;
  /** A request's time in the device, less its transfer, and how many the device works on at once. */
  readMs: number;
  writeMs: number;
  parallel: number;
  transferBytes: number;
  /** The standard deviation of a request's time, as a part of it. */
  jitter: number;
  /** Token buckets in front of the device, and the seconds of credit that they save up. */
  buckets?: { both?: Limit; read?: Limit; write?: Limit; creditSeconds: number };
  /** Reads and writes wait apart and take turns, as in QEMU. Otherwise all wait in one line. */
  takesTurns?: boolean;
  /** With a long queue, a rotating disk needs this part of the time for a seek. */
  sortedSeek?: number;
  /** A cache in front answers this part of the reads, in each half of the run. */
  cacheHits?: [number, number];
  /** Requests wait for one of this many tags before the kernel counts them. */
  tags?: number;
};

const cloud = { kind: 'virtual', parallel: 32, transferBytes: 1200 * MIB, jitter: 0.25 } as const;
const GP3 = { ...cloud, readMs: 0.44, writeMs: 0.7 };
const PD_SSD = { ...cloud, readMs: 0.4, writeMs: 0.6, jitter: 0.4 };
const SPEEDS: [number, number][] = [
  [300, 12],
  [500, 60],
  [750, 32],
  [750, 32],
  [1500, 64],
  [1100, 125],
  [3000, 125],
  [3000, 125],
  [3000, 125],
  [6000, 250],
  [12_000, 560],
  [16_000, 1000],
];

function bucket(random: Random, name: string, creditSeconds: number): DiskSpec {
  const [iops, mib] = random.pick(SPEEDS);
  const buckets = { both: { iops, bytes: mib * MIB }, creditSeconds };
  return { name, ...random.pick([GP3, PD_SSD]), buckets, takesTurns: random.chance(0.5) };
}

const ssd = { kind: 'ssd', jitter: 0.15, transferBytes: 520 * MIB } as const;
const PLAIN: Omit<DiskSpec, 'name'>[] = [
  { kind: 'virtual', readMs: 2.3, writeMs: 2.3, parallel: 1, transferBytes: 400 * MIB, jitter: 0.05 },
  { kind: 'virtual', readMs: 1, writeMs: 1.4, parallel: 4, transferBytes: 300 * MIB, jitter: 0.3 },
  // The RAID 5: 114 reads a second one at a time and 1,540 at best, and 440 writes.
  { kind: 'hdd', readMs: 8.5, writeMs: 29, parallel: 13, transferBytes: 600 * MIB, jitter: 0.3 },
];
const FAST: Omit<DiskSpec, 'name'>[] = [
  // The MX200 reads 47,000 a second and writes 7,000; the S4610 64,000 and 45,000; the 860 Pro 68,000 and 48,000.
  { ...ssd, readMs: 0.125, writeMs: 0.85, parallel: 6 },
  { ...ssd, readMs: 0.12, writeMs: 0.17, parallel: 8 },
  { ...ssd, readMs: 0.115, writeMs: 0.16, parallel: 8 },
  { kind: 'nvme', readMs: 0.135, writeMs: 0.2, parallel: 32, transferBytes: 1000 * MIB, jitter: 0.2 },
];
const hdd = { kind: 'hdd', parallel: 1, jitter: 0.35 } as const;
const ROTATING: Omit<DiskSpec, 'name'>[] = [
  { ...hdd, readMs: 13.8, writeMs: 12, sortedSeek: 72 / 152, transferBytes: 110 * MIB },
  { ...hdd, readMs: 15.8, writeMs: 14, sortedSeek: 63 / 130, transferBytes: 140 * MIB },
];

function separate(random: Random): DiskSpec {
  const { buckets, ...disk } = bucket(random, 'separate ceilings', 0.1);
  const part = random.between(0.3, 1);
  const write = { iops: Math.round(buckets.both.iops * part), bytes: buckets.both.bytes * part };
  return { ...disk, takesTurns: true, buckets: { read: buckets.both, write, creditSeconds: 0.1 } };
}

export const DISKS: ((random: Random) => DiskSpec)[] = [
  (random) => bucket(random, 'bucket with credit', 0.1),
  (random) => bucket(random, 'bucket with credit', random.pick([0.1, 0.1, 1])),
  (random) => bucket(random, 'bucket without credit', 0.005),
  separate,
  (random) => ({
    name: 'plain queue',
    ...random.pick(random.chance(0.25) ? FAST : PLAIN),
    ...(random.chance(0.15) && { tags: 1 }),
  }),
  (random) => ({ name: 'rotating', ...random.pick(ROTATING) }),
  (random) => ({
    ...bucket(random, 'cache in front', 0.1),
    cacheHits: [random.pick([0.5, 0.98]), random.pick([0.1, 0.5])],
  }),
  (random) => bucket(random, 'shared ceiling', 0.1),
];

/** The part of a second of the disk that one request takes, at full speed and with a long queue. */
export function costSeconds(disk: DiskSpec, isWrite: boolean, bytes: number): number {
  const serviceMs = (isWrite ? disk.writeMs : disk.readMs) * (disk.sortedSeek ?? 1);
  const transfer = bytes / disk.transferBytes;
  const { both, read, write } = disk.buckets ?? {};
  const limit = both ?? (isWrite ? write : read);
  const device = Math.max((serviceMs / 1000 + transfer) / disk.parallel, transfer);
  return limit ? Math.max(device, 1 / limit.iops, bytes / limit.bytes) : device;
}
