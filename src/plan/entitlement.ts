import { rawDisksBeneath } from '../host/block-devices.js';
import { NO_IO, type IoRate } from '../lib/disk/io.js';
import { addUsage, lowerUsage, type IoUsage } from '../lib/disk/usage.js';
import { BASE_WEIGHT } from '../lib/sharing/weight.js';
import type { Inventory } from './inventory.js';
import { mergedLimit } from './io-max.js';
import type { LimitSource, PlannedPod } from './model.js';

/** What the plan grants one pod on one raw disk. */
export interface Entitlement {
  /** At 16K, within its limit and its namespace's `maxRequest`. */
  request: IoRate;
  /** By the formula, from 100 to 1000. Background work has 100 here. */
  weight: number;
  background: boolean;
  foreground: boolean;
  latencyGoalMs: number | undefined;
  /** Its lines on the disk and on the devices above it: those that are hard, and the cap that may be lent. */
  limit: IoUsage | undefined;
  lendableCap: IoUsage | undefined;
}

function limitOn({ devices }: Inventory, limits: readonly LimitSource[], disk: string): IoUsage | undefined {
  const lineOn = (device: string): IoUsage | undefined => mergedLimit(limits.filter((each) => each.device === device));
  const above = devices
    .filter(({ number }) => number !== disk && limits.some(({ device }) => device === number))
    .filter((device) => rawDisksBeneath(devices, [device]).some(({ number }) => number === disk))
    .flatMap(({ number }) => lineOn(number) ?? []);
  const [own, stacked] = [lineOn(disk), above.length > 0 ? above.reduce(addUsage) : undefined];
  return own && stacked ? lowerUsage(own, stacked) : (own ?? stacked);
}

/** It holds for any disk: on one that nothing speaks of, the pod has an equal share. */
export function entitlementOn(inventory: Inventory, pod: PlannedPod, disk: string): Entitlement {
  const share = pod.shares.find(({ device }) => device === disk);
  const demand = pod.demands.find(({ device }) => device === disk);
  return {
    request: share?.request ?? NO_IO,
    weight: share?.weight ?? BASE_WEIGHT,
    background: demand?.background ?? false,
    latencyGoalMs: demand?.latencyGoalMs,
    foreground: demand?.foreground ?? false,
    limit: limitOn(
      inventory,
      pod.limits.filter(({ lendable }) => !lendable),
      disk,
    ),
    lendableCap: limitOn(
      inventory,
      pod.limits.filter(({ lendable }) => lendable),
      disk,
    ),
  };
}
