// What a party did while the disk kept up, and what a checkpoint does to a database's standing.
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { MIB } from '../../bench/scorecard/devices.js';
import { runWorld } from '../../bench/scorecard/run.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { drawWorld } from '../../bench/scorecard/world.js';
import { clients, commits, disk, many, READER } from '../support/database-scenes.js';
import { databaseWorld } from '../support/database-worlds.js';
import { between, govern, partOf } from '../support/simulation.js';

const { worldOf, heavy, light, reads, writeback, bucket, withoutIoCost, SCENES } = scenes;
const database = (...streams) => heavy('db', streams, { startSeconds: 0 });
const total = (series, from = 28, to = 45) => series.slice(from, to).reduce((sum, each) => sum + each);
const lateRate = ({ timeline }) => total(timeline.counts) / 17;
const lateMeanMs = ({ timeline }) => total(timeline.waitedMs) / total(timeline.counts);

t.test('a database with as many clients as a hog is not taken for one', async (t) => {
  for (const world of [SCENES['pooled-database'], withoutIoCost(SCENES['pooled-database'])]) {
    const { parties, everBraked } = govern(world);
    t.notOk(everBraked.includes('db'));
    between(t, 'its rate', lateRate(parties.db), 195);
    between(t, 'its latency', lateMeanMs(parties.db), 0, 3);
  }
});

t.test('it keeps more than an equal share beside many pods that each make one request at a time', async (t) => {
  const { parties } = govern(worldOf([database(clients(8, { perSecond: 250 })), ...many(16, clients(1))], { disk }));
  between(t, 'its latency', lateMeanMs(parties.db), 0, 3);
});

t.test('it keeps its standing when the agent restarts on a full disk', async (t) => {
  const { parties, everBraked } = govern({ ...SCENES['pooled-database'], restartSeconds: 23 });
  t.notOk(everBraked.includes('db'));
  between(t, 'its rate', lateRate(parties.db), 195);
});

t.test('a busy database is not braked for short bursts that do little better for it', async (t) => {
  const bursts = many(1, { type: 'jobs', count: 300, depth: 8, bytes: 8192, restSeconds: 2 }, 10);
  const db = database(clients(16, { perSecond: 1200 }));
  for (const takesTurns of [false, true])
    t.same(govern(worldOf([db, ...bursts], { disk: { ...bucket(1500, 64), takesTurns }, seconds: 60 })).everBraked, []);
});

t.test('one that leaves its habit is a hog like any other', async (t) => {
  const query = { type: 'jobs', count: 1e6, depth: 32, bytes: 8192, restSeconds: 1, delaySeconds: 20 };
  const { parties, ticks } = govern(worldOf([READER, database(clients(4, { perSecond: 250 }), query)], { disk }));
  between(t, 'seconds', ticks.find(({ braked }) => braked.includes('db')).seconds, 20, 24);
  between(t, "the reader's latency", lateMeanMs(parties.reader), 0, 2);
});

t.test('a habit does not outweigh a higher weight', async (t) => {
  const first = { ...many(1, reads(64))[0], terms: { weight: 900 } };
  const run = govern(worldOf([READER, database(clients(16, { perSecond: 400 })), first], { disk }));
  between(t, 'its part', partOf(run, ['pod-0'], 28, 45), 0.7);
});

t.test('bursts that make a long queue are no habit', async (t) => {
  const bursts = database({ type: 'jobs', count: 400, depth: 128, bytes: 8192, restSeconds: 1.5 });
  t.same(govern(worldOf([{ ...READER, startSeconds: 20 }, bursts], { disk })).everBraked, ['db']);
});

t.test('a checkpoint costs a database none of its reads', async (t) => {
  const streams = [clients(4, { perSecond: 125 }), commits(30), writeback(40, 8)];
  const neighbours = { committers: many(12, commits(5000), 5), hogs: [READER, ...many(8, reads(16))] };
  for (const [name, others] of Object.entries(neighbours))
    for (const world of [worldOf([database(...streams), ...others], { disk })].flatMap((each) => [
      each,
      withoutIoCost(each),
    ])) {
      const [run, uncontrolled] = [govern(world), runWorld(world)];
      // Committers that fill the disk with their journal have their share already.
      if (name === 'hogs') t.ok(run.everBraked.includes('db'), 'its writeback is held');
      between(t, `its rate beside ${name}`, lateRate(run.parties.db), 120);
      between(
        t,
        'its latency, to that with no ioqos',
        lateMeanMs(run.parties.db) / lateMeanMs(uncontrolled.parties.db),
        0,
        1.25,
      );
    }
});

t.test('its commits do not wait for an equal share of the disk to write its checkpoint', async (t) => {
  const streams = [commits(30), clients(4, { perSecond: 125 }), writeback(40, 8)];
  const { parties } = govern(withoutIoCost(worldOf([database(...streams), READER, ...many(8, reads(16))], { disk })));
  between(t, 'its longest commit', Math.max(...parties.db.timeline.worstMs.slice(20)), 0, 2500);
});

t.test("a neighbour's brake does not make a database's longest commit longer", async (t) => {
  const longestMs = ({ parties: { db } }) => Math.max(...db.timeline.worstMs.slice(20));
  const db = database(commits(90), clients(2, { perSecond: 700 }), writeback(100, 12));
  const reader = light('reader', clients(1, { perSecond: 375 }));
  for (const hogs of [[], many(1, reads(64))]) {
    const world = worldOf([db, reader, ...hogs], { disk: bucket(3000, 125), seconds: 60 });
    for (const each of [world, withoutIoCost(world)])
      between(t, 'to that with no ioqos', longestMs(govern(each)) / longestMs(runWorld(each)), 0, 1.25);
  }
});

t.test('commits that a flood has slowed to a few a second get no limit on their number', async (t) => {
  const world = databaseWorld(467);
  const [db, ...others] = world.parties;
  const [queries, commit, checkpoints] = db.streams;
  const run = govern({ ...world, parties: [{ ...db, streams: [commit, queries, checkpoints] }, ...others] });
  between(t, 'commits a second', total(run.parties.db.timeline.counts, 30, 40) / 10, 40);
});

t.test('dirty pages do not free reads that fill the queue', async (t) => {
  const busy = [0, 1].map((index) =>
    heavy(`db-${index}`, [clients(16), commits(30), writeback(40, 8 + index)], { startSeconds: 12 }),
  );
  between(t, "the reader's latency", lateMeanMs(govern(worldOf([READER, ...busy], { disk })).parties.reader), 0, 4);
});

t.test('its hogs stay held when the victim of its checkpoint has gone', async (t) => {
  const db = database(clients(4, { perSecond: 125 }), commits(30), writeback(40, 8));
  const { ticks } = govern(worldOf([db, { ...READER, stopSeconds: 32 }, ...many(1, reads(64), 22)], { disk }));
  const late = ticks.filter(({ seconds }) => seconds > 26);
  t.equal(late.filter(({ braked }) => !braked.includes('pod-0')).length, 0, 'ticks with a free hog');
  t.same(late.at(-1).braked, ['pod-0']);
});

t.test('a few large requests on a slow disk do not pass for a slow spell without end', async (t) => {
  const world = databaseWorld(219);
  const meanMs = ({ parties: { db } }) => total(db.timeline.waitedMs, 35, 75) / total(db.timeline.counts, 35, 75);
  between(t, 'its latency, to that with no ioqos', meanMs(govern(world)) / meanMs(runWorld(world)), 0, 0.2);
});

t.test('what io.cost lets a new hog do is no habit', async (t) => {
  const ids = new Set();
  const onTick = (governor, { device }) => governor.disks.get(device).habits.usage.forEach((_, id) => ids.add(id));
  runWorld(databaseWorld(380), ioqos({ onTick }));
  t.same([...ids], ['db']);
});

/** The reads of a database with long checkpoints, to those with no ioqos, beside pods that commit without a pause. */
function readsBesideCommitters(count, startSeconds) {
  const db = database(clients(8, { perSecond: 187.5 }), commits(30), writeback(125, 12));
  const world = worldOf([db, ...many(count, commits(5000), startSeconds, 1 / 7)], { seconds: 60 });
  return govern(world).parties.db.count / runWorld(world).parties.db.count;
}

t.test('reads that catch up after a long checkpoint get no brake', async (t) => {
  for (const start of [1, 7.3, 12, 20]) between(t, `from ${start} s`, readsBesideCommitters(12, start), 0.9);
});

t.test('victims that take all that they can get do not cool a hog down to its floor', async (t) => {
  between(t, 'with a habit', readsBesideCommitters(5, 20), 0.8);
  between(t, 'with none', readsBesideCommitters(12, 5), 0.3);
});

t.test('pods that came one by one do not keep the disk from those that come later', async (t) => {
  const early = [0, 1, 2].map((index) =>
    heavy(`early-${index}`, [clients(16, { perSecond: 280 })], { startSeconds: index }),
  );
  const run = govern(worldOf([READER, ...early, ...many(5, reads(16), 22)], { disk }));
  between(t, "the reader's latency", lateMeanMs(run.parties.reader), 0, 3);
  between(t, 'the part of a later one', partOf(run, ['pod-0'], 30, 45), 0.07);
});

t.test("a hog's slow start is no habit", async (t) => {
  const slow = heavy('slow', [{ ...reads(16), perSecond: 300 }], { startSeconds: 9.9 });
  t.ok(
    govern(worldOf([READER, slow, ...many(7, reads(16), 15.1)], { disk }))
      .at(20)
      .braked.includes('slow'),
  );
});

t.test('checkpoints in every census do not keep a database from having a habit', async (t) => {
  const db = database(clients(16, { perSecond: 200 }), commits(25), writeback(24, 4.5));
  const { parties } = govern(worldOf([db, ...many(8, reads(16))], { disk }));
  between(t, 'its rate', lateRate(parties.db), 190);
});

t.test('hogs that first waited behind a flood are held for a database', async (t) => {
  const flood = heavy('flood', [{ type: 'flood', cacheBytesPerSecond: 200 * MIB }], { startSeconds: 15 });
  const db = database(clients(16, { perSecond: 200 }));
  const { parties } = govern(withoutIoCost(worldOf([db, flood, ...many(8, reads(16), 15.5)], { disk })));
  between(t, 'its latency', lateMeanMs(parties.db), 0, 10);
});

t.test('a database that compacts with direct writes has no brake on its reads', async (t) => {
  const compaction = { type: 'jobs', count: 240, depth: 8, bytes: MIB / 2, restSeconds: 8, isWrite: true };
  const db = database(clients(8, { perSecond: 250 }), commits(20), compaction);
  const { parties, everBraked } = govern(withoutIoCost(worldOf([db, READER, ...many(8, reads(16))], { disk })));
  t.ok(everBraked.includes('db'), 'its writes are held');
  between(t, 'its rate', lateRate(parties.db), 240);
  between(t, 'its latency', lateMeanMs(parties.db), 0, 8);
});

t.test('a victim forms a habit on a disk that is always full, so a restart does not make it a hog', async (t) => {
  t.same(
    govern(drawWorld(1, 913)).everBraked.filter((id) => id.startsWith('light')),
    [],
  );
});
