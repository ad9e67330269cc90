import fc from 'fast-check';
import t from 'tap';
import { Reconciler } from '../../src/agent/reconciler.js';
import { UNSET } from '../../src/host/control-files.js';
import { parseLimits } from '../../src/host/io-max.js';
import { ScratchNode, VDB } from '../support/node.js';

const HOGS = ['batch', 'web'];

/** A node whose background writes to vdb reach the kernel only when `land` is called. */
async function frozenNode(t) {
  const node = new ScratchNode(t);
  const waiting = [];
  const writeInBackground = async (path, text) => {
    if (text.startsWith(VDB)) await new Promise((resolve) => waiting.push(resolve));
    node.host.write(path, text);
  };
  const host = { ...node.host, writeInBackground };
  node.reconciler = new Reconciler({ host, state: node.state, onCostWritten: () => {} });
  node.pass();
  await node.reconciler.applier.drain();
  node.pass();

  function brake(names, iops) {
    const rate = { iops, throughputBytes: Infinity };
    const wishes = [{ device: VDB, limit: { read: rate, write: rate } }];
    node.reconciler.setBrakes(new Map(names.map((name) => [node.pod(name).metadata.uid, wishes])));
  }
  async function land() {
    waiting.shift()?.();
    await new Promise(setImmediate);
  }
  const readIops = () => HOGS.map((name) => parseLimits(node.line(name, 'io.max', VDB)).read.iops);
  return { node, brake, land, readIops };
}

t.test(
  "only a disk's first io.max waits for another thread, and a brake can change before the next pass",
  async (t) => {
    const { brake, land, readIops } = await frozenNode(t);
    brake(HOGS, 20);
    t.same(readIops(), [Infinity, Infinity]);
    await land();
    t.same(readIops(), [20, 20]);
    brake(HOGS, 70);
    t.same(readIops(), [70, 70]);
  },
);

t.test('a brake that is given up while its first write waits is lifted once it has landed', async (t) => {
  const { node, brake, land } = await frozenNode(t);
  brake(['batch'], 20);
  brake([], 0);
  await land();
  node.pass();
  t.equal(node.line('batch', 'io.max', VDB), UNSET['io.max']);
});

t.test('in any order of brakes, passes and slow writes, no line is disowned or left behind', async (t) => {
  const step = fc.oneof(
    fc.constantFrom('pass', 'land'),
    fc.record({ names: fc.subarray(HOGS), iops: fc.constantFrom(20, 70) }),
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 3, maxLength: 8 }), async (steps) => {
    const { node, brake, land, readIops } = await frozenNode(t);
    const failures = [];
    for (const each of [...steps, { names: [] }, 'land', 'land', 'pass']) {
      if (each === 'land') await land();
      else if (each === 'pass') failures.push(...node.pass().outcomes.filter(({ state }) => state === 'failed'));
      else brake(each.names, each.iops);
      failures.push(...node.reconciler.missingBrakes().filter(({ why }) => why !== 'pending'));
    }
    return failures.length === 0 && readIops().every((iops) => iops === Infinity);
  });
  await t.resolves(fc.assert(property, { seed: 7, numRuns: 40 }));
});
