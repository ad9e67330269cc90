import { Field } from './fields.js';
import { manifestName, type Manifest } from './manifests.js';

const TEMPLATE = ['spec', 'template'];
const TEMPLATE_PATHS = new Map([
  ['Pod', []],
  ...['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController', 'Job'].map((kind): [string, string[]] => [kind, TEMPLATE]),
  ['CronJob', ['spec', 'jobTemplate', ...TEMPLATE]],
]);

export function rootField(manifest: Manifest): Field {
  return new Field(manifest.object, manifestName(manifest));
}

/** The object's kind, unless it is a custom resource, which may share the name of a kind and nothing else. */
export function builtInKind({ object: { apiVersion, kind } }: Manifest): string | undefined {
  return /^((apps|batch|extensions|scheduling\.k8s\.io|node\.k8s\.io)\/)?[^/]*$/.test(String(apiVersion)) ? kind : undefined;
}

/** The pod spec of a Pod, or of a workload's template. Undefined for other kinds. */
export function podSpecField(manifest: Manifest): Field | undefined {
  return TEMPLATE_PATHS.get(builtInKind(manifest) ?? '')
    ?.reduce((field, key) => field.at(key), rootField(manifest))
    .at('spec');
}

/** The object's metadata, with the namespace that `kubectl --namespace` would give it and some name to show. */
export function placedMetadata({ object: { metadata } }: Manifest, namespace: string): Manifest['object']['metadata'] & { name: string; namespace: string } {
  const { generateName = '' } = metadata as { generateName?: string };
  return { ...metadata, name: metadata.name ?? generateName, namespace: metadata.namespace || namespace };
}
