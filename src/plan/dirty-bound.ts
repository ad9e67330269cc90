import type { Finding } from '../base/findings.js';
import type { Config } from '../config/resolve.js';
import type { Backing } from '../host/backing.js';
import { UNSET } from '../host/control-files.js';
import { asksToSkip } from '../lib/sharing/root-cap.js';
import type { Brakes } from './context.js';
import type { DirtyBound, Want } from './intent.js';
import type { Inventory, ObservedPod } from './inventory.js';
import { readersFor } from './known-pods.js';
import { podLease } from './leases.js';
import type { DescribedDisk } from './model.js';

/* Where dirty pages may be bounded, and with which lines. plan/flood says when, and how low. */

/** A cgroup that may flood a disk. */
export interface PossibleWriter {
  cgroup: string;
  name: string;
  /** All that it can write to. Undefined for a unit of the node, which can write anywhere. */
  devices?: string[];
}

function backingsOf({ rootFolders }: Inventory, { volumes, hostPaths }: ObservedPod): Backing[] {
  return [...rootFolders, ...volumes]
    .flatMap(({ backing }) => backing ?? [])
    .concat(hostPaths.filter(({ writable }) => writable));
}

/** btrfs keeps its dirty pages apart from its devices'. */
const takesBound = ({ fsType, chargesWriteback }: Backing): boolean => chargesWriteback && fsType !== 'btrfs';

/** The pods that protection may slow. */
export function podWriters(inventory: Inventory, config: Config): PossibleWriter[] {
  return inventory.pods.flatMap((observed) => {
    const { uid, cgroup, pod, name = uid, isStatic, isAgent } = observed;
    if (!pod || isStatic || isAgent || podLease(inventory.leases, uid)) return [];
    const { exempt, allowSkip } = readersFor(config).policyOf(pod.metadata.namespace ?? '');
    if (exempt || (allowSkip && asksToSkip(pod))) return [];
    return { cgroup, name, devices: [...new Set(backingsOf(inventory, observed).flatMap(({ top }) => top))] };
  });
}

/**
 * The devices on which a flood is bounded, each with its supposed throughput. Protection must enforce there, and
 * somebody else must be there to wait: a pod may do as it likes with the cache of a volume that is all its own.
 */
export function boundableDevices(inventory: Inventory, disks: readonly DescribedDisk[]): Map<string, number> {
  const ofPods = inventory.pods.map((pod) => backingsOf(inventory, pod));
  const users = (device: string): number => ofPods.filter((own) => own.some(({ top }) => top.includes(device))).length;
  const roots = inventory.rootFolders.map(({ backing }) => backing);
  const devices = new Map<string, number>();
  for (const backing of new Set([...roots, ...ofPods.flat()])) {
    const [device] = backing.top;
    const beneath = disks.filter((disk) => backing.disks.includes(disk.device));
    if (!device || !takesBound(backing) || beneath.length === 0 || !beneath.every(({ governed }) => governed)) continue;
    const throughputBytes = beneath.reduce((sum, { capacity }) => sum + capacity.throughputBytes, 0);
    if (!devices.has(device) && (roots.includes(backing) || users(device) > 1)) devices.set(device, throughputBytes);
  }
  return devices;
}

/** A brake that could get its pod killed, and the devices whose `strict_limit` prevents that. */
export interface MemoryGuard {
  partyId: string;
  device: string;
  /** Undefined when one of the pod's filesystems there takes no bound. */
  guardedDevices: string[] | undefined;
}

export function memoryGuards(inventory: Inventory, brakes: Brakes): MemoryGuard[] {
  return [...brakes].flatMap(([partyId, wishes]) =>
    wishes.flatMap(({ device, limit, guardsMemory }) => {
      const pod = guardsMemory && limit && inventory.pods.find(({ uid }) => uid === partyId);
      if (!pod) return [];
      const backings = backingsOf(inventory, pod).filter(({ stack }) => stack.includes(device));
      const guardedDevices = backings.every(takesBound) ? backings.flatMap(({ top }) => top) : undefined;
      return { partyId, device, guardedDevices };
    }),
  );
}

/** `brakes`, less the limits on writes that no guard makes safe. */
export function withoutUnguardedWrites(brakes: Brakes, unguarded: readonly MemoryGuard[]): Brakes {
  if (unguarded.length === 0) return brakes;
  const write = { iops: Infinity, throughputBytes: Infinity };
  const isUnguarded = (partyId: string, device: string): boolean =>
    unguarded.some((guard) => guard.partyId === partyId && guard.device === device);
  return new Map(
    [...brakes].map(([id, wishes]) => [
      id,
      wishes.map((wish) =>
        wish.limit && isUnguarded(id, wish.device) ? { ...wish, limit: { ...wish.limit, write } } : wish,
      ),
    ]),
  );
}

export function planDirtyBounds(bounds: readonly DirtyBound[]): Want[] {
  return bounds.flatMap(({ device, lines, reason }) =>
    lines.map(({ file, value }): Want => {
      const want = { action: 'want', kind: 'dirty-bound', cgroup: '', file, device, value, reason } as const;
      // It carries a mark, as a brake does, so that it can move with no save of the journal.
      return file === 'max_ratio_fine' ? { ...want, unbrakedValue: UNSET[file] } : want;
    }),
  );
}

export function foreignBoundFinding(device: string): Finding {
  return {
    severity: 'info',
    code: 'other-limit',
    cause: `buffered writes flood this disk, and ioqos leaves alone the bound that another tool set in /sys/class/bdi/${device}`,
    remedy: 'if containers are slow to exit, lower that bound, or remove it so that ioqos sets its own',
    device,
  };
}
