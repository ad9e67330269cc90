/* What the container runtime suffers and causes on the root disk: containers' exits, and an image's import. */
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as lab from '../../../test/lab/index.js';
import { load, SHARED, type Rig } from '../rig.js';
import { alone, besideVictim } from './benefit.js';
import { figuresOf, JOBS, killAll } from './loads.js';
import type { Scene } from './scene.js';
import { mark, pause, playTimeline, type Step } from './timeline.js';

const FLOOD = 'while :; do dd if=/dev/zero of=/data/big bs=1M count=1536 conv=notrunc 2>/dev/null; done';

/** Times a step that begins 10 s into a flood of the page cache. */
async function duringFlood(rig: Rig, step: Step) {
  const marks = await playTimeline(rig, [
    load.start('hog-1', FLOOD),
    pause(5),
    mark('flooding'),
    pause(5),
    mark('from'),
    step,
    mark('to'),
    () => rig.disk.setSpeed(undefined),
    killAll('hog-1'),
    load.start('hog-1', 'rm /data/big; sync'),
    load.wait('hog-1'),
  ]);
  return {
    exitSeconds: marks.secondsBetween(),
    writerMibPerSecond: marks.rates('flooding', 'to')['hog-1'].mibPerSecond,
    // A cgroup counts a write when it is queued, which may be long before the disk does it.
    diskMibPerSecond: marks.rates('flooding', 'to').disk.mibPerSecond,
  };
}

const flooded = {
  disk: { kind: 'root', speed: { iops: 3000, mibPerSecond: 125 } } as const,
  members: [{ name: 'hog-1' }],
};
const OVERLAY = '/var/tmp/bench-overlay';

const unmount: Scene = {
  ...flooded,
  name: 'unmount',
  async play(rig) {
    await lab.ssh(`mkdir -p ${OVERLAY}/{lower,upper,work,merged}; cd ${OVERLAY}
      mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged; echo text >merged/file`);
    return duringFlood(rig, `umount ${OVERLAY}/merged`).finally(() =>
      lab.trySsh(`umount ${OVERLAY}/merged; rm -r ${OVERLAY}`),
    );
  },
  checks: [{ figure: 'exitSeconds', against: 'none', atMost: 1.3 }],
};

const podExit: Scene = {
  ...flooded,
  name: 'pod-exit',
  async play(rig) {
    const leaving = lab.pod('leaving');
    await lab.startPods(leaving);
    return duringFlood(rig, () => lab.remove(leaving)).finally(() => lab.remove(leaving));
  },
  checks: [
    { figure: 'exitSeconds', against: 'none', atMost: 0.25 },
    { figure: 'writerMibPerSecond', against: 'none', atLeast: 0.85 },
  ],
};

const [IMAGE, ARCHIVE, IMAGE_MIB] = ['localhost/large:lab', '/dev/shm/bench-image.tar', 128];

// The runtime also names an image by its ID, and keeps the layers for as long as any name is left.
const REMOVE_IMAGE = `images=$(ctr -n k8s.io images ls); digest=$(awk '$1 == "${IMAGE}" { print $3 }' <<<"$images")
  awk -v digest="$digest" '$3 == digest { print $1 }' <<<"$images" | xargs -r ctr -n k8s.io images rm --sync; sync`;

/** The archive lies in the node's memory, as a download would. */
async function prepareArchive() {
  const folder = mkdtempSync(join(tmpdir(), 'ioqos-image-'));
  const shared = join(lab.LAB_SHARE, 'bench-image.tar');
  try {
    for (let file = 0; file < IMAGE_MIB; file++) writeFileSync(join(folder, `file-${file}`), randomBytes(2 ** 20));
    await lab.run('bash', ['-c', '"$0" image "$1" "$2" [] >"$3"', lab.LAB_SCRIPT, IMAGE, folder, shared]);
    await lab.ssh(`cp /host/bench-image.tar ${ARCHIVE}`);
  } finally {
    for (const path of [folder, shared]) rmSync(path, { recursive: true, force: true });
  }
  return () => lab.ssh(`rm ${ARCHIVE}`);
}

const imageImport: Scene = {
  name: 'image-import',
  // Slow enough that the disk limits the import, and not the emulated CPU that checks its digest.
  disk: { kind: 'root', speed: { iops: 750, mibPerSecond: 20 } },
  members: [{ name: 'victim' }],
  prepare: prepareArchive,
  alone: alone('committer'),
  async play(rig) {
    const newcomer = lab.pod('newcomer', {
      command: ': >/bench/started; sleep infinity',
      volumes: { bench: { hostPath: { path: SHARED } } },
    });
    try {
      const marks = await besideVictim(rig, JOBS.committer, [
        `rm -f ${SHARED}/started`,
        mark('from'),
        `(ctr -n k8s.io images import ${ARCHIVE} >/dev/null; echo $EPOCHREALTIME >${SHARED}/imported) &`,
        pause(4),
        mark('created'),
        () => lab.apply(newcomer),
        `until [ -e ${SHARED}/started ]; do ${pause(0.1)}; done`,
        mark('started'),
        'wait $!',
        mark('to'),
      ]);
      return {
        ...(await figuresOf('victim', marks)),
        importSeconds: Number(await lab.ssh(`cat ${SHARED}/imported`)) - marks.secondsAt('from'),
        containerStartSeconds: marks.secondsBetween('created', 'started'),
      };
    } finally {
      await rig.disk.setSpeed(undefined);
      await Promise.all([lab.remove(newcomer), lab.ssh(REMOVE_IMAGE)]);
    }
  },
  checks: [],
};

export const RUNTIME: Scene[] = [
  unmount,
  podExit,
  // At 125 MiB/s the emulated CPU cannot both feed the disk and delete a pod, unless a backlog feeds it.
  { ...podExit, name: 'pod-exit-slow', disk: { kind: 'root', speed: { iops: 3000, mibPerSecond: 50 } } },
  imageImport,
  {
    ...imageImport,
    name: 'image-import-units',
    baselineOf: imageImport.name,
    config: { protection: { units: ['containerd.service'] } },
  },
];
