import { BLOCK_SIZE_FORMS, parseBlockSize, parseIops } from './claim-annotations.js';
import { KIB, quantityBytes } from '../quantity.js';
import { hasDottedThousands, plainSpelling } from './typed-numbers.js';

/** `fraction` is a share of the disk. Any other amount is in operations, bytes or milliseconds, or is 1 for true. */
export interface Amount {
  value: number;
  unit?: 'fraction';
}

/** What to write instead of a value that was refused. */
export interface Refusal {
  remedy: string;
}

export type ValueReader = (text: string) => Amount | Refusal;

/** Under a lower limit a pod hangs, and its writes can hold up the filesystem's journal for its neighbours. */
export const LEAST_LIMIT = { iops: 10, throughputBytes: 64 * KIB } as const;
/** Far above any disk, and small enough that sums stay finite. */
const MAX_AMOUNT = 1e15;
const NUMBER_AND_UNIT = /^\+?(\d+\.?\d*|\.\d+)\s*([^\d\s.,]*)$/;

function split(text: string): { digits: string; unit: string } | undefined {
  const [, digits, unit = ''] = (text.length <= 64 && NUMBER_AND_UNIT.exec(text)) || [];
  return digits === undefined ? undefined : { digits, unit };
}

/** Reads a value with `reader`. Where only its separators are in the way, the remedy is the figure without them. */
export function readTyped(reader: ValueReader, text: string): Amount | Refusal {
  const amount = reader(text);
  if ('value' in amount && !hasDottedThousands(text)) return amount;
  const plain = plainSpelling(text);
  if (plain === undefined) return amount;
  const meant = reader(plain);
  return 'value' in meant ? { remedy: `you probably mean "${plain}"` } : meant;
}

function rateReader(kind: 'request' | 'limit', read: ValueReader): ValueReader {
  return (text) => {
    if (kind === 'limit' && /^(0+|-1|max|none|unlimited)$/i.test(text))
      return { remedy: 'remove the key for no limit, or write a figure such as "50%"' };
    const parts = split(text);
    if (parts?.unit !== '%') return read(text);
    const percent = Number(parts.digits);
    return percent <= 100 && (percent > 0 || kind === 'request')
      ? { value: percent / 100, unit: 'fraction' }
      : { remedy: 'write a share of the disk above 0% and up to 100%, such as "30%"' };
  };
}

export function iopsReader(kind: 'request' | 'limit'): ValueReader {
  const least = kind === 'limit' ? LEAST_LIMIT.iops : 0;
  return rateReader(kind, (text) => {
    const value = parseIops(text);
    // `0.5` was surely meant as a share of the disk.
    if (value !== undefined && value >= least && (value === 0 || value >= 1)) return { value };
    const atLeast = least > 0 ? `at least ${least} ` : '';
    return { remedy: `write ${atLeast}operations a second, such as "2000", or a share of the disk, such as "30%"` };
  });
}

/** A rate in bits, such as `100Mbps`, in bytes. */
function bitsAsBytes(digits: string, unit: string): string | undefined {
  const [, prefix] = /^([kKmMgG]i?)(?:bps|[bB]its?(?:\/s|ps)?)$/.exec(unit) ?? /^([kKMG]i?)b\/s$/.exec(unit) ?? [];
  if (prefix === undefined) return undefined;
  const suffixes = prefix.endsWith('i') ? ['Ki', 'Mi', 'Gi'] : ['k', 'M', 'G'];
  const [power, bytes] = ['kmg'.indexOf(prefix.charAt(0).toLowerCase()), Number(digits) / 8];
  const isSmall = power > 0 && bytes < 10;
  return `${Number((isSmall ? bytes * (prefix.endsWith('i') ? KIB : 1000) : bytes).toFixed(2))}${suffixes[isSmall ? power - 1 : power]}`;
}

/** `50`, `50m` and `50MB/s` were surely meant in megabytes. `50Mb` may be bits or bytes, so it gets no guess. */
function likelyThroughput(text: string): string | undefined {
  const { digits = '', unit = '?' } = split(text) ?? {};
  const fromBits = bitsAsBytes(digits, unit);
  if (fromBits) return (quantityBytes(fromBits) ?? 0) >= LEAST_LIMIT.throughputBytes ? fromBits : undefined;
  if (/^[KMG]b$/.test(unit)) return undefined;
  const [matched, letter = 'm', binary, bytes] = /^(?:([kmg])(i)?(b)?)?(?:\/s|ps)?$/i.exec(unit) ?? [];
  if (matched === undefined) return undefined;
  const suffix = bytes && !binary ? letter.toUpperCase().replace('K', 'k') : `${letter.toUpperCase()}i`;
  return (quantityBytes(digits + suffix) ?? 0) >= LEAST_LIMIT.throughputBytes ? digits + suffix : undefined;
}

export function throughputReader(kind: 'request' | 'limit'): ValueReader {
  return rateReader(kind, (text) => {
    // To Kubernetes `50m` is a twentieth of a byte.
    const bytes = /[num]$/.test(text) ? undefined : quantityBytes(text);
    if (bytes !== undefined && (bytes >= LEAST_LIMIT.throughputBytes || (bytes === 0 && kind === 'request')))
      return { value: Math.min(bytes, MAX_AMOUNT) };
    const meant = likelyThroughput(text);
    return {
      remedy: meant
        ? `it is a quantity of bytes a second, so you probably mean "${meant}"`
        : 'write at least 64Ki bytes a second, such as "50Mi", or a share of the disk, such as "30%"',
    };
  });
}

export const readBlockSize: ValueReader = (text) => {
  const value = parseBlockSize(text);
  return value === undefined ? { remedy: `write ${BLOCK_SIZE_FORMS}` } : { value };
};

const MS_PER_UNIT = new Map([
  ['us', 0.001],
  ['µs', 0.001],
  ['μs', 0.001],
  ['ms', 1],
  ['s', 1000],
]);

export const readLatency: ValueReader = (text) => {
  const { digits, unit = '' } = split(text) ?? {};
  const value = Number(digits) * (MS_PER_UNIT.get(unit.toLowerCase()) ?? NaN);
  return value >= 0.01 && value <= 10_000
    ? { value }
    : { remedy: 'write a time from 10us to 10s with its unit, such as "10ms"' };
};

export const readBoolean: ValueReader = (text) =>
  /^(true|false)$/i.test(text) ? { value: Number(/^true$/i.test(text)) } : { remedy: 'write "true" or "false"' };
