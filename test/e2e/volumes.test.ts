import t from 'tap';
import * as lab from '../lab/index.js';
import { becomes } from '../support/becomes.js';
import { fio } from '../support/io-load.js';
import { declare, UNPROTECTED, VDA, VDB, VDB_MODEL, VDC } from '../support/node.js';

const SLICE = (name) => `/sys/fs/cgroup/kubepods.slice/kubepods-${name}.slice`;
const line = (cgroup, file, device) => lab.readDeviceLine(cgroup, file, device);
const annotate = (claim, values) =>
  lab.kubectl([
    'annotate',
    '--overwrite',
    'pvc',
    claim,
    ...Object.entries(declare(values)).map((pair) => pair.join('=')),
  ]);

await lab.ensureLab();
// With protection, the governor shares out a disk that has no model, and there are no weights to look at.
await lab.installIoqos({ config: { ...UNPROTECTED, disks: [VDB_MODEL] } });
await lab.mountDisk('vdb');
await lab.ssh(`mkdir /mnt/vdb/{a,b}; mkdir -p /opt/local-path; dd if=/dev/zero of=/mnt/vdb/b/f bs=1M count=4 oflag=direct status=none
  vgcreate -q lab /dev/vdc; lvcreate -qy -L 32M -n raw lab; lvcreate -qy -L 32M -n eph lab`);

const hostPath = lab.localVolume('vol-path', '', { annotations: declare({ iops_read: '300' }) });
Object.assign(hostPath[0].spec, { local: undefined, hostPath: { path: '/opt/local-path' } });
const [ephemeralVolume, { spec: ephemeralSpec }] = lab.localVolume('vol-eph', '/dev/lab/eph');
const volumes = [
  lab.localVolume('vol-a', '/mnt/vdb/a', { annotations: declare({ iops_read: ' 100', iops_write: '50' }) }),
  lab.localVolume('vol-b', '/mnt/vdb/b'),
  lab.localVolume('vol-raw', '/dev/lab/raw', {
    volumeMode: 'Block',
    annotations: declare({ performance_class: 'Low' }),
  }),
  hostPath,
  ephemeralVolume,
].flat();
const pods = [
  lab.pod('vol-a', { qos: 'Guaranteed', volumes: { data: lab.claimSource('vol-a') } }),
  lab.pod('vol-b', { qos: 'Burstable', volumes: { data: lab.claimSource('vol-b') } }),
  lab.pod('vol-raw', {
    volumes: { data: lab.claimSource('vol-raw') },
    container: { volumeMounts: [], volumeDevices: [{ name: 'data', devicePath: '/dev/x' }] },
  }),
  lab.pod('vol-path', { volumes: { data: lab.claimSource('vol-path') } }),
  lab.pod('vol-eph', {
    volumes: {
      data: {
        ephemeral: {
          volumeClaimTemplate: { metadata: { annotations: declare({ tp_read: '25Mi' }) }, spec: ephemeralSpec },
        },
      },
    },
  }),
];
t.teardown(async () => {
  await lab.remove(pods, volumes);
  await lab.ssh('rm -rf /opt/local-path; echo none >/sys/block/vdc/queue/scheduler');
  await lab.setConfig({});
  await lab.wipeDisks('vdb', 'vdc');
});
await lab.apply(volumes);
await lab.startPods(...pods);
const [a, b, raw, path, ephemeral] = await Promise.all(pods.map(lab.podCgroup));
const ROOT = '/sys/fs/cgroup';

await t.test('each kind of volume gets its weight on the raw disk', async (t) => {
  t.ok(await becomes(a, 'io.weight', VDB, '370'), 'local: 150 of 500 IOPS');
  t.ok(await becomes(b, 'io.weight', VDB, '100'), 'undeclared');
  t.ok(await becomes(raw, 'io.weight', VDC, '196'), 'block mode through LVM: 320 of an estimated 3000 IOPS');
  t.ok(
    await becomes(ephemeral, 'io.weight', VDC, '280'),
    'generic ephemeral through LVM: 25 of an estimated 125 MiB/s',
  );
  t.ok(await becomes(path, 'io.weight', VDA, '190'), 'hostPath on the root disk: 300 of an estimated 3000 IOPS');
  t.match(await line(path, 'io.max', VDA), 'riops=10000', 'which also gets the heavy cap');
  t.equal(
    await line(`${ROOT}/kubepods.slice`, 'io.weight', VDA),
    '400',
    "and the node's services keep a fifth of that disk",
  );
  t.equal(
    await line(ROOT, 'io.cost.model', VDB),
    'ctrl=user model=linear rbps=16384000 rseqiops=800 rrandiops=800 wbps=16384000 wseqiops=800 wrandiops=800',
  );
  t.equal(
    await line(ROOT, 'io.cost.qos', VDB),
    'enable=1 ctrl=user rpct=95.00 rlat=10000 wpct=95.00 wlat=10000 min=60.00 max=98.00',
  );
  t.match(await line(ROOT, 'io.cost.qos', VDC), /^enable=1 ctrl=auto/);
  t.notMatch(
    (await line(ROOT, 'io.cost.qos', await lab.deviceNumber('sda'))) ?? '',
    /enable=1/,
    'a disk with no claim is left alone',
  );
});

await t.test('an edited claim takes effect, and a slice follows its busy pods', async (t) => {
  await annotate('vol-b', { iops_read: '250' });
  t.ok(await becomes(b, 'io.weight', VDB, '550'));
  t.ok(await becomes(SLICE('burstable'), 'io.weight', VDB, '550'));
  // With no volume of its own there, this pod can reach the disk only through the node's folder.
  const stranger = lab.pod('vol-stranger', {
    qos: 'Burstable',
    volumes: { data: { hostPath: { path: '/mnt/vdb/b' } } },
  });
  pods.push(stranger);
  await lab.startPods(stranger);
  const loads = Promise.all(
    [pods[1], stranger].map((pod) => fio(pod, { filename: '/data/f', rw: 'randread', bs: '16k', runtime: 10 })),
  );
  t.ok(await becomes(SLICE('burstable'), 'io.weight', VDB, '650'));
  await loads;
  t.ok(await becomes(SLICE('burstable'), 'io.weight', VDB, '550'));
});

await t.test('a bad annotation gives one event, and the claim counts as undeclared', async (t) => {
  await annotate('vol-b', { iops_read: 'lots' });
  t.ok(await becomes(b, 'io.weight', VDB, '100'));
  const { metadata } = await lab.get('pvc', 'vol-b');
  const events = async () =>
    (await lab.get('events', `--field-selector=involvedObject.uid=${metadata.uid},type=Warning`)).items;
  await lab.waitFor('the event', async () => (await events()).length > 0);
  await lab.sleep(6000);
  t.match(await events(), { length: 1, 0: { count: 1, message: /disk_iops_read: "lots" is not valid.*such as 200/ } });
});

await t.test('a BFQ disk gets io.bfq.weight in place of io.cost', async (t) => {
  await lab.ssh('modprobe bfq; echo bfq >/sys/block/vdc/queue/scheduler');
  t.ok(await becomes(raw, 'io.bfq.weight', VDC, '196'));
  t.ok(await becomes(ROOT, 'io.cost.qos', VDC, /^enable=0/));
  t.equal(await line(raw, 'io.weight', VDC), undefined);
});
