import { hostProblem } from '../../plan/host-support.js';
import type { Planning } from '../../plan/parties.js';
import type { NodeStatus } from '../../status/node-status.js';

/** What protection is told of a pass. Undefined while no disk is to be watched. */
export function planningOf({ snapshot: inventory, config, plan, outcomes }: NodeStatus): Planning | undefined {
  if (!config || config.mode === 'off' || hostProblem(inventory)) return undefined;
  const idle = outcomes.filter(({ setting, actual }) => setting.kind === 'priority' && actual === 'idle');
  return { inventory, config, plan, idlePodUids: new Set(idle.flatMap(({ setting }) => setting.podUid ?? [])) };
}
