import { burstNodes, burstPods, loadsOf } from '../../test/scheduler/support/burst.js';
import { memoryCluster } from '../../test/scheduler/support/memory-cluster.js';
import { storageClass } from '../../test/scheduler/support/objects.js';
import { median } from './fleet.js';

/** The busiest node's load over the mean, after seeded bursts that the extender alone places. */
export function measureBalance(maxGib, bursts) {
  const ratios = Array.from({ length: bursts }, (_, index) => {
    const [nodes, burst] = [burstNodes(), burstPods({ seed: index + 1, maxGib })];
    const cluster = memoryCluster([storageClass('local'), ...nodes, ...burst.map(({ claim }) => claim)]);
    const placed = new Map(burst.map(({ pod }) => [pod.metadata.name, cluster.schedule(pod)]));
    return loadsOf(nodes, burst, (name) => placed.get(name)).busiestOverMean;
  });
  return { median: median(ratios), worst: Math.max(...ratios) };
}
