import { withCeiling, type Ceilings } from './ceilings.js';
import type { Estimate } from './estimate.js';
import { totalIops, type Measure } from './rates.js';

/* A ceiling that no queue has shown is a guess. It may hold a first flush back, but nobody for long. */

/** A first flush on such a disk starts from this part of the guess, and probes upwards. */
const UNMEASURED_FRACTION = 1 / 8;
/** Those with no brake are taken to use at most this part of a guess. */
const FREE_FRACTION = 1 / 4;

const withGuess = (ceilings: Ceilings, measure: Measure, figure: number): Ceilings =>
  withCeiling(ceilings, { lane: 'both', measure }, figure);

/** No queue has shown its bytes a second, and they are below what the disk was first taken for. */
export const isDistrusted = ({ known, ceilings, guessedBytes }: Estimate): boolean =>
  !known.includes('throughputBytes') && ceilings.both.throughputBytes < guessedBytes;

export function distrustGuess(estimate: Estimate): Estimate {
  const { ceilings, best, known, guessedBytes } = estimate;
  if (known.includes('throughputBytes')) return estimate;
  const proven = best.read.throughputBytes + best.write.throughputBytes;
  const throughputBytes = Math.max(proven, UNMEASURED_FRACTION * guessedBytes);
  return { ...estimate, measured: undefined, ceilings: withGuess(ceilings, 'throughputBytes', throughputBytes) };
}

export function raiseGuess(estimate: Estimate, factor: number): Estimate {
  const { ceilings } = estimate;
  return { ...estimate, ceilings: withGuess(ceilings, 'throughputBytes', factor * ceilings.both.throughputBytes) };
}

/** Busy databases can fill a guess at the operations, which would leave a writer nothing of a disk that is nearly idle. */
export function leaveRoom(estimate: Estimate): Estimate {
  const { ceilings, known, usual } = estimate;
  const iops = totalIops(usual) / FREE_FRACTION;
  if (known.includes('iops') || iops <= ceilings.both.iops) return estimate;
  return { ...estimate, ceilings: withGuess(ceilings, 'iops', iops) };
}
