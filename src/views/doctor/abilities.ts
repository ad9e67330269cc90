import type { Problem } from '../../base/findings.js';
import type { PlannedDisk } from '../../plan/model.js';
import type { NodeStatus } from '../../status/node-status.js';
import { costObstacle } from '../../plan/cost.js';
import { hostProblem } from '../../plan/host-support.js';
import { missingFile } from '../../apply/refusals.js';
import type { BlockDevice } from '../../host/block-devices.js';
import { activeTree } from '../../host/signals.js';
import type { ControlFile } from '../../host/control-files.js';
import { cgroupFile, type HostFs } from '../../host/fs.js';
import { offersIoToVolumes } from '../../lib/disk/capacity.js';
import { percent } from '../../base/format.js';

/** Whether one kind of control can work on a disk, whether or not anything asks for it. */
export interface Ability {
  can: boolean;
  /** How it works here, or why it cannot. */
  detail: string;
  remedy?: string;
}

export type Abilities = Record<'caps' | 'weights' | 'reservations' | 'priority', Ability>;

const cannot = ({ cause, remedy }: Omit<Problem, 'code'>): Ability => ({ can: false, detail: cause, remedy });
const CALIBRATE = 'run "ioqos calibrate" on a folder of this disk, or give it a capacity and a costModel in the config';

const UNCOUNTED = ['no-disk-counters', 'counters-still'];
const NO_COUNTERS = { cause: 'the disk keeps no IO counters', remedy: 'write 1 to its queue/iostats' };

const COST_TEXTS: Record<PlannedDisk['costSource'], string> = {
  config: 'io.cost, with the model from the config',
  calibration: 'io.cost, with the calibrated model',
  learned: 'io.cost, with a learned model',
  'other-owner': "io.cost, with another tool's model",
  automatic: "io.cost, with the kernel's automatic model",
  none: 'io.cost, which is set up once a claim on this disk declares a need',
};

/** Why the kubelet's cgroups lack a control file, if they do. */
function lacking(fs: HostFs, { snapshot }: NodeStatus, file: ControlFile): Problem | undefined {
  const cgroup = activeTree(snapshot.trees, snapshot.pods)?.cgroup ?? '';
  const has = (name: string): boolean => fs.read(cgroupFile(cgroup, name)) !== undefined;
  return (
    hostProblem(snapshot) ??
    (has(file)
      ? undefined
      : missingFile({ kind: 'cap', cgroup, file, device: '', value: '', reason: '' }, has('io.stat')).problem)
  );
}

function weights(fs: HostFs, report: NodeStatus, disk: PlannedDisk, device: BlockDevice): Ability {
  const usesBfq = device.scheduler === 'bfq';
  if (disk.governed && disk.costSource === 'none' && !usesBfq) {
    const uncounted = report.findings.find((each) => UNCOUNTED.includes(each.code) && each.device === disk.device);
    const noBrakes = lacking(fs, report, 'io.max') ?? uncounted ?? (device.keepsNoCounters && NO_COUNTERS);
    return noBrakes ? cannot(noBrakes) : { can: true, detail: 'the governor, while pods contend for the disk' };
  }
  const obstacle = usesBfq
    ? lacking(fs, report, 'io.bfq.weight')
    : (hostProblem(report.snapshot) ?? costObstacle(report.snapshot, device) ?? lacking(fs, report, 'io.weight'));
  if (obstacle) return cannot(obstacle);
  if (!offersIoToVolumes(disk))
    return cannot({
      cause: 'an HDD or a memory card of unknown capacity gives every claim the same weight',
      remedy: CALIBRATE,
    });
  const cost = COST_TEXTS[disk.costSource];
  return { can: true, detail: !usesBfq ? cost : disk.costSource === 'none' ? 'BFQ' : `BFQ, and ${cost}` };
}

function reservations({ config }: NodeStatus, disk: PlannedDisk, weighted: Ability): Ability {
  if (!weighted.can) return { can: false, detail: 'they need weights' };
  if (config?.volumes.reservations === false)
    return cannot({ cause: 'they are turned off', remedy: 'set volumes.reservations to true' });
  if (disk.source === 'estimate' && disk.governed)
    return { can: true, detail: 'the capacity is learned when the disk is first contended' };
  if (disk.source === 'estimate') return cannot({ cause: 'the capacity is only an estimate', remedy: CALIBRATE });
  return { can: true, detail: `claims ask for ${percent(disk.subscription)} of it` };
}

function priority(fs: HostFs, report: NodeStatus, { name, scheduler = 'none' }: BlockDevice): Ability {
  const obstacle = lacking(fs, report, 'io.prio.class');
  if (obstacle) return cannot(obstacle);
  if (scheduler === 'mq-deadline') return { can: true, detail: 'io.prio.class, honoured by mq-deadline' };
  return cannot({
    cause: `the IO scheduler "${scheduler}" ignores priority between pods`,
    remedy: `echo mq-deadline > /sys/block/${name}/queue/scheduler`,
  });
}

export function abilitiesOf(fs: HostFs, report: NodeStatus, disk: PlannedDisk, device: BlockDevice): Abilities {
  const noCaps = lacking(fs, report, 'io.max');
  const weighted = weights(fs, report, disk, device);
  return {
    caps: noCaps
      ? cannot(noCaps)
      : { can: true, detail: disk.root ? 'io.max' : 'io.max, though ioqos caps only root disks' },
    weights: weighted,
    reservations: reservations(report, disk, weighted),
    priority: priority(fs, report, device),
  };
}
