import type { Outcome } from '../../apply/outcome.js';
import { NODE_PARTY, UNIT_PREFIX, type Brake, type Contention, type DiskProtection } from '../../control/model.js';
import { deviceStack } from '../../host/block-devices.js';
import { UNSET } from '../../host/control-files.js';
import { hasGovernorMark, parseLimits } from '../../host/io-max.js';
import { isZeroIo, type IoRate } from '../../lib/disk/io.js';
import type { IoUsage } from '../../lib/disk/usage.js';
import type { NodeStatus } from '../node-status.js';

/* The governor's report, checked against what it does not see: the kernel's lines, and other tools' limits. */

/** A pod that takes this much of a disk fills it. */
const HOG_FRACTION = 0.5;

/** A line of the governor's cannot say `max`, and has figures from these up in its place. */
const NO_LIMIT: IoRate = { iops: 10_000_000, throughputBytes: 10 ** 12 };

/** An io.max line as it is shown. No limit is Infinity. */
export function limitsMeant(value: string): IoUsage {
  const { read, write } = parseLimits(value);
  const meant = ({ iops, throughputBytes }: IoRate): IoRate => ({
    iops: iops < NO_LIMIT.iops ? iops : Infinity,
    throughputBytes: throughputBytes < NO_LIMIT.throughputBytes ? throughputBytes : Infinity,
  });
  return hasGovernorMark(value) ? { read: meant(read), write: meant(write) } : { read, write };
}

/** Whether a line on `device`, which may be a logical volume, limits IO to `disk`. */
export function leadsTo(
  { snapshot: { devices } }: Pick<NodeStatus, 'snapshot'>,
  device: string,
  disk: string,
): boolean {
  const tops = devices.filter(({ number }) => number === device);
  return device === disk || deviceStack(devices, tops).some(({ number }) => number === disk);
}

/** `party` is a pod's UID, or a unit that may be braked. */
export function ioMaxOutcomes(status: NodeStatus, party: string, disk: string): Outcome[] {
  return status.outcomes.filter(
    ({ setting: { file, device, ...setting } }) =>
      (setting.podUid ?? `${UNIT_PREFIX}${setting.unit}`) === party &&
      file === 'io.max' &&
      (device === '' || leadsTo(status, device, disk)),
  );
}

/** A brake is merged with the pod's caps and limits, and may have been refused. */
function asInKernel(status: NodeStatus, disk: string, brake: Brake): Brake[] {
  const lines = ioMaxOutcomes(status, brake.podUid, disk);
  if (lines.length === 0) return [brake];
  const { actual = UNSET['io.max'] } = lines.find((line) => !line.problem && line.actual !== undefined) ?? {};
  return actual === UNSET['io.max'] ? [] : [{ ...brake, limit: limitsMeant(actual) }];
}

function reviewContention(status: NodeStatus, disk: DiskProtection): Contention | undefined {
  const { contention, parties, device } = disk;
  if (!contention) return undefined;
  function isIdle(id: string): boolean {
    const { usage, suffering } = parties.find((party) => party.id === id) ?? {};
    if (id === NODE_PARTY || parties.length === 0 || suffering) return false;
    return !usage || (isZeroIo(usage.read) && isZeroIo(usage.write));
  }
  const isLimited = (id: string): boolean =>
    status.atLimits?.some((each) => each.podUid === id && each.device === device) ?? false;
  const victims = contention.victims.filter((id) => !isIdle(id) && !isLimited(id));
  if (contention.response !== 'slow-disk') return { ...contention, victims };
  if (victims.length === 0 && contention.victims.length > 0) return undefined;
  // A brake that another tool's line kept out did not help, but that says nothing of the disk.
  const hogs = parties
    .filter(({ id, usedFraction }) => usedFraction >= HOG_FRACTION && !victims.includes(id))
    .filter(({ id }) => ioMaxOutcomes(status, id, device).some(({ problem }) => problem?.code === 'conflict'))
    .map(({ id }) => id);
  return { ...contention, victims, ...(hogs.length > 0 && { hogs, response: 'hog-exempt' }) };
}

/** What every view, finding and metric shows of protection. */
export function reviewProtection(
  status: NodeStatus,
  disks: readonly DiskProtection[] = status.protection,
): DiskProtection[] {
  return disks.map((disk) => ({
    ...disk,
    contention: reviewContention(status, disk),
    brakes:
      disk.mode === 'enforce' ? disk.brakes.flatMap((each) => asInKernel(status, disk.device, each)) : disk.brakes,
  }));
}
