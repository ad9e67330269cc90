import fc from 'fast-check';
import t from 'tap';
import { pathBacking, readStorage } from '../../src/host/backing.js';
import { cgroupSupport, findKubepods, readPodTree } from '../../src/host/cgroups.js';
import { CONTROL_FILES, controlValues } from '../../src/host/control-files.js';
import { parseIoStat } from '../../src/host/io-stat.js';
import { parseMountinfo } from '../../src/host/mountinfo.js';
import { readBlockLayer } from '../../src/host/block-layer.js';
import { findRootFolders } from '../../src/host/root-folders.js';
import { readRecording, recordedHost } from '../../src/replay/recording.js';
import { LAB_NODE } from '../support/node.js';

const recording = readRecording(LAB_NODE);
const hostWith = (files = {}) => recordedHost({ ...recording, files: { ...recording.files, ...files } });
const mountinfo = recording.files['/proc/1/mountinfo'];
const storage = readStorage(hostWith());
const names = (numbers) =>
  numbers
    .map((number) => storage.devices.find((device) => device.number === number))
    .map(({ mapperName, name }) => mapperName ?? name);

t.test('folders resolve through partitions, dm-crypt, md, LVM, btrfs and overlayfs', async (t) => {
  const container = storage.mounts.find(({ fsType }) => fsType === 'overlay').mountPoint;
  const cases = {
    '/var/lib/kubelet': [['vda'], ['vda']],
    '/mnt/vdb/../vault/x': [['vault'], ['nvme0n1']],
    '/mnt/vaultish': [['vda'], ['vda']],
    '/mnt/pool/a': [['sda'], ['sda']],
    '/dev/data/search-index': [['data-search--index'], ['vdc']],
    [`${container}/tmp`]: [['vda'], ['vda']],
    '/run/x': [[], []],
  };
  for (const [path, expected] of Object.entries(cases))
    t.same([pathBacking(storage, path).top, pathBacking(storage, path).disks].map(names), expected, path);
  t.same(names(pathBacking(storage, '/mnt/vault').stack), ['vault', 'md0', 'nvme0n1']);
  t.same(
    names(pathBacking({ ...storage, btrfs: [{ members: ['vdb', 'sda1', 'sda2'] }] }, '/mnt/pool').top),
    ['vdb', 'sda'],
    'btrfs on two disks',
  );
});

t.test('disks get their kind and a stable identity', async (t) => {
  const disks = (fs) =>
    Object.fromEntries(
      readStorage(fs)
        .devices.filter(({ isDisk }) => isDisk)
        .map(({ name, kind, id }) => [name, `${kind} ${id.split(':')[0]}`]),
    );
  t.same(disks(hostWith()), {
    nvme0n1: 'nvme wwid',
    sda: 'hdd name',
    vda: 'virtual name',
    vdb: 'virtual serial',
    vdc: 'virtual serial',
  });
  t.has(
    disks(
      hostWith({
        '/sys/block/nvme0n1/device/model': 'Amazon Elastic Block Store   \n',
        '/sys/block/sda/device/vpd_pgb1': '\0\ufffd\0<\0\0',
      }),
    ),
    {
      nvme0n1: 'virtual wwid',
      sda: 'virtual name',
    },
  );
});

t.test("the kubelet's and the runtime's folders are found wherever they are", async (t) => {
  const folders = (text, own = '') =>
    findRootFolders(readStorage(hostWith(), text), { ownMounts: parseMountinfo(own) }, undefined).map(
      ({ path, backing }) => [path, ...names(backing.top)],
    );
  t.same(folders(mountinfo, recording.files['/proc/self/mountinfo']), [
    ['/var/lib/kubelet', 'vda'],
    ['/var/lib/containerd', 'vda'],
  ]);
  const moved = mountinfo
    .replaceAll('/var/lib/kubelet', '/mnt/vdb/my\\040kubelet')
    .replaceAll('/var/lib/containerd', '/mnt/vault/k3s');
  t.same(folders(moved), [
    ['/mnt/vdb/my kubelet', 'vdb'],
    ['/mnt/vault/k3s', 'vault'],
  ]);
  const linked =
    '9 1 254:16 /containerd/io.containerd.grpc.v1.cri/sandboxes/a/hostname /etc/hostname ro - ext4 /dev/vdb rw';
  t.same(folders(mountinfo, linked)[1], ['/var/lib/containerd', 'vdb'], 'a link to another disk');
  const id = 'a'.repeat(64);
  const crio = `26 1 254:1 / / rw - ext4 /dev/vda1 rw\n9 26 254:16 / /s rw - xfs /dev/vdb rw\n9 26 0:9 / /s/overlay/${id}/merged rw - overlay overlay rw,upperdir=/s/overlay/${id}/diff`;
  t.same(folders(crio)[1], ['/s', 'vdb']);
});

t.test('pod cgroups are found under both drivers and custom roots, but not inside containers', async (t) => {
  const tree = (...cgroups) => {
    const folders = cgroups.flatMap((cgroup) =>
      cgroup.split('/').map((_, depth, steps) => ['/sys/fs/cgroup', ...steps.slice(0, depth + 1)].join('/')),
    );
    const fs = recordedHost({ folders, files: {} });
    return findKubepods(fs)
      .flatMap((kubepods) => readPodTree(fs, kubepods).pods)
      .map(({ uid, qosClass }) => `${qosClass} ${uid}`);
  };
  t.same(tree('kubepods/poda-1', 'kubepods/burstable/podb-2/abc'), ['Guaranteed a-1', 'Burstable b-2']);
  t.same(tree('my/root/kubepods/besteffort/podc'), ['BestEffort c']);
  t.same(
    tree(
      'kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice/kubelet-kubepods-burstable-podd_4.slice',
    ),
    ['Burstable d-4'],
  );
  t.same(
    tree(
      'system.slice/docker-1.scope/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pode.slice',
      'kubepods/podf/kubepods/podg',
    ),
    ['Guaranteed f'],
  );
});

t.test('cgroup v1 and a missing io controller are told apart', async (t) => {
  t.equal(cgroupSupport(hostWith()), 'ok');
  t.equal(cgroupSupport(hostWith({ '/sys/fs/cgroup/cgroup.controllers': 'cpu memory\n' })), 'no-io-controller');
  t.equal(cgroupSupport(recordedHost({ folders: ['/sys/fs/cgroup/blkio'], files: {} })), 'v1');
  t.equal(cgroupSupport(recordedHost({ folders: [], files: {} })), 'not-mounted');
});

t.test('io.stat may have rows without counters, unknown devices and new keys', async (t) => {
  t.strictSame(parseIoStat('8:0 \n(unknown) rbytes=1\n252:0 254:0 rbytes=5 wios=2 later=9 cost.vrate=98.50\n'), {
    '8:0': {},
    '252:0': {},
    '254:0': { readBytes: 5, writes: 2, costRatePercent: 98.5 },
  });
});

t.test('no text makes a kernel-file parser throw or invent a number', async (t) => {
  const text = fc
    .array(
      fc.constantFrom('8:0', ' ', '\n', '-', '=', 'rbytes=', 'ctrl=auto', '12', 'max', '\\040', '/', '__proto__', 'x'),
    )
    .map((parts) => parts.join(''));
  const property = fc.property(text, (given) => {
    for (const file of CONTROL_FILES) controlValues(file, given);
    return (
      parseMountinfo(given).every(({ mountPoint }) => mountPoint !== '') &&
      Object.values(parseIoStat(given)).flatMap(Object.values).every(Number.isFinite)
    );
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 500 }));
});

t.test('cuts lapse on Linux 6.1 to 6.5 only', async (t) => {
  const releases = [
    '5.15.0-1071-azure',
    '6.1.0-28-amd64',
    '6.1.112+',
    '6.5.0-45-generic',
    '6.6.56',
    '6.12.43+deb13',
    '6.18.2-talos',
  ];
  const lapses = (release) =>
    readBlockLayer(hostWith({ '/proc/sys/kernel/osrelease': `${release}\n` }), 'vda').cutsLapse;
  t.same(releases.filter(lapses), releases.slice(1, 4));
});
