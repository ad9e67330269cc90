import * as z from 'zod/mini';
import { DISK_KINDS } from '../lib/disk/capacity.js';
import { DEFAULT_COST_QOS } from '../lib/disk/cost-model.js';
import { PRIORITY_CLASSES } from '../lib/sharing/priority.js';
import { formatQuantity, NANOS_PER_UNIT } from '../lib/quantity.js';
import { DEFAULTS } from './defaults.js';
import * as is from './values.js';
import { expanding, fields, key, list, required, section, table } from './values.js';
import { unitSpellings, VITAL_UNITS } from './vital-units.js';

export const MODES = ['enforce', 'observe', 'off'] as const;
export type Mode = (typeof MODES)[number];

const spelt = (bytes: number): string => formatQuantity(BigInt(bytes) * NANOS_PER_UNIT);

// Tools that follow YAML 1.1, Helm among them, turn a bare `off` into false.
const mode = expanding((value) => (value === false ? 'off' : value), is.oneOf(MODES), { enum: [...MODES, false] });

const protectionMode = key(
  mode,
  'Whether ioqos holds back a pod that crowds others off a disk. It follows `mode`, and never goes beyond it.',
);

const unitGlob = is.glob.check(
  z.superRefine((glob, context) => {
    const matches = is.compileGlob(glob);
    const [unit, reason] = VITAL_UNITS.find(([name]) => unitSpellings(name).some((each) => matches(each))) ?? [];
    const problem = unit
      ? `matches ${unit}, which may not be braked, since ${reason}; name only the units that you mean`
      : /[/\s]/.test(glob) && 'can match no unit; write one name for each entry, with no path, such as backup.service';
    if (problem) context.addIssue({ code: 'custom', message: `${JSON.stringify(glob.slice(0, 60))} ${problem}` });
  }),
);

const protection = section(
  fields({
    mode: protectionMode,
    units: section(
      list(unitGlob),
      "The node's units that may be braked like pods, as globs. The kubelet and the agent are refused.",
    ),
  }),
  'Protection from busy neighbours.',
);

const defaultCap = expanding(
  (value) => (is.asPercentage(value) ? { iops: value, throughput: value } : value),
  fields({
    iops: key(
      is.capIops,
      'Operations a second, or a share of the disk such as `"5%"`.',
      DEFAULTS.rootDisk.default.iops,
    ),
    throughput: key(
      is.capThroughput,
      'Bytes a second, or a share of the disk.',
      spelt(DEFAULTS.rootDisk.default.throughputBytes),
    ),
  }),
  { type: ['object', 'string'], pattern: is.PERCENTAGE_PATTERN },
);

const capRules = {
  enabled: key(is.boolean, 'Whether pods are capped on the root disk.', DEFAULTS.rootDisk.enabled),
  default: section(defaultCap, "Each pod's cap. One percentage sets both figures."),
  lend: key(
    is.boolean,
    'Whether a pod may pass its cap while nobody suffers. It is on unless the config states a `default` for the pod.',
  ),
  heavy: section(
    fields({
      emptyDirOver: key(
        is.size,
        'A pod whose emptyDirs declare more than this is heavy.',
        spelt(DEFAULTS.rootDisk.heavy.emptyDirOverBytes),
      ),
      factor: key(is.number(1, 1000), 'A heavy pod gets this many times the cap.', DEFAULTS.rootDisk.heavy.factor),
    }),
    'The higher cap of pods that keep data on the root disk.',
  ),
  startup: section(
    fields({
      for: key(
        is.duration,
        "How long a new pod's cap is raised. It is not raised without a `startup` section, or with `0s`.",
        DEFAULTS.startup.for,
      ),
      factor: key(is.number(1, 1000), 'A new pod gets this many times its cap.', DEFAULTS.startup.factor),
    }),
    "Raises a new pod's cap while it unpacks and warms up.",
  ),
};

const rootDisk = fields({
  ...capRules,
  reserve: key(
    is.number(0, 0.95, 'a fraction'),
    "The part of a root disk that is kept for the node's services.",
    DEFAULTS.rootDisk.reserve,
  ),
  penalty: key(
    is.number(0.01, 1, 'a factor'),
    "A root disk's score is multiplied by this when a disk is chosen for a volume.",
    DEFAULTS.rootDisk.penalty,
  ),
  paths: section(
    list(is.matching(/^\//, 'an absolute path on the node, such as /var/lib/kubelet')),
    'The folders whose disks are capped, where the agent cannot find them. Give real paths, not links.',
  ),
});

const IOPS = 'Operations a second, at 16 KiB each.';
const THROUGHPUT = 'Bytes a second.';
const rate = fields({ iops: required(is.iops(1), IOPS), throughput: required(is.throughput, THROUGHPUT) });
const partialRate = fields({ iops: key(is.iops(0), IOPS), throughput: key(is.throughputOrZero, THROUGHPUT) });

/** Null stands for `disk` in a parsed config. A key with no value must not pass for that. */
const weightReference = expanding((value) => (value === 'disk' ? null : (value ?? undefined)), z.nullable(rate), {
  type: ['object', 'string'],
  pattern: '^disk$',
});

const volumes = fields({
  annotationPrefix: key(
    is.matching(/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/, 'a DNS name with no slash, such as csi.volume.example.io'),
    'The prefix of the `disk_*` annotations.',
    DEFAULTS.volumes.annotationPrefix,
  ),
  weightReference: key(
    weightReference,
    "What a request is a share of: each disk's capacity, or a fixed `{iops, throughput}`.",
    DEFAULTS.volumes.weightReference,
  ),
  reservations: key(
    is.boolean,
    'Whether a request is reserved however many pods compete.',
    DEFAULTS.volumes.reservations,
  ),
  classes: section(table(partialRate), 'Changes or adds classes, as in `{gold: {iops: 20000, throughput: 300Mi}}`.'),
});

const priorityClass = key(is.oneOf(PRIORITY_CLASSES), 'The IO priority of such pods.', DEFAULTS.priorityClass);
const priority = fields({
  byQosClass: section(
    fields({ Guaranteed: priorityClass, Burstable: priorityClass, BestEffort: priorityClass }),
    'The IO priority of `Guaranteed`, `Burstable` and `BestEffort` pods, but for exempt and static ones.',
  ),
});

const namespace = fields({
  match: required(is.glob, "The namespace's name, or a glob."),
  exempt: key(is.boolean, 'Its pods get no root-disk cap and are never held back.', DEFAULTS.namespace.exempt),
  allowSkip: key(is.boolean, 'Its pods may use `ioqos/skip`, or raise their cap.', DEFAULTS.namespace.allowSkip),
  allowRealtime: key(is.boolean, 'Its pods may have the priority `promote-to-rt`.', DEFAULTS.namespace.allowRealtime),
  allowLatencyGoal: key(
    is.boolean,
    'Its pods and claims may set `ioqos/latency`.',
    DEFAULTS.namespace.allowLatencyGoal,
  ),
  rootDisk: section(fields(capRules), 'Its own `enabled`, `default`, `lend`, `heavy` and `startup`.'),
  maxRequest: section(partialRate, 'The most that its pods may request of one disk, as `{iops, throughput}`.'),
});

const percentile = is.number(0, 100, 'a percentile');
const latency = is.number(1, 60_000_000, 'microseconds');
const ratePercent = is.number(1, 10000, 'a percentage');

const diskMatch = fields({
  name: key(is.glob, "The kernel's name for the disk, such as `sdb`."),
  model: key(is.glob, "The disk's model."),
  serial: key(is.glob, "The disk's serial number."),
}).check(z.refine((match) => Object.keys(match).length > 0, 'matches nothing; give a name, a model or a serial'));

const disk = fields({
  match: required(diskMatch, 'Any of `name`, `model` and `serial`, as globs. All that are given must fit.'),
  kind: key(is.oneOf(DISK_KINDS), 'The kind of disk, where ioqos takes it for another.'),
  protection: section(fields({ mode: protectionMode }), 'Its own `mode` of protection.'),
  group: key(is.text, 'A name. Disks that have the same one share a ceiling, and are governed as one.'),
  capacity: section(rate, 'What it delivers of 16 KiB random IO, half reads and half writes, as `{iops, throughput}`.'),
  costModel: section(
    fields({
      rbps: required(is.throughput, 'Bytes read a second.'),
      rseqiops: required(is.iops(1), 'Sequential 4 KiB reads a second.'),
      rrandiops: required(is.iops(1), 'Random 4 KiB reads a second.'),
      wbps: required(is.throughput, 'Bytes written a second.'),
      wseqiops: required(is.iops(1), 'Sequential 4 KiB writes a second.'),
      wrandiops: required(is.iops(1), 'Random 4 KiB writes a second.'),
    }),
    "The six figures of the kernel's `io.cost.model`. Giving them turns io.cost on for the disk.",
  ),
  costQos: section(
    fields({
      rpct: key(percentile, 'The percentile of reads that must meet `rlat`.', DEFAULT_COST_QOS.rpct),
      rlat: key(latency, 'The read latency target, in microseconds.', DEFAULT_COST_QOS.rlat),
      wpct: key(percentile, 'The percentile of writes that must meet `wlat`.', DEFAULT_COST_QOS.wpct),
      wlat: key(latency, 'The write latency target, in microseconds.', DEFAULT_COST_QOS.wlat),
      min: key(ratePercent, 'The lowest rate, in percent of the model.', DEFAULT_COST_QOS.min),
      max: key(ratePercent, 'The highest rate, in percent of the model.', DEFAULT_COST_QOS.max),
    }),
    "The kernel's `io.cost.qos`.",
  ),
}).check(
  z.superRefine(({ costQos }, context) => {
    const { min, max } = { ...DEFAULT_COST_QOS, ...costQos };
    const message = `min (${min}) is above max (${max}); lower min or raise max`;
    if (min > max) context.addIssue({ code: 'custom', path: ['costQos'], message });
  }),
);

const provisioner = fields({
  volumeGroups: section(
    list(is.matching(/^[A-Za-z0-9+_.][A-Za-z0-9+_.-]{0,126}$/, 'the name of an LVM volume group')),
    'The LVM volume groups that the provisioner may use.',
  ),
});

/** The keys that a node pool can override. */
const settings = {
  mode: key(mode, 'Whether the agent applies its settings, only reports them, or undoes them.', DEFAULTS.mode),
  protection,
  rootDisk: section(rootDisk, 'The caps on the disks that hold container layers, logs and emptyDirs.'),
  volumes: section(volumes, 'How requests become shares of a disk.'),
  priority: section(priority, 'IO priorities.'),
  namespaces: section(list(namespace), 'Rules for namespaces. The first entry that matches wins.'),
  provisioner: section(provisioner, 'The volume provisioner.'),
  disks: section(list(disk), 'What ioqos should assume of disks. The first entry that matches wins.'),
};

const pool = fields({
  matchLabels: required(table(is.labelValue), 'The labels that a Node must all have to be in the pool.'),
  ...settings,
});

export const configSchema = fields({
  apiVersion: key(is.oneOf(['ioqos/v1']), "The version of the config's format.", 'ioqos/v1'),
  ...settings,
  scheduler: section(
    fields({
      localProvisioners: section(
        list(is.text),
        'The provisioners whose unbound claims will be on a disk of the node.',
        DEFAULTS.localProvisioners,
      ),
    }),
    'The scheduler extender.',
  ),
  nodes: section(
    list(pool),
    'Node pools. The first whose `matchLabels` a Node has overrides any key but `apiVersion` and `scheduler`.',
  ),
});

/** A valid config file, with quantities as numbers and no defaults filled in. */
export type ConfigFile = z.output<typeof configSchema>;
