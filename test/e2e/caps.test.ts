import t from 'tap';
import * as lab from '../lab/index.js';
import { activeSpan, fio, middleRate, sampleDuring } from '../support/io-load.js';
import { VDA, VDB } from '../support/node.js';
import { ioMaxLeadSeconds } from '../support/start-lead.js';

const [IOPS, BYTES] = [100, 4 * 1024 * 1024];
const capOf = (factor) => `rbps=${BYTES * factor} wbps=${BYTES * factor} riops=${IOPS * factor} wiops=${IOPS * factor}`;
const config = {
  rootDisk: { default: { iops: IOPS, throughput: '4Mi' } },
  namespaces: [{ match: 'trusted', allowSkip: true }],
};
const capLine = async (pod) => lab.readDeviceLine(await lab.podCgroup(pod), 'io.max', VDA);
const metric = async (name, labels = {}) => lab.metricValue(await lab.agentMetrics(), name, labels);
const READS = { filename: '/bin/busybox', readonly: true, rw: 'randread', bs: '4k', iodepth: 4 };

// IOQOS_KEEP_KUBELET lets another suite run this one under its own cgroup driver and root.
if (!process.env.IOQOS_KEEP_KUBELET) await lab.ensureLab();
// A pod takes some ten seconds to start and stop here, so the large burst is left to that slow suite.
const EARLY_PODS = process.env.IOQOS_KEEP_KUBELET ? 20 : 4;
await lab.installIoqos({ config });
await lab.createNamespace('trusted');

// With little memory, writeback starts and stops while the file is still being written, and does not press on the cap.
const roomy = { Guaranteed: { resources: { limits: { cpu: '400m', memory: '1Gi' } } } };
const classes = ['Guaranteed', 'Burstable', 'BestEffort'].map((qos) =>
  lab.pod(`cap-${qos.toLowerCase()}`, { qos, container: roomy[qos], volumes: { data: { emptyDir: {} } } }),
);
const skip = { annotations: { 'ioqos/skip': 'true' } };
const skipped = lab.pod('cap-skipped', { namespace: 'trusted', ...skip });
const refused = lab.pod('cap-refused', skip);
const [tenGi, elevenGi] = ['10Gi', '11Gi'].map((sizeLimit) =>
  lab.pod(`cap-${sizeLimit.toLowerCase()}`, { volumes: { data: { emptyDir: { sizeLimit } } } }),
);
const pods = [...classes, skipped, refused, tenGi, elevenGi];
t.teardown(() => lab.remove(pods));
await lab.startPods(...pods);
const cgroups = await Promise.all(classes.map(lab.podCgroup));
// From a cold page cache, fio reads its own libraries in some 600 slow requests, which would pass for the load's.
await Promise.all(classes.map((pod) => fio(pod, { ...READS, runtime: 1 })));

// btrfs hands a whole file to the limit as one request, and one step of a counter gives no rate.
const BUFFERED_FILES =
  process.env.LAB_KUBELET_FS === 'btrfs'
    ? { directory: '/data', nrfiles: 18, file_service_type: 'sequential' }
    : { filename: '/data/buffered' };
const loads = {
  'direct reads': [{ ...READS, runtime: 10 }, ({ reads = 0 }) => reads, IOPS],
  'direct writes': [
    { filename: '/data/direct', size: '32M', rw: 'write', bs: '128k', iodepth: 4, runtime: 10 },
    ({ writtenBytes = 0 }) => writtenBytes,
    BYTES,
  ],
  'buffered writes': [
    {
      ...BUFFERED_FILES,
      size: '72M',
      rw: 'write',
      bs: '1M',
      direct: 0,
      ioengine: 'psync',
      time_based: 0,
      end_fsync: 1,
    },
    ({ writtenBytes = 0 }) => writtenBytes,
    BYTES,
  ],
};
for (const [name, [job, counter, cap]] of Object.entries(loads)) {
  await t.test(`${name} stay within 10% of the cap in each QoS class`, async (t) => {
    const { samples } = await sampleDuring(cgroups, VDA, () => Promise.all(classes.map((pod) => fio(pod, job))));
    classes.forEach((pod, index) => {
      const ratio = middleRate(samples, index, counter) / cap;
      t.ok(Math.abs(ratio - 1) <= 0.1, `${pod.metadata.name}: ${ratio.toFixed(3)} of the cap`);
    });
  });
}

await t.test('skip works only where it is allowed, and only emptyDirs over 10Gi are heavy', async (t) => {
  t.equal(await capLine(skipped), undefined);
  t.equal(await capLine(refused), capOf(1));
  t.equal(await capLine(tenGi), capOf(1));
  t.equal(await capLine(elevenGi), capOf(10));
  t.equal(await capLine(await lab.agentPod()), undefined);
  const { read } = await fio(skipped, { ...READS, runtime: 3 });
  t.ok(read.iops > 2 * IOPS, `the skipped pod reads ${Math.round(read.iops)} IOPS`);

  await lab.kubectl(['annotate', 'pod', 'cap-skipped', '-n', 'trusted', 'ioqos/skip-']);
  t.equal(
    await lab.waitFor('the cap', () => capLine(skipped)),
    capOf(1),
    'a running pod that loses the annotation is capped',
  );
});

await t.test("an erased cap comes back, another tool's line stays, and a quiet pass writes nothing", async (t) => {
  const file = `${cgroups[0]}/io.max`;
  const tenths =
    await lab.ssh(`echo '${VDB} wiops=77' >${file}; echo '${VDA} rbps=max wbps=max riops=max wiops=max' >${file}
    start=\${EPOCHREALTIME/./}; for i in {1..300}; do grep -q ^${VDA} ${file} && break; sleep 0.2; done; echo $(((\${EPOCHREALTIME/./} - start) / 100000))`);
  t.ok(Number(tenths) <= 100, `back after ${Number(tenths) / 10} s`);
  t.equal(await capLine(classes[0]), capOf(1));
  t.equal(await lab.readDeviceLine(cgroups[0], 'io.max', VDB), 'rbps=max wbps=max riops=max wiops=77');

  // The kernel's own record of writes, which does not depend on the agent's counting.
  const passes = await metric('ioqos_passes_total');
  const trace = await lab.ssh(
    `timeout 12 strace -qq -e trace=openat -p $(pgrep -f '^node .*/ioqos agent ') 2>&1 | grep /host/cgroup`,
  );
  t.ok((await metric('ioqos_passes_total')) > passes);
  t.match(trace, /io\.max", O_RDONLY/);
  t.notMatch(trace, /O_WRONLY|O_RDWR/);
});

await t.test('observe reports, a node label starts enforcement, and off undoes it', async (t) => {
  t.teardown(() => lab.kubectl(['label', 'node', lab.NODE_NAME, 'ioqos-']));
  const allLines = () => lab.ssh(`find /sys/fs/cgroup -name io.max -exec grep -h ^${VDA} {} + 2>/dev/null || true`);
  const turnOff = async () => {
    await lab.setConfig({ ...config, mode: 'off' });
    await lab.waitFor('a clean node', async () => (await metric('ioqos_clean')) === 1);
  };
  await turnOff();
  await lab.setConfig({ ...config, mode: 'observe', nodes: [{ matchLabels: { ioqos: 'canary' }, mode: 'enforce' }] });
  await lab.waitFor('observe mode', async () => (await metric('ioqos_mode', { mode: 'observe' })) === 1);
  const { samples } = await sampleDuring([cgroups[2]], VDA, () => fio(classes[2], { ...READS, runtime: 8 }));
  const span = activeSpan(samples, 0);
  const above = (pod) => metric('ioqos_pod_above_cap_seconds_total', { pod: pod.metadata.name });
  const seconds = await lab.waitFor('the time above the cap', () => above(classes[2]));
  t.ok(seconds >= 2 && seconds <= span.to - span.from + 12, `${seconds} s above the cap in a load of 8 s`);
  t.notOk(await above(tenGi));
  t.equal(await allLines(), '');

  await lab.kubectl(['label', 'node', lab.NODE_NAME, 'ioqos=canary']);
  t.equal(await lab.waitFor('the cap', () => capLine(classes[2])), capOf(1));
  await turnOff();
  t.equal(await allLines(), '');
  t.match(await lab.readDeviceLine(cgroups[0], 'io.max', VDB), 'wiops=77');
});

await t.test(`the cap is in place before the container's first process, for each of ${EARLY_PODS} pods`, async (t) => {
  await lab.setConfig(config);
  await lab.waitFor('enforce mode', async () => (await metric('ioqos_mode', { mode: 'enforce' })) === 1);
  const burst = Array.from({ length: EARLY_PODS }, (_, index) =>
    lab.pod(`cap-early-${index}`, { qos: index % 2 ? 'Burstable' : 'BestEffort' }),
  );
  pods.push(...burst);
  const leads = await ioMaxLeadSeconds(await lab.startPods(...burst), VDA);
  t.equal(leads.filter((lead) => lead > 0).length, EARLY_PODS, `the least lead was ${Math.min(...leads).toFixed(1)} s`);
});
