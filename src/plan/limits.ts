import { parseLimits } from '../host/io-max.js';
import type { Declaration, DemandProblem } from '../lib/demand/declaration.js';
import { RATES, type LimitField, type Rate } from '../lib/demand/keys.js';
import { objectLabel, type Demand } from '../lib/demand/model.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { declarationsIn } from '../volumes/sources.js';
import type { PodCaps } from './cap-model.js';
import { heldReason, type KnownPod, type PlanContext, type PodSources } from './context.js';
import { disksBeneath, fixedCapacityOf } from './disks.js';
import { isEnding } from './ending.js';
import { isWhollyKnown, type ObservedPod } from './inventory.js';
import { ioMaxValue, mergedLimit } from './io-max.js';
import { memoize } from './memoize.js';
import type { DescribedDisk, LimitSource } from './model.js';
import { resolveFor } from './resolver.js';

/*
 * Turns the limits in annotations into sources of io.max lines. A limit goes on the topmost device of a volume, since
 * a logical volume has a line of its own, and since writes lose their cgroup beneath dm-crypt and RAID 5.
 */

const setsLimit = memoize(
  ({ fields, unreadableLimits }: Declaration) =>
    unreadableLimits.length > 0 || RATES.some(({ name }) => fields[`limit-${name}`]),
);

function usageOf(valueOf: (rate: Rate) => number): IoUsage {
  const usage = { read: { iops: 0, throughputBytes: 0 }, write: { iops: 0, throughputBytes: 0 } };
  for (const rate of RATES) usage[rate.direction][rate.measure] = valueOf(rate);
  return usage;
}

const at = (usage: IoUsage | undefined, { direction, measure }: Rate): number =>
  usage?.[direction][measure] ?? Infinity;

/** The devices on which a pod's IO is limited. */
function limitedDevices({ inventory }: PlanContext, observed: ObservedPod): string[] {
  const backings = [
    ...[...inventory.rootFolders, ...observed.volumes].flatMap(({ backing }) => backing ?? []),
    ...observed.hostPaths,
  ];
  const tops = backings.flatMap(({ top }) => top);
  // A pod's or a Namespace's limit is for a whole disk, so more logical volumes on it must not multiply that limit.
  const reachedTwice = backings.flatMap(({ disks, top }) =>
    disks.filter((disk) => backings.some((other) => other.disks.includes(disk) && other.top.join() !== top.join())),
  );
  return [...new Set([...tops, ...reachedTwice])];
}

/** The part of a demand's limit that annotations set, as against the root-disk cap. */
const declaredPart = memoize(({ limit, origins: all }: Demand): Omit<LimitSource, 'device'> | false => {
  const origins = all.filter(({ field }) => field.startsWith('limit-'));
  const binding = origins.filter(({ from }) => from.length > 0);
  if (binding.length === 0) return false;
  const objects = new Set(binding.flatMap(({ from }) => from.map(({ object }) => objectLabel(object))));
  return {
    limit: usageOf((rate) =>
      binding.some(({ field }) => field === `limit-${rate.name}`) ? at(limit, rate) : Infinity,
    ),
    reason: `the limit of ${[...objects].join(' and ')}`,
    origins,
  };
});

/** The limits of `fields` that are in force on a device, where they are lower than the planned ones. */
function heldLimit(
  { owned }: PlanContext,
  { observed }: KnownPod,
  planned: readonly LimitSource[],
  hold: { device: string; reason: string; fields?: readonly LimitField[] },
): LimitSource[] {
  const { device, reason, fields } = hold;
  const recorded = owned.get({ cgroup: observed.cgroup, file: 'io.max', device })?.written[0];
  if (recorded === undefined) return [];
  const inForce = parseLimits(recorded);
  const merged = mergedLimit(planned.filter((source) => source.device === device && !source.lendable));
  const wanted = merged && parseLimits(ioMaxValue(merged));
  const isHeld = (rate: Rate): boolean =>
    (fields?.includes(`limit-${rate.name}`) ?? true) && at(inForce, rate) < at(wanted, rate);
  if (!RATES.some(isHeld)) return [];
  return [{ device, limit: usageOf((rate) => (isHeld(rate) ? at(inForce, rate) : Infinity)), reason, held: true }];
}

export interface PodLimits {
  limits: LimitSource[];
  problems: DemandProblem[];
}

function declaredLimits(
  context: PlanContext,
  disks: readonly DescribedDisk[],
  known: KnownPod & { sources: PodSources },
  { caps, limits: capLimits }: PodCaps,
): PodLimits {
  const { observed, sources } = known;
  const { limits, problems }: PodLimits = { limits: [], problems: [] };
  const numbers = limitedDevices(context, observed);
  const onlyDisk = numbers.length === 1 && observed.volumes.length + observed.unknownClaims.length === 0;
  for (const device of numbers) {
    const found = context.devices.get(device);
    if (!found) continue;
    const capacity = fixedCapacityOf(disksBeneath(context.inventory, found, disks));
    const volumes = sources.volumes.filter(({ backing }) => backing?.top.includes(device));
    const { rate: cap, lendable } = caps.find((each) => each.device === device) ?? {};
    const demand = resolveFor(known, `limit ${device}`, { ...sources, volumes }, { capacity, cap, onlyDisk });
    // A cap that may be lent hides no limit above it.
    const hard = lendable ? resolveFor(known, `hard limit ${device}`, { ...sources, volumes }, { capacity }) : demand;
    const declared = declaredPart(hard);
    // With allowSkip, a pod's own limit takes the cap's place.
    const raise = (source: LimitSource): LimitSource =>
      RATES.some((rate) => at(demand.limit, rate) > at(source.limit, rate)) && !source.held
        ? { ...source, limit: usageOf((rate) => Math.max(at(source.limit, rate), at(demand.limit, rate))) }
        : source;
    limits.push(...capLimits.filter((source) => source.device === device).map(raise));
    if (declared) limits.push({ device, ...declared });
    if (demand.unreadableLimits.length > 0) {
      const reason = 'held as it was, until the invalid limit is corrected or removed';
      limits.push(...heldLimit(context, known, limits, { device, reason, fields: demand.unreadableLimits }));
    }
    // The others concern requests, which are resolved for the disk beneath.
    problems.push(...hard.problems.filter(({ code }) => code === 'annotation-overruled'));
  }
  return { limits, problems };
}

/** All that limits a pod but for the governor: its root-disk caps, its annotations, and what must stay in force. */
export function planLimits(
  context: PlanContext,
  disks: readonly DescribedDisk[],
  known: KnownPod,
  rootCaps: PodCaps,
): PodLimits {
  const { observed, sources } = known;
  const isLimited = sources !== undefined && declarationsIn(sources).some(setsLimit);
  const isCertain = isWhollyKnown(observed) && !observed.hasLostClaim;
  const capsAlone = { limits: rootCaps.limits, problems: [] };
  if ((!isLimited && isCertain) || isEnding(observed, context.inventory.nowMs)) return capsAlone;

  const { limits, problems } = isLimited ? declaredLimits(context, disks, { ...known, sources }, rootCaps) : capsAlone;
  if (isCertain) return { limits, problems };
  // A tenant can delete a claim that is in use, and must not shed its class's limit by that.
  const reason = isWhollyKnown(observed) ? 'held as it was, since one of its claims is gone' : heldReason(observed);
  const inForce = context.owned.inCgroup(observed.cgroup).filter(({ file }) => file === 'io.max');
  // A percentage may be one of the speed that a class gives, so what is in force stands until the classes are known.
  const isUnsure = ({ device, origins = [] }: LimitSource): boolean =>
    observed.unknownDefaults.length > 0 &&
    inForce.some((line) => line.device === device) &&
    origins.some(({ from }) => from.some(({ unit }) => unit === 'fraction'));
  const sure = limits.filter((source) => !isUnsure(source));
  const held = inForce.flatMap(({ device }) => heldLimit(context, known, sure, { device, reason }));
  return { limits: [...sure, ...held], problems };
}
