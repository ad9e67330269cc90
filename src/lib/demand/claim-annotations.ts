import { REFERENCE_BLOCK_BYTES } from '../disk/capacity.js';
import { NO_IO, scaleIo, type IoRate } from '../disk/io.js';
import type { StringMap } from '../objects.js';
import { formatBytes, GIB, KIB, MIB } from '../quantity.js';
import { DEFAULT_CLASSES, normalise, type IoRequest } from './request.js';
import { closestWord } from './spelling.js';
import { hasDottedThousands, plainSpelling } from './typed-numbers.js';

export const DEFAULT_ANNOTATION_PREFIX = 'csi.volume.example.io';

export interface AnnotationWarning {
  /** `invalid` makes the whole claim count as undeclared; the others are advice. */
  kind: 'invalid' | 'misspelt' | 'contradiction';
  key: string;
  message: string;
}

export interface ClaimDeclaration {
  /** Undefined when the claim declares nothing, or something invalid. */
  request: IoRequest | undefined;
  className: string | undefined;
  blockBytes: number;
  warnings: AnnotationWarning[];
}

export interface ClaimOptions {
  annotationPrefix?: string;
  /** The whole table of classes, by lower-case name. */
  classes?: Readonly<Record<string, IoRate>>;
}

/** Far above any disk, and small enough that sums stay finite. */
const MAX_VALUE = 1e15;
const MIN_BLOCK_BYTES = 512;
const MAX_BLOCK_BYTES = GIB;
const AMOUNT = /^\+?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*([a-z/]*)$/i;

interface Field {
  forms: string;
  /** What one of `unit` is worth; undefined for a unit that does not apply. */
  scale(unit: string): number | undefined;
  accepts?(value: number): boolean;
}

function binaryScale(letter: string): number {
  return KIB ** ('kmg'.indexOf(letter.toLowerCase()) + 1);
}

const IOPS: Field = {
  forms: 'operations per second, such as 200 or 1.5k',
  scale: (unit) => (/^(iops)?$/i.test(unit) ? 1 : /^k(iops)?$/i.test(unit) ? 1000 : undefined),
};

const THROUGHPUT: Field = {
  forms: 'MiB per second, such as 10, or an amount with a unit, such as 10Mi, 512Ki or 10MB/s',
  scale(unit) {
    if (unit === '') return MIB;
    // `10m` is a thousandth to Kubernetes and `10Mb/s` may be bits, so neither is guessed at.
    const [, letter, binary] = /^([kmg])(i)b?(?:\/s|ps)?$/i.exec(unit) ?? /^([kKMG])B?(?:\/s|ps)?$/.exec(unit) ?? [];
    if (letter === undefined) return undefined;
    return binary ? binaryScale(letter) : 1000 ** ('kmg'.indexOf(letter.toLowerCase()) + 1);
  },
};

export const BLOCK_SIZE_FORMS = `bytes from ${MIN_BLOCK_BYTES} to 1Gi, such as 4096, 4k or 4Ki`;

const BLOCK_SIZE: Field = {
  forms: BLOCK_SIZE_FORMS,
  // Nobody means 4000 bytes by a 4k block.
  scale: (unit) => (/^b?$/i.test(unit) ? 1 : /^[kmg]i?b?$/i.test(unit) ? binaryScale(unit.charAt(0)) : undefined),
  accepts: (bytes) => Number.isInteger(bytes) && bytes >= MIN_BLOCK_BYTES && bytes <= MAX_BLOCK_BYTES,
};

const CLASS_KEY = 'disk_performance_class';
const FIELDS = {
  disk_iops_read: IOPS,
  disk_iops_write: IOPS,
  disk_tp_read: THROUGHPUT,
  disk_tp_write: THROUGHPUT,
  disk_blocksize: BLOCK_SIZE,
};
type NumberKey = keyof typeof FIELDS;

/** The annotation names that a claim can carry under the prefix. */
export const CLAIM_KEYS: readonly string[] = [...Object.keys(FIELDS), CLASS_KEY];

/** A tenant's value, quoted and cut short enough for an event. */
export function quoteValue(value: string): string {
  return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}...` : value);
}

function parseAmount(text: string, field: Field): number | undefined {
  const [, digits, exponent = '', unit = ''] = (text.length <= 64 && AMOUNT.exec(text)) || [];
  const scale = field.scale(unit);
  if (digits === undefined || scale === undefined || hasDottedThousands(text)) return undefined;
  const value = Math.min(MAX_VALUE, Number(digits + exponent) * scale);
  return field.accepts?.(value) === false ? undefined : value;
}

function misspelling(key: string, prefix: string): AnnotationWarning | undefined {
  const slash = key.lastIndexOf('/');
  const name = key.slice(slash + 1);
  const underPrefix = key.slice(0, Math.max(0, slash)) === prefix;
  if (underPrefix && CLAIM_KEYS.includes(name)) return undefined;
  // Other tools may share the prefix or use a similar name, so only near misses are reported.
  const meant = closestWord(name, CLAIM_KEYS, underPrefix ? undefined : 1);
  if (meant === undefined && !(underPrefix && /^disk[_-]/i.test(name))) return undefined;
  const advice = meant ? `did you mean ${prefix}/${meant}?` : `the keys are ${CLAIM_KEYS.join(', ')}`;
  return { kind: 'misspelt', key, message: `${key} is not an ioqos annotation and is ignored; ${advice}` };
}

/** Operations per second as a claim may spell them; undefined for anything else. */
export function parseIops(text: string): number | undefined {
  return parseAmount(text, IOPS);
}

export function parseBlockSize(text: string): number | undefined {
  return parseAmount(text, BLOCK_SIZE);
}

/** The class that `text` names, in any case. */
export function parseClassName(text: string, classes: Readonly<Record<string, IoRate>>): string | undefined {
  return [text.toLowerCase(), text.toLowerCase().replace(/[\s_-]/g, '')].find((name) => Object.hasOwn(classes, name));
}

/** A claim's `disk_*` keys, as they were written. One invalid value voids all but the block size. */
export interface DiskKeys {
  amounts: Partial<Record<NumberKey, number>>;
  className: string | undefined;
  warnings: AnnotationWarning[];
}

export function readDiskKeys(annotations: StringMap, options: ClaimOptions): DiskKeys {
  const { annotationPrefix: prefix = DEFAULT_ANNOTATION_PREFIX, classes = DEFAULT_CLASSES } = options;
  const warnings = Object.keys(annotations).flatMap((key) => misspelling(key, prefix) ?? []);

  function read<T>(name: string, forms: string, parse: (text: string) => T | undefined): T | undefined {
    const key = `${prefix}/${name}`;
    if (annotations[key] === undefined) return undefined;
    const text = String(annotations[key]);
    const value = parse(text.trim());
    if (value === undefined) {
      const plain = plainSpelling(text);
      const remedy = plain !== undefined && parse(plain) !== undefined ? `write "${plain}"` : `write ${forms}`;
      const message = `${key}: ${quoteValue(text)} is not valid, so the claim counts as undeclared; ${remedy}`;
      warnings.push({ kind: 'invalid', key, message });
    }
    return value;
  }
  const amounts: DiskKeys['amounts'] = {};
  const amount = (name: NumberKey): number | undefined =>
    (amounts[name] = read(name, FIELDS[name].forms, (text) => parseAmount(text, FIELDS[name])));

  const className = read(CLASS_KEY, `one of ${Object.keys(classes).join(', ')}`, (text) =>
    parseClassName(text, classes),
  );
  const blockBytes = amount('disk_blocksize') ?? REFERENCE_BLOCK_BYTES;
  for (const name of ['read', 'write'] as const) {
    const iops = amount(`disk_iops_${name}`);
    const throughputBytes = amount(`disk_tp_${name}`);
    if (iops && throughputBytes && throughputBytes / blockBytes > iops) {
      const message =
        `${formatBytes(throughputBytes)}/s of ${name}s at ${formatBytes(blockBytes)} a block needs ${Math.ceil(throughputBytes / blockBytes)} IOPS, ` +
        `more than the ${iops} in disk_iops_${name}; the larger need counts, so correct one of them or disk_blocksize`;
      warnings.push({ kind: 'contradiction', key: `${prefix}/disk_tp_${name}`, message });
    }
  }
  if (!warnings.some(({ kind }) => kind === 'invalid')) return { amounts, className, warnings };
  return {
    amounts: { disk_blocksize: amounts.disk_blocksize },
    className: undefined,
    warnings: warnings.filter(({ kind }) => kind !== 'contradiction'),
  };
}

/**
 * Reads what a claim's `disk_*` annotations ask for, normalised to 16K. It never throws: problems come back as warnings.
 * `resolveDemand` also takes the `ioqos/` keys, and the objects around the claim.
 */
export function parseClaimAnnotations(annotations: StringMap = {}, options: ClaimOptions = {}): ClaimDeclaration {
  const { classes = DEFAULT_CLASSES } = options;
  const { amounts, className, warnings } = readDiskKeys(annotations, options);
  const blockBytes = amounts.disk_blocksize ?? REFERENCE_BLOCK_BYTES;
  const classHalf = scaleIo((className === undefined ? undefined : classes[className]) ?? NO_IO, 0.5);
  let declared = className !== undefined;

  function direction(name: 'read' | 'write'): IoRate {
    const [iops, throughputBytes] = [amounts[`disk_iops_${name}`], amounts[`disk_tp_${name}`]];
    declared ||= iops !== undefined || throughputBytes !== undefined;
    const explicit = normalise({ iops: iops ?? 0, throughputBytes: throughputBytes ?? 0 }, blockBytes);
    return {
      iops: iops === undefined ? classHalf.iops : explicit.iops,
      throughputBytes: throughputBytes === undefined ? classHalf.throughputBytes : explicit.throughputBytes,
    };
  }
  const request = { read: direction('read'), write: direction('write') };
  return { request: declared ? request : undefined, className, blockBytes, warnings };
}
