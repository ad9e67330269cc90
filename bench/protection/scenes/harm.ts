/* Work that needs no protecting, and must run as it does with no ioqos. */
import { ssh } from '../../../test/lab/index.js';
import { BUFFERED_WRITER, PGBENCH } from '../loads.js';
import { median } from '../report.js';
import { load, SHARED } from '../rig.js';
import { bucket, DISK } from '../scenarios.js';
import { figuresOf, job, JOBS, killAll, p99Of, requestsOf, secondsOf } from './loads.js';
import type { Check, Scene } from './scene.js';
import { mark, measured, pause, playTimeline } from './timeline.js';

const UNHARMED: Check[] = [
  { figure: 'perSecond', against: 'none', atLeast: 0.9 },
  { figure: 'p99Ms', against: 'none', atMost: 1.4 },
];
const BESIDE_LOGGER = [{ name: 'db', sidecar: 'sidecar' }, { name: 'logger' }];
const START_LOGGER = job.start('logger', JOBS.logger);
const FAST_DISK = bucket(3000, 125);

const slowSpell: Scene = {
  name: 'slow-spell',
  disk: FAST_DISK,
  members: BESIDE_LOGGER,
  async play(rig) {
    await playTimeline(rig, [
      START_LOGGER,
      job.startAndAwait(rig, 'db', JOBS.calmDatabase),
      pause(6),
      () => rig.disk.setSpeed({ ...FAST_DISK.speed, iops: 100 }),
      pause(4),
      () => rig.disk.setSpeed(FAST_DISK.speed),
      pause(1),
      job.run('sidecar', JOBS.query),
      killAll('db', 'logger'),
    ]);
    const query = await requestsOf('sidecar');
    return { perSecond: query.length / secondsOf(query), p99Ms: p99Of(query) };
  },
  checks: UNHARMED,
};

const ownDisk: Scene = {
  name: 'own-disk',
  disk: DISK,
  members: BESIDE_LOGGER,
  async play(rig) {
    const start = job.startAndAwait(rig, 'db', JOBS.busyDatabase);
    return figuresOf(
      'db',
      await playTimeline(rig, [START_LOGGER, start, ...measured(8, 10), job.stop('db', 'logger')]),
    );
  },
  checks: UNHARMED,
};

/** The kernel writes pages back after 30 s, so the files are begun one after another, and some come due every 5 s. */
const UNSYNCED_FILES = `for round in $(seq 1000); do sleep 0.5
  for part in $(seq 8); do printf %65536s >/data/part-$round-$part; done; done`;

const unsyncedNeighbour: Scene = {
  name: 'unsynced-neighbour',
  disk: DISK,
  members: BESIDE_LOGGER,
  async play(rig) {
    const marks = await playTimeline(rig, [
      load.start('logger', UNSYNCED_FILES),
      job.startAndAwait(rig, 'db', JOBS.writingDatabase),
      ...measured(40, 25),
      job.stop('db'),
      killAll('logger'),
      load.start('logger', 'rm /data/part-*'),
      load.wait('logger'),
      'sync',
    ]);
    return figuresOf('db', marks);
  },
  checks: UNHARMED,
};

/** A database that fills the disk, and a neighbour that must keep its rate too. */
const beside = (name: string, database: string, neighbour: string, checks = UNHARMED): Scene => ({
  name,
  disk: DISK,
  members: BESIDE_LOGGER,
  async play(rig) {
    const marks = await playTimeline(rig, [
      job.startAndAwait(rig, 'logger', neighbour),
      job.startAndAwait(rig, 'db', database),
      ...measured(8, 15),
      job.stop('db', 'logger'),
    ]);
    const { perSecond, p99Ms } = await figuresOf('logger', marks);
    return { ...(await figuresOf('db', marks)), neighbourPerSecond: perSecond, neighbourP99Ms: p99Ms };
  },
  checks: [...checks, { figure: 'neighbourPerSecond', against: 'none', atLeast: 0.9 }],
});

/** Its neighbour really waits, and wants the whole disk too, so each is due half. */
const KEEPS_SHARE: Check[] = [{ figure: 'perSecond', against: 'none', atLeast: 0.4 }];

/** Its neighbour really waits, and gains a little of the disk. That need not raise the database's p99. */
const BOTH_GAIN: Check[] = [
  { figure: 'perSecond', against: 'none', atLeast: 0.85 },
  { figure: 'p99Ms', against: 'none', atMost: 1.4 },
  { figure: 'neighbourP99Ms', against: 'none', atMost: 0.5 },
];

const checkpoints: Scene = {
  name: 'checkpoints',
  disk: DISK,
  members: BESIDE_LOGGER,
  async play(rig) {
    const marks = await playTimeline(rig, [
      START_LOGGER,
      job.startAndAwait(rig, 'db', JOBS.committer),
      job.start('sidecar', JOBS.checkpoints),
      ...measured(8, 12),
      job.stop('db', 'sidecar', 'logger'),
      'sync',
    ]);
    return { ...(await figuresOf('db', marks)), diskMibPerSecond: marks.rates().disk.mibPerSecond };
  },
  checks: [...UNHARMED, { figure: 'diskMibPerSecond', against: 'none', atLeast: 0.9 }],
};

const postgresDump: Scene = {
  name: 'postgres-dump',
  disk: DISK,
  members: [{ name: 'db', image: 'postgres', sidecar: 'sidecar', setup: PGBENCH.start }, { name: 'logger' }],
  async play(rig) {
    const timing = { warmupSeconds: 6, measuredSeconds: 24 };
    await playTimeline(rig, [
      START_LOGGER,
      load.start('db', PGBENCH.script(timing)),
      pause(2),
      load.start('sidecar', BUFFERED_WRITER.script),
      pause(timing.warmupSeconds + timing.measuredSeconds - 2),
      load.wait('db'),
      () => rig.disk.setSpeed(undefined),
      killAll('sidecar', 'logger'),
      'sync',
    ]);
    const { perSecond, p99Ms, worstMs } = PGBENCH.parse(await ssh(load.output('db')), timing);
    return { perSecond, p99Ms, worstMs };
  },
  checks: UNHARMED,
};

const checkpointsOf = (mib: number, restSeconds: number) =>
  `while sleep ${restSeconds}; do dd if=/dev/zero of=/data/big bs=1M count=${mib} conv=fsync,notrunc 2>/dev/null; done`;

/** Each is the other's hog for a moment, and its victim the next. The figures are those of the worse off. */
const twoDatabases: Scene = {
  name: 'two-databases',
  disk: DISK,
  members: [
    { name: 'first', sidecar: 'first-queries' },
    { name: 'second', sidecar: 'second-queries' },
  ],
  async play(rig) {
    const [committers, readers] = [
      ['first', 'second'],
      ['first-queries', 'second-queries'],
    ];
    const marks = await playTimeline(rig, [
      ...committers.map((name) => job.start(name, JOBS.committer)),
      job.start(readers[0], JOBS.reader, checkpointsOf(32, 6)),
      job.start(readers[1], JOBS.reader, checkpointsOf(24, 9)),
      ...measured(20, 45),
      job.stop(...committers, ...readers),
      killAll(...readers),
      'sync',
    ]);
    const [commits, reads] = await Promise.all(
      [committers, readers].map((names) => Promise.all(names.map((name) => figuresOf(name, marks)))),
    );
    return {
      perSecond: Math.min(...commits.map(({ perSecond }) => perSecond)),
      meanMs: Math.max(...commits.map(({ meanMs }) => meanMs)),
      p99Ms: Math.max(...commits.map(({ p99Ms }) => p99Ms)),
      worstMs: Math.max(...commits.map(({ worstMs }) => worstMs)),
      readP99Ms: Math.max(...reads.map(({ p99Ms }) => p99Ms)),
    };
  },
  checks: [...UNHARMED, { figure: 'readP99Ms', against: 'none', atMost: 1.4 }],
};

const slowAnswers: Scene = {
  name: 'slow-answers',
  disk: { kind: 'distant' },
  members: [{ name: 'db' }, { name: 'reader' }],
  async play(rig) {
    // The database comes first, or the agent would learn this latency from the reader alone.
    const marks = await playTimeline(rig, [
      job.startAndAwait(rig, 'db', JOBS.scanningDatabase),
      job.start('reader', JOBS.reader),
      ...measured(2, 40),
      job.stop('db', 'reader'),
    ]);
    return figuresOf('db', marks);
  },
  checks: UNHARMED,
};

const TAKING_TURNS = ['hog-1', 'hog-2', 'hog-3'];

const inTurn: Scene = {
  name: 'in-turn',
  disk: DISK,
  members: ['victim', ...TAKING_TURNS].map((name) => ({ name })),
  async play(rig) {
    const round = (number: number) =>
      TAKING_TURNS.map((name) => `${job.run(name, JOBS.batch)}; cd ${SHARED}; mv {,${number}-}${name}_lat.1.log`);
    const marks = await playTimeline(rig, [
      job.startAndAwait(rig, 'victim', JOBS.reader),
      pause(2),
      ...round(1),
      mark('from'),
      ...round(2),
      ...round(3),
      mark('to'),
      job.stop('victim'),
    ]);
    const jobs = await Promise.all(
      [2, 3].flatMap((number) => TAKING_TURNS.map((name) => requestsOf(`${number}-${name}`))),
    );
    return { jobSeconds: median(jobs.map(secondsOf)), readerP99Ms: (await figuresOf('victim', marks)).p99Ms };
  },
  checks: [{ figure: 'jobSeconds', against: 'none', atMost: 1.3 }],
};

const lonePod: Scene = {
  name: 'lone-pod',
  disk: { ...FAST_DISK, kind: 'root' },
  members: [{ name: 'hog-1' }],
  async prepare() {
    await ssh(
      `${load.start('hog-1', 'dd if=/dev/zero of=/data/file bs=4M count=75 oflag=direct')}; ${load.wait('hog-1')}; sync`,
    );
  },
  async play(rig) {
    await playTimeline(rig, [pause(2), job.run('hog-1', JOBS.read900Mib)]);
    return { jobSeconds: secondsOf(await requestsOf('hog-1')) };
  },
  checks: [{ figure: 'jobSeconds', against: 'none', isDifference: true, atMost: 2 }],
};

export const HARM = [
  slowSpell,
  ownDisk,
  unsyncedNeighbour,
  beside('readahead-neighbour', JOBS.busyDatabase, JOBS.fileReader),
  beside('backup-neighbour', JOBS.busyDatabase, JOBS.backup),
  beside('reading-neighbour', JOBS.busyDatabase, JOBS.reader, BOTH_GAIN),
  beside('restless-neighbour', JOBS.writingDatabase, JOBS.restlessCommitter, KEEPS_SHARE),
  checkpoints,
  postgresDump,
  twoDatabases,
  inTurn,
];
export const HARM_ON_DISTANT_DISK = [slowAnswers];
export const HARM_ON_ROOT_DISK = [lonePod];
