import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import * as lab from '../../lab/index.js';
import { ROOT } from '../../support/cli.js';
import { flood, stageTrouble, throttle } from '../../support/trouble.js';

const { start, scene, checkEpisodes, containers } = await stageTrouble(t);

t.test('a unit of the node', (t) =>
  scene(t, {
    victimOn: 'vdb',
    kind: 'unit',
    who: 'backup.service',
    begin: () => start('backup.service', flood('/dev/vdb')),
  }),
);

t.test("an array's check", async (t) => {
  t.teardown(async () => {
    await lab.ssh('mdadm -q --stop /dev/md0');
    await lab.wipeDisks('vdb', 'vdc');
  });
  await lab.ssh(`mdadm -q --create /dev/md0 --run --level=1 --raid-devices=2 --size=1G --bitmap=none --assume-clean /dev/vdb /dev/vdc
    echo 200000 >/sys/block/md0/md/sync_speed_min`);
  const act = (action) => lab.ssh(`echo ${action} >/sys/block/md0/md/sync_action`);
  const begin = async () => (await act('check'), () => act('idle'));
  await scene(t, { victimOn: 'md0', kind: 'array-sync', who: 'md0', begin });
});

t.test('fstrim', async (t) => {
  // The emulator's disks discard in no time. This one takes each request in turn, and lets discards queue up.
  t.teardown(() => lab.ssh('umount /mnt/nullb0; udevadm settle; modprobe -r null_blk'));
  await lab.ssh(`modprobe null_blk gb=8 memory_backed=1 discard=1 irqmode=2 completion_nsec=2000000 hw_queue_depth=1
    cd /sys/block/nullb0/queue; echo mq-deadline >scheduler; echo 128 >nr_requests; echo 262144 >discard_max_bytes
    echo 0 >iosched/read_expire; echo 0 >iosched/write_expire; echo 1 >iosched/fifo_batch; echo 0 >wbt_lat_usec`);
  const mount = await lab.mountDisk('nullb0', '8G');
  await lab.waitFor('the new disk', async () => (await lab.agentMetrics()).includes('device="nullb0"'));
  const begin = () => start('trim.service', `fstrim ${mount}`);
  await scene(t, { victimOn: 'nullb0', kind: 'discards', who: 'trim.service', begin });
});

t.test('on a slow root disk', async (t) => {
  const [folder, archive] = [t.testdir(), join(lab.LAB_SHARE, 'large-image.tar')];
  writeFileSync(join(folder, 'data'), randomBytes(40 * 2 ** 20));
  await lab.run('bash', [
    '-c',
    '"$0" image localhost/large:lab "$1" [] >"$2"',
    join(ROOT, 'test/lab/lab'),
    folder,
    archive,
  ]);
  const ratio = await lab.ssh('sysctl -n vm.dirty_background_ratio; sysctl -q vm.dirty_background_bytes=4000000; sync');
  t.teardown(async () => {
    rmSync(archive);
    await throttle('a', {});
    await lab.ssh(`sysctl -q vm.dirty_background_ratio=${ratio}; ctr -n k8s.io images rm localhost/large:lab`);
  });
  const slowly = (begin) => async () => {
    await throttle('a', { iops: 500, bps: 2_000_000 });
    const stop = await begin();
    return async () => (await throttle('a', {}), await stop(), lab.ssh('sync'));
  };

  const unpack = slowly(() => start('import.service', 'ctr -n k8s.io images import /host/large-image.tar'));
  await scene(t, { victimOn: 'vda', kind: 'image-pull', who: '', begin: unpack, isBuffered: true });

  const log = `/proc/$(head -1 ${containers['hog']}/cgroup.procs)/fd/1`;
  const shout = slowly(() => start('hog', `yes $(printf %08000d 0) >${log}`));
  await scene(t, { victimOn: 'vda', kind: 'log-flood', who: 'default/hog', begin: shout, isBuffered: true });
});

t.test('each is in an episode', (t) => checkEpisodes(t, ['unit', 'array-sync', 'discards', 'image-pull', 'log-flood']));
