import t from 'tap';
import * as lab from '../../lab/index.js';
import { VDB } from '../../support/node.js';

/* A PriorityClass's keys, and the speed that a StorageClass gives. A local volume stands in for the cloud's. */

const first = {
  apiVersion: 'scheduling.k8s.io/v1',
  kind: 'PriorityClass',
  metadata: { name: 'first', annotations: { 'ioqos/foreground': 'true' } },
  value: 1000,
};
const fast = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'fast' },
  provisioner: 'disk.csi.azure.com',
  parameters: { skuName: 'PremiumV2_LRS', DiskIOPSReadWrite: '16000' },
};
const storage = lab.localVolume('cloud', '/mnt/vdb', { annotations: { 'ioqos/limit-iops': '50%' } });
for (const { spec } of storage) spec.storageClassName = 'fast';
const db = lab.pod('db', { volumes: { data: lab.claimSource('cloud') } });
Object.assign(db.spec, { priorityClassName: 'first' });
const tenant = lab.pod('tenant', { annotations: { 'ioqos/foreground': 'true' } });
Object.assign(tenant.metadata, { labels: { 'ioqos/background': 'true' } });

await lab.ensureLab();
// A capacity that an earlier agent has learned would take the place of the class's.
await lab.uninstallIoqos();
await lab.installIoqos();
await lab.mountDisk('vdb');
t.teardown(async () => {
  await lab.remove(db, tenant);
  await lab.remove(storage.toReversed(), first, fast);
  await lab.wipeDisks('vdb');
});
await lab.apply(first, fast, storage);
await lab.startPods(db, tenant);

const cgroup = await lab.podCgroup(db);
const lineWith = (text) =>
  lab.waitFor(text, async () => {
    const line = await lab.readDeviceLine(cgroup, 'io.max', VDB);
    return line?.includes(text) && line;
  });
const explain = async (pod) => (await lab.ioqosInPod(['explain', pod, '--sample', '0'])).stdout;
const eventOn = (name, pattern) =>
  lab.waitFor(`an event on ${name} like ${pattern}`, async () =>
    (await lab.get('events', '-A', `--field-selector=involvedObject.name=${name}`)).items.find(({ message }) =>
      pattern.test(message),
    ),
  );

await t.test("a percentage is of the class's speed", async (t) => {
  t.match(await lineWith('riops=8000'), 'wiops=8000');
  t.match((await lab.ioqosInPod(['doctor'])).stdout, /provisioned/);
});

await t.test('a PriorityClass puts its pod first, and a tenant cannot', async (t) => {
  t.match(await explain('db'), /foreground +true, from PriorityClass first/);
  t.notMatch(await explain('tenant'), /foreground +true/);
  t.match(await eventOn('tenant', /foreground is ignored/), { message: /allowLatencyGoal/ });
  t.match(await eventOn('tenant', /background has no effect in the labels/), { type: 'Warning' });
});

await t.test("an edit of the class reaches the running pod, and a mistake is the class's event", async (t) => {
  await lab.kubectl(['annotate', 'priorityclass/first', 'ioqos/limit-read-iops=777', 'ioqos/latncy=1ms']);
  t.match(await lineWith('riops=777'), 'wiops=8000');
  t.match(await eventOn('first', /mean ioqos\/latency/), { involvedObject: { kind: 'PriorityClass' } });
});
