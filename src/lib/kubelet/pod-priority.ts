import type { Pod } from '../objects.js';

export const CRITICAL_PRIORITY = 2_000_000_000;
export const NODE_CRITICAL_CLASS = 'system-node-critical';
/** No pod can have more. */
export const NODE_CRITICAL_PRIORITY = CRITICAL_PRIORITY + 1000;

/** The priority classes that every cluster has. */
export const SYSTEM_PRIORITIES: ReadonlyMap<string, number> = new Map([
  ['system-cluster-critical', CRITICAL_PRIORITY],
  [NODE_CRITICAL_CLASS, NODE_CRITICAL_PRIORITY],
]);

export function podPriority({ spec }: Pod): number {
  return spec?.priority ?? SYSTEM_PRIORITIES.get(spec?.priorityClassName ?? '') ?? 0;
}

/**
 * For a mirror pod, the UID by which the kubelet knows its static pod. The kubelet goes by this annotation alone,
 * and never runs an API pod that carries it, so forging it gains nothing here.
 */
export function mirroredUid(pod: Pod): string | undefined {
  return pod.metadata.annotations?.['kubernetes.io/config.mirror'];
}

/** Why the kubelet never evicts this pod; undefined when it may. */
export function evictionExemption(pod: Pod): string | undefined {
  if (mirroredUid(pod) !== undefined) return 'a static pod is never evicted';
  return podPriority(pod) >= CRITICAL_PRIORITY ? 'a pod of critical priority is never evicted' : undefined;
}
