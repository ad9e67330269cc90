import { InputError } from '../base/errors.js';
import { closestWord } from '../lib/demand/spelling.js';
import { manifestName, type Manifest } from './manifests.js';
import { check, located, maybe, text, type Path } from './schema.js';

const TEMPLATE = ['spec', 'template'];
const TEMPLATE_PATHS = new Map([
  ['Pod', []],
  ...['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController', 'Job'].map(
    (kind): [string, string[]] => [kind, TEMPLATE],
  ),
  ['PodTemplate', ['template']],
  ['CronJob', ['spec', 'jobTemplate', ...TEMPLATE]],
]);

const KINDS_READ = [
  ...TEMPLATE_PATHS.keys(),
  'LimitRange',
  'PriorityClass',
  'RuntimeClass',
  'PersistentVolumeClaim',
  'StorageClass',
  'VolumeAttributesClass',
  'Namespace',
  'Node',
];
const BUILT_IN_VERSION = /^((apps|batch|extensions|scheduling\.k8s\.io|node\.k8s\.io|storage\.k8s\.io)\/)?[^/]*$/;

const apiVersion = maybe(text);

/** The object's kind, unless it is a custom resource, which may share the name of a kind and nothing else. */
export function builtInKind(manifest: Manifest): string | undefined {
  const { kind } = manifest.object;
  const owner = manifestName(manifest);
  if (!BUILT_IN_VERSION.test(check(apiVersion, manifest.object.apiVersion, owner, ['apiVersion']) ?? ''))
    return undefined;
  // Other kinds are skipped, which would hide a mistyped one.
  const meant = KINDS_READ.includes(kind) ? undefined : closestWord(kind.normalize('NFKC').trim(), KINDS_READ, 1);
  if (meant) throw new InputError(located(owner, ['kind'], `Kubernetes has no such kind; did you mean ${meant}?`));
  return kind;
}

/** Where the pod spec of a Pod or of a workload's template is. Undefined for other kinds. */
export function podSpecPath(manifest: Manifest): Path | undefined {
  const template = TEMPLATE_PATHS.get(builtInKind(manifest) ?? '');
  return template && [...template, 'spec'];
}

function holdsTemplate(value: unknown, isTemplate: (key: string, child: unknown) => boolean): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([key, child]) => isTemplate(key, child) || holdsTemplate(child, isTemplate));
}

const TEMPLATES = {
  pod: (key: string, child: unknown): boolean =>
    /^(containers|podTemplate|podTemplateSpec|workloadRef)$/.test(key) && isFilledIn(child),
  claim: (key: string, child: unknown): boolean =>
    /^(volumeClaimTemplates?|pvcTemplate)$/.test(key) && isFilledIn(child),
};
const isFilledIn = (value: unknown): boolean => typeof value === 'object' && value !== null;

/** A warning for each custom resource that seems to make pods, or claims. Only its operator knows how it does. */
export function skippedTemplates(manifests: readonly Manifest[], what: keyof typeof TEMPLATES): string[] {
  return manifests
    .filter((manifest) => builtInKind(manifest) === undefined && manifest.object.kind !== 'CustomResourceDefinition')
    .filter(({ object }) => holdsTemplate({ ...object, metadata: undefined }, TEMPLATES[what]))
    .map(
      (manifest) =>
        `${manifestName(manifest)} has a ${what} template, but is left out, since it is not a kind that Kubernetes itself has; pass the ${what}s that it makes`,
    );
}

/** The object's metadata, with the namespace that `kubectl --namespace` would give it and some name to show. */
export function placedMetadata(
  { object: { metadata } }: Manifest,
  namespace: string,
): Manifest['object']['metadata'] & { name: string; namespace: string } {
  const { generateName = '' } = metadata as { generateName?: string };
  return { ...metadata, name: metadata.name ?? generateName, namespace: metadata.namespace || namespace };
}
