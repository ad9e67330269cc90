import t from 'tap';
import * as lab from '../../lab/index.js';
import { fio, flood, stageTrouble, throttle } from '../../support/trouble.js';

const { start, scene, checkEpisodes } = await stageTrouble(t);
await throttle('b', {});
const mount = await lab.mountDisk('vdb');
await lab.ssh(`dd if=/dev/zero of=${mount}/table bs=1M count=64 oflag=direct status=none`);
await throttle('b');
t.teardown(async () => {
  await throttle('b', {});
  await lab.wipeDisks('vdb');
  await Promise.all([throttle('b'), throttle('c')]);
});
const onVdb = (t, options) => scene(t, { victimOn: 'vdb', who: 'default/hog', ...options });

t.test('a pod', (t) => onVdb(t, { kind: 'pod', begin: () => start('hog', flood('/dev/vdb')) }));

t.test('a deleted NodeIO comes back, with that cause', async (t) => {
  const causeInNodeIo = async () => (await lab.get('nio', lab.NODE_NAME)).status.episodes[0]?.cause.kind;
  await lab.waitFor('the episode', causeInNodeIo);
  await lab.kubectl(['delete', 'nio', lab.NODE_NAME, '--wait=false']);
  const deletedMs = Date.now();
  t.equal(
    await lab.waitFor('its return', causeInNodeIo, { timeoutMs: 35_000 }),
    'pod',
    `after ${Date.now() - deletedMs} ms`,
  );
});

t.test('a pod at its memory limit', async (t) => {
  // It has read its table before, as a program that thrashes has.
  const scan = (part) => `dd if=${mount}/table of=/dev/null bs=1M skip=${16 * part} count=16`;
  await throttle('b', {});
  await start('small', `cat ${mount}/table >/dev/null; touch /run/scanned`);
  await lab.waitFor('the first scan', () => lab.ssh('rm /run/scanned && echo done'));
  await throttle('b');
  const scans = [0, 1, 2, 3].map((part) => `while ${scan(part)}; do :; done &`).join(' ');
  await onVdb(t, { kind: 'memory-thrash', who: 'default/small', begin: () => start('small', `${scans} wait`) });
});

t.test('a buffered writer', async (t) => {
  async function begin() {
    const stop = await start(
      'hog',
      fio(`--filename=${mount}/dump --size=128M --rw=write --bs=1M --end_fsync=1 --fsync=128`),
    );
    return async () => (await throttle('b', {}), await stop(), await lab.ssh(`rm ${mount}/dump; sync`), throttle('b'));
  }
  await onVdb(t, { kind: 'dirty-backlog', begin, isBuffered: true });
});

t.test('the disk itself', (t) =>
  onVdb(t, { kind: 'disk', who: 'vdb', begin: async () => (await throttle('b', { iops: 10 }), () => throttle('b')) }),
);

t.test('a pod on another disk under the same ceiling', async (t) => {
  for (const device of ['b', 'c']) await throttle(device, { iops: 500, bps: 8192000, group: 'machine' });
  // The emulator serves a group's disks in turn, so a reader with one request at a time would hardly wait.
  const pace = '--ioengine=libaio --iodepth=8 --iodepth_batch=8 --thinktime=70ms --thinktime_blocks=8';
  await onVdb(t, { kind: 'shared-ceiling', pace, begin: () => start('hog', flood('/dev/vdc')) });
});

t.test('each is in an episode, and the root disk and the node are in none', async (t) => {
  const episodes = await checkEpisodes(t, ['pod', 'memory-thrash', 'dirty-backlog', 'disk', 'shared-ceiling']);
  t.same(
    episodes.filter(({ disk, cause }) => disk === 'vda' || cause.kind === 'unit'),
    [],
  );
});
