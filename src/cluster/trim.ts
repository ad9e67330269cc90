import { CLAIM_KEYS } from '../lib/demand/claim-annotations.js';
import { ALL_KEYS, DEMAND_KEYS, looksLikeOurKey } from '../lib/demand/keys.js';
import type {
  Claim,
  Container,
  ContainerStatus,
  KubeNode,
  ObjectMeta,
  Pod,
  PodSpec,
  PodVolume,
  StringMap,
  Volume,
  VolumeClass,
} from '../lib/objects.js';
import { isSpeedParameter } from '../lib/provisioned/speed.js';
import { closestWord } from '../lib/demand/spelling.js';

/* Objects are cut down to the fields that ioqos reads. That saves memory, and keeps secrets out of snapshots. */

const MAX_KNOWN_KEYS = 64;
const MAX_NEAR_MISSES = 16;
const MAX_VALUE_LENGTH = 128;
const POD_KEYS = [
  ...ALL_KEYS,
  'kubernetes.io/config.hash',
  'kubernetes.io/config.mirror',
  'kubernetes.io/config.source',
];

/** The annotations that ioqos knows, and a bounded number of near misses to warn about. */
function relevant(
  annotations: StringMap = {},
  isKnown: (key: string) => boolean,
  isNear: (key: string) => boolean,
): StringMap {
  const keys = Object.keys(annotations);
  const kept = keys.filter(isKnown).slice(0, MAX_KNOWN_KEYS);
  const near = keys.slice(0, 256).filter((key) => !isKnown(key) && isNear(key));
  kept.push(...near.slice(0, MAX_NEAR_MISSES));
  return Object.fromEntries(kept.map((key) => [key, (annotations[key] ?? '').slice(0, MAX_VALUE_LENGTH)]));
}

/** One of our keys among the labels is kept to be warned about. The hash tells a Deployment's name from its ReplicaSet's. */
function labelsOf({ labels = {} }: ObjectMeta): Pick<ObjectMeta, 'labels'> {
  const kept = Object.entries(labels).filter(([key]) => key === 'pod-template-hash' || ALL_KEYS.includes(key));
  return kept.length > 0 ? { labels: Object.fromEntries(kept) } : {};
}

function identity({ name, namespace, uid }: ObjectMeta): ObjectMeta {
  return { name, namespace, uid };
}

const container = ({ name, resources, restartPolicy }: Container): Container => ({ name, resources, restartPolicy });

function status(full: ContainerStatus): ContainerStatus {
  const { name, containerID, resources, allocatedResources, restartCount, state } = full;
  const { running, terminated, waiting } = state ?? {};
  const kept = { name, containerID, resources, allocatedResources, restartCount };
  if (waiting) return { ...kept, image: full.image, state: { waiting: { reason: waiting.reason } } };
  return { ...kept, state: running ? { running } : terminated && { terminated: { startedAt: terminated.startedAt } } };
}

function podVolumes({
  volumes,
  containers = [],
  initContainers = [],
  ephemeralContainers = [],
}: PodSpec): PodVolume[] | undefined {
  const mounts = [...containers, ...initContainers, ...ephemeralContainers].flatMap(
    ({ volumeMounts = [], volumeDevices = [] }): NonNullable<Container['volumeMounts']> => [
      ...volumeMounts,
      ...volumeDevices,
    ],
  );
  const used = new Set(mounts.map(({ name }) => name));
  const written = new Set(mounts.filter(({ readOnly }) => !readOnly).map(({ name }) => name));
  return volumes?.flatMap(({ name, emptyDir, persistentVolumeClaim, ephemeral, hostPath, ...others }): PodVolume[] => {
    const use = !used.has(name) && { unused: true as const };
    if (persistentVolumeClaim) return [{ name, persistentVolumeClaim, ...use }];
    if (ephemeral) return [{ name, ephemeral: {}, ...use }];
    if (hostPath) return [{ name, hostPath: { path: hostPath.path }, ...(!written.has(name) && { unwritten: true }) }];
    if (emptyDir) return [{ name, emptyDir }];
    return (['configMap', 'gitRepo'] as const).filter((kind) => others[kind]).map((kind) => ({ name, [kind]: {} }));
  });
}

export function trimPod({ metadata, spec = {}, status: state = {} }: Pod): Pod {
  return {
    metadata: {
      ...identity(metadata),
      creationTimestamp: metadata.creationTimestamp,
      deletionTimestamp: metadata.deletionTimestamp,
      deletionGracePeriodSeconds: metadata.deletionGracePeriodSeconds,
      ownerReferences: metadata.ownerReferences
        ?.filter(({ kind, controller }) => controller || kind === 'Node')
        .map(({ apiVersion, kind, name, uid, controller }) => ({ apiVersion, kind, name, uid, controller })),
      ...labelsOf(metadata),
      annotations: relevant(metadata.annotations, (key) => POD_KEYS.includes(key), looksLikeOurKey),
    },
    spec: {
      nodeName: spec.nodeName,
      priority: spec.priority,
      priorityClassName: spec.priorityClassName,
      resources: spec.resources,
      overhead: spec.overhead,
      containers: spec.containers?.map(container),
      initContainers: spec.initContainers?.map(container),
      volumes: podVolumes(spec),
    },
    status: {
      phase: state.phase,
      qosClass: state.qosClass,
      startTime: state.startTime,
      containerStatuses: state.containerStatuses?.map(status),
      initContainerStatuses: state.initContainerStatuses?.map(status),
    },
  };
}

export function trimClaim({ metadata, spec = {}, status: state }: Claim): Claim {
  const nameOf = (key: string): string => key.slice(key.lastIndexOf('/') + 1);
  const isNear = (key: string): boolean =>
    looksLikeOurKey(key) || /^disk[_-]/i.test(nameOf(key)) || closestWord(nameOf(key), CLAIM_KEYS) !== undefined;
  const isKnown = (key: string): boolean => DEMAND_KEYS.includes(key) || CLAIM_KEYS.includes(nameOf(key));
  const { volumeName, storageClassName, volumeAttributesClassName } = spec;
  const { currentVolumeAttributesClassName, modifyVolumeStatus: change } = state ?? {};
  return {
    metadata: {
      ...identity(metadata),
      ...labelsOf(metadata),
      annotations: relevant(metadata.annotations, isKnown, isNear),
    },
    spec: { volumeName, storageClassName, volumeAttributesClassName },
    ...((currentVolumeAttributesClassName || change) && {
      status: { currentVolumeAttributesClassName, ...(change && { modifyVolumeStatus: { status: change.status } }) },
    }),
  };
}

/** For a class of any kind, or a Namespace. */
export function trimDefaults(object: VolumeClass): VolumeClass {
  const { metadata, provisioner, driverName } = object;
  const annotations = relevant(metadata.annotations, (key) => ALL_KEYS.includes(key), looksLikeOurKey);
  const parameters = Object.entries(object.parameters ?? {}).filter(
    ([key]) => isSpeedParameter(object, key) || ALL_KEYS.includes(key),
  );
  return {
    metadata: { ...identity(metadata), ...labelsOf(metadata), annotations },
    ...(provisioner && { provisioner }),
    ...(driverName && { driverName }),
    ...(parameters.length > 0 && { parameters: Object.fromEntries(parameters) }),
  };
}

export function trimVolume({ metadata, spec = {} }: Volume): Volume {
  const { volumeMode, storageClassName, local, hostPath, csi } = spec;
  return {
    metadata: identity(metadata),
    spec: {
      volumeMode,
      storageClassName,
      local,
      hostPath,
      csi: csi && { driver: csi.driver, volumeHandle: csi.volumeHandle },
    },
  };
}

export const DISKS_KEY = 'ioqos/disks';

/** Whether a Node annotation is one that the agent publishes, under any prefix. */
function isAgentAnnotation(key: string): boolean {
  return key === DISKS_KEY || key.endsWith('/disk_io.kubernetes.io.csi.local');
}

export function trimNode({ metadata, status: state = {} }: KubeNode): KubeNode {
  const annotations = Object.fromEntries(
    Object.entries(metadata.annotations ?? {}).filter(([key]) => isAgentAnnotation(key)),
  );
  const { capacity, allocatable, addresses, daemonEndpoints } = state;
  return {
    metadata: { ...identity(metadata), labels: metadata.labels, annotations },
    status: { capacity, allocatable, addresses, daemonEndpoints },
  };
}
