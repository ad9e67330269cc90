import { diskEntry, type Config } from '../config/resolve.js';
import { rawDisksBeneath, type BlockDevice } from '../host/block-devices.js';
import { costQosValue } from '../host/control-files.js';
import { parsePairs } from '../host/keyed-lines.js';
import { qosAtRatio } from '../lib/disk/calibration.js';
import { baselineCapacity, type ReadWriteRatio } from '../lib/disk/capacity.js';
import { DEFAULT_COST_QOS, type CostModel, type CostQos } from '../lib/disk/cost-model.js';
import { addIo, NO_IO, type IoRate } from '../lib/disk/io.js';
import { NO_SPEED_RATIOS, speedRatioOf, type SpeedRatios } from '../measure/speed-ratios.js';
import type { Inventory } from './inventory.js';
import type { DescribedDisk, PlannedDisk } from './model.js';
import { protectDisk, type Lessons } from './protection.js';
import { provisionedCapacity } from './provisioned.js';

function modelRatio(model: CostModel): ReadWriteRatio {
  return { iops: model.rrandiops / model.wrandiops, throughput: model.rbps / model.wbps };
}

/** The config's keys win over the base's. */
function overrideQos(base: CostQos, configured: Partial<CostQos> | undefined): CostQos {
  const qos = { ...base, ...configured };
  const bound = configured?.min ?? qos.max;
  return qos.min > qos.max ? { ...qos, min: bound, max: bound } : qos;
}

/** The speed ratio that an earlier agent wrote `line` for, so that a restart does not freeze the queue to change it. */
function ratioBehind(line: string | undefined, calibrated: CostQos, configured: Partial<CostQos> | undefined): number {
  if (line === undefined) return 1;
  const { min, max } = parsePairs(line);
  const explainsLine = (ratio: number): boolean =>
    costQosValue(overrideQos(qosAtRatio(calibrated, ratio), configured)) === line;
  return [1, Number(max) / calibrated.max, Number(min) / calibrated.max].find(explainsLine) ?? 1;
}

/** A disk's capacity and model: from the config, its calibration, its volume's class, or the baseline. The last two yield no model. */
function describeDisk(device: BlockDevice, inventory: Inventory, config: Config, ratios: SpeedRatios): DescribedDisk {
  const entry = diskEntry(config, { ...device, name: device.mapperName ?? device.name });
  const calibration = inventory.calibrations.find(({ diskId }) => diskId === device.id);
  const kind = entry?.kind ?? device.kind;
  const configured = entry?.capacity && { iops: entry.capacity.iops, throughputBytes: entry.capacity.throughput };
  const costModel = entry?.costModel ?? calibration?.costModel;
  // A calibration's rate bounds are fitted to its own model, and do not carry over to another.
  const fitted = entry?.costModel ? undefined : calibration;
  const speedRatio = fitted
    ? (speedRatioOf(ratios, fitted) ?? ratioBehind(inventory.ownCostQos[device.number], fitted.costQos, entry?.costQos))
    : 1;
  const baseQos = fitted ? qosAtRatio(fitted.costQos, speedRatio) : DEFAULT_COST_QOS;
  const costQos = costModel || entry?.costQos ? overrideQos(baseQos, entry?.costQos) : undefined;
  const root = inventory.rootFolders.some(({ backing }) => backing.disks.includes(device.number));
  const provisioned = root ? undefined : provisionedCapacity(inventory, device);

  return {
    device: device.number,
    name: device.mapperName ?? device.name,
    sizeBytes: device.sizeBytes,
    root,
    kind,
    capacity: configured ?? calibration?.capacity ?? provisioned ?? baselineCapacity(kind),
    source: configured ? 'config' : calibration ? 'calibration' : provisioned ? 'provisioned' : 'estimate',
    readWriteRatio:
      kind !== 'hdd' ? undefined : entry?.costModel ? modelRatio(entry.costModel) : calibration?.readWriteRatio,
    costSource: entry?.costModel ? 'config' : calibration ? 'calibration' : 'none',
    costModel,
    costQos,
    speedRatio,
  };
}

/** Every real disk, and any other raw device that a pod's folders or volumes are on. */
export function describeDisks(
  inventory: Inventory,
  config: Config,
  ratios: SpeedRatios = NO_SPEED_RATIOS,
  lessons?: Lessons,
): DescribedDisk[] {
  const used = new Set(inventory.rootFolders.flatMap(({ backing }) => backing.disks));
  for (const { volumes, heldWeights } of inventory.pods) {
    for (const { backing } of volumes) for (const disk of backing?.disks ?? []) used.add(disk);
    for (const { device, isUnrecorded } of heldWeights) if (!isUnrecorded) used.add(device);
  }
  return inventory.devices
    .filter(({ isDisk, number }) => isDisk || used.has(number))
    .map((device) =>
      protectDisk(describeDisk(device, inventory, config, ratios), device, config, lessons?.get(device.number)),
    );
}

/** Those of `disks` that a device's IO reaches. */
export function disksBeneath<Disk extends DescribedDisk>(
  inventory: Inventory,
  device: BlockDevice,
  disks: readonly Disk[],
): Disk[] {
  const raw = rawDisksBeneath(inventory.devices, [device]).map(({ number }) => number);
  return disks.filter((disk) => raw.includes(disk.device));
}

/** What a cap or a limit that is written as a percentage is a share of. It never follows a learned capacity. */
export function fixedCapacityOf(disks: readonly DescribedDisk[]): IoRate {
  return disks.reduce((sum, disk) => addIo(sum, disk.fixedCapacity ?? disk.capacity), NO_IO);
}

/** A disk that nothing is asked of. */
export function unsubscribed(disk: DescribedDisk): PlannedDisk {
  return { ...disk, requested: NO_IO, subscription: 0, oversubscribed: false };
}
