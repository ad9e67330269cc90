import type { DiskSpec, Speed } from './disks.js';
import * as loads from './loads.js';
import type { Kernel } from './testbed.js';

/** p99 is a ratio to the victim's p99 alone, rate to its rate alone, and use to the disk's uncontrolled rate. */
export type Target = { p99: number; rate: number; use: number };

export type Scenario = {
  name: string;
  kernel: Kernel;
  disk: DiskSpec;
  victim: loads.Victim;
  hog: loads.Hog;
  hogCount: number;
  hogMemoryLimit?: string;
  /** The best io.max for each hog that was found by hand. */
  staticLimit: string;
  /** What "use" counts. */
  useOf: 'iops' | 'mibPerSecond';
  /** `static` asks for no more than the static limit gives. */
  target: Target | 'static';
  /** The disk starts at another speed, and takes its own this long before the measurement. */
  change?: { from: Speed; secondsBefore: number };
};

const MIB = 2 ** 20;
export const bucket = (iops: number, mibPerSecond: number) =>
  ({ kind: 'bucket', speed: { iops, mibPerSecond } }) as const;
export const DISK = bucket(750, 32);

const READER_TARGET = { p99: 2, rate: 0.99, use: 0.88 };
const COMMITTER_TARGET = { p99: 3, rate: 0.9, use: 0.5 };
const DATABASE_TARGET = { p99: 3, rate: 0.7, use: 0.5 };

const random = {
  kernel: 'debian',
  disk: DISK,
  victim: loads.READER,
  hog: loads.RANDOM_HOG,
  hogCount: 1,
  staticLimit: 'riops=600',
  useOf: 'iops',
  target: READER_TARGET,
} as const;
const scan = { ...random, hog: loads.SCAN, staticLimit: `rbps=${29 * MIB}`, useOf: 'mibPerSecond' } as const;
const buffered = {
  ...scan,
  victim: loads.COMMITTER,
  hog: loads.BUFFERED_WRITER,
  staticLimit: 'wiops=20',
  target: COMMITTER_TARGET,
};

const WITH_IOCOST: Scenario[] = [
  { ...random, name: 'random' },
  { ...random, name: 'random-slow', disk: bucket(300, 12), staticLimit: 'riops=180' },
  { ...random, name: 'random-fast', disk: bucket(1500, 64), staticLimit: 'riops=1280' },
  { ...random, name: 'random-lvm', disk: { ...DISK, kind: 'lvm' } },
  {
    ...random,
    name: 'random-plain',
    disk: { kind: 'plain' },
    staticLimit: 'riops=200',
    target: { ...READER_TARGET, use: 0.75 },
  },
  { ...scan, name: 'scan' },
  { ...scan, name: 'deep-scan', hog: loads.reads('read', '1m', 160) },
  { ...scan, name: 'split-scan', disk: { ...DISK, kind: 'split' }, hog: loads.reads('read', '1m', 64) },
  { ...random, name: 'eight-hogs', hog: loads.reads('randread', '16k', 16), hogCount: 8, staticLimit: 'riops=70' },
  { ...random, name: 'pulsing', hog: loads.PULSING_HOG },
  { ...buffered, name: 'buffered' },
  { ...buffered, name: 'buffered-limited', hogMemoryLimit: '256Mi' },
  {
    ...buffered,
    name: 'split-writeback',
    disk: { ...DISK, kind: 'split' },
    victim: loads.READER,
    hog: loads.COMMITTING_WRITER,
    staticLimit: `wbps=${26 * MIB}`,
  },
  { ...buffered, name: 'small-files', hog: loads.SMALL_FILES, staticLimit: 'wiops=400' },
  { ...buffered, name: 'pgbench-buffered', victim: loads.PGBENCH, target: DATABASE_TARGET },
  { ...scan, name: 'pgbench-scan', victim: loads.PGBENCH, staticLimit: `rbps=${24 * MIB}`, target: DATABASE_TARGET },
  {
    ...scan,
    name: 'etcd',
    disk: { kind: 'root', speed: { iops: 3000, mibPerSecond: 125 } },
    victim: loads.ETCD,
    hog: loads.DIRECT_WRITER,
    hogCount: 4,
    staticLimit: `wbps=${26 * MIB}`,
    target: { ...DATABASE_TARGET, use: 0.8 },
  },
  {
    ...random,
    name: 'slows-down',
    disk: bucket(300, 12),
    staticLimit: 'riops=180',
    change: { from: { iops: 900, mibPerSecond: 36 }, secondsBefore: 10 },
  },
  {
    ...random,
    name: 'speeds-up',
    disk: bucket(1500, 64),
    staticLimit: 'riops=1280',
    change: { from: { iops: 500, mibPerSecond: 21 }, secondsBefore: 60 },
  },
];

const ALSO_WITHOUT_IOCOST = [
  'random',
  'random-plain',
  'scan',
  'buffered',
  'split-writeback',
  'small-files',
  'pgbench-buffered',
  'etcd',
];

function withoutIoCost(scenario: Scenario): Scenario {
  const target = scenario.hog.buffered ? { ...(scenario.target as Target), p99: 6 } : scenario.target;
  return {
    ...scenario,
    name: `${scenario.name}-6.1`,
    kernel: 'no-iocost',
    target: scenario.disk.kind === 'plain' ? 'static' : target,
  };
}

export const SCENARIOS = [
  ...WITH_IOCOST,
  ...WITH_IOCOST.filter(({ name }) => ALSO_WITHOUT_IOCOST.includes(name)).map(withoutIoCost),
];
