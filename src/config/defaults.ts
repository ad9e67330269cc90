import { DEFAULT_ANNOTATION_PREFIX } from '../lib/demand/claim-annotations.js';
import { GIB, MIB } from '../lib/quantity.js';

/** What holds where a config is silent. The resolver, the JSON Schema and the reference table all read these. */
export const DEFAULTS = {
  mode: 'enforce',
  rootDisk: {
    enabled: true,
    default: { iops: 1000, throughputBytes: 50 * MIB },
    heavy: { emptyDirOverBytes: 10 * GIB, factor: 10 },
    reserve: 0.2,
    penalty: 0.8,
  },
  /** For the keys that a `startup` section leaves out. Without the section there is no allowance. */
  startup: { for: '60s', factor: 10 },
  volumes: { annotationPrefix: DEFAULT_ANNOTATION_PREFIX, weightReference: 'disk', reservations: true },
  priorityClass: 'no-change',
  namespace: { exempt: false, allowSkip: false, allowRealtime: false, allowLatencyGoal: false },
  localProvisioners: [
    'ioqos/lvm',
    'kubernetes.io/no-provisioner',
    'topolvm.io',
    'topolvm.cybozu.com',
    'local.csi.openebs.io',
    'rancher.io/local-path',
  ],
} as const;
