import type { Finding, Problem } from '../base/findings.js';
import { quoteValue } from '../lib/demand/claim-annotations.js';
import type { Declaration, DeclaringKind, DemandProblem } from '../lib/demand/declaration.js';
import { objectLabel } from '../lib/demand/model.js';
import { asksToSkip, SKIP_ANNOTATION } from '../lib/sharing/root-cap.js';
import { declarationsIn, isSpareCopy } from '../volumes/sources.js';
import { readersFor } from './known-pods.js';
import { joinParts, objectReference, type KnownPod, type PlacedVolume, type PlanContext } from './context.js';
import type { Impossible } from './intent.js';
import type { PlannedClaim, PlanPart } from './model.js';

const CLASS_VERSIONS: Partial<Record<DeclaringKind, string>> = {
  StorageClass: 'storage.k8s.io/v1',
  VolumeAttributesClass: 'storage.k8s.io/v1',
  PriorityClass: 'scheduling.k8s.io/v1',
};

/** An event on a cluster-wide object must read the same on every node, so that the API server keeps one. */
export function problemFinding({ code, object, cause, remedy }: DemandProblem, podUid: string | undefined): Finding {
  const isMistake = code === 'invalid-annotation' || code === 'misspelt-annotation';
  const apiVersion = CLASS_VERSIONS[object.kind];
  return {
    severity: isMistake ? 'error' : 'warning',
    code,
    cause: object.kind === 'Pod' ? cause : `${objectLabel(object)}: ${cause}`,
    remedy,
    podUid,
    object: apiVersion ? { apiVersion, ...object } : object,
  };
}

/** What is wrong with a pod's `ioqos/skip`. */
export function skipProblem({ pod, policy }: Pick<KnownPod, 'pod' | 'policy'>): Problem | undefined {
  const value = pod.metadata.annotations?.[SKIP_ANNOTATION];
  if (value === undefined) return undefined;
  if (!/^\s*(true|false)\s*$/i.test(value)) {
    const cause = `${SKIP_ANNOTATION}: ${quoteValue(value)} is not valid, and is ignored`;
    return { code: 'invalid-annotation', cause, remedy: 'write "true" or "false"' };
  }
  if (!asksToSkip(pod) || policy.allowSkip || policy.exempt || !policy.enabled) return undefined;
  return {
    code: 'skip-not-allowed',
    cause: `${SKIP_ANNOTATION} is not allowed in namespace ${pod.metadata.namespace}, so the pod keeps its cap`,
    remedy: 'set allowSkip for the namespace in the ioqos config, or remove the annotation',
  };
}

/** Why a claim's request or limit cannot be served. */
function unenforceable({ name, backing }: PlannedClaim, running: boolean): Problem | undefined {
  if (backing?.unidentified !== undefined) {
    return {
      code: 'unknown-device',
      cause: `claim ${name} is on ${backing.unidentified}, and the kernel does not say which disk that name stands for`,
      remedy: 'use volumeMode: Filesystem on ext4 or xfs, or remove the annotation',
    };
  }
  if (backing?.disks.length === 0) {
    return {
      code: 'no-block-device',
      cause: `claim ${name} is on ${backing.fsType}, with no block device whose IO the kernel charges to the pod`,
      remedy: 'use a volume on ext4, xfs or btrfs over a block device, or remove the annotation',
    };
  }
  if (backing || !running) return undefined;
  return {
    code: 'volume-not-mounted',
    cause: `claim ${name} is not among the node's mounts`,
    remedy: "mount it in a container, and check that the kubelet shares the host's mount namespace",
  };
}

const LINES = {
  request: { kind: 'weight', file: 'io.weight' },
  limit: { kind: 'cap', file: 'io.max' },
} as const;

/** Which of the two a claim or its classes ask for. A pod's or a Namespace's keys are only for the disks that there are. */
function askedOf({ claim, classes = [] }: PlacedVolume): (keyof typeof LINES)[] {
  const fields = [claim, ...classes].flatMap((declaration) => Object.keys(declaration.fields));
  return (['request', 'limit'] as const).filter((what) => fields.some((field) => field.startsWith(what)));
}

function checkClaim({ observed, pod }: KnownPod, volume: PlacedVolume): PlanPart {
  const { uid: podUid, name: podName, cgroup } = observed;
  const { backing, claim } = volume;
  const { name } = claim.object;
  const findings = claim.problems
    .filter((problem) => !isSpareCopy(problem, [{ pod }]))
    .map((problem) => problemFinding(problem, podUid));
  const problem = unenforceable({ name, backing }, pod.status?.phase === 'Running' && !pod.metadata.deletionTimestamp);
  if (problem) {
    const line = { action: 'impossible', cgroup, device: '', value: '', podUid, podName, problem } as const;
    const intents = askedOf(volume).map((what): Impossible => ({
      ...line,
      ...LINES[what],
      reason: `the ${what} of claim ${name}`,
    }));
    return { intents, findings };
  }
  if (backing && !backing.chargesWriteback && askedOf(volume).length > 0) {
    findings.push({
      severity: 'warning',
      code: 'buffered-writes-escape',
      cause:
        `claim ${name} is on ${backing.fsType} mounted so that buffered writes are not charged to ` +
        'the pod, and escape its weight and its limit',
      remedy: 'use ext4 without data=journal, xfs or btrfs',
      podUid,
    });
  }
  return { intents: [], findings };
}

/** Each class and Namespace is reported once. A mistake in one that no pod here depends on is only a warning. */
function defaultsFindings({ inventory: { defaults }, config, pods }: PlanContext): Finding[] {
  const { sources: reader } = readersFor(config);
  const faulty = [
    ...Object.values(defaults?.storageClasses ?? {}).map((each) => reader.read('StorageClass', each)),
    ...Object.values(defaults?.attributesClasses ?? {}).map((each) => reader.read('VolumeAttributesClass', each)),
    ...Object.values(defaults?.priorityClasses ?? {}).map((each) => reader.read('PriorityClass', each)),
    ...Object.values(defaults?.namespaces ?? {}).map((each) => reader.read('Namespace', each)),
  ].filter(({ problems }) => problems.length > 0);
  const isUsed = (declaration: Declaration): boolean =>
    pods.some(({ sources }) => sources && declarationsIn(sources).includes(declaration));
  return faulty.flatMap((declaration) => {
    const findings = declaration.problems
      .filter((problem) => !isSpareCopy(problem, pods))
      .map((problem) => problemFinding(problem, undefined));
    return isUsed(declaration) ? findings : findings.map((finding): Finding => ({ ...finding, severity: 'warning' }));
  });
}

/** Findings about what each object says by itself, and about claims whose needs no line can serve. */
export function checkAnnotations(context: PlanContext): PlanPart {
  const findings = defaultsFindings(context);
  const claims: PlanPart[] = [];
  for (const known of context.pods) {
    const { observed, pod, sources } = known;
    const skip = observed.isStatic ? undefined : skipProblem(known);
    if (skip) findings.push({ severity: 'error', ...skip, podUid: observed.uid, object: objectReference('Pod', pod) });
    if (!sources) continue;
    for (const problem of sources.pod?.problems ?? []) findings.push(problemFinding(problem, observed.uid));
    for (const volume of sources.volumes) claims.push(checkClaim(known, volume));
  }
  return joinParts([{ intents: [], findings }, ...claims]);
}

/** Findings about what a pod's objects say together. Several disks may show the same problem. */
export function conflictFindings(problems: readonly DemandProblem[], podUid: string): Finding[] {
  const distinct = new Map(problems.map((problem) => [`${problem.object.uid} ${problem.cause}`, problem]));
  return [...distinct.values()].map((problem) => problemFinding(problem, podUid));
}
