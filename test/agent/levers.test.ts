import t from 'tap';
import { Reconciler } from '../../src/agent/reconciler.js';
import { parseConfig } from '../../src/config/load.js';
import { diskEntry, namespacePolicy, resolveConfig } from '../../src/config/resolve.js';
import { UNSET } from '../../src/host/control-files.js';
import { hasGovernorMark, parseLimits } from '../../src/host/io-max.js';
import { planIoMax } from '../../src/plan/io-max.js';
import { ScratchNode, VDA, VDB, VDB_MODEL } from '../support/node.js';

const CAP = 'rbps=52428800 wbps=52428800 riops=1000 wiops=1000';
const usage = (iops, throughputBytes = Infinity) => ({
  read: { iops, throughputBytes },
  write: { iops, throughputBytes },
});
const wish = (node, id, entry) => node.reconciler.setBrakes(new Map([[node.pod(id)?.metadata.uid ?? id, [entry]]]));
const readIops = (node, name, device) => parseLimits(node.line(name, 'io.max', device)).read.iops;

t.test('a cap is lent unless the config states one for the pod', async (t) => {
  const stated = { default: { iops: 300 } };
  const inShop = (rootDisk) => ({ namespaces: [{ match: 'shop', rootDisk }] });
  const cases = [
    [{}, true],
    [{ rootDisk: { heavy: { factor: 2 }, default: {} } }, true],
    [{ rootDisk: stated }, false],
    [{ rootDisk: { ...stated, lend: true } }, true],
    [{ rootDisk: { lend: false } }, false],
    [{ nodes: [{ matchLabels: { pool: 'a' }, rootDisk: stated }] }, false],
    [{ nodes: [{ matchLabels: { pool: 'b' }, rootDisk: stated }] }, true],
    [inShop(stated), false],
    [{ namespaces: [{ match: 'other', rootDisk: stated }] }, true],
    [{ rootDisk: { lend: true }, ...inShop(stated) }, true],
    [{ rootDisk: stated, ...inShop({ lend: true }) }, true],
    [{ rootDisk: stated, ...inShop({ heavy: { factor: 2 } }) }, false],
  ];
  for (const [file, lend] of cases) {
    const config = resolveConfig(parseConfig(JSON.stringify(file), 'c'), { pool: 'a' });
    t.equal(namespacePolicy(config, 'shop').lend, lend, JSON.stringify(file));
  }
});

t.test('the config refuses a unit that may not be braked, and takes a group of disks', async (t) => {
  const parse = (units) => parseConfig(JSON.stringify({ protection: { units } }), 'c');
  for (const glob of ['*', '*.service', 'kubelet', 'kube*', 'k3s.service', 'system.slice', '!backup.service'])
    t.throws(() => parse([glob]), /may not be braked, since .*kubelet/, glob);
  t.throws(() => parse(['ioqos*']), /agent/);
  t.throws(() => parse(['system.slice/backup.service']), /can match no unit/);
  t.same(parse(['backup*', 'containerd.service']).protection.units, ['backup*', 'containerd.service']);
  const config = resolveConfig(parseConfig('disks: [{match: {name: "nvme*"}, group: ebs}]', 'c'));
  t.equal(diskEntry(config, { name: 'nvme1n1' }).group, 'ebs');
});

t.test('a lent cap moves with no save, and outlasts a restart unless it was braked', async (t) => {
  const node = new ScratchNode(t);
  node.pass();
  const stamp = node.state.stamp('journal.json');
  wish(node, 'web', { device: VDA, lentCap: usage(4000) });
  t.equal(readIops(node, 'web', VDA), 4000);
  wish(node, 'web', { device: VDA, lentCap: usage(Infinity) });
  t.ok(hasGovernorMark(node.line('web', 'io.max', VDA)) && readIops(node, 'web', VDA) > 1e6);
  node.pass();
  t.same([node.writes, node.state.stamp('journal.json')], [[], stamp]);
  wish(node, 'web', { device: VDA, lentCap: usage(4000), limit: usage(2000) });
  t.equal(readIops(node, 'web', VDA), 2000, 'a brake holds a lent pod too');
  node.reconciler.setBrakes(new Map());
  t.equal(node.line('web', 'io.max', VDA), CAP);

  wish(node, 'web', { device: VDA, lentCap: usage(Infinity) });
  node.restart();
  node.pass();
  t.ok(readIops(node, 'web', VDA) > 1e6, 'the next agent goes on with a loan');
  t.same(node.writes, []);

  for (const [isApiUp, limit] of [
    [true, usage(2000)],
    [false, undefined],
  ]) {
    wish(node, 'web', { device: VDA, lentCap: usage(Infinity), limit });
    node.restart();
    if (!isApiUp) node.view.pods = undefined;
    node.pass();
    t.equal(node.line('web', 'io.max', VDA), CAP);
  }
});

t.test('a stated cap, a cap without protection and a limit are not lent', async (t) => {
  for (const config of [{ rootDisk: { default: { iops: 1000 } } }, { protection: { mode: 'observe' } }]) {
    const node = new ScratchNode(t, config);
    node.pass();
    wish(node, 'web', { device: VDA, lentCap: usage(4000) });
    t.equal(node.line('web', 'io.max', VDA), CAP);
  }
  const limits = [
    { device: VDA, limit: usage(1000), reason: 'cap', lendable: true },
    { device: VDA, limit: usage(1500), reason: 'limit' },
  ];
  const brakes = new Map([['a', [{ device: VDA, lentCap: usage(Infinity) }]]]);
  const [line] = planIoMax({ uid: 'a', cgroup: '/a', name: 'a' }, limits, brakes);
  t.equal(parseLimits(line.value).write.iops, 1500);
});

t.test('a line is never lower than the kernel takes', async (t) => {
  const [line] = planIoMax(
    { uid: 'a', cgroup: '/a', name: 'a' },
    [{ device: VDA, limit: usage(1, 0.4), reason: 'a cap' }],
    new Map(),
  );
  t.equal(line.value, 'rbps=2 wbps=2 riops=2 wiops=2');
});

const BACKUP = '/system.slice/backup.service';
function addUnit(node, cgroup, program = 'tar') {
  const pid = 900_000 + cgroup.length;
  for (const [file, text] of Object.entries({ 'io.max': '', 'io.stat': '', 'cgroup.procs': `${pid}\n` }))
    node.put(`/sys/fs/cgroup${cgroup}/${file}`, text);
  node.put(`/proc/${pid}/comm`, `${program}\n`);
}

t.test('a named unit is braked and released, and one that holds the kubelet never is', async (t) => {
  const node = new ScratchNode(t, { protection: { units: ['backup', 'runtime.slice', 'idle.service'] } });
  addUnit(node, '/runtime.slice/node.service', 'kubelet');
  node.put('/sys/fs/cgroup/system.slice/idle.service/cgroup.procs', '');
  t.same(node.pass().snapshot.units.length, 1);
  addUnit(node, BACKUP);
  const { snapshot, findings } = node.pass();
  t.same(snapshot.units.map(({ name }) => name).sort(), ['backup.service', 'idle.service']);
  t.match(findings.find(({ code }) => code === 'unit-spared').cause, 'runtime.slice');
  t.match(findings.find(({ code }) => code === 'io-not-delegated').cause, 'idle.service');

  const brake = () => wish(node, 'unit:backup.service', { device: VDB, limit: usage(50) });
  brake();
  node.pass();
  t.same([readIops(node, BACKUP, VDB), node.reconciler.missingBrakes()], [50, []]);
  node.reconciler.setBrakes(new Map());
  t.equal(node.line(BACKUP, 'io.max', VDB), UNSET['io.max']);

  node.pass();
  brake();
  node.configure({});
  node.restart();
  node.pass();
  t.equal(node.line(BACKUP, 'io.max', VDB), UNSET['io.max'], 'also after a crash, when the config no longer names it');
});

t.test('the reconciler tells what took effect', async (t) => {
  const node = new ScratchNode(t, { disks: [VDB_MODEL] });
  const { uid } = node.pod('batch').metadata;
  node.pass();
  const missing = () => node.reconciler.missingBrakes().map(({ why }) => why);
  wish(node, 'batch', { device: VDB, limit: usage(50) });
  t.same([missing(), node.reconciler.foreignLimit(uid, VDB)], [[], undefined]);
  node.echo('batch', 'io.max', `${VDB} riops=77`);
  node.pass();
  t.same(node.reconciler.missingBrakes(), [{ partyId: uid, device: VDB, why: 'conflict' }]);
  t.equal(node.reconciler.foreignLimit(uid, VDB).read.iops, 77);
  wish(node, 'batch', { device: '9:9', limit: usage(50) });
  t.same(missing(), ['refused']);
  wish(node, 'nobody', { device: VDB, limit: usage(50) });
  t.same(missing(), ['not-planned']);
  t.same([node.reconciler.costState(VDB), node.reconciler.costState(VDA)], ['in-force', undefined]);
  node.put('/sys/fs/cgroup/io.cost.qos', undefined);
  node.pass();
  t.equal(node.reconciler.costState(VDB), 'failed');
});

t.test("a disk's first io.max is written off the main thread, and later ones at once", async (t) => {
  const node = new ScratchNode(t);
  node.reconciler = new Reconciler({ host: node.host, state: node.state, onCostWritten: () => {} });
  node.pass();
  t.same(node.writes, []);
  await node.reconciler.applier.drain();
  node.pass();
  t.equal(node.line('web', 'io.max', VDA), CAP);

  wish(node, 'batch', { device: VDB, limit: usage(50) });
  t.same([node.writes, node.reconciler.missingBrakes()[0].why], [[], 'pending']);
  await node.reconciler.applier.drain();
  node.pass();
  wish(node, 'batch', { device: VDB, limit: usage(60) });
  t.same([node.writes.length, readIops(node, 'batch', VDB)], [1, 60]);
});
