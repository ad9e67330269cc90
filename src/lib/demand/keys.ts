import { PRIORITY_ANNOTATION } from '../sharing/priority.js';
import { SKIP_ANNOTATION } from '../sharing/root-cap.js';
import { closestWord } from './spelling.js';

export const KEY_PREFIX = 'ioqos/';

/** The four rates of a request or a limit, with their places in an `IoUsage`. */
export const RATES = [
  { name: 'read-iops', direction: 'read', measure: 'iops' },
  { name: 'write-iops', direction: 'write', measure: 'iops' },
  { name: 'read-throughput', direction: 'read', measure: 'throughputBytes' },
  { name: 'write-throughput', direction: 'write', measure: 'throughputBytes' },
] as const;
export type Rate = (typeof RATES)[number];

export type LimitField = `limit-${Rate['name']}`;
/** What is resolved, one by one. Each is also the name of a key. */
export type DemandField =
  `request-${Rate['name']}` | LimitField | 'block-size' | 'latency' | 'background' | 'foreground';

/** Every key that means the same on a claim, a pod, a class of any kind and a Namespace. */
export const DEMAND_KEYS: readonly string[] = [
  ...['request', 'limit'].flatMap((kind) =>
    ['iops', 'throughput', ...RATES.map(({ name }) => name)].map((name) => `${kind}-${name}`),
  ),
  'block-size',
  'class',
  'latency',
  'background',
  'foreground',
].map((name) => KEY_PREFIX + name);

/** These concern a whole pod, so only a pod and its PriorityClass can carry them. */
export const POD_ONLY_KEYS: readonly string[] = [SKIP_ANNOTATION, PRIORITY_ANNOTATION];
export const ALL_KEYS: readonly string[] = [...DEMAND_KEYS, ...POD_ONLY_KEYS];
/** Kubernetes allows no longer key. */
const MAX_KEY_LENGTH = 317;

const SYNONYMS = new Map([
  ['max', 'limit'],
  ['min', 'request'],
  ['bps', 'throughput'],
  ['bandwidth', 'throughput'],
]);

const sortedWords = (name: string): string =>
  name
    .toLowerCase()
    .split(/[^a-z]+/)
    .map((word) => SYNONYMS.get(word) ?? word)
    .sort()
    .join('-');

/** Whether a key is one of ours, or was probably meant to be. */
export function looksLikeOurKey(key: string): boolean {
  return /^ioqos\b/i.test(key) || closestWord(key, ALL_KEYS, 2) !== undefined;
}

/** The same, outside annotations, where a name that only begins like ours may be anything. */
export function isNearOurKey(key: string): boolean {
  if (!key.includes('/') || !looksLikeOurKey(key)) return false;
  return closestWord(key, ALL_KEYS, 2) !== undefined || /^ioqos\W.*(iops|throughput|bandwidth|bps)/i.test(key);
}

/** The real key that is nearest to a misspelt one. */
export function nearestKey(key: string): string {
  const name = key.slice(0, MAX_KEY_LENGTH).replace(/^.*\/|^ioqos\W/i, '');
  const words = sortedWords(name);
  return (
    ALL_KEYS.find((known) => sortedWords(known.slice(KEY_PREFIX.length)) === words) ??
    closestWord(KEY_PREFIX + name, ALL_KEYS, 2 * MAX_KEY_LENGTH) ??
    key
  );
}
