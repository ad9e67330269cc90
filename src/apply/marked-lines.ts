import { hasBoundMark } from '../host/bdi.js';
import { readControlValues, UNSET } from '../host/control-files.js';
import type { HostFs } from '../host/fs.js';
import { hasGovernorMark, isLoan } from '../host/io-max.js';
import type { Brakes, GovernedLimit } from '../plan/context.js';
import type { Inventory } from '../plan/inventory.js';
import { NO_CAP } from '../plan/protection.js';
import type { Journal, JournalEntry } from '../state/journal.js';
import { readLine } from './compare.js';

/** Takes the brakes and lent caps that the last agent left into the journal. Gives the loans, which are to go on. */
export function adoptStaleBrakes(fs: HostFs, { pods, units, devices }: Inventory, journal: Journal): Brakes {
  const loans = new Map<string, GovernedLimit[]>();
  // The config may no longer name a unit that was braked.
  const recordedUnits = journal.entries().filter(({ file, podUid }) => file === 'io.max' && podUid === undefined);
  const owners: Pick<JournalEntry, 'cgroup' | 'podUid' | 'podName'>[] = [
    ...pods.map(({ cgroup, uid: podUid, name: podName }) => ({ cgroup, podUid, podName })),
    ...units,
    ...recordedUnits,
  ];
  for (const { cgroup, podUid, podName } of owners) {
    const lines = readControlValues(fs, cgroup, 'io.max');
    for (const [device, value] of Object.entries(lines).filter(([, value]) => hasGovernorMark(value))) {
      const line = { cgroup, file: 'io.max', device } as const;
      const diskId = devices.find(({ number }) => number === device)?.id ?? '';
      const unrecorded = { ...line, diskId, before: UNSET['io.max'], written: [UNSET['io.max']], podUid, podName };
      const recorded = journal.get(line);
      journal.put({ ...(recorded?.diskId === diskId ? recorded : unrecorded), braked: [value] });
      if (podUid && isLoan(value)) loans.set(podUid, [...(loans.get(podUid) ?? []), { device, lentCap: NO_CAP }]);
    }
  }
  return loans;
}

/** The same for the dirty bound of a flood that a killed agent saw. */
export function adoptStaleBounds(fs: HostFs, { devices }: Inventory, journal: Journal): void {
  for (const { number: device, id: diskId } of devices) {
    const [ratio, strict] = [
      { cgroup: '', file: 'max_ratio_fine', device },
      { cgroup: '', file: 'strict_limit', device },
    ] as const;
    const isRecorded = journal.get(ratio) !== undefined;
    const value = isRecorded || journal.hasKnownGap ? readLine(fs, ratio) : undefined;
    if (value === undefined || !hasBoundMark(value)) continue;
    const before = UNSET[ratio.file];
    journal.put({ ...ratio, diskId, before, written: [before], braked: [value] });
    if (!isRecorded) journal.put({ ...strict, diskId, before: UNSET[strict.file], written: ['1'] });
  }
}
