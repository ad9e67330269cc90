import { appendFileSync, renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { cgroupFile } from '../../src/host/fs.js';
import { readHistory } from '../../src/state/history.js';
import { publishHistory } from '../../src/status/outcomes/episodes.js';
import { renderHistory } from '../../src/views/episodes.js';
import { VDB, VDC } from '../support/node.js';
import { followedNode } from '../support/outcomes.js';
import { batchHeldForDb } from '../support/protection.js';

const MIB = 2 ** 20;
const READS = { rios: 100, rbytes: 100 * 8192 };
const BULK = { wios: 60, wbytes: 6 * MIB };
const TRIM = { dios: 45, dbytes: 45 * 64 * MIB };
const TRICKLE = { wios: 2, wbytes: 16384 };

/** `db` waits on vdb. `loads` has what each pod or service adds to its counters in a second, and `hog` whom the governor blames. */
function trouble(t, hog, loads, { unowned = {}, memory = {}, disk: changes = {}, hidesDiscards = false } = {}) {
  const followed = followedNode(t);
  const { node, eachSecond, during } = followed;
  const disk = batchHeldForDb(node, { brakes: [], ...changes });
  const id = node.pod(hog)?.metadata.uid ?? hog;
  Object.assign(disk.contention, { hogs: id ? [id] : [], response: id ? 'hog-exempt' : 'slow-disk' });
  disk.parties[1].suffering = true;
  const totals = new Map();
  const advance = (key, rates) => {
    const total = totals.get(key) ?? {};
    for (const [name, rate] of Object.entries(rates))
      if (name !== 'on') total[name] = (total[name] ?? 0) + Number(rate);
    return (totals.set(key, total), total);
  };
  const put = (name, file, text) =>
    node.put(cgroupFile(name.includes('.') ? `/system.slice/${name}` : node.cgroup(name), file), text);
  const lines = (figures) =>
    Object.entries(figures)
      .map((pair) => `${pair.join(' ')}\n`)
      .join('');
  node.put(cgroupFile('/system.slice', 'io.stat'), '');
  eachSecond.push(() => {
    for (const [name, rates] of Object.entries({ db: READS, ...loads })) {
      const pairs = Object.entries(advance(name, rates)).map((pair) => pair.join('='));
      // The kernel prints no counters for a cgroup that has only discarded.
      const isHidden = hidesDiscards && rates === TRIM;
      put(name, 'io.stat', `${rates['on'] ?? VDB} ${isHidden ? '' : pairs.join(' ')}\n`);
      const { total } = advance(`${name} pressure`, { total: isHidden ? 900_000 : 1000 });
      put(name, 'io.pressure', `some avg10=0.00 avg60=0.00 avg300=0.00 total=${total}\n`);
      if (!rates['on']) advance('disk', rates);
    }
    const { rios = 0, rbytes = 0, wios = 0, wbytes = 0, dios = 0, dbytes = 0 } = advance('disk', unowned);
    const figures = [
      rios,
      0,
      rbytes / 512,
      rios * 40,
      wios,
      0,
      wbytes / 512,
      wios * 40,
      2,
      0,
      (rios + wios + dios) * 40,
    ];
    node.put('/sys/block/vdb/stat', `${[...figures, dios, 0, dbytes / 512, dios * 40, 0, 0].join(' ')}\n`);
    for (const [name, { dirty = 0, max = 0, ...rates }] of Object.entries<Record<string, number>>(memory)) {
      put(name, 'memory.stat', lines({ file_dirty: dirty, ...advance(`${name} memory`, rates) }));
      put(name, 'memory.events', lines(advance(`${name} events`, { max })));
    }
  });
  return { ...followed, disk, cause: () => during(8, disk).history.episodes[0].cause };
}

function array(node, kibPerSecond) {
  const files = { dev: '9:0', size: '2048', 'slaves/vdb/dev': VDB, 'md/sync_action': 'check' };
  for (const [path, text] of Object.entries({ ...files, 'md/sync_completed': '1 / 4', 'md/sync_speed': kibPerSecond }))
    node.put(`/sys/block/md0/${path}`, `${text}\n`);
}

/** Grows the pods' logs by their bytes, about five times a second, while the node is looked at. */
async function withLogs({ node, during, disk }, bytesByPod) {
  const pathOf = (pod) => `/var/log/pods/shop_${pod}_${node.pod(pod).metadata.uid}/main/0.log`;
  for (const pod in bytesByPod) node.put(pathOf(pod), '');
  during(1, disk);
  for (let step = 0; step < 7; step++) {
    for (const pod in bytesByPod) {
      const path = node.root + pathOf(pod);
      if (step === 3) renameSync(path, `${path}.20260101-120000`);
      appendFileSync(path, Buffer.alloc(bytesByPod[pod]));
    }
    await sleep(200);
  }
}

t.test(
  'a unit is named, and not the one that trickles beside it, nor an array or discards that do little',
  async (t) => {
    const loads = { 'backup.service': BULK, 'journal.service': TRICKLE, 'fstrim.service': { dios: 1, dbytes: MIB } };
    const { node, cause, during, disk, sentEvents } = trouble(t, 'node', loads);
    array(node, 50);
    const found = cause();
    t.same([found.kind, found.who], ['unit', ['backup.service']]);
    t.match(found, { evidence: '60 IOPS and 6 MiB/s', remedy: 'add backup.service to protection.units' });
    const { findings, history } = during(1, disk);
    t.match(findings, { length: 1, 0: { code: 'unprotected', cause: 'behind backup.service' } });
    t.equal(history.episodes.length, 1, 'the seconds before it was known are part of the same episode');
    t.match(sentEvents(), { length: 1, 0: { message: /behind backup.service.*protection.units/ } });
  },
);

t.test('discards are put down to who sends them, and the disk is never called slow', async (t) => {
  for (const [sender, who] of [
    ['fstrim.service', 'fstrim.service'],
    ['batch', 'shop/batch'],
  ]) {
    const { during, disk } = trouble(t, undefined, { [sender]: TRIM, 'journal.service': TRICKLE });
    const seen = Array.from({ length: 8 }, () => during(1, disk));
    t.same([...new Set(seen.flatMap(({ findings }) => findings.map(({ code }) => code)))], ['discards']);
    const { episodes } = seen.at(-1).history;
    t.same(
      episodes.map(({ cause, response }) => [cause.kind, cause.who, response]),
      [['discards', [who], 'no-lever']],
    );
    t.match(
      renderHistory(seen.at(-1).history, 0),
      new RegExp(`behind discards from ${who}.*evidence.*45 a second.*fix`, 's'),
    );
  }
});

t.test('a unit that only discards is known by its wait, where the kernel hides its counters', async (t) => {
  const loads = { 'fstrim.service': TRIM, 'journal.service': TRICKLE, 'idle.service': {} };
  const { kind, who } = trouble(t, undefined, loads, { hidesDiscards: true }).cause();
  t.same([kind, who], ['discards', ['fstrim.service']]);
});

t.test('a pod that makes trouble for another reason has another episode', async (t) => {
  const loads = { batch: { rios: 300, rbytes: 6 * MIB } };
  const memory = { batch: { workingset_refault_file: 1500, pgsteal: 1500, max: 9 } };
  const { during, disk } = trouble(t, 'batch', loads, { memory });
  during(20, disk);
  Object.assign(loads, { batch: BULK });
  Object.assign(memory, { batch: { dirty: 100 * MIB } });
  t.same(
    during(30, disk).history.episodes.map(({ cause }) => cause.kind),
    ['dirty-backlog', 'memory-thrash'],
  );
});

t.test('a later reason does not rewrite the episode in which a pod was merely busy', async (t) => {
  const memory = {};
  const { during, disk } = trouble(t, 'batch', { batch: BULK }, { memory });
  during(20, disk);
  Object.assign(memory, { batch: { dirty: 100 * MIB } });
  t.same(
    during(30, disk).history.episodes.map(({ cause }) => cause.kind),
    ['dirty-backlog', 'pod'],
  );
});

t.test('a disk at its full speed is not the cause, also where the pod that fills it waits too', async (t) => {
  const { node, disk, cause } = trouble(t, undefined, { batch: { wios: 10, wbytes: 8 * MIB } });
  disk.contention.victims.push(node.pod('batch').metadata.uid);
  disk.parties.forEach((party) => (party.suffering = true));
  t.match(cause(), { kind: 'pod', who: ['shop/batch'] });
});

t.test('a trickle on another disk does not fill a shared ceiling', async (t) => {
  const loads = { db: {}, batch: { ...TRICKLE, on: VDC } };
  t.equal(trouble(t, undefined, loads, { disk: { sharesCeilingWith: [VDC] } }).cause().kind, 'disk');
});

t.test("an array's check is named when it takes much of the disk, and otherwise the disk is", async (t) => {
  const busy = trouble(t, undefined, {}, { unowned: { rios: 100, rbytes: 6 * MIB } });
  array(busy.node, 6000);
  t.match(busy.cause(), { kind: 'array-sync', who: ['md0'], evidence: /check at 5.9 MiB\/s, 25% done/ });

  const crawling = trouble(t, undefined, { 'journal.service': TRICKLE }, { unowned: { rios: 1, rbytes: 51200 } });
  array(crawling.node, 50);
  t.match(crawling.cause(), { kind: 'disk', evidence: /40 ms, 95 times its usual 0.42 ms; it has given 500 IOPS/ });
});

t.test('a pod that reads again what it has just lost is thrashing', async (t) => {
  const causeWith = (batch) =>
    trouble(t, 'batch', { batch: { rios: 300, rbytes: 6 * MIB } }, { memory: { batch } }).cause();
  const churn = { workingset_refault_file: 1500, pgsteal: 1500 };
  t.match(causeWith({ ...churn, max: 9 }), { kind: 'memory-thrash', remedy: 'raise the memory limit of shop/batch' });
  t.match(causeWith(churn), { kind: 'memory-thrash', evidence: 'the node is short of memory' });
  t.equal(causeWith({ pgsteal: 1500, max: 9 }).kind, 'pod', 'a scan at its limit reads each page once');
  t.equal(causeWith({ workingset_refault_file: 1500 }).kind, 'pod', 'pages that were lost long ago are no shortage');
});

t.test("a dirty backlog is the hog's, and not that of a pod beside it", async (t) => {
  const dirty = { dirty: 200 * MIB };
  t.match(trouble(t, 'batch', { batch: BULK }, { memory: { batch: dirty } }).cause(), {
    kind: 'dirty-backlog',
    evidence: 'shop/batch had 200 MiB',
  });
  t.equal(trouble(t, 'batch', { batch: BULK, search: TRICKLE }, { memory: { search: dirty } }).cause().kind, 'pod');
});

t.test('a flush that was handed over before anyone looked is not taken for a slow disk', async (t) => {
  function causeWith(unowned) {
    const { node, cause } = trouble(t, undefined, { batch: {} }, { unowned, memory: { batch: { dirty: 100 * MIB } } });
    node.put('/proc/meminfo', 'MemTotal: 4194304 kB\nDirty: 0 kB\nWriteback: 102400 kB\n');
    return cause();
  }
  t.match(causeWith(BULK), { kind: 'dirty-backlog', who: ['shop/batch'], evidence: /100 MiB .* at 6 MiB\/s/ });
  t.equal(causeWith(TRICKLE).kind, 'disk');
});

t.test('a hog on another disk under the same ceiling is named with that disk', async (t) => {
  const disk = { sharesCeilingWith: [VDC] };
  t.match(trouble(t, 'batch', { batch: { ...BULK, on: VDC } }, { disk }).cause(), {
    kind: 'shared-ceiling',
    evidence: /^shop\/batch did .* on vdc, which shares a ceiling with vdb/,
  });
  t.equal(trouble(t, 'batch', { batch: BULK }, { disk }).cause().kind, 'pod');
});

t.test("the runtime's writes are a flood if a log explains them, and otherwise a pull", async (t) => {
  const runtime = () => {
    const scene = trouble(t, 'node', { 'containerd.service': BULK });
    const waiting = { name: 'main', image: 'example.com/big:1', state: { waiting: { reason: 'ContainerCreating' } } };
    scene.node.pod('search').status.containerStatuses = [waiting];
    return scene;
  };
  t.equal(runtime().cause().kind, 'unit', 'until the logs are measured, it may be either');
  const [flood, pull] = [runtime(), runtime()];
  await Promise.all([withLogs(flood, { batch: 1.5 * MIB, db: 2000 }), withLogs(pull, { batch: 2000 })]);
  const [flooded, pulled] = [flood.cause(), pull.cause()];
  t.same([flooded.kind, flooded.who], ['log-flood', ['shop/batch']]);
  t.same([pulled.kind, pulled.who], ['image-pull', ['shop/search']]);
  t.match(pulled.evidence, 'example.com/big:1');
  t.equal(
    trouble(t, 'node', { 'containerd.service': BULK }).cause().kind,
    'unit',
    'with no logs to see, it cannot tell',
  );
});

t.test('one unit after another makes two episodes, and one that comes back resumes its own', async (t) => {
  const loads = { 'a.service': BULK, 'b.service': {} };
  const { during, disk } = trouble(t, 'node', loads);
  during(30, disk);
  Object.assign(loads, { 'a.service': {}, 'b.service': BULK });
  during(30, disk);
  during(20);
  t.same(
    during(8, disk).history.episodes.map(({ cause }) => cause.who[0]),
    ['b.service', 'a.service'],
  );
});

t.test('a trickle is not blamed in the seconds by which a contention outlasts its cause', async (t) => {
  const loads = { 'backup.service': BULK, 'journal.service': { wios: 30, wbytes: MIB } };
  const { during, disk } = trouble(t, 'node', loads);
  during(20, disk);
  Object.assign(loads, { 'backup.service': {} });
  disk.parties[1].suffering = false;
  t.same(
    during(15, disk).history.episodes.map(({ cause }) => cause.who),
    [['backup.service']],
  );
});

t.test('a calm node is not looked into', async (t) => {
  const { node, during } = followedNode(t);
  const status = during(1, batchHeldForDb(node, { contention: undefined }));
  const { list } = node.host;
  const listed = [];
  node.host.list = (path) => (listed.push(path), list(path));
  during(30, batchHeldForDb(node, { contention: undefined }));
  t.same([status.causes, listed.filter((path) => path.includes('system.slice'))], [[], []]);
});

t.test('an episode that 0.2.0 stored opens, and is given the cause that it shows', async (t) => {
  const { node } = followedNode(t);
  const at = '2026-01-01T00:00:00.000Z';
  const episode = { disk: 'vdb', startedAt: at, lastSeenAt: at, victims: ['shop/db'], claims: [], hogs: ['node'] };
  const figures = { hogFraction: 1, latencyBeforeMs: 9, measuredSeconds: 0, heldTo: { iops: 5, throughputBytes: 9 } };
  const episodes = [{ ...episode, ...figures, response: 'hog-exempt' }];
  node.state.write('episodes.json', JSON.stringify({ version: 1, episodes, ownWaits: [] }), false);
  const { value } = readHistory(node.state);
  t.same(value.episodes, episodes);
  t.match(renderHistory(publishHistory(value), 0), /vdb +unit .*shop\/db behind the node's own services/);
});
