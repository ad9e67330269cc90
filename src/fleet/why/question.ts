import { namesPodOf, workloadId, workloadOf, type Workload } from '../../account/workload.js';
import { InputError } from '../../base/errors.js';
import { closestWord } from '../../lib/demand/spelling.js';
import { fullName, named, type Cluster, type FleetPod } from '../cluster.js';
import { ASK_FOR_VIEWER } from '../survey.js';
import { namespaceFor, noSuchPod, onlyOne, type ScopeFlags, type Target } from '../targets.js';
import { hasPod, type Subject } from './subject.js';

/* From what the user typed to the subject, and where it is now. */

export interface Question {
  /** Its namespace is `*` when -A found nothing of that name. */
  subject: Subject;
  nodes: string[];
  /** It is gone or newer than the time in question, so it or a namesake may have been on any node. */
  mayHaveMoved: boolean;
  /** It is gone, but its workload is there, so its name is no mistake. */
  isKnownGone?: boolean;
  /** What to throw if no node has heard of it either. */
  unheardOf?: (() => Promise<Error>) | undefined;
}

const nodesOf = (pods: FleetPod[]): string[] => [...new Set(pods.flatMap(({ spec }) => spec?.nodeName ?? []))];
const workloadsOf = (pods: FleetPod[]): string[] => [...new Set(pods.map((pod) => workloadId(workloadOf(pod))))];
const isNew = ({ metadata }: FleetPod, since: number): boolean =>
  Date.parse(metadata.creationTimestamp ?? '') > since * 1000;

export function aboutPod(pod: FleetPod, since: number): Question {
  const name = fullName(pod);
  const subject: Subject = { kind: 'pod', name, pods: [name], workloads: workloadsOf([pod]) };
  return { subject, nodes: nodesOf([pod]), mayHaveMoved: isNew(pod, since) };
}

function usesClaim({ metadata, spec }: FleetPod, claim: string): boolean {
  return (spec?.volumes ?? []).some(
    ({ name, persistentVolumeClaim, ephemeral }) =>
      persistentVolumeClaim?.claimName === claim || (ephemeral && `${metadata.name}-${name}` === claim),
  );
}

function aboutWorkload(
  { kind, name }: Omit<Workload, 'namespace'>,
  scope: string | undefined,
  neighbours: FleetPod[] | undefined,
): Question {
  const pods = (neighbours ?? []).filter((pod) => {
    const owner = workloadOf(pod);
    const job: Subject = { kind, name: `${owner.namespace}/${name}`, pods: [] };
    return owner.kind === kind
      ? owner.name === name
      : kind === 'job' && owner.kind === 'cronjob' && hasPod(job, fullName(pod));
  });
  const namespaces = [...new Set(pods.map(({ metadata }) => metadata.namespace))];
  const namespace =
    onlyOne(namespaces.map((each) => ({ metadata: { namespace: each, name } })))?.metadata.namespace ?? scope;
  const unheardOf = async (): Promise<Error> => {
    const others = (neighbours ?? []).map(workloadOf).map((each) => `${each.kind}/${each.name}`);
    const meant = others.find((each) => each.endsWith(`/${name}`)) ?? closestWord(`${kind}/${name}`, others);
    const advice = meant ? `did you mean ${meant}?` : 'check its name, and its namespace with -n';
    return new InputError(
      `${kind}/${name} has no pod in ${scope ?? 'any namespace'}, and no node has it losing time; ${advice}`,
    );
  };
  return {
    subject: { kind, name: `${namespace ?? '*'}/${name}`, pods: pods.map(fullName), workloads: workloadsOf(pods) },
    nodes: nodesOf(pods),
    mayHaveMoved: true,
    unheardOf: neighbours && pods.length === 0 ? unheardOf : undefined,
  };
}

export async function aboutTarget(
  cluster: Cluster,
  flags: ScopeFlags,
  target: Target,
  since: number,
  gaps: string[],
): Promise<Question> {
  const { kind, name } = target;
  if (kind === 'node') return { subject: { kind, name, pods: [] }, nodes: [name], mayHaveMoved: false };
  const scope = await namespaceFor(cluster, flags, target);
  const plural = kind === 'pvc' ? 'persistentvolumeclaims' : 'pods';
  const isObject = kind === 'pod' || kind === 'pvc';
  const found = await cluster.listIfAllowed(plural, { namespace: scope, fields: isObject ? named(name) : {} });
  if (!found) gaps.push(`you may not list ${plural} in ${scope ?? 'all namespaces'}; ${ASK_FOR_VIEWER}`);
  if (!isObject) return aboutWorkload({ kind, name }, scope, found as FleetPod[] | undefined);
  const object = onlyOne(found ?? []);
  if (object && kind === 'pod') return aboutPod(object as FleetPod, since);

  const namespace = object?.metadata.namespace ?? scope;
  const neighbours = namespace === undefined ? [] : ((await cluster.listIfAllowed('pods', { namespace })) ?? []);
  const full = `${namespace ?? '*'}/${name}`;
  if (kind === 'pod') {
    // A StatefulSet's pod comes back under its name, so a number that is not there is likelier a slip.
    const siblings = neighbours.filter(
      (pod) => workloadOf(pod).kind !== 'statefulset' && namesPodOf(workloadOf(pod), name),
    );
    const isKnownGone = siblings.length > 0;
    return {
      subject: { kind, name: full, pods: [full], workloads: isKnownGone ? workloadsOf(siblings) : undefined },
      nodes: [],
      mayHaveMoved: true,
      isKnownGone,
      unheardOf: found && !isKnownGone ? () => noSuchPod(cluster, target, scope) : undefined,
    };
  }
  const users = neighbours.filter((pod) => usesClaim(pod, name));
  const missing = async (): Promise<Error> =>
    new InputError(`there is no claim ${name} in ${scope ?? 'any namespace'}; choose another namespace with -n`);
  return {
    subject: { kind, name: full, pods: users.map(fullName), workloads: workloadsOf(users) },
    nodes: nodesOf(users),
    mayHaveMoved: users.length === 0 || users.some((pod) => isNew(pod, since)),
    unheardOf: found && !object ? missing : undefined,
  };
}
