import { setTimeout as sleep } from 'node:timers/promises';
import { containersOf } from '../host/named-containers.js';
import { deliveredIo, type IoUsage } from '../lib/disk/usage.js';
import { takeSample, type Sample } from '../measure/sample.js';
import { cgroupWindow, lifetimeWindow, type CgroupWindow } from '../measure/window.js';
import type { ObservedPod } from '../plan/inventory.js';
import { podAgeSeconds } from './lookups.js';
import type { NodeSource } from './node-source.js';

export interface ObservedIo extends IoUsage {
  /** `sample`: watched just now. `lifetime`: the mean since the pod started. */
  over: 'sample' | 'lifetime';
  seconds: number;
}

export interface Observation {
  /** By device: the busier of the sample and the lifetime, since either alone can miss the pod's real load. */
  devices: Record<string, ObservedIo>;
  /** Each container's part of that IO, by device and then the busiest first. */
  containers?: Record<string, (IoUsage & { name: string })[]>;
  /** The share of recent time in which one of its tasks waited for IO. */
  pressure: number | undefined;
}

const loadOf = (usage: IoUsage | undefined): number => (usage ? deliveredIo(usage).iops : 0);

export async function observePod(
  { fs, origin, report }: NodeSource,
  pod: ObservedPod,
  sampleMs: number,
): Promise<Observation> {
  const containers = containersOf(fs, pod.cgroup, pod.pod);
  const own = pod.outsideCgroup ?? pod.cgroup;
  const cgroups = [own, ...containers.map(({ cgroup }) => cgroup)];
  const read = (): Sample['cgroups'] => takeSample(fs, { cgroups, pressure: true }).cgroups;
  const observation: Required<Omit<Observation, 'pressure'>> = { devices: {}, containers: {} };
  function keepBusier(over: ObservedIo['over'], windowOf: (cgroup: string) => CgroupWindow | undefined): void {
    const { usage: byDevice = {}, seconds = 0 } = windowOf(own) ?? {};
    for (const [device, usage] of Object.entries(byDevice)) {
      if (loadOf(usage) <= loadOf(observation.devices[device])) continue;
      observation.devices[device] = { ...usage, over, seconds };
      observation.containers[device] = containers
        .flatMap(({ name, cgroup }) => {
          const part = windowOf(cgroup)?.usage[device];
          return part ? [{ name, ...part }] : [];
        })
        .sort((a, b) => loadOf(b) - loadOf(a));
    }
  }

  const first = read();
  const ageSeconds = podAgeSeconds(report, pod);
  keepBusier('lifetime', (cgroup) => {
    const counters = first.get(cgroup);
    return counters && ageSeconds >= 1 ? lifetimeWindow(counters, ageSeconds) : undefined;
  });
  const last = origin !== 'snapshot' && sampleMs > 0 ? await sleep(sampleMs).then(read) : first;
  keepBusier('sample', (cgroup) => cgroupWindow(first.get(cgroup), last.get(cgroup)));
  return { ...observation, pressure: last.get(own)?.pressure?.some?.recentFraction };
}
