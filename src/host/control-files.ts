import type { CostModel, CostQos } from '../lib/disk/cost-model.js';
import type { IoRate } from '../lib/disk/io.js';
import { bdiFile, isBdiFile } from './bdi.js';
import { cgroupFile, type HostFs } from './fs.js';
import { parseDeviceLines, parsePairs } from './keyed-lines.js';

/**
 * The files that ioqos writes. A value is the text after `MAJ:MIN `, in one canonical spelling,
 * so that equal settings are equal strings. `UNSET` is the value of a line that is not there.
 */
export const UNSET = {
  'io.max': 'rbps=max wbps=max riops=max wiops=max',
  'io.weight': 'default',
  'io.bfq.weight': 'default',
  'io.cost.model': 'ctrl=auto',
  'io.cost.qos': 'enable=0 ctrl=auto',
  'io.prio.class': 'no-change',
  max_ratio_fine: '1000000',
  max_ratio: '100',
  strict_limit: '0',
} as const;

export type ControlFile = keyof typeof UNSET;
/** Those of a cgroup. host/bdi has those of a device. */
export const CONTROL_FILES = (Object.keys(UNSET) as ControlFile[]).filter((file): boolean => !isBdiFile(file));

export function controlPath({ cgroup, file, device }: { cgroup: string; file: ControlFile; device: string }): string {
  return isBdiFile(file) ? bdiFile(device, file) : cgroupFile(cgroup, file);
}

export const AUTOMATIC_COST_QOS = 'enable=1 ctrl=auto';
export const MAX_KEYS = ['rbps', 'wbps', 'riops', 'wiops'] as const;
export const MODEL_KEYS = ['rbps', 'rseqiops', 'rrandiops', 'wbps', 'wseqiops', 'wrandiops'] as const;
export const QOS_KEYS = ['rpct', 'rlat', 'wpct', 'wlat', 'min', 'max'] as const;

export function isWeightFile(file: ControlFile): boolean {
  return file === 'io.weight' || file === 'io.bfq.weight';
}

export function capValue({ iops, throughputBytes }: IoRate): string {
  return `rbps=${throughputBytes} wbps=${throughputBytes} riops=${iops} wiops=${iops}`;
}

export function costModelValue(model: Partial<Record<keyof CostModel, number | string>>): string {
  return `ctrl=user ${MODEL_KEYS.map((key) => `${key}=${Math.round(Number(model[key]))}`).join(' ')}`;
}

/** The kernel keeps whole microseconds, and two decimals of the rest. */
export function costQosValue(qos: Partial<Record<keyof CostQos, number | string>>, enable: string = '1'): string {
  const pairs = QOS_KEYS.map((key) => `${key}=${Number(Number(qos[key]).toFixed(key.endsWith('lat') ? 0 : 2))}`);
  return `enable=${enable} ctrl=user ${pairs.join(' ')}`;
}

export function isCostEnabled(qosValue: string | undefined): boolean {
  return qosValue?.startsWith('enable=1') ?? false;
}

function canonical(file: ControlFile, line: string): string {
  // 254:16 enable=1 ctrl=user rpct=95.00 rlat=10000 wpct=95.00 wlat=10000 min=60.00 max=98.00
  if (file === 'io.cost.qos') {
    const pairs = parsePairs(line);
    return pairs.ctrl === 'auto' ? `enable=${pairs.enable ?? '0'} ctrl=auto` : costQosValue(pairs, pairs.enable);
  }
  // 254:16 ctrl=user model=linear rbps=16384000 rseqiops=800 rrandiops=800 wbps=16384000 wseqiops=800 wrandiops=800
  if (file === 'io.cost.model') return line.startsWith('ctrl=auto') ? UNSET[file] : costModelValue(parsePairs(line));
  return line;
}

/** Every line of a control file, by device. `io.prio.class` has no devices: its value is under the empty string. */
export function controlValues(file: ControlFile, text: string): Record<string, string> {
  if (file === 'io.prio.class') return { '': text.trim().replace('none-to-rt', 'promote-to-rt') };
  return Object.fromEntries(
    Object.entries(parseDeviceLines(text)).map(([device, line]) => [device, canonical(file, line)]),
  );
}

/** A file that is not there reads as empty. */
export function readControlValues(fs: HostFs, cgroup: string, file: ControlFile): Record<string, string> {
  return controlValues(file, fs.read(cgroupFile(cgroup, file)) ?? '');
}

export function controlValue(file: ControlFile, text: string, device: string): string {
  if (isBdiFile(file)) return text.trim();
  if (file === 'io.prio.class') return controlValues(file, text)[device] ?? UNSET[file];
  // Every setting is read in every pass, so only its own line is parsed.
  const start = `\n${text}`.indexOf(`\n${device} `);
  if (start < 0) return UNSET[file];
  const end = text.indexOf('\n', start);
  return canonical(file, text.slice(start + device.length + 1, end < 0 ? undefined : end));
}

/** What to write for a value, in the order to try: before Linux 6.5, `promote-to-rt` has another name. */
export function spellings(file: ControlFile, device: string, value: string): string[] {
  if (isBdiFile(file)) return [value];
  if (file !== 'io.prio.class') return [`${device} ${value}`];
  return value === 'promote-to-rt' ? [value, 'none-to-rt'] : [value];
}

/** Whether `actual` is `written`, or what is left of it after someone erased a part. */
export function isRemnantOf(file: ControlFile, actual: string, written: string): boolean {
  if (file === 'io.cost.qos') return actual.replace('enable=0', 'enable=1') === written || actual === written;
  if (file !== 'io.max') return actual === written;
  const [now, then] = [parsePairs(actual), parsePairs(written)];
  return MAX_KEYS.every((key) => now[key] === 'max' || now[key] === then[key]);
}
