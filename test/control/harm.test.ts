// Work that needs no protecting runs as it does with no ioqos.
import t from 'tap';
import { KIB } from '../../bench/scorecard/devices.js';
import { runWorld } from '../../bench/scorecard/run.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { drawWorld } from '../../bench/scorecard/world.js';
import { between, govern, partOf } from '../support/simulation.js';

const { SCENES, worldOf, withoutIoCost, heavy, light, reads, speeds, bucket, HOG, READER, LOGGER } = scenes;
const onBothKernels = (world) => [world, withoutIoCost(world)];

for (const name of ['slow-spell', 'own-disk', 'checkpoints']) {
  t.test(`${name}: the pod keeps its rate and its latency`, async (t) => {
    for (const world of onBothKernels(SCENES[name])) {
      const [without, got] = [runWorld(world), govern(world)].map(({ parties }) => parties[world.parties[0].id]);
      between(t, 'rate', got.count / without.count, 0.95);
      between(t, 'p99', got.p99Ms / without.p99Ms, 0, 1.25);
    }
  });
}

t.test('a pod that commits beside its own dump keeps its commits, whatever a logger loses', async (t) => {
  for (const world of onBothKernels(SCENES['postgres-dump'])) {
    const [without, got] = [runWorld(world), govern(world)].map(({ parties }) => parties.db);
    between(t, 'commits', got.count / without.count, 0.95);
    between(t, 'the longest', got.worstMs / without.worstMs, 0, 1.1);
  }
});

t.test('a pod that takes its turn gets all that the reader leaves', async (t) => {
  const [without, got] = [runWorld(SCENES['in-turn']), govern(SCENES['in-turn'])].map(({ parties }) => parties.jobs);
  between(t, 'mean latency', got.meanMs / without.meanMs, 0, 1.3);
});

t.test('a lone pod is lent the root disk, and returns to its cap when it goes quiet', async (t) => {
  const run = govern(SCENES['lone-pod']);
  between(t, 'the disk in use', partOf(run, ['job'], 17, 21), 0.95);
  t.same([run.at(18).lent, run.at(43).lent], [['job'], []]);
});

t.test('a burst that is too short to press on the cap for a second is lent the disk too', async (t) => {
  const world = worldOf([heavy('job', [{ type: 'jobs', count: 250, depth: 250, bytes: 4 * KIB, restSeconds: 2 }])], {
    disk: bucket(3000, 125),
    isRoot: true,
  });
  between(t, 'p99', govern(world).parties.job.settledP99Ms / runWorld(world).parties.job.settledP99Ms, 0, 1.25);
});

/** A logger that also sends `count` small writes at once, now and then. */
const burstsOf = (count, restSeconds) => ({
  ...LOGGER,
  streams: [
    ...LOGGER.streams,
    { type: 'jobs', count, depth: count, bytes: 4 * KIB, restSeconds, delaySeconds: 15, isWrite: true },
  ],
});

const NO_VICTIM = {
  'a scan beside a pod that is quiet but for one burst': worldOf(
    [burstsOf(100, 60), heavy('scan', [reads(8, 128, { writeFraction: 1 })])],
    { disk: { ...bucket(3000, 125), takesTurns: false } },
  ),
  'a pod with a burst now and then, on a rotating disk': worldOf(
    [light('reader', reads(1, 8, { perSecond: 15, isAsync: false })), burstsOf(100, 8)],
    { disk: drawWorld(1, 711).disk },
  ),
  'a lone hog': worldOf([HOG]),
  'a database at depth 32 beside a logger in the same queue': worldOf(
    [LOGGER, heavy('db', [reads(32, 8, { isAsync: false })])],
    { disk: { ...bucket(), takesTurns: false } },
  ),
  'pods that hand the disk on to each other': worldOf([
    heavy('jobs', [{ type: 'jobs', count: 2500, depth: 32, bytes: 16 * KIB, restSeconds: 0.33, pods: 3 }]),
  ]),
  'equal hogs': worldOf(scenes.EIGHT_HOGS),
  'equal streams of large writes': { ...SCENES.etcd, parties: SCENES.etcd.parties.slice(1) },
  'a writer beside one write in 20 s': worldOf([
    light('rare', { type: 'commits', perSecond: 0.05 }),
    heavy('writer', [scenes.writeback(32, 1)]),
  ]),
  'a scan that the disk keeps up with': worldOf([READER, heavy('scan', [reads(1, 1024, { perSecond: 20 })])]),
  'light pods on a disk that is slow for 6 s': worldOf(
    [READER, light('db', reads(8, 8, { perSecond: 300, isAsync: false }))],
    speeds([10, 0.2], [16, 1]),
  ),
  'asynchronous clients that catch up after a slow spell': worldOf(
    [READER, light('client', { type: 'arrivals', perSecond: 200, bytes: 8 * KIB, writeFraction: 0 })],
    speeds([10, 0.15], [16, 1]),
  ),
  'equal hogs through a slow spell': worldOf(scenes.EIGHT_HOGS, speeds([20, 0.15], [24, 1])),
};

for (const [name, world] of Object.entries(NO_VICTIM))
  t.test(`nobody is braked: ${name}`, async (t) => t.same(govern(world).everBraked, []));

t.test('a few slow writes beside a full queue of reads are no ceiling for io.cost to hold everybody to', async (t) => {
  const world = drawWorld(1, 204);
  const { ticks, parties } = govern({ ...world, parties: [...world.parties, READER] });
  between(t, 'the scan at the end', partOf({ parties }, ['heavy-0'], 50, 60), 0.1);
  t.ok(ticks.some(({ braked }) => braked.length > 0));
});

t.test("a victim's own flushes do not end the probes of a database's brake", async (t) => {
  const world = drawWorld(90_210, 195);
  between(t, 'work', govern(world).diskSeconds / runWorld(world).diskSeconds, 0.6);
});

t.test("a braked writer's bytes among others' small requests are not taken for a ceiling", async (t) => {
  const worlds = [1, 2, 3, 4, 5].map((seed) => ({ ...drawWorld(1, 711), seed }));
  const work = (run) => worlds.reduce((total, world) => total + run(world).diskSeconds, 0);
  between(t, 'work', work(govern) / work(runWorld), 0.65);
});

t.test('a job that starts at the end of a window is no victim of the one before it', async (t) => {
  t.same(govern(drawWorld(20_270_113, 367)).everBraked, []);
});

t.test('a restart of the agent does not put a pod back under the cap that it was lent', async (t) => {
  const world = worldOf([HOG], { disk: bucket(3000, 125), isRoot: true, restartSeconds: 20 });
  between(t, 'the disk in use', partOf(govern(world), ['hog'], 20, 24), 0.97);
});

t.test('io.cost is off while the disk is very slow', async (t) => {
  const run = govern(worldOf([READER, HOG], { disk: scenes.PLAIN_QUEUE, ...speeds([20, 0.05], [26, 1]) }));
  t.same([run.at(19).isPaced, run.at(25).isPaced], [true, false]);
  between(t, 'in use again', partOf(run, ['reader', 'hog'], 31, 36), 0.8);
});

t.test('a rotating disk is not left with a model from a slow spell', async (t) => {
  const world = drawWorld(1, 193);
  between(t, 'work', govern(world).diskSeconds / runWorld(world).diskSeconds, 0.75);
});

t.test('brakes and io.cost go when the victim has gone', async (t) => {
  const run = govern(worldOf([{ ...READER, stopSeconds: 20 }, HOG], { disk: scenes.PLAIN_QUEUE }));
  t.match(run.at(19), { braked: ['hog'], isPaced: true });
  t.same([run.at(24).braked, run.at(24).isPaced], [[], false]);
});

t.test('a brake that was set in a slow spell goes when the disk is fast again', async (t) => {
  const run = govern(
    worldOf([LOGGER, heavy('db', [reads(16, 8, { isAsync: false })])], {
      disk: { ...bucket(3000, 125), takesTurns: false },
      ...speeds([0, 0.03], [20, 1]),
    }),
  );
  t.same([run.at(19).braked, run.at(32).braked], [['db'], []]);
});

t.test(
  'a brake that helps nobody is lifted, and what passed for a queue is learned as the nature of the disk',
  async (t) => {
    const disk = { ...bucket(16_000, 1000), readMs: 3, parallel: 64, cacheHits: [1, 0] };
    const world = worldOf([READER, heavy('db', [reads(8, 8, { isAsync: false })], { startSeconds: 23 })], { disk });
    const run = govern(world);
    t.same(run.ticks.filter(({ seconds, braked }) => seconds > 32 && braked.length > 0).length, 0);
    between(t, 'rate', run.parties.db.count / runWorld(world).parties.db.count, 0.93);
  },
);

t.test('two disks that are only busy at the same time are not governed as one', async (t) => {
  const world = worldOf([READER, { ...HOG, diskIndex: 1 }, { ...HOG, id: 'near' }], { diskCount: 2 });
  const run = govern(world);
  t.same([run.everBraked, Math.max(...run.ticks.map(({ devices }) => devices.length))], [['near'], 1]);
});

t.test('a disk that one pod fills is mostly left alone', async (t) => {
  const { ticks } = govern(worldOf([HOG]));
  between(
    t,
    'ticks that read the parties',
    ticks.filter(({ attention }) => attention !== 'calm').length / ticks.length,
    0,
    0.35,
  );
});

t.test('equal hogs that start together, and are served in lumps, get no brake', async (t) => {
  const { ticks } = govern(scenes.SCENES['late-database']);
  between(t, 'the first brake, in seconds', ticks.find(({ braked }) => braked.length > 0).seconds, 5, 7);
});

t.test('jobs that follow each other, with nobody else on the disk, get no brake', async (t) => {
  for (const [pods, count, restSeconds, depth] of [
    [2, 1900, 0, 32],
    [2, 2600, 0.05, 32],
    [3, 1900, 0, 32],
    [3, 2600, 0.05, 16],
  ]) {
    const jobs = scenes.heavy('job', [{ type: 'jobs', count, depth, bytes: 16 * KIB, restSeconds, pods }]);
    t.same(govern(scenes.worldOf([jobs])).everBraked, []);
  }
});

t.test('a disk that falls a little short of its usual work has not been taken over by its usual users', async (t) => {
  const world = { ...drawWorld(20270110, 167), seconds: 40 };
  t.ok(world.parties.every(({ isLight }) => isLight));
  t.same(govern(world).everBraked, []);
});

t.test('a victim does not become a hog in the first moments of a slow spell', async (t) => {
  t.strictSame(govern({ ...drawWorld(3, 69), seconds: 25 }).everBraked, ['heavy-0']);
});

t.test('one victim among many that seems to gain does not keep brakes that help nobody', async (t) => {
  const world = drawWorld(4, 231);
  const ids = world.parties.filter(({ isLight }) => isLight).map(({ id }) => id);
  between(t, 'their work', partOf(govern(world), ids, 30, 60) / partOf(runWorld(world), ids, 30, 60), 0.95);
});
