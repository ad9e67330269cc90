import type { NamespacePolicy } from '../config/resolve.js';
import type { BlockDevice } from '../host/block-devices.js';
import { UNSET } from '../host/control-files.js';
import { parseLimits } from '../host/io-max.js';
import { addIo, NO_IO, scaleIo, type IoRate } from '../lib/disk/io.js';
import { formatBytes } from '../lib/quantity.js';
import {
  emptyDirBytes,
  rootCap,
  rootCapTier,
  SKIP_ANNOTATION,
  startupEndMs,
  type RootCapTier,
} from '../lib/sharing/root-cap.js';
import { lowerUsage, type IoUsage } from '../lib/disk/usage.js';
import { capFindings, unbacked } from './cap-findings.js';
import type { CappedDevice, PodCaps } from './cap-model.js';
import { deviceLabel, heldReason, type KnownPod, type PlanContext } from './context.js';
import { disksBeneath, fixedCapacityOf } from './disks.js';
import { isEnding } from './ending.js';
import type { Impossible } from './intent.js';
import { ioMaxValue } from './io-max.js';
import { memoize } from './memoize.js';
import type { DescribedDisk, LimitSource, PlannedCap, PlanPart } from './model.js';

function reasonFor({ why }: RootCapTier, { pod, policy }: KnownPod, label: string): string {
  switch (why) {
    case 'default':
      return 'the default root-disk cap';
    case 'empty-dir':
      return (
        `${policy.heavy.factor} times the default cap: its emptyDirs add up to ${formatBytes(emptyDirBytes(pod))}, ` +
        `over ${formatBytes(policy.heavy.emptyDirOverBytes)}`
      );
    case 'volume-on-root':
      return `${policy.heavy.factor} times the default cap: one of its volumes is on ${label} too, and the cap covers that volume`;
    case 'disabled':
      return 'no cap: rootDisk.enabled is false';
    case 'exempt':
      return 'no cap: its namespace is exempt';
    case 'skip':
      return `no cap: it has ${SKIP_ANNOTATION}, and its namespace has allowSkip`;
    case 'static':
      return 'no cap: it is a static pod';
    case 'agent':
      return 'no cap: it is the ioqos agent';
    case 'grace-over':
      return 'no cap: its deletion grace has run out, and a cap would hold up its exit';
  }
}

const eachWay = (rate: IoRate): IoUsage => ({ read: rate, write: rate });

function cappedDevice({ devices }: PlanContext, device: BlockDevice, disks: readonly DescribedDisk[]): CappedDevice {
  const fixed = fixedCapacityOf(disks);
  return {
    number: device.number,
    label: deviceLabel(device),
    capacity: disks.reduce((sum, disk) => addIo(sum, disk.capacity), NO_IO),
    estimated: disks.some(({ source }) => source === 'estimate'),
    isGoverned: disks.length > 0 && disks.every((disk) => disk.governed && !devices.get(disk.device)?.keepsNoCounters),
    capsFor: memoize((policy: NamespacePolicy) => ({
      default: eachWay(rootCap('default', policy, fixed)),
      heavy: eachWay(rootCap('heavy', policy, fixed)),
    })),
  };
}

function cappedDevices(context: PlanContext, disks: readonly DescribedDisk[]): CappedDevice[] {
  const { inventory, devices } = context;
  const numbers = new Set(inventory.rootFolders.flatMap(({ backing }) => backing.top));
  return [...numbers]
    .flatMap((number) => devices.get(number) ?? [])
    .map((device) => cappedDevice(context, device, disksBeneath(inventory, device, disks)));
}

function tierOn({ inventory }: PlanContext, { observed, pod, policy, claims }: KnownPod, device: string): RootCapTier {
  return rootCapTier(pod, policy, {
    isStatic: observed.isStatic,
    isAgent: observed.isAgent,
    hasVolumeOnDevice: claims.some(({ backing }) => backing?.stack.includes(device)),
    nowMs: isEnding(observed, inventory.nowMs) ? inventory.nowMs : undefined,
  });
}

/** A claim that is not known may be what earned the pod a heavy cap, so a cap other than the default one stays. */
function heldCap(context: PlanContext, { observed }: KnownPod, planned: LimitSource, heavy: IoUsage): LimitSource {
  const { device } = planned;
  const recorded = context.owned.get({ cgroup: observed.cgroup, file: 'io.max', device })?.written[0];
  if (recorded === undefined || [UNSET['io.max'], ioMaxValue(planned.limit)].includes(recorded)) return planned;
  return { device, limit: lowerUsage(parseLimits(recorded), heavy), reason: heldReason(observed), held: true };
}

/** The allowance that a new pod has now. */
function startupOf(
  { inventory }: PlanContext,
  { pod, policy }: KnownPod,
): { factor: number; endMs: number } | undefined {
  if (!policy.startup) return undefined;
  const endMs = startupEndMs(pod, policy.startup.forMs);
  return inventory.nowMs < endMs ? { factor: policy.startup.factor, endMs } : undefined;
}

function capPod(context: PlanContext, known: KnownPod, targets: readonly CappedDevice[]): PodCaps {
  const caps: PlannedCap[] = [];
  const limits: LimitSource[] = [];
  const startup = startupOf(context, known);
  for (const { number: device, label, capsFor, isGoverned } of targets) {
    const tier = tierOn(context, known, device);
    const rule = reasonFor(tier, known, label);
    if (tier.tier === 'none') {
      caps.push({ device, tier, rate: undefined, reason: rule });
      continue;
    }
    const usual = capsFor(known.policy);
    const [limit, reason] = startup
      ? [
          eachWay(scaleIo(usual[tier.tier].read, startup.factor)),
          `${rule}, times ${startup.factor} while the pod starts`,
        ]
      : [usual[tier.tier], rule];
    const lending = known.policy.lend && isGoverned ? { lendable: true } : undefined;
    caps.push({ device, tier, rate: limit.read, reason, startupEndMs: startup?.endMs, ...lending });
    const source = { device, limit, reason, ...lending };
    const mayBeHeavy = tier.tier === 'default' && known.observed.unknownClaims.length > 0;
    limits.push(mayBeHeavy ? heldCap(context, known, source, usual.heavy) : source);
  }
  return { caps, limits };
}

function impossibleCaps(context: PlanContext): Impossible[] {
  const [problem] = context.inventory.rootFolders.filter(({ backing }) => backing.top.length === 0).map(unbacked);
  if (!problem) return [];
  return context.pods
    .filter((known) => tierOn(context, known, '').tier !== 'none')
    .map(({ observed: { cgroup, uid: podUid, name: podName } }) => ({
      action: 'impossible',
      kind: 'cap',
      cgroup,
      file: 'io.max',
      device: '',
      value: '',
      reason: 'the root-disk cap',
      podUid,
      podName,
      problem,
    }));
}

/** The root-disk caps of each known pod, in the order of `context.pods`. plan/limits adds what annotations ask for. */
export function planCaps(context: PlanContext, disks: readonly DescribedDisk[]): PlanPart & { pods: PodCaps[] } {
  const targets = cappedDevices(context, disks);
  const pods = context.pods.map((known) => capPod(context, known, targets));
  return { pods, intents: impossibleCaps(context), findings: capFindings(context, targets, pods) };
}
