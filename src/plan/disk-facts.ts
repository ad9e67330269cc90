import { NODE_PARTY, SLICE_SECONDS, type DiskFacts } from '../control/model.js';
import { scaleUsage } from '../control/rates.js';
import { rawDisksBeneath, type BlockDevice } from '../host/block-devices.js';
import type { BlockLayer } from '../host/block-layer.js';
import type { DiskKind } from '../lib/disk/capacity.js';
import { lowerUsage, type IoUsage } from '../lib/disk/usage.js';
import { isBeingCalibrated } from './leases.js';
import type { LimitSource, PlannedDisk } from './model.js';
import { disksOfPod, residentsOf, type Planning } from './parties.js';
import { canPace, entryOf, protectionMode } from './protection.js';

/** They serve until the disk has been seen quiet. One that is too high misses a short queue, which does least harm. */
export const GUESSED_LATENCY_MS: Record<DiskKind, number> = { nvme: 0.2, ssd: 0.5, virtual: 2, hdd: 10 };

/** What was known before anything was learned. */
function guessedCeilings({ inventory }: Planning, disk: PlannedDisk, device: BlockDevice): IoUsage {
  const model = inventory.calibrations.find(({ diskId }) => diskId === device.id)?.costModel;
  const capacity = disk.fixedCapacity ?? disk.capacity;
  if (!model || disk.source === 'config') return { read: capacity, write: capacity };
  return {
    read: { iops: model.rrandiops, throughputBytes: model.rbps },
    write: { iops: model.wrandiops, throughputBytes: model.wbps },
  };
}

/** The least IO on a disk at which a pod may have met one of these lines. */
export function lowestLine(limits: Iterable<Pick<LimitSource, 'limit' | 'lendable'>>): IoUsage | undefined {
  const lines = [...limits].map(({ limit, lendable }) => (lendable ? scaleUsage(limit, SLICE_SECONDS) : limit));
  return lines.length > 0 ? lines.reduce(lowerUsage) : undefined;
}

/** What the pods have to do with one raw disk. */
interface Tenancy {
  residents: string[];
  /** Most pods share one cap, so each limit is kept once. */
  limits: Map<IoUsage, LimitSource>;
  goalsMs: number[];
}

const tenanciesByPlanning = new WeakMap<Planning, Map<string, Tenancy>>();

function tenanciesOf(planning: Planning): ReadonlyMap<string, Tenancy> {
  const known = tenanciesByPlanning.get(planning);
  if (known) return known;
  const { devices } = planning.inventory;
  const tenancies = new Map(
    devices.map(({ number }): [string, Tenancy] => [number, { residents: [], limits: new Map(), goalsMs: [] }]),
  );
  const beneath = new Map(devices.map((device) => [device.number, rawDisksBeneath(devices, [device])]));
  for (const [uid, { planned }] of residentsOf(planning)) {
    for (const tenancy of disksOfPod(planning, uid).flatMap((disk) => tenancies.get(disk) ?? []))
      tenancy.residents.push(uid);
    for (const source of planned?.limits ?? [])
      for (const { number } of beneath.get(source.device) ?? [])
        tenancies.get(number)?.limits.set(source.limit, source);
    for (const { device, latencyGoalMs } of planned?.demands ?? [])
      if (latencyGoalMs !== undefined) tenancies.get(device)?.goalsMs.push(latencyGoalMs);
  }
  tenanciesByPlanning.set(planning, tenancies);
  return tenancies;
}

export function diskFacts(
  planning: Planning,
  disk: PlannedDisk,
  device: BlockDevice,
  { splitBytes, cutsLapse, isEncrypted }: BlockLayer & { isEncrypted: boolean },
): DiskFacts {
  const { inventory, config } = planning;
  const isPaused =
    inventory.leases.some(({ scope }) => scope === 'node') || isBeingCalibrated(inventory.leases, device);
  const enforced = protectionMode(config, device, disk.root) === 'enforce' && !isPaused && !device.keepsNoCounters;
  const { residents = [], limits, goalsMs = [] } = tenanciesOf(planning).get(disk.device) ?? {};
  return {
    guess: guessedCeilings(planning, disk, device),
    guessedLatencyMs: GUESSED_LATENCY_MS[disk.kind],
    resizable: disk.kind === 'virtual',
    splitBytes,
    cutsLapse,
    enforced,
    // Writes lose their cgroup in dm-crypt, so io.cost beneath it cannot pace them.
    canPace: enforced && !isEncrypted && canPace(inventory, disk, device),
    lowestGoalMs: goalsMs.length > 0 ? Math.min(...goalsMs) : undefined,
    lowestLine: lowestLine(limits?.values() ?? []),
    residents: disk.root ? [NODE_PARTY, ...residentsOf(planning).keys()] : [...new Set(residents)],
    group: entryOf(config, device)?.group,
    calibrated: inventory.calibrations.some(({ diskId }) => diskId === device.id) && disk.costSource !== 'config',
  };
}
