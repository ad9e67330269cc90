import type { Config } from '../config/resolve.js';
import { NODE_PARTY, UNIT_PREFIX, type Party } from '../control/model.js';
import { NO_IO } from '../lib/disk/io.js';
import type { Container, Pod } from '../lib/objects.js';
import { quantityBytes } from '../lib/quantity.js';
import { asksToSkip } from '../lib/sharing/root-cap.js';
import { BASE_WEIGHT } from '../lib/sharing/weight.js';
import { isEnding } from './ending.js';
import { entitlementOn } from './entitlement.js';
import type { Inventory, ObservedPod } from './inventory.js';
import { readersFor } from './known-pods.js';
import { podLease } from './leases.js';
import type { Plan, PlannedDisk, PlannedPod } from './model.js';
import { honoursPriority } from './priority.js';
import { isVerifyPod } from './verify-pods.js';

/* Who uses a disk, as the governor sees it. */

export interface Planning {
  inventory: Inventory;
  config: Config;
  plan: Plan;
  /** The pods whose IO has the idle priority in the kernel. */
  idlePodUids?: ReadonlySet<string>;
}

/** The pod's UID, or the node's party for a pod that is part of the node. */
export function partyIdOf({ uid, pod, isStatic, isAgent }: ObservedPod, config: Config): string {
  const isExempt =
    pod !== undefined && !isVerifyPod(pod) && readersFor(config).policyOf(pod.metadata.namespace ?? '').exempt;
  return isStatic || isAgent || isExempt ? NODE_PARTY : uid;
}

interface Resident {
  observed: ObservedPod;
  planned: PlannedPod | undefined;
}

const residentsByPlanning = new WeakMap<Planning, Map<string, Resident>>();

/** The pods that are parties of their own, by UID. */
export function residentsOf(planning: Planning): ReadonlyMap<string, Resident> {
  const known = residentsByPlanning.get(planning);
  if (known) return known;
  const planned = new Map(planning.plan.pods.map((pod) => [pod.uid, pod]));
  const own = planning.inventory.pods.filter((observed) => partyIdOf(observed, planning.config) !== NODE_PARTY);
  const residents = new Map(own.map((observed) => [observed.uid, { observed, planned: planned.get(observed.uid) }]));
  residentsByPlanning.set(planning, residents);
  return residents;
}

const isUnit = ({ inventory }: Planning, id: string): boolean =>
  inventory.units.some(({ name }) => UNIT_PREFIX + name === id);

export const isParty = (planning: Planning, id: string): boolean =>
  id === NODE_PARTY || isUnit(planning, id) || residentsOf(planning).has(id);

/** The raw disks beneath a pod's volumes. */
export function disksOfPod(planning: Planning, uid: string): string[] {
  const { volumes = [], hostPaths = [] } = residentsOf(planning).get(uid)?.observed ?? {};
  const writable = hostPaths.filter((path) => path.writable);
  return [...volumes.flatMap(({ backing }) => backing?.disks ?? []), ...writable.flatMap(({ disks }) => disks)];
}

/** Those of `devices` on which a pod has a cap that may be lent. */
export function lendableDevices(planning: Planning, uid: string, devices: readonly string[]): string[] {
  const limits = residentsOf(planning).get(uid)?.planned?.limits ?? [];
  return limits.flatMap(({ device, lendable }) => (lendable && devices.includes(device) ? [device] : []));
}

/** The pods whose caps on these devices are planned as lent. */
export const borrowers = ({ plan }: Planning, devices: readonly string[]): string[] =>
  plan.intents.flatMap((line) =>
    line.action === 'want' && line.isLent && devices.includes(line.device) ? (line.podUid ?? []) : [],
  );

function isGovernable(observed: ObservedPod, { inventory, config }: Planning): boolean {
  const { uid, pod, outsideCgroup } = observed;
  if (!pod || outsideCgroup || podLease(inventory.leases, uid) || isEnding(observed, inventory.nowMs)) return false;
  return !(asksToSkip(pod) && readersFor(config).policyOf(pod.metadata.namespace ?? '').allowSkip);
}

/** Sidecars count, since any container may be the one that writes. */
function memoryLimitOf({ spec }: Pod): number {
  const limitOf = (holder: Pick<Container, 'resources'> | undefined): number =>
    quantityBytes(holder?.resources?.limits?.['memory']) || Infinity;
  return Math.min(limitOf(spec), ...[...(spec?.containers ?? []), ...(spec?.initContainers ?? [])].map(limitOf));
}

const PLAIN = { weight: BASE_WEIGHT, request: NO_IO, reservedFraction: 0, background: false, foreground: false };

/** Any party may use any disk, through a hostPath. Undefined for one that is gone. */
export function partyOn(planning: Planning, disk: PlannedDisk, id: string): Party | undefined {
  const { inventory, config } = planning;
  if (id === NODE_PARTY)
    return { ...PLAIN, id, governable: false, reservedFraction: disk.root ? config.rootDisk.reserve : 0 };
  if (isUnit(planning, id)) return { ...PLAIN, id, governable: true };
  const { observed, planned } = residentsOf(planning).get(id) ?? {};
  if (!observed) return undefined;
  const granted = planned && entitlementOn(inventory, planned, disk.device);
  const isCapped = config.mode === 'enforce' && !podLease(inventory.leases, id);
  const isServedLast =
    planning.idlePodUids?.has(id) === true &&
    inventory.devices.some((device) => device.number === disk.device && honoursPriority(device));
  return {
    ...PLAIN,
    ...granted,
    id,
    isServedLast,
    // Brakes end the queue in which the scheduler chooses, so they have to keep its order.
    background: isServedLast || granted?.background === true,
    governable: isGovernable(observed, planning),
    memoryLimitBytes: observed.pod && memoryLimitOf(observed.pod),
    request: granted && config.volumes.reservations ? granted.request : NO_IO,
    limit: isCapped ? granted?.limit : undefined,
    lendableCap: isCapped ? granted?.lendableCap : undefined,
  };
}
