import type { DiskKind } from '../disk/capacity.js';

/** How hard a disk was worked over some seconds. */
export interface DiskLoad {
  kind: DiskKind;
  /** Its IO over its capacity. */
  loadFraction: number;
  busyFraction: number | undefined;
  latencyMs: number | undefined;
}

/** A pod, or a group of the node's services, on one disk. */
export interface DiskTenant {
  iops: number;
  /** Its IO and its request in 16K operations a second. */
  load: number;
  requested: number;
  weight: number;
  /** The share of the time in which one of its tasks waited for IO. */
  pressure: number | undefined;
  /** It presses on its own cap, which is then why it waits. */
  atCap: boolean;
}

const FULL_LOAD = 0.7;
const FULLY_BUSY = 0.8;
/** Well above what an unloaded disk of each kind takes for a request. */
const QUEUED_MS: Record<DiskKind, number> = { nvme: 1, ssd: 3, virtual: 5, hdd: 30 };
const MIN_WAIT = 0.1;
/** How many times a victim's IO, weight for weight, a neighbour must take to be called noisy. */
const UNFAIR_RATIO = 2;

/** An estimated capacity may be far too high, so a busy disk with long waits counts too. */
export function isSaturated({ kind, loadFraction, busyFraction = 0, latencyMs = 0 }: DiskLoad): boolean {
  return loadFraction >= FULL_LOAD || (busyFraction >= FULLY_BUSY && latencyMs >= QUEUED_MS[kind]);
}

/**
 * Who is hurting whom. A victim waits on a saturated disk while a neighbour takes far more of it, weight for weight.
 * A tenant within its request is never noisy, and one that gets its request is never a victim.
 */
export function findContention<T extends DiskTenant>(
  disk: DiskLoad,
  tenants: readonly T[],
): { noisy: T[]; victims: T[] } {
  const perWeight = ({ load, weight }: T): number => load / weight;
  // Asynchronous IO raises no pressure, but requests times their latency is the time spent waiting too.
  const waits = ({ pressure = 0, iops }: T): boolean =>
    Math.max(pressure, (iops * (disk.latencyMs ?? 0)) / 1000) >= MIN_WAIT;
  const greedy = tenants
    .filter(({ load, requested }) => load > 1.2 * requested)
    .sort((a, b) => perWeight(b) - perWeight(a));
  const [worst] = greedy;
  if (!worst || !isSaturated(disk)) return { noisy: [], victims: [] };

  const isServed = ({ load, requested }: T): boolean => requested > 0 && load >= 0.9 * requested;
  const outdone = (tenant: T): boolean => perWeight(tenant) * UNFAIR_RATIO <= perWeight(worst);
  const victims = tenants.filter(
    (tenant) => tenant.load > 0 && waits(tenant) && !tenant.atCap && !isServed(tenant) && outdone(tenant),
  );
  return { noisy: victims.length > 0 ? greedy.filter((tenant) => !outdone(tenant)) : [], victims };
}
