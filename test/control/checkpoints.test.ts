// Pods that commit and also flush, as databases do: what holding their flushes costs them, and what it gives others.
import t from 'tap';
import { KIB, MIB } from '../../bench/scorecard/devices.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { commits } from '../support/database-scenes.js';
import { between, govern, partOf } from '../support/simulation.js';

const { SCENES, worldOf, withoutIoCost, heavy, reads, writeback, bucket, COMMITTER, EIGHT_HOGS, READER } = scenes;
const SPLIT = withoutIoCost(SCENES['split-writeback']);

t.test('writeback that the kernel splits reaches the disk evenly behind a brake', async (t) => {
  const run = govern(SPLIT);
  between(t, "the reader's longest wait", Math.max(...run.parties.reader.timeline.worstMs.slice(15)), 0, 200);
  between(t, "the writer's part of the disk", partOf(run, ['writer'], 15, 45), 0.6);
});

t.test('a first flush in pieces is not left at a guess of the disk, with commits behind it', async (t) => {
  const flush = { ...writeback(400, 60), lumpBytes: MIB };
  const db = heavy('db', [commits(20), flush]);
  const { parties } = govern(worldOf([READER, db], { disk: bucket(3000, 125), kernel: SPLIT.kernel }));
  between(t, 'its longest commit', parties.db.worstMs, 0, 8000);
});

t.test('a database that is held for its first flush, before it has read much, keeps its reads', async (t) => {
  const flushes = { ...writeback(24, 5), cacheBytesPerSecond: 900 * MIB };
  const streams = [
    { type: 'jobs', count: 15, depth: 1, bytes: 8 * KIB, restSeconds: 0.1, delaySeconds: 1 },
    commits(10),
    flushes,
  ];
  const db = heavy('db', streams, { startSeconds: 10 });
  const { timeline } = govern(withoutIoCost(worldOf([READER, ...EIGHT_HOGS, db]))).parties.db;
  between(t, 'its reads a second', timeline.counts.slice(20, 45).reduce((sum, count) => sum + count) / 25, 80);
});

t.test('a backlog that others wait for leaves another hog a good part of the disk', async (t) => {
  const flood = heavy('flood', [{ type: 'flood', cacheBytesPerSecond: 200 * MIB }]);
  const run = govern(withoutIoCost(worldOf([READER, heavy('scan', [reads(8, 256)], { startSeconds: 1 }), flood])));
  between(t, 'its part of the disk', partOf(run, ['scan'], 10, 20), 0.15);
});

t.test("where reads pass a flush, io.cost does not put a database's reads behind its own", async (t) => {
  const [first, second] = SCENES['two-databases'].parties.map(({ streams: [commit, read, flush], ...party }) => ({
    ...party,
    streams: [read, commit, flush],
  }));
  const { parties } = govern(worldOf([first, second], { disk: SCENES['separate-ceilings'].disk, seconds: 65 }));
  for (const { id } of [first, second]) between(t, `the p99 of the ${id}'s reads`, parties[id].p99Ms, 0, 5);
});

t.test('a long flush by a pod that commits now and then', async (t) => {
  const measuring = heavy('scan', [reads(8, 1024)], { stopSeconds: 8 });
  const copy = heavy('copy', [commits(1.5), { ...writeback(2500, 60), delaySeconds: 20 }], { startSeconds: 0 });
  const run = govern(worldOf([READER, measuring, copy], { seconds: 140, disk: { ...bucket(), takesTurns: false } }));
  const longestMs = (id) => Math.max(...run.parties[id].timeline.worstMs.slice(20));
  between(t, "the change from small writes to large does not loosen io.cost's model", longestMs('reader'), 1, 100);
  between(t, 'its commits, which the flush hides, are not taken to have ended', longestMs('copy'), 1, 1000);
});

t.test('writeback in large requests that the kernel does not split gets its share of a slow disk', async (t) => {
  const writer = heavy('writer', [{ ...writeback(128), lumpBytes: 4 * MIB }]);
  const kernel = { hasIoCost: false, hasPsi: true, splitBytes: 4 * MIB };
  between(t, 'its part', partOf(govern(worldOf([COMMITTER, writer], { kernel })), ['writer'], 20, 45), 0.65);
});

t.test('io.cost paces writeback before a victim has waited for it', async (t) => {
  const run = govern(
    worldOf([READER, heavy('writer', [{ ...writeback(128), lumpBytes: MIB / 4 }])], { disk: bucket(3000, 125) }),
  );
  t.ok(run.at(15).isPaced);
});
