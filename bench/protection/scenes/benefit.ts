/* A victim beside neighbours that a simple governor overlooks. */
import { ssh } from '../../../test/lab/index.js';
import { DIRECT_WRITER, RANDOM_HOG, reads } from '../loads.js';
import { load, type Rig } from '../rig.js';
import { DISK } from '../scenarios.js';
import { BURST_REQUESTS, figuresOf, job, JOBS, killAll, requestsOf } from './loads.js';
import type { Check, Scene } from './scene.js';
import { mark, measured, pause, playTimeline, type Marks, type Step } from './timeline.js';

const PROTECTED: Check[] = [
  { figure: 'p99Ms', against: 'alone', atMost: 2.5 },
  { figure: 'workIops', against: 'none', atLeast: 0.85 },
];
export const VICTIM_AND_HOG = [{ name: 'victim' }, { name: 'hog-1' }];
export const START_HOG = load.start('hog-1', RANDOM_HOG.script);

/** Plays the steps while the victim runs, from 3 s after its first request. */
export const besideVictim = (rig: Rig, options: string, steps: Step[]) =>
  playTimeline(rig, [job.startAndAwait(rig, 'victim', options), pause(3), ...steps, job.stop('victim')]);

export const alone = (name: keyof typeof JOBS): Scene['alone'] => ({
  name,
  play: async (rig) => figuresOf('victim', await besideVictim(rig, JOBS[name], measured(1, 10))),
});

async function readerAndWork(marks: Marks) {
  const { disk, secondDisk } = marks.rates();
  return { ...(await figuresOf('victim', marks)), workIops: disk.iops + (secondDisk?.iops ?? 0) };
}

const reader = { disk: DISK, members: VICTIM_AND_HOG, alone: alone('reader'), checks: PROTECTED };

const besideHog =
  (name: string, warmupSeconds: number, seconds: number, victim = JOBS.reader) =>
  async (rig: Rig) =>
    readerAndWork(
      await besideVictim(rig, victim, [
        load.start(name, RANDOM_HOG.script),
        ...measured(warmupSeconds, seconds),
        killAll(name),
      ]),
    );

const nearLimit: Scene = {
  ...reader,
  name: 'near-limit',
  members: [
    { name: 'victim' },
    { name: 'limited', claimAnnotations: { 'ioqos/limit-iops': String(Math.ceil(1.05 * DISK.speed.iops)) } },
  ],
  play: besideHog('limited', 8, 12),
};

const bursts: Scene = {
  ...reader,
  name: 'bursts',
  async play(rig) {
    const marks = await besideVictim(rig, JOBS.reader, [
      job.start('hog-1', JOBS.bursts),
      ...measured(10, 14),
      job.stop('hog-1'),
    ]);
    // Counted over whole periods, since one burst more or less in the window would move the figure by a seventh.
    const firsts = (await requestsOf('hog-1')).filter(
      ({ startSeconds }, index) => index % BURST_REQUESTS === 0 && startSeconds >= marks.secondsAt('from'),
    );
    const workIops = (BURST_REQUESTS * (firsts.length - 1)) / (firsts.at(-1).startSeconds - firsts[0].startSeconds);
    return { ...(await figuresOf('victim', marks)), workIops };
  },
};

const separateCeilings: Scene = {
  ...reader,
  name: 'separate-ceilings',
  disk: { ...DISK, speed: { ...DISK.speed, writeIops: 400 } },
  members: [...VICTIM_AND_HOG, { name: 'hog-2' }],
  async play(rig) {
    const steps = [START_HOG, job.start('hog-2', JOBS.randomWriter), ...measured(10, 12), killAll('hog-1', 'hog-2')];
    return readerAndWork(await besideVictim(rig, JOBS.reader, steps));
  },
};

const sharedCeiling: Scene = {
  ...reader,
  name: 'shared-ceiling',
  disk: { ...DISK, kind: 'pair' },
  members: [{ name: 'victim' }, { name: 'hog-1', isOnSecondDisk: true }],
  // The emulator serves a group's disks in turn, so a reader with one request at a time would not suffer.
  alone: alone('batchReader'),
  play: besideHog('hog-1', 20, 10, JOBS.batchReader),
};

const firstFlush: Scene = {
  name: 'first-flush',
  disk: DISK,
  members: VICTIM_AND_HOG,
  async play(rig) {
    const marks = await besideVictim(rig, JOBS.committer, [
      pause(2),
      load.start('hog-1', 'dd if=/dev/zero of=/data/big bs=1M count=192 conv=fsync'),
      mark('from'),
      load.wait('hog-1'),
      mark('to'),
    ]);
    await ssh(`${load.start('hog-1', 'rm /data/big; sync')}; ${load.wait('hog-1')}`);
    return { ...(await figuresOf('victim', marks)), writerSeconds: marks.secondsBetween() };
  },
  checks: [{ figure: 'worstMs', against: 'none', atMost: 0.1 }],
};

const EIGHT_HOGS = Array.from({ length: 8 }, (_, index) => `hog-${index + 1}`);

const foreground: Scene = {
  name: 'foreground',
  disk: DISK,
  members: [
    { name: 'victim', options: { annotations: { 'ioqos/foreground': 'true' } } },
    ...EIGHT_HOGS.map((name) => ({ name })),
  ],
  config: { namespaces: [{ match: 'default', allowLatencyGoal: true }] },
  alone: alone('busyDatabase'),
  async play(rig) {
    const starts = EIGHT_HOGS.map((name) => load.start(name, reads('randread', '16k', 16).script));
    return readerAndWork(
      await besideVictim(rig, JOBS.busyDatabase, [...starts, ...measured(10, 10), killAll(...EIGHT_HOGS)]),
    );
  },
  checks: [
    { figure: 'perSecond', against: 'alone', atLeast: 0.85 },
    { figure: 'p99Ms', against: 'alone', atMost: 2 },
  ],
};

const CHECKPOINTS = 'while :; do dd if=/dev/zero of=/data/big bs=1M count=24 conv=fsync 2>/dev/null; sleep 9; done';

/** The database has as many requests in flight as a hog once it meets a queue, and a reader suffers beside it. */
const pooledDatabase = (name: string, hasCheckpoints: boolean): Scene => ({
  name,
  disk: DISK,
  members: [{ name: 'victim', sidecar: 'sidecar' }, { name: 'reader' }, ...EIGHT_HOGS.map((name) => ({ name }))],
  alone: alone('pooledDatabase'),
  async play(rig) {
    const writers = hasCheckpoints ? ['sidecar'] : [];
    const marks = await besideVictim(rig, JOBS.pooledDatabase, [
      job.start('reader', `${JOBS.reader} --rate_iops=20`),
      pause(15),
      ...writers.map((writer) => load.start(writer, CHECKPOINTS)),
      ...EIGHT_HOGS.map((hog) => load.start(hog, reads('randread', '16k', 16).script)),
      ...measured(20, 20),
      killAll(...EIGHT_HOGS, ...writers, 'reader'),
    ]);
    return readerAndWork(marks);
  },
  // A checkpoint delays the database's own reads.
  checks: [{ figure: 'perSecond', against: 'alone', atLeast: 0.9 }, ...(hasCheckpoints ? [] : PROTECTED)],
});

/** The disk serves reads and writes in turn, so the database waits far longer than the writer that fills it. */
const largeWriter: Scene = {
  name: 'large-writer',
  disk: DISK,
  members: VICTIM_AND_HOG,
  alone: alone('pooledDatabase'),
  async play(rig) {
    const writer = load.start('hog-1', `${DIRECT_WRITER.script} --iodepth=1`);
    const steps = [pause(12), writer, ...measured(10, 15), killAll('hog-1')];
    return readerAndWork(await besideVictim(rig, JOBS.pooledDatabase, steps));
  },
  checks: [{ figure: 'perSecond', against: 'alone', atLeast: 0.9 }],
};

/** It has no habit, and wants more than an equal share. */
const lateDatabase: Scene = {
  name: 'late-database',
  disk: DISK,
  members: [{ name: 'victim' }, ...EIGHT_HOGS.map((name) => ({ name }))],
  alone: alone('pooledDatabase'),
  async play(rig) {
    const marks = await playTimeline(rig, [
      ...EIGHT_HOGS.map((hog) => load.start(hog, reads('randread', '16k', 32).script)),
      pause(15),
      job.startAndAwait(rig, 'victim', `${JOBS.pooledDatabase} --iodepth=8`),
      ...measured(25, 15),
      killAll(...EIGHT_HOGS),
      job.stop('victim'),
    ]);
    return readerAndWork(marks);
  },
  checks: [{ figure: 'perSecond', against: 'alone', atLeast: 0.9 }, ...PROTECTED],
};

export const BENEFIT = [
  separateCeilings,
  bursts,
  firstFlush,
  nearLimit,
  foreground,
  pooledDatabase('pooled-database', false),
  pooledDatabase('pooled-checkpoints', true),
  largeWriter,
  lateDatabase,
  sharedCeiling,
];
