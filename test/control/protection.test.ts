// A victim runs as if it were alone, and the disk stays in use.
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { KIB } from '../../bench/scorecard/devices.js';
import { runWorld } from '../../bench/scorecard/run.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { learnedCapacity } from '../../src/control/learned.js';
import { withoutCredit } from '../support/database-scenes.js';
import { between, govern, partOf } from '../support/simulation.js';

const { SCENES, worldOf, withoutIoCost, heavy, light, reads, speeds, bucket, HOG, READER, PLAIN_QUEUE } = scenes;
const withKernel = (world, kernel) => ({ ...world, kernel: { ...world.kernel, ...kernel } });
const plain = (parties) => worldOf(parties, { disk: PLAIN_QUEUE });

/** A world, the most for its first party's p99 against its own alone, and the least of the work with no control. */
const WORLDS = {
  ...Object.fromEntries(
    [
      'random',
      'random-slow',
      'scan',
      'eight-hogs',
      'pulsing',
      'near-limit',
      'separate-ceilings',
      'shared-queue',
      'shared-ceiling',
      'speeds-up',
      'pgbench-scan',
    ].map((name) => [name, [withoutIoCost(SCENES[name]), 2, 0.85]]),
  ),
  buffered: [SCENES.buffered, 2, 0.6],
  'slows-down': [SCENES['slows-down'], 2.5, 0.85],
  'buffered, in requests of 4 MiB': [
    withKernel(
      worldOf([scenes.COMMITTER, heavy('writer', [{ ...scenes.writeback(512), lumpBytes: 2 ** 24 }])], {
        disk: bucket(3000, 125),
      }),
      { splitBytes: 4096 * KIB },
    ),
    4,
    0.6,
  ],
  'a plain queue': [SCENES['random-plain'], 3, 0.8],
  'a plain queue, with no PSI': [withKernel(SCENES['random-plain'], { hasPsi: false }), 3, 0.8],
  'a plain queue, with an asynchronous victim': [
    plain([light('client', { type: 'arrivals', perSecond: 40, bytes: 8 * KIB, writeFraction: 0 }), HOG]),
    10,
    0.8,
  ],
  'a plain queue that the kernel does not count': [
    worldOf([READER, HOG], { disk: { ...PLAIN_QUEUE, tags: 1 } }),
    2.5,
    0.8,
  ],
  'a new pod every few seconds': [
    worldOf([
      READER,
      heavy('job', [{ type: 'jobs', count: 2500, depth: 32, bytes: 16 * KIB, restSeconds: 0.5, pods: Infinity }]),
    ]),
    3,
    0.8,
  ],
};

for (const [name, [world, mostP99, leastWork]] of Object.entries(WORLDS)) {
  t.test(name, async (t) => {
    const [{ id }] = world.parties;
    const run = govern(world);
    between(
      t,
      'p99',
      run.parties[id].settledP99Ms / runWorld(world, undefined, id).parties[id].settledP99Ms,
      0,
      mostP99,
    );
    between(t, 'work', run.diskSeconds / runWorld(world).diskSeconds, leastWork);
    t.notOk(run.everBraked.includes(id), 'the victim is never braked');
  });
}

t.test('the reader has its rate back within three seconds', async (t) => {
  between(t, 'its part of the disk', partOf(govern(SCENES.random), ['reader'], 6, 8), 99 / 750);
});

t.test('a hog that comes in bursts stays under a ceiling', async (t) => {
  const { worstMs } = govern(SCENES.bursts).parties.reader.timeline;
  between(t, 'seconds with a long wait', worstMs.slice(15).filter((ms) => ms > 50).length, 0, 2);
});

t.test("a buffered writer's first flush meets a brake", async (t) => {
  const [without, got] = [runWorld(SCENES['first-flush']), govern(SCENES['first-flush'])].map(
    ({ parties }) => parties.committer.worstMs,
  );
  between(t, 'the longest commit', got / without, 0, 0.1);
});

t.test('a disk is in use again soon after a slow spell, and after a resize', async (t) => {
  between(t, 'after the spell', partOf(govern(SCENES.recovers), ['reader', 'hog'], 25, 28), 0.9);
  between(t, 'after the resize', partOf(govern(SCENES.resized), ['reader', 'hog'], 35, 38) / 2, 0.9);
});

t.test('a hog that turns from small reads to a scan is not held to what the small reads showed', async (t) => {
  const parties = [READER, { ...HOG, stopSeconds: 20 }, heavy('scan', [reads(8, 1024)], { startSeconds: 20 })];
  between(t, 'the scan', partOf(govern(worldOf(parties, { disk: bucket(750, 400) })), ['scan'], 28, 40), 0.8);
});

t.test('probes stay short on a disk with a second of burst credit', async (t) => {
  const disk = { ...bucket(), buckets: { ...bucket().buckets, creditSeconds: 1 } };
  const world = worldOf([READER, HOG], { disk, seconds: 120 });
  const { parties } = govern(world);
  between(
    t,
    'p99',
    parties.reader.settledP99Ms / runWorld(world, undefined, 'reader').parties.reader.settledP99Ms,
    0,
    2,
  );
});

t.test('a resize is found in time, whenever it comes, with any burst credit and under io.cost', async (t) => {
  for (const creditSeconds of [0.005, 0.1, 1])
    for (const at of [9, 24, 41]) {
      const disk = { ...bucket(), buckets: { ...bucket().buckets, creditSeconds } };
      const run = govern(worldOf([READER, HOG], { disk, seconds: 60, ...speeds([at, 2]) }));
      between(
        t,
        `${creditSeconds} s of credit, at ${at} s`,
        partOf(run, ['reader', 'hog'], at + 15, at + 18) / 2,
        0.85,
      );
    }
});

t.test('a client that is alone on its disk is protected from a hog under the same ceiling', async (t) => {
  const client = light('client', { type: 'arrivals', perSecond: 100, bytes: 8 * KIB, writeFraction: 0 });
  for (const takesTurns of [false, true]) {
    const world = { ...SCENES['shared-queue'], disk: { ...bucket(), takesTurns } };
    const run = govern({ ...world, parties: [client, { ...HOG, diskIndex: 1 }] });
    t.same([run.everBraked, run.at(30).devices.length], [['hog'], 2]);
  }
});

t.test('a line in every few seconds is protected from a writer that stalls it for seconds', async (t) => {
  const world = worldOf([
    light('rare', { type: 'commits', perSecond: 0.25 }),
    heavy('writer', [scenes.writeback(128)]),
  ]);
  const [without, got] = [runWorld(world), govern(world)].map(({ parties }) => parties.rare.settledP99Ms);
  between(t, 'p99', got / without, 0, 0.1);
});

t.test('two queues that stand at once are found to be two ceilings', async (t) => {
  between(t, 'the writer', partOf(govern(SCENES['separate-ceilings']), ['writer'], 8, 20), 0.9);
});

t.test('io.cost is given up where it holds a busy victim back', async (t) => {
  const disk = withoutCredit(bucket());
  const checkpoints = heavy('hog', [scenes.COMMITTER.streams[0], scenes.writeback(32, 0.3)]);
  const world = worldOf([scenes.BUSY_DATABASE, checkpoints], { disk, seconds: 35 });
  between(t, 'the database', partOf(govern(world), ['db'], 15, 35), 0.55);
});

t.test("a commit's wait for the journal counts beside a writer with a long queue", async (t) => {
  const run = govern(worldOf([scenes.LOGGER, heavy('hog', [reads(128, 16, { writeFraction: 1 })])]), {
    facts: { enforced: false, canPace: false },
  });
  const { count, meanMs } = run.parties.logger;
  const told = run.result[0].lost.find(({ id }) => id === 'logger').queueSeconds.hog;
  between(t, 'told to true', (1000 * told) / (count * meanMs), 0.75, 1.25);
});

t.test('hogs that pause together are not each offered the whole disk', async (t) => {
  for (const count of [2, 8]) {
    const hogs = scenes.EIGHT_HOGS.slice(0, count).map((hog) => ({ ...hog, stopSeconds: 20 }));
    let offeredIops;
    const onTick = (governor, { device }) =>
      (offeredIops = [...governor.orders(device).brakes.values()].reduce((sum, { limit }) => sum + limit.read.iops, 0));
    runWorld(worldOf([READER, ...hogs], { seconds: 24 }), ioqos({ onTick }));
    between(t, `to ${count} hogs`, offeredIops, 400, 750);
  }
});

t.test('when one lever fails, the other is used', async (t) => {
  const p99 = (world, refuses) => govern(world, { refuses }).parties.reader.settledP99Ms;
  between(
    t,
    'with no io.max',
    p99(SCENES.random, 'io.max') / runWorld(SCENES.random).parties.reader.settledP99Ms,
    0,
    0.2,
  );
  between(
    t,
    'with io.cost refused',
    p99(SCENES['random-plain'], 'io.cost') / p99(withoutIoCost(SCENES['random-plain'])),
    0,
    1.1,
  );
});

t.test('a capacity is told once it has lasted, and a slow spell is never told', async (t) => {
  const guess = { read: { iops: 3000, throughputBytes: 125e6 }, write: { iops: 3000, throughputBytes: 125e6 } };
  const { ticks } = govern(worldOf([READER, HOG], { seconds: 60, ...speeds([30, 0.2], [39, 1]) }));
  const told = ticks.map(({ seconds, learned }) => ({ seconds, iops: learnedCapacity(learned, guess)?.iops }));
  t.same(
    told.filter(({ seconds, iops }) => (seconds < 15 ? iops !== undefined : Math.abs(iops - 750) > 30)),
    [],
  );
  t.ok(told.at(-1).iops);
});

t.test('a hog that may not be held back is named, and a slow disk is not blamed on a pod', async (t) => {
  t.match(govern(worldOf([READER, { ...HOG, terms: { governable: false } }])).at(10).contention, {
    hogs: ['hog'],
    response: 'hog-exempt',
  });
  const { contention } = govern(worldOf([READER], { disk: PLAIN_QUEUE, ...speeds([10, 0.05]) })).at(22);
  t.same([contention.victims, contention.hogs, contention.response], [['reader'], [], 'slow-disk']);
});

t.test('a moment in which the node is most of a queue does not take the blame from a pod', async (t) => {
  const commit = { type: 'jobs', count: 400, depth: 256, bytes: 4 * KIB };
  const node = (restSeconds) =>
    heavy('node', [{ ...commit, restSeconds }], { startSeconds: 20, terms: { governable: false } });
  const responses = (restSeconds) => [
    ...new Set(
      govern(worldOf([READER, HOG, node(restSeconds)])).ticks.flatMap(({ contention }) => contention?.response ?? []),
    ),
  ];
  t.same(responses(60), ['held']);
  t.same(responses(2), ['held', 'hog-exempt'], 'but moments that recur do');
});

t.test('in observe mode the hog is named, and what brakes would give and cost is estimated', async (t) => {
  const run = govern(SCENES.random, { facts: { enforced: false, canPace: false } });
  t.same([run.everBraked, run.at(10).contention.response], [[], 'would-hold']);
  const lost = Object.fromEntries(run.result[0].lost.map((each) => [each.id, each]));
  between(t, 'lost behind the hog', lost.reader.queueSeconds.hog / 42, 0.85, 1);
  between(t, 'would be saved', lost.reader.wouldSaveSeconds / 42, 0.8, 1);
  between(t, 'would be paid', lost.hog.wouldCostSeconds / 42, 0.02, 0.25);
});

t.test("time behind a brake and behind a pod's own limit is kept apart from time in the queue", async (t) => {
  const rate = { iops: 75, throughputBytes: Infinity };
  const limited = heavy('limited', [reads(4)], { terms: { limit: { read: rate, write: rate } } });
  const lost = Object.fromEntries(
    govern(worldOf([READER, HOG, limited])).result[0].lost.map((each) => [each.id, each]),
  );
  between(t, 'the brake', lost.hog.brakeSeconds / 42, 0.04, 0.35);
  between(t, 'the limit', lost.limited.limitSeconds / 42, 0.7, 1);
  between(t, 'given back', lost.reader.savedSeconds / 42, 0.8, 1);
  t.same([lost.reader.brakeSeconds, lost.hog.wastedBrakeSeconds < 1], [0, true]);
});

t.test('a slow disk is named as soon when another is slow too, and the two are tried as one', async (t) => {
  const parties = [READER, { ...READER, id: 'other', diskIndex: 1, startSeconds: 12 }];
  const slow = { disk: PLAIN_QUEUE, ...speeds([10, 0.05]) };
  const [one, two] = [govern(worldOf([READER], slow)), govern(worldOf(parties, { ...slow, diskCount: 2 }))];
  const namedSeconds = ({ ticks }) => ticks.find(({ contention }) => contention).seconds;
  t.ok(two.ticks.some(({ devices }) => devices.length === 2));
  between(t, 'seconds more', namedSeconds(two) - namedSeconds(one), -1, 0.5);
});
