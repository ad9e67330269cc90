import type { IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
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

/*
 * The governor's values are too many to record, so they carry a mark instead: the low bits of each limit on bytes
 * follow from the limit on operations beside it. A line that another tool has set, or changed, does not fit.
 */
const MARK = 1777;
const MARK_RANGE = 4096;
/** `max` cannot carry the mark, so this stands for no limit. Far higher figures overflow in the kernel's arithmetic. */
const MAX_MARKED: IoRate = { iops: 10_000_000, throughputBytes: 2 ** 40 };

const markFor = (iops: number): number => (MARK + iops) % MARK_RANGE;

/** A limit in whole numbers, lowered by less than 4 KiB a second so that it carries the mark. */
export function withGovernorMark(limit: IoUsage): IoUsage {
  function marked(rate: IoRate): IoRate {
    const iops = Math.min(MAX_MARKED.iops, Math.max(2, Math.round(rate.iops)));
    const blocks = Math.floor(
      (Math.min(MAX_MARKED.throughputBytes, rate.throughputBytes) - markFor(iops)) / MARK_RANGE,
    );
    return { iops, throughputBytes: Math.max(1, blocks) * MARK_RANGE + markFor(iops) };
  }
  return { read: marked(limit.read), write: marked(limit.write) };
}

/** Whether a marked line leaves some figure unlimited, as a lent cap does and a brake never. */
export const isLoan = (value: string): boolean =>
  Object.values(parseLimits(value)).some(({ iops }) => iops === MAX_MARKED.iops);

export function hasGovernorMark(value: string): boolean {
  const { read, write } = parseLimits(value);
  return [read, write].every(({ iops, throughputBytes }) => throughputBytes % MARK_RANGE === markFor(iops));
}
