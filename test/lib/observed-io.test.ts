import fc from 'fast-check';
import t from 'tap';
import { parseClaimAnnotations } from '../../src/lib/demand/claim-annotations.js';
import { findContention } from '../../src/lib/diagnosis/contention.js';
import { normalise, totalRequest } from '../../src/lib/demand/request.js';
import { suggestAnnotations } from '../../src/lib/diagnosis/suggestion.js';
import { capUsage, deliveredIo } from '../../src/lib/disk/usage.js';

const rate = (iops, blockBytes) => ({ iops, throughputBytes: iops * blockBytes });
const NONE = rate(0, 0);

t.test('delivered IO is normalised as a request is', async (t) => {
  for (const block of [4096, 16384, 131072])
    t.same(deliveredIo({ read: rate(100, block), write: NONE }), normalise(rate(100, block), block));
  t.equal(deliveredIo({ read: rate(10, 4096), write: rate(10, 4096) }, { iops: 3, throughput: 1 }).iops, 40);
});

t.test('the share of a cap is that of the nearest of its limits', async (t) => {
  const cap = { read: { iops: 100, throughputBytes: Infinity }, write: { iops: Infinity, throughputBytes: 1000 } };
  t.equal(capUsage({ read: rate(50, 1e9), write: rate(8, 100) }, cap), 0.8);
});

t.test('a suggestion keeps the block size, adds a quarter and names the smallest class that covers it', async (t) => {
  t.same(suggestAnnotations({ read: rate(400, 4096), write: NONE }, { annotationPrefix: 'p' }), {
    annotations: {
      'p/disk_iops_read': '500',
      'p/disk_tp_read': '2000Ki',
      'p/disk_iops_write': '0',
      'p/disk_tp_write': '0',
      'p/disk_blocksize': '4096',
    },
    className: 'medium',
  });
  t.equal(suggestAnnotations({ read: rate(50_000, 4096), write: NONE }).className, undefined);
  t.equal(suggestAnnotations({ read: rate(0.1, 4096), write: NONE }), undefined);
});

t.test('any suggestion parses without a warning, and covers the IO without dwarfing it', async (t) => {
  const rates = fc
    .tuple(fc.integer({ min: 10, max: 200_000 }), fc.integer({ min: 512, max: 1 << 20 }))
    .map(([iops, block]) => rate(iops, block));
  const covers = (read, write) => {
    const { request, warnings } = parseClaimAnnotations(suggestAnnotations({ read, write }).annotations);
    const ratio = totalRequest(request).iops / deliveredIo({ read, write }).iops;
    return warnings.length === 0 && ratio >= 1 && ratio < 2.5;
  };
  t.doesNotThrow(() =>
    fc.assert(fc.property(rates, fc.oneof(rates, fc.constant(NONE)), covers), { seed: 1, numRuns: 1000 }),
  );
});

t.test('who is hurting whom', async (t) => {
  const FULL = { kind: 'ssd', loadFraction: 1, busyFraction: 1, latencyMs: 1 };
  const tenant = (name, load, more = {}) => ({
    name,
    load,
    iops: load,
    requested: 0,
    weight: 100,
    pressure: 0.9,
    atCap: false,
    ...more,
  });
  const verdict = (disk, ...tenants) =>
    Object.values(findContention({ ...FULL, ...disk }, tenants)).map((list) => list.map(({ name }) => name).join());
  const [hog, db] = [tenant('hog', 490), tenant('db', 10)];
  t.same(verdict({}, hog, db), ['hog', 'db']);
  t.same(verdict({}, tenant('a', 240), tenant('b', 250), db), ['b,a', 'db'], 'several hogs');
  t.same(verdict({}, tenant('a', 240), tenant('b', 250)), ['', ''], 'equals');
  t.same(verdict({ loadFraction: 0.2 }, hog, db), ['', ''], 'a disk with room');
  t.same(verdict({ loadFraction: 0.2, latencyMs: 100 }, hog, db), ['hog', 'db'], 'an overrated disk with a queue');
  t.same(verdict({}, hog, { ...db, pressure: 0 }), ['', ''], 'a pod that wants little');
  t.same(
    verdict({ latencyMs: 100 }, hog, { ...db, pressure: undefined }),
    ['hog', 'db'],
    'a wait that raises no pressure',
  );
  t.same(verdict({}, tenant('db', 430, { weight: 640 }), tenant('hog', 70)), ['', ''], 'a split by weight');
  t.same(verdict({}, { ...hog, requested: 450 }, db), ['', ''], 'a neighbour within its request');
  t.same(verdict({}, hog, { ...db, requested: 10 }), ['', ''], 'a pod that gets its request');
});
