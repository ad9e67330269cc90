import { messageOf } from '../../base/errors.js';
import type { Finding } from '../../base/findings.js';
import { DIRECTIONS, totalIops } from '../../control/rates.js';
import { LEEWAY } from '../../control/habits.js';
import { NOTHING_LEARNED, type Learned } from '../../control/learned.js';
import { NO_USAGE } from '../../measure/window.js';
import type { StateFolder } from '../../state/folder.js';
import { LEARNED_FILE, readLearned, writeLearned } from '../../state/learned.js';

const SAVE_GAP_MS = 30_000;
/** A measured ceiling is saved again when it has moved by a tenth. The unloaded latency wanders more than that. */
const CEILING_TOLERANCE = 1.1;
const LATENCY_TOLERANCE = 2;
/** Cloud volumes come and go. The ones that were seen last are kept. */
const MAX_DISKS = 256;
/** Long enough for a damaged file to be noticed, although it has been replaced. */
const DAMAGE_SHOWN_MS = 3_600_000;

const differs = (a = 0, b = 0, tolerance: number): boolean => a > b * tolerance || b > a * tolerance;

function haveHabitsChanged({ habits: saved = {} }: Learned, { habits: now = {} }: Learned): boolean {
  if (Object.keys(saved).length !== Object.keys(now).length) return true;
  return Object.entries(now).some(([id, habit]) => differs(totalIops(saved[id] ?? NO_USAGE), totalIops(habit), LEEWAY));
}

function isNews(saved: Learned, now: Learned): boolean {
  const hasMoved = DIRECTIONS.some((direction) => {
    const [before, after] = [saved.ceilings.measured[direction], now.ceilings.measured[direction]];
    return (
      differs(before.iops, after.iops, CEILING_TOLERANCE) ||
      differs(before.throughputBytes, after.throughputBytes, CEILING_TOLERANCE) ||
      differs(saved.unloadedLatency[direction], now.unloadedLatency[direction], LATENCY_TOLERANCE)
    );
  });
  const hasTurned = !saved.isConfirmed !== !now.isConfirmed || saved.fillsCalibration !== now.fillsCalibration;
  return hasMoved || hasTurned || haveHabitsChanged(saved, now);
}

/** Keeps what was learned across restarts, by disk identity, without ever waiting for the disk. */
export class LearnedStore {
  private readonly disks = new Map<string, Learned>();
  private readonly damage: { text: string; atMs: number } | undefined;
  private isDirty = false;
  private savedAtMs = -Infinity;
  private saving: Promise<void> | undefined;
  private saveError: string | undefined;

  constructor(
    private readonly folder: StateFolder,
    private readonly readOnly: boolean,
    nowMs: number,
  ) {
    const { value, damage } = readLearned(folder);
    for (const { diskId, ...learned } of value?.disks ?? []) this.disks.set(diskId, learned);
    this.damage = damage === undefined ? undefined : { text: damage, atMs: nowMs };
    try {
      if (this.damage && !readOnly) folder.setAside(LEARNED_FILE);
    } catch (error) {
      this.saveError = messageOf(error);
    }
  }

  get(diskId: string): Learned {
    return this.disks.get(diskId) ?? NOTHING_LEARNED;
  }

  offer(diskId: string, learned: Learned, nowMs: number): void {
    if (isNews(this.get(diskId), learned)) {
      this.disks.delete(diskId);
      this.disks.set(diskId, learned);
      this.isDirty = true;
    }
    if (!this.isDirty || this.saving || nowMs - this.savedAtMs < SAVE_GAP_MS) return;
    this.savedAtMs = nowMs;
    this.saving = this.save().finally(() => (this.saving = undefined));
  }

  async stop(): Promise<void> {
    await this.saving;
    if (this.isDirty) await this.save();
  }

  findings(nowMs: number): Finding[] {
    const findings: Finding[] = [];
    if (this.damage && nowMs - this.damage.atMs < DAMAGE_SHOWN_MS) {
      findings.push({
        severity: 'warning',
        code: 'learned-lost',
        cause: `${this.damage.text}, so the disks' capacities are learned again`,
        remedy: `nothing needs doing; the file is kept as ${LEARNED_FILE}.damaged`,
      });
    }
    if (this.saveError !== undefined) {
      findings.push({
        severity: 'warning',
        code: 'learned-unsaved',
        cause: `what was learned about the disks cannot be saved, so a restart would lose it: ${this.saveError}`,
        remedy: `free some space in ${this.folder.path}, and check that it can be written`,
      });
    }
    return findings;
  }

  private async save(): Promise<void> {
    this.isDirty = false;
    if (this.readOnly) return;
    const records = [...this.disks].slice(-MAX_DISKS).map(([diskId, learned]) => ({ diskId, ...learned }));
    try {
      await writeLearned(this.folder, records);
      this.saveError = undefined;
    } catch (error) {
      this.saveError = messageOf(error);
      this.isDirty = true;
    }
  }
}
