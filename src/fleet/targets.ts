import type { WorkloadKind } from '../account/workload.js';
import { InputError } from '../base/errors.js';
import { closestWord } from '../lib/demand/spelling.js';
import { fullName, named, type Cluster, type FleetPod } from './cluster.js';

export interface Target {
  kind: WorkloadKind | 'pvc' | 'node';
  /** Undefined where the text gave none. */
  namespace: string | undefined;
  name: string;
}

export interface ScopeFlags {
  namespace?: string | undefined;
  allNamespaces?: boolean | undefined;
  selector?: string | undefined;
}

const KINDS: Record<Target['kind'], string[]> = {
  pod: ['pod', 'pods', 'po'],
  deployment: ['deployment', 'deployments', 'deploy', 'deployment.apps'],
  statefulset: ['statefulset', 'statefulsets', 'sts', 'statefulset.apps'],
  daemonset: ['daemonset', 'daemonsets', 'ds', 'daemonset.apps'],
  job: ['job', 'jobs', 'job.batch'],
  cronjob: ['cronjob', 'cronjobs', 'cj', 'cronjob.batch'],
  pvc: ['pvc', 'persistentvolumeclaim', 'persistentvolumeclaims'],
  node: ['node', 'nodes', 'no', 'nio', 'nodeio', 'nodeios', 'nodeio.ioqos.dev'],
};
const WORKLOADS = /^(rs|replicaset|svc|service)s?(\.\w+)?$/;

/** `NAME`, `KIND/NAME` as kubectl writes it, or `NAMESPACE/NAME` as ioqos prints it. A bare name is a `bare`. */
export function parseTarget(text: string, bare: Target['kind']): Target {
  const [first = '', ...rest] = text.trim().split('/');
  const given = (Object.keys(KINDS) as Target['kind'][]).find(
    (kind) => rest.length > 0 && KINDS[kind].includes(first.toLowerCase()),
  );
  const parts = given ? rest : [first, ...rest];
  const kind = given ?? (parts.length > 1 ? 'pod' : bare);
  if (parts.length > (kind === 'node' ? 1 : 2) || !parts.every((part) => /^[a-z0-9][a-z0-9.-]*$/.test(part)))
    throw new InputError(
      `${JSON.stringify(text)} is not a name; write POD, NAMESPACE/POD or KIND/NAME, such as node/worker-1`,
    );
  return { kind, namespace: parts.at(-2), name: parts.at(-1) ?? '' };
}

export function parseNode(text: string): string {
  const { kind, name } = parseTarget(text, 'node');
  if (kind !== 'node') throw new InputError(`${JSON.stringify(text)} is not a node; write its name, or node/NAME`);
  return name;
}

/** The namespace to look in; undefined for all. */
export async function namespaceFor(cluster: Cluster, flags: ScopeFlags, target?: Target): Promise<string | undefined> {
  if (target?.namespace !== undefined) return target.namespace;
  return flags.allNamespaces ? undefined : (flags.namespace ?? (await cluster.kubectl.context()).namespace);
}

/** The error for a pod that is not there, with the likeliest thing that was meant. */
export async function noSuchPod(
  cluster: Cluster,
  { name }: Target,
  namespace: string | undefined,
): Promise<InputError> {
  const where = namespace === undefined ? 'any namespace' : `the namespace ${namespace}`;
  const error = (advice: string): InputError => new InputError(`there is no pod ${name} in ${where}; ${advice}`);
  if (WORKLOADS.test(namespace ?? '')) return error("name one of the workload's pods, or select them with -l");
  const [elsewhere] = (await cluster.listIfAllowed('pods', { fields: named(name) })) ?? [];
  if (elsewhere) return error(`did you mean ${fullName(elsewhere)}?`);
  if ((await cluster.listIfAllowed('nodes', { fields: named(name) }))?.length)
    return error(`did you mean node/${name}?`);
  const neighbours = namespace === undefined ? [] : ((await cluster.listIfAllowed('pods', { namespace })) ?? []);
  const meant = closestWord(
    name,
    neighbours.map(({ metadata }) => metadata.name ?? ''),
  );
  return error(meant ? `did you mean ${meant}?` : 'choose another namespace with -n, or all with -A');
}

export function onlyOne<T extends Pick<FleetPod, 'metadata'>>(objects: T[]): T | undefined {
  if (objects.length > 1)
    throw new InputError(`it could be any of ${objects.map(fullName).join(', ')}; choose one with -n`);
  return objects[0];
}

/** The pods that a name or `--selector` stands for. There is at least one. */
export async function findPods(cluster: Cluster, flags: ScopeFlags, target: Target | undefined): Promise<FleetPod[]> {
  const namespace = await namespaceFor(cluster, flags, target);
  if (target) {
    const pod = onlyOne(await cluster.list('pods', { namespace, fields: named(target.name) }));
    if (!pod) throw await noSuchPod(cluster, target, namespace);
    return [pod];
  }
  const pods = await cluster.list('pods', { namespace, labels: flags.selector });
  if (pods.length === 0)
    throw new InputError(`no pod in ${namespace ?? 'any namespace'} matches ${flags.selector}; check -l, -n and -A`);
  return pods;
}

/** A command's target: exactly one of its argument and `--selector`. Undefined stands for the selector. */
export function targetOrSelector(
  text: string | undefined,
  { selector }: ScopeFlags,
  usage: string,
): Target | undefined {
  if (text !== undefined && selector !== undefined) throw new InputError('give a name or --selector, not both');
  if (text === undefined && !selector?.trim()) throw new InputError(`say which: ${usage}, or -l with a label selector`);
  return text === undefined ? undefined : parseTarget(text, 'pod');
}
