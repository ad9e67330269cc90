import type { CostModel, CostQos } from '../lib/disk/cost-model.js';
import type { IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { ceilingFor, ceilingsFrom, loadOf, type Ceilings } from './ceilings.js';
import { smooth, smoothUsage, sum, totalIops } from './rates.js';
import type { User } from './users.js';

/* io.cost spaces single requests out, which io.max cannot. Each new model freezes the queue, so a model is seldom changed. */

/** io.cost is to pace the disk with this model, and to favour these parties. */
export interface PacingOrder {
  model: CostModel;
  qos: CostQos;
  favoured: readonly string[];
  /** They have this many times their weight. */
  weightFactor: number;
}

/** The kind of IO that the disk gets while hogs press. */
export interface Mix {
  usage: IoUsage;
  /** The mean of two plans that fill different ceilings fills only this part of either. A model that it filled would pass twice each. */
  part: number;
}

const MIX_SECONDS = 4;
/** The kernel lets this much more through than its model. */
const OVERSHOOT = 1.05;
const PAGE_BYTES = 4096;
/** The cgroups count this many times the requests that the disk gets. */
const JOINED = 2;
/** A model stays while it is this near to what is wanted. */
const TOLERANCE = 0.05;
/** A model is made this much slower than wanted, since one that is a little too fast protects nobody. */
const MARGIN = 0.97;
/**
 * The kernel's period is twice the latency target. A party with no IO in a period loses its weight, and its next request
 * then comes on top of the model. So a period lasts twenty requests. Longer ones would let a resting hog save up a burst.
 */
const TARGET_REQUESTS = 10;
/** A new target stops the disk once more, so the old one stays through a probe. */
const TARGET_TOLERANCE = 1.7;
const [MIN_TARGET_MICROS, MAX_TARGET_MICROS] = [1000, 50_000];

/** The device time that the kernel charges for `rate`: a base for each request, and a price for each byte. */
function chargedSeconds(rate: IoRate, iops: number, bytesPerSecond: number): number {
  return rate.iops * Math.max(0, 1 / iops - PAGE_BYTES / bytesPerSecond) + rate.throughputBytes / bytesPerSecond;
}

/** The part of a model that `usage` takes. */
export function modelLoad({ read, write }: IoUsage, model: CostModel): number {
  return (
    (chargedSeconds(read, model.rrandiops, model.rbps) + chargedSeconds(write, model.wrandiops, model.wbps)) / OVERSHOOT
  );
}

function scaledModel(ceilings: Ceilings, scale: number): CostModel {
  const [read, write] = [ceilingFor(ceilings, 'read'), ceilingFor(ceilings, 'write')];
  const [rrandiops, wrandiops] = [Math.ceil(scale * read.iops), Math.ceil(scale * write.iops)];
  const [rbps, wbps] = [Math.ceil(scale * read.throughputBytes), Math.ceil(scale * write.throughputBytes)];
  return { rbps, rseqiops: rrandiops, rrandiops, wbps, wseqiops: wrandiops, wrandiops };
}

/** The kernel charges for each request before it joins them, as it does a build's small files. */
export function beforeJoining(ceilings: Ceilings, users: readonly User[]): Ceilings {
  const factor = sum(users, ({ countedMix }) => totalIops(countedMix)) / sum(users, ({ mix }) => totalIops(mix));
  if (!(factor >= JOINED)) return ceilings;
  return ceilingsFrom((lane) => ({ ...ceilings[lane], iops: factor * ceilings[lane].iops }));
}

export function advanceMix(before: Mix, planned: IoUsage, ceilings: Ceilings, seconds: number): Mix {
  const usage = smoothUsage(before.usage, planned, seconds, MIX_SECONDS);
  const load = smooth(loadOf(before.usage, ceilings) / before.part, loadOf(planned, ceilings), seconds, MIX_SECONDS);
  return { usage, part: loadOf(usage, ceilings) / load };
}

/** A model in the proportions of the ceilings that `planned` just fills. It is `old`, if that is near enough. */
export function fitModel(planned: IoUsage, ceilings: Ceilings, old: CostModel | undefined): CostModel {
  if (old && Math.abs(MARGIN * modelLoad(planned, old) - 1) <= TOLERANCE) return old;
  return scaledModel(ceilings, MARGIN * modelLoad(planned, scaledModel(ceilings, 1)) || 1);
}

/** The rate is pinned, so the latency targets only set the kernel's period. */
export function fitQos({ rrandiops, wrandiops }: CostModel, old: CostQos | undefined): CostQos {
  const wantedMicros = Math.round((TARGET_REQUESTS * 1e6) / Math.min(rrandiops, wrandiops));
  const targetMicros = Math.min(MAX_TARGET_MICROS, Math.max(MIN_TARGET_MICROS, wantedMicros));
  if (old && Math.abs(Math.log(targetMicros / old.rlat)) <= Math.log(TARGET_TOLERANCE)) return old;
  return { rpct: 95, rlat: targetMicros, wpct: 95, wlat: targetMicros, min: 100, max: 100 };
}
