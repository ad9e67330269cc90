// Queues that are hard to measure or to take away: few writes, very large ones, and a backlog of seconds.
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { KIB, MIB } from '../../bench/scorecard/devices.js';
import { runWorld } from '../../bench/scorecard/run.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { drawWorld } from '../../bench/scorecard/world.js';
import { withoutCredit } from '../support/database-scenes.js';
import { databaseWorld } from '../support/database-worlds.js';
import { between, govern } from '../support/simulation.js';

const { worldOf, heavy, light, reads, writeback, bucket, withoutIoCost, READER, COMMITTER } = scenes;
const limit = (iops, mib) => ({ iops, bytes: mib * MIB });
const separate = (read, write) => ({ ...bucket(), buckets: { read, write, creditSeconds: 0.1 } });
const inLine = { ...bucket(), takesTurns: false };
const largePieces = { hasIoCost: false, hasPsi: true, splitBytes: 4096 * KIB };
const writer = (mib, lumpMib, restSeconds = 0) =>
  heavy('hog', [{ ...writeback(mib, restSeconds), lumpBytes: lumpMib * MIB }], { startSeconds: 10 });
const firstBrakeSeconds = ({ ticks }) => ticks.find(({ braked }) => braked.includes('hog'))?.seconds ?? Infinity;
const lateWorstMs = ({ timeline }) => timeline.worstMs.slice(25, 45).sort((a, b) => a - b)[15];

t.test('commits that pass a queue of reads in some windows do not keep it from being measured', async (t) => {
  for (const perSecond of [3, 4, 6.5]) {
    const parties = [READER, light('log', { type: 'commits', perSecond }), heavy('hog', [reads(64)])];
    const world = worldOf(parties, { disk: separate(limit(750, 32), limit(400, 16)), seconds: 15 });
    between(t, `seconds at ${perSecond} commits a second`, firstBrakeSeconds(govern(world)), 3, 6);
  }
});

t.test('requests that each take longer than a window do not pass for a slow spell', async (t) => {
  const world = worldOf([READER, writer(20, 8)], { disk: bucket(300, 12), kernel: largePieces, seconds: 25 });
  between(t, 'seconds', firstBrakeSeconds(govern(world)), 10, 13);
});

t.test('a brake binds where the nearest whole number of pieces is more than the disk can do', async (t) => {
  const disk = { ...bucket(750, 34), takesTurns: false };
  const { parties } = govern(worldOf([READER, writer(256, 4)], { disk, kernel: largePieces }));
  between(t, "the reader's longest wait in most seconds", lateWorstMs(parties.reader), 0, 60);
});

t.test('a backlog that is seconds long is taken away', async (t) => {
  const flood = heavy('hog', [{ type: 'flood', cacheBytesPerSecond: 150 * MIB }], { startSeconds: 1.2 });
  const kernel = { hasIoCost: false, hasPsi: true, splitBytes: 128 * KIB };
  const world = worldOf([light('log', { type: 'commits', perSecond: 5 }), flood], { disk: bucket(300, 10), kernel });
  between(t, 'the longest commit in most seconds', lateWorstMs(govern(world).parties.log), 0.1, 100);
});

t.test('so is that of direct requests, which no brake shortens within three seconds', async (t) => {
  for (const stream of [reads(256, 1024), reads(64, 4096, { writeFraction: 1 })]) {
    const { parties, ticks } = govern(worldOf([READER, COMMITTER, heavy('hog', [stream])], { disk: inLine }));
    between(t, 'the longest commit in most seconds', lateWorstMs(parties.committer), 0.1, 100);
    t.equal(
      ticks.filter(({ seconds, braked }) => seconds > 13 && braked.length === 0).length,
      0,
      'ticks with no brake',
    );
  }
});

t.test('small requests that wait among very large ones show no ceiling on operations', async (t) => {
  const clients = light('clients', { type: 'arrivals', perSecond: 86, bytes: 8 * KIB, writeFraction: 0.2 });
  const scan = heavy('hog', [reads(18, 4096, { isAsync: false })], { startSeconds: 9.3 });
  const world = worldOf([clients, scenes.LOGGER, scan], { disk: inLine, kernel: largePieces });
  const ceilings = [1, 2, 3, 4].flatMap((seed) =>
    govern({ ...world, seed }).ticks.map((tick) => tick.ceilings.both.iops),
  );
  between(t, 'the lowest', Math.min(...ceilings), 600);
});

t.test('a deep stream of requests that the kernel splits is held evenly', async (t) => {
  const kernel = { ...largePieces, splitBytes: 128 * KIB };
  for (const writeFraction of [0, 0.5, 1]) {
    const world = worldOf([COMMITTER, heavy('hog', [reads(128, 1024, { writeFraction })])], { disk: inLine, kernel });
    const run = govern(world);
    between(t, 'the longest commit', Math.max(...run.parties.committer.timeline.worstMs.slice(25)), 1, 300);
    between(t, 'work', run.diskSeconds / runWorld(world).diskSeconds, 0.85);
  }
});

t.test('its brake is steady, although its cgroup counts its bytes in lumps', async (t) => {
  const limits = [];
  function onTick(governor, { device, nowMs }) {
    if (nowMs > 20_000 && governor.groupOf(device).control.hold.phase.kind === 'steady')
      limits.push(governor.orders(device).brakes.get('hog').limit.read.iops);
  }
  runWorld(scenes.SCENES['split-scan'], ioqos({ onTick }));
  between(t, 'the lowest, to the highest', Math.min(...limits) / Math.max(...limits), 0.85);
});

t.test('requests of 4 MiB on a slow disk do not pass a brake in lumps', async (t) => {
  for (const [depth, writeFraction, splitKib] of [
    [4, 0, 512],
    [16, 1, 1280],
  ]) {
    const kernel = { ...largePieces, splitBytes: splitKib * KIB };
    const world = worldOf([READER, heavy('hog', [reads(depth, 4096, { writeFraction })])], { disk: inLine, kernel });
    const run = govern(world);
    between(t, 'the longest read', Math.max(...run.parties.reader.timeline.worstMs.slice(25)), 1, 300);
    between(t, 'work', run.diskSeconds / runWorld(world).diskSeconds, 0.85);
  }
});

t.test('a writer is let go once its flush has passed the readers by, and not while a commit waits', async (t) => {
  const disk = separate(limit(750, 32), limit(400, 18));
  const beside = (neighbour) => withoutIoCost(worldOf([neighbour, writer(48, 1, 3)], { disk }));
  const run = govern(beside(READER));
  t.same(run.at(20).braked, []);
  between(t, 'its rate', run.parties.hog.diskSeconds / runWorld(beside(READER)).parties.hog.diskSeconds, 0.93);
  t.same(govern(beside(COMMITTER)).at(20).braked, ['hog']);
});

for (const [name, [index, least]] of Object.entries({
  'small requests that wait at a full ceiling on bytes do not lower the one on operations': [26, 0.75],
  'nor do those that come in a lump after each large write': [516, 0.6],
  "a disk that was never measured does not lend its guess to another's ceiling": [103, 0.83],
}))
  t.test(name, async (t) => {
    const world = drawWorld(1, index);
    between(t, 'work', govern(world).diskSeconds / runWorld(world).diskSeconds, least);
  });

t.test('a measurement of one kind of IO is soon tried again when hogs make another', async (t) => {
  for (const world of [databaseWorld(186, 9001), databaseWorld(267, 9001)])
    between(t, 'work', govern(world).diskSeconds / runWorld(world).diskSeconds, 0.62);
});

t.test('a deep scan is not let loose on a reader that has caught up', async (t) => {
  const scan = heavy('hog', [reads(160, 1024)], { startSeconds: 13 });
  const slow = withoutCredit({ ...bucket(500, 20), takesTurns: false });
  for (const [disk, mostMs] of [
    [bucket(), 100],
    [slow, 300],
  ]) {
    const { parties } = govern(worldOf([READER, scan], { disk, seconds: 80 }));
    between(t, 'the longest read', Math.max(...parties.reader.timeline.worstMs.slice(35)), 1, mostMs);
  }
});

t.test('writes show a short queue on a disk that has never been seen reading alone', async (t) => {
  const world = drawWorld(20_270_115, 18);
  between(t, "the committer's mean wait, in ms", govern(world).parties['light-0'].meanMs, 0, 3.5);
});
