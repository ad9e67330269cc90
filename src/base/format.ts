import type { IoRate } from '../lib/disk/io.js';
import { formatBytes } from '../lib/quantity.js';

/* Figures and lists as they read in a sentence. */

const MAX_NAMED = 5;

export const percent = (fraction: number): string => `${Math.round(fraction * 100)}%`;
export const amount = (value: number): string => String(value < 10 ? Number(value.toFixed(1)) : Math.round(value));
export const rateText = ({ iops, throughputBytes }: IoRate): string =>
  `${amount(iops)} IOPS and ${formatBytes(throughputBytes)}/s`;
export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** `a, b and 3 more`. */
export function nameList(names: readonly string[], most: number = MAX_NAMED): string {
  const parts = names.length > most ? [...names.slice(0, most), `${names.length - most} more`] : names;
  return parts.length > 1 ? `${parts.slice(0, -1).join(', ')} and ${parts.at(-1)}` : parts.join('');
}
