import { MIB } from '../lib/quantity.js';
import { addUsage, type IoUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import {
  advanceWatch,
  alerted,
  CALM,
  eager,
  patienceFor,
  periodMs,
  TICK_MS,
  type Attention,
  type Watch,
} from './attention.js';
import { loadOf } from './ceilings.js';
import { advanceControl, newControl, released, type Control } from './control.js';
import { descend, stepTimesMs, type Descent } from './descent.js';
import { advanceEpisode, episodeFor, NO_EPISODE, type Episode } from './episode.js';
import { joinEstimates, newEstimate, type Estimate } from './estimate.js';
import { advanceJoins, groupsOf, NO_JOINS, pauseEndMs, type Joins } from './groups.js';
import { advanceHabits, noteQueue, restoreHabits, savedHabits, type Census, type Habits } from './habits.js';
import { brakeOf, withHeirs, type PartyOn } from './heirs.js';
import { isLightIn } from './hold.js';
import { advanceLearned, firstCeilings, type Learned } from './learned.js';
import { advanceLedger, pruneLedger, type Ledger } from './ledger.js';
import { advanceLoans, loansFor, type Loans } from './lending.js';
import { advanceMeter, sceneOf, type Meter } from './meter.js';
import { VICTIM_LOSS, type DiskFacts, type Tick } from './model.js';
import { heirOrders, type BrakeOrder } from './orders.js';
import type { PacingOrder } from './pacing.js';
import { SICK_MS } from './queue.js';
import { combine, totalIops } from './rates.js';
import type { Scene } from './scene.js';
import { NO_STAGGER, stagger, takeTurns, type Stagger } from './stagger.js';
import { keyOf, STEADY_IOPS } from './users.js';

/* Keeps the state of a node's disks from tick to tick. It reads and writes nothing itself. control.ts has the law. */

export interface DiskState {
  facts: DiskFacts;
  learned: Learned;
  /** What was known of it alone, while it is governed with others. */
  estimate?: Estimate;
  meter: Meter | undefined;
  habits: Habits;
  loans: Loans;
  ledger: Ledger;
  brakes: Stagger;
  /** The way to those brakes, where cuts lapse. */
  descent: Descent;
}

/** The disks under one ceiling. */
export interface Group {
  devices: readonly string[];
  control: Control;
  episode: Episode;
  watch: Watch;
  /** When its counters are next to be read. */
  dueMs: number;
  scene: Scene | undefined;
}

const newDisk = (facts: DiskFacts, learned: Learned): DiskState => ({
  facts,
  learned,
  meter: undefined,
  habits: restoreHabits(learned.habits),
  loans: new Map(),
  ledger: new Map(),
  brakes: NO_STAGGER,
  descent: new Map(),
});

/** By party ID, the brakes that a disk is to have. */
const wantedBrakes = (device: string, control: Control, { brakes }: DiskState): Map<string, BrakeOrder> =>
  new Map([...heirOrders(device, control), ...brakes.inForce]);

function usedBy({ meter }: DiskState, id: string): IoUsage {
  const user = meter?.users.find(({ party }) => party.id === id);
  return user ? combine(user.usage, user.countedMix, Math.max) : NO_USAGE;
}

const WRITE_LEAD_MS = 15;
const DIRTY_STEP_BYTES = 8 * MIB;

const isAtWork = ({ scene, control }: Group, nowMs: number): boolean =>
  scene !== undefined &&
  scene.enforced &&
  nowMs - scene.nowMs < 2 * TICK_MS.calm &&
  totalIops(control.estimate.mean) >= STEADY_IOPS;

export class Governor {
  readonly disks = new Map<string, DiskState>();
  private groups = new Map<string, Group>();
  private dirtyBytes = 0;
  /** See `Scene.patience`. */
  patience = 1;
  private lastJoined: Group | undefined;
  private joins: Joins = NO_JOINS;

  /** Says which disks there are. `learned` is asked for those that are new. */
  follow(
    disks: ReadonlyMap<string, DiskFacts>,
    learned: (device: string) => Learned,
    partyOn: PartyOn,
    nowMs: number,
  ): void {
    for (const device of this.disks.keys()) if (!disks.has(device)) this.forget(device);
    const arrivals = new Map<string, string[]>();
    for (const [device, facts] of disks) {
      const known = this.disks.get(device);
      const earlier = new Set(known?.facts.residents);
      arrivals.set(
        device,
        facts.residents.filter((id) => !earlier.has(id)),
      );
      if (known) known.facts = facts;
      else this.disks.set(device, newDisk(facts, learned(device)));
    }
    this.regroup();
    for (const [device, ids] of arrivals) this.welcome(device, ids, partyOn, nowMs);
  }

  forget(device: string): void {
    this.disks.delete(device);
    this.groups.delete(device);
    if (this.lastJoined?.devices.includes(device)) this.lastJoined = undefined;
  }

  /** Forgets the lost time of the parties that are gone. */
  keepLedgers(isKept: (partyId: string) => boolean): void {
    for (const disk of this.disks.values()) disk.ledger = pruneLedger(disk.ledger, isKept);
  }

  groupOf(device: string): Group | undefined {
    return this.groups.get(device);
  }

  /** A second trial follows a brake that paid, and waits that came back without it. That is enough to name the cause. */
  isCeilingShared(device: string): boolean {
    return (
      this.disks.get(device)?.facts.group !== undefined ||
      this.joins.current.some((join) => join.isSecondTrial && join.devices.includes(device))
    );
  }

  attention(device: string): Attention {
    return this.groups.get(device)?.watch.attention ?? 'calm';
  }

  /** Whether it is not known yet who fills a disk, so that every party is worth reading. */
  isSearching(device: string): boolean {
    const { watch, control, scene } = this.groups.get(device) ?? {};
    const isClose = watch?.attention === 'measuring' || watch?.attention === 'close';
    return isClose && !control?.hold && scene?.queued.length !== 0;
  }

  /** Whether a hold knows all who matter on a disk. A newcomer would show in a queue, or as IO that is nobody's. */
  isExplained(device: string): boolean {
    const { control, scene } = this.groups.get(device) ?? {};
    if (!control?.hold || !scene?.enforced || scene.stands) return false;
    const { mean, ceilings } = control.estimate;
    const owned = scene.users.reduce((total, user) => addUsage(total, user.mean), NO_USAGE);
    return loadOf(mean, ceilings) - loadOf(owned, ceilings) < VICTIM_LOSS;
  }

  /** The disks whose counters are to be read now. Those of a group come together. */
  dueDevices(nowMs: number): string[] {
    return [...this.groups].flatMap(([device, { dueMs }]) => (dueMs - nowMs < TICK_MS.measuring / 2 ? [device] : []));
  }

  nextDueMs(nowMs: number): number {
    const pollMs = nowMs + (this.expectsFlush(nowMs) ? TICK_MS.close : TICK_MS.calm);
    const turnsMs = [...this.disks.values()].flatMap(({ brakes, descent }) => [
      ...[...brakes.waiting.values()].map(({ atMs }) => atMs),
      ...stepTimesMs(descent),
    ]);
    return Math.min(pollMs, ...turnsMs, ...[...this.groups.values()].map(({ dueMs }) => dueMs));
  }

  /** Puts in force the brakes whose turn has come, and says whether there were any. */
  takeTurns(nowMs: number): boolean {
    let hadTurns = false;
    for (const disk of this.disks.values()) {
      const brakes = takeTurns(disk.brakes, nowMs);
      hadTurns ||= brakes !== disk.brakes;
      disk.brakes = brakes;
    }
    return hadTurns;
  }

  /** Call it just before the brakes are written, since a step is safe only for a moment. It says whether any brake changed. */
  takeSteps(nowMs: number): boolean {
    let hadSteps = false;
    for (const [device, disk] of this.disks) {
      const control = this.groups.get(device)?.control;
      if (!disk.facts.cutsLapse || !control) continue;
      const before = disk.descent;
      if (before.size + disk.brakes.inForce.size + control.heirs.pods.size === 0) continue;
      disk.descent = descend(before, wantedBrakes(device, control, disk), (id) => usedBy(disk, id), nowMs);
      hadSteps ||= [...disk.descent].some(([id, { order }]) => order !== before.get(id)?.order);
    }
    return hadSteps;
  }

  /** A write to io.max restarts its slice, and releases a burst. The next is made just before a slice would end anyway. */
  noteWrite(device: string): void {
    const group = this.groups.get(device);
    if (group?.scene)
      group.dueMs = group.scene.nowMs + periodMs(group.watch, group.scene.nowMs, this.patience) - WRITE_LEAD_MS;
  }

  /** Whether a flush would find somebody at work, with no hold to watch for it. The node's dirty pages are then worth a look. */
  expectsFlush(nowMs: number): boolean {
    return [...this.groups.values()].some((group) => isAtWork(group, nowMs) && !group.control.hold);
  }

  noteDirtyPages(bytes: number, nowMs: number): void {
    const isGrowing = bytes - this.dirtyBytes >= DIRTY_STEP_BYTES;
    this.dirtyBytes = bytes;
    for (const group of isGrowing ? this.groups.values() : [])
      if (isAtWork(group, nowMs) && !group.control.hold)
        Object.assign(group, {
          watch: alerted(group.watch, nowMs),
          dueMs: Math.min(group.dueMs, (group.scene?.nowMs ?? 0) + TICK_MS.measuring),
        });
  }

  /** `count` is not called for an idle disk. */
  noteCensus(device: string, count: () => Census): void {
    const [disk, control] = [this.disks.get(device), this.groups.get(device)?.control];
    if (
      !disk ||
      !control ||
      (disk.habits.usage.size + disk.habits.fullSeconds === 0 && totalIops(control.estimate.sustained) < 1)
    )
      return;
    const isFree = (id: string): boolean =>
      isLightIn(control.hold, keyOf(device, id)) ||
      ((control.pacing?.favoured.includes(id) ?? true) && !brakeOf(control, keyOf(device, id)));
    const isVictim = (id: string): boolean => control.hold?.victims.has(keyOf(device, id)) === true;
    disk.habits = advanceHabits(disk.habits, count(), disk.meter?.users ?? [], { isFree, isVictim });
    disk.learned = { ...disk.learned, habits: savedHabits(disk.habits) };
  }

  /** One step for the disks that were due. One that was read for the first time has no tick yet. */
  take(ticks: readonly Tick[], due: readonly string[], nowMs: number): void {
    const byDevice = new Map(ticks.map((tick) => [tick.device, tick]));
    for (const group of new Set(due.flatMap((device) => this.groups.get(device) ?? []))) {
      this.advanceGroup(
        group,
        group.devices.flatMap((device) => byDevice.get(device) ?? []),
      );
      // A tick that is late or early skips whole slices, so that the grid keeps its place.
      const gridMs = group.dueMs + TICK_MS.measuring * Math.round((nowMs - group.dueMs) / TICK_MS.measuring);
      group.dueMs = (Number.isFinite(gridMs) ? gridMs : nowMs) + periodMs(group.watch, nowMs, this.patience);
    }
    if (this.disks.size < 2 || ticks.length === 0) return;
    const groups = [...new Set(this.groups.values())];
    this.patience = patienceFor(groups.filter(({ watch }) => nowMs < watch.untilMs).length);
    const joins = advanceJoins(this.joins, groups, nowMs);
    const hasChanged = joins.current !== this.joins.current;
    this.joins = joins;
    if (hasChanged) this.regroup();
  }

  /** Goes on with the loans that an earlier agent made. */
  resumeLoans(device: string, partyIds: readonly string[], nowMs: number): void {
    const disk = this.disks.get(device);
    if (disk) disk.loans = loansFor(partyIds, nowMs);
  }

  /** Ends every hold, and keeps what was learned. Only hogs return to their caps, since nobody would lend them again. */
  release(): void {
    for (const [device, disk] of this.disks) {
      const hogs = this.groups.get(device)?.control.hold?.hogs;
      const loans = new Map([...disk.loans].filter(([id]) => !hogs?.has(keyOf(device, id))));
      Object.assign(disk, { loans, brakes: NO_STAGGER, descent: new Map() });
    }
    for (const group of this.groups.values())
      Object.assign(group, { control: released(group.control), episode: NO_EPISODE, watch: CALM });
  }

  /** The brakes by party ID, and the parties that are free of their root-disk cap. */
  orders(device: string): { brakes: Map<string, BrakeOrder>; lent: string[] } {
    const [{ control, scene } = {}, disk] = [this.groups.get(device), this.disks.get(device)];
    if (!control || scene?.enforced === false || !disk?.facts.enforced) return { brakes: new Map(), lent: [] };
    const brakes = wantedBrakes(device, control, disk);
    for (const [id, { order }] of disk.descent) brakes.set(id, order);
    return { brakes, lent: [...disk.loans.keys()] };
  }

  pacingOf(device: string): PacingOrder | undefined {
    const pacing = this.groups.get(device)?.control.pacing;
    if (!pacing || !this.disks.get(device)?.facts.canPace) return undefined;
    const { model, qos, favoured, weightFactor } = pacing;
    return { model, qos, favoured, weightFactor };
  }

  private welcome(device: string, partyIds: readonly string[], partyOn: PartyOn, nowMs: number): void {
    const [group, facts] = [this.groups.get(device), this.disks.get(device)?.facts];
    if (!group || !(group.control.hold ?? facts?.lowestLine)) return;
    const { control } = group;
    if (control.hold) group.control = { ...control, heirs: withHeirs(control.heirs, device, partyIds, partyOn, nowMs) };
    if (partyIds.length === 0) return;
    group.watch = eager(group.watch, nowMs);
    group.dueMs = Math.min(group.dueMs, nowMs + TICK_MS.measuring);
  }

  private advanceGroup(group: Group, ticks: readonly Tick[]): void {
    const before = group.control;
    const all = ticks.reduce((total, { disk }) => addUsage(total, disk.usage), NO_USAGE);
    const disks = ticks.flatMap((tick) => {
      const disk = this.disks.get(tick.device);
      if (!disk) return [];
      const { learned, habits } = disk;
      const meter = advanceMeter(disk.meter, learned.unloadedLatency, { ...tick, habits: habits.usage }, before, all);
      return [{ disk, meter }];
    });
    const meters = disks.map(({ meter }) => meter);
    const [first, ...others] = meters;
    if (!first) return;
    const scene = sceneOf([first, ...others], before, this.patience);
    const control = advanceControl(before, scene);
    const hasGivenUp = before.hold !== undefined && control.restUntilMs > before.restUntilMs;

    for (const { disk, meter } of disks) {
      const { tick, queue } = meter;
      // Holding the hogs back changed nothing, so what passed for a queue may be the disk's nature.
      const latencyMs = tick.disk.latencyMs ?? Infinity;
      const isItsNature =
        hasGivenUp &&
        meters.length === 1 &&
        latencyMs < SICK_MS &&
        control.verdict.hogs.every(({ party }) => party.governable);
      const unloadedLatency = isItsNature ? { read: latencyMs, write: latencyMs } : meter.unloaded;
      const learned = meters.length === 1 ? advanceLearned(disk.learned, control, tick, queue) : disk.learned;
      disk.learned = { ...learned, unloadedLatency };
      disk.meter = meter;
      disk.habits = noteQueue(disk.habits, scene);
      if (meters.length === 1) disk.estimate = control.estimate;
      disk.brakes = stagger(disk.brakes, tick.device, control, scene, before.hold?.phase.kind === 'drain');
      disk.loans = advanceLoans(disk.loans, tick);
      disk.ledger = advanceLedger(disk.ledger, tick.device, control, scene);
    }
    group.control = control;
    group.scene = scene;
    const isTrial = others.length > 0 && !this.isCeilingShared(first.tick.device);
    group.episode = advanceEpisode(group.episode, control, scene, isTrial);
    group.watch = advanceWatch(
      group.watch,
      meters,
      control,
      scene,
      group.devices.length > 1 && this.joins.current.length > 0,
    );
  }

  /** What disks do apart is no guide to their sum, so a second trial begins with what the first has measured. */
  private estimateFor(devices: readonly string[]): Estimate {
    const { lastJoined } = this;
    const key = devices.join();
    if (lastJoined?.devices.join() === key && this.joins.paidUntilMs.has(key)) return lastJoined.control.estimate;
    const disks = devices.flatMap((device) => this.disks.get(device) ?? []);
    return joinEstimates(
      disks.map((disk) => disk.estimate ?? newEstimate(firstCeilings(disk.learned, disk.facts.guess))),
    );
  }

  private regroup(): void {
    const next = new Map<string, Group>();
    for (const devices of groupsOf(this.disks, this.joins)) {
      const [first = ''] = devices;
      const known = this.groups.get(first);
      const isSame = known?.devices.join() === devices.join();
      const group = isSame
        ? known
        : {
            devices,
            control: { ...newControl(this.estimateFor(devices)), restUntilMs: pauseEndMs(this.joins, devices) },
            episode: episodeFor(
              devices,
              devices.flatMap((device) => this.groups.get(device) ?? []),
            ),
            watch: known?.watch ?? CALM,
            dueMs: known?.dueMs ?? -Infinity,
            scene: undefined,
          };
      for (const device of devices) next.set(device, group);
    }
    this.lastJoined = [...this.groups.values()].find(({ devices }) => devices.length > 1) ?? this.lastJoined;
    this.groups = next;
  }
}
