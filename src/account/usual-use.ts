import { scaleIo } from '../lib/disk/io.js';
import { deliveredIo, type IoUsage } from '../lib/disk/usage.js';
import type { Account } from '../state/account.js';
import { delayedSeconds } from './lost-time.js';
import { withoutPod } from './parties.js';
import { Histogram } from './percentiles.js';

/** Less IO than this says no more than a look does. */
const LEAST_SECONDS = 30;
/** A workload that was kept waiting for this part of its busy time would have done more. */
const HELD_BACK_FRACTION = 0.2;

/** What one pod of a workload does on a disk when it is busy. */
export interface UsualUse {
  /** Its mix of reads and writes, at the 95th percentile of its hours' 95th percentiles. */
  usage: IoUsage;
  /** In IOPS at 16K. */
  median: number;
  p95: number;
  peak: number;
  /** From its first IO on record to its last, and the time in which its pods did IO. */
  historySeconds: number;
  busySeconds: number;
  wasHeldBack: boolean;
}

export function usualUse({ uses, losses }: Account, workload: string, disk: string): UsualUse | undefined {
  const hours = uses.filter((use) => use.workload === workload && use.disk === disk);
  const sum = (key: 'seconds' | 'reads' | 'writes' | 'readBytes' | 'writtenBytes'): number =>
    hours.reduce((total, hour) => total + hour[key], 0);
  const total: IoUsage = {
    read: { iops: sum('reads'), throughputBytes: sum('readBytes') },
    write: { iops: sum('writes'), throughputBytes: sum('writtenBytes') },
  };
  if (sum('seconds') < LEAST_SECONDS || deliveredIo(total).iops === 0) return undefined;

  function overHours(key: 'median' | 'p95', fraction: number): number {
    const histogram = new Histogram();
    for (const hour of hours) histogram.add(hour[key], hour.seconds);
    return histogram.at(fraction);
  }
  const p95 = overHours('p95', 0.95);
  const factor = p95 / deliveredIo(total).iops;
  const heldSeconds = losses
    .filter((loss) => withoutPod(loss.id) === workload && loss.disk === disk)
    .reduce((seconds, loss) => seconds + delayedSeconds(loss) + loss.brakeSeconds + loss.limitSeconds, 0);
  return {
    usage: { read: scaleIo(total.read, factor), write: scaleIo(total.write, factor) },
    median: overHours('median', 0.5),
    p95,
    peak: Math.max(...hours.map(({ peak }) => peak)),
    historySeconds: Math.max(...hours.map(({ to }) => to)) - Math.min(...hours.map(({ from }) => from)),
    busySeconds: sum('seconds'),
    wasHeldBack: heldSeconds >= HELD_BACK_FRACTION * sum('seconds'),
  };
}
