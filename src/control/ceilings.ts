import { REFERENCE_BLOCK_BYTES } from '../lib/disk/capacity.js';
import { addIo, minIo, type IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { SMALL_REQUEST_BYTES } from './queue.js';
import { DIRECTIONS, MEASURES, type Direction, type Measure } from './rates.js';

/*
 * A disk has a ceiling on operations and one on bytes, for reads and writes together. Some have a pair for each
 * direction too. The ceilings turn IO into load: the part that it takes of the one that it is nearest to.
 */

export const LANES = ['both', 'read', 'write'] as const;
export type Lane = (typeof LANES)[number];
export type Ceilings = Readonly<Record<Lane, IoRate>>;

export interface Ceiling {
  lane: Lane;
  measure: Measure;
}

const UNLIMITED: IoRate = { iops: Infinity, throughputBytes: Infinity };

const rateIn = (usage: IoUsage, lane: Lane): IoRate => (lane === 'both' ? addIo(usage.read, usage.write) : usage[lane]);
export const maxIo = (a: IoRate, b: IoRate): IoRate => ({
  iops: Math.max(a.iops, b.iops),
  throughputBytes: Math.max(a.throughputBytes, b.throughputBytes),
});

export function ceilingsFrom(rate: (lane: Lane) => IoRate): Ceilings {
  return { both: rate('both'), read: rate('read'), write: rate('write') };
}

export function guessCeilings({ read, write }: IoUsage): Ceilings {
  return { both: maxIo(read, write), read: UNLIMITED, write: UNLIMITED };
}

/** The part that `usage` takes of each of the six ceilings, lane by lane. */
export function partsOf({ read, write }: IoUsage, ceilings: Ceilings): number[] {
  return [
    (read.iops + write.iops) / ceilings.both.iops,
    (read.throughputBytes + write.throughputBytes) / ceilings.both.throughputBytes,
    read.iops / ceilings.read.iops,
    read.throughputBytes / ceilings.read.throughputBytes,
    write.iops / ceilings.write.iops,
    write.throughputBytes / ceilings.write.throughputBytes,
  ];
}

export const loadOf = (usage: IoUsage, ceilings: Ceilings): number => Math.max(...partsOf(usage, ceilings));

/** The most that one direction can have. */
export const ceilingFor = (ceilings: Ceilings, direction: Direction): IoRate =>
  minIo(ceilings.both, ceilings[direction]);

/** Whether requests of this size run out of operations first, or of bytes. */
export function nearestMeasure(usage: IoUsage, ceilings: Ceilings): Measure {
  const { iops, throughputBytes } = rateIn(usage, 'both');
  return iops / ceilings.both.iops >= throughputBytes / ceilings.both.throughputBytes ? 'iops' : 'throughputBytes';
}

/** No ceiling is below what the disk has delivered. */
export function raiseCeilings(ceilings: Ceilings, delivered: IoUsage): Ceilings {
  if (loadOf(delivered, ceilings) <= 1) return ceilings;
  return ceilingsFrom((lane) => maxIo(ceilings[lane], rateIn(delivered, lane)));
}

export const withCeiling = (ceilings: Ceilings, { lane, measure }: Ceiling, figure: number): Ceilings => ({
  ...ceilings,
  [lane]: { ...ceilings[lane], [measure]: figure },
});

const workOf = ({ iops, throughputBytes }: IoRate): number => Math.max(iops, throughputBytes / SMALL_REQUEST_BYTES);

/** A direction that gets only crumbs is starved by the other, and has met no ceiling of its own. */
const isStarved = (usage: IoUsage, lane: Lane): boolean =>
  workOf(rateIn(usage, lane)) < workOf(rateIn(usage, 'both')) / 10;

/** Takes in that the disk delivered no more than this, while a queue stood at one of its ceilings. */
export function measureCeiling(ceilings: Ceilings, delivered: IoUsage, lane: Lane, measure: Measure): Ceilings {
  // The other direction had no queue, so it may have lived on burst credit.
  const other = lane === 'both' ? {} : lane === 'read' ? { write: ceilings.write } : { read: ceilings.read };
  const raised = { ...raiseCeilings(ceilings, delivered), ...other };
  if (isStarved(delivered, lane)) return raised;
  return withCeiling(raised, { lane, measure }, Math.max(1, rateIn(delivered, lane)[measure]));
}

/** All the ceilings but those that are `spared`, times `factor`. */
export function stretchCeilings(ceilings: Ceilings, spared: readonly Ceiling[], factor: number): Ceilings {
  return ceilingsFrom((lane) => {
    const times = (measure: Measure): number =>
      ceilings[lane][measure] * (spared.some((each) => each.lane === lane && each.measure === measure) ? 1 : factor);
    return { iops: times('iops'), throughputBytes: times('throughputBytes') };
  });
}

/** The ceiling that `usage` is nearest to. A direction's own goes first, when it is about as near as that of both. */
export function nearestCeiling(usage: IoUsage, ceilings: Ceilings): Ceiling {
  const parts = partsOf(usage, ceilings).map((part, index) => (index < MEASURES.length ? 0.8 * part : part));
  const index = parts.indexOf(Math.max(...parts));
  return { lane: LANES[index >> 1] ?? 'both', measure: MEASURES[index % 2] ?? 'iops' };
}

/** How unlike two mixes of IO are, whatever their amounts: 0 for the same, and 1 for reads against writes. */
export function mixDistance(a: IoUsage, b: IoUsage, ceilings: Ceilings): number {
  const [loadA, loadB] = [loadOf(a, ceilings), loadOf(b, ceilings)];
  const gaps = DIRECTIONS.flatMap((direction) =>
    MEASURES.map((m) => Math.abs(a[direction][m] / loadA - b[direction][m] / loadB) / ceilings.both[m]),
  );
  return Math.max(...gaps);
}

/** The ceilings in the terms of a calibration and of a request: 16K operations, half reads and half writes. */
export function capacityOf(ceilings: Ceilings): IoRate {
  const half = { iops: 0.5, throughputBytes: REFERENCE_BLOCK_BYTES / 2 };
  const iops = Math.max(1, Math.round(1 / loadOf({ read: half, write: half }, ceilings)));
  return { iops, throughputBytes: iops * REFERENCE_BLOCK_BYTES };
}
