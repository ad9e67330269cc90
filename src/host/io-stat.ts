import { parseDeviceLines, parsePairs } from './keyed-lines.js';

/** One device's counters. An absent one was not reported, which is not the same as zero. */
export interface IoCounters {
  readBytes?: number;
  writtenBytes?: number;
  discardedBytes?: number;
  reads?: number;
  writes?: number;
  discards?: number;
  costUsageMicros?: number;
  /** The kernel reports this only with `blkcg_debug_stats`. */
  costWaitMicros?: number;
  /** In the root cgroup only. */
  costRatePercent?: number;
}

/** Counters by `MAJ:MIN`. */
export type IoStat = Record<string, IoCounters>;

const FIELDS = new Map<string, keyof IoCounters>([
  ['rbytes', 'readBytes'],
  ['wbytes', 'writtenBytes'],
  ['dbytes', 'discardedBytes'],
  ['rios', 'reads'],
  ['wios', 'writes'],
  ['dios', 'discards'],
  ['cost.usage', 'costUsageMicros'],
  ['cost.wait', 'costWaitMicros'],
  ['cost.vrate', 'costRatePercent'],
]);

/** `254:0 rbytes=503808 wbytes=0 rios=12 wios=0 dbytes=0 dios=0 cost.usage=2000` */
export function parseIoStat(text: string): IoStat {
  const stat: IoStat = {};
  // Some kernels leave out the line end after a device that has no counters.
  for (const [device, line] of Object.entries(parseDeviceLines(text.replace(/ (?=\d+:\d+ )/g, '\n')))) {
    const counters: IoCounters = {};
    for (const [key, digits] of Object.entries(parsePairs(line))) {
      const field = FIELDS.get(key);
      const value = Number.parseFloat(digits);
      if (field && Number.isFinite(value)) counters[field] = value;
    }
    stat[device] = counters;
  }
  return stat;
}
