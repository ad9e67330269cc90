import t from 'tap';
import { nextFlood } from '../../src/plan/flood.js';
import { parseLimits } from '../../src/host/io-max.js';
import { ioqos } from '../support/cli.js';
import { ScratchNode, VDA, VDB } from '../support/node.js';

const MIB = 2 ** 20;
const THRESHOLD_MIB = 1000;
const DISK_MIB = 125;
const FREE = ['1000000', '0'];

/** A node whose kernel keeps one writer's backlog under the dirty threshold, or under the bound. */
class FloodedNode extends ScratchNode {
  backlogMib = 0;
  writtenMib = 0;

  constructor(t, config = {}, { writer = 'web', device = VDA, files = { max_ratio_fine: 1e6, strict_limit: 0 } } = {}) {
    super(t, config);
    Object.assign(this, { writer, device });
    for (const number of [VDA, VDB])
      for (const [file, value] of Object.entries({ max_ratio: 100, ...files }))
        this.put(`/sys/class/bdi/${number}/${file}`, `${value}\n`);
    this.pass();
  }

  bdi = (file) => this.host.read(`/sys/class/bdi/${this.device}/${file}`)?.trim();
  get lines() {
    return [this.bdi('max_ratio_fine'), this.bdi('strict_limit')];
  }
  get boundMib() {
    return (THRESHOLD_MIB * Number(this.bdi('max_ratio_fine') ?? 1e6)) / 1e6;
  }

  /** The writer dirties `mibPerSecond` for `seconds`, as far as it may. */
  run(seconds, mibPerSecond, diskMib = DISK_MIB) {
    for (let second = 0; second < seconds; second++) {
      const isFlushing = this.backlogMib + mibPerSecond > this.boundMib / 2;
      const written = isFlushing ? Math.min(diskMib, this.backlogMib + mibPerSecond) : 0;
      const dirtied = Math.min(mibPerSecond, Math.max(0, 0.8 * this.boundMib - this.backlogMib + written));
      this.backlogMib += dirtied - written;
      this.writtenMib += written;
      const [folder, bytes] = [`/sys/fs/cgroup${this.cgroup(this.writer)}`, Math.round(this.backlogMib * MIB)];
      const writeback = isFlushing ? Math.floor(bytes / 2) : 0;
      this.put(`${folder}/memory.stat`, `file_dirty ${bytes - writeback}\nfile_writeback ${writeback}\n`);
      this.put(`${folder}/memory.max`, 'max\n');
      this.put(`${folder}/io.stat`, `${this.device} wbytes=${Math.round(this.writtenMib * MIB)}\n`);
      this.put('/proc/meminfo', `MemTotal: 6000000 kB\nDirty: ${Math.round(bytes / 1024)} kB\nWriteback: 0 kB\n`);
      if (this.bdi('max_ratio_fine'))
        this.put(`/sys/class/bdi/${this.device}/max_bytes`, `${Math.round(this.boundMib * MIB)}\n`);
      this.nowMs += 1000;
      this.reconciler.watchFloods();
    }
    return this;
  }
}

const UNCAPPED = { rootDisk: { enabled: false }, protection: { mode: 'enforce' } };

t.test('a flood is bounded within two seconds, shows in the status, and is freed once it ends', async (t) => {
  const node = new FloodedNode(t, UNCAPPED).run(2, 400);
  t.equal(node.bdi('strict_limit'), '1');
  t.ok(node.boundMib > 100, 'the bound starts near the backlog, so that the writer does not stand still for long');
  node.pass(0);
  const stamp = node.state.stamp('journal.json');
  node.run(30, 400);
  t.equal(Math.round(node.boundMib), DISK_MIB / 5);
  const outcomes = node.pass(0).outcomes.filter(({ setting }) => setting.kind === 'dirty-bound');
  t.same(
    outcomes.map(({ state }) => state),
    ['enforced', 'enforced'],
  );
  t.match(outcomes[0].setting.reason, /25 MiB .* by shop\/web/);
  t.equal(node.state.stamp('journal.json'), stamp, 'it moved with no save');
  t.same(node.run(7, 3).lines, FREE, 'a modest writer does not keep it');
});

t.test("the bound follows the writer's own limit", async (t) => {
  const node = new FloodedNode(t, { rootDisk: { default: { throughput: '20Mi' } } }).run(60, 400, 20);
  t.equal(Math.round(node.boundMib), 4);
});

t.test('what is no flood, or is not ours to slow, is not bounded', async (t) => {
  const isFree = (node, name) => t.same(node.lines, FREE, name);
  isFree(new FloodedNode(t).run(1, 450).run(5, 0), 'a short burst');
  isFree(new FloodedNode(t).run(45, 10), 'a steady writer that the disk can easily serve');
  isFree(new FloodedNode(t, { protection: { mode: 'observe' } }).run(5, 400), 'protection only observes');
  isFree(new FloodedNode(t, { mode: 'observe' }).run(5, 400), 'the agent only observes');
  isFree(new FloodedNode(t, { namespaces: [{ match: 'shop', exempt: true }] }).run(5, 400), 'an exempt pod');
  const ownVolume = new FloodedNode(t, {}, { writer: 'db', device: VDB });
  t.equal(ownVolume.run(5, 400).bdi('strict_limit'), '1', 'a volume on a shared disk is');
  t.equal(ownVolume.host.read(`/sys/class/bdi/${VDA}/strict_limit`), '0\n', "and the pod's other disk is not");
  ownVolume.view.pods = ownVolume.view.pods.filter(({ metadata }) => metadata.name === 'db');
  ownVolume.pass();
  isFree(ownVolume.run(1, 400), 'a disk that one pod has to itself');
});

t.test('a calm node costs one read a second', async (t) => {
  const node = new FloodedNode(t);
  const [reads, { read }] = [[], node.host];
  node.host.read = (path) => (reads.push(path), read(path));
  for (let tick = 0; tick < 4; tick++) [node.nowMs] = [node.nowMs + 500, node.reconciler.watchFloods()];
  t.same(reads, ['/proc/meminfo', '/proc/meminfo']);
});

const ENDINGS = {
  'a stop': (node) => node.reconciler.endFloods(),
  'a crash': (node) => (node.restart(), node.pass()),
  'a crash that loses the journal': (node) => (node.state.remove('journal.json'), node.restart(), node.pass()),
  reset: (node) => ioqos(['reset'], { env: node.env }),
  'a pause': (node) => ioqos(['pause'], { env: node.env }),
  'mode: observe': (node) => (node.configure({ mode: 'observe' }), node.pass()),
};
for (const [name, end] of Object.entries(ENDINGS)) {
  t.test(`${name} lifts the bound`, async (t) => {
    const node = new FloodedNode(t).run(8, 400);
    t.notSame(node.lines, FREE);
    end(node);
    t.same(node.lines, FREE);
  });
}

t.test("another tool's bound is left alone, also when it comes in mid-flood", async (t) => {
  const node = new FloodedNode(t, {}, { files: { max_ratio_fine: 200_000, strict_limit: 0 } });
  node.backlogMib = 2000;
  t.same(node.run(4, 400).lines, ['200000', '0']);
  const later = new FloodedNode(t).run(4, 400);
  later.put(`/sys/class/bdi/${VDA}/max_ratio_fine`, '900000\n');
  t.same(later.run(1, 400).lines, ['900000', '0']);
  t.match(later.pass(0).findings.find(({ code }) => code === 'other-limit').cause, 'another tool set');
});

t.test('before Linux 6.2 the bound is max_ratio', async (t) => {
  const node = new FloodedNode(t, {}, { files: {} }).run(4, 400);
  t.equal(node.bdi('max_ratio'), '10');
  node.restart();
  node.pass();
  t.equal(node.bdi('max_ratio'), '100');
});

t.test('a writer with little memory is braked only behind strict_limit', async (t) => {
  const rate = { iops: 100, throughputBytes: 4 * MIB };
  const brake = (node) => {
    const wish = { device: VDB, limit: { read: rate, write: rate }, guardsMemory: true };
    node.reconciler.setBrakes(new Map([[node.pod('batch').metadata.uid, [wish]]]));
    const { read, write } = parseLimits(node.line('batch', 'io.max', VDB));
    return [read.iops, write.iops > 1e6 ? 'free' : write.iops, node.reconciler.missingBrakes()[0]?.why];
  };
  const node = new FloodedNode(t, {}, { device: VDB });
  node.writes.length = 0;
  t.same(brake(node), [100, 100, undefined]);
  t.same(node.writes[0], [`/sys/class/bdi/${VDB}/strict_limit`, '1']);
  node.pass();
  t.same(node.lines, ['1000000', '1']);
  node.reconciler.setBrakes(new Map());
  t.same(node.lines, FREE);
  t.same(brake(new FloodedNode(t, {}, { files: {} })), [100, 'free', 'unsupported']);
});

t.test(
  'a writer that a brake holds to a third of its rate stays bounded, and one that trickles does not',
  async (t) => {
    function after(mibPerSecond) {
      const sample = { seconds: 1, bytes: 4 * MIB, earlierBytes: 4 * MIB, isDraining: false, capacity: 125 * MIB };
      let flood = { boundBytes: 10 * MIB, drainRate: 50 * MIB, quietSeconds: 0 };
      for (let second = 0; second < 8; second++)
        flood = nextFlood(flood, { ...sample, writtenBytes: mibPerSecond * MIB, limit: Infinity });
      return flood;
    }
    t.ok(after(16));
    t.equal(after(3), undefined);
  },
);
