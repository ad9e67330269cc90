import {
  DEFAULT_ANNOTATION_PREFIX,
  parseClassName,
  quoteValue,
  readDiskKeys,
  type AnnotationWarning,
  type ClaimOptions,
} from './claim-annotations.js';
import type { StringMap, VolumeClass } from '../objects.js';
import { DEFAULT_CLASSES } from './request.js';
import {
  ALL_KEYS,
  DEMAND_KEYS,
  KEY_PREFIX,
  looksLikeOurKey,
  nearestKey,
  POD_ONLY_KEYS,
  RATES,
  type DemandField,
  type LimitField,
} from './keys.js';
import {
  iopsReader,
  readBlockSize,
  readBoolean,
  readLatency,
  readTyped,
  throughputReader,
  type ValueReader,
} from './values.js';

export type DeclaringKind =
  'PersistentVolumeClaim' | 'Pod' | 'PriorityClass' | 'VolumeAttributesClass' | 'StorageClass' | 'Namespace';

export interface DeclaringObject {
  kind: DeclaringKind;
  namespace?: string | undefined;
  name: string;
  uid: string;
}

/** What one annotation says of one field. */
export interface Statement {
  object: DeclaringObject;
  key: string;
  text: string;
  /** Operations, bytes or milliseconds, or 1 for true. A key for both directions gives each its part. */
  value: number;
  /** `fraction` is a share of the disk, and `class` is a figure at 16K from the table of classes. */
  unit?: 'fraction' | 'class';
}

export interface DemandProblem {
  code:
    | 'invalid-annotation'
    | 'misspelt-annotation'
    | 'contradictory-request'
    | 'request-above-limit'
    | 'shared-limit'
    | 'annotation-overruled';
  /** The object to correct. */
  object: DeclaringObject;
  cause: string;
  remedy: string;
  /** Set for a key that belongs on a pod. Where the pod has it too, this is only a spare copy. */
  podKey?: string;
}

/** What one object's annotations say. */
export interface Declaration {
  object: DeclaringObject;
  fields: Partial<Record<DemandField, Statement>>;
  className: string | undefined;
  /** The limits whose key has an invalid value. */
  unreadableLimits: LimitField[];
  problems: DemandProblem[];
}

const WARNING_CODES: Record<AnnotationWarning['kind'], DemandProblem['code']> = {
  invalid: 'invalid-annotation',
  misspelt: 'misspelt-annotation',
  contradiction: 'contradictory-request',
};

const DISK_KEYS = [
  ['disk_iops_read', 'request-read-iops'],
  ['disk_iops_write', 'request-write-iops'],
  ['disk_tp_read', 'request-read-throughput'],
  ['disk_tp_write', 'request-write-throughput'],
  ['disk_blocksize', 'block-size'],
] as const;

function misspellings(object: DeclaringObject, annotations: StringMap): DemandProblem[] {
  const isKnown = (key: string): boolean =>
    DEMAND_KEYS.includes(key) ||
    ((object.kind === 'Pod' || object.kind === 'PriorityClass') && POD_ONLY_KEYS.includes(key));
  return Object.keys(annotations)
    .filter((key) => !isKnown(key) && looksLikeOurKey(key))
    .map((key) => ({
      code: 'misspelt-annotation',
      object,
      ...(POD_ONLY_KEYS.includes(key)
        ? { cause: `${key} means nothing on a ${object.kind} and is ignored`, remedy: 'put it on the pod', podKey: key }
        : { cause: `${key} is not an ioqos annotation and is ignored`, remedy: `did you mean ${nearestKey(key)}?` }),
    }));
}

/** Keys that stand beside the annotations, where nothing reads them. */
function strays(object: DeclaringObject, { metadata, parameters = {} }: VolumeClass): DemandProblem[] {
  const { labels = {}, annotations = {} } = metadata;
  return Object.entries({ labels, parameters }).flatMap(([place, keys]) =>
    Object.keys(keys)
      .filter((key) => ALL_KEYS.includes(key) && annotations[key] === undefined)
      .map((key) => ({
        code: 'misspelt-annotation' as const,
        object,
        cause: `${key} has no effect in the ${place} of a ${object.kind}`,
        remedy: 'move it to metadata.annotations',
      })),
  );
}

/** Fills a declaration in from the `ioqos/` keys. */
function readOwnKeys(declaration: Declaration, annotations: StringMap, options: ClaimOptions): void {
  const { object, fields, problems } = declaration;
  const refuse = (key: string, remedy: string): void => {
    const cause = `${key}: ${quoteValue(String(annotations[key]))} is not valid, and is ignored`;
    problems.push({ code: 'invalid-annotation', object, cause, remedy });
  };
  /** False for an invalid value. */
  function read(name: string, reader: ValueReader, targets: readonly DemandField[], part: number = 1): boolean {
    const key = KEY_PREFIX + name;
    if (annotations[key] === undefined) return true;
    const text = String(annotations[key]).trim();
    const amount = readTyped(reader, text);
    if ('remedy' in amount) refuse(key, amount.remedy);
    else for (const field of targets) fields[field] = { object, key, text, ...amount, value: amount.value * part };
    return 'value' in amount;
  }

  for (const [measure, reader] of [
    ['iops', iopsReader],
    ['throughput', throughputReader],
  ] as const) {
    const names = [`read-${measure}`, `write-${measure}`] as const;
    const requests = names.map((name) => `request-${name}` as const);
    read(`request-${measure}`, reader('request'), requests, 0.5);
    for (const field of requests) read(field, reader('request'), [field]);

    const limits = names.map((name) => `limit-${name}` as const);
    const bothValid = read(`limit-${measure}`, reader('limit'), limits);
    for (const field of limits) {
      const valid = read(field, reader('limit'), [field]);
      if (!valid || (!bothValid && !fields[field])) declaration.unreadableLimits.push(field);
    }
  }
  read('block-size', readBlockSize, ['block-size']);
  read('latency', readLatency, ['latency']);
  read('background', readBoolean, ['background']);
  read('foreground', readBoolean, ['foreground']);

  const { classes = DEFAULT_CLASSES } = options;
  const classText = annotations[`${KEY_PREFIX}class`];
  if (classText === undefined) return;
  declaration.className = parseClassName(String(classText).trim(), classes);
  if (!declaration.className) refuse(`${KEY_PREFIX}class`, `write one of ${Object.keys(classes).join(', ')}`);
}

/** Adds a claim's `disk_*` keys. Each is the older spelling of a key for one direction, and gives way only to that key. */
function readOlderKeys(declaration: Declaration, annotations: StringMap, options: ClaimOptions): string | undefined {
  const { object, fields, problems } = declaration;
  const { annotationPrefix: prefix = DEFAULT_ANNOTATION_PREFIX } = options;
  const { amounts, className, warnings } = readDiskKeys(annotations, options);
  for (const { kind, key, message } of warnings) {
    if (kind === 'misspelt' && looksLikeOurKey(key)) continue;
    // These messages end in their remedy.
    const split = message.lastIndexOf('; ');
    const [cause, remedy] = [message.slice(0, split), message.slice(split + 2)];
    problems.push({ code: WARNING_CODES[kind], object, cause, remedy });
  }
  const clash = (winner: string, loser: string): void => {
    const cause = `${winner} and ${loser} disagree, and the first one counts`;
    problems.push({ code: 'contradictory-request', object, cause, remedy: 'remove one of them' });
  };

  for (const [name, field] of DISK_KEYS) {
    const [key, value, newer] = [`${prefix}/${name}`, amounts[name], fields[field]];
    if (value === undefined) continue;
    const yields = newer?.key === KEY_PREFIX + field;
    if (!yields) fields[field] = { object, key, text: String(annotations[key]).trim(), value };
    if (newer && (newer.unit || newer.value !== value)) clash(yields ? newer.key : key, yields ? key : newer.key);
  }
  const classKey = `${prefix}/disk_performance_class`;
  if (declaration.className) {
    if (className && className !== declaration.className) clash(`${KEY_PREFIX}class`, classKey);
    return undefined;
  }
  declaration.className = className;
  return classKey;
}

/** Reads one object's annotations. It never throws: a bad key comes back as a problem, and the others still count. */
export function readDeclaration(kind: DeclaringKind, declarer: VolumeClass, options: ClaimOptions = {}): Declaration {
  const { namespace, name = '', uid = '', annotations = {} } = declarer.metadata;
  const object: DeclaringObject = { kind, namespace, name, uid };
  const problems = [...misspellings(object, annotations), ...strays(object, declarer)];
  const declaration: Declaration = { object, fields: {}, className: undefined, unreadableLimits: [], problems };
  readOwnKeys(declaration, annotations, options);
  const olderClassKey = kind === 'PersistentVolumeClaim' ? readOlderKeys(declaration, annotations, options) : undefined;

  const { className: text } = declaration;
  const rate = text === undefined ? undefined : (options.classes ?? DEFAULT_CLASSES)[text];
  if (text !== undefined && rate) {
    const key = olderClassKey ?? `${KEY_PREFIX}class`;
    for (const { name: rateName, measure } of RATES)
      declaration.fields[`request-${rateName}`] ??= { object, key, text, value: rate[measure] / 2, unit: 'class' };
  }
  return declaration;
}
