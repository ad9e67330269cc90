// Programs that go through the page cache. The kernel does most of their IO, and they wait for little of it.
import t from 'tap';
import { KIB, MIB } from '../../bench/scorecard/devices.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { between, govern, partOf } from '../support/simulation.js';

const { SCENES, worldOf, withoutPressure, heavy, light, reads, writeback, bucket, HOG, READER, WRITING_DATABASE } =
  scenes;
const unsynced = (kibPerSecond, lumpKib, periodSeconds = 5) =>
  light('logger', { type: 'unsynced', bytesPerSecond: kibPerSecond * KIB, lumpBytes: lumpKib * KIB, periodSeconds });
const ONE_LINE = { disk: { ...bucket(), takesTurns: false } };

t.test('nobody is braked for IO that its owner does not wait for', async (t) => {
  const worlds = {
    writeback: SCENES['unsynced-neighbour'],
    'writeback too small to be traced': worldOf([WRITING_DATABASE, unsynced(64, 8)]),
    'writeback after a rest, when pressure has not been read': worldOf(
      [WRITING_DATABASE, unsynced(16, 4, 15)],
      ONE_LINE,
    ),
    'writeback on a kernel with no pressure': withoutPressure(worldOf([WRITING_DATABASE, unsynced(2048, 64)])),
    readahead: SCENES['readahead-neighbour'],
  };
  for (const [name, world] of Object.entries(worlds)) t.notOk(govern(world).everBraked.includes('db'), name);
});

t.test("a volume's metadata is written in the node's name, and nobody is braked for it", async (t) => {
  const metadata = { ...unsynced(12, 4, 10), id: 'node', terms: { governable: false } };
  const world = worldOf([heavy('db', [reads(64, 8, { writeFraction: 1 })]), metadata], ONE_LINE);
  t.same(govern(world, { onOtherDisks: ['node'] }).everBraked, []);
});

t.test('a committer that also uses another disk is protected', async (t) => {
  const run = govern(worldOf([scenes.COMMITTER, HOG], ONE_LINE), { onOtherDisks: [scenes.COMMITTER.id] });
  between(t, 'its p99', run.parties[scenes.COMMITTER.id].settledP99Ms, 0, 10);
});

t.test('a reader whose readahead falls behind is protected', async (t) => {
  const reader = light('reader', { type: 'readahead', bytes: 128 * KIB, perSecond: 25 });
  between(t, 'its p99', govern(worldOf([reader, HOG])).parties.reader.settledP99Ms, 0, 10);
});

t.test('an asynchronous writer shows no pressure either, and is protected', async (t) => {
  const client = light('client', { type: 'arrivals', perSecond: 60, bytes: 8 * KIB, writeFraction: 1 });
  const { timeline } = govern(worldOf([client, HOG], ONE_LINE)).parties.client;
  const total = (series) => series.slice(15).reduce((sum, each) => sum + each);
  between(t, 'its mean latency', total(timeline.waitedMs) / total(timeline.counts), 0, 5);
});

t.test('a commit now and then shows pressure, and counts', async (t) => {
  const logger = light('logger', { type: 'commits', perSecond: 1 / 3 });
  t.same(govern(worldOf([logger, heavy('hog', [reads(256)])], ONE_LINE)).everBraked, ['hog']);
});

t.test('pages that wait to be written keep no part of the disk from other hogs', async (t) => {
  for (const [name, more] of Object.entries({ 'with pressure': (world) => world, 'without it': withoutPressure })) {
    const run = govern(more(scenes.withoutIoCost(worldOf([READER, HOG, unsynced(800, 8)], ONE_LINE))));
    between(t, `the hog's part, ${name}`, partOf(run, ['hog'], 15, 45), 0.45);
  }
});

t.test('a writer with dirty pages has not stopped, so a new pod does not take over its brake', async (t) => {
  const query = heavy('query', [{ type: 'jobs', count: 3, depth: 1, bytes: 4 * MIB, restSeconds: 60 }], {
    startSeconds: 12,
  });
  const writer = heavy('writer', [{ ...writeback(400), cacheBytesPerSecond: 8 * MIB }], { startSeconds: 0 });
  t.same(govern(worldOf([READER, writer, query], { disk: bucket(16_000, 1000), seconds: 20 })).everBraked, ['writer']);
});
