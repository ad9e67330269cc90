import { existsSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { fitQos } from '../../src/control/pacing.js';
import { hasGovernorMark } from '../../src/host/io-max.js';
import { NO_CAP } from '../../src/plan/protection.js';
import { ioqos } from '../support/cli.js';
import { GovernedNode } from '../support/governed-node.js';
import { VDA, VDB, VDB_MODEL } from '../support/node.js';
import { between } from '../support/simulation.js';

const vdb = (list) => list.find(({ device }) => device === VDB);

function governing(t, config = {}, prepare = (_node) => {}) {
  const node = new GovernedNode(t, config);
  prepare(node);
  node.pass();
  node.run(12);
  return node;
}

t.test('the hog gets a marked line, the reader none, and the plan learns the capacity', async (t) => {
  const node = governing(t);
  t.equal(vdb(node.status.plan.disks).source, 'estimate', 'one spell of congestion proves no capacity');
  const limit = node.usualHogLimit();
  node.run(20);
  node.pass();
  t.ok(limit > 550 && limit < 650, `${limit} IOPS`);
  t.ok(hasGovernorMark(node.line('batch', 'io.max', VDB)));
  t.notOk(hasGovernorMark(node.line('batch', 'io.max', VDA)), 'a cap has no mark');
  t.notMatch(node.line('db', 'io.max', VDB), /=\d/);
  t.match(vdb(node.status.plan.disks), { source: 'learned', costSource: 'none' });
  t.ok(Math.abs(vdb(node.status.plan.disks).capacity.iops - 750) < 15);
  const uid = (name) => node.pod(name).metadata.uid;
  t.match(vdb(node.protector.report()).contention, { victims: [uid('db')], hogs: [uid('batch')], response: 'held' });
});

t.test('a capacity in the config stays, and the governor acts although it is too high', async (t) => {
  const node = governing(t, { disks: [{ ...VDB_MODEL, capacity: { iops: 5000, throughput: '80Mi' } }] });
  t.ok(node.usualHogLimit() < 650);
  t.match(vdb(node.status.plan.disks), { source: 'config', capacity: { iops: 5000 } });
});

t.test(
  "on a calm node a tick reads the disks' own counters and the node's dirty pages, and nothing is written",
  async (t) => {
    const node = governing(t, {}, (node) => (node.hogRuns = false));
    node.reads.length = node.writes.length = 0;
    node.run(4);
    t.ok(node.reads.length > 0);
    t.same(
      node.reads.filter((path) => !/^\/sys\/block\/\w+(\/\w+)?\/stat$|^\/proc\/meminfo$/.test(path)),
      [],
    );
    t.same(node.writes, []);
  },
);

t.test("the passes show a pod's habit, and a full disk shows none", async (t) => {
  const node = governing(t, {}, (node) => (node.hogRuns = false));
  node.run(10);
  node.hogRuns = true;
  node.run(20);
  const { usage } = node.protector.governor.disks.get(VDB).habits;
  t.same([...usage.keys()], [node.pod('db').metadata.uid]);
  t.ok(Math.abs([...usage.values()][0].read.iops - 100) < 5);
});

t.test('a moving brake does not save the journal', async (t) => {
  const node = governing(t);
  const [stamp, limits] = [node.state.stamp('journal.json'), new Set()];
  for (let step = 0; step < 100; step++) limits.add((node.run(0.2), node.pass(), node.hogLimit));
  t.ok(limits.size > 1, 'it moved');
  t.equal(node.state.stamp('journal.json'), stamp);
});

t.test('nobody is held back unless protection is enforced and the pod may be', async (t) => {
  const skip = (node) => (node.pod('batch').metadata.annotations = { 'ioqos/skip': 'true' });
  const namespace = new GovernedNode(t).pod('batch').metadata.namespace;
  const cases = [
    ['observe', { protection: { mode: 'observe' } }, 'would-hold'],
    ['off', { protection: { mode: 'off' } }, 'would-hold'],
    ['off for the disk', { disks: [{ match: { name: 'vdb' }, protection: { mode: 'off' } }] }, 'would-hold'],
    ['beyond the mode', { mode: 'observe', protection: { mode: 'enforce' } }, 'would-hold'],
    ['an honoured skip', { namespaces: [{ match: namespace, allowSkip: true }] }, 'hog-exempt', skip],
  ];
  for (const [name, config, response, prepare] of cases) {
    const node = governing(t, config, prepare);
    t.same([node.hogLimit, vdb(node.protector.report()).contention.response], [Infinity, response], name);
  }
  t.ok(governing(t, {}, skip).usualHogLimit() < 650, 'a skip that is not allowed sheds nothing');
});

t.test('nobody is braked for a pod that the kernel serves last, but for another such pod', async (t) => {
  function hogLimit({ idle = ['db'], scheduler = 'mq-deadline', hasFile = true }) {
    const node = governing(t, {}, (node) => {
      node.put('/sys/block/vdb/queue/scheduler', `[${scheduler}]\n`);
      for (const pod of idle) {
        node.pod(pod).metadata.annotations = { 'ioqos/priority-class': 'idle' };
        const folder = `/sys/fs/cgroup${node.cgroup(pod)}`;
        for (const name of hasFile ? node.host.list(folder) : [])
          node.put(`${folder}/${name}/io.prio.class`, 'no-change\n');
      }
    });
    return node.usualHogLimit();
  }
  t.equal(hogLimit({}), Infinity);
  t.ok(hogLimit({ idle: ['db', 'batch'] }) < 650, 'the hog is idle too');
  t.ok(hogLimit({ scheduler: 'none' }) < 650, 'the scheduler ignores priority');
  t.ok(hogLimit({ hasFile: false }) < 650, 'the kernel has no priority');
});

const deleting = (graceSeconds) => (node) =>
  Object.assign(node.pod('batch').metadata, {
    deletionTimestamp: new Date(node.nowMs + graceSeconds * 1000).toISOString(),
    deletionGracePeriodSeconds: graceSeconds,
  });

const ENDINGS = {
  'mode: off': (node) => node.configure({ mode: 'off' }),
  'mode: observe': (node) => node.configure({ mode: 'observe' }),
  'protection.mode: observe': (node) => node.configure({ protection: { mode: 'observe' } }),
  'a pause': (node) => ioqos(['pause', node.pod('batch').metadata.uid], { env: node.env }),
  "the end of the pod's grace, with its processes gone": (node) => deleting(-1)(node),
  "the pod's deletion by force": (node) => node.view.pods.splice(node.view.pods.indexOf(node.pod('batch')), 1),
};

for (const [name, end] of Object.entries(ENDINGS)) {
  t.test(`${name} lifts the brake`, async (t) => {
    const node = governing(t);
    node.nowMs = Date.now() + 20_000;
    end(node);
    node.pass();
    node.run(0.2);
    t.equal(node.hogLimit, Infinity);
    node.run(6);
    t.equal(node.hogLimit, Infinity, 'and it stays away');
  });
}

t.test('while the node is paused, nobody is reported as held back', async (t) => {
  const node = governing(t);
  ioqos(['pause'], { env: node.env });
  node.pass();
  for (const seconds of [0.6, 6]) {
    node.run(seconds);
    const { brakes, contention } = vdb(node.protector.report());
    t.same([node.hogLimit, brakes], [Infinity, []]);
    t.not(contention.response, 'held');
  }
});

t.test('a pod that is being deleted keeps its brake, however often it is deleted', async (t) => {
  const node = governing(t);
  for (const graceSeconds of [3600, 1800]) {
    deleting(graceSeconds)(node);
    node.pass();
    node.run(1);
    t.ok(node.hogLimit < Infinity);
  }
});

const CRASHES = {
  'with its journal': () => {},
  'before the journal was saved': (node) => node.state.remove('journal.json'),
  'while the API server is away': (node) => (node.view.pods = undefined),
};

for (const [name, spoil] of Object.entries(CRASHES)) {
  t.test(`after a crash ${name}, the first pass lifts the stale brake and keeps the cap`, async (t) => {
    const node = governing(t);
    const cap = node.line('batch', 'io.max', VDA);
    spoil(node);
    node.restart();
    node.pass();
    t.equal(node.hogLimit, Infinity);
    t.equal(node.line('batch', 'io.max', VDA), cap);
  });
}

t.test('after a crash, reset lifts the brake', async (t) => {
  const node = governing(t);
  t.equal(ioqos(['reset'], { env: node.env }).status, 0);
  t.equal(node.hogLimit, Infinity);
});

t.test("another tool's line is never raised or lifted", async (t) => {
  const before = governing(t, {}, (node) => node.echo('batch', 'io.max', `${VDB} riops=5000`));
  t.equal(before.hogLimit, 5000);
  const during = governing(t);
  during.echo('batch', 'io.max', `${VDB} riops=40`);
  during.run(10);
  during.restart();
  during.configure({ mode: 'off' });
  during.pass();
  t.equal(during.hogLimit, 40);
});

t.test('what was learned survives a restart, by disk identity', async (t) => {
  const node = governing(t);
  node.run(20);
  await node.protector.stop();
  const sourceAfterRestart = () => (node.restart(), node.pass(), vdb(node.pass().plan.disks).source);
  t.equal(sourceAfterRestart(), 'learned');
  node.put('/sys/block/vdb/serial', 'another-disk\n');
  t.equal(sourceAfterRestart(), 'estimate');
});

t.test('the next agent goes on with a loan, until the pod has been quiet for a while', async (t) => {
  const node = governing(t, {}, (node) => (node.hogRuns = false));
  const [uid, cap] = [node.pod('web').metadata.uid, node.line('web', 'io.max', VDA)];
  node.reconciler.setBrakes(new Map([[uid, [{ device: VDA, lentCap: NO_CAP }]]]));
  const loan = node.line('web', 'io.max', VDA);
  t.not(loan, cap);
  node.restart();
  node.pass();
  node.run(5);
  t.equal(node.line('web', 'io.max', VDA), loan);
  node.run(15);
  t.equal(node.line('web', 'io.max', VDA), cap);
});

t.test('a capacity that 0.2.0 saved is only a guess, and a false one does no harm', async (t) => {
  const node = new GovernedNode(t);
  const rate = (iops) => ({ iops, throughputBytes: 0 });
  const ceilings = { measured: { read: rate(93), write: rate(0) }, peak: { read: rate(93), write: rate(0) } };
  const disks = [{ diskId: 'serial:slow-b', ceilings, unloadedLatency: { read: 1 }, fillsCalibration: false }];
  node.state.write('learned.json', JSON.stringify({ version: 1, disks }), false);
  node.restart();
  node.pass();
  t.same([node.protector.findings(), vdb(node.pass().plan.disks).source], [[], 'estimate']);
  node.run(4);
  const limit = node.usualHogLimit();
  t.ok(limit > 550 && limit < 650, `${limit} IOPS`);
});

t.test("another tool's line on the victim is not taken for a slow disk", async (t) => {
  const node = governing(t, {}, (node) => ((node.hogRuns = false), node.echo('db', 'io.max', `${VDB} riops=100`)));
  t.equal(vdb(node.protector.report()).contention, undefined);
});

t.test("a pod's habit is saved, and opens after a restart", async (t) => {
  const node = new GovernedNode(t);
  node.hogRuns = false;
  const saved = () =>
    JSON.parse(node.state.read('learned.json')).disks.find(({ diskId }) => diskId === 'serial:slow-b');
  for (let pass = 0; pass < 5; pass++) {
    node.pass();
    node.run(5);
  }
  await node.protector.stop();
  const { habits } = saved();
  t.same(Object.keys(habits), [node.pod('db').metadata.uid]);
  node.restart();
  node.pass();
  t.same(Object.fromEntries(node.protector.governor.disks.get(VDB).habits.usage), habits);
});

t.test('a damaged file of learned capacities is reported, kept and replaced', async (t) => {
  const node = new GovernedNode(t);
  node.state.write('learned.json', '{"version":1,"disks":[{"diskId"', false);
  node.restart();
  t.match(node.protector.findings(), [{ code: 'learned-lost', cause: /learned\.json is not valid JSON/ }]);
  t.ok(existsSync(join(node.stateDir, 'learned.json.damaged')));
  node.pass();
  node.run(5);
  await node.protector.stop();
  t.match(JSON.parse(node.state.read('learned.json')), { version: 1, disks: [{ diskId: 'serial:slow-b' }] });
});

const PACING = { model: VDB_MODEL.costModel, qos: fitQos(VDB_MODEL.costModel), favoured: [], weightFactor: 10 };

t.test("while io.cost paces a data disk, the node's services weigh as one pod", async (t) => {
  const node = governing(t);
  function podsWeightWith(favoured, weightFactor = 10) {
    node.protector.lessons = () => new Map([[VDB, { pacing: favoured && { ...PACING, favoured, weightFactor } }]]);
    node.pass();
    return Number(node.line('/kubepods.slice', 'io.weight', VDB));
  }
  const [plain, forPod, forNode] = [[], [node.pod('db').metadata.uid], ['node']].map((ids) => podsWeightWith(ids));
  t.ok(forPod > plain + 800, `${forPod} for a pod that is favoured, and ${plain} without`);
  t.equal(forNode, Math.ceil(plain / 10));
  t.equal(podsWeightWith(['node'], 2), Math.ceil(plain / 2));
  podsWeightWith(undefined);
  t.equal(node.line('/kubepods.slice', 'io.weight', VDB), 'default');
});

t.test('a learned io.cost model is written while it paces, and undone afterwards', async (t) => {
  const node = governing(t);
  node.protector.lessons = () => new Map([[VDB, { pacing: PACING }]]);
  node.pass();
  t.match(node.line('', 'io.cost.qos', VDB), /^enable=1 .*min=100\b.* max=100\b/);
  node.restart();
  node.pass();
  t.match(node.line('', 'io.cost.qos', VDB), /^enable=0/);
});

t.test('on Linux 6.1 a brake comes down in steps, since a deep cut would lapse', async (t) => {
  function deepestCut(release) {
    const node = governing(t, {}, (each) => each.put('/proc/sys/kernel/osrelease', `${release}\n`));
    const limits = Array.from({ length: 120 }, () => (node.run(0.001), node.hogLimit));
    return Math.min(...limits.slice(1).map((limit, index) => limit / limits[index]));
  }
  between(t, 'on 6.12', deepestCut('6.12.43+deb13-amd64'), 0, 0.25);
  between(t, 'on 6.1', deepestCut('6.1.0-28-amd64'), 0.35, 0.5);
});
