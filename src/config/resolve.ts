import { isRecord } from '../input/json.js';
import type { IoRate } from '../lib/disk/io.js';
import { parseGoDuration } from '../lib/kubelet/go-duration.js';
import type { QosClass, StringMap } from '../lib/objects.js';
import type { PriorityClass } from '../lib/sharing/priority.js';
import { DEFAULT_CLASSES } from '../lib/demand/request.js';
import type { RootCapPolicy } from '../lib/sharing/root-cap.js';
import type { WeightReference } from '../lib/sharing/weight.js';
import { DEFAULTS } from './defaults.js';
import { PLATFORM_NAMESPACES } from './platform-namespaces.js';
import type { ConfigFile, Mode } from './schema.js';
import { isStorageNamespace } from './storage-systems.js';
import { compileGlob } from './values.js';
import { unitSpellings } from './vital-units.js';

type NamespaceEntry = NonNullable<ConfigFile['namespaces']>[number];
type CapEntry = NonNullable<NamespaceEntry['rootDisk']>;
type CapRules = Pick<RootCapPolicy, 'enabled' | 'default' | 'heavy' | 'startup'>;
export type DiskEntry = NonNullable<ConfigFile['disks']>[number];

/** The config as it holds on one node: its pool's overrides applied and every default filled in. */
export interface Config {
  mode: Mode;
  /** `mode` is undefined where the config does not say, since the default depends on the disk. */
  protection: { mode: Mode | undefined; units: string[] };
  /** The index of the `nodes` entry that matched. */
  nodePool: number | undefined;
  rootDisk: CapRules & {
    /** For a namespace with no rules of its own. */
    lend: boolean;
    /** A stated `lend` also holds for a namespace that states its own cap. */
    isLendStated: boolean;
    reserve: number;
    penalty: number;
    paths: string[] | undefined;
  };
  volumes: {
    annotationPrefix: string;
    weightReference: WeightReference;
    reservations: boolean;
    classes: Record<string, IoRate>;
  };
  priority: { byQosClass: Record<QosClass, PriorityClass> };
  namespaces: NamespaceEntry[];
  provisioner: { volumeGroups: string[] };
  scheduler: { localProvisioners: string[] };
  disks: DiskEntry[];
}

export interface NamespacePolicy extends RootCapPolicy {
  /** Whether the cap is only where a pod starts. */
  lend: boolean;
  allowRealtime: boolean;
  allowLatencyGoal: boolean;
  /** Infinite where the namespace has no limit. */
  maxRequest: IoRate;
}

/** Mappings merge key by key; lists and plain values replace. */
function overlay<T>(base: T, override: unknown): T {
  if (override === undefined) return base;
  if (!isRecord(base) || !isRecord(override)) return override as T;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(override).map(([key, value]) => [key, overlay(base[key], value)])),
  };
}

function startupRule(base: CapRules['startup'], given: CapEntry['startup']): CapRules['startup'] {
  if (!given) return base;
  const toMs = (duration: string): number => (parseGoDuration(duration) ?? 0) * 1000;
  const forMs = given.for === undefined ? (base?.forMs ?? toMs(DEFAULTS.startup.for)) : toMs(given.for);
  return forMs > 0 ? { forMs, factor: given.factor ?? base?.factor ?? DEFAULTS.startup.factor } : undefined;
}

function capRules(base: CapRules, given: CapEntry | undefined): CapRules {
  return {
    enabled: given?.enabled ?? base.enabled,
    default: {
      iops: given?.default?.iops ?? base.default.iops,
      throughputBytes: given?.default?.throughput ?? base.default.throughputBytes,
    },
    heavy: {
      emptyDirOverBytes: given?.heavy?.emptyDirOver ?? base.heavy.emptyDirOverBytes,
      factor: given?.heavy?.factor ?? base.heavy.factor,
    },
    startup: startupRule(base.startup, given?.startup),
  };
}

/** Whoever writes a figure for the cap means it, so such a cap is not lent unless they say that too. */
const statesCap = (given: CapEntry | undefined): boolean =>
  (given?.default?.iops ?? given?.default?.throughput) !== undefined;

export function resolveConfig(file: ConfigFile, nodeLabels: StringMap = {}): Config {
  const pool =
    file.nodes?.findIndex(({ matchLabels }) =>
      Object.entries(matchLabels).every(([key, value]) => nodeLabels[key] === value),
    ) ?? -1;
  const {
    mode,
    protection,
    rootDisk,
    volumes,
    priority,
    namespaces = [],
    provisioner,
    scheduler,
    disks = [],
  } = overlay(file, file.nodes?.[pool] ?? {});

  const classes = { ...DEFAULT_CLASSES };
  for (const [given, rate] of Object.entries(volumes?.classes ?? {})) {
    const name = given.toLowerCase();
    classes[name] = {
      iops: rate.iops ?? classes[name]?.iops ?? 0,
      throughputBytes: rate.throughput ?? classes[name]?.throughputBytes ?? 0,
    };
  }
  const reference = volumes?.weightReference;

  return {
    mode: mode ?? DEFAULTS.mode,
    protection: { mode: protection?.mode, units: protection?.units ?? [] },
    nodePool: pool < 0 ? undefined : pool,
    rootDisk: {
      ...capRules(DEFAULTS.rootDisk, rootDisk),
      lend: rootDisk?.lend ?? !statesCap(rootDisk),
      isLendStated: rootDisk?.lend !== undefined,
      reserve: rootDisk?.reserve ?? DEFAULTS.rootDisk.reserve,
      penalty: rootDisk?.penalty ?? DEFAULTS.rootDisk.penalty,
      paths: rootDisk?.paths,
    },
    volumes: {
      annotationPrefix: volumes?.annotationPrefix ?? DEFAULTS.volumes.annotationPrefix,
      weightReference: reference
        ? { iops: reference.iops, throughputBytes: reference.throughput }
        : DEFAULTS.volumes.weightReference,
      reservations: volumes?.reservations ?? DEFAULTS.volumes.reservations,
      classes,
    },
    priority: {
      byQosClass: {
        Guaranteed: DEFAULTS.priorityClass,
        Burstable: DEFAULTS.priorityClass,
        BestEffort: DEFAULTS.priorityClass,
        ...priority?.byQosClass,
      },
    },
    namespaces: [...namespaces, { match: 'kube-system', exempt: true }],
    provisioner: { volumeGroups: provisioner?.volumeGroups ?? [] },
    scheduler: { localProvisioners: scheduler?.localProvisioners ?? [...DEFAULTS.localProvisioners] },
    disks,
  };
}

/** Compiled globs. They come only from configs, so there are few. */
const matchers = new Map<string, (text: string) => boolean>();

export function matchesGlob(text: string | undefined, glob: string): boolean {
  let matches = matchers.get(glob);
  if (!matches) matchers.set(glob, (matches = compileGlob(glob)));
  return text !== undefined && matches(text);
}

const servesOthers = (namespace: string): boolean =>
  isStorageNamespace(namespace) || PLATFORM_NAMESPACES.some((glob) => matchesGlob(namespace, glob));

/** A rule for every namespace is not taken as a wish to cap a storage system or the platform. */
const setsOwnCap = (entry: NamespaceEntry | undefined): boolean => entry?.rootDisk !== undefined && entry.match !== '*';

export function namespacePolicy(config: Config, namespace: string): NamespacePolicy {
  const entry = config.namespaces.find(({ match }) => matchesGlob(namespace, match));
  const { lend, isLendStated } = config.rootDisk;
  return {
    ...capRules(config.rootDisk, entry?.rootDisk),
    lend: entry?.rootDisk?.lend ?? (lend && (isLendStated || !statesCap(entry?.rootDisk))),
    exempt: entry?.exempt ?? ((servesOthers(namespace) && !setsOwnCap(entry)) || DEFAULTS.namespace.exempt),
    allowSkip: entry?.allowSkip ?? DEFAULTS.namespace.allowSkip,
    allowRealtime: entry?.allowRealtime ?? DEFAULTS.namespace.allowRealtime,
    allowLatencyGoal: entry?.allowLatencyGoal ?? DEFAULTS.namespace.allowLatencyGoal,
    maxRequest: {
      iops: entry?.maxRequest?.iops ?? Infinity,
      throughputBytes: entry?.maxRequest?.throughput ?? Infinity,
    },
  };
}

export function mayBrakeUnit(globs: readonly string[], unit: string): boolean {
  return unitSpellings(unit).some((name) => globs.some((glob) => matchesGlob(name, glob)));
}

/** `/dev/sdb` means `sdb`, and `/dev/mapper/mpatha` means `mpatha`. */
export const kernelName = (name: string): string => name.replace(/^\/dev\/(mapper\/)?/, '');

/** The first `disks` entry all of whose `match` keys fit. */
export function diskEntry(
  config: Config,
  disk: { name: string; model?: string; serial?: string },
): DiskEntry | undefined {
  return config.disks.find(
    ({ match: { name, model, serial } }) =>
      (name === undefined || matchesGlob(disk.name, kernelName(name))) &&
      (model === undefined || matchesGlob(disk.model, model)) &&
      (serial === undefined || matchesGlob(disk.serial, serial)),
  );
}
