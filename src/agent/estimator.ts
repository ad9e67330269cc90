import type { Outcome } from '../apply/outcome.js';
import type { HostFs } from '../host/fs.js';
import { isZeroIo } from '../lib/disk/io.js';
import { isBusy, type Activity } from '../measure/activity.js';
import { estimateLoad, UNKNOWN_LOAD, type Load } from '../measure/load.js';
import { advanceCapTally, advanceDeliveryTally, type CapTally, type DeliveryTally } from '../measure/pod-totals.js';
import { takeSample, type MonotonicClock, type Sample } from '../measure/sample.js';
import { speedRatioOf, type CalibratedDisk } from '../measure/speed-ratios.js';
import { windowBetween } from '../measure/window.js';
import type { Inventory } from '../plan/inventory.js';
import type { Plan, PlannedPod } from '../plan/model.js';
import type { CapTime, Delivered } from '../status/node-status.js';

/** A plan, and the inventory that it was made for. */
export interface Planned {
  inventory: Inventory;
  plan: Plan;
}

interface Tallies<Tally> {
  podUid: string;
  device: string;
  tally: Tally;
}

function calibratedDisks({ inventory, plan }: Planned): CalibratedDisk[] {
  return inventory.calibrations.flatMap((calibration) => {
    const device = inventory.devices.find(({ id }) => id === calibration.diskId)?.number;
    const disk = plan.disks.find((each) => each.device === device && each.costSource === 'calibration');
    return disk ? [{ device: disk.device, calibration, speedRatio: disk.speedRatio }] : [];
  });
}

/** The cgroups that sum up a node: its kubepods trees, and the root where a calibrated disk needs it. */
function summaryCgroups({ trees, calibrations }: Inventory): string[] {
  return [...(calibrations.length > 0 ? [''] : []), ...trees.map(({ cgroup }) => cgroup)];
}

/** Calls `visit` for each known pod. A plan lists them in its inventory's order. */
function forEachPod({ inventory, plan }: Planned, visit: (planned: PlannedPod, cgroup: string) => void): void {
  let next = 0;
  for (const { uid, cgroup } of inventory.pods) {
    const planned = plan.pods[next];
    if (planned?.uid !== uid) continue;
    next++;
    visit(planned, cgroup);
  }
}

/** Samples the node for the loop, and carries what src/measure makes of the samples from one to the next. */
export class Estimator {
  load: Load = UNKNOWN_LOAD;
  /** The last sample that has every pod. */
  sample: Sample | undefined;
  /** Both by pod UID. */
  private capTallies = new Map<string, Tallies<CapTally>[]>();
  private deliveries = new Map<string, Tallies<DeliveryTally>[]>();

  constructor(
    private readonly fs: HostFs,
    private readonly clock: MonotonicClock,
  ) {}

  /** Samples every pod, and advances the load. */
  sampleAll(inventory: Inventory, last: Planned | undefined): void {
    const sample = this.take([...summaryCgroups(inventory), ...inventory.pods.map(({ cgroup }) => cgroup)]);
    this.advanceLoad(sample, last);
    this.sample = sample;
  }

  /** Samples between two passes, and says whether the plan is out of date. An idle node costs two reads. */
  tick(last: Planned, sharedDevices: readonly string[], planned: Load): boolean {
    const { inventory } = last;
    const summary = this.take(summaryCgroups(inventory));
    const moved = this.sample && windowBetween(this.sample, summary).cgroups;
    const podsDidIo = inventory.trees.some(({ cgroup }) =>
      sharedDevices.some((each) => moved?.get(cgroup)?.usage[each]),
    );
    if (podsDidIo) {
      this.sampleAll(inventory, last);
      this.countDeliveries(last);
    } else {
      this.advanceLoad(summary, last);
    }

    const { activity, speedRatios, settled } = this.load;
    const differsOn = (before: Activity, cgroup: string): boolean =>
      sharedDevices.some((device) => isBusy(activity, cgroup, device) !== isBusy(before, cgroup, device));
    return (
      settled !== planned.settled ||
      calibratedDisks(last).some(
        ({ calibration, speedRatio }) => speedRatioOf(speedRatios, calibration) !== speedRatio,
      ) ||
      inventory.pods.some(({ cgroup }) => differsOn(planned.activity, cgroup))
    );
  }

  /** Advances the totals of the pods to the last sample, and forgets the pods that are gone. */
  count(planned: Planned, outcomes: readonly Outcome[]): void {
    this.countDeliveries(planned);
    const next = new Map<string, Tallies<CapTally>[]>();
    forEachPod(planned, ({ uid: podUid, caps }, cgroup) => {
      const now = this.sample?.cgroups.get(cgroup);
      const tallies: Tallies<CapTally>[] = [];
      for (const { device, rate } of caps) {
        if (!now || !rate) continue;
        const isInForce = (): boolean =>
          outcomes.some(
            ({ setting, state }) =>
              state === 'enforced' && setting.kind === 'cap' && setting.podUid === podUid && setting.device === device,
          );
        const before = this.capTallies.get(podUid)?.find((each) => each.device === device)?.tally;
        tallies.push({ podUid, device, tally: advanceCapTally(before, now, { device, rate, isInForce }) });
      }
      next.set(podUid, tallies);
    });
    this.capTallies = next;
  }

  get capTimes(): CapTime[] {
    const times: CapTime[] = [];
    this.capTallies.forEach((tallies) => {
      for (const { podUid, device, tally } of tallies)
        times.push({ podUid, device, aboveSeconds: tally.aboveSeconds, heldSeconds: tally.heldSeconds });
    });
    return times;
  }

  get delivered(): Delivered[] {
    return [...this.deliveries.values()]
      .flat()
      .map(({ podUid, device, tally }) => ({ podUid, device, total: tally.total }));
  }

  private countDeliveries(planned: Planned): void {
    const next = new Map<string, Tallies<DeliveryTally>[]>();
    forEachPod(planned, ({ uid: podUid, shares }, cgroup) => {
      if (shares.length === 0) return;
      const now = this.sample?.cgroups.get(cgroup);
      // A counter that cannot be read for a moment must not start again from nothing.
      if (!now) return void next.set(podUid, this.deliveries.get(podUid) ?? []);
      const tallies = shares.flatMap(({ device, request }) => {
        const disk = planned.plan.disks.find((each) => each.device === device);
        const before = this.deliveries.get(podUid)?.find((each) => each.device === device)?.tally;
        return disk && !isZeroIo(request) ? [{ podUid, device, tally: advanceDeliveryTally(before, now, disk) }] : [];
      });
      next.set(podUid, tallies);
    });
    this.deliveries = next;
  }

  private take(cgroups: readonly string[]): Sample {
    return takeSample(this.fs, { cgroups, previous: this.sample, clock: this.clock });
  }

  private advanceLoad(sample: Sample, last: Planned | undefined): void {
    const window = this.sample && windowBetween(this.sample, sample);
    this.load = estimateLoad(this.load, sample, window, last ? calibratedDisks(last) : []);
  }
}
