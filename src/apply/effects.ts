import { UNIT_PREFIX } from '../control/model.js';
import { containerCgroups } from '../host/cgroups.js';
import type { HostFs } from '../host/fs.js';
import { parseLimits } from '../host/io-max.js';
import { lowerUsage, type IoUsage } from '../lib/disk/usage.js';
import type { Brakes } from '../plan/context.js';
import type { Setting } from '../plan/intent.js';
import type { Inventory } from '../plan/inventory.js';
import type { Journal } from '../state/journal.js';
import { readLine } from './compare.js';
import type { Outcome, SettingState } from './outcome.js';
import { ownerOf } from './ownership.js';

/** A brake or a lent cap that is wanted, and not in the kernel. */
export interface MissingBrake {
  partyId: string;
  device: string;
  /** Only `pending` passes by itself. `not-planned` is for a party that is gone, unknown or paused. */
  why: 'conflict' | 'refused' | 'unsupported' | 'pending' | 'not-planned';
}

export type CostState = 'in-force' | 'pending' | 'failed';

const partyIdOf = ({ podUid, unit }: Setting): string | undefined => (unit === undefined ? podUid : UNIT_PREFIX + unit);

function whyMissing(outcome: Outcome | undefined): MissingBrake['why'] | undefined {
  if (outcome?.setting.action !== 'want') return outcome?.state === 'unsupported' ? 'unsupported' : 'not-planned';
  if (outcome.state === 'failed') return outcome.problem?.code === 'conflict' ? 'conflict' : 'refused';
  if (outcome.state === 'ineffective') return 'unsupported';
  return outcome.state === 'pending' || outcome.state === 'unsupported' ? outcome.state : undefined;
}

function costStateOf(states: readonly SettingState[]): CostState {
  if (states.every((state) => state === 'enforced')) return 'in-force';
  return states.every((state) => state === 'enforced' || state === 'pending') ? 'pending' : 'failed';
}

/** What became of the governor's wishes, from the outcomes of one pass and of the brakes that were set since. */
export class Effects {
  private readonly laterOutcomes = new Map<string, Outcome[]>();
  private readonly foreignLimits = new Map<string, IoUsage | undefined>();

  constructor(
    private readonly sources: { fs: HostFs; journal: Journal; inventory: Inventory },
    private readonly outcomes: readonly Outcome[],
  ) {}

  /** Takes in what became of the io.max lines of some parties. */
  revise(partyIds: Iterable<string>, outcomes: readonly Outcome[]): void {
    for (const id of partyIds)
      this.laterOutcomes.set(
        id,
        outcomes.filter(({ setting }) => partyIdOf(setting) === id),
      );
  }

  missingBrakes(brakes: Brakes): MissingBrake[] {
    return [...brakes].flatMap(([partyId, wishes]) => {
      const outcomes = this.laterOutcomes.get(partyId) ?? this.outcomes;
      return wishes.flatMap(({ device }) => {
        const why = whyMissing(
          outcomes.find(
            ({ setting }) => setting.file === 'io.max' && setting.device === device && partyIdOf(setting) === partyId,
          ),
        );
        return why ? [{ partyId, device, why }] : [];
      });
    });
  }

  costState(device: string): CostState | undefined {
    const states = this.outcomes
      .filter(({ setting }) => setting.device === device && setting.kind.startsWith('cost-'))
      .map(({ state }) => state);
    return states.length > 0 ? costStateOf(states) : undefined;
  }

  foreignLimit(partyId: string, device: string): IoUsage | undefined {
    const key = `${partyId} ${device}`;
    if (!this.foreignLimits.has(key)) this.foreignLimits.set(key, this.readForeignLimit(partyId, device));
    return this.foreignLimits.get(key);
  }

  private readForeignLimit(partyId: string, device: string): IoUsage | undefined {
    const { fs, journal, inventory } = this.sources;
    const party =
      inventory.pods.find(({ uid }) => uid === partyId) ??
      inventory.units.find(({ name }) => UNIT_PREFIX + name === partyId);
    if (!party) return undefined;
    // A runtime's block IO classes put their limits on containers.
    const limits = [party.cgroup, ...containerCgroups(fs, party.cgroup)].flatMap((cgroup) => {
      const line = { cgroup, file: 'io.max', device } as const;
      const actual = readLine(fs, line);
      return actual !== undefined && ownerOf(line, actual, journal.get(line)) === 'other' ? [parseLimits(actual)] : [];
    });
    return limits.length > 0 ? limits.reduce(lowerUsage) : undefined;
  }
}
