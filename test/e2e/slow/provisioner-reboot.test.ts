import t from 'tap';
import {
  apply,
  claimSource,
  ensureLab,
  execInPod,
  get,
  kubectl,
  pod,
  rebootGuest,
  remove,
  ssh,
  startPods,
  waitFor,
  wipeDisks,
} from '../../lab/index.js';
import {
  claim,
  createGroup,
  DISK_MIB,
  GROUP,
  installProvisioner,
  logicalVolumes,
  uninstallProvisioner,
  waitForEvent,
  waitForVolume,
} from '../../lab/provisioner.js';

const xfsClass = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'xfs' },
  provisioner: 'ioqos/lvm',
  volumeBindingMode: 'WaitForFirstConsumer',
  mountOptions: ['noatime'],
  parameters: { volumeGroup: 'fast-nvme', fsType: 'xfs', algorithm: 'most-available' },
};
const demanding = { placed: true, annotations: { 'csi.volume.example.io/disk_iops_read': '2000' } };
const user = pod('lvm-user', { volumes: { small: claimSource('small'), xfs: claimSource('xfs') } });

await ensureLab();
t.teardown(async () => {
  await remove(user, xfsClass);
  await uninstallProvisioner();
  await wipeDisks('nvme0n1');
});
await createGroup();
await ssh('vgcreate -qy fast-nvme /dev/nvme0n1');
await installProvisioner({ provisioner: { volumeGroups: [GROUP, 'fast-nvme', 'absent'] } });

await t.test('a claim deleted while its volume is being zeroed leaves nothing', async (t) => {
  await apply(claim('brief', `${2 * DISK_MIB}Mi`, { placed: true }));
  t.match(await waitForEvent((await get('pvc', 'brief')).metadata.uid, 'Provisioning'), 'on vdb and vdc');
  await kubectl(['delete', 'pvc', 'brief']);
  await waitFor('the clean-up', async () => Object.keys(await logicalVolumes()).length === 0);
  t.same((await get('pv', '-l', 'ioqos/node')).items, []);
});

await t.test("a second group serves xfs, with the class's mount options", async (t) => {
  await apply(xfsClass, claim('small', '8Mi', demanding), claim('xfs', '300Mi', { spec: { storageClassName: 'xfs' } }));
  await startPods(user);
  t.match(await execInPod(user, 'grep " /xfs " /proc/mounts'), / xfs \S*noatime/);
  await execInPod(user, 'echo one >/small/file; echo two >/xfs/file; sync');
  await remove(user);
});

await t.test('after a reboot that renames the disks and activates nothing, data and layout are intact', async (t) => {
  const small = await waitForVolume('small');
  // What an earlier agent has published about the two disks decides which comes first.
  const before = (await logicalVolumes())[small];
  t.equal(before.length, 1);
  const swapped = before[0] === 'vdb' ? 'vdc' : 'vdb';
  await ssh(`vgchange -q --setautoactivation n ${GROUP}`);
  await rebootGuest({ swapDisks: true });
  await startPods(user);
  t.equal(await execInPod(user, 'cat /small/file /xfs/file'), 'one\ntwo');

  await apply(claim('next', '8Mi', demanding));
  const next = await waitForVolume('next');
  t.has(await logicalVolumes(), { [small]: [swapped], [next]: before });
});
