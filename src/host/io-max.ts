import type { IoUsage } from '../lib/usage.js';
import { parsePairs } from './keyed-lines.js';

/** `rbps=52428800 wbps=max riops=1000 wiops=max`. No limit is Infinity. */
export function parseLimits(value: string): IoUsage {
  const pairs = parsePairs(value);
  const limit = (key: string): number => (Number(pairs[key]) > 0 ? Number(pairs[key]) : Infinity);
  return {
    read: { iops: limit('riops'), throughputBytes: limit('rbps') },
    write: { iops: limit('wiops'), throughputBytes: limit('wbps') },
  };
}
