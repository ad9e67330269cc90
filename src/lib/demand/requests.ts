import { EVEN_RATIO, REFERENCE_BLOCK_BYTES } from '../disk/capacity.js';
import { normalise } from './request.js';
import type { Statement } from './declaration.js';
import type { Rate } from './keys.js';
import { sumOf, type Figure } from './limits.js';
import {
  chainOf,
  concernsWholeDisk,
  statementsOn,
  type DemandDisk,
  type DemandSources,
  type VolumeSources,
} from './model.js';

export interface RateRequest extends Figure {
  /** `value` restated at 16K. */
  normalised: number;
  /** What it would be without its limits. */
  asked: number;
}

/** The limit on one rate of a volume, or of the whole disk when there is no volume. */
export type LimitLookup = (rate: Pick<Rate, 'direction' | 'measure'>, volume: VolumeSources | undefined) => number;

function amountOf({ value, unit }: Statement, { direction, measure }: Rate, disk: DemandDisk): number {
  if (unit !== 'fraction') return value;
  // A write may cost several reads, and the share is one of the disk's time.
  const { iops, throughput } = direction === 'write' ? (disk.readWriteRatio ?? EVEN_RATIO) : EVEN_RATIO;
  return (value * disk.capacity[measure]) / (measure === 'iops' ? iops : throughput);
}

function requestOfVolume(
  rate: Rate,
  sources: DemandSources,
  volume: VolumeSources | undefined,
  { disk, limitOf }: { disk: DemandDisk; limitOf: LimitLookup },
): RateRequest | undefined {
  const chain = chainOf(sources, volume);
  const [statement] = statementsOn(`request-${rate.name}`, chain);
  if (!statement) return undefined;
  const owner = concernsWholeDisk(statement) ? undefined : volume;
  const asked = amountOf(statement, rate, disk) / (owner?.sharers?.request ?? 1);
  const limit = (measure: Rate['measure']): number => limitOf({ direction: rate.direction, measure }, owner);

  let value = Math.min(asked, limit(rate.measure));
  if (statement.unit === 'class') {
    // A class states one load twice, so a limit on either measure cuts both.
    const implied =
      rate.measure === 'iops'
        ? limit('throughputBytes') / REFERENCE_BLOCK_BYTES
        : limit('iops') * REFERENCE_BLOCK_BYTES;
    value = Math.min(value, implied);
  }
  const blockBytes = statement.unit ? undefined : statementsOn('block-size', chain)[0]?.value;
  const normalised = normalise({ iops: value, throughputBytes: value }, blockBytes ?? REFERENCE_BLOCK_BYTES);
  return { value, asked, normalised: normalised[rate.measure], from: [statement] };
}

function added(parts: readonly RateRequest[]): RateRequest {
  const sum = (key: 'asked' | 'normalised'): number => parts.reduce((total, part) => total + part[key], 0);
  return { ...sumOf(parts), asked: sum('asked'), normalised: sum('normalised') };
}

/**
 * One rate of what a pod asks of a disk. The figures of its volumes add up. A figure from the pod or its Namespace is for
 * the disk as a whole, so it counts once, and only where it is above that sum.
 */
export function rateRequest(
  rate: Rate,
  sources: DemandSources,
  disk: DemandDisk,
  limitOf: LimitLookup,
): RateRequest | undefined {
  const uses = sources.volumes?.length ? sources.volumes : [undefined];
  const parts = uses.flatMap((volume) => requestOfVolume(rate, sources, volume, { disk, limitOf }) ?? []);
  const ofVolumes = parts.filter(({ from }) => !from.some(concernsWholeDisk));
  const candidates = parts.filter((part) => !ofVolumes.includes(part));
  if (ofVolumes.length > 0) candidates.unshift(added(ofVolumes));
  if (candidates.length === 0) return undefined;

  const request = candidates.reduce((best, each) => (each.normalised > best.normalised ? each : best));
  const limit = limitOf(rate, undefined);
  if (request.value <= limit) return request;
  return { ...request, value: limit, normalised: (request.normalised * limit) / request.value };
}
