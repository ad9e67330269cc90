import { scaleIo, type IoRate } from '../disk/io.js';
import type { Pod } from '../objects.js';
import { KIB, quantityBytes } from '../quantity.js';

export const SKIP_ANNOTATION = 'ioqos/skip';

/** No cap is lower, however it was written. io.max refuses 1 IOPS, and below one page a second a pod cannot start. */
export const MIN_CAP: Readonly<IoRate> = { iops: 2, throughputBytes: 4 * KIB };
/** Below this a container takes minutes to load its program, and its probes time out. */
export const WORKABLE_CAP: Readonly<IoRate> = { iops: 20, throughputBytes: 512 * KIB };

/** An absolute amount per second, or a fraction of the disk. */
export type CapAmount = number | { fractionOfDisk: number };

/** The root-disk rules for one namespace. */
export interface RootCapPolicy {
  enabled: boolean;
  exempt: boolean;
  allowSkip: boolean;
  default: { iops: CapAmount; throughputBytes: CapAmount };
  heavy: { emptyDirOverBytes: number; factor: number };
  /** Raises a new pod's cap for a time. Absent where that is off. */
  startup?: { forMs: number; factor: number } | undefined;
}

/** What a pod's own object cannot be trusted to say. */
export interface RootCapFacts {
  isStatic?: boolean;
  isAgent?: boolean;
  /** One of the pod's local volumes passes through the capped device. */
  hasVolumeOnDevice?: boolean;
  nowMs?: number;
}

export type RootCapTier =
  | { tier: 'default'; why: 'default' }
  | { tier: 'heavy'; why: 'empty-dir' | 'volume-on-root' }
  | { tier: 'none'; why: 'disabled' | 'exempt' | 'skip' | 'static' | 'agent' | 'grace-over' };

/** The declared size of a pod's disk-backed emptyDirs. */
export function emptyDirBytes(pod: Pod): number {
  let totalBytes = 0;
  for (const { emptyDir } of pod.spec?.volumes ?? []) {
    if (emptyDir?.sizeLimit && !emptyDir.medium) totalBytes += Math.max(0, quantityBytes(emptyDir.sizeLimit) ?? 0);
  }
  return totalBytes;
}

export function asksToSkip(pod: Pod): boolean {
  return pod.metadata.annotations?.[SKIP_ANNOTATION]?.trim().toLowerCase() === 'true';
}

/** Which cap a pod gets, and why. A pod's priority never counts, since any tenant can name a critical class. */
export function rootCapTier(pod: Pod, policy: RootCapPolicy, facts: RootCapFacts = {}): RootCapTier {
  const { deletionTimestamp } = pod.metadata;
  if (!policy.enabled) return { tier: 'none', why: 'disabled' };
  if (facts.isAgent) return { tier: 'none', why: 'agent' };
  if (facts.isStatic) return { tier: 'none', why: 'static' };
  if (policy.exempt) return { tier: 'none', why: 'exempt' };
  if (policy.allowSkip && asksToSkip(pod)) return { tier: 'none', why: 'skip' };
  // A cap slows the writeback that a dying pod waits for.
  if (deletionTimestamp && facts.nowMs !== undefined && facts.nowMs > Date.parse(deletionTimestamp))
    return { tier: 'none', why: 'grace-over' };
  if (emptyDirBytes(pod) > policy.heavy.emptyDirOverBytes) return { tier: 'heavy', why: 'empty-dir' };
  if (facts.hasVolumeOnDevice) return { tier: 'heavy', why: 'volume-on-root' };
  return { tier: 'default', why: 'default' };
}

/** How long a pod's allowance may wait for its first container, whose image has to be pulled. */
const MAX_PULL_MS = 5 * 60_000;

/**
 * When a pod's startup allowance ends, on the wall clock. It runs from the start of the first container. The times come
 * from the kubelet, so neither a tenant nor a restart of the agent can renew it.
 */
export function startupEndMs({ metadata, status = {} }: Pod, forMs: number): number {
  const acceptedMs = Date.parse(status.startTime ?? metadata.creationTimestamp ?? '') || 0;
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  // After a restart the kubelet no longer tells of the first start, which cannot have been before it accepted the pod.
  if (containers.some(({ restartCount }) => restartCount)) return acceptedMs + forMs;
  const startsMs = containers.map(({ state }) => Date.parse((state?.running ?? state?.terminated)?.startedAt ?? ''));
  return Math.min(acceptedMs + MAX_PULL_MS, ...startsMs.filter((ms) => ms > 0)) + forMs;
}

/** A tier's cap, which holds for reads and for writes separately. */
export function rootCap(
  tier: 'default' | 'heavy',
  policy: Pick<RootCapPolicy, 'default' | 'heavy'>,
  diskCapacity: IoRate,
): IoRate {
  const resolve = (amount: CapAmount, total: number): number =>
    typeof amount === 'number' ? amount : amount.fractionOfDisk * total;
  const base = {
    iops: resolve(policy.default.iops, diskCapacity.iops),
    throughputBytes: resolve(policy.default.throughputBytes, diskCapacity.throughputBytes),
  };
  const cap = scaleIo(base, tier === 'heavy' ? policy.heavy.factor : 1);
  const whole = (value: number, least: number, most: number): number =>
    Math.min(most, Math.max(least, Math.round(value)));
  return {
    // io.max reads 2^32 - 1 IOPS back as no limit.
    iops: whole(cap.iops, MIN_CAP.iops, 2 ** 32 - 2),
    throughputBytes: whole(cap.throughputBytes, MIN_CAP.throughputBytes, Number.MAX_SAFE_INTEGER),
  };
}
