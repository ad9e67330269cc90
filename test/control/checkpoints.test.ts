// Pods that commit and also flush, as databases do: what holding their flushes costs them, and what it gives others.
import t from 'tap';
import { KIB, MIB } from '../../bench/scorecard/devices.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { commits } from '../support/database-scenes.js';
import { between, govern, partOf } from '../support/simulation.js';

const { SCENES, worldOf, withoutIoCost, heavy, reads, writeback, bucket, EIGHT_HOGS, READER } = scenes;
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
