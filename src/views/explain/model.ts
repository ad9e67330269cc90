import type { Outcome, SettingState } from '../../apply/outcome.js';
import type { Finding, Problem } from '../../base/findings.js';
import type { FieldOrigin } from '../../lib/demand/model.js';
import { unknownText } from '../../plan/context.js';
import { isWhollyKnown, type ObservedPod } from '../../plan/inventory.js';
import type { PlannedPod, SettingKind } from '../../plan/model.js';
import type { NodeStatus } from '../../status/node-status.js';
import type { Config } from '../../config/resolve.js';
import type { Mode } from '../../config/schema.js';
import { controlPath, controlValue } from '../../host/control-files.js';
import { CGROUP_ROOT, cgroupFile } from '../../host/fs.js';
import { parseLimits } from '../../host/io-max.js';
import type { Pod, QosClass } from '../../lib/objects.js';
import { capUsage, type IoUsage } from '../../lib/disk/usage.js';
import type { NodeSource } from '../../status/node-source.js';
import { KernelLines, type KernelLine } from '../kernel-lines.js';
import { originText } from '../sources.js';
import { deviceName, podName } from '../../status/lookups.js';
import { explainProtection, type PodProtection } from './protection.js';
import {
  annotationSteps,
  capSteps,
  claimSteps,
  demandSteps,
  originSteps,
  shareSteps,
  type Step,
} from './arithmetic.js';
import type { Observation, ObservedIo } from '../../status/pod-usage.js';
import { suggestForPod, type RequestSuggestion } from '../../status/suggestions.js';

export interface ExplainedSetting {
  kind: SettingKind;
  path: string;
  device: string;
  reason: string;
  wanted: string;
  /** What the kernel holds now; undefined when the file is missing. */
  actual: string | undefined;
  state: SettingState;
  problem: Problem | undefined;
}

/** One chain of reasoning, and the settings that it ends in. */
export interface Topic {
  title: string;
  steps: Step[];
  settings: ExplainedSetting[];
}

interface SettingsExplanation {
  pod: string;
  uid: string;
  qosClass: QosClass;
  cgroup: string;
  mode: Mode | undefined;
  source: string;
  annotations: Step[];
  protection: PodProtection[];
  topics: Topic[];
  /** Each field that an annotation sets, with the object that it came from and those that it overrode. */
  fields: (FieldOrigin & { device: string })[];
  /** Lines that bear on the pod, and that no topic accounts for. */
  otherLines: KernelLine[];
  findings: Omit<Finding, 'object' | 'podUid'>[];
}

interface UsageExplanation {
  observed: (ObservedIo & {
    device: string;
    deviceName: string;
    capFraction: number | undefined;
    containers: (IoUsage & { name: string })[];
  })[];
  pressure: number | undefined;
  suggestions: RequestSuggestion[];
}

export type Explanation = SettingsExplanation & UsageExplanation;

function explainOutcome({ fs }: NodeSource, { setting, state, problem }: Outcome): ExplainedSetting {
  const { kind, file, device, reason, value } = setting;
  const path = controlPath(setting);
  const text = value === '' ? undefined : fs.read(path);
  return {
    kind,
    path,
    device,
    reason,
    wanted: value,
    actual: text === undefined ? undefined : controlValue(file, text, device),
    state,
    problem,
  };
}

/** A topic of one sentence. */
const remark = (title: string, label: string, text: string): Topic => ({
  title,
  steps: [{ label, text }],
  settings: [],
});

function plannedTopics(
  node: NodeSource,
  config: Config,
  observed: ObservedPod,
  pod: Pod,
  planned: PlannedPod,
): Topic[] {
  const { report } = node;
  // A weight means nothing without its disk's io.cost lines and its parents' weights, so those are the pod's too.
  const bearing = report.outcomes.filter(({ setting: { podUid, cgroup } }) =>
    podUid === undefined ? observed.cgroup.startsWith(`${cgroup}/`) : `${cgroup}/`.startsWith(`${observed.cgroup}/`),
  );
  const settings = (test: (setting: Outcome['setting']) => boolean): ExplainedSetting[] =>
    bearing.filter(({ setting }) => test(setting)).map((outcome) => explainOutcome(node, outcome));
  const weighted = bearing
    .filter(({ setting }) => setting.kind === 'weight' && setting.device !== '')
    .map(({ setting }) => setting.device);

  const ioMaxOn = (number: string): ExplainedSetting[] =>
    settings(({ kind, device }) => kind === 'cap' && device === number);
  const limitSteps = (number: string): Step[] =>
    planned.limits
      .filter(({ device }) => device === number)
      .flatMap(({ origins = [], held, reason }) => (held ? [{ label: 'limit', text: reason }] : originSteps(origins)));
  const caps = planned.caps.map((cap): Topic => ({
    title: `Root-disk cap on ${deviceName(report, cap.device)}`,
    steps: [...capSteps(config, pod, cap), ...limitSteps(cap.device)],
    settings: ioMaxOn(cap.device),
  }));
  const limited = bearing.filter(({ setting }) => setting.kind === 'cap').map(({ setting }) => setting.device);
  const limits = [...new Set(limited)]
    .filter((number) => number !== '' && !planned.caps.some(({ device }) => device === number))
    .map((number): Topic => ({
      title: `Limit on ${deviceName(report, number)}`,
      steps: limitSteps(number),
      settings: ioMaxOn(number),
    }));
  const isOfClaim = (reason: string, name: string): boolean => reason.endsWith(` of claim ${name}`);
  const claims = planned.claims.map((claim, index): Topic => ({
    title: `Claim ${claim.name}`,
    steps: claimSteps(report, claim, observed.volumes[index]?.claim.metadata.annotations),
    settings: settings(({ device, reason }) => device === '' && isOfClaim(reason, claim.name)),
  }));
  const demands = planned.demands.map((demand): Topic => ({
    title: `Asked of ${deviceName(report, demand.device)}`,
    steps: demandSteps(demand),
    settings: [],
  }));
  const weights = report.plan.disks.flatMap((disk): Topic[] => {
    const share = planned.shares.find(({ device }) => device === disk.device);
    if (!share && !weighted.includes(disk.device)) return [];
    const lines = settings(
      ({ kind, device }) => kind !== 'cap' && kind !== 'dirty-bound' && device === disk.device,
    ).sort((a, b) => b.path.split('/').length - a.path.split('/').length);
    const whyUnset = disk.governed
      ? `no weight is set: the governor shares ${disk.name} out through io.max, while pods contend for it`
      : `nothing is set, since no claim on ${disk.name} declares a need`;
    const idle = lines.length === 0 ? [{ label: 'kernel', text: whyUnset }] : [];
    return [
      {
        title: `Weight on ${disk.name}`,
        steps: [...(share ? shareSteps(config, disk, share) : []), ...idle],
        settings: lines,
      },
    ];
  });
  const unbacked = {
    title: 'Root-disk cap',
    steps: [],
    settings: settings(({ kind, device, reason }) => kind === 'cap' && device === '' && !reason.includes(' of claim ')),
  };
  const priority = { title: 'IO priority', steps: [], settings: settings(({ kind }) => kind === 'priority') };
  const dirty = { title: 'Bound on dirty pages', steps: [], settings: settings(({ kind }) => kind === 'dirty-bound') };
  const awaiting = isWhollyKnown(observed) ? [] : [remark('Not known yet', 'waiting', `for ${unknownText(observed)}`)];
  return [...caps, unbacked, ...awaiting, ...claims, ...limits, ...demands, ...weights, dirty, priority].filter(
    (topic) => topic.steps.length + topic.settings.length > 0,
  );
}

function fieldsOf({ limits, demands }: PlannedPod): SettingsExplanation['fields'] {
  return [
    ...limits.flatMap(({ device, origins = [] }) => origins.map((origin) => ({ device, ...origin }))),
    ...demands.flatMap(({ device, origins }) =>
      origins.filter(({ field }) => !field.startsWith('limit-')).map((origin) => ({ device, ...origin })),
    ),
  ];
}

function whyUnplanned({ config, snapshot }: NodeStatus, { pod }: ObservedPod): string {
  if (!config) return 'there is no config to go by, so what is in the kernel stays as it is';
  if (config.mode === 'off') return 'the mode is off';
  if (pod) return 'nothing can be enforced on this node';
  return snapshot.podsKnown
    ? 'the API server has no such pod on this node, so its cgroup is left alone'
    : "the pod's annotations and claims are not known without the agent or the API server";
}

export function explainSettings(node: NodeSource, observed: ObservedPod): SettingsExplanation {
  const { report } = node;
  const { config } = report;
  const { pod, uid, cgroup, qosClass } = observed;
  const planned = report.plan.pods.find((each) => each.uid === uid);
  const lines = new KernelLines(node);
  const unaccounted = lines
    .in(cgroup)
    .filter(({ file, owner, state }) => state === undefined && (file !== 'io.max' || owner === 'ioqos'));
  const devices = [...(planned?.caps.filter(({ rate }) => rate) ?? []), ...(planned?.shares ?? [])].map(
    ({ device }) => device,
  );
  const concerns = ({ podUid, device, object }: Finding): boolean => {
    if (podUid !== undefined) return podUid === uid;
    if (object)
      return planned?.declarers.some(({ kind, name }) => kind === object.kind && name === object.name) ?? false;
    return device === undefined || devices.includes(device);
  };
  return {
    pod: podName(observed),
    uid,
    qosClass,
    cgroup: CGROUP_ROOT + cgroup,
    mode: config?.mode,
    source: originText(node),
    annotations: annotationSteps(pod?.metadata.annotations).filter(({ text }) => !text.startsWith('kubernetes.io/')),
    protection: explainProtection(report, observed),
    topics:
      config && pod && planned
        ? plannedTopics(node, config, observed, pod, planned)
        : [remark('Nothing is planned', 'cause', whyUnplanned(report, observed))],
    fields: planned ? fieldsOf(planned) : [],
    otherLines: [...unaccounted, ...lines.otherLimits(observed)],
    findings: report.findings.filter(concerns).map(({ object: _object, podUid: _podUid, ...finding }) => finding),
  };
}

export function explainUsage(node: NodeSource, pod: ObservedPod, observation: Observation): UsageExplanation {
  const { report, fs } = node;
  const ioMax = fs.read(cgroupFile(pod.cgroup, 'io.max')) ?? '';
  return {
    observed: Object.entries(observation.devices).map(([device, usage]) => {
      const capFraction = capUsage(usage, parseLimits(controlValue('io.max', ioMax, device))) || undefined;
      return {
        device,
        deviceName: deviceName(report, device),
        ...usage,
        capFraction,
        containers: observation.containers?.[device] ?? [],
      };
    }),
    pressure: observation.pressure,
    suggestions: suggestForPod(node, pod, observation),
  };
}
