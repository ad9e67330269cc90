import type { NodeSnapshot } from '../../agent/model.js';
import type { KubeletAccess } from '../../cluster/kubelet.js';
import type { HostFs } from '../../host/fs.js';
import { Failure, InputError } from '../../input/errors.js';
import { isFinished, type Pod } from '../../lib/objects.js';
import type { NodeOptions } from '../options.js';

export interface LiveNode {
  fs: HostFs;
  snapshot: NodeSnapshot;
  /** Undefined for a recorded node, and without a cluster. */
  kubelet: KubeletAccess | undefined;
}

/** This node, or a recorded one. `offlineFlags` is what to pass instead on a machine that is not a node. */
export async function readLiveNode(_options: NodeOptions, offlineFlags: string): Promise<LiveNode> {
  throw new InputError(`this machine runs no pods; run this on a node, or pass ${offlineFlags}`);
}

/** The cgroup of each unfinished pod. */
export function runningPods({ pods, podsKnown }: NodeSnapshot): Map<Pod, string> {
  if (!podsKnown) throw new Failure("the pods' requests and priorities come from the API server, which was not reached; add --kubeconfig FILE, or pass them with -f");
  return new Map(pods.flatMap(({ pod, cgroup }): [Pod, string][] => (pod && !isFinished(pod) ? [[pod, cgroup]] : [])));
}
