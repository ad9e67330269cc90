import { formatBytes } from '../quantity.js';
import type { IoUsage } from '../disk/usage.js';
import type { Declaration, DemandProblem, Statement } from './declaration.js';
import { RATES, type DemandField, type Rate } from './keys.js';
import { RateLimit, type Figure } from './limits.js';
import {
  chainOf,
  isTenants,
  objectLabel,
  statementsOn,
  type Demand,
  type DemandDisk,
  type DemandPolicy,
  type DemandSources,
} from './model.js';
import { rateRequest, type LimitLookup } from './requests.js';

/** What the steps below share. Each adds to `demand`. */
interface Resolution {
  sources: DemandSources;
  disk: DemandDisk;
  policy: DemandPolicy;
  /** One for each volume, or one for a disk that is used without a volume. */
  chains: Declaration[][];
  declarations: Declaration[];
  demand: Demand;
}

const usageOf = (value: number): IoUsage => ({
  read: { iops: value, throughputBytes: value },
  write: { iops: value, throughputBytes: value },
});

/** A field's value for people: `500 IOPS`, `50 MiB/s`, `10 ms`. */
export function formatField(field: DemandField, value: number): string {
  if (field === 'background' || field === 'foreground') return String(value === 1);
  if (field === 'latency') return `${Number(value.toFixed(3))} ms`;
  if (field === 'block-size') return formatBytes(value);
  return field.endsWith('iops') ? `${Math.round(value)} IOPS` : `${formatBytes(value)}/s`;
}

function record({ demand, declarations }: Resolution, field: DemandField, { value, from }: Figure): void {
  const overrode = statementsOn(field, declarations).filter((statement) => !from.includes(statement));
  if (from.length + overrode.length > 0) demand.origins.push({ field, value, from: [...new Set(from)], overrode });
}

function report({ demand: { problems } }: Resolution, problem: DemandProblem): void {
  if (!problems.some(({ object, cause }) => object === problem.object && cause === problem.cause))
    problems.push(problem);
}

function overrule(resolution: Resolution, statement: Statement, why: string, remedy: string): void {
  const cause = `${statement.key} is ignored, because ${why}`;
  report(resolution, { code: 'annotation-overruled', object: statement.object, cause, remedy });
}

/** The statements that make a use of a disk background work. A tenant cannot cancel a class's or a Namespace's. */
export function backgroundStatements(chain: readonly Declaration[]): Statement[] {
  const statements = statementsOn('background', chain);
  const imposed = statements.find((statement) => statement.value === 1 && !isTenants(statement));
  return [imposed ?? statements[0]].filter((statement): statement is Statement => statement?.value === 1);
}

function resolveBackground(resolution: Resolution): Statement | undefined {
  const { chains, declarations, demand } = resolution;
  const from = chains.flatMap(backgroundStatements);
  const all = statementsOn('background', declarations);
  demand.background = from.length > 0;
  record(resolution, 'background', { value: Number(demand.background), from: from.length ? from : all.slice(0, 1) });

  const imposed = from.find((statement) => !isTenants(statement));
  if (!imposed) return from[0];
  const why = `${objectLabel(imposed.object)} makes this background work`;
  for (const statement of all.filter((each) => isTenants(each) && each.value === 0))
    overrule(resolution, statement, why, 'remove it, or ask the administrator of that object');
  return imposed;
}

/** Background work gets only what is left, so it has no request and no goal, and does not come first. */
function dropRequestAndGoal(resolution: Resolution, background: Statement): void {
  for (const field of [...RATES.map(({ name }) => `request-${name}` as const), 'latency', 'foreground'] as const) {
    const statements = statementsOn(field, resolution.declarations).filter(
      ({ value }) => field !== 'foreground' || value === 1,
    );
    if (field !== 'latency') record(resolution, field, { value: 0, from: statements.length ? [background] : [] });
    // A backup that mounts a database's claim says nothing against that claim's request.
    const contradicted = statements.filter(
      (statement) => statement.object === background.object || (isTenants(statement) && !isTenants(background)),
    );
    for (const statement of contradicted)
      overrule(resolution, statement, `${objectLabel(background.object)} makes this background work`, 'remove it');
  }
}

const PRIVILEGES = {
  latency: {
    why: 'a latency goal costs the neighbours and this namespace may not set one',
    remedy: 'set allowLatencyGoal for the namespace in the ioqos config, or put the goal on the StorageClass',
  },
  foreground: {
    why: 'coming first costs the neighbours and this namespace may not ask for it',
    remedy: 'set allowLatencyGoal for the namespace in the ioqos config, or put the key on a PriorityClass',
  },
};

/** The first statement of each chain that counts, on a field that costs the neighbours. Anyone may give it up. */
function permitted(resolution: Resolution, field: keyof typeof PRIVILEGES): Statement[] {
  const { chains, declarations, policy } = resolution;
  const { why, remedy } = PRIVILEGES[field];
  const isAllowed = (statement: Statement): boolean =>
    policy.allowLatencyGoal === true || !isTenants(statement) || statement.value === 0;
  const winners = chains.flatMap((chain) => statementsOn(field, chain).find(isAllowed) ?? []);
  // Kustomize copies a key to every object, and a spare copy of what is in force is no mistake.
  const isSpare = ({ value }: Statement): boolean => winners.some((winner) => winner.value === value);
  for (const statement of statementsOn(field, declarations))
    if (!isAllowed(statement) && !isSpare(statement)) overrule(resolution, statement, why, remedy);
  return winners;
}

function resolveLatency(resolution: Resolution): void {
  const [goal] = permitted(resolution, 'latency').sort((a, b) => a.value - b.value);
  resolution.demand.latencyGoalMs = goal?.value;
  if (goal) record(resolution, 'latency', { value: goal.value, from: [goal] });
}

function resolveForeground(resolution: Resolution): void {
  const [winner] = permitted(resolution, 'foreground').sort((a, b) => b.value - a.value);
  resolution.demand.foreground = winner?.value === 1;
  if (winner) record(resolution, 'foreground', { value: winner.value, from: [winner] });
}

function reportSharedLimits(resolution: Resolution, limit: RateLimit): void {
  const { volumes = [], pod } = resolution.sources;
  const limited = volumes.filter((volume) => limit.ofVolume(volume).value < Infinity);
  for (const volume of volumes.filter((each) => !limited.includes(each))) {
    const other = limited.find(({ device }) => device === volume.device);
    if (!other) continue;
    const [name, otherName] = [volume.claim.object.name, other.claim.object.name];
    report(resolution, {
      code: 'shared-limit',
      object: (pod ?? volume.claim).object,
      cause: `claim ${name} is on the same device as claim ${otherName}, and shares its limit`,
      remedy: `give ${name} a limit of its own, or put it on another device`,
    });
  }
}

function resolveLimits(resolution: Resolution): LimitLookup {
  const { sources, disk, policy, demand } = resolution;
  const declared = usageOf(Infinity);
  const limits = RATES.map((rate) => {
    const limit = new RateLimit(rate, sources, disk);
    const figure = limit.declared();
    const capped = limit.withCap(figure, policy);
    declared[rate.direction][rate.measure] = figure.value;
    demand.limit[rate.direction][rate.measure] = capped.value;
    if (capped.value < Infinity) record(resolution, `limit-${rate.name}`, capped);
    reportSharedLimits(resolution, limit);

    const own = sources.pod?.fields[`limit-${rate.name}`];
    if (own && capped.from.length === 0 && disk.onlyDisk) {
      const remedy = 'lower it, or set allowSkip for the namespace in the ioqos config';
      overrule(resolution, own, "it is above the pod's root-disk cap", remedy);
    }
    return { rate, limit };
  });
  return ({ direction, measure }, volume) => {
    const own = limits.find(({ rate }) => rate.direction === direction && rate.measure === measure)?.limit;
    return Math.min(declared[direction][measure], (volume && own?.ofVolume(volume).value) ?? Infinity);
  };
}

function reportCut(resolution: Resolution, { measure }: Rate, { from }: Figure): void {
  const [statement] = from;
  if (!statement) return;
  const { pod, volumes } = resolution.sources;
  // A default that many workloads share is not at fault for one workload's limit.
  const { object } = isTenants(statement) ? statement : (volumes?.[0]?.claim ?? pod ?? statement);
  const of = object === statement.object ? '' : ` of ${objectLabel(statement.object)}`;
  const limit = statement.unit === 'class' ? 'limit' : `${measure === 'iops' ? 'IOPS' : 'throughput'} limit`;
  report(resolution, {
    code: 'request-above-limit',
    object,
    cause: `${statement.key}: "${statement.text}"${of} asks for more than the ${limit} allows, and is cut to it`,
    remedy: 'lower the request, or raise the limit',
  });
}

function resolveRequest(resolution: Resolution, limitOf: LimitLookup): void {
  const { sources, disk, chains, demand } = resolution;
  for (const rate of RATES) {
    const request = rateRequest(rate, sources, disk, limitOf);
    if (!request) continue;
    const { direction, measure, name } = rate;
    // The cap is not the pod's mistake, so what it cuts from a request for every disk goes unreported.
    const cap = sources.volumes?.length ? Infinity : demand.limit[direction][measure];
    const part = request.value > cap ? cap / request.value : 1;
    (demand.request ??= usageOf(0))[direction][measure] = request.normalised * part;
    record(resolution, `request-${name}`, { value: request.value * part, from: request.from });
    if (request.value < request.asked * (1 - 1e-9)) reportCut(resolution, rate, request);
  }
  const from = demand.request ? chains.flatMap((chain) => statementsOn('block-size', chain).slice(0, 1)) : [];
  if (from[0]) record(resolution, 'block-size', { value: from[0].value, from });
}

/**
 * What one pod asks of one disk. Field by field, the first that speaks wins: claim, pod, PriorityClass,
 * VolumeAttributesClass, StorageClass, Namespace. Of limits, the lowest wins. The namespace's `maxRequest` is left to
 * the caller, since it bounds the sum of all its pods.
 */
export function resolveDemand(sources: DemandSources, disk: DemandDisk, policy: DemandPolicy = {}): Demand {
  const chains = (sources.volumes?.length ? sources.volumes : [undefined]).map((volume) => chainOf(sources, volume));
  const declarations = [...new Set(chains.flat())];
  const demand: Demand = {
    request: undefined,
    limit: usageOf(Infinity),
    latencyGoalMs: undefined,
    background: false,
    foreground: false,
    origins: [],
    unreadableLimits: [...new Set(declarations.flatMap(({ unreadableLimits }) => unreadableLimits))],
    problems: [],
  };
  const resolution: Resolution = { sources, disk, policy, chains, declarations, demand };
  const limitOf = resolveLimits(resolution);
  const background = resolveBackground(resolution);
  if (background) dropRequestAndGoal(resolution, background);
  else {
    resolveRequest(resolution, limitOf);
    resolveLatency(resolution);
    resolveForeground(resolution);
  }
  return demand;
}
