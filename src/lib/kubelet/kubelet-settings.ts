import { NANOS_PER_UNIT, QuantityError, tryParseQuantity, type Nanos } from '../quantity.js';
import { closestWord } from '../demand/spelling.js';
import { countCpuList } from './cpu-list.js';
import { parseGoDuration } from './go-duration.js';
import { EVICTION_SIGNALS, type EvictionSignal } from './signals.js';
import type { EvictionThreshold, ThresholdValue } from './thresholds.js';

export const DEFAULT_EVICTION_HARD: Readonly<Record<string, string>> = {
  'memory.available': '100Mi',
  'nodefs.available': '10%',
  'nodefs.inodesFree': '5%',
  'imagefs.available': '15%',
  'imagefs.inodesFree': '5%',
};

/** The keys of a KubeletConfiguration that `kubeletSettings` reads. */
export const KUBELET_CONFIG_KEYS = [
  'cgroupDriver',
  'enforceNodeAllocatable',
  'evictionHard',
  'evictionMaxPodGracePeriod',
  'evictionMinimumReclaim',
  'evictionSoft',
  'evictionSoftGracePeriod',
  'kubeReserved',
  'kubeReservedCgroup',
  'localStorageCapacityIsolation',
  'mergeDefaultEvictionSettings',
  'reservedSystemCPUs',
  'systemReserved',
  'systemReservedCgroup',
] as const;
type Key = (typeof KUBELET_CONFIG_KEYS)[number];
export type KubeletConfiguration = Partial<Record<Key, unknown>>;

const RESERVABLE = ['cpu', 'memory', 'ephemeral-storage', 'pid'] as const;
const ENFORCEABLE = [
  'pods',
  'kube-reserved',
  'system-reserved',
  'kube-reserved-compressible',
  'system-reserved-compressible',
  'none',
];

export interface Reservation {
  amounts: Partial<Record<(typeof RESERVABLE)[number], Nanos>>;
  cgroup: string | undefined;
  /** Which of the amounts the kubelet writes to that cgroup. */
  enforced: 'all' | 'cpu' | 'none';
}

/** A KubeletConfiguration, checked and with its defaults. */
export interface KubeletSettings {
  kubeReserved: Reservation;
  systemReserved: Reservation;
  enforcesPods: boolean;
  cgroupDriver: string | undefined;
  localStorageCapacityIsolation: boolean;
  thresholds: EvictionThreshold[];
  /** The signals whose default hard threshold is gone because `evictionHard` names only others. */
  droppedDefaults: EvictionSignal[];
  maxPodGracePeriodSeconds: number;
}

/** A value that the kubelet would refuse to start with. */
export class KubeletConfigError extends Error {
  constructor(
    readonly field: string,
    problem: string,
  ) {
    super(`${field}: ${problem}`);
  }
}

function refuse(field: string, problem: string): never {
  throw new KubeletConfigError(field, problem);
}

function oneOf<T extends string>(name: string, known: readonly T[], field: string): T {
  const guess = closestWord(name, known);
  return (
    known.find((candidate) => candidate === name) ??
    refuse(field, `${JSON.stringify(name)} is unknown; ${guess ? `did you mean ${guess}?` : `use ${known.join(', ')}`}`)
  );
}

function textOf(value: unknown, field: string): string {
  return typeof value !== 'object'
    ? String(value).trim()
    : refuse(field, `expected a single value, not ${JSON.stringify(value)}`);
}

function mapOf<K extends string, V>(
  given: unknown,
  field: Key,
  known: readonly K[],
  parse: (text: string, field: string) => V,
): Map<K, V> {
  if (given != null && (typeof given !== 'object' || Array.isArray(given)))
    refuse(field, `expected a mapping, such as {${known[0]}: ...}`);
  return new Map(
    Object.entries(given ?? {}).map(([name, value]) => [
      oneOf(name, known, field),
      parse(textOf(value, `${field}.${name}`), `${field}.${name}`),
    ]),
  );
}

function flagOf(config: KubeletConfiguration, key: Key, fallback: boolean): boolean {
  // The kubelet reads YAML 1.1, which has more words for these.
  const text = textOf(config[key] ?? fallback, key);
  return (
    /^(true|yes|y|on)$/i.test(text) ||
    (/^(false|no|n|off)$/i.test(text) ? false : refuse(key, 'expected true or false'))
  );
}

function amountOf(text: string, field: string): Nanos {
  const nanos = tryParseQuantity(text) ?? refuse(field, new QuantityError(text).message);
  return nanos >= 0n ? nanos : refuse(field, `${text} is negative; write an amount of zero or more`);
}

function valueOf(text: string, field: string): ThresholdValue {
  if (!text.endsWith('%')) return { text, quantity: amountOf(text, field) };
  const percent = /^\+?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?%$/i.test(text) ? parseFloat(text) : NaN;
  if (!(percent <= 100)) refuse(field, `${JSON.stringify(text)} is not a percentage from 0% to 100%`);
  return { text, fraction: Math.fround(Math.fround(percent) / 100) };
}

/** Undefined for the two spellings that turn a threshold off. */
function thresholdValueOf(text: string, field: string): ThresholdValue | undefined {
  if (text === '0%' || text === '100%') return undefined;
  const value = valueOf(text, field);
  return 'quantity' in value && value.quantity === 0n
    ? refuse(field, 'a threshold must be above zero; write "0%" to turn it off')
    : value;
}

function thresholdsOf(
  config: KubeletConfiguration,
  hard: Map<EvictionSignal, ThresholdValue | undefined>,
  enforcesPods: boolean,
): EvictionThreshold[] {
  const soft = mapOf(config.evictionSoft, 'evictionSoft', EVICTION_SIGNALS, thresholdValueOf);
  const graces = mapOf(
    config.evictionSoftGracePeriod,
    'evictionSoftGracePeriod',
    EVICTION_SIGNALS,
    (text, field) =>
      parseGoDuration(text) ??
      refuse(field, `${JSON.stringify(text)} is not a duration; write one with units, such as 90s or 1m30s`),
  );
  const reclaims = mapOf(config.evictionMinimumReclaim, 'evictionMinimumReclaim', EVICTION_SIGNALS, (text, field) => {
    const value = valueOf(text, field);
    return 'fraction' in value && value.fraction === 0
      ? refuse(field, 'a percentage must be above zero; write "0" for none')
      : value;
  });
  const graceOf = (signal: EvictionSignal): number =>
    graces.get(signal) ??
    refuse(`evictionSoft.${signal}`, 'a soft threshold needs a grace period; add one under evictionSoftGracePeriod');

  // The kubelet ignores containerfs thresholds, and copies those of the filesystem that holds the writable layers.
  const thresholds = EVICTION_SIGNALS.flatMap((signal) =>
    (['hard', 'soft'] as const).flatMap((kind): EvictionThreshold[] => {
      const value = { hard, soft }[kind].get(signal);
      return value
        ? [
            {
              signal,
              kind,
              value,
              gracePeriodSeconds: kind === 'soft' ? graceOf(signal) : 0,
              minimumReclaim: reclaims.get(signal),
            },
          ]
        : [];
    }),
  ).filter(({ signal }) => !signal.startsWith('containerfs.'));
  return thresholds.flatMap((threshold) =>
    enforcesPods && threshold.signal === 'memory.available' && threshold.gracePeriodSeconds === 0
      ? [threshold, { ...threshold, signal: 'allocatableMemory.available' as const }]
      : [threshold],
  );
}

function reservationOf(config: KubeletConfiguration, owner: 'kube' | 'system', enforce: string[]): Reservation {
  const key = `${owner}Reserved` as const;
  const cgroup = textOf(config[`${key}Cgroup`] ?? '', `${key}Cgroup`) || undefined;
  const enforced = enforce.includes(`${owner}-reserved`)
    ? 'all'
    : enforce.includes(`${owner}-reserved-compressible`)
      ? 'cpu'
      : 'none';
  if (enforced !== 'none' && !cgroup)
    refuse('enforceNodeAllocatable', `${owner}-reserved needs a cgroup to act on; set ${key}Cgroup`);
  return { amounts: Object.fromEntries(mapOf(config[key], key, RESERVABLE, amountOf)), cgroup, enforced };
}

/** Reads a KubeletConfiguration, from a file or from `/configz`. Throws KubeletConfigError. */
export function kubeletSettings(config: KubeletConfiguration): KubeletSettings {
  const enforceList = config.enforceNodeAllocatable ?? ['pods'];
  if (!Array.isArray(enforceList)) refuse('enforceNodeAllocatable', 'expected a list, such as [pods]');
  const enforce = enforceList.map((item) =>
    oneOf(textOf(item, 'enforceNodeAllocatable'), ENFORCEABLE, 'enforceNodeAllocatable'),
  );
  const kubeReserved = reservationOf(config, 'kube', enforce);
  const systemReserved = reservationOf(config, 'system', enforce);

  const cpuList = textOf(config.reservedSystemCPUs ?? '', 'reservedSystemCPUs');
  if (cpuList) {
    const count =
      countCpuList(cpuList) ??
      refuse('reservedSystemCPUs', `${JSON.stringify(cpuList)} is not a list of CPUs, such as 0-1,4`);
    if (kubeReserved.cgroup ?? systemReserved.cgroup)
      refuse('reservedSystemCPUs', 'cannot be used with kubeReservedCgroup or systemReservedCgroup; remove one');
    delete kubeReserved.amounts.cpu;
    systemReserved.amounts.cpu = BigInt(count) * NANOS_PER_UNIT;
  }

  const defaults = mapOf(DEFAULT_EVICTION_HARD, 'evictionHard', EVICTION_SIGNALS, thresholdValueOf);
  const given = mapOf(config.evictionHard, 'evictionHard', EVICTION_SIGNALS, thresholdValueOf);
  const hard =
    flagOf(config, 'mergeDefaultEvictionSettings', false) || config.evictionHard == null
      ? new Map([...defaults, ...given])
      : given;

  const maxGrace = textOf(config.evictionMaxPodGracePeriod ?? 0, 'evictionMaxPodGracePeriod');
  if (!/^[+-]?\d{1,10}$/.test(maxGrace))
    refuse('evictionMaxPodGracePeriod', `expected whole seconds, such as 60, not ${JSON.stringify(maxGrace)}`);
  return {
    kubeReserved,
    systemReserved,
    enforcesPods: enforce.includes('pods'),
    cgroupDriver: textOf(config.cgroupDriver ?? '', 'cgroupDriver') || undefined,
    localStorageCapacityIsolation: flagOf(config, 'localStorageCapacityIsolation', true),
    thresholds: thresholdsOf(config, hard, enforce.includes('pods')),
    droppedDefaults: [...defaults.keys()].filter((signal) => !hard.has(signal)),
    maxPodGracePeriodSeconds: Number(maxGrace),
  };
}
