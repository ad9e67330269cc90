import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readRecording, unpackRecording } from '../../src/replay/recording.js';
import { declare, LAB_NODE } from '../../test/support/node.js';

const recording = readRecording(LAB_NODE);
const POD_FOLDER = /\/kubepods[\w-]*-pod\w+\.slice/;
const template = recording.cluster.pods.find(({ metadata }) => metadata.name === 'web');
const templateCgroup = recording.folders.find((folder) =>
  folder.endsWith(`${template.metadata.uid.replaceAll('-', '_')}.slice`),
);
const templateId = template.status.containerStatuses[0].containerID.split('//')[1];
const templateFiles = Object.entries(recording.files).filter(([path]) => path.startsWith(`${templateCgroup}/`));
const hostMounts = recording.files['/proc/1/mountinfo'].trimEnd().split('\n');
const isPodMount = (line) => /\/pods\/|\/volumeDevices\/|\/run\/(containerd|netns)\//.test(line);
const containerMount = hostMounts.find((line) => line.includes(templateId));

/** Every tenth pod has a claim that declares a need. */
export const hasClaim = (index) => index % 10 === 0;
export const CLAIM_ANNOTATIONS = declare({ iops_read: '2' });

export function podManifest(nodeName, index) {
  const name = `${nodeName}-${index}`;
  const env = Array.from({ length: 10 }, (_, at) => ({ name: `SETTING_${at}`, value: 'x'.repeat(30) }));
  const volumes = [
    { name: 'tmp', emptyDir: {} },
    ...(hasClaim(index) ? [{ name: 'data', persistentVolumeClaim: { claimName: name } }] : []),
  ];
  const containers = [
    { name: 'main', image: 'localhost/app:1', env, resources: template.spec.containers[0].resources },
  ];
  return {
    metadata: { name, namespace: 'default', labels: { app: name } },
    spec: { nodeName, containers, volumes, automountServiceAccountToken: false },
  };
}

/** A scratch copy of the recorded node, whose pods are copies of one recorded pod: its cgroups, files and mounts. */
export class BigNode {
  readonly folder = mkdtempSync(join(tmpdir(), 'ioqos-bench-'));
  readonly root = join(this.folder, 'host');
  readonly stateDir = join(this.folder, 'state');
  private readonly mounts = new Map();

  constructor() {
    const files = Object.fromEntries(Object.entries(recording.files).filter(([path]) => !POD_FOLDER.test(path)));
    unpackRecording({ folders: recording.folders.filter((folder) => !POD_FOLDER.test(folder)), files }, this.root);
    this.writeMounts();
  }

  cgroupOf(uid) {
    return this.root + templateCgroup.replace(/pod\w+\.slice$/, `pod${uid.replaceAll('-', '_')}.slice`);
  }

  /** Gives the pod's container statuses. */
  add({ metadata: { uid, name }, spec }) {
    const id = randomBytes(32).toString('hex');
    const staging = join(this.folder, uid);
    mkdirSync(staging);
    unpackRecording(
      {
        folders: [],
        files: Object.fromEntries(
          templateFiles.map(([path, text]) => [path.slice(templateCgroup.length).replace(templateId, id), text]),
        ),
      },
      staging,
    );
    renameSync(staging, this.cgroupOf(uid));
    const volumes = `/var/lib/kubelet/pods/${uid}/volumes/kubernetes.io~`;
    this.mounts.set(uid, [
      containerMount.replace(templateId, id),
      containerMount.replace(templateId, randomBytes(32).toString('hex')),
      `53 27 0:45 / ${volumes}projected/kube-api-access rw,relatime shared:95 - tmpfs tmpfs rw`,
      ...(spec.volumes.length > 1
        ? [`54 27 254:16 /${name} ${volumes}local-volume/${name} rw,relatime shared:96 - ext4 /dev/vdb rw`]
        : []),
    ]);
    return [
      {
        name: 'main',
        image: 'localhost/app:1',
        imageID: '',
        ready: true,
        restartCount: 0,
        containerID: `containerd://${id}`,
      },
    ];
  }

  remove(uid) {
    // The agent may be writing there.
    rmSync(this.cgroupOf(uid), { recursive: true, maxRetries: 5 });
    this.mounts.delete(uid);
  }

  writeMounts() {
    const path = `${this.root}/proc/1/mountinfo`;
    writeFileSync(
      `${path}.new`,
      `${[...hostMounts.filter((line) => !isPodMount(line)), ...[...this.mounts.values()].flat()].join('\n')}\n`,
    );
    renameSync(`${path}.new`, path);
  }

  dispose() {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
