import type { DiskFacts, Party, PartyWindow, Tick } from '../../control/model.js';
import { totalIops } from '../../control/rates.js';
import { rawDisksBeneath, type BlockDevice } from '../../host/block-devices.js';
import type { BlockLayer } from '../../host/block-layer.js';
import { MIB } from '../../lib/quantity.js';
import { addUsage, lowerUsage, type IoUsage } from '../../lib/disk/usage.js';
import type { CgroupSample, DiskSample, Sample } from '../../measure/sample.js';
import { cgroupWindow, diskWindow, NO_USAGE, type CgroupWindow } from '../../measure/window.js';
import { diskFacts } from '../../plan/disk-facts.js';
import type { PlannedDisk } from '../../plan/model.js';
import { disksOfPod, partyIdOf, partyOn, type Planning } from '../../plan/parties.js';
import type { ActiveCgroup, PartySampler } from './party-sampler.js';

/** A cgroup that has done IO on the disk is read in every tick for this long. */
const ACTIVE_MS = 10_000;
/** A cgroup's dirty pages are taken to be for the disks that it has written this much to, and for those of its volumes. */
const WRITTEN_BYTES = 64 * MIB;

/** Another tool's lines are read again after this long. */
const FOREIGN_MS = 20_000;

type ForeignLimit = (partyId: string, device: string) => IoUsage | undefined;

/** One disk, as the last pass planned it. */
interface Planned {
  planning: Planning;
  disk: PlannedDisk;
  device: BlockDevice;
  facts: DiskFacts;
  /** The disk and the devices on top of it, and those of them that encrypt. */
  stack: string[];
  encrypted: string[];
  /** Each is worked out on first use, which a calm disk never makes. */
  parties: Map<string, Party | undefined>;
}

/** The node's party has several cgroups. */
function joinWindows(a: PartyWindow | undefined, b: PartyWindow): PartyWindow {
  if (!a) return b;
  function longer(key: 'stalledFraction' | 'mostStalledFraction'): number | undefined {
    const stalls = [a?.[key], b[key]].filter((stall) => stall !== undefined);
    return stalls.length > 0 ? Math.max(...stalls) : undefined;
  }
  return {
    usage: addUsage(a.usage, b.usage),
    stalledFraction: longer('stalledFraction'),
    mostStalledFraction: longer('mostStalledFraction'),
    dirtyBytes: (a.dirtyBytes ?? 0) + (b.dirtyBytes ?? 0),
  };
}

export interface PodWindow {
  partyId: string;
  window: CgroupWindow;
}

/** The pods that did any IO between two samples of them all. */
export function podWindows({ inventory, config }: Planning, then: Sample, now: Sample): PodWindow[] {
  return inventory.pods.flatMap((pod) => {
    const [before, after] = [then.cgroups.get(pod.cgroup), now.cgroups.get(pod.cgroup)];
    const window = before?.stat === after?.stat ? undefined : cgroupWindow(before, after);
    return window ? [{ partyId: partyIdOf(pod, config), window }] : [];
  });
}

/** Turns one disk's counters, and those of the cgroups that use it, into the governor's ticks. */
export class WatchedDisk {
  planned: Planned;
  /** The parties that have a brake here. */
  braked: Pick<ReadonlySet<string>, 'has'> = new Set();
  private sample: DiskSample | undefined;
  /** Undefined while the disk is calm. */
  private active: Map<string, { sample: CgroupSample; untilMs: number }> | undefined;
  /** The encrypted devices through which each party was seen to use the disk. Its brake goes there. */
  private readonly encryptedBy = new Map<string, string[]>();
  private foreign = { atMs: -Infinity, limits: new Map<string, IoUsage | undefined>() };

  constructor(
    planning: Planning,
    disk: PlannedDisk,
    device: BlockDevice,
    private readonly blockLayer: BlockLayer,
  ) {
    this.planned = this.plan(planning, disk, device);
  }

  get isWatched(): boolean {
    return this.active !== undefined;
  }

  follow(planning: Planning, disk: PlannedDisk, device: BlockDevice): void {
    this.planned = this.plan(planning, disk, device);
    const pods = new Set(this.encryptedBy.size > 0 ? planning.inventory.pods.map(({ uid }) => uid) : []);
    for (const uid of this.encryptedBy.keys()) if (!pods.has(uid)) this.encryptedBy.delete(uid);
  }

  party(id: string): Party | undefined {
    return partyOn(this.planned.planning, this.planned.disk, id);
  }

  /** Where a party's brake has to go. */
  brakeDevices(partyId: string): string[] {
    return this.encryptedBy.get(partyId) ?? [this.planned.device.number];
  }

  setWatched(isWatched: boolean): void {
    this.active = isWatched ? (this.active ?? new Map()) : undefined;
  }

  /** Takes in a sweep. A cgroup's first window begins at the sweep before, if that was just now. */
  notice(found: readonly ActiveCgroup[], sampler: PartySampler): void {
    const { active, planned } = this;
    for (const { cgroup, before, now } of active ? found : []) {
      if (active?.has(cgroup)) continue;
      const hasMoved = planned.stack.some((number) => {
        const [then, counters] = [before?.stat[number], now.stat[number]];
        return counters && (counters.reads !== then?.reads || counters.writes !== then?.writes);
      });
      if (!hasMoved && this.dirtyBytesOf(cgroup, now, sampler) === 0) continue;
      const isRecent = before !== undefined && before.atMs >= (this.sample?.atMs ?? 0) - 1000;
      active?.set(cgroup, { sample: isRecent ? before : now, untilMs: now.atMs + ACTIVE_MS });
    }
  }

  /** Undefined after the first sample. `foreignLimit` gives another tool's line for a party. */
  tick(sample: DiskSample, sampler: PartySampler, foreignLimit: ForeignLimit): Tick | undefined {
    const disk = diskWindow(this.sample, sample);
    this.sample = sample;
    if (!disk) return undefined;
    const { facts, device, parties } = this.planned;
    const get = (id: string): Party | undefined => {
      if (parties.has(id)) return parties.get(id);
      const party = this.party(id);
      const foreign = party && this.foreignLimitOf(id, sample.atMs, foreignLimit);
      parties.set(id, party && foreign ? { ...party, limit: lowerUsage(foreign, party.limit ?? foreign) } : party);
      return parties.get(id);
    };
    const activity = this.active && this.activityOf(this.active, sampler);
    return { device: device.number, nowMs: sample.atMs, facts, disk, parties: { get }, activity };
  }

  usageByParty(windows: readonly PodWindow[]): Map<string, IoUsage> {
    const usage = new Map<string, IoUsage>();
    for (const { partyId, window } of windows)
      usage.set(partyId, addUsage(usage.get(partyId) ?? NO_USAGE, this.usageIn(window)));
    return usage;
  }

  /** Writes lose their cgroup in dm-crypt, so they are counted, and held back, above it. */
  private encryptedIn(window: CgroupWindow | undefined): string[] {
    return this.planned.encrypted.filter((number) => window?.usage[number]);
  }

  private usageIn(window: CgroupWindow | undefined): IoUsage {
    const through = this.encryptedIn(window);
    const numbers = through.length > 0 ? through : [this.planned.device.number];
    return numbers.map((number) => window?.usage[number] ?? NO_USAGE).reduce(addUsage);
  }

  private foreignLimitOf(id: string, nowMs: number, read: ForeignLimit): IoUsage | undefined {
    if (nowMs - this.foreign.atMs > FOREIGN_MS) this.foreign = { atMs: nowMs, limits: new Map() };
    const { limits } = this.foreign;
    if (!limits.has(id)) limits.set(id, read(id, this.planned.device.number));
    return limits.get(id);
  }

  private plan(planning: Planning, disk: PlannedDisk, device: BlockDevice): Planned {
    const { devices } = planning.inventory;
    const above = devices.filter(
      (each) => each.beneath.length > 0 && rawDisksBeneath(devices, [each]).includes(device),
    );
    const encrypted = above.filter(({ id }) => id.startsWith('uuid:CRYPT-')).map(({ number }) => number);
    const facts = diskFacts(planning, disk, device, { ...this.blockLayer, isEncrypted: encrypted.length > 0 });
    const stack = [device, ...above].map(({ number }) => number);
    return { planning, disk, device, facts, encrypted, stack, parties: new Map() };
  }

  /** The kernel does not say which disk dirty pages are for. */
  private dirtyBytesOf(cgroup: string, { stat }: CgroupSample, sampler: PartySampler): number {
    const bytes = sampler.dirtyBytes.get(cgroup);
    if (!bytes) return 0;
    const { planning, disk, stack } = this.planned;
    const disks = disksOfPod(planning, sampler.ownersOf(planning).get(cgroup) ?? '');
    const hasWritten = stack.some((number) => (stat[number]?.writtenBytes ?? 0) >= WRITTEN_BYTES);
    return hasWritten || (disks.length > 0 ? disks.includes(disk.device) : disk.root) ? bytes : 0;
  }

  private activityOf(active: NonNullable<WatchedDisk['active']>, sampler: PartySampler): Map<string, PartyWindow> {
    const { planning, stack } = this.planned;
    const owners = sampler.ownersOf(planning);
    const activity = new Map<string, PartyWindow>();
    for (const [cgroup, last] of active) {
      const [partyId, sample] = [owners.get(cgroup), sampler.read(cgroup, true)];
      // A hog that rests must be seen at once when it comes back.
      if (partyId === undefined || !sample || (sample.atMs > last.untilMs && !this.braked.has(partyId))) {
        active.delete(cgroup);
        continue;
      }
      const window = cgroupWindow(last.sample, sample);
      const through = this.encryptedIn(window);
      if (through.length > 0)
        this.encryptedBy.set(partyId, [...new Set([...through, ...(this.encryptedBy.get(partyId) ?? [])])]);
      const usage = this.usageIn(window);
      const dirtyBytes = this.dirtyBytesOf(cgroup, sample, sampler);
      const isAtWork = totalIops(usage) > 0 || dirtyBytes > 0;
      active.set(cgroup, { sample, untilMs: isAtWork ? sample.atMs + ACTIVE_MS : last.untilMs });
      const usesOthers = Object.keys(window?.usage ?? {}).some((number) => !stack.includes(number));
      const mostStalledFraction = window?.stalledFraction;
      const stalledFraction = usesOthers ? undefined : mostStalledFraction;
      const own = { usage, stalledFraction, mostStalledFraction, dirtyBytes };
      if (isAtWork || !usesOthers) activity.set(partyId, joinWindows(activity.get(partyId), own));
    }
    return activity;
  }
}
