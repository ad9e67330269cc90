import { namespacePolicy, type Config, type NamespacePolicy } from '../config/resolve.js';
import { rateText } from '../base/format.js';
import type { DiskCapacity } from '../lib/disk/capacity.js';
import type { Declaration, DemandProblem } from '../lib/demand/declaration.js';
import { looksLikeOurKey } from '../lib/demand/keys.js';
import { chainOf, type Demand, type DemandDisk, type DemandSources, type FieldOrigin } from '../lib/demand/model.js';
import { resolveDemand } from '../lib/demand/resolve.js';
import { minIo, NO_IO, type IoRate } from '../lib/disk/io.js';
import { totalRequest } from '../lib/demand/request.js';
import { rootCap, rootCapTier } from '../lib/sharing/root-cap.js';
import { weightOnDisk } from '../lib/sharing/weight.js';
import type { Problem } from '../base/findings.js';
import { skipProblem } from '../plan/annotations.js';
import { annotatedClass } from '../plan/priority.js';
import type { ManifestSources, ManifestUse } from '../volumes/manifests.js';
import { declarationsIn, isSpareCopy, problemText, speaks } from '../volumes/sources.js';

/** What one claim comes to, or one workload on its root disk. */
export interface RequestRow extends IoRate {
  namespace: string;
  name: string;
  kind: string;
  /** The workload whose annotations were counted. */
  workload: string | null;
  isRootDisk: boolean;
  className: string | null;
  weight: number;
  /** The speed that its class gives a cloud volume, which its weight and its percentages are of. */
  provisioned?: IoRate;
  /** The root-disk cap, where that is only where a pod starts. */
  startingCap?: IoRate;
  /** Each field that an annotation sets, with the object that it came from and those that it overrode. */
  fields: FieldOrigin[];
  warnings: string[];
}

export interface RequestReport {
  rows: RequestRow[];
  /** About classes and Namespaces that no row uses. */
  otherWarnings: string[];
  /** Whether an `ioqos/` key is misspelt, or has a value that is not valid. */
  hasMistake: boolean;
}

/** Each cause begins with its key. A mistake in a `disk_*` key has always needed `--strict` to fail the command. */
const isMistake = ({ code, cause }: Problem): boolean =>
  (code === 'invalid-annotation' || code === 'misspelt-annotation') && looksLikeOurKey(cause.split(/:? /, 1)[0] ?? '');

/** A cap that may be lent cuts a request, but hides no limit above it. */
function demandOf(sources: DemandSources, on: DemandDisk, policy: NamespacePolicy): Demand {
  const capped = resolveDemand(sources, on, policy);
  if (!on.cap || !policy.lend) return capped;
  const { origins, problems } = resolveDemand(sources, { ...on, cap: undefined }, policy);
  const isLimit = ({ field }: FieldOrigin): boolean => field.startsWith('limit-');
  return {
    ...capped,
    problems,
    origins: [...origins.filter(isLimit), ...capped.origins.filter((origin) => !isLimit(origin))],
  };
}

export function reportRequests(given: ManifestSources, disk: DiskCapacity, config: Config): RequestReport {
  const seen = new Set<Problem>();
  const workloads = given.rootDisks.map(({ workload }) => workload);
  const problemsOf = ({ problems }: Declaration): DemandProblem[] =>
    problems.filter((problem) => !isSpareCopy(problem, workloads));

  function rowOf(
    subject: Pick<RequestRow, 'namespace' | 'name' | 'kind'>,
    use: ManifestUse,
    on: DemandDisk & DiskCapacity,
  ): RequestRow {
    const { workload, sources } = use;
    const policy = namespacePolicy(config, subject.namespace);
    const demand = demandOf(sources, on, policy);
    const isRootDisk = !sources.volumes;
    const own = isRootDisk ? sources.pod : sources.volumes?.[0]?.claim;
    const problems = [...declarationsIn(sources).flatMap(problemsOf), ...demand.problems];
    const ofPod = workload && isRootDisk ? podProblems({ pod: workload.pod, policy }) : [];
    for (const problem of [...problems, ...ofPod]) seen.add(problem);
    const warnings = [
      ...problems.map((problem) => problemText(problem, own?.object)),
      ...ofPod.map(({ cause, remedy }) => `${cause}; ${remedy}`),
    ];

    const asked = demand.request ? totalRequest(demand.request) : NO_IO;
    const request = minIo(asked, policy.maxRequest);
    if (request.iops < asked.iops || request.throughputBytes < asked.throughputBytes) {
      const remedy = 'lower the request or raise maxRequest';
      warnings.push(`it asks for ${rateText(asked)}, which the namespace's maxRequest cuts; ${remedy}`);
    }
    return {
      ...subject,
      workload: workload?.pod.metadata.name ?? null,
      isRootDisk,
      className: chainOf(sources, sources.volumes?.[0]).find(({ className }) => className)?.className ?? null,
      ...request,
      weight: weightOnDisk(request, on, config.volumes.weightReference),
      ...(on.source === 'provisioned' && { provisioned: on.capacity }),
      ...(on.cap && policy.lend && { startingCap: on.cap }),
      fields: demand.origins,
      warnings,
    };
  }

  const claimRows = given.claims.flatMap(({ claim: { namespace, name, kind }, uses, provisioned }) => {
    const on: DiskCapacity = provisioned ? { ...disk, capacity: provisioned, source: 'provisioned' } : disk;
    // Workloads that say nothing all get the same.
    const isSilent = ({ sources }: ManifestUse): boolean => !speaks(sources.pod) && !speaks(sources.priorityClass);
    const silent = uses.find(isSilent);
    const distinct = uses.filter((use) => use === silent || !isSilent(use));
    return distinct.map((use) => rowOf({ namespace, name, kind }, use, on));
  });
  const rootRows = given.rootDisks.map((use) => {
    const { kind, pod, claimNames } = use.workload;
    const { namespace = '', name = '' } = pod.metadata;
    const policy = namespacePolicy(config, namespace);
    const { tier } = rootCapTier(pod, policy);
    const cap = tier === 'none' ? undefined : rootCap(tier, policy, disk.capacity);
    const hasClaims =
      claimNames.length > 0 || given.claims.some(({ claim }) => claim.manifest === use.workload.manifest);
    return rowOf({ namespace, name, kind }, use, { ...disk, cap, onlyDisk: !hasClaims });
  });

  const unused = given.defaults.flatMap(problemsOf).filter((problem) => !seen.has(problem));
  return {
    rows: [...claimRows, ...rootRows.filter(({ fields, warnings }) => fields.length + warnings.length > 0)],
    otherWarnings: unused.map((problem) => problemText(problem)),
    hasMistake: [...seen, ...unused].some(isMistake),
  };
}

function podProblems(known: Parameters<typeof skipProblem>[0]): Problem[] {
  return [skipProblem(known), annotatedClass(known).refusal].filter((problem) => problem !== undefined);
}
