// Busy pods get what they ask for.
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { KIB } from '../../bench/scorecard/devices.js';
import { runWorld } from '../../bench/scorecard/run.js';
import { BUSY_DATABASE, EIGHT_HOGS, heavy, HOG, READER, reads, SCENES, worldOf } from '../../bench/scorecard/scenes.js';
import { drawWorld } from '../../bench/scorecard/world.js';
import { between, govern, partOf } from '../support/simulation.js';

const asking = (iops) => ({ request: { iops, throughputBytes: iops * 16 * KIB } });
const settled = (run, id) => partOf(run, [id], 15, 45);

t.test('a request is delivered beside eight hogs, and beside an absurd request', async (t) => {
  const honest = heavy('honest', [reads(16)], { terms: asking(300) });
  between(t, 'IOPS', 750 * settled(govern(worldOf([honest, ...EIGHT_HOGS])), 'honest'), 285);
  between(
    t,
    'IOPS',
    750 * settled(govern(worldOf([honest, { ...HOG, terms: { ...asking(1e9), weight: 1000 } }])), 'honest'),
    285,
  );
});

t.test('weights divide the disk', async (t) => {
  const run = govern(
    worldOf([370, 100, 100].map((weight, index) => heavy(`pod-${index}`, [reads(32)], { terms: { weight } }))),
  );
  between(t, 'the first', settled(run, 'pod-0'), 0.6, 0.7);
  between(t, 'the last', settled(run, 'pod-2'), 0.125, 0.225);
});

t.test('a victim that takes more than its share of a later party is one no longer', async (t) => {
  const parties = [
    heavy('backup', [reads(64)], { startSeconds: 0, stopSeconds: 10, terms: { background: true } }),
    heavy('early', [reads(64)], { startSeconds: 3 }),
    heavy('late', [reads(64)], { startSeconds: 11, terms: { weight: 370 } }),
    heavy('third', [reads(64)], { startSeconds: 11 }),
  ];
  between(t, 'the later party', settled(govern(worldOf(parties)), 'late'), 0.6, 0.7);
});

t.test('a shallow queue gets as much as a deep one', async (t) => {
  between(t, 'the database', settled(govern(worldOf([BUSY_DATABASE, HOG])), 'db'), 0.45, 0.58);
});

t.test('background work gets the whole disk alone, and its floor beside a busy pod', async (t) => {
  const backup = { ...HOG, terms: { background: true } };
  between(t, 'alone', settled(govern(worldOf([backup])), 'hog'), 0.99);
  const run = govern(worldOf([BUSY_DATABASE, backup]));
  between(t, 'the busy pod', settled(run, 'db'), 0.9);
  between(t, 'the floor', settled(run, 'hog'), 0.04, 0.1);
});

t.test('background work leaves the disk within three seconds', async (t) => {
  const backup = heavy('backup', [reads(32)], { terms: { background: true } });
  // The pod was there all along, or is new, and its IO begins anywhere between two ticks.
  for (const from of [11, 12.3, 13.6, 14.9])
    for (const startSeconds of [0, from - 1]) {
      const job = {
        type: 'jobs',
        count: 1e6,
        depth: 32,
        bytes: 16 * KIB,
        restSeconds: 1,
        delaySeconds: from - startSeconds,
      };
      const run = govern(worldOf([backup, heavy('busy', [job], { startSeconds })]));
      const late = Math.round(from + 3);
      between(t, `its part after ${from} s`, partOf(run, ['backup'], late, late + 3), 0.01, 0.1);
      between(t, 'the busy pod', partOf(run, ['busy'], late, late + 17), 0.9);
    }
});

t.test('the foreground runs nearly as if alone beside eight hogs, and is not braked for a reader', async (t) => {
  const [alone, run] = [runWorld(SCENES.foreground, undefined, 'db'), govern(SCENES.foreground)];
  between(t, 'rate', settled(run, 'db') / settled(alone, 'db'), 0.85);
  between(t, 'p99', run.parties.db.settledP99Ms / alone.parties.db.settledP99Ms, 0, 2);
  t.same(govern(worldOf([SCENES.foreground.parties[0], READER])).everBraked, []);
});

t.test('the foreground finds the disk as it left it after a pause', async (t) => {
  const [db, ...hogs] = SCENES.foreground.parties;
  const streams = [{ type: 'jobs', count: 2000, depth: 8, bytes: 8 * KIB, restSeconds: 1 }];
  const world = { ...SCENES.foreground, parties: [{ ...db, streams }, ...hogs] };
  const [alone, run] = [runWorld(world, undefined, 'db'), govern(world)];
  between(t, 'rate', settled(run, 'db') / settled(alone, 'db'), 0.8);
  between(t, 'p99', run.parties.db.settledP99Ms / alone.parties.db.settledP99Ms, 0, 3);
});

t.test('a latency goal is met beside a scan', async (t) => {
  const reader = { ...READER, terms: { latencyGoalMs: 10 } };
  between(t, 'p99', govern(worldOf([reader, heavy('scan', [reads(8, 1024)])])).parties.reader.settledP99Ms, 0, 10);
});

t.test('a hog whose victim begins a scan is soon its victim in turn', async (t) => {
  const job = (count, depth, kib, delaySeconds) => ({
    type: 'jobs',
    count,
    depth,
    bytes: kib * KIB,
    restSeconds: 1,
    rounds: 1,
    delaySeconds,
  });
  // The first is background work until just after both have changed their loads.
  const terms = { background: true };
  const world = worldOf([
    heavy('small', [job(1e6, 64, 4, 21.3), job(7200, 64, 16, 0)], { startSeconds: 0.5, terms }),
    heavy('scan', [job(1e6, 8, 1024, 21.6), job(8760, 64, 16, 9)], { startSeconds: 0.5 }),
  ]);
  const run = runWorld(world, ioqos({ onTick: (_, { nowMs }) => (terms.background = nowMs < 21_600) }));
  between(t, 'its part', partOf(run, ['small'], 28, 33) / partOf(run, ['small', 'scan'], 28, 33), 0.43, 0.57);
});

t.test('one of eight equal hogs does not go first for having been the victim', async (t) => {
  const world = { ...drawWorld(3, 482), seconds: 90 };
  const run = govern(world);
  const parts = world.parties.map(({ id }) => partOf(run, [id], 30, 90));
  between(t, 'the most to the least', Math.max(...parts) / Math.min(...parts), 1, 2);
});
