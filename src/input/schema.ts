import * as z from 'zod/mini';
import { InputError } from '../base/errors.js';
import { QuantityError, quantityBytes, tryParseQuantity } from '../lib/quantity.js';
import { closestWord } from '../lib/demand/spelling.js';
import { hasDottedThousands, plainSpelling } from '../lib/demand/typed-numbers.js';
import { isRecord } from './json.js';

// The zod schemas from which those of users' documents are built. They stop at the first fault, since one file can
// hold millions, and their messages name the remedy.

export type Schema<T> = z.ZodMiniType<T, unknown>;
export type Path = readonly PropertyKey[];

export const shown = (value: unknown): string => (value === undefined ? 'nothing' : JSON.stringify(value).slice(0, 60));

/** Such as `spec.containers[0].name`. */
export function pathText(path: Path): string {
  const step = (key: PropertyKey): string => (typeof key === 'number' ? `[${key}]` : `.${String(key).slice(0, 80)}`);
  return path.map(step).join('').replace(/^\./, '');
}

/** A message about a place in a document. `owner` is such as `app.yaml: Pod shop/web`. */
export function located(owner: string, path: Path, problem: string): string {
  return [owner, pathText(path), problem].filter(Boolean).join(': ');
}

/** Reads `value`, which stands at `path` in its document, or throws an InputError. */
export function check<T>(schema: z.core.$ZodType<T>, value: unknown, owner: string, path: Path = []): T {
  const result = z.safeParse(schema, value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new InputError(located(owner, [...path, ...(issue?.path ?? [])], issue?.message ?? 'is not valid'));
}

/** Reads a value with `read`, which calls `refuse` and returns its result when it cannot. */
export function reading<T>(read: (value: unknown, refuse: (message: string, path?: Path) => never) => T): Schema<T> {
  const transform = z.transform((input, context) =>
    read(input, (message, path = []) => {
      context.issues.push({ code: 'custom', input, message, path: [...path] });
      return z.NEVER;
    }),
  );
  return z.pipe(z.unknown(), transform);
}

function readEntries<Key extends PropertyKey, T>(
  entries: Iterable<[Key, unknown]>,
  item: z.core.$ZodType<T>,
  add: (key: Key, value: T) => void,
  refuse: (message: string, path: Path) => never,
): void {
  for (const [key, entry] of entries) {
    const result = z.safeParse(item, entry);
    const issue = result.error?.issues[0];
    if (issue) return refuse(issue.message, [key, ...issue.path]);
    add(key, result.data as T);
  }
}

export function list<T>(item: z.core.$ZodType<T>): Schema<T[]> {
  return reading((given, refuse) => {
    if (!Array.isArray(given)) return refuse(`expected a list, not ${shown(given)}; start each entry with "- "`);
    const items: T[] = [];
    readEntries(given.entries(), item, (_, value) => items.push(value), refuse);
    return items;
  });
}

const notMapping = (given: unknown): string =>
  `expected a mapping, not ${shown(given)}; check the indentation, and the space after each colon`;

/** A mapping whose keys the user chooses. */
export function table<T>(item: z.core.$ZodType<T>): Schema<Record<string, T>> {
  return reading((given, refuse) => {
    if (!isRecord(given)) return refuse(notMapping(given));
    const entries: [string, T][] = [];
    readEntries(Object.entries(given), item, (key, value) => entries.push([key, value]), refuse);
    return Object.fromEntries(entries);
  });
}

/** A mapping of which only these keys are kept. */
export function mapping<Shape extends z.core.$ZodShape>(shape: Shape): z.ZodMiniObject<Shape> {
  return z.object(shape, { error: ({ input }) => notMapping(input) });
}

/** A mapping with no other keys, where one that was dropped in silence would change the answer. */
export function closedMapping<Shape extends z.core.$ZodShape>(shape: Shape): Schema<z.output<z.ZodMiniObject<Shape>>> {
  const known = Object.keys(shape);
  const onlyKnownKeys = reading((given, refuse) => {
    const unknown = isRecord(given) ? Object.keys(given).find((key) => !known.includes(key)) : undefined;
    if (unknown === undefined) return given;
    const meant = closestWord(unknown, known);
    return refuse(`unknown key; ${meant ? `did you mean ${meant}?` : `the keys here are ${known.join(', ')}`}`, [
      unknown,
    ]);
  });
  return z.pipe(onlyKnownKeys, mapping(shape) as Schema<z.output<z.ZodMiniObject<Shape>>>);
}

/** A key that may be left out. Null is the same, as it is to the API server. */
export function maybe<T>(schema: z.core.$ZodType<T>): z.ZodMiniOptional<Schema<T | undefined>> {
  const nullAsAbsent = z.transform((value): unknown => value ?? undefined);
  return z.optional(z.pipe(nullAsAbsent, z.optional(schema) as Schema<T | undefined>));
}

/** Reads a single value from its text, quoted or not. `parse` gives undefined for what `problem` then describes. */
export function scalar<T>(parse: (text: string) => T | undefined, problem: (given: unknown) => string): Schema<T> {
  return reading((given, refuse) => {
    const value = typeof given === 'object' || given === undefined ? undefined : parse(String(given));
    return value ?? refuse(problem(given));
  });
}

/** The message for a value that is missing or wrong. `forms` finishes the sentence "write ...". */
export const write =
  (forms: string) =>
  (given: unknown): string =>
    `${given == null ? 'is missing' : `${shown(given)} is not valid`}; write ${forms}`;

/** Like `scalar`, for a figure that people type. `16.000` and `16,000` are refused, with `16000` as the remedy. */
export function figure<T>(parse: (text: string) => T | undefined, forms: string): Schema<T> {
  return scalar(
    (given) => (hasDottedThousands(given) ? undefined : parse(given)),
    (given) => {
      const plain = plainSpelling(String(given));
      return write(plain !== undefined && parse(plain) !== undefined ? plain : forms)(given);
    },
  );
}

export const text = scalar(String, (given) => `expected text, not ${shown(given)}`);

/** Kubernetes reads YAML 1.1, which has more words for these. */
export function asBoolean(given: string): boolean | undefined {
  if (/^(true|yes|y|on)$/i.test(given.trim())) return true;
  return /^(false|no|n|off)$/i.test(given.trim()) ? false : undefined;
}
export const boolean = scalar(asBoolean, write('true or false'));

/** An empty text counts as no value, as it does for the API server. */
export const oneOf = <Name extends string>(names: readonly Name[]): Schema<Name | undefined> =>
  reading((given, refuse) =>
    given === ''
      ? undefined
      : (names.find((name) => name === given) ?? refuse(write(`one of ${names.join(', ')}`)(given))),
  );

/** YAML 1.1, which kubectl reads, also has `1_000`, `0x10` and the octal `010`. */
function asInteger(given: string): number | undefined {
  const [, sign, digits = ''] = /^([+-]?)(\d.*)/.exec(given.trim().replaceAll('_', '')) ?? [];
  const number = Number(digits.replace(/^0(?=[0-7]+$)/, '0o'));
  return digits !== '' && Number.isInteger(number) ? (sign === '-' ? -number : number) : undefined;
}
export const integer = scalar(asInteger, (given) => `expected a whole number, not ${shown(given)}`);

/** As it was spelt. A missing amount is zero, as it is to the API server. */
const quantity = reading((given, refuse) => {
  if (isRecord(given) || Array.isArray(given)) return refuse(`expected a quantity, such as 128Mi, not ${shown(given)}`);
  const spelling = String(given ?? 0).trim();
  const amount = tryParseQuantity(spelling) === undefined ? String(asInteger(spelling)) : spelling;
  const nanos = tryParseQuantity(amount);
  if (nanos === undefined) return refuse(new QuantityError(spelling.slice(0, 60)).message);
  return nanos < 0n ? refuse(`${shown(given)} is negative; write an amount of zero or more`) : amount;
});
export const resourceList = table(quantity);

/** A whole number of bytes or operations. One below `least`, other than 0, was surely meant with a unit. */
export function amount(forms: string, least: number = 0): Schema<number> {
  return figure((given) => {
    const value = /[num]$/.test(given.trim()) ? undefined : quantityBytes(given);
    return value === 0 || (value !== undefined && value >= least && Number.isSafeInteger(value)) ? value : undefined;
  }, forms);
}

/** A warning for each key of `value` that is a near miss of one in `known`. */
export function misspellings(value: unknown, known: readonly string[], owner: string, path: Path = []): string[] {
  return Object.keys(isRecord(value) ? value : {}).flatMap((key) => {
    const meant = known.includes(key) ? undefined : closestWord(key, known, key.length > 5 ? 2 : 1);
    return meant ? [located(owner, [...path, key], `this key is unknown and ignored; did you mean ${meant}?`)] : [];
  });
}

/** What stands at `path`, unchecked. */
export function valueAt(value: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (parent, key) =>
      typeof parent === 'object' && parent && Object.hasOwn(parent, key) ? Reflect.get(parent, key) : undefined,
    value,
  );
}
