import { amount, nameList, rateText } from '../base/format.js';
import { causeText } from '../causes/text.js';
import type { LearnedDisk } from '../control/model.js';
import type { IoRate } from '../lib/disk/io.js';
import { formatBytes } from '../lib/quantity.js';
import type { IoUsage } from '../lib/disk/usage.js';
import type { NamedProtection } from './named-protection.js';

/* What protection has learned and what it does, in the same words for every view. */

export const millis = (ms: number): string => `${ms < 1 ? Number(ms.toPrecision(2)) : amount(ms)} ms`;

/** Undefined while nothing has been learned. */
export function learnedText({ capacity, unloadedLatencyMs }: LearnedDisk): string | undefined {
  const latency = unloadedLatencyMs === undefined ? undefined : `${millis(unloadedLatencyMs)} unloaded`;
  return [capacity && rateText(capacity), latency].filter(Boolean).join(', ') || undefined;
}

/** A figure with no limit is infinite, or null once it has been through JSON. */
function ceilingText({ iops, throughputBytes }: IoRate): string {
  const ceilings = [
    Number.isFinite(iops) && `${amount(iops)} IOPS`,
    Number.isFinite(throughputBytes) && `${formatBytes(throughputBytes)}/s`,
  ];
  return ceilings.filter(Boolean).join(' and ');
}

export function limitText({ read, write }: IoUsage): string {
  const [reads, writes] = [ceilingText(read), ceilingText(write)];
  if (reads === writes) return reads;
  return [reads && `reads of ${reads}`, writes && `writes of ${writes}`].filter(Boolean).join(', ');
}

/** The first cause that says more than who the hog is. */
export function causeLine({ causes }: NamedProtection): string | undefined {
  const cause = causes.find(({ kind }) => kind !== 'pod');
  return cause && `cause: ${causeText(cause)} (${cause.evidence}); fix: ${cause.remedy}`;
}

/** `held back for shop/db: shop/batch to 400 IOPS`, or why nobody is. Undefined on a calm disk. */
export function responseText(
  { mode, contention, brakes, causes }: NamedProtection,
  mostNames: number,
): string | undefined {
  if (brakes.length > 0) {
    const held = brakes.slice(0, mostNames).map(({ pod, limit }) => `${pod} to ${limitText(limit)}`);
    const more = brakes.length > mostNames ? [`${brakes.length - mostNames} more`] : [];
    const forWhom = contention?.victims.length ? ` for ${nameList(contention.victims, mostNames)}` : '';
    return `${mode === 'enforce' ? 'held back' : 'would hold back'}${forWhom}: ${[...held, ...more].join('; ')}`;
  }
  switch (contention?.response) {
    case 'held':
      return `held back by io.cost for ${nameList(contention.victims, mostNames)}: ${nameList(contention.hogs, mostNames)}`;
    case 'would-hold':
      return 'nobody is held back, since protection is not enforced on this disk';
    case 'hog-exempt':
      return `nobody is held back: ${nameList(contention.hogs, mostNames)} may not be`;
    case 'slow-disk':
      return causes.some(({ kind }) => kind !== 'disk')
        ? 'nobody is held back, since ioqos has no lever for that'
        : 'the disk is slow, and no pod is the cause';
    case undefined:
      return undefined;
  }
}
