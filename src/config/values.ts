import picomatch from 'picomatch/posix.js';
import * as z from 'zod/mini';
import { isRecord } from '../input/json.js';
import { asBoolean } from '../input/schema.js';
import { parseGoDuration } from '../lib/kubelet/go-duration.js';
import { quantityBytes } from '../lib/quantity.js';
import { MIN_CAP, type CapAmount } from '../lib/sharing/root-cap.js';
import { closestWord } from '../lib/demand/spelling.js';
import { hasDottedThousands, plainSpelling } from '../lib/demand/typed-numbers.js';

// The kinds of value that a config holds. Each knows how to read itself, what to say when it cannot, and its JSON Schema.

export type JsonSchema = z.core.JSONSchema.BaseSchema;
type Value<T> = z.ZodMiniType<T, unknown>;
type JsonType = 'string' | 'number' | 'boolean' | 'object' | 'array' | 'null';

/** What each part of the schema adds to its JSON Schema. */
export const jsonFacts = new WeakMap<z.core.$ZodType, JsonSchema>();

function withFacts<Schema extends z.core.$ZodType>(schema: Schema, facts: object): Schema {
  jsonFacts.set(schema, facts as JsonSchema);
  return schema;
}

/** A list or a table is checked no further than this many bad entries, and a message lists no more problems. */
export const MAX_PROBLEMS = 10;

/** A value that `parse` accepts. `forms` finishes the sentence "write ...". */
function leaf<T>(forms: string, json: object, parse: (value: unknown) => T | undefined): Value<T> {
  const read = z.transform((input, context) => {
    const given = typeof input === 'string' ? input.trim() : input;
    const value = typeof given === 'object' || given === undefined ? undefined : parse(given);
    if (value !== undefined) return value;
    const plain = typeof given === 'object' ? undefined : plainSpelling(String(given));
    const advice = plain !== undefined && parse(plain) !== undefined ? plain : forms;
    const message =
      input === null
        ? `has no value; write ${forms}, or remove the key`
        : `${input === undefined ? 'is missing' : `${JSON.stringify(input).slice(0, 60)} is not valid`}; write ${advice}`;
    context.issues.push({ code: 'custom', input, message });
    return z.NEVER;
  });
  return withFacts(z.pipe(z.unknown(), read), json);
}

/** Lets a shorthand stand for the longer form that `schema` takes. */
export function expanding<Schema extends z.core.$ZodType>(
  expand: (value: unknown) => unknown,
  schema: Schema,
  json: object = {},
): Value<z.output<Schema>> {
  return withFacts(z.pipe(z.transform(expand), schema as z.core.$ZodType<z.output<Schema>, unknown>), json);
}

/** A key that must be given. */
export function required<Schema extends z.core.$ZodType>(schema: Schema, description: string): Value<z.output<Schema>> {
  return expanding((value) => value, schema, { description });
}

/** A key that may be left out. One that is given with no value is refused: a default there could start enforcement. */
export function key<Schema extends z.core.$ZodType>(
  schema: Schema,
  description: string,
  fallback?: unknown,
): z.ZodMiniOptional<Schema> {
  return withFacts(z.optional(schema), { description, ...(fallback !== undefined && { default: fallback }) });
}

/** A mapping or a list that may be left out. With all its entries commented out it reads as null, which is the same. */
export function section<Schema extends z.core.$ZodType>(
  schema: Schema,
  description: string,
  fallback?: unknown,
): z.ZodMiniOptional<Value<z.output<Schema> | undefined>> {
  const absentIfNull = expanding((value) => value ?? undefined, z.optional(schema));
  return key(withFacts(absentIfNull, { nullable: true }), description, fallback);
}

/** A mapping with these keys and no others. */
export function fields<Shape extends z.core.$ZodShape>(shape: Shape): z.ZodMiniObject<Shape, z.core.$strict> {
  const keys = Object.keys(shape);
  const unknown = (name: string): string => {
    const meant = closestWord(name, keys);
    const remedy = meant ? `did you mean "${meant}"?` : `the keys here are ${keys.join(', ')}`;
    return `unknown key ${JSON.stringify(name.slice(0, 60))}; ${remedy}`;
  };
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.slice(0, MAX_PROBLEMS).map(unknown).join('; ')
        : `${issue.input === undefined ? 'is missing' : 'is not a mapping'}; write one with the keys ${keys.join(', ')}`,
  });
}

/** Cuts entries off after enough bad ones. zod keeps every problem, and overflows the stack on some 100,000. */
function untilEnoughProblems<Entry>(entries: Entry[], isValid: (entry: Entry) => boolean): Entry[] {
  let problems = 0;
  const last = entries.findIndex((entry) => !isValid(entry) && ++problems > MAX_PROBLEMS);
  return last < 0 ? entries : entries.slice(0, last + 1);
}

/** An entry that is commented out after its dash reads as null, and is skipped. */
export function list<Item extends z.core.$ZodType>(item: Item): Value<z.output<Item>[]> {
  const entriesOf = (given: unknown[]): unknown[] =>
    untilEnoughProblems(
      given.filter((entry) => entry !== null),
      (entry) => z.safeParse(item, entry).success,
    );
  return expanding(
    (given) => (Array.isArray(given) ? entriesOf(given) : given),
    z.array(item, { error: 'is not a list; start each entry with "- "' }),
  );
}

/** A mapping whose keys the user chooses. */
export function table<Item extends z.core.$ZodType>(item: Item): Value<Record<string, z.output<Item>>> {
  const entriesOf = (given: object): object =>
    Object.fromEntries(untilEnoughProblems(Object.entries(given), ([, entry]) => z.safeParse(item, entry).success));
  return expanding(
    (given) => (isRecord(given) ? entriesOf(given) : given),
    z.record(z.string(), item, { error: 'is not a mapping; write "name: value" entries' }),
  );
}

function asNumber(value: unknown): number | undefined {
  const number = typeof value === 'string' && value !== '' ? Number(value) : value;
  return typeof number === 'number' && Number.isFinite(number) ? number : undefined;
}

function within(value: number | undefined, least: number, most: number): number | undefined {
  return value !== undefined && value >= least && value <= most ? value : undefined;
}

/** `50m` is a twentieth of a byte to Kubernetes, and never what was meant here. */
function asAmount(value: unknown, least: number): number | undefined {
  return /[num]$/.test(String(value)) || hasDottedThousands(String(value))
    ? undefined
    : within(quantityBytes(value), least, 1e15);
}

export function asPercentage(value: unknown): CapAmount | undefined {
  if (typeof value !== 'string' || !value.endsWith('%')) return undefined;
  const percent = within(asNumber(value.slice(0, -1)), 0.001, 100);
  return percent === undefined ? undefined : { fractionOfDisk: percent / 100 };
}

const DIGITS = '[0-9.]+([eE][+-]?[0-9]+)?';
const QUANTITY = `${DIGITS}([kMGTP]|[KMGTP]i)?`;
export const PERCENTAGE_PATTERN = `^${DIGITS} ?%$`;
const NUMBER_OR_TEXT: JsonType[] = ['number', 'string'];
const amountJson = (least: number): object => ({ type: NUMBER_OR_TEXT, minimum: least, pattern: `^${QUANTITY}$` });

export const number = (least: number, most: number, what = 'a number'): Value<number> =>
  leaf(
    `${what} from ${least} to ${most}`,
    { type: NUMBER_OR_TEXT, minimum: least, maximum: most, pattern: `^${DIGITS}$` },
    (value) => (most > 1000 && hasDottedThousands(String(value)) ? undefined : within(asNumber(value), least, most)),
  );

const amount = (forms: string, least: number): Value<number> =>
  leaf(forms, amountJson(least), (value) => asAmount(value, least));
const iopsForms = (least: number): string => `operations per second, at least ${least}, such as 1000`;
const THROUGHPUT_FORMS = 'bytes per second with a unit, at least 4Ki, such as 50Mi';

export const size = amount('a size, such as 10Gi', 0);
export const iops = (least: number): Value<number> => amount(iopsForms(least), least);
export const throughput = amount(THROUGHPUT_FORMS, MIN_CAP.throughputBytes);
export const throughputOrZero = leaf(`${THROUGHPUT_FORMS}, or 0`, amountJson(0), (value) =>
  asNumber(value) === 0 ? 0 : asAmount(value, MIN_CAP.throughputBytes),
);

const capAmount = (forms: string, least: number): Value<CapAmount> =>
  leaf(
    `${forms}, or a share of the disk, such as "5%"`,
    { ...amountJson(least), pattern: `^${QUANTITY}$|${PERCENTAGE_PATTERN}` },
    (value) => asPercentage(value) ?? asAmount(value, least),
  );
export const capIops = capAmount(iopsForms(MIN_CAP.iops), MIN_CAP.iops);
export const capThroughput = capAmount(THROUGHPUT_FORMS, MIN_CAP.throughputBytes);

const MAX_DURATION_SECONDS = 3600;
/** Kept as it was spelt, so that a parsed config can be parsed again. */
export const duration = leaf(
  'a time of at most 1h with its unit, such as 60s or 2m',
  { type: 'string', pattern: '^([0-9.]+(ms|s|m|h))+$' },
  (value) =>
    within(parseGoDuration(String(value)), 0, MAX_DURATION_SECONDS) === undefined ? undefined : String(value),
);

export const oneOf = <Name extends string>(names: readonly Name[]): Value<Name> =>
  leaf(`one of ${names.join(', ')}`, { enum: names }, (value) =>
    names.find((name) => name === String(value).toLowerCase()),
  );

export const boolean = leaf('true or false', { type: 'boolean' }, (value) => asBoolean(String(value)));

export const text = leaf('some text', { type: 'string', minLength: 1 }, (value) => String(value) || undefined);
export const labelValue = leaf('a label value ("" for an empty one)', { type: 'string' }, String);
export const matching = (pattern: RegExp, forms: string): Value<string> =>
  leaf(forms, { type: 'string', pattern: pattern.source }, (value) =>
    typeof value === 'string' && pattern.test(value) ? value : undefined,
  );

/** Models and serials are not paths, so a star also matches a slash. */
export const compileGlob = (pattern: string): ((text: string) => boolean) =>
  picomatch(pattern, { bash: true, dot: true });

const MAX_GLOB_LENGTH = 4096;

function asGlob(pattern: string): string | undefined {
  try {
    return pattern.length <= MAX_GLOB_LENGTH && compileGlob(pattern) ? pattern : undefined;
  } catch {
    return undefined;
  }
}

export const glob = leaf(
  `a name, or a glob such as "ci-*", of at most ${MAX_GLOB_LENGTH} characters`,
  { type: 'string', minLength: 1, maxLength: MAX_GLOB_LENGTH },
  (value) => asGlob(String(value)),
);
