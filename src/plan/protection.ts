import { diskEntry, type Config } from '../config/resolve.js';
import type { Mode } from '../config/schema.js';
import type { PacingOrder } from '../control/pacing.js';
import type { BlockDevice } from '../host/block-devices.js';
import { ioFraction, type IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import type { Inventory } from './inventory.js';
import type { DescribedDisk } from './model.js';

/* What protection changes in a disk's plan. Its brakes go to plan/io-max. */

/** What the governor asks of one disk's plan. */
export interface Lesson {
  capacity: IoRate | undefined;
  /** io.cost is to pace the disk with this. */
  pacing: PacingOrder | undefined;
  fillsCalibration: boolean;
}

/** By `MAJ:MIN`. */
export type Lessons = ReadonlyMap<string, Lesson>;

/** What a pod has in place of its root-disk cap while that is lent. */
export const NO_CAP: IoUsage = {
  read: { iops: Infinity, throughputBytes: Infinity },
  write: { iops: Infinity, throughputBytes: Infinity },
};

/** A calibration is measured with more care, so it stands until the disk has clearly changed. */
const CALIBRATION_TOLERANCE = 1.25;
/** io.cost may then speed up by this factor while its latency targets are met, which is room for a resized disk. */
const OUTGROWN_RATE_FACTOR = 4;
const CAPACITY_TOLERANCE = 1.1;
const MAX_RATE_PERCENT = 10_000;

export const entryOf = (config: Config, device: BlockDevice): ReturnType<typeof diskEntry> =>
  diskEntry(config, { ...device, name: device.mapperName ?? device.name });

/** The mode that the config asks for on one disk, before the agent's own `mode` bounds it. */
function askedMode(config: Config, device: BlockDevice, isRoot: boolean): Mode {
  const given = entryOf(config, device)?.protection?.mode ?? config.protection.mode;
  return given ?? (isRoot && !config.rootDisk.enabled ? 'off' : 'enforce');
}

export function protectionMode(config: Config, device: BlockDevice, isRoot: boolean): Mode {
  const modes = [config.mode, askedMode(config, device, isRoot)];
  return modes.includes('off') ? 'off' : modes.includes('observe') ? 'observe' : 'enforce';
}

/** Whether io.cost may be given a learned model. A model in the config, or another tool's, is never changed. */
export function canPace({ hasIoCost, foreignCost }: Inventory, disk: DescribedDisk, device: BlockDevice): boolean {
  const isFree = disk.costSource !== 'config' && !foreignCost.includes(device.number);
  return hasIoCost && isFree && device.hasRequestQueue && device.scheduler !== 'bfq';
}

/** How many times the larger of two capacities is the smaller. */
export const capacityRatio = (a: IoRate, b: IoRate): number => Math.max(ioFraction(a, b), ioFraction(b, a));

/** `old`, unless the plan has to follow. Weights are rewritten for a new capacity, so a small change is passed over. */
export function nextLesson(old: Lesson | undefined, now: Lesson): Lesson {
  const isNear = old?.capacity && now.capacity && capacityRatio(old.capacity, now.capacity) < CAPACITY_TOLERANCE;
  const capacity = isNear ? old.capacity : now.capacity;
  const isSamePacing =
    old?.pacing?.model === now.pacing?.model &&
    old?.pacing?.weightFactor === now.pacing?.weightFactor &&
    old?.pacing?.favoured.join() === now.pacing?.favoured.join();
  return old && old.capacity === capacity && isSamePacing && old.fillsCalibration === now.fillsCalibration
    ? old
    : { ...now, capacity };
}

function withCapacity(disk: DescribedDisk, capacity: IoRate | undefined): DescribedDisk {
  if (!capacity || disk.source === 'config') return disk;
  if (disk.source === 'calibration' && capacityRatio(capacity, disk.capacity) <= CALIBRATION_TOLERANCE) return disk;
  return { ...disk, capacity, source: 'learned', fixedCapacity: disk.capacity };
}

/** A disk as protection sees it. Where that is not asked to enforce, the disk is planned without it. */
export function protectDisk(disk: DescribedDisk, device: BlockDevice, config: Config, lesson?: Lesson): DescribedDisk {
  if (askedMode(config, device, disk.root) !== 'enforce' || device.keepsNoCounters) return disk;
  const governed = { ...withCapacity(disk, lesson?.capacity), governed: true };
  if (lesson?.pacing && disk.costSource !== 'config')
    return {
      ...governed,
      costSource: 'learned',
      costModel: lesson.pacing.model,
      costQos: lesson.pacing.qos,
    };

  const { costQos } = disk;
  const isBoundByConfig = entryOf(config, device)?.costQos?.max !== undefined;
  if (!lesson?.fillsCalibration || disk.costSource !== 'calibration' || !costQos || isBoundByConfig) return governed;
  const max = Math.min(MAX_RATE_PERCENT, Math.round(OUTGROWN_RATE_FACTOR * Math.max(100, costQos.max)));
  return { ...governed, costQos: { ...costQos, max } };
}
