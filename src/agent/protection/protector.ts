import type { CostState, MissingBrake } from '../../apply/effects.js';
import type { Finding } from '../../base/findings.js';
import { Governor } from '../../control/governor.js';
import { learnedCapacity, type Learned } from '../../control/learned.js';
import type { DiskProtection, Tick } from '../../control/model.js';
import { reportOf, traceOf } from '../../control/report.js';
import { readBlockLayer } from '../../host/block-layer.js';
import type { HostFs } from '../../host/fs.js';
import { readNodeDirtyBytes } from '../../host/meminfo.js';
import type { IoUsage } from '../../lib/disk/usage.js';
import { takeSample, type MonotonicClock, type Sample } from '../../measure/sample.js';
import type { Brakes, GovernedLimit } from '../../plan/context.js';
import { borrowers, isParty, lendableDevices, type Planning } from '../../plan/parties.js';
import { nextLesson, NO_CAP, protectionMode, type Lesson, type Lessons } from '../../plan/protection.js';
import type { StateFolder } from '../../state/folder.js';
import { LearnedStore } from './learned-store.js';
import { PartySampler, type ActiveCgroup } from './party-sampler.js';
import { podWindows, WatchedDisk, type PodWindow } from './watched-disk.js';

/** Idle cgroups are read this much less often while the parties that are known explain every watched disk. */
const EXPLAINED_PATIENCE = 4;

/** A shorter census would take a burst for a habit. */
const CENSUS_MS = 4000;

export interface ProtectorOptions {
  host: HostFs;
  state: StateFolder;
  /** Nothing is written to the state folder. */
  readOnly: boolean;
  clock: MonotonicClock;
}

/** What became of the governor's orders. */
export interface Effects {
  missingBrakes(): MissingBrake[];
  foreignLimit(partyId: string, device: string): IoUsage | undefined;
  costState(device: string): CostState | undefined;
  /** Their dirty pages are bounded. */
  boundedDevices: readonly string[];
  /** Those that the last pass planned with. */
  lessons: Lessons;
}

/** Feeds the governor. It reads the kernel, and leaves the writing to its caller. */
export class Protector {
  private readonly governor = new Governor();
  private disks = new Map<string, WatchedDisk>();
  private planning: Planning | undefined;
  private readonly store: LearnedStore;
  private readonly sampler: PartySampler;
  private readonly currentLessons = new Map<string, Lesson>();
  private counted: Sample | undefined;
  private ticked: string[] = [];

  constructor(private readonly options: ProtectorOptions) {
    const { host, state, readOnly, clock } = options;
    this.store = new LearnedStore(state, readOnly, clock());
    this.sampler = new PartySampler(host, clock);
  }

  /** Takes in a pass. Without one, no disk is watched. */
  follow(planning: Planning | undefined): void {
    const { governor, planning: earlier } = this;
    this.planning = planning;
    const devices = new Map(planning?.inventory.devices.map((device) => [device.number, device]));
    const next = new Map<string, WatchedDisk>();
    for (const disk of planning?.plan.disks ?? []) {
      const [device, known] = [devices.get(disk.device), this.disks.get(disk.device)];
      if (!planning || !device) continue;
      const kept = known?.planned.device.id === device.id ? known : undefined;
      if (kept) kept.follow(planning, disk, device);
      else governor.forget(disk.device);
      next.set(
        disk.device,
        kept ?? new WatchedDisk(planning, disk, device, readBlockLayer(this.options.host, device.name)),
      );
    }
    const added = [...next].filter(([number, disk]) => this.disks.get(number) !== disk);
    this.disks = next;
    const facts = new Map([...next].map(([number, { planned }]) => [number, planned.facts]));
    const learned = (number: string): Learned => this.store.get(devices.get(number)?.id ?? '');
    governor.follow(facts, learned, (number, id) => next.get(number)?.party(id), this.options.clock());
    for (const [number, { planned }] of added)
      governor.resumeLoans(number, borrowers(planned.planning, planned.stack), this.options.clock());
    // One more report has the last seconds of a pod that is gone.
    governor.keepLedgers((id) => [planning, earlier].some((each) => each && isParty(each, id)));
    for (const number of this.currentLessons.keys()) if (!next.has(number)) this.currentLessons.delete(number);
    this.updateLessons(next.keys());
  }

  /** Takes in a pass's sample of every pod, which shows their habits with no further reads. */
  takeCensus(sample: Sample | undefined): void {
    const { counted, planning } = this;
    if (!sample || sample.atMs - (counted?.atMs ?? -Infinity) < CENSUS_MS) return;
    this.counted = sample;
    if (!counted || !planning) return;
    let windows: PodWindow[] | undefined;
    for (const [device, disk] of this.disks)
      this.governor.noteCensus(device, () => ({
        seconds: (sample.atMs - counted.atMs) / 1000,
        usage: disk.usageByParty((windows ??= podWindows(planning, counted, sample))),
      }));
  }

  /** When the next tick is due, on the monotonic clock. */
  get dueMs(): number {
    return this.governor.nextDueMs(this.options.clock());
  }

  get isCalm(): boolean {
    const { governor } = this;
    return [...this.disks.keys()].every(
      (device) => governor.attention(device) === 'calm' && !governor.groupOf(device)?.episode.contention,
    );
  }

  /** A probe lets a queue grow until the next tick, which a pass would delay. */
  get isProbing(): boolean {
    const { governor } = this;
    return [...this.disks.keys()].some((device) => governor.groupOf(device)?.control.hold?.phase.kind === 'probe');
  }

  /** Says whether any disk, or any change of a brake, was due. */
  tick(effects: Effects): boolean {
    const [{ governor }, { clock }] = [this, this.options];
    this.ticked = [];
    // A step cannot wait for a tick.
    if (governor.takeSteps(clock())) return true;
    const wasDue = this.feed(effects);
    return governor.takeSteps(clock()) || wasDue;
  }

  private feed(effects: Effects): boolean {
    const { governor, sampler, planning } = this;
    const { host, clock } = this.options;
    if (!planning) return false;
    const nowMs = clock();
    let nodeDirtyBytes: number | undefined;
    if (governor.expectsFlush(nowMs)) governor.noteDirtyPages((nodeDirtyBytes = readNodeDirtyBytes(host)), nowMs);
    const hadTurns = governor.takeTurns(nowMs);
    this.ticked = governor.dueDevices(nowMs);
    if (this.ticked.length === 0) return hadTurns;
    const due = this.ticked.flatMap((device) => this.disks.get(device) ?? []);
    const { disks: samples } = takeSample(host, {
      disks: due.map(({ planned }) => planned.device),
      partitions: true,
      clock,
    });

    sampler.startTick();
    const attentions = this.ticked.map((device) => governor.attention(device));
    if (attentions.some((attention) => attention !== 'calm')) {
      const hasNewPages = sampler.traceDirtyPages(planning, nodeDirtyBytes ?? readNodeDirtyBytes(host));
      this.sweep(planning, hasNewPages || this.ticked.some((device) => governor.isSearching(device)));
    }
    const missing = attentions.every((attention) => attention === 'calm') ? [] : effects.missingBrakes();
    const ticks = due.flatMap((disk): Tick[] => {
      const { number } = disk.planned.device;
      const sample = samples.get(number);
      const tick = sample && disk.tick(sample, sampler, (partyId, device) => effects.foreignLimit(partyId, device));
      if (!tick?.activity) return tick ? [tick] : [];
      const here = missing.filter(({ partyId, device }) => disk.brakeDevices(partyId).includes(device));
      const refusedBrakes = new Set(here.filter(({ why }) => why !== 'pending').map(({ partyId }) => partyId));
      const isBrakePending = here.some(({ why }) => why === 'pending');
      const isPlanned = effects.lessons.get(number)?.pacing?.model === this.currentLessons.get(number)?.pacing?.model;
      const costState = isPlanned ? effects.costState(number) : 'pending';
      const isBounded = effects.boundedDevices.some((device) => disk.planned.stack.includes(device));
      return [{ ...tick, refusedBrakes, isBrakePending, costState, isBounded }];
    });
    governor.take(ticks, this.ticked, nowMs);

    // A disk that has just turned busy needs a first sample of its parties, to compare the next one with.
    if (this.followAttention()) this.sweep(planning, true);
    this.updateLessons(this.ticked);
    for (const { planned } of due) {
      const learned = governor.disks.get(planned.device.number)?.learned;
      if (learned) this.store.offer(planned.device.id, learned, nowMs);
    }
    return true;
  }

  /** Call it when an io.max line of this device has been written. */
  noteWrite(device: string): void {
    for (const number of this.ticked)
      if (this.disks.get(number)?.planned.stack.includes(device)) this.governor.noteWrite(number);
  }

  brakes(): Brakes {
    const { governor, planning } = this;
    const brakes = new Map<string, GovernedLimit[]>();
    const add = (partyId: string, wish: GovernedLimit): unknown =>
      brakes.set(partyId, [...(brakes.get(partyId) ?? []), wish]);
    for (const [number, disk] of this.disks) {
      const orders = governor.orders(number);
      disk.braked = orders.brakes;
      for (const [partyId, { limit, guardsMemory }] of orders.brakes)
        for (const device of disk.brakeDevices(partyId)) add(partyId, { device, limit, guardsMemory });
      for (const partyId of orders.lent)
        for (const device of planning ? lendableDevices(planning, partyId, disk.planned.stack) : [])
          add(partyId, { device, lentCap: NO_CAP });
    }
    return brakes;
  }

  /** A lesson stays the same object until it changes. */
  lessons(): Lessons {
    return new Map(this.currentLessons);
  }

  /** Changes when a contention begins or ends, its hog or the response to it changes, or a shared ceiling is found. */
  contentionKey(): string {
    const { governor } = this;
    const keyOf = (device: string): string => {
      const contention = governor.groupOf(device)?.episode.contention;
      return contention ? `${contention.response} ${contention.hogs.length} ${governor.isCeilingShared(device)}` : '';
    };
    return [...this.disks.keys()].map(keyOf).join();
  }

  /** The last tick's signals and decisions, for plotting. */
  traces(): object[] {
    return this.ticked.flatMap((device) => {
      const trace = traceOf(this.governor, device);
      return trace ? [{ disk: this.disks.get(device)?.planned.device.name, ...trace }] : [];
    });
  }

  report(): DiskProtection[] {
    return [...this.disks].flatMap(([number, { planned }]) => {
      const { planning, disk, device, facts } = planned;
      const mode = protectionMode(planning.config, device, disk.root);
      const report = reportOf(this.governor, number);
      // Readers take the brakes of an enforcing disk to be in force.
      const isPaused = mode === 'enforce' && !facts.enforced;
      return report
        ? [
            {
              device: number,
              diskId: device.id,
              name: disk.name,
              mode,
              ...report,
              brakes: isPaused ? [] : report.brakes,
            },
          ]
        : [];
    });
  }

  findings(): Finding[] {
    return this.store.findings(this.options.clock());
  }

  /** See `Governor.release`. */
  release(): void {
    this.governor.release();
    this.updateLessons(this.disks.keys());
  }

  stop(): Promise<void> {
    return this.store.stop();
  }

  private sweep(planning: Planning, isUrgent: boolean): void {
    this.followAttention();
    const { governor } = this;
    const isExplained = [...this.disks].every(([device, { isWatched }]) => !isWatched || governor.isExplained(device));
    const found = this.sampler.sweep(
      planning,
      isUrgent,
      Math.max(governor.patience, isExplained && !isUrgent ? EXPLAINED_PATIENCE : 1),
    );
    const byDevice = new Map<string, ActiveCgroup[]>();
    for (const each of found)
      for (const device in each.now.stat) byDevice.set(device, [...(byDevice.get(device) ?? []), each]);
    const dirty = found.filter(({ cgroup }) => this.sampler.dirtyBytes.has(cgroup));
    for (const disk of found.length > 0 ? this.disks.values() : [])
      disk.notice([...disk.planned.stack.flatMap((device) => byDevice.get(device) ?? []), ...dirty], this.sampler);
  }

  /** Says whether a disk has begun to be watched. */
  private followAttention(): boolean {
    let hasWoken = false;
    for (const [device, disk] of this.disks) {
      const isWatched = this.governor.attention(device) !== 'calm';
      hasWoken ||= isWatched && !disk.isWatched;
      disk.setWatched(isWatched);
    }
    return hasWoken;
  }

  private updateLessons(devices: Iterable<string>): void {
    for (const device of devices) {
      const disk = this.governor.disks.get(device);
      if (!disk) continue;
      const capacity = learnedCapacity(disk.learned, disk.facts.guess);
      const lesson = {
        capacity,
        pacing: this.governor.pacingOf(device),
        fillsCalibration: disk.learned.fillsCalibration,
      };
      this.currentLessons.set(device, nextLesson(this.currentLessons.get(device), lesson));
    }
  }
}
