import type { QosClass } from '../objects.js';
import { BASE_WEIGHT } from './weight.js';

/** Requests are honoured up to this share of a disk, so that pods without one never starve. */
export const MAX_RESERVED_FRACTION = 0.8;
export const MAX_IO_WEIGHT = 10000;
export const MAX_BFQ_WEIGHT = 1000;

/** A pod on one disk. */
export interface Contender {
  qosClass: QosClass;
  /** The formula weight, 100 to 1000. */
  weight: number;
  /** Its request as a share of the disk; 0 without reservations. */
  reservedFraction: number;
  busy: boolean;
}

/** Cuts the largest to a common level until all fit in `room`, so that an absurd request costs a modest one nothing. */
export function fitReservations(asked: readonly number[], room: number): number[] {
  let level = Infinity;
  let left = room;
  for (const [index, amount] of asked.toSorted((a, b) => a - b).entries()) {
    const evenPart = Math.max(0, left) / (asked.length - index);
    if (amount > evenPart) {
      level = evenPart;
      break;
    }
    left -= amount;
  }
  return asked.map((amount) => Math.min(amount, level));
}

/**
 * Weights under which each busy pod's share is the larger of its reservation and λ times its formula weight.
 * Only a pod that needs its reservation is raised, so the others keep their formula weight.
 */
export function reservedWeights(pods: readonly Contender[]): number[] {
  const busy = pods.filter((pod) => pod.busy);
  const level = Math.max(
    0,
    ...fitReservations(
      busy.map((pod) => pod.reservedFraction),
      MAX_RESERVED_FRACTION,
    ),
  );
  const reserved = (pod: Contender): number => Math.min(level, pod.reservedFraction);

  // Granting a reservation lowers λ for the rest, so take pods in the order in which they come to need theirs.
  let freeFraction = 1;
  let freeWeight = busy.reduce((sum, pod) => sum + pod.weight, 0);
  for (const pod of busy.toSorted((a, b) => reserved(b) / b.weight - reserved(a) / a.weight)) {
    if (reserved(pod) <= (freeFraction * pod.weight) / freeWeight) break;
    freeFraction -= reserved(pod);
    freeWeight -= pod.weight;
  }
  const lambda = freeFraction / freeWeight;
  return pods.map((pod) => (pod.busy ? Math.max(pod.weight, reserved(pod) / lambda) : pod.weight));
}

export interface KernelWeights {
  /** In the order given. */
  pods: number[];
  slices: { Burstable: number; BestEffort: number };
  /** Each pod's share of the disk while all the busy pods stay busy; 0 for an idle one. */
  shares: number[];
}

interface Sibling {
  weight: number;
  busy: boolean;
}

/** Brings siblings into the kernel's range, keeping the ratios of the busy ones. */
function scaler(siblings: readonly Sibling[], maxWeight: number): (weight: number) => number {
  const largest = siblings.reduce((most, { weight, busy }) => (busy ? Math.max(most, weight) : most), maxWeight);
  return (weight) => Math.max(1, Math.min(maxWeight, Math.round((weight * maxWeight) / largest)));
}

/**
 * The weights to write, so that any two busy pods share a disk by their own weights whatever their classes.
 * Guaranteed pods are siblings of the two slices, and a slice stands in for the busy pods inside it.
 */
export function kernelWeights(pods: readonly Contender[], maxWeight: number = MAX_IO_WEIGHT): KernelWeights {
  const raised = reservedWeights(pods);
  const members = pods.map((pod, index) => ({ ...pod, weight: raised[index] ?? pod.weight }));
  const busyWeight = (group: Sibling[]): number =>
    group.reduce((sum, { weight, busy }) => sum + (busy ? weight : 0), 0);
  const inClass = (qosClass: QosClass): Sibling[] => members.filter((member) => member.qosClass === qosClass);

  function slice(group: Sibling[]): Sibling {
    const weight = busyWeight(group);
    // An idle slice is ready for its heaviest pod, which has the most to lose in the second before it is noticed.
    return {
      weight: weight || group.reduce((most, member) => Math.max(most, member.weight), BASE_WEIGHT),
      busy: weight > 0,
    };
  }
  const [burstable, bestEffort] = [slice(inClass('Burstable')), slice(inClass('BestEffort'))];
  const scale = {
    Guaranteed: scaler([...inClass('Guaranteed'), burstable, bestEffort], maxWeight),
    Burstable: scaler(inClass('Burstable'), maxWeight),
    BestEffort: scaler(inClass('BestEffort'), maxWeight),
  };
  const total = busyWeight(members);
  return {
    pods: members.map(({ qosClass, weight }) => scale[qosClass](weight)),
    slices: { Burstable: scale.Guaranteed(burstable.weight), BestEffort: scale.Guaranteed(bestEffort.weight) },
    shares: members.map(({ weight, busy }) => (busy ? weight / total : 0)),
  };
}

/** The weight for all pods together that leaves `reserve` of a disk to the node's services. */
export function allPodsWeight(
  reserve: number,
  servicesWeight: number = BASE_WEIGHT,
  maxWeight: number = MAX_IO_WEIGHT,
): number {
  // The small term keeps 399.99999 from becoming 399.
  return Math.max(1, Math.min(maxWeight, Math.floor((servicesWeight * (1 - reserve)) / reserve + 1e-9)));
}
