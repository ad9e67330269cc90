// A figure that is false, or has become so, must not last. Each world here would keep one for good.
import t from 'tap';
import { MIB } from '../../bench/scorecard/devices.js';
import { runWorld } from '../../bench/scorecard/run.js';
import { drawWorld } from '../../bench/scorecard/world.js';
import { between, govern, partOf } from '../support/simulation.js';

const worldOf = (index, seconds = 60) => ({ ...drawWorld(2, index), seconds });

/** In the last third of the run, to that with no ioqos. */
function lateWork(world) {
  const [ids, fromSeconds] = [world.parties.map(({ id }) => id), (2 * world.seconds) / 3];
  const work = (run) => partOf(run, ids, fromSeconds, world.seconds);
  return work(govern(world)) / work(runWorld(world));
}

t.test('a disk that is never idle, but has no queue, is probed after a slow spell', async (t) => {
  between(t, 'work', lateWork(worldOf(409)), 0.85);
});

t.test("a resize is found although the probe's own bursts make a queue", async (t) => {
  between(t, 'work', lateWork(worldOf(181)), 0.85);
});

t.test('so is the end of a slow spell, under separate ceilings', async (t) => {
  between(t, 'work', lateWork(worldOf(246, 90)), 0.85);
});

t.test("a distrusted guess rises although another ceiling's queue ends every probe", async (t) => {
  between(t, 'MiB/s', govern(worldOf(414)).ticks.at(-1).ceilings.both.throughputBytes / MIB, 100);
});

t.test("a brake's bursts are not taken for the unloaded latency", async (t) => {
  const { ticks, parties } = govern(worldOf(372));
  between(t, 'the reads in ms', ticks.at(-1).learned.unloadedLatency.read ?? 2, 0, 2);
  between(
    t,
    "the committer's latency",
    parties['light-0'].meanMs / runWorld(worldOf(372)).parties['light-0'].meanMs,
    0,
    0.5,
  );
});

t.test("nor is a hog's first burst", async (t) => {
  between(t, 'the reads in ms', govern(worldOf(1292, 15)).ticks.at(-1).learned.unloadedLatency.read ?? 2, 0, 2);
});

t.test('a probe that finds the same bytes a second keeps the operations that the disk has proved', async (t) => {
  between(t, 'work', lateWork(drawWorld(3, 209)), 0.6);
});

t.test('a guess at the bytes that no queue has met rises past the first guess', async (t) => {
  between(t, 'MiB/s', govern(drawWorld(3, 305)).ticks.at(-1).ceilings.both.throughputBytes / MIB, 400);
});

t.test('busy databases that fill a guess at the operations do not starve a writer', async (t) => {
  between(t, 'work', lateWork(drawWorld(4, 324)), 0.6);
});

t.test('a volume that io.cost keeps busy is not taken for one that cannot be faster', async (t) => {
  between(t, 'work', lateWork({ ...drawWorld(4, 112), seconds: 69 }), 0.85);
});

t.test('a standing queue measures the disk although it is shorter than a flush that was foreseen', async (t) => {
  between(t, 'IOPS', govern(worldOf(414, 10)).ticks.at(-1).ceilings.both.iops, 0, 1000);
});
