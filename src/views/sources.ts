import type { CapacitySource } from '../lib/disk/capacity.js';
import type { KernelLine } from './kernel-lines.js';
import type { NodeSource } from '../status/node-source.js';

/* Where a figure, a line or a whole report comes from, in words. */

export const CAPACITY_SOURCES: Record<CapacitySource, string> = {
  provisioned: 'provisioned by its class',
  config: 'from the config',
  calibration: 'calibrated',
  learned: 'learned',
  estimate: 'an estimate',
};

export const OWNER_TEXTS: Record<KernelLine['owner'], string> = {
  ioqos: 'set by ioqos',
  other: 'not set by ioqos',
  unknown: 'owner unknown',
};

export function originText({ origin, report }: Pick<NodeSource, 'origin' | 'report'>): string {
  if (origin === 'snapshot') return `a snapshot taken ${new Date(report.snapshot.nowMs).toISOString()}`;
  return origin === 'agent' ? 'the running agent' : "this command's own plan, compared with the kernel";
}
