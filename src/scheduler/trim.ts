/** Cuts watched objects down to what scheduling reads. An update that changes none of it then costs nothing more. */
import { CLAIM_KEYS } from '../lib/demand/claim-annotations.js';
import { DEMAND_KEYS } from '../lib/demand/keys.js';
import {
  isFinished,
  type Claim,
  type KubeNode,
  type KubeObject,
  type Pod,
  type PodVolume,
  type StorageClass,
  type StringMap,
  type Volume,
} from '../lib/objects.js';
import { SKIP_ANNOTATION } from '../lib/sharing/root-cap.js';
import {
  DISKS_ANNOTATION,
  DISKS_BEHIND_ANNOTATION,
  ioTotalAnnotation,
  SPACE_ANNOTATION,
} from '../lib/scheduling/index.js';
import { BETA_CLASS_ANNOTATION } from '../volumes/classes.js';
import {
  PROVISIONED_BY_ANNOTATION,
  SELECTED_NODE_ANNOTATION,
  VOLUME_GROUP_ANNOTATION,
} from '../volumes/provisioning-keys.js';
import { COMPONENT_LABEL, MIRROR_ANNOTATION, NAME_LABEL } from './pools.js';

function pick(map: StringMap | undefined, wanted: (key: string) => boolean): StringMap | undefined {
  let kept: StringMap | undefined;
  for (const key in map) if (wanted(key)) (kept ??= {})[key] = map[key] ?? '';
  return kept;
}

const isDemandKey = (key: string): boolean => DEMAND_KEYS.includes(key);

/** Any prefix is kept, so that a reloaded config needs no new list. */
export function trimNode({ metadata: { name, uid, labels, annotations } }: KubeNode): KubeNode {
  const published = (key: string): boolean =>
    key === DISKS_ANNOTATION || key === SPACE_ANNOTATION || key.endsWith(ioTotalAnnotation(''));
  return { metadata: { name, uid, labels, annotations: pick(annotations, published) } };
}

function trimPodVolume({ name, emptyDir, persistentVolumeClaim, ephemeral }: PodVolume): PodVolume[] {
  if (persistentVolumeClaim) return [{ name, persistentVolumeClaim }];
  if (ephemeral) return [{ name, ephemeral: {} }];
  return emptyDir?.sizeLimit === undefined ? [] : [{ name, emptyDir }];
}

export function trimPod(pod: Pod): Pod {
  const {
    metadata: { name, namespace, uid, labels, annotations },
    spec,
    status,
  } = pod;
  return {
    metadata: {
      name,
      namespace,
      uid,
      labels:
        labels?.[NAME_LABEL] === 'ioqos'
          ? pick(labels, (key) => key === NAME_LABEL || key === COMPONENT_LABEL)
          : undefined,
      annotations: pick(annotations, (key) => key === SKIP_ANNOTATION || key === MIRROR_ANNOTATION || isDemandKey(key)),
    },
    spec: {
      nodeName: spec?.nodeName,
      priorityClassName: spec?.priorityClassName,
      volumes: spec?.volumes?.flatMap(trimPodVolume),
    },
    status: isFinished(pod) ? { phase: status?.phase } : undefined,
  };
}

export function trimClaim({ metadata: { name, namespace, uid, annotations }, spec, status }: Claim): Claim {
  const { currentVolumeAttributesClassName } = status ?? {};
  const wanted = (key: string): boolean =>
    key === SELECTED_NODE_ANNOTATION ||
    key === BETA_CLASS_ANNOTATION ||
    isDemandKey(key) ||
    CLAIM_KEYS.includes(key.slice(key.lastIndexOf('/') + 1));
  return {
    metadata: { name, namespace, uid, annotations: pick(annotations, wanted) },
    spec: {
      volumeName: spec?.volumeName,
      storageClassName: spec?.storageClassName,
      volumeAttributesClassName: spec?.volumeAttributesClassName,
      resources: { requests: spec?.resources?.requests },
    },
    status: currentVolumeAttributesClassName ? { currentVolumeAttributesClassName } : undefined,
  };
}

export function trimVolume({ metadata: { name, uid, annotations }, spec = {} }: Volume): Volume {
  const { capacity, storageClassName, claimRef, local, hostPath, csi, nodeAffinity } = spec;
  const wanted = [DISKS_BEHIND_ANNOTATION, PROVISIONED_BY_ANNOTATION, VOLUME_GROUP_ANNOTATION];
  return {
    metadata: { name, uid, annotations: pick(annotations, (key) => wanted.includes(key)) },
    spec: {
      capacity,
      storageClassName,
      claimRef: claimRef && { namespace: claimRef.namespace, name: claimRef.name, uid: claimRef.uid },
      local,
      hostPath,
      csi: csi && { driver: csi.driver, volumeHandle: csi.volumeHandle },
      nodeAffinity,
    },
  };
}

/** For a VolumeAttributesClass or a Namespace. */
export function trimDefaults({ metadata: { name, uid, annotations } }: KubeObject): KubeObject {
  return { metadata: { name, uid, annotations: pick(annotations, isDemandKey) } };
}

export function trimPriorityClass({ metadata: { name, uid, annotations } }: KubeObject): KubeObject {
  return {
    metadata: { name, uid, annotations: pick(annotations, (key) => key === SKIP_ANNOTATION || isDemandKey(key)) },
  };
}

export function trimStorageClass(storageClass: StorageClass): StorageClass {
  const { provisioner, parameters } = storageClass;
  return { ...trimDefaults(storageClass), provisioner, parameters };
}
