import t from 'tap';
import * as lab from '../../lab/index.js';
import { calibrateInPod, calibratePod } from '../../support/calibrate-pod.js';
import { becomes } from '../../support/becomes.js';
import { declare, UNPROTECTED, VDB } from '../../support/node.js';

const ROOT = '/sys/fs/cgroup';

await lab.ensureLab();
await lab.installIoqos({ config: UNPROTECTED });
await lab.mountDisk('vdb');
await lab.ssh('mkdir /mnt/vdb/a');
// A disk gets its model only while a claim asks for something of it.
const volume = lab.localVolume('cal-a', '/mnt/vdb/a', { annotations: declare({ iops_read: '100' }) });
const user = lab.pod('cal-a', { volumes: { data: lab.claimSource('cal-a') } });
t.teardown(async () => {
  await lab.remove(user, volume);
  await lab.ssh('rm -rf /var/lib/ioqos/calibrations');
  await lab.setConfig({});
  await lab.wipeDisks('vdb');
});
await lab.apply(volume);
await lab.startPods(user);

await t.test('calibration is not held back by an earlier model, and the agent picks it up', async (t) => {
  const slow = { rbps: 409600, rseqiops: 50, rrandiops: 50, wbps: 409600, wseqiops: 50, wrandiops: 50 };
  await lab.setConfig({ ...UNPROTECTED, disks: [{ match: { name: 'vdb' }, costModel: slow }] });
  await becomes(ROOT, 'io.cost.model', VDB, /rrandiops=50 /);
  const freeBlocks = () => lab.ssh('sync -f /mnt/vdb; stat -f -c %f /mnt/vdb; ls -A /mnt/vdb/a');
  const before = await freeBlocks();

  const interrupted = calibratePod('/mnt/vdb/a');
  await lab.startPods(interrupted);
  await lab.waitFor('the scratch file', async () => (await freeBlocks()) !== before);
  await lab.remove(interrupted);
  t.equal(await freeBlocks(), before, 'an interrupted run leaves nothing');
  t.ok(await becomes(ROOT, 'io.cost.qos', VDB, /^enable=1/), 'and the model comes back');

  const { capacity, costModel, diskId } = await calibrateInPod('/mnt/vdb/a', '--step', '1s', '--size', '64Mi');
  t.equal(diskId, 'serial:slow-b');
  t.ok(
    capacity.iops > 350 && capacity.iops < 650,
    `${capacity.iops} IOPS, from a disk that delivers 500 under a model that allows 25`,
  );
  t.equal(await freeBlocks(), before);
  await lab.setConfig({});
  t.ok(await becomes(ROOT, 'io.cost.model', VDB, new RegExp(`rbps=${costModel.rbps} `)));
});
