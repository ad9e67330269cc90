import { codeOf } from '../base/errors.js';
import type { Finding } from '../base/findings.js';
import { isBdiFile } from '../host/bdi.js';
import { UNSET } from '../host/control-files.js';
import type { Host } from '../host/fs.js';
import type { MonotonicClock } from '../measure/sample.js';
import type { Intent, Want } from '../plan/intent.js';
import type { Inventory } from '../plan/inventory.js';
import { lineKey, type Journal, type JournalEntry, type LineAddress } from '../state/journal.js';
import {
  compareIntents,
  markUnhonouredWeights,
  newEntry,
  outcomeWithoutAgent,
  readLine,
  settledOutcome,
  type Comparison,
} from './compare.js';
import { KernelWriter, type WriteResult } from './kernel-writer.js';
import type { Change, Outcome } from './outcome.js';
import { ownValues } from './ownership.js';
import { NOT_RECORDED, notKept, undoFailure, writeBlocked, writeRefusal, type Refusal } from './refusals.js';

/** A write to an io.cost file freezes the disk's queue, so a refused write is not repeated in every pass. */
const RETRY_MS = 60_000;
/** A healthy disk drains its queue well within this. */
const BLOCKED_AFTER_MS = 10_000;

export interface Applied {
  outcomes: Outcome[];
  changes: Change[];
  findings: Finding[];
}

export interface ApplierOptions {
  host: Host;
  journal: Journal;
  clock: MonotonicClock;
  /** When given, writes that freeze a queue go in the background, and this asks for the pass that takes in the result. */
  onCostWritten?: (() => void) | undefined;
}

interface Write extends Change {
  intent: Intent;
  entry: JournalEntry;
  isNew: boolean;
  replacesAnother: boolean;
}

/** What one call has done so far. */
interface Progress extends Omit<Applied, 'outcomes'> {
  /** The outcomes that differ from their comparison's. Undefined for a line that has vanished. */
  revised: Map<Intent, Outcome | undefined>;
}

const isCostFile = ({ file }: LineAddress): boolean => file === 'io.cost.qos' || file === 'io.cost.model';

const diskKey = (device: string, diskId: string): string => `${device} ${diskId}`;

/** Wanted lines go first. Then weights are undone before io.cost is disabled, and the model after. */
const orderOf = ({ intent, file }: Write): number =>
  intent.action === 'want' ? -2 : ['io.cost.qos', 'io.cost.model'].indexOf(file);

/** Carries out the decisions of apply/decide. It records a line in the journal, writes it, and reads it back. */
export class Applier {
  private readonly host: Host;
  private readonly journal: Journal;
  private readonly writer: KernelWriter<Write>;
  private readonly refused = new Map<
    string,
    { value: string; untilMs: number; refusal?: Refusal; finding?: Finding }
  >();

  /** The disks that have had an io.max, by `diskKey`. */
  private readonly throttled = new Set<string>();

  constructor(private readonly options: ApplierOptions) {
    this.host = options.host;
    this.journal = options.journal;
    this.writer = new KernelWriter(options.host, () => options.onCostWritten?.());
  }

  /** Whether background writes are under way, or their results await a pass. */
  get isWriting(): boolean {
    return this.writer.isBusy;
  }

  drain(): Promise<void> {
    return this.writer.drain();
  }

  /** Applies a whole plan. Each line is in the saved journal before it is written. */
  apply(inventory: Inventory, intents: readonly Intent[]): Applied {
    const progress: Progress = { changes: [], findings: [], revised: new Map() };
    for (const [key, { untilMs }] of this.refused) if (this.options.clock() >= untilMs) this.refused.delete(key);
    for (const result of this.writer.takeFinished()) this.finish(progress, result);
    const applied = this.carryOut(progress, inventory, intents, () => this.journal.save());
    this.journal.retainOthers((line) => readLine(this.host, line) === line.value);
    this.journal.save();
    return applied;
  }

  /** Applies a few intents, and touches no other line. A pod's line is recorded only in memory, so that this waits for no disk. */
  applySome(inventory: Inventory, intents: readonly Intent[]): Applied {
    // The next agent finds a pod's brake by its mark, but needs the journal for a unit's line or a device's.
    const needsRecord = intents.some((intent) => intent.podUid === undefined && !this.journal.get(intent));
    const save = (): boolean => needsRecord && this.journal.save();
    const progress: Progress = { changes: [], findings: [], revised: new Map() };
    // A brake need not wait for the pass that takes in the other results.
    const isNamed = (write: Write): boolean => intents.some((intent) => lineKey(intent) === lineKey(write));
    for (const result of this.writer.takeFinished(isNamed)) this.finish(progress, result);
    return this.carryOut(progress, inventory, intents, save);
  }

  /** What `apply` would find. It changes nothing. */
  compare(inventory: Inventory, intents: readonly Intent[], { hasAgent }: { hasAgent: boolean }): Applied {
    const progress: Progress = { changes: [], findings: [], revised: new Map() };
    const comparisons = compareIntents(this.host, this.journal, inventory, intents);
    for (const comparison of comparisons) {
      if (hasAgent) this.mustWait(progress, comparison);
      else progress.revised.set(comparison.intent, outcomeWithoutAgent(comparison));
    }
    return this.summarise(progress, comparisons);
  }

  private carryOut(progress: Progress, inventory: Inventory, intents: readonly Intent[], save: () => boolean): Applied {
    const comparisons = compareIntents(this.host, this.journal, inventory, intents);
    const writes: Write[] = [];
    const inBackground = (write: Write): boolean => this.options.onCostWritten !== undefined && this.mayFreeze(write);
    /** The kernel refuses a weight until io.cost has been written for its disk. */
    const awaitingCost = new Set<string>();
    for (const comparison of comparisons) {
      const { intent, entry, isAdopted, decision, actual, diskId } = comparison;
      if (intent.file === 'io.max' && actual !== undefined && actual !== UNSET['io.max'])
        this.throttled.add(diskKey(intent.device, diskId));
      if (entry && isAdopted) this.journal.adopt(entry);
      if (this.mustWait(progress, comparison)) continue;
      if (decision === 'write' && intent.file === 'io.weight' && awaitingCost.has(intent.device)) continue;
      const write = this.record(comparison);
      if (!write) continue;
      writes.push(write);
      if (inBackground(write) && isCostFile(write) && decision === 'write') awaitingCost.add(write.device);
    }

    // A full state folder must not leave pods uncapped. An empty line needs no record: it can be adopted later.
    const isRecorded = writes.length === 0 || save();
    const background = new Map<string, Write[]>();
    for (const write of writes.sort((a, b) => orderOf(a) - orderOf(b))) {
      if (write.replacesAnother && !isRecorded) this.readBack(progress, write, NOT_RECORDED);
      else if (inBackground(write)) background.set(write.device, [...(background.get(write.device) ?? []), write]);
      else this.finish(progress, this.writer.writeNow(write));
    }
    for (const [device, ofDisk] of background) this.writer.start(device, ofDisk, this.options.clock());
    return this.summarise(progress, comparisons);
  }

  private mayFreeze(write: Write): boolean {
    return (
      isCostFile(write) || (write.file === 'io.max' && !this.throttled.has(diskKey(write.device, write.entry.diskId)))
    );
  }

  /** Whether a line must be left for a later pass: it is being written, its disk's queue may be frozen, or its write was just refused. */
  private mustWait(progress: Progress, { intent, decision, entry, outcome }: Comparison): boolean {
    const needsWrite = decision === 'write' || decision === 'restore';
    const isUnsettled = this.writer.isUnsettled(intent);
    if (!needsWrite && !isCostFile(intent)) return isUnsettled;
    const revise = (refusal: Refusal | undefined): unknown =>
      outcome && refusal && progress.revised.set(intent, { ...outcome, ...refusal });

    // While its queue is frozen, a write to any of the disk's cgroup lines would block too.
    const busySinceMs = isBdiFile(intent.file) ? undefined : this.writer.busySinceMs(intent.device);
    if (busySinceMs !== undefined) {
      if (needsWrite && this.options.clock() - busySinceMs >= BLOCKED_AFTER_MS) {
        const blocked = writeBlocked(intent);
        if (decision === 'write') revise(blocked);
        else progress.findings.push({ severity: 'error', ...blocked.problem, device: intent.device });
      }
      return true;
    }
    if (isUnsettled) return true;
    const refused = needsWrite ? this.refused.get(lineKey(intent)) : undefined;
    if (!refused || refused.value !== (decision === 'write' ? intent.value : entry?.before)) return false;
    revise(refused.refusal);
    if (refused.finding && !progress.findings.includes(refused.finding)) progress.findings.push(refused.finding);
    return true;
  }

  /** Brings the journal into line with a decision, and gives the write that it calls for. */
  private record(comparison: Comparison): Write | undefined {
    const { intent, decision, actual = '', entry } = comparison;
    const { journal } = this;
    if (decision === 'agree' && entry && intent.action === 'want') {
      const isPlain = entry.written.length === 1 && entry.written[0] === actual && !entry.braked;
      if (!isPlain || intent.unbrakedValue !== undefined) journal.setValues(entry, ownValues(intent, entry));
    }
    if (decision === 'conflict') journal.noteOther(intent, actual);
    if (decision === 'forget') journal.delete(intent);
    if (decision === 'write' && intent.action === 'want') return this.recordWrite(intent, comparison);
    if (decision !== 'restore' || !entry) return undefined;
    const { cgroup, file, device, before: to, podName } = entry;
    const change = { cgroup, file, device, from: actual, to, reason: 'back to what it was before ioqos', podName };
    return { ...change, intent, entry, isNew: false, replacesAnother: false };
  }

  private recordWrite(intent: Want, { actual = '', owner, diskId, entry: recorded }: Comparison): Write {
    const { cgroup, file, device, value: to, reason, podName } = intent;
    const replacesAnother = owner === 'other';
    // When another tool has set the line since it was recorded, that value is the one to give back.
    const entry = recorded && !replacesAnother ? recorded : newEntry(intent, diskId, actual, []);
    if (entry !== recorded) this.journal.put(entry);
    const current = owner === 'ioqos' && actual !== UNSET[file] ? actual : undefined;
    this.journal.setValues(entry, ownValues(intent, entry, current));
    const change = { cgroup, file, device, from: actual, to, reason, podName };
    return { ...change, intent, entry, isNew: entry !== recorded, replacesAnother };
  }

  private finish(progress: Progress, { write, error }: WriteResult<Write>): void {
    const { intent, cgroup, file, device, from, to, reason, podName } = write;
    if (error === undefined) progress.changes.push({ cgroup, file, device, from, to, reason, podName });
    if (error === undefined && file === 'io.max') this.throttled.add(diskKey(device, write.entry.diskId));
    if (intent.action !== 'want') return this.finishRestore(progress, write, error);
    this.readBack(progress, write, error === undefined ? undefined : writeRefusal(intent, error));
  }

  private readBack(progress: Progress, write: Write, known: Refusal | undefined): void {
    const { intent, entry, isNew } = write;
    const actual = readLine(this.host, intent);
    if (actual === undefined) {
      // The pod went away in mid-pass.
      this.journal.delete(entry);
      progress.revised.set(intent, undefined);
    } else if (actual === intent.value && intent.action === 'want') {
      this.journal.setValues(entry, ownValues(intent, entry));
      progress.revised.set(intent, settledOutcome(intent, actual));
    } else {
      if (isNew && actual === entry.before) this.journal.delete(entry);
      const refusal = known ?? notKept(intent, actual);
      progress.revised.set(intent, { setting: intent, actual, ...refusal });
      this.refused.set(lineKey(intent), { value: intent.value, untilMs: this.options.clock() + RETRY_MS, refusal });
    }
  }

  private finishRestore(progress: Progress, { intent, entry, to }: Write, error: unknown): void {
    if (error === undefined) {
      this.journal.delete(entry);
      if (to !== UNSET[entry.file]) this.journal.noteOther(entry, to);
      // A lifted line is reported as the kernel holds it now.
      if (intent.value !== '') progress.revised.set(intent, settledOutcome(intent, readLine(this.host, entry) ?? to));
      return;
    }
    // When its cgroup or disk is gone, the next pass forgets the line.
    const finding = ['ENOENT', 'ENODEV'].includes(codeOf(error) ?? '') ? undefined : undoFailure(entry, error);
    if (finding) progress.findings.push(finding);
    if (isCostFile(entry))
      this.refused.set(lineKey(entry), { value: to, untilMs: this.options.clock() + RETRY_MS, finding });
  }

  private summarise({ revised, changes, findings }: Progress, comparisons: readonly Comparison[]): Applied {
    const outcomes: Outcome[] = [];
    for (const { intent, outcome } of comparisons) {
      const final = revised.size > 0 && revised.has(intent) ? revised.get(intent) : outcome;
      if (final) outcomes.push(final);
    }
    return { outcomes: markUnhonouredWeights(this.host, outcomes), changes, findings };
  }
}
