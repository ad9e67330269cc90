import { isDeepStrictEqual } from 'node:util';
import { Applier, type Applied } from '../apply/apply.js';
import { Effects, type CostState, type MissingBrake } from '../apply/effects.js';
import { adoptStaleBounds, adoptStaleBrakes } from '../apply/marked-lines.js';
import { unrecordedLines } from '../apply/unrecorded-lines.js';
import type { Finding } from '../base/findings.js';
import { DISKS_KEY } from '../cluster/trim.js';
import type { ClusterView } from '../cluster/view.js';
import { resolveConfig, type Config } from '../config/resolve.js';
import type { ConfigFile } from '../config/schema.js';
import { readBootId } from '../host/boot.js';
import type { Host } from '../host/fs.js';
import type { KubeNode } from '../lib/objects.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { monotonicMs, type MonotonicClock, type Sample } from '../measure/sample.js';
import type { Brakes, PlanInputs } from '../plan/context.js';
import { memoryGuards, withoutUnguardedWrites, type MemoryGuard } from '../plan/dirty-bound.js';
import { isWhollyKnown, type Inventory } from '../plan/inventory.js';
import type { Plan } from '../plan/model.js';
import { planNode, replanDirtyBounds, replanIoMax } from '../plan/plan.js';
import type { Lessons } from '../plan/protection.js';
import { readCalibrations } from '../state/calibrations.js';
import type { StateFolder } from '../state/folder.js';
import { Journal } from '../state/journal.js';
import { readLeases } from '../state/leases.js';
import {
  clusterFindings,
  configFindings,
  doubtfulConfigFindings,
  leftInForceFindings,
  notCleanFindings,
  stateFindings,
} from '../status/findings.js';
import { STATUS_VERSION, type NodeStatus } from '../status/node-status.js';
import { Estimator } from './estimator.js';
import { FloodWatch } from './flood-watch.js';
import { InventoryReader } from './inventory/reader.js';
import { isStill } from './stillness.js';

export interface ReconcilerOptions {
  host: Host;
  state: StateFolder;
  /** Write nothing, to the kernel or the state folder: only compare. */
  readOnly?: boolean;
  /** `--dry-run`: observe mode, whatever the config says. */
  forceObserve?: boolean;
  agentPodUid?: string | undefined;
  podNames?: ReadonlyMap<string, string> | undefined;
  clock?: MonotonicClock;
  /** When given, writes that freeze a disk's queue go in the background, and this is called when another pass is due. */
  onCostWritten?: () => void;
}

export interface PassInputs {
  view: ClusterView;
  /** Undefined while there is no good config. */
  configFile: ConfigFile | undefined;
  configError?: string | undefined;
  /** On the wall clock. */
  nowMs: number;
}

/** What a pass planned from, and its plan. */
interface Pass extends PlanInputs {
  plan: Plan;
}

const nothingApplied = (): Applied => ({ outcomes: [], changes: [], findings: [] });

/** The one way through: sample, estimate, plan, apply, status. A pass works from the current state, and is safe to repeat. */
export class Reconciler {
  readonly journal: Journal;
  readonly applier: Applier;
  readonly inventoryReader: InventoryReader;
  /** The disks whose weights follow the busy pods. While there are any, `tick` is due every second. */
  sharedDevices: readonly string[] = [];
  /** What protection has learned, for the next pass. */
  lessons: Lessons = new Map();
  private readonly estimator: Estimator;
  private readonly floods: FloodWatch;
  private brakes: Brakes = new Map();
  /** The devices that are to have `strict_limit` for a brake's sake, and the brakes that had to do without. */
  private guarded: string[] = [];
  private unguarded: MemoryGuard[] = [];
  private last: Pass | undefined;
  private effects: Effects | undefined;
  /** What the last pass could not write. A look cannot find that out. */
  private lastFailures: Finding[] = [];
  private resolved: { file: ConfigFile; node: KubeNode | undefined; config: Config } | undefined;

  constructor(private readonly options: ReconcilerOptions) {
    const { host, state, clock = monotonicMs, onCostWritten } = options;
    this.journal = new Journal(state, readBootId(host));
    this.inventoryReader = this.newInventoryReader();
    this.estimator = new Estimator(host, clock);
    this.floods = new FloodWatch(host, this.journal, clock);
    this.applier = new Applier({ host, journal: this.journal, clock, onCostWritten });
  }

  pass(inputs: PassInputs): NodeStatus {
    const config = this.configFor(inputs);
    const { inventory, damage } = this.inventoryReader.read(inputs.view, config, inputs.nowMs);
    this.estimator.sampleAll(inventory, this.last);
    if (!this.last) {
      this.brakes = new Map([...adoptStaleBrakes(this.options.host, inventory, this.journal), ...this.brakes]);
      adoptStaleBounds(this.options.host, inventory, this.journal);
    }
    const pass = this.plan(inventory, config);
    const { intents } = pass.plan;
    const applied = this.options.readOnly
      ? this.applier.compare(inventory, intents, { hasAgent: false })
      : this.applier.apply(inventory, intents);

    if (!this.options.readOnly && hasNamedEveryLine(pass)) this.journal.markRebuilt();
    this.estimator.count(pass, applied.outcomes);
    this.last = pass;
    this.effects = new Effects({ fs: this.options.host, journal: this.journal, inventory }, applied.outcomes);
    this.lastFailures = applied.findings;
    const shared = intents.filter(({ kind, action }) => kind === 'slice-weight' && action === 'want');
    this.sharedDevices = [...new Set(shared.map(({ device }) => device))];
    return this.status(inputs, pass, applied, damage);
  }

  /** The node as it is now, read afresh. It writes nothing, and advances no estimate and no counter. */
  look(inputs: PassInputs): NodeStatus {
    const config = this.configFor(inputs);
    const { inventory, damage } = this.newInventoryReader().read(inputs.view, config, inputs.nowMs);
    const pass = this.plan(inventory, config);
    const compared = this.applier.compare(inventory, pass.plan.intents, { hasAgent: !this.options.readOnly });
    return this.status(inputs, pass, { ...compared, findings: this.lastFailures }, damage);
  }

  /** Samples between two passes, and says whether the load now calls for one. */
  tick(): boolean {
    return !this.last || this.estimator.tick(this.last, this.sharedDevices, this.last.load);
  }

  /** Whether a pass with the same objects and config would only repeat the one that gave `status`. */
  wouldRepeat(status: NodeStatus, nowMs: number): boolean {
    const { host, clock = monotonicMs } = this.options;
    const { sample } = this.estimator;
    return (
      sample !== undefined &&
      this.inventoryReader.holds(status.snapshot, status.config, nowMs) &&
      isStill(host, status, sample, clock) &&
      !this.stateFolderChanged()
    );
  }

  get podSample(): Sample | undefined {
    return this.estimator.sample;
  }

  /** Whether the pods have been watched for long enough to tell the busy from the idle. */
  get knowsLoad(): boolean {
    return this.estimator.load.settled;
  }

  /** Whether a command has stored or removed a lease or a calibration since the last pass. */
  stateFolderChanged(): boolean {
    if (!this.last) return false;
    const { state } = this.options;
    const { leases, calibrations, nowMs } = this.last.inventory;
    return !isDeepStrictEqual(
      [leases, calibrations],
      [readLeases(state, nowMs).leases, readCalibrations(state).calibrations],
    );
  }

  /**
   * Sets the governor's brakes and lent caps, which every later pass keeps, and writes the io.max lines that this
   * changes. It reads no other file.
   */
  setBrakes(wanted: Brakes): Applied {
    const { last, brakes: before } = this;
    if (!last || this.options.readOnly || before.size + wanted.size === 0) {
      this.brakes = wanted;
      return nothingApplied();
    }
    const guards = this.guardMemory(last, wanted);
    const brakes = (this.brakes = withoutUnguardedWrites(wanted, this.unguarded));
    const changed = new Set(
      [...before.keys(), ...brakes.keys()].filter((id) => !isDeepStrictEqual(before.get(id), brakes.get(id))),
    );
    const applied = this.applier.applySome(last.inventory, replanIoMax({ ...last, brakes }, last.plan, changed));
    this.effects?.revise(changed, applied.outcomes);
    return { ...applied, changes: [...guards.changes, ...applied.changes] };
  }

  /** Bounds the dirty pages of the disks that are flooded, and frees the others. It is due every second. */
  watchFloods(): Applied {
    const { last, floods } = this;
    if (last?.config?.mode !== 'enforce' || this.options.readOnly) {
      floods.forget();
      return nothingApplied();
    }
    const before = floods.floodedDevices;
    if (!floods.sample(last.inventory, last.config, last.plan.disks)) return nothingApplied();
    // A pass brings the news into the status.
    if (!isDeepStrictEqual(before, floods.floodedDevices)) this.options.onCostWritten?.();
    return this.applyDirtyBounds(last);
  }

  get boundedDevices(): string[] {
    return this.floods.boundedDevices;
  }

  /** A bound is right only while an agent watches the flood. */
  endFloods(): Applied {
    this.floods.forget();
    if (!this.last || this.options.readOnly) return nothingApplied();
    const applied = this.applyDirtyBounds(this.last);
    if (applied.changes.length > 0) this.journal.save();
    return applied;
  }

  /** The entries of the last `setBrakes` that are not in force. It reads no file. */
  missingBrakes(): MissingBrake[] {
    const halved = this.unguarded.map(({ partyId, device }): MissingBrake => ({ partyId, device, why: 'unsupported' }));
    const others = (this.effects?.missingBrakes(this.brakes) ?? []).filter(
      (missing) => !halved.some(({ partyId, device }) => partyId === missing.partyId && device === missing.device),
    );
    return [...halved, ...others];
  }

  /** The io.max that another tool has set on a party, or on one of its containers. It is read once after each pass. */
  foreignLimit(partyId: string, device: string): IoUsage | undefined {
    return this.effects?.foreignLimit(partyId, device);
  }

  /** What became of the io.cost lines that the last pass wanted for a disk; undefined when it wanted none. */
  costState(device: string): CostState | undefined {
    return this.effects?.costState(device);
  }

  /** Puts the guards in force that `brakes` need, before those are written. */
  private guardMemory(last: Pass, brakes: Brakes): Applied {
    const guards = memoryGuards(last.inventory, brakes);
    const before = this.guarded;
    this.guarded = [...new Set(guards.flatMap(({ guardedDevices = [] }) => guardedDevices))];
    const applied = isDeepStrictEqual(before, this.guarded) ? nothingApplied() : this.applyDirtyBounds(last);
    this.unguarded = guards.filter(
      ({ guardedDevices }) => !guardedDevices?.every((each) => this.floods.isStrict(each)),
    );
    return applied;
  }

  private applyDirtyBounds(last: Pass): Applied {
    const intents = replanDirtyBounds({ ...last, dirtyBounds: this.floods.bounds(this.guarded) });
    return this.applier.applySome(last.inventory, intents);
  }

  private plan(inventory: Inventory, config: Config | undefined): Pass {
    const inputs: PlanInputs = {
      inventory,
      config,
      load: this.estimator.load,
      owned: this.journal,
      brakes: this.brakes,
      dirtyBounds: this.floods.bounds(this.guarded),
      lessons: this.lessons,
    };
    return { ...inputs, plan: planNode(inputs) };
  }

  private status(
    inputs: PassInputs,
    { inventory, config, plan }: Pass,
    applied: Applied,
    damage: string[],
  ): NodeStatus {
    const { journal, estimator } = this;
    const ownedLines = journal.size;
    return {
      version: STATUS_VERSION,
      snapshot: inventory,
      config,
      plan,
      outcomes: applied.outcomes,
      changes: applied.changes,
      findings: [
        ...configFindings(inputs.configError, inputs.configFile !== undefined),
        ...(inputs.configFile ? doubtfulConfigFindings(inputs.configFile) : []),
        ...clusterFindings(inputs.view, config),
        ...leftInForceFindings(config, ownedLines),
        ...stateFindings(this.options.state.path, damage, journal),
        ...plan.findings,
        ...this.floods.findings(),
        ...applied.findings,
        ...(config?.mode === 'off' ? this.checkClean(inventory) : []),
      ],
      ownedLines,
      capTimes: estimator.capTimes,
      delivered: estimator.delivered,
      protection: [],
    };
  }

  private checkClean(inventory: Inventory): Finding[] {
    const { journal } = this;
    const hasEnforced = journal.hasFile || DISKS_KEY in (inventory.node?.metadata.annotations ?? {});
    return hasEnforced ? notCleanFindings(unrecordedLines(this.options.host, inventory, journal).length, journal) : [];
  }

  private newInventoryReader(): InventoryReader {
    const { host: fs, state, agentPodUid, podNames } = this.options;
    return new InventoryReader({ fs, state, journal: this.journal, agentPodUid, podNames });
  }

  private configFor({ configFile: file, view: { node } }: PassInputs): Config | undefined {
    // Without its labels, a canary would take the settings of all the other nodes.
    if (!file || (file.nodes?.length && !node)) return undefined;
    if (this.resolved?.file !== file || this.resolved.node !== node) {
      const config = resolveConfig(file, node?.metadata.labels);
      this.resolved = { file, node, config: this.options.forceObserve ? { ...config, mode: 'observe' } : config };
    }
    return this.resolved.config;
  }
}

/** Such a pass has had the chance to adopt all that a lost journal held. */
function hasNamedEveryLine({ config, inventory }: Pass): boolean {
  return config?.mode === 'enforce' && inventory.podsKnown && inventory.pods.every(isWhollyKnown);
}
