import type { ObservedPod, PlannedDisk, Report } from '../../agent/model.js';
import { deviceLabel } from '../../agent/plan/context.js';
import { describeDisks } from '../../agent/plan/disks.js';
import { resolveConfig } from '../../config/resolve.js';
import type { CapacitySource } from '../../lib/capacity.js';
import type { NodeSource } from '../node-source.js';

export const podName = ({ name, uid }: ObservedPod): string => name ?? uid;

/** A device by the name that people know, or by its number once it is gone. */
export function deviceName({ snapshot }: Report, number: string): string {
  const device = snapshot.devices.find((each) => each.number === number);
  return device ? deviceLabel(device) : number;
}

/** Without a good config nothing is planned, but the disks are still there to be shown. */
export function disksOf({ config, plan, snapshot }: Report): PlannedDisk[] {
  return config ? plan.disks : describeDisks(snapshot, resolveConfig({}));
}

export const CAPACITY_SOURCES: Record<CapacitySource, string> = {
  config: 'from the config',
  calibration: 'calibrated',
  estimate: 'an estimate',
};

export function originText({ origin, report }: Pick<NodeSource, 'origin' | 'report'>): string {
  if (origin === 'snapshot') return `a snapshot taken ${new Date(report.snapshot.nowMs).toISOString()}`;
  return origin === 'agent' ? 'the running agent' : "this command's own plan, compared with the kernel";
}
