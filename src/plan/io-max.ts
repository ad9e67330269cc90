import { UNIT_PREFIX } from '../control/model.js';
import { UNSET } from '../host/control-files.js';
import { withGovernorMark } from '../host/io-max.js';
import type { Unit } from '../host/units.js';
import type { IoRate } from '../lib/disk/io.js';
import { lowerUsage, type IoUsage } from '../lib/disk/usage.js';
import type { Brakes, GovernedLimit } from './context.js';
import type { Want } from './intent.js';
import type { ObservedPod } from './inventory.js';
import { memoize } from './memoize.js';
import type { LimitSource } from './model.js';

/* The kernel has one io.max line for each pod and device, so every kind of limit meets here. */

/** The kernel refuses 0 and 1. */
const MIN_LIMIT = 2;
/** From here on, the kernel reads an IOPS limit back as `max`. */
const MAX_IOPS = 2 ** 32 - 1;

function limitText(limit: number, unlimitedFrom: number): string {
  const whole = Math.max(MIN_LIMIT, Math.round(limit));
  return whole < unlimitedFrom ? String(whole) : 'max';
}

/** A limit as the kernel prints it. Most of a node's pods share a handful. */
export const ioMaxValue = memoize(({ read, write }: IoUsage): string => {
  const [rbps, wbps] = [read, write].map(({ throughputBytes }) => limitText(throughputBytes, 2 ** 53));
  const [riops, wiops] = [read, write].map(({ iops }) => limitText(iops, MAX_IOPS));
  return `rbps=${rbps} wbps=${wbps} riops=${riops} wiops=${wiops}`;
});

/** What several limits on one device come to: each of the four keys takes its lowest. */
export function mergedLimit(sources: readonly LimitSource[]): IoUsage | undefined {
  return sources.length === 0 ? undefined : sources.map(({ limit }) => limit).reduce(lowerUsage);
}

function mergedValue(sources: readonly LimitSource[], finish = (limit: IoUsage): IoUsage => limit): string {
  const limit = mergedLimit(sources);
  return limit ? ioMaxValue(finish(limit)) : UNSET['io.max'];
}

type LineOwner = Pick<ObservedPod, 'uid' | 'cgroup' | 'name'>;

function lineFor(pod: LineOwner, device: string, value: string, reason: string, held: boolean): Want {
  const { cgroup, uid: podUid, name: podName } = pod;
  return { action: 'want', kind: 'cap', cgroup, file: 'io.max', device, value, reason, podUid, podName, held };
}

const BRAKE_REASON = 'held back by the governor, since its IO delays others';

function lend(source: LimitSource, lentCap: IoUsage | undefined): LimitSource {
  if (!source.lendable || !lentCap) return source;
  const higher = (own: IoRate, lent: IoRate): IoRate => ({
    iops: Math.max(own.iops, lent.iops),
    throughputBytes: Math.max(own.throughputBytes, lent.throughputBytes),
  });
  const limit = { read: higher(source.limit.read, lentCap.read), write: higher(source.limit.write, lentCap.write) };
  return { ...source, limit, reason: `${source.reason}, raised while nobody suffers` };
}

/** One device's line, from its static limits and from what the governor wants of it. */
function planLine(pod: LineOwner, device: string, limits: LimitSource[], wishes: GovernedLimit[]): Want[] {
  const lentCap = wishes.find((wish) => wish.lentCap)?.lentCap;
  const lent = limits.map((source) => lend(source, lentCap));
  const braked = [...lent, ...wishes.flatMap(({ limit }) => (limit ? { device, limit, reason: BRAKE_REASON } : []))];
  const [unbrakedValue, lentValue, value] = [mergedValue(limits), mergedValue(lent), mergedValue(braked)];
  const lineOf = (sources: LimitSource[], text: string): Want => {
    const reasons = sources.map(({ reason }) => reason).join('; ');
    const isHeld = sources.some(({ held }) => held);
    return lineFor(pod, device, text, reasons, isHeld);
  };
  if (value === unbrakedValue) return value === UNSET['io.max'] ? [] : [lineOf(limits, value)];
  const binding = value === lentValue ? lent : braked;
  const line = { ...lineOf(binding, mergedValue(binding, withGovernorMark)), unbrakedValue };
  return [lentValue === unbrakedValue ? line : { ...line, isLent: true }];
}

/** A pod's io.max lines, one for each device on which anything limits it. */
export function planIoMax(pod: LineOwner, limits: readonly LimitSource[], brakes: Brakes): Want[] {
  const wishes = brakes.get(pod.uid) ?? [];
  const only = limits.length === 1 && wishes.length === 0 ? limits[0] : undefined;
  // This is nearly every pod, in every pass.
  if (only) {
    const value = ioMaxValue(only.limit);
    return value === UNSET['io.max'] ? [] : [lineFor(pod, only.device, value, only.reason, only.held ?? false)];
  }
  return [...new Set([...limits, ...wishes].map(({ device }) => device))].flatMap((device) => {
    const isHere = (each: { device: string }): boolean => each.device === device;
    return planLine(pod, device, limits.filter(isHere), wishes.filter(isHere));
  });
}

/** A unit has no limits of its own, so it has a line only while it is braked. */
export function planUnitIoMax({ name: unit, cgroup }: Unit, brakes: Brakes): Want[] {
  const lines = planIoMax({ uid: UNIT_PREFIX + unit, cgroup, name: undefined }, [], brakes);
  return lines.map((line) => ({ ...line, podUid: undefined, unit }));
}
