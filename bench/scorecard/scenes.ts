/* Worlds with names: the twins of the lab's scenes. Tests use them too. */
import { KIB, MIB, type DiskSpec } from './devices.js';
import type { PartySpec, Stream } from './parties.js';
import type { World } from './world.js';

/** QEMU's throttle. */
export const bucket = (iops = 750, mib = 32): DiskSpec => ({
  name: 'bucket with credit',
  kind: 'virtual',
  readMs: 0.8,
  writeMs: 0.9,
  parallel: 32,
  transferBytes: 1000 * MIB,
  jitter: 0.4,
  takesTurns: true,
  buckets: { both: { iops, bytes: mib * MIB }, creditSeconds: 0.1 },
});
export const PLAIN_QUEUE: DiskSpec = {
  name: 'plain queue',
  kind: 'virtual',
  readMs: 2.35,
  writeMs: 2.35,
  parallel: 1,
  transferBytes: 2000 * MIB,
  jitter: 0.05,
};

export const reads = (depth: number, kib = 16, more = {}): Stream => ({
  type: 'clients',
  depth,
  bytes: kib * KIB,
  writeFraction: 0,
  isAsync: true,
  ...more,
});
export const writeback = (mib: number, restSeconds = 0): Stream => ({
  type: 'buffered',
  bytes: mib * MIB,
  lumpBytes: 2 * MIB,
  cacheBytesPerSecond: 150 * MIB,
  restSeconds,
});
export const light = (id: string, stream: Stream, more: Partial<PartySpec> = {}): PartySpec => ({
  id,
  kind: id,
  isLight: true,
  startSeconds: 0,
  streams: [stream],
  ...more,
});
export const heavy = (id: string, streams: Stream[], more: Partial<PartySpec> = {}): PartySpec => ({
  id,
  kind: id,
  isLight: false,
  startSeconds: 3,
  streams,
  ...more,
});

export const READER = light('reader', reads(1, 8, { perSecond: 100, isAsync: false }));
export const COMMITTER = light('committer', { type: 'commits', perSecond: 50 });
export const LOGGER = light('logger', { type: 'commits', perSecond: 1 });
export const HOG = heavy('hog', [reads(64)]);
export const EIGHT_HOGS = Array.from({ length: 8 }, (_, index) => heavy(`hog-${index}`, [reads(16)]));
export const BUSY_DATABASE = heavy('db', [reads(8, 8, { isAsync: false })], { startSeconds: 0 });

export const WRITING_DATABASE = heavy('db', [reads(16, 8, { writeFraction: 1 })]);

/** The first party is the one that the scene is about. */
export function worldOf(parties: PartySpec[], more: Partial<World> = {}): World {
  const kernel = { hasIoCost: true, hasPsi: true, splitBytes: 1280 * KIB };
  return {
    seed: 1,
    seconds: 45,
    disk: bucket(),
    diskCount: 1,
    sharesCeiling: false,
    isRoot: false,
    kernel,
    event: 'none',
    speeds: [],
    parties,
    ...more,
  };
}

export const speeds = (...steps: [atSeconds: number, speed: number][]) => ({
  speeds: steps.map(([atSeconds, speed]) => ({ atSeconds, speed })),
});
const job = (count: number, depth: number, kib: number, more = {}): Stream => ({
  type: 'jobs',
  count,
  depth,
  bytes: kib * KIB,
  restSeconds: 1,
  ...more,
});
const LIMIT = { iops: 788, throughputBytes: Infinity };
const FAST = bucket(3000, 125);
const SEPARATE = { read: { iops: 750, bytes: 32 * MIB }, write: { iops: 400, bytes: 32 * MIB }, creditSeconds: 0.1 };
const SCAN = heavy('hog', [reads(8, 1024)]);
const WRITER = heavy('writer', [writeback(128)]);
const DATABASE = light('db', { type: 'clients', depth: 4, bytes: 8 * KIB, writeFraction: 1, perSecond: 120 });

const POOLED = light('db', reads(16, 8, { perSecond: 200, isAsync: false }));
const AMONG_HOGS = [
  light('reader', reads(1, 8, { perSecond: 20, isAsync: false })),
  ...EIGHT_HOGS.map((hog) => ({ ...hog, startSeconds: 10.1 })),
];

export const SCENES: Record<string, World> = {
  'slow-spell': worldOf(
    [
      heavy('db', [job(3000, 8, 8, { rounds: 1, delaySeconds: 16 }), reads(8, 8, { perSecond: 400, isAsync: false })], {
        startSeconds: 0,
      }),
      LOGGER,
    ],
    { disk: FAST, ...speeds([10, 1 / 30], [14, 1]) },
  ),
  'slow-answers': worldOf([heavy('db', [reads(16)], { startSeconds: 0 }), { ...READER, startSeconds: 1 }], {
    disk: { ...PLAIN_QUEUE, readMs: 40, writeMs: 40, parallel: 128 },
  }),
  'own-disk': worldOf([BUSY_DATABASE, LOGGER]),
  'unsynced-neighbour': worldOf([
    WRITING_DATABASE,
    light('logger', { type: 'unsynced', bytesPerSecond: MIB, lumpBytes: 64 * KIB, periodSeconds: 5 }),
  ]),
  'readahead-neighbour': worldOf([
    BUSY_DATABASE,
    light('logger', { type: 'readahead', bytes: 128 * KIB, perSecond: 25 }),
  ]),
  'backup-neighbour': worldOf([BUSY_DATABASE, heavy('backup', [reads(2, 128, { isAsync: false })])]),
  'reading-neighbour': worldOf([{ ...BUSY_DATABASE, startSeconds: 3 }, READER]),
  'restless-neighbour': worldOf([WRITING_DATABASE, heavy('committer', [{ type: 'commits' }])]),
  checkpoints: worldOf([heavy('db', [COMMITTER.streams[0], writeback(8, 0.5)]), LOGGER]),
  'postgres-dump': worldOf([heavy('db', [DATABASE.streams[0], writeback(128)]), LOGGER]),
  'two-databases': worldOf(
    [
      heavy('first', [COMMITTER.streams[0], READER.streams[0], { ...writeback(32, 6), delaySeconds: 6 } as Stream]),
      heavy('second', [COMMITTER.streams[0], READER.streams[0], { ...writeback(24, 9), delaySeconds: 9 } as Stream]),
    ],
    { seconds: 65 },
  ),
  'in-turn': worldOf([heavy('jobs', [job(1000, 32, 16, { pods: 3 })]), READER]),
  'lone-pod': worldOf([heavy('job', [job(900, 4, 1024, { rounds: 1 })], { startSeconds: 15.3 })], {
    disk: FAST,
    isRoot: true,
  }),
  'near-limit': worldOf([READER, { ...HOG, terms: { limit: { read: LIMIT, write: LIMIT } } }]),
  bursts: worldOf([READER, heavy('hog', [job(300, 64, 16, { restSeconds: 1.6 })])]),
  'separate-ceilings': worldOf([READER, HOG, heavy('writer', [reads(64, 16, { writeFraction: 1 })])], {
    disk: { ...bucket(), buckets: SEPARATE },
  }),
  'shared-queue': worldOf([READER, { ...HOG, diskIndex: 1, startSeconds: 1 }], {
    disk: { ...bucket(), takesTurns: false },
    diskCount: 2,
    sharesCeiling: true,
  }),
  'shared-ceiling': worldOf(
    [light('reader', job(8, 8, 8, { restSeconds: 0.07 })), { ...HOG, diskIndex: 1, startSeconds: 1 }],
    {
      diskCount: 2,
      sharesCeiling: true,
    },
  ),
  'first-flush': worldOf([COMMITTER, heavy('writer', [writeback(192, 60)], { startSeconds: 15 })]),
  foreground: worldOf([{ ...BUSY_DATABASE, terms: { foreground: true } }, ...EIGHT_HOGS]),
  'pooled-database': worldOf([POOLED, ...AMONG_HOGS]),
  'pooled-checkpoints': worldOf([{ ...POOLED, streams: [...POOLED.streams, writeback(24, 9)] }, ...AMONG_HOGS]),
  'large-writer': worldOf([POOLED, heavy('hog', [reads(1, 1024, { writeFraction: 1 })], { startSeconds: 10.1 })]),
  'late-database': worldOf([
    light('db', reads(8, 8, { perSecond: 200, isAsync: false }), { startSeconds: 5 }),
    ...EIGHT_HOGS.map((hog) => ({ ...hog, streams: [reads(32)], startSeconds: 0 })),
  ]),
  recovers: worldOf([READER, HOG], speeds([16, 0.2], [20, 1])),
  resized: worldOf([READER, HOG], speeds([20, 2])),
  random: worldOf([READER, HOG]),
  'random-slow': worldOf([READER, HOG], { disk: bucket(300, 12) }),
  'random-fast': worldOf([READER, HOG], { disk: bucket(1500, 64) }),
  'random-plain': worldOf([READER, HOG], { disk: PLAIN_QUEUE }),
  scan: worldOf([READER, SCAN]),
  'deep-scan': worldOf([READER, heavy('hog', [reads(160, 1024)])]),
  'split-scan': worldOf([READER, heavy('hog', [reads(64, 1024)])], {
    kernel: { hasIoCost: true, hasPsi: true, splitBytes: 128 * KIB },
  }),
  'eight-hogs': worldOf([READER, ...EIGHT_HOGS]),
  pulsing: worldOf([READER, heavy('hog', [job(3500, 64, 16, { restSeconds: 10 })])]),
  buffered: worldOf([COMMITTER, WRITER]),
  'split-writeback': worldOf([READER, heavy('writer', [{ type: 'commits', perSecond: 20 }, writeback(128)])], {
    kernel: { hasIoCost: true, hasPsi: true, splitBytes: 128 * KIB },
  }),
  'pgbench-buffered': worldOf([DATABASE, WRITER]),
  'pgbench-scan': worldOf([DATABASE, SCAN]),
  etcd: worldOf(
    [
      light('etcd', { type: 'commits', perSecond: 25 }, { terms: { governable: false } }),
      ...[1, 2, 3, 4].map((n) => heavy(`writer-${n}`, [reads(8, 1024, { writeFraction: 1 })])),
    ],
    { disk: FAST, isRoot: true },
  ),
  'slows-down': worldOf([READER, { ...HOG, startSeconds: 1 }], { disk: bucket(900, 36), ...speeds([5, 1 / 3]) }),
  'speeds-up': worldOf([READER, HOG], { disk: bucket(500, 21), ...speeds([8, 3]) }),
};

/** The lab's other kernel. */
export const onLinux61 = (world: World): World => ({
  ...world,
  kernel: { ...world.kernel, hasIoCost: false, cutsLapse: true },
});

export const withoutIoCost = (world: World): World => ({ ...world, kernel: { ...world.kernel, hasIoCost: false } });
export const withoutPressure = (world: World): World => ({ ...world, kernel: { ...world.kernel, hasPsi: false } });
