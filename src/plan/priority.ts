import { quoteValue } from '../lib/demand/claim-annotations.js';
import {
  parsePriorityClass,
  PRIORITY_ANNOTATION,
  PRIORITY_CLASSES,
  type PriorityClass,
} from '../lib/sharing/priority.js';
import type { Finding, Problem } from '../base/findings.js';
import type { BlockDevice } from '../host/block-devices.js';
import { joinParts, objectReference, type KnownPod, type PlanContext } from './context.js';
import type { Want } from './intent.js';
import type { PlanPart } from './model.js';

/** The class that a pod's annotation asks for, or why it is refused. */
export function annotatedClass({ pod, policy }: Pick<KnownPod, 'pod' | 'policy'>): {
  asked?: PriorityClass;
  refusal?: Problem;
} {
  const text = pod.metadata.annotations?.[PRIORITY_ANNOTATION];
  if (text === undefined) return {};
  const asked = parsePriorityClass(text);
  if (asked === undefined) {
    const cause = `${PRIORITY_ANNOTATION}: ${quoteValue(text)} is not valid, and is ignored`;
    return { refusal: { code: 'invalid-annotation', cause, remedy: `write one of ${PRIORITY_CLASSES.join(', ')}` } };
  }
  if (asked === 'promote-to-rt' && !policy.allowRealtime) {
    const { namespace } = pod.metadata;
    const cause = `${PRIORITY_ANNOTATION}: "promote-to-rt" is not allowed in namespace ${namespace}, and is ignored`;
    const remedy = 'set allowRealtime for the namespace in the ioqos config';
    return { refusal: { code: 'realtime-not-allowed', cause, remedy } };
  }
  return { asked };
}

/** Only mq-deadline honours priority between cgroups. */
export const honoursPriority = ({ scheduler }: BlockDevice): boolean => scheduler === 'mq-deadline';

/** What counts is the pod's data disks, or else the root disks. */
function ignoredPriority({ inventory, devices }: PlanContext, { claims }: KnownPod): Problem | undefined {
  const dataDisks = claims.flatMap(({ backing }) => backing?.disks ?? []);
  const disks = dataDisks.length > 0 ? dataDisks : inventory.rootFolders.flatMap(({ backing }) => backing.disks);
  const ignoring = disks.flatMap((number) => devices.get(number) ?? []).find((device) => !honoursPriority(device));
  return (
    ignoring && {
      code: 'scheduler-ignores-priority',
      cause: `${ignoring.name} uses the IO scheduler "${ignoring.scheduler ?? 'none'}", which ignores priority between pods`,
      remedy: `echo mq-deadline > /sys/block/${ignoring.name}/queue/scheduler, and keep it with a udev rule`,
    }
  );
}

function planPriority(context: PlanContext, known: KnownPod): PlanPart | undefined {
  const { containers, qosClass, isStatic, isAgent, uid: podUid, name: podName } = known.observed;
  // Anyone can forge a mirror pod, so its annotations must not steer the static pod.
  if (isStatic || isAgent) return undefined;
  const { asked, refusal } = annotatedClass(known);
  const findings: Finding[] = refusal
    ? [{ severity: 'error', ...refusal, podUid, object: objectReference('Pod', known.pod) }]
    : [];
  const value = asked ?? (known.policy.exempt ? 'no-change' : context.config.priority.byQosClass[qosClass]);
  if (value === 'no-change') return refusal && { intents: [], findings };

  const reason = asked
    ? `the pod's ${PRIORITY_ANNOTATION} annotation`
    : `priority.byQosClass.${qosClass} in the config`;
  const ineffective = ignoredPriority(context, known);
  const line = { action: 'want', kind: 'priority', file: 'io.prio.class', device: '' } as const;
  const intents = containers.map((cgroup): Want => ({ ...line, cgroup, value, reason, podUid, podName, ineffective }));
  return { intents, findings };
}

export function planPriorities(context: PlanContext): PlanPart {
  return joinParts(context.pods.map((known) => planPriority(context, known)).filter((part) => part !== undefined));
}
