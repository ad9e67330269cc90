// What a database gets once the trouble has lasted a while. A wrong role or a false ceiling here would stay for good.
import t from 'tap';
import { runWorld } from '../../bench/scorecard/run.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { drawWorld } from '../../bench/scorecard/world.js';
import { clients, disk, many, READER, withoutCredit } from '../support/database-scenes.js';
import { databaseWorld } from '../support/database-worlds.js';
import { between, govern, partOf } from '../support/simulation.js';

const { heavy, light, reads, writeback, bucket, withoutIoCost } = scenes;
const noCredit = withoutCredit(disk);
const worldOf = (parties, more = {}) => scenes.worldOf(parties, { disk, seconds: 60, ...more });
const database = (depth, perSecond, more = {}) => light('db', clients(depth, { perSecond }), more);
const last20 = (series) => series.slice(-21, -1).reduce((sum, each) => sum + each);
const lateMs = ({ parties }, id = 'db') => last20(parties[id].timeline.waitedMs) / last20(parties[id].timeline.counts);
const toUncontrolled = (world, id) => lateMs(govern(world), id) / lateMs(runWorld(world), id);

t.test('a disk that serves reads and writes in turn does not make a database the hog of a large writer', async (t) => {
  const inTurn = { ...bucket(), readMs: 0.44, writeMs: 0.7 };
  const streams = [clients(8, { perSecond: 165 }), { type: 'commits', perSecond: 22.5 }];
  for (const startSeconds of [0, 17]) {
    const writer = many(1, reads(1, 1024, { writeFraction: 1 }), startSeconds);
    const run = govern(withoutIoCost(worldOf([{ ...database(8), streams }, ...writer], { disk: inTurn })));
    t.same(run.everBraked, ['pod-0']);
    between(t, 'its latency', lateMs(run), 0, 10);
  }
});

t.test('a direction that did far more a moment ago has met no ceiling of its own', async (t) => {
  // On a slower disk, the database and its journal would need more than the two thirds that a habit keeps.
  const world = { ...databaseWorld(76, 9001), ...scenes.speeds([35.58, 0.56]) };
  between(t, 'to that with no ioqos', toUncontrolled(world), 0, 0.5);
});

t.test('one request at a time that uses up a volume is held for a database', async (t) => {
  const fast = { ...bucket(1000, 20), readMs: 0.4, takesTurns: false };
  between(
    t,
    'its latency',
    lateMs(govern(worldOf([database(8, 250), ...many(1, reads(1, 64))], { disk: fast }))),
    0,
    2,
  );
});

t.test('a database that takes over a third of a disk with no burst credit is paced for', async (t) => {
  for (const startSeconds of [2, 17]) {
    const run = govern(worldOf([database(8, 350), ...many(1, reads(64), startSeconds)], { disk: noCredit }));
    between(t, 'its latency', lateMs(run), 0, 4);
  }
});

t.test('a database that has met many hogs from its start gets more than an equal share', async (t) => {
  const world = withoutIoCost(worldOf([database(8, 300), ...many(8, reads(16), 0)]));
  between(t, 'its latency', lateMs(govern(world)), 0, 4);
});

t.test('the trial of one that takes all that it gets comes to an end', async (t) => {
  const run = govern(withoutIoCost(worldOf([database(4), ...many(4, reads(32), 0)])));
  between(t, 'its part in the trial', partOf(run, ['db'], 8, 18), 0.4);
  between(t, 'its part after it', partOf(run, ['db'], 40, 60), 0.15, 0.38);
});

t.test('a database that starts on a paced disk goes first, and no probe makes it a hog', async (t) => {
  const db = database(16, 330, { startSeconds: 12 });
  const run = govern(worldOf([READER, db, ...many(3, reads(32), 2)], { disk: noCredit }));
  t.ok(run.at(12).isPaced);
  t.notOk(run.everBraked.includes('db'));
  between(t, 'its latency', lateMs(run), 0, 4);
});

t.test('a busy party that was wronged by another is held too, for the light ones behind it', async (t) => {
  between(t, 'to that with no ioqos', toUncontrolled(databaseWorld(309, 9001)), 0, 0.25);
});

t.test('a volume that has slowed down is measured by a queue of a few requests', async (t) => {
  between(t, 'its latency', lateMs(govern(databaseWorld(365, 9001))), 0, 4);
});

t.test("a hog's first moments do not pass for a disk's usual work", async (t) => {
  between(t, 'its latency', lateMs(govern(databaseWorld(340, 9001))), 0, 5);
});

t.test('a habit does not fade behind a brake', async (t) => {
  const query = { type: 'jobs', count: 1e6, depth: 32, bytes: 8192, restSeconds: 1, delaySeconds: 20 };
  const { ticks } = govern(
    worldOf([READER, heavy('db', [clients(4, { perSecond: 250 }), query], { startSeconds: 0 })]),
  );
  between(t, 'its habit', ticks.at(-1).learned.habits.db.read.iops, 200);
});

t.test('the habit of a pod that has gone fades, even on a paced disk', async (t) => {
  const gone = database(4, 100, { stopSeconds: 25 });
  const { ticks, at } = govern(worldOf([READER, gone, ...many(1, reads(64))], { disk: noCredit, seconds: 120 }));
  t.ok(at(20).learned.habits.db);
  t.ok(ticks.at(-1).isPaced);
  t.notOk(ticks.at(-1).learned.habits.db);
});

t.test('a habit of more than half of the disk is kept', async (t) => {
  between(t, 'its latency', lateMs(govern(withoutIoCost(worldOf([database(8, 550), ...many(2, reads(32))])))), 0, 4);
});

t.test("a hog's few dirty pages do not cost the disk a quarter of its work", async (t) => {
  const scan = heavy('scan', [reads(32), writeback(8, 10)]);
  const world = withoutIoCost(worldOf([READER, scan], { disk: noCredit }));
  between(t, 'work', partOf(govern(world), ['reader', 'scan'], 40, 60), 0.85);
});

t.test('a line every few seconds stays protected between its lines', async (t) => {
  const world = drawWorld(1, 660);
  between(
    t,
    'to that with no ioqos',
    govern(world).parties['light-0'].meanMs / runWorld(world).parties['light-0'].meanMs,
    0,
    0.9,
  );
});

t.test('clients that never wait for an answer stay victims, though they get all their requests through', async (t) => {
  between(t, 'to that with no ioqos', toUncontrolled(drawWorld(1, 392), 'light-0'), 0, 0.2);
});

t.test('a drain ends although the disk is far slower than its guess', async (t) => {
  between(t, 'to that with no ioqos', toUncontrolled(databaseWorld(296, 9001)), 0, 0.5);
});

t.test('a busy pod that was a victim for a moment does not cost the light ones their io.cost', async (t) => {
  for (const index of [488, 847]) {
    const { ticks } = govern(drawWorld(1, index));
    const late = ticks.filter(({ seconds }) => seconds > 25);
    between(t, `world ${index}, the part of the time`, late.filter(({ isPaced }) => isPaced).length / late.length, 0.9);
  }
});
