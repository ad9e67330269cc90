import { DISK_ITSELF, VICTIM_LOSS } from '../control/model.js';
import { addIo, ioFraction } from '../lib/disk/io.js';
import { deliveredIo, type IoUsage } from '../lib/disk/usage.js';
import type { Account, DiskUse, Loss, Span, Use } from '../state/account.js';
import { fewerLosses } from './coarsen.js';
import { addFigures, delayedSeconds, lostSeconds, movedSeconds, noFigures, type Figures } from './lost-time.js';
import { Histogram, type Percentiles } from './percentiles.js';
import { hullOf, lengthOf, MINUTE, unionOf } from './spans.js';

/** A spell of lost time ends after a minute, or after this long without any. */
const SPELL_GAP_SECONDS = 15;
/** A spell that is shorter counts as this long, so that a moment's wait makes nobody a victim. */
const SHORTEST_SPELL_SECONDS = 20;
/** Less than this in a spell is noise. */
const LEAST_SECONDS = 0.05;
/** These bound the agent's memory. */
const MAX_LOSSES = 1000;
const MAX_USES = 600;

export type DiskFacts = Pick<DiskUse, 'disk' | 'diskId' | 'claims' | 'capacity' | 'source'>;
type Tally<T> = Omit<T, keyof Percentiles | 'seconds'> & { histogram: Histogram };

const withPercentiles = <T extends { histogram: Histogram }>({
  histogram,
  ...rest
}: T): Omit<T, 'histogram'> & Percentiles & { seconds: number } => ({
  ...rest,
  seconds: histogram.seconds,
  ...histogram.percentiles(),
});

const countedSeconds = (spell: Loss): number => Math.max(SHORTEST_SPELL_SECONDS, lengthOf(spell));

function finished(spell: Loss): Loss[] {
  const worstFraction = Math.min(1, lostSeconds(spell) / countedSeconds(spell));
  return movedSeconds(spell) >= LEAST_SECONDS ? [{ ...spell, ...addFigures(noFigures(), spell), worstFraction }] : [];
}

/** The part of the account that is still being written. */
export class OpenHour {
  nodeWorkloads: string[] = [];
  private watched: Span[] = [];
  private losses: Loss[] = [];
  private readonly spells = new Map<string, Loss>();
  private readonly uses = new Map<string, Tally<Use>>();
  private readonly disks = new Map<string, Tally<DiskUse>>();
  private readonly fullSeconds = new Map<string, number>();

  watch(span: Span): void {
    this.watched = unionOf([...this.watched, span]);
    for (const [key, spell] of this.spells) {
      if (lengthOf(spell) < MINUTE && span.from - spell.to < SPELL_GAP_SECONDS) continue;
      this.spells.delete(key);
      this.losses.push(...finished(spell));
    }
    if (this.losses.length > MAX_LOSSES) this.losses = fewerLosses(this.losses, MAX_LOSSES / 2, span.to);
  }

  /** Takes what the parties of one disk have lost in `span`, after `watch`. */
  lose(span: Span, disk: string, losses: readonly (Figures & Pick<Loss, 'id' | 'claims' | 'causes'>)[]): void {
    let fullSeconds = 0;
    for (const { id, claims, causes, ...figures } of losses) {
      const spell = this.spells.get(`${disk} ${id}`) ?? { ...span, disk, id, claims, worstFraction: 0, ...noFigures() };
      this.spells.set(`${disk} ${id}`, Object.assign(addFigures(spell, figures), hullOf(spell, span)));
      if (causes) spell.causes = { ...spell.causes, ...causes };
      const forLackOfRoom = lostSeconds(figures) - figures.limitSeconds - (figures.queueSeconds[DISK_ITSELF] ?? 0);
      fullSeconds = Math.max(fullSeconds, forLackOfRoom);
    }
    this.fullSeconds.set(disk, (this.fullSeconds.get(disk) ?? 0) + fullSeconds);
  }

  /** Whether a neighbour, the disk or a brake is now taking a notable part of anyone's time. */
  hasVictim(): boolean {
    return [...this.spells.values()].some(
      (spell) => delayedSeconds(spell) + spell.brakeSeconds >= VICTIM_LOSS * countedSeconds(spell),
    );
  }

  /** Takes one pod's IO. */
  use(span: Span, seconds: number, { disk, workload }: Pick<Use, 'disk' | 'workload'>, usage: IoUsage): void {
    const key = `${disk} ${workload}`;
    let tally = this.uses.get(key);
    if (!tally) {
      if (this.uses.size >= MAX_USES) this.dropLeastUse();
      const totals = { reads: 0, writes: 0, readBytes: 0, writtenBytes: 0 };
      this.uses.set(key, (tally = { ...span, disk, workload, ...totals, histogram: new Histogram() }));
    }
    tally.to = span.to;
    tally.reads += usage.read.iops * seconds;
    tally.writes += usage.write.iops * seconds;
    tally.readBytes += usage.read.throughputBytes * seconds;
    tally.writtenBytes += usage.write.throughputBytes * seconds;
    tally.histogram.add(deliveredIo(usage).iops, seconds);
  }

  useDisk(span: Span, seconds: number, facts: DiskFacts, { read, write }: IoUsage): void {
    const { from = span.from, histogram = new Histogram() } = this.disks.get(facts.diskId) ?? {};
    histogram.add(100 * ioFraction(addIo(read, write), facts.capacity) || 0, seconds);
    this.disks.set(facts.diskId, { from, to: span.to, ...facts, fullSeconds: 0, histogram });
  }

  account(): Account {
    return {
      watched: this.watched,
      nodeWorkloads: this.nodeWorkloads,
      losses: [...this.losses, ...[...this.spells.values()].flatMap(finished)],
      uses: [...this.uses.values()].map(withPercentiles),
      disks: [...this.disks.values()].map((tally) => ({
        ...withPercentiles(tally),
        fullSeconds: Math.min(tally.histogram.seconds, this.fullSeconds.get(tally.disk) ?? 0),
      })),
    };
  }

  private dropLeastUse(): void {
    const size = ({ reads, writes }: Tally<Use>): number => reads + writes;
    const [key] = [...this.uses].reduce((least, each) => (size(each[1]) < size(least[1]) ? each : least));
    this.uses.delete(key);
  }
}
