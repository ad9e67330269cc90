import { percent } from '../base/format.js';
import { NODE_PARTY } from '../control/model.js';
import type { ArraySync } from '../host/array-sync.js';
import { addIo, type IoRate } from '../lib/disk/io.js';
import { formatBytes } from '../lib/quantity.js';
import type { IoUsage } from '../lib/disk/usage.js';
import type { Cause } from './model.js';

const MAX_NAMED = 3;

export const msText = (ms: number): string => `${ms < 10 ? Number(ms.toPrecision(2)) : Math.round(ms)} ms`;
export const totalRate = ({ read, write }: IoUsage): IoRate => addIo(read, write);
export const speedText = (bytesPerSecond: number): string => `${formatBytes(bytesPerSecond)}/s`;
export const ioText = ({ iops, throughputBytes }: IoRate): string =>
  `${Math.round(iops)} IOPS and ${speedText(throughputBytes)}`;

/** `a, b and 3 more`, where `unlisted` adds to the count. */
export function partiesText(names: readonly string[], unlisted: number = 0): string {
  const named = names.slice(0, MAX_NAMED).map((name) => (name === NODE_PARTY ? "the node's own services" : name));
  const more = names.length - named.length + unlisted;
  const parts = more > 0 ? [...named, `${more} more`] : named;
  return parts.length > 1 ? `${parts.slice(0, -1).join(', ')} and ${parts.at(-1)}` : parts.join('');
}

/** What follows "waited behind", such as `an image pull for shop/web-0`. */
export function causeText({ kind, who }: Pick<Cause, 'kind' | 'who'>): string {
  const names = partiesText(who);
  const naming = (word: string): string => names && ` ${word} ${names}`;
  switch (kind) {
    case 'pod':
    case 'unit':
      return names || `a ${kind}`;
    case 'image-pull':
      return `an image pull${naming('for')}`;
    case 'log-flood':
      return `a log flood${naming('from')}`;
    case 'memory-thrash':
      return `memory thrash${naming('in')}`;
    case 'dirty-backlog':
      return `a backlog of dirty pages${naming('from')}`;
    case 'discards':
      return `discards${naming('from')}`;
    case 'array-sync':
      return `a check or rebuild of ${names || 'an array'}`;
    case 'shared-ceiling':
      return `${names || 'another disk'}, under a ceiling that several disks share`;
    case 'disk':
      return 'the disk itself';
    default:
      // A newer agent wrote it.
      return `${String(kind)}${naming('of')}`;
  }
}

const SYNC_TEXTS: Record<ArraySync['action'], string> = {
  check: 'running a check',
  repair: 'running a repair',
  resync: 'running a resync',
  recover: 'rebuilding a member',
  reshape: 'being reshaped',
};

export function arrayText({ name, action, doneFraction, bytesPerSecond }: ArraySync): string {
  const speed = bytesPerSecond ? ` at ${speedText(bytesPerSecond)}` : '';
  return `${name} is ${SYNC_TEXTS[action]}${speed}${doneFraction === undefined ? '' : `, ${percent(doneFraction)} done`}`;
}
