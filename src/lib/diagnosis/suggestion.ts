import { REFERENCE_BLOCK_BYTES } from '../disk/capacity.js';
import { DEFAULT_ANNOTATION_PREFIX, type ClaimOptions } from '../demand/claim-annotations.js';
import { KEY_PREFIX } from '../demand/keys.js';
import { addIo, ioFraction, scaleIo, type IoRate } from '../disk/io.js';
import { GIB, KIB, MIB } from '../quantity.js';
import { DEFAULT_CLASSES } from '../demand/request.js';
import { deliveredIo, type IoUsage } from '../disk/usage.js';

/** What a suggestion allows above the IO that was seen. */
export const SUGGESTION_HEADROOM = 1.25;
/** Below this a pod gets what it needs without asking. */
const MIN_IOPS = 1;

export interface Suggestion {
  /** Ready to apply. Both directions are always given, so that they replace earlier values. */
  annotations: Record<string, string>;
  /** The smallest class that covers the same IO, if any does. */
  className: string | undefined;
}

/** Up, to two significant digits. */
function roundUp(value: number): number {
  const step = 10 ** Math.max(0, Math.floor(Math.log10(Math.max(1, value))) - 1);
  return Math.ceil(value / step) * step;
}

/** A claim has one block size. When reads and writes differ much, 16K distorts neither. */
function blockKib({ read, write }: IoUsage): number {
  const mean = ({ iops, throughputBytes }: IoRate): number => throughputBytes / iops;
  const ratio = mean(read) / mean(write);
  const bytes = ratio > 2 || ratio < 0.5 ? REFERENCE_BLOCK_BYTES : mean(addIo(read, write));
  return Math.max(1, Math.min(GIB / KIB, Math.round(bytes / KIB)));
}

interface KeyNames {
  iops: (direction: string) => string;
  throughput: (direction: string) => string;
  blockSize: string;
}

function suggest(
  usage: IoUsage,
  keys: KeyNames,
  classes: ClaimOptions['classes'] = DEFAULT_CLASSES,
): Suggestion | undefined {
  const need = scaleIo(deliveredIo(usage), SUGGESTION_HEADROOM);
  if (!(need.iops >= MIN_IOPS)) return undefined;

  const block = blockKib(usage);
  const annotations: Record<string, string> = {};
  for (const direction of ['read', 'write'] as const) {
    const { iops, throughputBytes } = scaleIo(usage[direction], SUGGESTION_HEADROOM);
    const operations = roundUp(Math.max(iops, throughputBytes / KIB / block));
    // More throughput than the operations can carry would be a request that contradicts itself.
    const kib = Math.min(operations * block, roundUp(throughputBytes / KIB));
    annotations[keys.iops(direction)] = String(operations);
    annotations[keys.throughput(direction)] =
      kib === 0 ? '0' : kib * KIB >= 100 * MIB ? `${Math.floor(kib / KIB)}Mi` : `${kib}Ki`;
  }
  annotations[keys.blockSize] = String(block * KIB);

  const [smallest] = Object.entries(classes)
    .filter(([, rate]) => ioFraction(need, rate) <= 1)
    .sort(([, a], [, b]) => a.iops - b.iops);
  return { annotations, className: smallest?.[0] };
}

/** The `ioqos/` keys of a request that covers `usage` with some headroom. Undefined when there is next to no IO. */
export function suggestRequest(
  usage: IoUsage,
  { classes }: Pick<ClaimOptions, 'classes'> = {},
): Suggestion | undefined {
  const keys: KeyNames = {
    iops: (direction) => `${KEY_PREFIX}request-${direction}-iops`,
    throughput: (direction) => `${KEY_PREFIX}request-${direction}-throughput`,
    blockSize: `${KEY_PREFIX}block-size`,
  };
  const suggestion = suggest(usage, keys, classes);
  if (suggestion) suggestion.annotations[keys.blockSize] = `${blockKib(usage)}Ki`;
  return suggestion;
}

/** The same request in a claim's `disk_*` keys. */
export function suggestAnnotations(usage: IoUsage, options: ClaimOptions = {}): Suggestion | undefined {
  const { annotationPrefix: prefix = DEFAULT_ANNOTATION_PREFIX, classes } = options;
  const keys: KeyNames = {
    iops: (direction) => `${prefix}/disk_iops_${direction}`,
    throughput: (direction) => `${prefix}/disk_tp_${direction}`,
    blockSize: `${prefix}/disk_blocksize`,
  };
  return suggest(usage, keys, classes);
}

/** The largest request that fits in `room`, in words: as a figure, and as a class if one is small enough. */
export function whatFitsText(room: IoRate, classes: ClaimOptions['classes'] = DEFAULT_CLASSES): string {
  const iops = Math.floor(Math.min(room.iops, room.throughputBytes / REFERENCE_BLOCK_BYTES));
  const [largest] = Object.entries(classes)
    .filter(([, rate]) => rate.iops > 0 && ioFraction(rate, room) <= 1)
    .sort(([, a], [, b]) => b.iops - a.iops);
  return `${KEY_PREFIX}request-iops: "${iops}"${largest ? `, or ${KEY_PREFIX}class: ${largest[0]}` : ''}`;
}
