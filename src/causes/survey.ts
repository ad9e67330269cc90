import { NODE_PARTY, UNIT_PREFIX, type DiskProtection } from '../control/model.js';
import { readArraySync } from '../host/array-sync.js';
import { deviceStack, type BlockDevice } from '../host/block-devices.js';
import type { HostFs } from '../host/fs.js';
import { readNodeDirtyBytes } from '../host/meminfo.js';
import { readPageCache, type PageCache } from '../host/page-cache.js';
import { serviceCgroups, serviceName } from '../host/service-cgroups.js';
import { NO_IO } from '../lib/disk/io.js';
import type { Pod } from '../lib/objects.js';
import { pageCacheWindow } from '../measure/page-cache-window.js';
import { takeSample, type MonotonicClock, type Sample } from '../measure/sample.js';
import { cgroupWindow, diskWindow, NO_USAGE } from '../measure/window.js';
import { deviceLabel } from '../plan/context.js';
import { partyIdOf, type Planning } from '../plan/parties.js';
import type { DiskEvidence, Suspect } from './evidence.js';
import { BACKLOG } from './judge.js';
import type { LogWatch } from './log-watch.js';

/* Reads what the judge needs, and makes evidence of a few such readings. */

const WAITING_FRACTION = 0.25;

type Member = Pick<Suspect, 'name' | 'isPod' | 'party'> & { cgroup: string; podUid?: string };

export interface Survey {
  members: Member[];
  sample: Sample;
  pageCaches: Map<string, PageCache>;
}

/** A hog that is a pod says where to look. For anything else the whole node is read. */
export const blamesPodsOnly = ({ contention }: DiskProtection): boolean =>
  contention?.hogs.length !== 0 && !contention?.hogs.some((id) => id === NODE_PARTY || id.startsWith(UNIT_PREFIX));

function membersOf(fs: HostFs, { inventory, config }: Planning, troubled: readonly DiskProtection[]): Member[] {
  const hogs = troubled.flatMap(({ contention }) => contention?.hogs ?? []);
  const pods = inventory.pods.map((pod): Member => {
    return {
      name: pod.name ?? pod.uid,
      isPod: true,
      party: partyIdOf(pod, config),
      cgroup: pod.cgroup,
      podUid: pod.uid,
    };
  });
  if (troubled.every(blamesPodsOnly)) return pods.filter(({ party }) => hogs.includes(party));
  const known = [...hogs, ...troubled.flatMap(({ parties }) => parties.map(({ id }) => id))];
  const services = serviceCgroups(fs, inventory.trees).map((cgroup): Member => {
    const party = cgroup
      .split('/')
      .map((name) => UNIT_PREFIX + name)
      .find((id) => known.includes(id));
    return { name: serviceName(cgroup), isPod: false, party: party ?? NODE_PARTY, cgroup };
  });
  return [...pods, ...services];
}

export function takeSurvey(
  fs: HostFs,
  planning: Planning,
  troubled: readonly DiskProtection[],
  { previous, clock }: { previous: Survey | undefined; clock: MonotonicClock },
): Survey {
  const members = membersOf(fs, planning, troubled);
  const disks = planning.inventory.devices.filter(({ number }) => troubled.some(({ device }) => device === number));
  const cgroups = members.map(({ cgroup }) => cgroup);
  const sample = takeSample(fs, {
    disks,
    cgroups,
    pressure: !troubled.every(blamesPodsOnly),
    previous: previous?.sample,
    clock,
  });
  const pageCaches = new Map<string, PageCache>();
  const mayBeFlush =
    troubled.some(({ contention }) => contention?.hogs.length === 0) && readNodeDirtyBytes(fs) >= BACKLOG.bytes;
  for (const { cgroup, party } of members) {
    const [before, now] = [previous?.sample.cgroups.get(cgroup), sample.cgroups.get(cgroup)];
    // memory.stat is dear, so it is read only for a cgroup that has done IO, is part of a hog, or may be flushing unseen.
    const matters = before ? before.text !== now?.text : troubled.some((each) => each.contention?.hogs.includes(party));
    const pageCache = matters || mayBeFlush ? readPageCache(fs, cgroup) : undefined;
    if (pageCache) pageCaches.set(cgroup, pageCache);
  }
  return { members, sample, pageCaches };
}

/** The kubelet reports no pull as such. Its containers wait with one of these reasons meanwhile. */
function imagesAwaited({ status, metadata }: Pod): string[] {
  const [inits, mains] = [status?.initContainerStatuses ?? [], status?.containerStatuses ?? []];
  if (metadata.deletionTimestamp || (inits.some(({ state }) => state?.running) && status?.phase === 'Pending'))
    return [];
  return [...inits, ...mains].flatMap(({ image, state }) =>
    image && ['ContainerCreating', 'PodInitializing'].includes(state?.waiting?.reason ?? '') ? [image] : [],
  );
}

/** The arrays whose IO passes through `device`. */
export function arraysOver(devices: readonly BlockDevice[], device: string): BlockDevice[] {
  return devices.filter(
    (array) => array.name.startsWith('md') && deviceStack(devices, [array]).some(({ number }) => number === device),
  );
}

export interface Sources {
  fs: HostFs;
  planning: Planning;
  /** The oldest first. */
  surveys: readonly Survey[];
  logs: Pick<LogWatch, 'state' | 'growth'>;
}

function suspectsOn(device: string, { planning, surveys, logs }: Sources): Suspect[] {
  const now = surveys.at(-1);
  const otherDisks = planning.plan.disks.filter((disk) => disk.device !== device);
  return (now?.members ?? []).flatMap(({ cgroup, podUid, ...member }): Suspect[] => {
    const counters = now?.sample.cgroups.get(cgroup);
    const first = surveys.find(({ sample }) => sample.cgroups.get(cgroup)?.inode === counters?.inode);
    const window = cgroupWindow(first?.sample.cgroups.get(cgroup), counters);
    if (!window) return [];
    const row = counters?.stat[device];
    const hasBareRow = row !== undefined && row.discards === undefined;
    const cached = surveys.filter(({ pageCaches }) => pageCaches.has(cgroup));
    const [then, latest] = [cached[0], cached.at(-1)];
    const [before, after] = [then?.pageCaches.get(cgroup), latest?.pageCaches.get(cgroup)];
    const seconds = ((latest?.sample.atMs ?? 0) - (then?.sample.atMs ?? 0)) / 1000;
    return [
      {
        ...member,
        usage: window.usage[device] ?? NO_USAGE,
        discards: window.discards[device] ?? NO_IO,
        waitsUnseen: hasBareRow && (window.stalledFraction ?? 0) >= WAITING_FRACTION,
        elsewhere: Object.fromEntries(otherDisks.map((disk) => [disk.name, window.usage[disk.device] ?? NO_USAGE])),
        pageCache: before && after && pageCacheWindow(before, after, seconds),
        logBytesPerSecond: podUid === undefined ? undefined : logs.growth?.get(podUid),
      },
    ];
  });
}

/** Undefined until the disk is in two surveys. */
export function evidenceOn(disk: DiskProtection, sources: Sources): DiskEvidence | undefined {
  const { device, name, learned, contention, sharesCeilingWith = [] } = disk;
  const { inventory, plan } = sources.planning;
  const samples = sources.surveys.flatMap(({ sample }) => sample.disks.get(device) ?? []);
  const window = diskWindow(samples[0], samples.at(-1));
  const planned = plan.disks.find((each) => each.device === device);
  if (!window || !planned) return undefined;
  const { usage, latencyMs, discards, discardLatencyMs = 0, queueDepth } = window;
  return {
    name,
    usage,
    latencyMs,
    discards,
    discardDepth: (discards.iops * discardLatencyMs) / 1000,
    queueDepth,
    unloadedLatencyMs: learned.unloadedLatencyMs,
    capacity: learned.capacity ?? planned.capacity,
    isCapacityLearned: learned.capacity !== undefined,
    sharesCeilingWith: inventory.devices
      .filter(({ number }) => sharesCeilingWith.includes(number))
      .map((other) => plan.disks.find((each) => each.device === other.number)?.name ?? deviceLabel(other)),
    arrays: arraysOver(inventory.devices, device).flatMap((array) => readArraySync(sources.fs, array.name) ?? []),
    suspects: suspectsOn(device, sources),
    victims: contention?.victims ?? [],
    pulling: inventory.pods.flatMap(({ pod, name: podName, uid }) => {
      const images = pod ? imagesAwaited(pod) : [];
      return images.length > 0 ? [{ pod: podName ?? uid, images }] : [];
    }),
    logs: sources.logs.state,
  };
}
