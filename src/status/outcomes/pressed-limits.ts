import { NODE_PARTY, UNIT_PREFIX, type DiskProtection } from '../../control/model.js';
import { containerCgroups } from '../../host/cgroups.js';
import { readControlValues } from '../../host/control-files.js';
import type { HostFs } from '../../host/fs.js';
import { parseLimits } from '../../host/io-max.js';
import { addUsage, capUsage } from '../../lib/disk/usage.js';
import { NO_USAGE } from '../../measure/window.js';
import type { NodeStatus, PodOnDisk } from '../node-status.js';
import { leadsTo } from './review.js';

/** A few seconds' mean of IO that is released in slices falls a little short of the limit. */
const PRESSED_FRACTION = 0.8;

const lineageOf = (cgroup: string): string[] =>
  cgroup
    .split('/')
    .map((_, index, parts) => parts.slice(0, index + 1).join('/'))
    .slice(1);

/** The victims of a slow disk that really wait on an io.max above, on or inside their pod, whoever wrote it. */
export function findPressedLimits(fs: HostFs, status: NodeStatus, disks: readonly DiskProtection[]): PodOnDisk[] {
  const cgroupOf = (id: string): string | undefined =>
    id === NODE_PARTY || id.startsWith(UNIT_PREFIX)
      ? undefined
      : status.snapshot.pods.find(({ uid }) => uid === id)?.cgroup;
  return disks.flatMap(({ contention, parties, device }) => {
    function isPressed(cgroup: string): boolean {
      const lines = Object.entries(readControlValues(fs, cgroup, 'io.max')).filter(([on]) =>
        leadsTo(status, on, device),
      );
      if (lines.length === 0) return false;
      const isUnder = (pod: string | undefined): boolean =>
        pod !== undefined && (lineageOf(pod).includes(cgroup) || cgroup.startsWith(`${pod}/`));
      const usage = parties.reduce(
        (sum, each) => (isUnder(cgroupOf(each.id)) ? addUsage(sum, each.usage) : sum),
        NO_USAGE,
      );
      return lines.some(([, value]) => capUsage(usage, parseLimits(value)) >= PRESSED_FRACTION);
    }
    return (contention?.response === 'slow-disk' ? contention.victims : []).flatMap((podUid) => {
      const cgroup = cgroupOf(podUid);
      return cgroup && [...lineageOf(cgroup), ...containerCgroups(fs, cgroup)].some(isPressed)
        ? [{ podUid, device }]
        : [];
    });
  });
}
