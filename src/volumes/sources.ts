import type { ClaimOptions } from '../lib/demand/claim-annotations.js';
import {
  readDeclaration,
  type Declaration,
  type DeclaringKind,
  type DeclaringObject,
  type DemandProblem,
} from '../lib/demand/declaration.js';
import { objectLabel, type DemandSources, type VolumeSources } from '../lib/demand/model.js';
import type { Claim, KubeObject, Volume } from '../lib/objects.js';
import { attributesClassNamesOf, storageClassNameOf } from './classes.js';

/** The cluster-wide objects that can carry defaults, by name. */
export interface ClassLookup {
  storageClass(name: string): KubeObject | undefined;
  attributesClass(name: string): KubeObject | undefined;
}

/** A claim, with the classes that it has. */
export interface ClaimObjects {
  claim: Claim;
  attributesClasses?: KubeObject[] | undefined;
  storageClass?: KubeObject | undefined;
}

export function claimObjects(claim: Claim, volume: Volume | undefined, classes: ClassLookup): ClaimObjects {
  const className = storageClassNameOf(claim, volume);
  return {
    claim,
    attributesClasses: attributesClassNamesOf(claim).flatMap((name) => classes.attributesClass(name) ?? []),
    storageClass: className === undefined ? undefined : classes.storageClass(className),
  };
}

/** Every declaration among the sources, once each. */
export function declarationsIn({ pod, priorityClass, namespace, volumes = [] }: DemandSources): Declaration[] {
  const all = [...volumes.flatMap(({ claim, classes = [] }) => [claim, ...classes]), pod, priorityClass, namespace];
  return [...new Set(all.filter((declaration) => declaration !== undefined))];
}

/** Whether it says anything that could change a demand. */
export function speaks(declaration: Declaration | undefined): boolean {
  return declaration !== undefined && Object.keys(declaration.fields).length + declaration.unreadableLimits.length > 0;
}

/** Kustomize copies a key to every object. One that belongs on a pod is no mistake elsewhere, if one of `pods` has it. */
export function isSpareCopy({ podKey, object }: DemandProblem, pods: readonly { pod: KubeObject }[]): boolean {
  if (podKey === undefined) return false;
  const namespace = object.kind === 'Namespace' ? object.name : object.namespace;
  return pods.some(
    ({ pod: { metadata } }) =>
      metadata.annotations?.[podKey] !== undefined && (namespace === undefined || namespace === metadata.namespace),
  );
}

/** A problem as one message, which names its object unless that is `subject`. */
export function problemText({ object, cause, remedy }: DemandProblem, subject?: DeclaringObject): string {
  return `${object === subject ? '' : `${objectLabel(object)}: `}${cause}; ${remedy}`;
}

/** Turns objects into the resolver's sources under one config. A watch replaces an object that changes, so each is read once. */
export class SourceReader {
  private readonly declarations = new WeakMap<KubeObject, Declaration>();

  constructor(private readonly options: ClaimOptions) {}

  volume({ claim, attributesClasses = [], storageClass }: ClaimObjects): VolumeSources {
    const classes = attributesClasses.map((each) => this.read('VolumeAttributesClass', each));
    if (storageClass) classes.push(this.read('StorageClass', storageClass));
    return { claim: this.read('PersistentVolumeClaim', claim), classes };
  }

  /** What speaks of every disk that a pod uses. A claim may have no pod yet. */
  workload(
    pod: KubeObject | undefined,
    namespace: KubeObject | undefined,
    priorityClass?: KubeObject,
  ): Omit<DemandSources, 'volumes'> {
    return {
      pod: pod && this.read('Pod', pod),
      priorityClass: priorityClass && this.read('PriorityClass', priorityClass),
      namespace: namespace && this.read('Namespace', namespace),
    };
  }

  read(kind: DeclaringKind, object: KubeObject): Declaration {
    let declaration = this.declarations.get(object);
    if (!declaration) this.declarations.set(object, (declaration = readDeclaration(kind, object, this.options)));
    return declaration;
  }
}
