import type { Problem } from '../base/findings.js';
import { NODE_PARTY } from '../control/model.js';
import type { PacingOrder } from '../control/pacing.js';
import type { BlockDevice } from '../host/block-devices.js';
import type { PodTree } from '../host/cgroups.js';
import { allPodsWeight, kernelWeights, MAX_BFQ_WEIGHT, MAX_IO_WEIGHT, type Contender } from '../lib/sharing/shares.js';
import { BASE_WEIGHT } from '../lib/sharing/weight.js';
import { isBusy } from '../measure/activity.js';
import { heldReason, type PlanContext } from './context.js';
import { costObstacle } from './cost.js';
import { wantUnless, type Intent, type Setting } from './intent.js';
import { isWhollyKnown, type ObservedPod } from './inventory.js';
import { podLease } from './leases.js';
import type { PlannedDisk } from './model.js';
import type { DiskUser } from './shares.js';

/** Against one pod at the base weight, this is the floor of a tenth of an equal share. */
const BACKGROUND_WEIGHT = 5;

/** One kind of weight line, on one disk, in one kubepods tree. */
interface WeightTarget {
  disk: PlannedDisk;
  tree: PodTree;
  file: 'io.weight' | 'io.bfq.weight';
  maxWeight: number;
  obstacle?: Problem | undefined;
}

interface Member extends Contender {
  observed: ObservedPod;
  user: DiskUser | undefined;
  /** Its weight in force, when that may be for an object that is not known now. */
  heldWeight: number | undefined;
  isFavoured: boolean;
}

export interface DiskWeights {
  intents: Intent[];
  /** By pod UID, the share of the disk among the pods that are busy now. */
  busyShares: Map<string, number>;
}

function weightTargets({ inventory }: PlanContext, disk: PlannedDisk, device: BlockDevice): WeightTarget[] {
  const files: Omit<WeightTarget, 'disk' | 'tree'>[] = [];
  if (disk.costSource !== 'none')
    files.push({ file: 'io.weight', maxWeight: MAX_IO_WEIGHT, obstacle: costObstacle(inventory, device) });
  if (device.scheduler === 'bfq') files.push({ file: 'io.bfq.weight', maxWeight: MAX_BFQ_WEIGHT });
  return inventory.trees.flatMap((tree) => files.map((file) => ({ disk, tree, ...file })));
}

/** The pods with a volume on the disk, and any other that is using it at the default weight. */
function membersOf(
  { inventory, load, lessons }: PlanContext,
  target: WeightTarget,
  users: readonly DiskUser[],
): Member[] {
  const { disk, tree, file } = target;
  const byPod = new Map(users.map((user) => [user.known.observed, user]));
  const pacing = lessons?.get(disk.device)?.pacing;
  const members: Member[] = [];
  for (const observed of inventory.pods) {
    const { cgroup, qosClass, heldWeights } = observed;
    const user = byPod.get(observed);
    const busy = isBusy(load.activity, cgroup, disk.device);
    const heldWeight = heldWeights.find((held) => held.device === disk.device && held.file === file)?.weight;
    if ((!user && !busy && heldWeight === undefined) || !cgroup.startsWith(`${tree.cgroup}/`)) continue;
    // System pods are not in the slices that are weighted.
    if (tree.slices.system && cgroup.startsWith(`${tree.slices.system}/`)) continue;
    const isPaused = podLease(inventory.leases, observed.uid) !== undefined;
    const ownWeight = user?.background ? BACKGROUND_WEIGHT : user?.share.weight;
    const isFavoured = pacing?.favoured.includes(observed.uid) === true;
    const factor = isFavoured ? pacing.weightFactor : 1;
    const weight = isPaused ? BASE_WEIGHT : (heldWeight ?? factor * (ownWeight ?? BASE_WEIGHT));
    const reservedFraction = isPaused || heldWeight !== undefined ? 0 : (user?.share.reservedFraction ?? 0);
    members.push({ observed, user, heldWeight, isFavoured, busy, qosClass, weight, reservedFraction });
  }
  return members;
}

function podReason({ user, isFavoured }: Member, written: number, disk: PlannedDisk): string {
  if (user?.background) return `weight ${BACKGROUND_WEIGHT}: it does background work on ${disk.name}`;
  const share = user?.share;
  const weight = share?.weight ?? BASE_WEIGHT;
  const base =
    weight === BASE_WEIGHT
      ? `weight ${weight}: it asks for no share of ${disk.name}`
      : `weight ${weight} for what it asks of ${disk.name}`;
  if (isFavoured) return `${base}, raised so that it does not wait for the hogs while the disk is paced`;
  const reservedPercent = Math.round((share?.reservedFraction ?? 0) * 100);
  if (written > weight) return `${base}, raised so that it gets its ${reservedPercent}% beside the busy pods`;
  return written < weight ? `${base}, scaled with its siblings into the kernel's range` : base;
}

function wantWeight(
  { inventory, load }: PlanContext,
  { disk, file, obstacle }: WeightTarget,
  { kind, cgroup, reason, podUid, podName }: Pick<Setting, 'kind' | 'cgroup' | 'reason' | 'podUid' | 'podName'>,
  weight: number,
): Intent {
  return wantUnless(obstacle, {
    action: 'want',
    kind,
    cgroup,
    file,
    device: disk.device,
    value: String(weight),
    reason,
    podUid,
    podName,
    takeOver: disk.costModel !== undefined,
    followsLoad: true,
    provisional: !inventory.podsKnown || !load.settled,
  });
}

function podIntents(context: PlanContext, target: WeightTarget, member: Member, weight: number): Intent[] {
  const { disk, file, obstacle } = target;
  const { observed, user, heldWeight } = member;
  const { cgroup, uid: podUid, name: podName } = observed;
  if (heldWeight !== undefined) {
    const line = { kind: 'weight', cgroup, file, device: disk.device, podUid, podName } as const;
    return [{ action: 'keep', because: 'unknown', ...line, value: String(heldWeight), reason: heldReason(observed) }];
  }
  const isKnown = observed.pod !== undefined && isWhollyKnown(observed);
  const needsLine = user ? user.declared || !obstacle : isKnown && weight !== BASE_WEIGHT && !obstacle;
  if (!needsLine) return [];
  const reason = podReason(member, weight, disk);
  return [wantWeight(context, target, { kind: 'weight', cgroup, reason, podUid, podName }, weight)];
}

function sliceIntents(
  context: PlanContext,
  target: WeightTarget,
  weights: Record<'Burstable' | 'BestEffort', number>,
): Intent[] {
  return (['Burstable', 'BestEffort'] as const).flatMap((qosClass) => {
    const cgroup = target.tree.slices[qosClass];
    const reason = `stands in for the ${qosClass} pods that are busy on ${target.disk.name}`;
    return cgroup ? [wantWeight(context, target, { kind: 'slice-weight', cgroup, reason }, weights[qosClass])] : [];
  });
}

/** On a data disk the governor counts the node as one pod. With the default weights, it would count as all of them. */
function pacedPodsWeight(members: readonly Member[], { favoured, weightFactor }: PacingOrder): number {
  const busyWeight = members.reduce((total, { busy, weight }) => total + (busy ? weight : 0), 0);
  return Math.max(BASE_WEIGHT, busyWeight) / (favoured.includes(NODE_PARTY) ? weightFactor : 1);
}

function allPodsIntents(context: PlanContext, target: WeightTarget, members: readonly Member[]): Intent[] {
  const { disk, tree, file, maxWeight } = target;
  const { reserve } = context.config.rootDisk;
  // Under a custom root, the cgroup that competes with the node's services is an ancestor of kubepods.
  const line = { kind: 'all-pods-weight', cgroup: tree.cgroup.split('/', 2).join('/') } as const;
  const servicesWeight = file === 'io.weight' ? context.inventory.servicesWeight : BASE_WEIGHT;
  if (disk.root) {
    const reason = `leaves the node's services ${Math.round(reserve * 100)}% of ${disk.name} against all pods together`;
    return [wantWeight(context, target, { ...line, reason }, allPodsWeight(reserve, servicesWeight, maxWeight))];
  }
  const pacing = context.lessons?.get(disk.device)?.pacing;
  if (!pacing) return [];
  const weight = Math.min(maxWeight, Math.ceil((pacedPodsWeight(members, pacing) * servicesWeight) / BASE_WEIGHT));
  const reason = `stands in for the pods that are busy on ${disk.name}, beside the node's services`;
  return [wantWeight(context, target, { ...line, reason }, weight)];
}

/** The weight lines of a disk that is shared out: for its pods, their QoS slices, and all pods together. */
export function planWeights(
  context: PlanContext,
  disk: PlannedDisk,
  device: BlockDevice,
  users: readonly DiskUser[],
): DiskWeights {
  const intents: Intent[] = [];
  const busyShares = new Map<string, number>();
  for (const target of weightTargets(context, disk, device)) {
    const members = membersOf(context, target, users);
    const weights = kernelWeights(members, target.maxWeight);
    members.forEach((member, index) => {
      busyShares.set(member.observed.uid, weights.shares[index] ?? 0);
      intents.push(...podIntents(context, target, member, weights.pods[index] ?? BASE_WEIGHT));
    });
    if (target.obstacle) continue;
    intents.push(...sliceIntents(context, target, weights.slices));
    intents.push(...allPodsIntents(context, target, members));
  }
  return { intents, busyShares };
}
