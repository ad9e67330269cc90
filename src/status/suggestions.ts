import { withoutPod } from '../account/parties.js';
import { storedAccount } from '../account/stored.js';
import { usualUse, type UsualUse } from '../account/usual-use.js';
import { workloadId, workloadOf, type Workload } from '../account/workload.js';
import { ioFraction, NO_IO, scaleIo } from '../lib/disk/io.js';
import { MAX_RESERVED_FRACTION } from '../lib/sharing/shares.js';
import { suggestRequest, SUGGESTION_HEADROOM, type Suggestion } from '../lib/diagnosis/suggestion.js';
import { addUsage, deliveredIo, type IoUsage } from '../lib/disk/usage.js';
import type { ObservedPod, ObservedVolume } from '../plan/inventory.js';
import type { PlannedDisk } from '../plan/model.js';
import { NO_ACCOUNT, type Account } from '../state/account.js';
import type { NodeSource } from './node-source.js';
import type { Observation } from './pod-usage.js';

export interface RequestSuggestion extends Suggestion {
  /** Given when it is for a claim, because that claim has a request, which would overrule the pod's. */
  claim: string | undefined;
  workload: string;
  disk: string;
  /** The pod's other claims on the same device, whose IO the kernel does not tell apart. */
  includes: string[];
  /** Undefined when the account has too little, and the IO that was just observed must do. */
  history: Omit<UsualUse, 'usage' | 'wasHeldBack'> | undefined;
  /** The pod is kept waiting for IO, so it needs at least this much, and perhaps far more. */
  lowerBound: boolean;
  /** It was cut to what the disk has left to reserve. */
  isCutToFit: boolean;
  /** Undefined when it would cut the request of a pod that is being held back. */
  command: string | undefined;
}

/** A pod that waits this much would probably do more IO if it could. */
const HELD_BACK_PRESSURE = 0.5;
const REQUEST_KEY = /^ioqos\/(request-|class$)|\/disk_/;

const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

function annotate(namespace: string, object: string, annotations: Record<string, string>): string[] {
  return [
    'annotate',
    '--overwrite',
    '-n',
    namespace,
    object,
    ...Object.entries(annotations).map((pair) => pair.join('=')),
  ];
}

/** A Job's template cannot be changed, so its pod is annotated, as a bare one is. */
function patchOwner({ kind, namespace, name }: Workload, pod: string, annotations: Record<string, string>): string[] {
  if (kind === 'pod' || kind === 'job') return annotate(namespace, `pod/${pod}`, annotations);
  const spec = { template: { metadata: { annotations } } };
  const patch = { spec: kind === 'cronjob' ? { jobTemplate: { spec } } : spec };
  return ['patch', '-n', namespace, `${kind}/${name}`, '--type=merge', '-p', JSON.stringify(patch)];
}

function accountOf({ origin, state, report }: NodeSource, workload: string): Account {
  if (origin === 'snapshot') return NO_ACCOUNT;
  const select = ({ uses, losses }: Account): Account => ({
    ...NO_ACCOUNT,
    uses: uses.filter((use) => use.workload === workload),
    losses: losses.filter(({ id }) => withoutPod(id) === workload),
  });
  return storedAccount(state, { window: { from: 0, to: Infinity }, currentHour: report.currentHour, select }).account;
}

/** Where one request would go, and the devices whose counters tell its IO. */
interface Place {
  disk: PlannedDisk;
  devices: readonly string[];
  claims: string[];
  /** Nothing else of the pod is on the disk, so the account, which goes by disk, is of this place. */
  isWholeDisk: boolean;
}

function placesOn(disk: PlannedDisk, volumes: readonly ObservedVolume[]): Place[] {
  const here = volumes.filter(({ backing }) => backing?.disks.includes(disk.device));
  const asks = ({ claim }: ObservedVolume): boolean =>
    Object.keys(claim.metadata.annotations ?? {}).some((key) => REQUEST_KEY.test(key));
  if (!here.some(asks)) return [{ disk, devices: [disk.device], claims: [], isWholeDisk: true }];
  // A logical volume has counters of its own. One that spans several disks is told of once.
  const tops = new Set(
    here.filter(({ backing }) => backing?.disks[0] === disk.device).map(({ backing }) => backing?.top.join()),
  );
  return [...tops].map((top) => {
    const group = here
      .filter(({ backing }) => backing?.top.join() === top)
      .sort((a, b) => Number(asks(b)) - Number(asks(a)));
    const { top: devices = [], disks = [] } = group[0]?.backing ?? {};
    return {
      disk,
      devices,
      claims: group.map(({ claim }) => claim.metadata.name ?? ''),
      isWholeDisk: tops.size === 1 && disks.length === 1,
    };
  });
}

/** A request for the pod's owner, by its busiest disk, and one for each claim that would overrule that. */
export function suggestForPod(
  node: NodeSource,
  { uid, pod, volumes }: ObservedPod,
  { devices, pressure = 0 }: Observation,
): RequestSuggestion[] {
  if (!pod) return [];
  const { plan, config } = node.report;
  const owner = workloadOf(pod);
  const workload = workloadId(owner);
  const account = accountOf(node, workload);

  function suggestAt({
    disk,
    claims: [claim, ...includes],
    ...place
  }: Place): { load: number; suggestion: RequestSuggestion }[] {
    const usual = place.isWholeDisk ? usualUse(account, workload, disk.name) : undefined;
    const observed: IoUsage[] = place.devices.flatMap((device) => devices[device] ?? []);
    const usage = usual?.usage ?? (observed.length > 0 ? observed.reduce(addUsage) : undefined);
    if (!usage) return [];
    const need = scaleIo(deliveredIo(usage, disk.readWriteRatio), SUGGESTION_HEADROOM);
    const asked =
      plan.pods.find((each) => each.uid === uid)?.shares.find(({ device }) => device === disk.device)?.request ?? NO_IO;
    // Rounding up adds at most a tenth. On a disk that is only estimated nothing is reserved, so anything fits.
    const room = (MAX_RESERVED_FRACTION - disk.subscription + ioFraction(asked, disk.capacity)) / 1.1;
    const fit = disk.source === 'estimate' || room <= 0 ? 1 : Math.min(1, room / ioFraction(need, disk.capacity));
    const request = suggestRequest(
      { read: scaleIo(usage.read, fit), write: scaleIo(usage.write, fit) },
      config?.volumes,
    );
    if (!request) return [];

    const lowerBound = pressure >= HELD_BACK_PRESSURE || (usual?.wasHeldBack ?? false);
    const words =
      claim === undefined
        ? patchOwner(owner, pod?.metadata.name ?? '', request.annotations)
        : annotate(owner.namespace, `pvc/${claim}`, request.annotations);
    const command = lowerBound && need.iops < asked.iops ? undefined : ['kubectl', ...words].map(shellWord).join(' ');
    const history = usual && {
      median: usual.median,
      p95: usual.p95,
      peak: usual.peak,
      historySeconds: usual.historySeconds,
      busySeconds: usual.busySeconds,
    };
    const suggestion = {
      claim,
      workload,
      disk: disk.name,
      includes,
      ...request,
      history,
      lowerBound,
      isCutToFit: fit < 1,
      command,
    };
    return [{ load: need.iops, suggestion }];
  }

  const all = plan.disks
    .flatMap((disk) => placesOn(disk, volumes).flatMap(suggestAt))
    .sort((a, b) => b.load - a.load)
    .map(({ suggestion }) => suggestion);
  const forOwner = all.find(({ claim }) => claim === undefined);
  return all.filter((suggestion) => suggestion.claim !== undefined || suggestion === forOwner);
}
