// Linux 6.1 to 6.5 drop a limit for a slice when it is cut below what the cgroup owes.
import fc from 'fast-check';
import t from 'tap';
import { Clock } from '../../bench/scorecard/clock.js';
import { Throttle } from '../../bench/scorecard/io-max.js';
import {
  bucket,
  COMMITTER,
  heavy,
  onLinux61,
  SCENES,
  withoutIoCost,
  worldOf,
  writeback,
} from '../../bench/scorecard/scenes.js';
import { descend, stepTimesMs } from '../../src/control/descent.js';
import { isSameOrder } from '../../src/control/orders.js';
import { usageFrom } from '../../src/control/rates.js';
import { between, govern } from '../support/simulation.js';

const worstMs = (world, options?) =>
  Math.max(...govern(world, options).parties[world.parties[0].id].timeline.worstMs.slice(15));

for (const name of ['buffered', 'split-scan', 'eight-hogs'])
  t.test(`no drain lets a backlog through: ${name}`, async (t) => {
    const world = onLinux61(SCENES[name]);
    between(t, 'the longest wait with plain cuts', worstMs(world, { facts: { cutsLapse: false } }), 125);
    between(t, 'the longest wait', worstMs(world), 0, 100);
  });

t.test('every limit is reached soon and none lapses, however late the steps are', async (t) => {
  const REQUEST_BYTES = 2 ** 16;
  const BUSY = usageFrom(() => Infinity);
  const rate = fc.record({
    iops: fc.integer({ min: 2, max: 400 }),
    throughputBytes: fc.integer({ min: 2 ** 16, max: 2 ** 25 }),
  });
  const change = fc.record({ rate, holdMs: fc.integer({ min: 1, max: 400 }), lateMs: fc.nat(60) });
  const property = fc.property(fc.array(change, { minLength: 2, maxLength: 8 }), (changes) => {
    const clock = new Clock();
    const throttle = new Throttle(clock, true);
    let [descent, wanted, waiting, lateMs] = [new Map(), undefined, 0, 0];
    function step() {
      const before = descent.get('hog')?.order;
      descent = descend(descent, new Map([['hog', wanted]]), () => BUSY, clock.nowMs);
      const { order } = descent.get('hog');
      if (order !== before) throttle.setLimit(order.limit.write);
      for (const atMs of stepTimesMs(descent)) clock.after(Math.max(0, atMs - clock.nowMs) + lateMs, step);
      lateMs = 0;
    }
    for (const { rate, holdMs, lateMs: late } of changes) {
      [wanted, lateMs] = [{ limit: { read: rate, write: rate }, guardsMemory: false }, late];
      step();
      for (; waiting < 1000; waiting++) throttle.submit(REQUEST_BYTES, () => waiting--);
      clock.runUntil(clock.nowMs + holdMs);
      if (waiting < 500) return false;
    }
    clock.runUntil(clock.nowMs + 2000);
    return isSameOrder(descent.get('hog').order, wanted) && waiting > 0;
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 61, numRuns: 300 }));
});

t.test('a writer that is held to a few requests a second gains none from the steps', async (t) => {
  const parties = [COMMITTER, heavy('writer', [writeback(128)]), heavy('second', [writeback(128)])];
  const world = worldOf(parties, { disk: bucket(300, 12) });
  const meanMs = (each) =>
    [1, 2, 3, 4, 5].reduce((total, seed) => total + govern({ ...each, seed }).parties.committer.meanMs / 5, 0);
  between(t, 'the latency, to that on a sound kernel', meanMs(onLinux61(world)) / meanMs(withoutIoCost(world)), 0, 1.5);
});
