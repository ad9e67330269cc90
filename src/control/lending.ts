import { capUsage } from '../lib/disk/usage.js';
import { SLICE_SECONDS, type Tick } from './model.js';

/*
 * The default root-disk cap is where a pod starts. One that meets it gets the whole disk, where only a brake holds it,
 * and returns to the cap when it goes quiet.
 */

/** By party ID, when each loan ends. */
export type Loans = ReadonlyMap<string, number>;

const LOAN_MS = 15_000;

export const loansFor = (ids: readonly string[], nowMs: number): Loans =>
  new Map(ids.map((id) => [id, nowMs + LOAN_MS]));

export function advanceLoans(before: Loans, { nowMs, disk, activity, parties, facts }: Tick): Loans {
  const loans = new Map(
    [...before].filter(([id, untilMs]) => facts.enforced && nowMs < untilMs && parties.get(id)?.lendableCap),
  );
  for (const [id, { usage }] of facts.enforced ? (activity ?? []) : []) {
    const cap = parties.get(id)?.lendableCap;
    // A pod that does one slice's worth in a window may have waited.
    if (cap && capUsage(usage, cap) * Math.min(1, disk.seconds) >= SLICE_SECONDS) loans.set(id, nowMs + LOAN_MS);
  }
  return loans;
}
