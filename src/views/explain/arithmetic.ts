import type { PlannedClaim, PlannedDemand, PlannedDisk, PlannedPod, PodShare } from '../../plan/model.js';
import type { NodeStatus } from '../../status/node-status.js';
import { namespacePolicy, type Config } from '../../config/resolve.js';
import { offersIoToVolumes, REFERENCE_BLOCK_BYTES } from '../../lib/disk/capacity.js';
import type { FieldOrigin } from '../../lib/demand/model.js';
import { isZeroIo } from '../../lib/disk/io.js';
import type { Pod, StringMap } from '../../lib/objects.js';
import { formatBytes } from '../../lib/quantity.js';
import { emptyDirBytes, type CapAmount } from '../../lib/sharing/root-cap.js';
import { MAX_RESERVED_FRACTION } from '../../lib/sharing/shares.js';
import { BASE_WEIGHT, FULL_WEIGHT } from '../../lib/sharing/weight.js';
import { originLines } from '../origins.js';
import { CAPACITY_SOURCES } from '../sources.js';
import { deviceName } from '../../status/lookups.js';
import { amount, nameList, percent, rateText } from '../../base/format.js';

/* The plan's results, retold step by step. Nothing is decided here. */

export interface Step {
  label: string;
  text: string;
}

const step = (label: string, text: string): Step => ({ label, text });

export function annotationSteps(annotations: StringMap = {}): Step[] {
  return Object.entries(annotations).map(([key, value]) => step('annotation', `${key}: ${JSON.stringify(value)}`));
}

function amountText(value: CapAmount, what: string, absolute: (value: number) => string): string {
  return typeof value === 'number'
    ? absolute(value)
    : `${Number((value.fractionOfDisk * 100).toFixed(3))}% of the disk's ${what}`;
}

export function capSteps(config: Config, pod: Pod, cap: PlannedPod['caps'][number]): Step[] {
  const { tier, rate, reason, startupEndMs, lendable } = cap;
  if (!rate) return [step('rule', reason)];
  const { namespace = '' } = pod.metadata;
  const policy = namespacePolicy(config, namespace);
  const iops = amountText(policy.default.iops, 'IOPS', (value) => `${value} IOPS`);
  const throughput = amountText(policy.default.throughputBytes, 'throughput', (value) => `${formatBytes(value)}/s`);
  const isOwn = JSON.stringify(policy.default) !== JSON.stringify(config.rootDisk.default);
  const emptyDirs = `its emptyDirs declare ${formatBytes(emptyDirBytes(pod))}, not over ${formatBytes(policy.heavy.emptyDirOverBytes)}`;
  return [
    step('config', `rootDisk.default${isOwn ? ` for namespace ${namespace}` : ''} is ${iops} and ${throughput}`),
    step('rule', tier.tier === 'default' ? `${reason}: ${emptyDirs}` : reason),
    step(
      'cap',
      `${rateText(rate)}, for reads and for writes${lendable ? '; it starts there, and gets more while nobody suffers' : ''}`,
    ),
    ...(startupEndMs ? [step('startup', `ends by ${new Date(startupEndMs).toISOString()}`)] : []),
  ];
}

function placeText(report: NodeStatus, { backing }: PlannedClaim): string {
  if (!backing) return 'not mounted on this node';
  if (backing.unidentified !== undefined) return `on ${backing.unidentified}, whose disk is not known`;
  if (backing.top.length === 0) return `${backing.fsType}, with no block device`;
  const names = (numbers: string[]): string => nameList(numbers.map((number) => deviceName(report, number)));
  const beneath = backing.top.join() === backing.disks.join() ? '' : `, over ${names(backing.disks)}`;
  return `${backing.fsType === 'block' ? 'a raw block volume' : backing.fsType} on ${names(backing.top)}${beneath}`;
}

export function claimSteps(report: NodeStatus, claim: PlannedClaim, annotations: StringMap | undefined): Step[] {
  return [step('volume', placeText(report, claim)), ...annotationSteps(annotations)];
}

export function originSteps(origins: readonly FieldOrigin[]): Step[] {
  return originLines(origins).map(({ label, text }) => step(label, text));
}

/** All but the limits, which are told with the lines that they end in. */
export function demandSteps({ request, origins }: PlannedDemand): Step[] {
  const steps = originSteps(origins.filter(({ field }) => !field.startsWith('limit-')));
  if (!request) return steps;
  const blockBytes = origins.find(({ field }) => field === 'block-size')?.value ?? REFERENCE_BLOCK_BYTES;
  const factor = Number((blockBytes / REFERENCE_BLOCK_BYTES).toPrecision(4));
  if (factor !== 1) {
    const effect =
      factor > 1 ? `explicit IOPS are multiplied by ${factor}` : `explicit throughput is divided by ${factor}`;
    steps.push(step('scaling', `${formatBytes(blockBytes)} is ${factor} of 16K, so ${effect}`));
  }
  return [...steps, step('at 16K', `reads ${rateText(request.read)}; writes ${rateText(request.write)}`)];
}

function formulaText({ request, weight }: PodShare, disk: PlannedDisk, { volumes }: Config): string {
  if (isZeroIo(request)) return `${weight}, the weight of a pod that asks for nothing`;
  if (!offersIoToVolumes(disk)) return `${weight}: an HDD offers no IO to volumes until it is configured or calibrated`;
  const reference = volumes.weightReference === 'disk' ? disk.capacity : volumes.weightReference;
  const iops = `${amount(request.iops)} / ${amount(reference.iops)}`;
  const throughput = `${formatBytes(request.throughputBytes)} / ${formatBytes(reference.throughputBytes)}`;
  return `min(1, max(${iops}, ${throughput})) × ${FULL_WEIGHT - BASE_WEIGHT} + ${BASE_WEIGHT} = ${weight}`;
}

function reservationText({ reservedFraction }: PodShare, disk: PlannedDisk, { volumes }: Config): string {
  if (!volumes.reservations) return 'nothing: volumes.reservations is false';
  if (disk.source === 'estimate')
    return `nothing, since ${disk.name}'s capacity is only an estimate; "ioqos calibrate" measures it`;
  const shrunk = disk.oversubscribed
    ? `, less while busy pods together ask for over ${percent(MAX_RESERVED_FRACTION)}`
    : '';
  return `${percent(reservedFraction)} of ${disk.name} whenever the pod is busy${shrunk}`;
}

export function shareSteps(config: Config, disk: PlannedDisk, share: PodShare): Step[] {
  const { request, clampedFrom, busyShare } = share;
  const { readWriteRatio: ratio } = disk;
  const { weightReference } = config.volumes;
  const sum = ratio
    ? `reads + ${amount(ratio.iops)} × writes in IOPS, and ${amount(ratio.throughput)} × in throughput`
    : 'reads + writes';
  const asks = !isZeroIo(clampedFrom ?? request);
  return [
    asks && step('request', `${rateText(clampedFrom ?? request)}: ${sum}`),
    clampedFrom && step('cut to', `${rateText(request)} by the namespace's maxRequest`),
    step('capacity', `${rateText(disk.capacity)} (${CAPACITY_SOURCES[disk.source]})`),
    asks && weightReference !== 'disk' && step('reference', `volumes.weightReference is ${rateText(weightReference)}`),
    step('weight', formulaText(share, disk, config)),
    asks && step('reserved', reservationText(share, disk, config)),
    busyShare > 0 && step('share now', `${percent(busyShare)} of ${disk.name} among the pods that are busy on it`),
  ].filter((each) => typeof each === 'object');
}
