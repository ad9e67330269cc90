// Busy databases, their checkpoints, and crowds of pods that each make one request at a time.
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { runWorld } from '../../bench/scorecard/run.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { clients, disk, many } from '../support/database-scenes.js';
import { between, govern } from '../support/simulation.js';

const { worldOf, heavy, light, reads, writeback, HOG } = scenes;
const staggered = (count, stream) => many(count, stream, 5, 1 / 7);
const withCheckpoints = (perSecond, mib) =>
  heavy('db', [clients(4, { perSecond }), { type: 'commits', perSecond: 30 }, writeback(mib, 8)], { startSeconds: 0 });
const SINGLES = staggered(16, clients(1));
const lateRate = ({ timeline }) => timeline.counts.slice(25, 45).reduce((sum, count) => sum + count) / 20;

t.test('a database that had the whole disk is protected as soon as any other', async (t) => {
  for (const stream of [reads(64), reads(4, 1024)]) {
    const parties = [light('db', clients(4, { writeFraction: 0.3 })), heavy('hog', [stream], { startSeconds: 15 })];
    for (const world of [worldOf(parties), worldOf(parties, { disk })])
      between(t, 'seconds', govern(world).ticks.find(({ braked }) => braked.includes('hog')).seconds, 15, 18.5);
  }
});

t.test('a database does not trade places with its hogs when it makes a checkpoint', async (t) => {
  const { everBraked, ticks } = govern(
    worldOf([withCheckpoints(125, 40), ...staggered(4, reads(1, 1024, { writeFraction: 1 }))], { disk }),
  );
  t.same(everBraked, ['pod-0', 'pod-1', 'pod-2', 'pod-3']);
  t.equal(ticks.filter(({ seconds, braked }) => seconds > 8 && braked.length < 4).length, 0, 'ticks with a free hog');
});

t.test('a light reader is protected from many pods that each make one request at a time', async (t) => {
  const world = worldOf([light('reader', clients(1, { perSecond: 25 })), ...SINGLES], { disk });
  const [run, uncontrolled] = [govern(world), runWorld(world)];
  between(t, 'p99', run.parties.reader.settledP99Ms / uncontrolled.parties.reader.settledP99Ms, 0, 0.25);
  between(t, 'work', run.diskSeconds / uncontrolled.diskSeconds, 0.9);
});

t.test('a database that makes a small part of the queue of such pods gets no brake', async (t) => {
  t.same(govern(worldOf([light('db', clients(16, { perSecond: 250 })), ...SINGLES], { disk })).everBraked, []);
});

t.test('a hog that is held for many small pods is not crowded out by them', async (t) => {
  const committers = staggered(12, { type: 'commits', perSecond: 5000 });
  for (const [name, pods] of Object.entries({ readers: SINGLES, committers })) {
    const { parties, everBraked } = govern(worldOf([HOG, ...pods], { disk }));
    t.ok(everBraked.includes('hog'));
    between(t, `its rate to that of one of the ${name}`, lateRate(parties.hog) / lateRate(parties['pod-0']), 0.7);
  }
});

t.test('nor is one whose flush began the hold, and it is let go when they gain nothing', async (t) => {
  const copy = heavy('copy', [reads(4, 128), writeback(64, 30)], { startSeconds: 15 });
  const { parties, ticks } = govern(worldOf([copy, ...staggered(12, { type: 'commits', perSecond: 5000 })], { disk }));
  between(t, 'its slowest second', Math.min(...parties.copy.timeline.counts.slice(25, 45)), 20);
  t.ok(ticks.some(({ seconds, braked }) => seconds > 20 && braked.length === 0));
});

t.test('a wait of under a millisecond in the bursts of brakes is not worth io.cost', async (t) => {
  const pooled = scenes.SCENES['pooled-database'];
  const { parties } = govern({ ...pooled, disk: { ...pooled.disk, parallel: 4, readMs: 0.45 } });
  between(t, 'p99 in ms', parties.db.settledP99Ms, 0, 2.5);
});

for (const lumpMib of [1.75, 2, 3])
  t.test(
    `a writer of ${lumpMib} MiB at a time does not fill the disk where io.cost passes more than its model`,
    async (t) => {
      const [db] = scenes.SCENES['pgbench-buffered'].parties;
      const world = scenes.worldOf([
        db,
        scenes.heavy('writer', [{ ...scenes.writeback(128), lumpBytes: lumpMib * 2 ** 20 }]),
      ]);
      const littleCredit = { ...world.disk, buckets: { ...world.disk.buckets, creditSeconds: 0.03 } };
      const { parties } = runWorld({ ...world, disk: littleCredit }, (node) => {
        const [{ pacer }] = node.drives;
        const submit = pacer.submit.bind(pacer);
        pacer.submit = (id, isWrite, bytes, pass) => submit(id, isWrite, bytes / 1.25, pass);
        return ioqos()(node);
      });
      between(t, 'the mean latency of the database in ms', parties.db.meanMs, 0, 5.5);
    },
  );
