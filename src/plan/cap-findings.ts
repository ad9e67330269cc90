import type { Finding, Problem } from '../base/findings.js';
import type { RootFolder } from '../host/root-folders.js';
import { ioFraction, type IoRate } from '../lib/disk/io.js';
import { CRITICAL_PRIORITY } from '../lib/kubelet/pod-priority.js';
import { formatBytes } from '../lib/quantity.js';
import { WORKABLE_CAP } from '../lib/sharing/root-cap.js';
import type { CappedDevice, PodCaps } from './cap-model.js';
import type { KnownPod, PlanContext } from './context.js';
import type { PlannedCap } from './model.js';

/** The provisioner mounts it, as other volume drivers do, and it holds no pod's data. */
const LVM_CONFIG = '/etc/lvm';

const rateText = ({ iops, throughputBytes }: IoRate): string =>
  `${Math.round(iops)} IOPS and ${formatBytes(throughputBytes)}/s`;

/** Why a folder can take no cap. */
export function unbacked({ path, backing }: RootFolder): Problem {
  if (backing.unidentified !== undefined) {
    return {
      code: 'unknown-device',
      cause: `${path} is on ${backing.unidentified}, and the kernel does not say which disk that name stands for`,
      remedy: "give that disk's own path, such as /dev/sda, in rootDisk.paths",
    };
  }
  return {
    code: 'no-block-device',
    cause: `${path} is on ${backing.fsType}, which has no block device that a cap could be set on`,
    remedy: 'move it to ext4, xfs or btrfs; if it is a link to such a disk, give the real folders in rootDisk.paths',
  };
}

function criticalPodFinding({ observed, pod }: KnownPod): Finding {
  return {
    severity: 'warning',
    code: 'critical-pod-capped',
    cause: `${observed.name} has a critical priority and is capped like any other pod`,
    remedy: `if the node depends on it, add {match: ${pod.metadata.namespace}, exempt: true} to namespaces`,
    podUid: observed.uid,
  };
}

function aboveCapacityFindings({ number, label, capacity, estimated }: CappedDevice, caps: PlannedCap[]): Finding[] {
  // A lent cap is meant to let one pod fill an idle disk.
  const tooHigh = caps.filter(
    ({ device, rate, startupEndMs, lendable }) =>
      device === number && rate && !startupEndMs && !lendable && ioFraction(rate, capacity) > 1,
  );
  const example = (tooHigh.findLast(({ tier }) => tier.tier === 'default') ?? tooHigh[0])?.rate;
  if (!example) return [];
  const whose = `${label}'s ${estimated ? 'estimated ' : ''}capacity`;
  const orMeasure = estimated ? ', or measure the disk with "ioqos calibrate"' : '';
  return [
    {
      severity: 'warning',
      code: 'cap-above-capacity',
      cause: `a cap of ${rateText(example)} is above ${whose} of ${rateText(capacity)}, so one pod can still fill it`,
      remedy: `lower rootDisk.default or rootDisk.heavy.factor${orMeasure}`,
      device: number,
    },
  ];
}

function writebackFindings({ inventory, config }: PlanContext): Finding[] {
  return (config.rootDisk.enabled ? inventory.rootFolders : [])
    .filter(({ backing }) => backing.top.length > 0 && !backing.chargesWriteback)
    .map(({ path, backing }) => ({
      severity: 'warning',
      code: 'buffered-writes-escape',
      cause:
        `${path} is on ${backing.fsType} mounted so that buffered writes are not charged to pods; ` +
        'only reads and direct writes are capped',
      remedy: 'use ext4 without data=journal, xfs or btrfs',
      device: backing.top[0],
    }));
}

function tooLowFindings({ number, label }: CappedDevice, caps: PlannedCap[]): Finding[] {
  const hangs = (rate: IoRate): boolean =>
    rate.iops < WORKABLE_CAP.iops || rate.throughputBytes < WORKABLE_CAP.throughputBytes;
  const example = caps.find(({ device, rate }) => device === number && rate && hangs(rate))?.rate;
  if (!example) return [];
  const cause = `a cap of ${rateText(example)} on ${label} is so low that pods would hang`;
  const remedy = `raise rootDisk.default to at least ${rateText(WORKABLE_CAP)}`;
  return [{ severity: 'warning', code: 'cap-too-low', cause, remedy, device: number }];
}

function guessFindings({ inventory, config }: PlanContext): Finding[] {
  return (config.rootDisk.enabled ? inventory.rootFolders : [])
    .filter(({ guessed }) => guessed)
    .map(({ role, path }) => ({
      severity: 'warning',
      code: 'folder-guessed',
      cause: `no mount shows the ${role}'s folder, so ${path} is a guess, and caps may miss its disk`,
      remedy: "give the kubelet's and the runtime's folders in rootDisk.paths",
    }));
}

/** A storage daemon that ioqos does not know looks like this. A pod can make itself look so, and so gains nothing by it. */
function hostPathFindings({ observed, pod }: KnownPod, caps: readonly PlannedCap[]): Finding[] {
  const capped = observed.hostPaths.find(
    ({ path, writable, stack }) =>
      writable && path !== LVM_CONFIG && caps.some(({ device, rate }) => rate && stack.includes(device)),
  );
  if (!capped) return [];
  const cause = `${observed.name} may write to the hostPath ${capped.path}, and its root-disk cap covers that too`;
  const exemption = `{match: ${pod.metadata.namespace}, exempt: true}`;
  const remedy = `if it stores other pods' data there, add ${exemption} to namespaces; if it only reads, mount it readOnly`;
  return [{ severity: 'warning', code: 'host-path-capped', cause, remedy, podUid: observed.uid }];
}

/** `pods` is in the order of `context.pods`. */
export function capFindings(
  context: PlanContext,
  targets: readonly CappedDevice[],
  pods: readonly PodCaps[],
): Finding[] {
  const critical = context.pods.filter(
    ({ pod }, index) => (pod.spec?.priority ?? 0) >= CRITICAL_PRIORITY && pods[index]?.limits.length,
  );
  const caps = pods.flatMap((pod) => pod.caps);
  return [
    ...critical.map(criticalPodFinding),
    ...context.pods.flatMap((known, index) => hostPathFindings(known, pods[index]?.caps ?? [])),
    ...targets.flatMap((target) => [...aboveCapacityFindings(target, caps), ...tooLowFindings(target, caps)]),
    ...writebackFindings(context),
    ...guessFindings(context),
  ];
}
