/* Runs the real governor and the real planning of io.max lines on a simulated node, as the agent does on a real one. */
import { Governor } from '../../src/control/governor.js';
import { NOTHING_LEARNED, type Learned } from '../../src/control/learned.js';
import type { DiskFacts, Party, PartyWindow, Tick } from '../../src/control/model.js';
import { totalIops } from '../../src/control/rates.js';
import { reportOf, type Report } from '../../src/control/report.js';
import { DEFAULTS } from '../../src/config/defaults.js';
import { parseLimits } from '../../src/host/io-max.js';
import { baselineCapacity } from '../../src/lib/disk/capacity.js';
import { NO_IO } from '../../src/lib/disk/io.js';
import { diskWindow } from '../../src/measure/window.js';
import { GUESSED_LATENCY_MS, lowestLine } from '../../src/plan/disk-facts.js';
import { planIoMax } from '../../src/plan/io-max.js';
import { NO_CAP } from '../../src/plan/protection.js';
import { MIB } from './devices.js';
import { FLOOD_SAMPLE_MS, FloodWatch } from './flood-watch.js';
import type { Cgroup, Drive, Node } from './node.js';
import type { Controller } from './run.js';

export type AgentOptions = {
  facts?: Partial<DiskFacts>;
  learned?: Learned;
  /** What the kernel refuses. */
  refuses?: 'io.max' | 'io.cost';
  /** The first brake takes this long to reach the kernel. */
  firstBrakeMs?: number;
  /** False leaves a root disk's pods uncapped, as observe mode does. */
  lends?: boolean;
  /** The governor is told that dirty pages are bounded. */
  isBounded?: boolean;
  /** These parties also use a disk that is not simulated, so their pressure may be from there. */
  onOtherDisks?: string[];
  onTick?: (governor: Governor, tick: Tick) => void;
};

const ROOT_CAP = { read: DEFAULTS.rootDisk.default, write: DEFAULTS.rootDisk.default };
const PLAIN = {
  governable: true,
  weight: 100,
  request: NO_IO,
  reservedFraction: 0,
  background: false,
  foreground: false,
};
/** A pass follows a new pod, or a new model, after about this long. */
const PASS_MS = 80;
const RESTART_MS = 2000;
const RESYNC_MS = 5000;
/** A cgroup's pressure is read only for this long after its last IO, so it is unknown in the window that ends a rest. */
const ACTIVE_MS = 10_000;

type Counters = Cgroup['counters'] & { pressureMs: number };

function usageBetween(before: Cgroup['counters'] | undefined, now: Cgroup['counters'], seconds: number) {
  const rate = (key: keyof Cgroup['counters']) => (now[key] - (before?.[key] ?? 0)) / seconds;
  return {
    read: { iops: rate('reads'), throughputBytes: rate('readBytes') },
    write: { iops: rate('writes'), throughputBytes: rate('writtenBytes') },
  };
}

const limitsOf = ({ limit, lendableCap }: Party, { device }: Drive) => [
  ...(limit ? [{ device, limit, reason: 'its limit' }] : []),
  ...(lendableCap ? [{ device, limit: lendableCap, reason: 'the cap', lendable: true }] : []),
];

class Agent {
  readonly governor = new Governor();
  private readonly last = new Map<
    string,
    { atMs: number; stat: Drive['disk']['stat']; counters?: Map<string, Counters> }
  >();
  private readonly wantedModels = new Map<string, unknown>();
  private readonly atWorkMs = new Map<string, number>();
  private isStopped = false;
  private turn = 0;
  private brakesFromMs: number | undefined;

  constructor(
    private readonly node: Node,
    private readonly options: AgentOptions,
    private readonly lines: Map<string, string>,
    private readonly learned: (device: string) => Learned,
    borrowers: string[] = [],
  ) {
    this.follow(borrowers);
    // The pods that start with the world are there for the first pass.
    node.clock.after(1, () => this.takeCensus());
    const { throughputBytes } = baselineCapacity(node.world.disk.kind);
    if (options.facts?.enforced !== false)
      this.watchFloods(node.drives.map((drive) => new FloodWatch(drive, throughputBytes)));
  }

  stop(): void {
    this.isStopped = true;
    this.governor.release();
    for (const drive of this.node.drives) {
      drive.cache.boundBytes = Infinity;
      this.obey(drive);
    }
  }

  follow(borrowers?: string[]): void {
    const { world, drives, clock } = this.node;
    const capacity = baselineCapacity(world.disk.kind);
    const factsOf = (drive: Drive): DiskFacts => ({
      guess: { read: capacity, write: capacity },
      guessedLatencyMs: GUESSED_LATENCY_MS[world.disk.kind],
      resizable: world.disk.kind === 'virtual',
      splitBytes: world.kernel.splitBytes,
      cutsLapse: world.kernel.cutsLapse === true,
      enforced: true,
      canPace: world.kernel.hasIoCost,
      calibrated: false,
      residents: this.cgroupsOn(drive).map(({ id }) => id),
      lowestLine: lowestLine([...this.partiesOn(drive).values()].flatMap((party) => limitsOf(party, drive))),
      ...this.options.facts,
    });
    const partyOn = (device: string, id: string) =>
      this.partiesOn(drives.find((drive) => drive.device === device)).get(id);
    this.governor.follow(
      new Map(drives.map((drive) => [drive.device, factsOf(drive)])),
      this.learned,
      partyOn,
      clock.nowMs,
    );
    if (borrowers) this.governor.resumeLoans(drives[0].device, borrowers, clock.nowMs);
    if (this.isStopped) return;
    for (const drive of drives) this.obey(drive);
    this.schedule();
  }

  private watchFloods(watches: FloodWatch[]): void {
    if (this.isStopped) return;
    for (const watch of watches) watch.sample();
    this.node.clock.after(FLOOD_SAMPLE_MS, () => this.watchFloods(watches));
  }

  /** The agent's pass reads every pod's counters. */
  private takeCensus(before?: Map<Cgroup, Cgroup['counters']>): void {
    if (this.isStopped) return;
    const { clock, cgroups, drives } = this.node;
    const seconds = RESYNC_MS / 1000;
    for (const drive of before ? drives : []) {
      const known = this.cgroupsOn(drive).filter((cgroup) => before.has(cgroup));
      const usage = new Map(known.map((each) => [each.id, usageBetween(before.get(each), each.counters, seconds)]));
      this.governor.noteCensus(drive.device, () => ({ seconds, usage }));
    }
    const now = new Map([...cgroups.values()].map((cgroup) => [cgroup, { ...cgroup.counters }]));
    clock.after(RESYNC_MS, () => this.takeCensus(now));
  }

  private cgroupsOn(drive: Drive): Cgroup[] {
    return [...this.node.cgroups.values()].filter((cgroup) => cgroup.drive === drive);
  }

  private partiesOn(drive: Drive): Map<string, Party> {
    const lendableCap = (terms: Partial<Party>) =>
      this.node.world.isRoot && terms.governable !== false && this.options.lends !== false ? ROOT_CAP : undefined;
    return new Map(
      this.cgroupsOn(drive).map(({ id, terms }) => [id, { ...PLAIN, id, lendableCap: lendableCap(terms), ...terms }]),
    );
  }

  private run(): void {
    const { node, governor } = this;
    if (this.isStopped) return;
    const { nowMs } = node.clock;
    if (governor.expectsFlush(nowMs))
      governor.noteDirtyPages(
        [...node.cgroups.values()].reduce((sum, { dirtyBytes }) => sum + dirtyBytes, 0),
        nowMs,
      );
    const hadTurns = governor.takeTurns(nowMs);
    if (governor.takeSteps(nowMs) || hadTurns) for (const drive of node.drives) this.obey(drive);
    const due = governor.dueDevices(nowMs);
    const drives = node.drives.filter(({ device }) => due.includes(device));
    const ticks = drives.flatMap((drive) => this.read(drive) ?? []);
    governor.take(ticks, due, nowMs);
    governor.takeSteps(nowMs);
    for (const tick of ticks) this.options.onTick?.(governor, tick);
    for (const drive of drives) {
      if (governor.attention(drive.device) === 'calm') this.last.get(drive.device).counters = undefined;
      if (this.obey(drive)) governor.noteWrite(drive.device);
    }
    this.schedule();
  }

  private schedule(): void {
    const [{ clock }, turn] = [this.node, ++this.turn];
    const afterMs = Math.max(0, this.governor.nextDueMs(clock.nowMs) - clock.nowMs);
    clock.after(afterMs, () => turn === this.turn && this.run());
  }

  private read(drive: Drive): Tick | undefined {
    const { device, disk, pacer } = drive;
    const { clock, world } = this.node;
    const cgroups = this.cgroupsOn(drive);
    const before = this.last.get(device);
    const counters = new Map(cgroups.map(({ id, counters, pressureMs }) => [id, { ...counters, pressureMs }]));
    const now = { atMs: clock.nowMs, stat: disk.stat, counters };
    this.last.set(device, now);
    const window = before && diskWindow({ ...before, diskId: device }, { ...now, diskId: device });
    if (!window) return undefined;

    const { brakes } = this.governor.orders(device);
    const activity = cgroups.flatMap(({ id, dirtyBytes }): [string, PartyWindow][] => {
      const [then, now] = [before.counters?.get(id), counters.get(id)];
      const usage = usageBetween(then, now, window.seconds);
      const stalled = (now.pressureMs - (then?.pressureMs ?? 0)) / window.seconds / 1000;
      const isRead = clock.nowMs - this.atWorkMs.get(id) <= ACTIVE_MS || brakes.has(id);
      if (totalIops(usage) > 0 || dirtyBytes >= 2 * MIB) this.atWorkMs.set(id, clock.nowMs);
      const mostStalledFraction = world.kernel.hasPsi && isRead ? stalled : undefined;
      const stalledFraction = this.options.onOtherDisks?.includes(id) ? undefined : mostStalledFraction;
      return [[id, { usage, dirtyBytes, stalledFraction, mostStalledFraction }]];
    });
    const wanted = this.wantedModels.get(device);
    const { refuses } = this.options;
    return {
      device,
      nowMs: clock.nowMs,
      facts: this.governor.disks.get(device).facts,
      disk: window,
      parties: this.partiesOn(drive),
      activity: before.counters && new Map(activity),
      refusedBrakes: refuses === 'io.max' ? new Set(brakes.keys()) : undefined,
      isBrakePending: clock.nowMs < this.brakesFromMs,
      isBounded: this.options.isBounded ?? drive.cache.boundBytes < Infinity,
      costState: wanted && (refuses === 'io.cost' ? 'failed' : pacer.model === wanted ? 'in-force' : 'pending'),
    };
  }

  /** Puts the governor's orders in force, and says whether an io.max line was written. */
  private obey(drive: Drive): boolean {
    const { device, pacer } = drive;
    const [{ brakes, lent }, pacing] = [this.governor.orders(device), this.governor.pacingOf(device)];
    const { refuses } = this.options;
    if (pacing?.model !== this.wantedModels.get(device) && refuses !== 'io.cost')
      this.node.clock.after(PASS_MS, () => pacer.setModel(pacing?.model));
    this.wantedModels.set(device, pacing?.model);

    const { nowMs } = this.node.clock;
    if (brakes.size > 0) this.brakesFromMs ??= nowMs + (this.options.firstBrakeMs ?? 0);
    let wrote = false;
    const parties = this.partiesOn(drive);
    pacer.weights = new Map(
      [...parties].map(([id, { weight }]) => [id, weight * (pacing?.favoured.includes(id) ? pacing.weightFactor : 1)]),
    );
    for (const [id, party] of parties) {
      const wish = {
        device,
        limit: refuses === 'io.max' || nowMs < this.brakesFromMs ? undefined : brakes.get(id)?.limit,
        lentCap: lent.includes(id) ? NO_CAP : undefined,
      };
      const [{ value = '' } = {}] = planIoMax(
        { uid: id, cgroup: id, name: id },
        limitsOf(party, drive),
        new Map([[id, [wish]]]),
      );
      if (value === (this.lines.get(id) ?? '')) continue;
      this.lines.set(id, value);
      this.node.cgroups.get(id).setLimit(parseLimits(value));
      wrote = true;
    }
    return wrote;
  }
}

/** ioqos as it is installed by default. The run's result is each agent's last report of each disk. */
export function ioqos(options: AgentOptions = {}): Controller<Report[]> {
  return (node) => {
    const { clock, world } = node;
    const lines = new Map<string, string>();
    let agent = new Agent(node, options, lines, () => options.learned ?? NOTHING_LEARNED);
    node.onCgroup = () => agent.follow();
    const earlier: Report[] = [];
    const reports = () => node.drives.map(({ device }) => reportOf(agent.governor, device));
    if (world.restartSeconds !== undefined) {
      clock.after(1000 * world.restartSeconds, () => {
        const { disks } = agent.governor;
        earlier.push(...reports());
        agent.stop();
        const { lent } = agent.governor.orders(node.drives[0].device);
        clock.after(
          RESTART_MS,
          () => (agent = new Agent(node, options, lines, (device) => disks.get(device).learned, lent)),
        );
      });
    }
    return () => [...reports(), ...earlier];
  };
}
