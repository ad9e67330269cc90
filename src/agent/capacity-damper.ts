import { offersIoToVolumes, type DiskCapacity } from '../lib/disk/capacity.js';
import type { IoRate } from '../lib/disk/io.js';
import type { NodeDisk, PublishedDisk } from '../lib/scheduling/node-annotations.js';
import { monotonicMs, type MonotonicClock } from '../measure/sample.js';

/* A learned capacity moves all the time, and every patch of a Node reaches each scheduler and controller that watches. */

const LEAST_MOVE = 0.2;
const LEAST_GAP_MS = 10 * 60_000;

type Figures = Pick<DiskCapacity, 'capacity' | 'fixedCapacity' | 'source' | 'readWriteRatio'>;

const MEASURES = ['iops', 'throughputBytes'] as const;
const hasMoved = (from: IoRate, to: IoRate, fraction: number): boolean =>
  MEASURES.some((measure) => Math.abs(to[measure] - from[measure]) >= Math.max(1, fraction * from[measure]));
const fixedOf = ({ fixedCapacity, capacity }: Figures): IoRate => fixedCapacity ?? capacity;

function publishedFigures(disk: PublishedDisk, published: readonly NodeDisk[]): Figures {
  const found = published.find(({ name }) => name === disk.name);
  return found ? { ...found, capacity: found.capacity ?? fixedOf(disk) } : disk;
}

/** Any other change comes from the config or a calibration, and goes out at once. */
function isChangeOfLearning(before: Figures, now: Figures): boolean {
  return [before.source, now.source].includes('learned') && !hasMoved(fixedOf(before), fixedOf(now), 0);
}

function isWorthAPatch(before: Figures, now: PublishedDisk): boolean {
  const offeredNothing = !offersIoToVolumes({ kind: now.kind, source: before.source });
  return now.source !== 'learned' || offeredNothing || hasMoved(before.capacity, now.capacity, LEAST_MOVE);
}

/** Lets a learned capacity onto the Node only when it has moved by a fifth, and at most once in ten minutes. */
export class CapacityDamper {
  /** What the Node has, or is about to have, by disk name. */
  private readonly chosen = new Map<string, Figures>();
  private readonly startedMs: number;
  private movedMs = -Infinity;

  constructor(private readonly clock: MonotonicClock = monotonicMs) {
    this.startedMs = clock();
  }

  /** The disks to publish now. `readPublished` gives those that the Node has, which an earlier agent may have chosen. */
  damp(disks: readonly PublishedDisk[], readPublished: () => readonly NodeDisk[]): PublishedDisk[] {
    const nowMs = this.clock();
    const { movedMs } = this;
    return disks.map((disk) => {
      const before = this.chosen.get(disk.name) ?? publishedFigures(disk, readPublished());
      // An earlier agent may have published its figure just before this one started.
      const lastMs = before.source === 'learned' ? Math.max(movedMs, this.startedMs) : movedMs;
      const isDamped = isChangeOfLearning(before, disk);
      const moves = !isDamped || (isWorthAPatch(before, disk) && nowMs - lastMs >= LEAST_GAP_MS);
      if (isDamped && moves && before !== disk) this.movedMs = nowMs;
      const { capacity, fixedCapacity, source, readWriteRatio } = moves ? disk : before;
      this.chosen.set(disk.name, { capacity, fixedCapacity, source, readWriteRatio });
      return { ...disk, capacity, fixedCapacity, source, readWriteRatio };
    });
  }
}
