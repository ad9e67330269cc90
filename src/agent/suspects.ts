import { containerCgroups } from '../host/cgroups.js';
import { controlValues, isCostEnabled, UNSET, type ControlFile } from '../host/control-files.js';
import { cgroupFile, type HostFs } from '../host/fs.js';
import type { LineAddress } from '../state/journal.js';
import type { NodeSnapshot } from './model.js';

export interface SuspectLine extends LineAddress {
  value: string;
}

/** Every line in force in a place where ioqos writes. Without the journal, nothing says whose they are. */
export function suspectLines(fs: HostFs, { trees, pods }: NodeSnapshot): SuspectLine[] {
  const weights: ControlFile[] = ['io.weight', 'io.bfq.weight'];
  const groups = new Set(trees.flatMap(({ cgroup, slices }) => [cgroup.split('/', 2).join('/'), ...Object.values(slices)]));
  const places: [string, ControlFile[]][] = [
    ['', ['io.cost.qos']],
    ...[...groups].map((cgroup): [string, ControlFile[]] => [cgroup, weights]),
    ...pods.map(({ cgroup }): [string, ControlFile[]] => [cgroup, ['io.max', ...weights]]),
    ...pods.flatMap(({ cgroup }) => containerCgroups(fs, cgroup)).map((cgroup): [string, ControlFile[]] => [cgroup, ['io.prio.class']]),
  ];
  return places.flatMap(([cgroup, files]) =>
    files.flatMap((file) =>
      Object.entries(controlValues(file, fs.read(cgroupFile(cgroup, file)) ?? ''))
        .filter(([, value]) => (file === 'io.cost.qos' ? isCostEnabled(value) : value !== '' && value !== UNSET[file]))
        .map(([device, value]) => ({ cgroup, file, device, value })),
    ),
  );
}
