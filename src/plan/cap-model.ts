import type { NamespacePolicy } from '../config/resolve.js';
import type { IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import type { LimitSource, PlannedCap } from './model.js';

/** A device that takes the root-disk cap. */
export interface CappedDevice {
  number: string;
  label: string;
  /** The best figure known, which may be a learned one. */
  capacity: IoRate;
  estimated: boolean;
  /** Protection enforces on every disk beneath, so a cap can be lent. */
  isGoverned: boolean;
  /** The pods of one namespace share their two possible caps. */
  capsFor(policy: NamespacePolicy): Record<'default' | 'heavy', IoUsage>;
}

export interface PodCaps {
  caps: PlannedCap[];
  limits: LimitSource[];
}
