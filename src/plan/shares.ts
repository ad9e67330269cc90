import type { Finding } from '../base/findings.js';
import type { Config } from '../config/resolve.js';
import { offersIoToVolumes } from '../lib/disk/capacity.js';
import { addIo, ioFraction, NO_IO, scaleIo, type IoRate } from '../lib/disk/io.js';
import { formatBytes } from '../lib/quantity.js';
import { MAX_RESERVED_FRACTION } from '../lib/sharing/shares.js';
import { whatFitsText } from '../lib/diagnosis/suggestion.js';
import { weightOnDisk } from '../lib/sharing/weight.js';
import { objectReference } from './context.js';
import type { DiskDemand } from './demands.js';
import type { DescribedDisk, PlannedDisk, PodShare } from './model.js';

/** A pod that has a claim on one disk or asks something of it, and its part of that disk. */
export interface DiskUser extends Pick<DiskDemand, 'known' | 'declared' | 'background'> {
  share: Omit<PodShare, 'busyShare'>;
}

function namespaceTotals(demands: readonly DiskDemand[]): Map<string | undefined, IoRate> {
  const totals = new Map<string | undefined, IoRate>();
  for (const { known, request } of demands) {
    const { namespace } = known.pod.metadata;
    totals.set(namespace, addIo(totals.get(namespace) ?? NO_IO, request));
  }
  return totals;
}

/** Cuts a namespace's total to its limit in proportion, so that more pods or claims gain a tenant nothing. */
function clampRequest({ known, request }: DiskDemand, total: IoRate): Pick<PodShare, 'request' | 'clampedFrom'> {
  const { maxRequest } = known.policy;
  const cut = (key: keyof IoRate): number =>
    request[key] * (total[key] > maxRequest[key] ? maxRequest[key] / total[key] : 1);
  const clamped = { iops: cut('iops'), throughputBytes: cut('throughputBytes') };
  const isWhole = clamped.iops === request.iops && clamped.throughputBytes === request.throughputBytes;
  return isWhole ? { request, clampedFrom: undefined } : { request: clamped, clampedFrom: request };
}

function clampedFinding({ known: { pod, policy, observed } }: DiskUser, disk: DescribedDisk): Finding {
  const { iops, throughputBytes } = policy.maxRequest;
  const limits = [
    ...(Number.isFinite(iops) ? [`${iops} IOPS`] : []),
    ...(Number.isFinite(throughputBytes) ? [`${formatBytes(throughputBytes)}/s`] : []),
  ];
  return {
    severity: 'warning',
    code: 'request-clamped',
    cause:
      `the pods of namespace ${pod.metadata.namespace} ask for more of ${disk.name} than its maxRequest of ` +
      `${limits.join(' and ')}, so this pod's request is cut`,
    remedy: "ask for less, or have the namespace's maxRequest raised",
    podUid: observed.uid,
    device: disk.device,
    object: objectReference('Pod', pod),
  };
}

/** What the pod with the largest request could have, beside the others. */
function whatWouldFit(
  { capacity }: DescribedDisk,
  users: readonly DiskUser[],
  classes: Config['volumes']['classes'],
): string {
  const fractionOf = ({ share }: DiskUser): number => ioFraction(share.request, capacity);
  const [largest, ...others] = users.toSorted((a, b) => fractionOf(b) - fractionOf(a));
  const room = scaleIo(
    capacity,
    others.reduce((left, user) => left - fractionOf(user), MAX_RESERVED_FRACTION),
  );
  const { namespace, name } = largest?.known.pod.metadata ?? {};
  return room.iops >= 1 ? `; what would fit for ${namespace}/${name} is ${whatFitsText(room, classes)}` : '';
}

function oversubscribedFinding({ name, device, source }: DescribedDisk, fitting: string): Finding {
  const whose = `${name}'s ${source === 'estimate' ? 'estimated ' : ''}capacity`;
  return {
    severity: 'warning',
    code: 'oversubscribed',
    cause: `claims ask for more than ${MAX_RESERVED_FRACTION * 100}% of ${whose}, so busy pods get less than they ask for`,
    remedy: `lower the requests, or move a volume to another disk${fitting}`,
    device,
  };
}

/** Turns the demands on a disk into weights and reservations, and adds them up. */
export function shareDisk(
  disk: DescribedDisk,
  demands: readonly DiskDemand[],
  { volumes }: Config,
): { disk: PlannedDisk; users: DiskUser[]; findings: Finding[] } {
  const totals = namespaceTotals(demands);
  const reserves = disk.source !== 'estimate' && volumes.reservations;
  const users = demands.map((demand): DiskUser => {
    const { known, declared, background } = demand;
    const { request, clampedFrom } = clampRequest(demand, totals.get(known.pod.metadata.namespace) ?? NO_IO);
    const weight = weightOnDisk(request, disk, volumes.weightReference);
    const reservedFraction = reserves ? Math.min(1, ioFraction(request, disk.capacity)) : 0;
    return {
      known,
      declared,
      background,
      share: { device: disk.device, request, clampedFrom, weight, reservedFraction },
    };
  });

  const requested = users.reduce((sum, { share }) => addIo(sum, share.request), NO_IO);
  const subscription = offersIoToVolumes(disk) ? ioFraction(requested, disk.capacity) : 0;
  // Reservations add up pod by pod, whichever of IOPS and throughput binds each.
  const reserved = users.reduce((sum, { share }) => sum + share.reservedFraction, 0);
  const oversubscribed = Math.max(subscription, reserved) > MAX_RESERVED_FRACTION + 1e-9;
  const findings = [
    ...users.filter(({ share }) => share.clampedFrom).map((user) => clampedFinding(user, disk)),
    ...(oversubscribed ? [oversubscribedFinding(disk, whatWouldFit(disk, users, volumes.classes))] : []),
  ];
  return { disk: { ...disk, requested, subscription, oversubscribed }, users, findings };
}
