// Pods are deleted while another floods the root disk's page cache, with ioqos and without.
import { join } from 'node:path';
import t from 'tap';
import { parseLimits } from '../../../src/host/io-max.js';
import { parseIoStat } from '../../../src/host/io-stat.js';
import * as lab from '../../lab/index.js';
import { ROOT } from '../../support/cli.js';
import { VDA } from '../../support/node.js';

const MIB = 2 ** 20;
const DISK_MIB = 48;
const BDI = `/sys/class/bdi/${VDA}`;
const FREE = '1000000 0';

function throttleRootDisk(iops: number, mib: number) {
  const limits = { device: 'a', iops, bps: mib * MIB, iops_rd: 0, iops_wr: 0, bps_rd: 0, bps_wr: 0 };
  const qmp = [join(ROOT, 'test/lab/qmp.mjs'), join(lab.LAB_DIR, 'run/qmp')];
  return lab.run('node', [...qmp, 'block_set_io_throttle', JSON.stringify(limits)]);
}
const bdiLines = () => lab.ssh(`echo $(<${BDI}/max_ratio_fine) $(<${BDI}/strict_limit)`);

const volumes = { data: { emptyDir: {} } };
// It floods for as long as /data/go exists.
const writer = lab.pod('flood-writer', {
  volumes,
  command: `while :; do
    if [ -e /data/go ]; then dd if=/dev/zero of=/data/big bs=1M count=1500 conv=notrunc 2>/dev/null; else sleep 0.3; fi
  done`,
});
const db = lab.pod('flood-db', { volumes });
const leavers = ['a', 'b', 'c', 'd'].map((name) => lab.pod(`flood-leaver-${name}`));

await lab.ensureLab();
t.teardown(async () => {
  await throttleRootDisk(0, 0);
  await lab.remove(writer, db, ...leavers);
});
await Promise.all([lab.installIoqos(), lab.startPods(writer, db, ...leavers)]);
const cgroup = await lab.podCgroup(writer);
const data = `/var/lib/kubelet/pods/${(await lab.get('pod', 'flood-writer')).metadata.uid}/volumes/kubernetes.io~empty-dir/data`;
await lab.ssh('sync');
await throttleRootDisk(3000, DISK_MIB);

const startFlood = () => lab.ssh(`touch ${data}/go`);
const endFlood = () =>
  lab.ssh(`rm ${data}/go
    for pid in $(cat ${cgroup}/*/cgroup.procs); do if grep -qsx dd /proc/$pid/comm; then kill $pid || :; fi; done
    rm -f ${data}/big`);

/** The writer's backlog, and all that it has handed to the kernel, in MiB. */
async function readWriter() {
  const text = await lab.ssh(`echo $EPOCHREALTIME; cat ${cgroup}/io.stat ${cgroup}/memory.stat`);
  const counter = (name: string) => Number(new RegExp(`^${name} (\\d+)`, 'm').exec(text)[1]) / MIB;
  const backlog = counter('file_dirty') + counter('file_writeback');
  return { seconds: Number.parseFloat(text), backlog, dirtied: backlog + parseIoStat(text)[VDA].writtenBytes / MIB };
}

async function secondsToDelete(pod) {
  const startedMs = performance.now();
  await lab.kubectl(['delete', 'pod', pod.metadata.name]);
  return (performance.now() - startedMs) / 1000;
}

/** A committer, and a database that leaves its pages to writeback. */
async function runNeighbours() {
  const output = await lab.execInPod(
    db,
    `fio --output-format=json --thread --directory=/data --time_based --runtime=10 --fallocate=none --create_on_open=1 \
      --name=commits --rw=write --bs=2300 --size=2M --fdatasync=1 --rate_iops=40 \
      --name=pages --rw=randwrite --bs=8k --size=64M --rate_iops=150; rm /data/*`,
  );
  const [commits, pages] = JSON.parse(output.slice(output.indexOf('{'))).jobs;
  return {
    commits: commits.write.iops,
    longestCommitMs: commits.sync.lat_ns.max / 1e6,
    pages: pages.write.iops,
    pageP99Ms: pages.write.clat_ns.percentile['99.000000'] / 1e6,
    longestPageMs: pages.write.clat_ns.max / 1e6,
  };
}

/** A deletion takes the emulated CPU from the writer. So rates compare only over windows that are about as long. */
const WINDOW_SECONDS = 100;

async function measure(name: string, pods, leastSeconds = 0) {
  const before = await readWriter();
  const deletions = [];
  for (const pod of pods) deletions.push(await secondsToDelete(pod));
  await lab.sleep(5000);
  const mibUntil = ({ dirtied, seconds }) => (dirtied - before.dirtied) / (seconds - before.seconds);
  const deleted = await readWriter();
  await lab.sleep(1000 * Math.max(0, leastSeconds - (deleted.seconds - before.seconds)));
  const after = await readWriter();
  const rates = { writerMib: mibUntil(after), whileDeletingMib: mibUntil(deleted) };
  const result = { deleteSeconds: Math.max(...deletions), ...rates, backlogMib: after.backlog };
  t.comment(`${name}: ${JSON.stringify({ deletions, ...result })}`);
  return result;
}

t.test('a short burst lands in the cache', async (t) => {
  await lab.execInPod(writer, 'dd if=/dev/zero of=/data/big bs=1M count=200 2>/dev/null');
  await lab.sleep(2000);
  t.equal(await bdiLines(), FREE);
  await lab.ssh(`rm ${data}/big`);
});

t.test('pods exit during a flood', async (t) => {
  await startFlood();
  const floodedMs = performance.now();
  await lab.waitFor('a bound', async () => (await bdiLines()).endsWith(' 1'), { timeoutMs: 30_000 });
  t.comment(`bounded after ${Math.round(performance.now() - floodedMs)} ms, at ${(await readWriter()).backlog} MiB`);
  await lab.waitFor('the backlog to drain', async () => (await readWriter()).backlog < 20, { timeoutMs: 60_000 });
  t.comment(`drained after ${Math.round(performance.now() - floodedMs)} ms, with ${await bdiLines()}`);
  const bounded = await measure('with ioqos', leavers.slice(0, 2), WINDOW_SECONDS);
  const besideBounded = await runNeighbours();
  t.comment(`neighbours with ioqos: ${JSON.stringify(besideBounded)}`);

  await lab.setConfig({ rootDisk: { default: { throughput: '20Mi' } } });
  const writeLimit = async () => parseLimits((await lab.readDeviceLine(cgroup, 'io.max', VDA)) ?? '').write;
  await lab.waitFor('the cap', async () => (await writeLimit()).throughputBytes <= 20 * MIB);
  await lab.sleep(2000);
  const capped = await measure('with ioqos and a cap of 20 MiB/s', leavers.slice(2, 3));

  await endFlood();
  await t.resolves(
    lab.waitFor('the bound to go', async () => (await bdiLines()) === FREE, { timeoutMs: 15_000 }),
    'the bound ends with the flood',
  );

  await lab.uninstallIoqos();
  await startFlood();
  await lab.waitFor('a full cache', async () => (await readWriter()).backlog > 700, { timeoutMs: 60_000 });
  await lab.sleep(5000);
  const free = await measure('with no ioqos', leavers.slice(3), WINDOW_SECONDS);
  const besideFree = await runNeighbours();
  t.comment(`neighbours with no ioqos: ${JSON.stringify(besideFree)}`);
  await throttleRootDisk(0, 0);
  await endFlood();

  t.ok(bounded.deleteSeconds <= free.deleteSeconds / 4, 'a pod is deleted in a quarter of the time');
  t.ok(capped.deleteSeconds <= free.deleteSeconds / 4, 'also while io.max holds the writer');
  t.ok(bounded.writerMib >= 0.85 * free.writerMib, 'the writer keeps 85% of its rate');
  t.ok(besideBounded.commits >= 0.95 * besideFree.commits, 'a committer is no worse off');
  t.ok(besideBounded.pages >= 0.95 * besideFree.pages, 'nor is a database that writes through the cache');
});
