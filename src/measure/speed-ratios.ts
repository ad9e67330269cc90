import { followRatio, priceIo, type CompletedIo } from '../lib/disk/calibration.js';
import type { IoRate } from '../lib/disk/io.js';
import type { Calibration } from '../state/calibrations.js';
import type { CgroupSample } from './sample.js';
import { cgroupWindow, NO_USAGE } from './window.js';

/* A calibrated disk's speed ratio is what it delivers over what its model predicts, at the request sizes that last kept
 * it busy. The ceiling in its io.cost.qos follows that ratio. */

const MIN_WINDOW_MS = 500;
/** Each change is a write to io.cost.qos, which freezes the disk's queue for a moment. */
const MIN_HOLD_MS = 5000;

export interface CalibratedDisk {
  device: string;
  calibration: Calibration;
  /** The ratio to start from. */
  speedRatio: number;
}

export interface SpeedRatios {
  /** The root cgroup at the start of the window that is open. */
  since: CgroupSample | undefined;
  byCalibration: ReadonlyMap<string, { ratio: number; changedAtMs: number }>;
}

export const NO_SPEED_RATIOS: SpeedRatios = { since: undefined, byCalibration: new Map() };

/** A ratio belongs to one model, and does not carry over to the disk's next calibration. */
const keyOf = ({ diskId, measuredAt }: Calibration): string => `${diskId} ${measuredAt}`;

export function speedRatioOf({ byCalibration }: SpeedRatios, calibration: Calibration): number | undefined {
  return byCalibration.get(keyOf(calibration))?.ratio;
}

export function advanceSpeedRatios(
  ratios: SpeedRatios,
  root: CgroupSample | undefined,
  disks: readonly CalibratedDisk[],
): SpeedRatios {
  if (!root) return ratios;
  const isTooSoon = ratios.since !== undefined && root.atMs - ratios.since.atMs < MIN_WINDOW_MS;
  const window = isTooSoon ? undefined : cgroupWindow(ratios.since, root);
  const byCalibration = new Map(ratios.byCalibration);
  for (const { device, calibration, speedRatio } of disks) {
    const key = keyOf(calibration);
    const held = byCalibration.get(key) ?? { ratio: speedRatio, changedAtMs: -Infinity };
    byCalibration.set(key, held);
    if (!window || root.atMs - held.changedAtMs < MIN_HOLD_MS) continue;
    const { read, write } = window.usage[device] ?? NO_USAGE;
    const eachSecond = ({ iops, throughputBytes }: IoRate): CompletedIo => ({ count: iops, bytes: throughputBytes });
    const price = priceIo(calibration, { read: eachSecond(read), write: eachSecond(write) });
    const ratio = followRatio(held.ratio, price, 1);
    if (ratio !== held.ratio) byCalibration.set(key, { ratio, changedAtMs: root.atMs });
  }
  return { since: isTooSoon ? ratios.since : root, byCalibration };
}
