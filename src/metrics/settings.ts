import type { Outcome } from '../apply/outcome.js';
import { isWeightFile } from '../host/control-files.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { limitsMeant } from '../status/outcomes/review.js';
import type { Exposition, Labels } from './exposition.js';
import type { LabelledNode } from './labels.js';

/** The labels of a pod, a device, both or neither. Undefined for a pod whose name another has taken. */
function subject(
  { pods, deviceNames }: LabelledNode,
  podUid: string | undefined,
  device: string = '',
): Labels | undefined {
  const name = deviceNames.get(device) ?? device;
  const owner = podUid === undefined ? {} : pods.get(podUid)?.labels;
  return owner && { ...owner, device: name };
}

function capFamilies(out: Exposition, prefix: string, help: string): (labels: Labels, value: string) => void {
  const bytes = out.family(`${prefix}_bytes_per_second`, help);
  const operations = out.family(`${prefix}_operations_per_second`, help);
  // A node's pods share a handful of caps.
  const parsed = new Map<string, IoUsage>();
  return (labels, value) => {
    let limits = parsed.get(value);
    if (!limits) parsed.set(value, (limits = limitsMeant(value)));
    for (const direction of ['read', 'write'] as const) {
      bytes({ ...labels, direction }, limits[direction].throughputBytes);
      operations({ ...labels, direction }, limits[direction].iops);
    }
  };
}

function writeOutcomes(out: Exposition, node: LabelledNode): void {
  const states = out.family('ioqos_setting_state', 'The state of a setting, with any reason.');
  const cap = capFamilies(out, 'ioqos_pod_cap', 'The limit that the kernel holds.');
  const plannedCap = capFamilies(out, 'ioqos_pod_planned_cap', 'A cap that is not in force.');
  const podWeight = out.family('ioqos_pod_weight', 'The weight that the kernel holds.');
  const groupWeight = out.family('ioqos_group_weight', 'The weight of a QoS class, or of all pods.');

  function write({ setting, state, actual, problem }: Outcome, isNewState: boolean): void {
    const { kind, podUid, device, file, cgroup } = setting;
    const labels = subject(node, podUid, device);
    if (labels === undefined) return;
    if (isNewState) states({ ...labels, kind, state, reason: problem?.code }, 1);
    if (kind === 'cap' && device !== '' && podUid !== undefined) {
      if (actual !== undefined) cap(labels, actual);
      if (state !== 'enforced') plannedCap(labels, setting.value);
    }
    if (!isWeightFile(file) || actual === undefined) return;
    const weight = actual === 'default' ? undefined : Number(actual);
    if (kind === 'weight') podWeight({ ...labels, file }, weight);
    else groupWeight({ ...labels, file, cgroup }, weight);
  }

  const statesSeen = new Set<string>();
  for (const outcome of node.report.outcomes) {
    const { setting, state, actual, problem } = outcome;
    const { kind, podUid, device, file, cgroup, value } = setting;
    // A pod's containers, and the QoS classes on a disk, have a setting each and share these labels.
    const stateKey = `${podUid} ${device} ${kind} ${state} ${problem?.code}`;
    const isNewState = statesSeen.size < statesSeen.add(stateKey).size;
    const inputs = [isNewState, actual, value, file, cgroup, node.pods.get(podUid ?? '')?.labels, node.deviceNames];
    out.unlessSame(isNewState ? stateKey : `${cgroup} ${file} ${device}`, inputs, () => write(outcome, isNewState));
  }
}

function writeCapTimes(out: Exposition, node: LabelledNode): void {
  const above = out.family('ioqos_pod_above_cap_seconds_total', 'Time above a cap that was not in force.');
  const held = out.family('ioqos_pod_held_at_cap_seconds_total', 'Time at nine tenths of its cap or more.');
  for (const { podUid, device, aboveSeconds, heldSeconds } of node.report.capTimes) {
    const inputs = [aboveSeconds, heldSeconds, node.pods.get(podUid)?.labels, node.deviceNames];
    out.unlessSame(`${podUid} ${device}`, inputs, () => {
      const labels = subject(node, podUid, device);
      if (labels === undefined) return;
      above(labels, aboveSeconds);
      held(labels, heldSeconds);
    });
  }
}

function writeFindings(out: Exposition, node: LabelledNode): void {
  const counts = new Map<string, { labels: Labels; count: number }>();
  for (const { code, severity, podUid, device } of node.report.findings) {
    const labels = { ...(subject(node, podUid, device) ?? subject(node, undefined, device)), code, severity };
    const key = Object.values(labels).join('/');
    counts.set(key, { labels, count: (counts.get(key)?.count ?? 0) + 1 });
  }
  const add = out.family('ioqos_finding', 'How many findings of this kind are open.');
  for (const { labels, count } of counts.values()) add(labels, count);
}

/** What the last pass found in force. */
export function writeSettings(out: Exposition, node: LabelledNode): void {
  writeOutcomes(out, node);
  writeCapTimes(out, node);
  writeFindings(out, node);
}
