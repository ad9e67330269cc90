import { join } from 'node:path';
import { deviceNumber, run, ssh, wipeDisks } from '../../test/lab/index.js';
import { LAB_DIR, LAB_SCRIPT } from '../../test/lab/paths.js';

/** With `writeIops`, reads and writes have a ceiling each. */
export type Speed = { iops: number; mibPerSecond: number; writeIops?: number };

/** The emulator holds a disk to its speed, which a `pair` shares. Those of `NULL_DISKS` have none. */
export type DiskSpec =
  { kind: keyof typeof STACKS | 'root' | 'pair'; speed: Speed } | { kind: keyof typeof NULL_DISKS; speed?: undefined };

export type Disk = {
  /** The raw disk's name and `MAJ:MIN`. */
  name: string;
  number: string;
  /** Makes a pod's volume, and gives its path on the node. The root disk has emptyDirs instead. */
  volumePath?: (pod: string) => Promise<string>;
  isBlock?: boolean;
  /** The other disk of a pair. */
  second?: Disk;
  setSpeed: (speed: Speed | undefined) => Promise<unknown>;
  remove: () => Promise<unknown>;
};

const LAB_SPEED = { iops: 500, mibPerSecond: 8192000 / 2 ** 20 };
const LARGEST_REQUEST = '/sys/block/vdb/queue/max_sectors_kb';
export const MOUNT = '/mnt/bench';

function throttle(drive: string, speed: Speed | undefined, group = drive) {
  const [iops, bps] = [speed?.iops ?? 0, (speed?.mibPerSecond ?? 0) * 2 ** 20];
  const limits = speed?.writeIops
    ? { iops_rd: iops, iops_wr: speed.writeIops, bps_rd: bps, bps_wr: bps }
    : { iops, bps };
  const command = { device: drive, group, iops: 0, bps: 0, iops_rd: 0, iops_wr: 0, bps_rd: 0, bps_wr: 0, ...limits };
  const script = join(LAB_SCRIPT, '../qmp.mjs');
  return run('node', [script, join(LAB_DIR, 'run/qmp'), 'block_set_io_throttle', JSON.stringify(command)]);
}

type Stack = { device: string; create?: string; remove?: string };

/** What lies between vdb and the filesystem. */
const STACKS = {
  bucket: { device: '/dev/vdb' },
  // Cloud volumes and many NVMe disks take no larger requests than this.
  split: {
    device: '/dev/vdb',
    create: `cp ${LARGEST_REQUEST} /run/bench-largest-request; echo 128 >${LARGEST_REQUEST}`,
    remove: `cat /run/bench-largest-request >${LARGEST_REQUEST}`,
  },
  lvm: { device: '/dev/bench/data', create: 'vgcreate -q bench /dev/vdb; lvcreate -qy -n data -l 100%FREE bench' },
  // A real cipher would keep the emulated CPU busy. Requests take the same way without one.
  crypt: {
    device: '/dev/mapper/bench',
    create: 'cryptsetup open -q --type plain --cipher null --key-size 128 --key-file /dev/zero /dev/vdb bench',
    remove: `umount ${MOUNT}; cryptsetup close bench`,
  },
};

async function dataDisk({ device, create, remove }: Stack, drive = 'b', mount = MOUNT): Promise<Disk> {
  const name = `vd${drive}`;
  await throttle(drive, undefined);
  if (create) await ssh(create);
  // The emulator merges adjacent requests, so random reads need a large file to feel the throttle.
  await ssh(`mkfs.ext4 -qF -N 65536 -E nodiscard,lazy_itable_init=0 ${device}; mkdir -p ${mount}; mount ${device} ${mount}
    dd if=/dev/zero of=${mount}/file bs=8M count=128 oflag=direct status=none`);
  return {
    name,
    number: await deviceNumber(name),
    volumePath: (pod) => ssh(`cd ${mount}; rm -rf ${pod}; mkdir -m777 ${pod}; ln file ${pod}; echo ${mount}/${pod}`),
    setSpeed: (speed) => throttle(drive, speed),
    async remove() {
      if (remove) await ssh(remove);
      await wipeDisks(name);
      await throttle(drive, LAB_SPEED);
    },
  };
}

/** Two disks under one ceiling, as a cloud machine's volumes are. */
async function pair(): Promise<Disk> {
  const [first, second] = await Promise.all([
    dataDisk(STACKS.bucket),
    dataDisk({ device: '/dev/vdc' }, 'c', `${MOUNT}-2`),
  ]);
  return {
    ...first,
    second,
    async setSpeed(speed) {
      for (const drive of ['b', 'c']) await throttle(drive, speed, 'pair');
    },
    async remove() {
      await first.remove();
      await second.remove();
    },
  };
}

/** How many requests each works on at once, and how long one takes. */
const NULL_DISKS = { plain: { depth: 1, ms: 2 }, distant: { depth: 128, ms: 40 } };

async function nullDisk({ depth, ms }: { depth: number; ms: number }): Promise<Disk> {
  const config = '/sys/kernel/config/nullb/nullb9';
  await ssh(`[ -d /sys/kernel/config/nullb ] || modprobe null_blk nr_devices=0
    mkdir ${config}; cd ${config}
    echo 4096 >size; echo 2 >irqmode; echo ${ms * 1e6} >completion_nsec; echo ${depth} >hw_queue_depth; echo 1 >power
    cd /sys/block/nullb9/queue
    echo mq-deadline >scheduler; echo 128 >nr_requests; echo 0 >iosched/read_expire; echo 1 >iosched/fifo_batch`);
  return {
    name: 'nullb9',
    number: await deviceNumber('nullb9'),
    volumePath: async () => '/dev/nullb9',
    isBlock: true,
    setSpeed: async () => {},
    remove: () => ssh(`echo 0 >${config}/power; rmdir ${config}; udevadm settle; modprobe -r null_blk`),
  };
}

/** The disk, ready for pods and at full speed. */
export async function prepareDisk({ kind }: DiskSpec): Promise<Disk> {
  if (kind === 'plain' || kind === 'distant') return nullDisk(NULL_DISKS[kind]);
  if (kind === 'pair') return pair();
  if (kind !== 'root') return dataDisk(STACKS[kind]);
  const setSpeed = (speed: Speed | undefined) => throttle('a', speed);
  return { name: 'vda', number: await deviceNumber('vda'), setSpeed, remove: () => setSpeed(undefined) };
}
