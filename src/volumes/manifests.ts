import { claimsOf, type ManifestClaim } from '../input/claims.js';
import {
  claimObjectOf,
  defaultClassName,
  defaultPriorityClass,
  objectsOfKind,
  workloadsOf,
  type ManifestWorkload,
} from '../input/declarers.js';
import type { Manifest } from '../input/manifests.js';
import { valueAt } from '../input/schema.js';
import type { ClaimOptions } from '../lib/demand/claim-annotations.js';
import type { Declaration } from '../lib/demand/declaration.js';
import type { DemandSources } from '../lib/demand/model.js';
import type { IoRate } from '../lib/disk/io.js';
import type { KubeObject, Pod } from '../lib/objects.js';
import { provisionedSpeed } from '../lib/provisioned/speed.js';
import { quantityBytes } from '../lib/quantity.js';
import { withClassKeys } from './priority-class.js';
import { claimObjects, SourceReader, type ClassLookup } from './sources.js';

/** One workload's use of a claim, or of its root disk. */
export interface ManifestUse {
  /** Undefined for a claim that nothing in the files mounts. */
  workload: ManifestWorkload | undefined;
  sources: DemandSources;
}

export interface ManifestSources {
  /** Each claim has at least one use. */
  claims: { claim: ManifestClaim; uses: ManifestUse[]; provisioned: IoRate | undefined }[];
  rootDisks: (ManifestUse & { workload: ManifestWorkload })[];
  /** Every class and Namespace, used or not. */
  defaults: Declaration[];
}

/** Joins the objects in users' files as the agent joins those of a cluster. */
export function manifestSources(
  manifests: readonly Manifest[],
  namespace: string,
  options: ClaimOptions,
): ManifestSources {
  const reader = new SourceReader(options);
  const byKind = {
    StorageClass: objectsOfKind(manifests, 'StorageClass'),
    VolumeAttributesClass: objectsOfKind(manifests, 'VolumeAttributesClass'),
    PriorityClass: objectsOfKind(manifests, 'PriorityClass'),
    Namespace: objectsOfKind(manifests, 'Namespace'),
  };
  const classes: ClassLookup = {
    storageClass: (name) => byKind.StorageClass.get(name),
    attributesClass: (name) => byKind.VolumeAttributesClass.get(name),
  };
  const defaultClass = defaultClassName(byKind.StorageClass);
  const globalDefault = defaultPriorityClass(manifests);
  const priorityClassOf = ({ spec }: Pod): KubeObject | undefined =>
    byKind.PriorityClass.get(spec?.priorityClassName || (globalDefault ?? ''));
  const sourcesOf = (pod: Pod | undefined, namespaceName: string): DemandSources =>
    reader.workload(pod, byKind.Namespace.get(namespaceName), pod && priorityClassOf(pod));
  const workloads = workloadsOf(manifests, namespace).map((workload) => ({
    ...workload,
    pod: withClassKeys(workload.pod, priorityClassOf(workload.pod)),
  }));
  /** By their manifest, for the claims of their own templates, and by `namespace/name` of each claim that they name. */
  const users = new Map<Manifest | string, ManifestWorkload[]>();
  for (const workload of workloads) {
    const named = workload.claimNames.map((name) => `${workload.pod.metadata.namespace}/${name}`);
    for (const key of [workload.manifest, ...named]) users.set(key, [...(users.get(key) ?? []), workload]);
  }

  const claims = claimsOf(manifests, namespace).map((claim) => {
    const objects = claimObjects(claimObjectOf(claim, defaultClass), undefined, classes);
    const volumes = [reader.volume(objects)];
    const size = valueAt(claim.manifest.object, [...claim.path, 'spec', 'resources', 'requests', 'storage']);
    const { storageClass, attributesClasses: [attributesClass] = [] } = objects;
    const provisioned = provisionedSpeed({ storageClass, attributesClass }, quantityBytes(size));
    const mounting = users.get(claim.manifest) ?? users.get(`${claim.namespace}/${claim.name}`) ?? [undefined];
    const uses = mounting.map((workload) => ({
      workload,
      sources: { ...sourcesOf(workload?.pod, claim.namespace), volumes },
    }));
    return { claim, uses, provisioned };
  });
  const rootDisks = workloads.map((workload) => ({
    workload,
    sources: sourcesOf(workload.pod, workload.pod.metadata.namespace ?? ''),
  }));
  const defaults = (['StorageClass', 'VolumeAttributesClass', 'PriorityClass', 'Namespace'] as const).flatMap((kind) =>
    [...byKind[kind].values()].map((object) => reader.read(kind, object)),
  );
  return { claims, rootDisks, defaults };
}
