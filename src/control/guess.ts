import type { Ceilings } from './ceilings.js';
import type { Estimate } from './estimate.js';

/* A flush is held back before it can make a queue, and so before any queue has shown the disk's bytes a second. */

/** A first flush on such a disk starts from this part of the guess, and probes upwards. */
const UNMEASURED_FRACTION = 1 / 8;

const withBytes = (ceilings: Ceilings, throughputBytes: number): Ceilings => ({
  ...ceilings,
  both: { ...ceilings.both, throughputBytes },
});

/** No queue has shown its bytes a second, and they are below what the disk was first taken for. */
export const isDistrusted = ({ known, ceilings, guessedBytes }: Estimate): boolean =>
  !known.includes('throughputBytes') && ceilings.both.throughputBytes < guessedBytes;

export function distrustGuess(estimate: Estimate): Estimate {
  const { ceilings, best, known, guessedBytes } = estimate;
  if (known.includes('throughputBytes')) return estimate;
  const proven = best.read.throughputBytes + best.write.throughputBytes;
  const throughputBytes = Math.max(proven, UNMEASURED_FRACTION * guessedBytes);
  return { ...estimate, measured: undefined, ceilings: withBytes(ceilings, throughputBytes) };
}

/** A probe that finds the same disk goes back to the measured ceilings, so the guess rises in those too. */
export function raiseGuess(estimate: Estimate, factor: number): Estimate {
  const { ceilings, measured, guessedBytes } = estimate;
  const throughputBytes = Math.min(guessedBytes, factor * ceilings.both.throughputBytes);
  return {
    ...estimate,
    ceilings: withBytes(ceilings, throughputBytes),
    measured: measured && { ...measured, ceilings: withBytes(measured.ceilings, throughputBytes) },
  };
}
