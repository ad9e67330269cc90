import { readLine } from '../apply/compare.js';
import { ownerOf } from '../apply/ownership.js';
import type { Finding } from '../base/findings.js';
import { nameList } from '../base/format.js';
import type { Config } from '../config/resolve.js';
import { BDI_FILES, fineRatioValue, readDirtyThresholdBytes, type BdiFile } from '../host/bdi.js';
import { deviceStack } from '../host/block-devices.js';
import type { HostFs } from '../host/fs.js';
import { readMemoryTotalBytes, readNodeDirtyBytes } from '../host/meminfo.js';
import { formatBytes, MIB } from '../lib/quantity.js';
import type { MonotonicClock } from '../measure/sample.js';
import { boundableDevices, foreignBoundFinding, podWriters } from '../plan/dirty-bound.js';
import { BURST_BYTES, nextFlood, type Backlog, type Flood } from '../plan/flood.js';
import type { DirtyBound } from '../plan/intent.js';
import type { Inventory } from '../plan/inventory.js';
import type { DescribedDisk } from '../plan/model.js';
import type { Journal } from '../state/journal.js';
import { nodeWriters, sampleWriter, type WriterSample } from './inventory/dirty-writers.js';

/** A caller that comes every second may be a little early. */
const MIN_SAMPLE_MS = 900;
/** Less than this in one sample does not show which disk a backlog is for. */
const TELLING_BYTES = 2 * MIB;
/** Before Linux 6.2 the ratio counts only near the node's threshold, so there is no sense in steering it. */
const OLD_KERNEL_PERCENT = 10;

interface Writer extends WriterSample {
  /** Where its backlog is bound for. Undefined until that shows. */
  device: string | undefined;
}

interface FloodedDevice extends Flood {
  writers: Writer[];
  /** Fixed at each sample, since the node's threshold moves all the time. */
  ratioLines: DirtyBound['lines'];
  /** The kernel holds its writers to our bound. */
  isBounded: boolean;
}

const backlogBytes = ({ dirtyBytes, writebackBytes }: WriterSample): number => dirtyBytes + writebackBytes;
const total = <Item>(items: readonly Item[], pick: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + pick(item), 0);
const writtenBetween = (then: WriterSample | undefined, now: WriterSample, device: string): number =>
  then ? Math.max(0, (now.writtenBytes[device] ?? 0) - (then.writtenBytes[device] ?? 0)) : 0;

/** memory.stat does not tell disks apart, so a writer that has several is known by where its writeback goes. */
function deviceOf(now: WriterSample, then: Writer | undefined, boundable: readonly string[]): string | undefined {
  if (now.devices?.length === 1) return now.devices[0];
  // A stacked device's writes are counted on the disk beneath too, and the first of equals wins.
  const candidates = now.devices ?? [...boundable, ...Object.keys(now.writtenBytes)];
  const written = candidates.map((device) => writtenBetween(then, now, device));
  const most = Math.max(...written);
  return most < TELLING_BYTES ? then?.device : candidates[written.findIndex((bytes) => bytes > 0.9 * most)];
}

/** Samples the node's dirty pages for plan/flood, and says which bounds are wanted. It only reads. */
export class FloodWatch {
  private floods = new Map<string, FloodedDevice>();
  private writers = new Map<string, Writer>();
  private sampledMs = -Infinity;

  constructor(
    private readonly fs: HostFs,
    private readonly journal: Journal,
    private readonly clock: MonotonicClock,
  ) {}

  get floodedDevices(): string[] {
    return [...this.floods.keys()];
  }

  get boundedDevices(): string[] {
    return [...this.floods].flatMap(([device, { isBounded }]) => (isBounded ? [device] : []));
  }

  forget(): void {
    this.floods.clear();
    this.writers.clear();
  }

  /** False when there was nothing to look at. A calm node costs one read a second. */
  sample(inventory: Inventory, config: Config, disks: readonly DescribedDisk[]): boolean {
    const elapsedMs = this.clock() - this.sampledMs;
    if (elapsedMs < MIN_SAMPLE_MS) return false;
    this.sampledMs = this.clock();
    if (this.floods.size === 0 && readNodeDirtyBytes(this.fs) <= BURST_BYTES) {
      this.writers.clear();
      return false;
    }

    const capacities = boundableDevices(inventory, disks);
    const earlier = this.writers;
    this.writers = this.sampleWriters(inventory, config, [...capacities.keys()]);
    const floods = new Map<string, FloodedDevice>();
    for (const [device, capacity] of capacities) {
      const writers = [...this.writers.values()].filter((writer) => writer.device === device);
      const isDraining = (writer: Writer | undefined): boolean => (writer?.writebackBytes ?? 0) >= TELLING_BYTES;
      const backlog: Backlog = {
        seconds: elapsedMs / 1000,
        bytes: total(writers, backlogBytes),
        earlierBytes: total(
          writers.flatMap(({ cgroup }) => earlier.get(cgroup) ?? []),
          backlogBytes,
        ),
        writtenBytes: total(writers, (writer) => writtenBetween(earlier.get(writer.cgroup), writer, device)),
        isDraining: writers.some((writer) => isDraining(writer) && isDraining(earlier.get(writer.cgroup))),
        capacity,
        limit: total(writers, ({ writeLimits }) => lowestLimitOn(inventory, device, writeLimits)),
      };
      const flood = writers.length > 0 ? nextFlood(this.floods.get(device), backlog) : undefined;
      if (!flood) continue;
      const isBounded = this.isStrict(device) && !this.isForeign(device);
      floods.set(device, { ...flood, writers, ratioLines: this.ratioLines(device, flood, writers), isBounded });
    }
    this.floods = floods;
    return true;
  }

  /** The bounds for the floods, and for the devices that are `guarded` for a writer with little memory. */
  bounds(guarded: readonly string[]): DirtyBound[] {
    return [...new Set([...this.floods.keys(), ...guarded])].flatMap((device): DirtyBound[] => {
      if (this.isForeign(device)) return [];
      const flood = this.floods.get(device);
      const hasStrictLimit = this.read(device, 'strict_limit') !== undefined;
      const strict = hasStrictLimit ? [{ file: 'strict_limit', value: '1' } as const] : [];
      if (!flood) return [{ device, lines: strict, reason: 'keeps a braked writer from running out of memory' }];
      const who = nameList(flood.writers.map(({ name }) => name));
      const reason = `bounds dirty pages to ${formatBytes(flood.boundBytes)} during a flood of buffered writes by ${who}`;
      return [{ device, lines: [...flood.ratioLines, ...strict], reason }];
    });
  }

  isStrict(device: string): boolean {
    return this.read(device, 'strict_limit') === '1';
  }

  findings(): Finding[] {
    return this.floodedDevices.filter((device) => this.isForeign(device)).map(foreignBoundFinding);
  }

  private sampleWriters(inventory: Inventory, config: Config, boundable: readonly string[]): Map<string, Writer> {
    const writers = new Map<string, Writer>();
    if (boundable.length === 0) return writers;
    const flooding = [...this.floods.values()].flatMap((flood) => flood.writers);
    // Under a bound nobody else can pile up a backlog, so the search goes on only while the node has one.
    const isSearching = flooding.length === 0 || readNodeDirtyBytes(this.fs) > BURST_BYTES;
    for (const writer of [...podWriters(inventory, config), ...nodeWriters(this.fs, inventory)]) {
      const isFollowed = flooding.some(({ cgroup }) => cgroup === writer.cgroup);
      const now = isFollowed || isSearching ? sampleWriter(this.fs, writer, isFollowed) : undefined;
      if (now) writers.set(now.cgroup, { ...now, device: deviceOf(now, this.writers.get(now.cgroup), boundable) });
    }
    return writers;
  }

  /** The kernel applies the ratio to each cgroup's own threshold, which is lower under a memory limit. */
  private ratioLines(device: string, { boundBytes }: Flood, writers: readonly Writer[]): DirtyBound['lines'] {
    const memoryBytes = readMemoryTotalBytes(this.fs) ?? Infinity;
    const memoryShare = Math.min(1, Math.max(...writers.map(({ memoryLimitBytes }) => memoryLimitBytes)) / memoryBytes);
    const thresholdBytes = readDirtyThresholdBytes(this.fs, device);
    if (thresholdBytes !== undefined)
      return [{ file: 'max_ratio_fine', value: fineRatioValue(boundBytes / (thresholdBytes * memoryShare)) }];
    return this.read(device, 'max_ratio') === undefined
      ? []
      : [{ file: 'max_ratio', value: String(OLD_KERNEL_PERCENT) }];
  }

  /** The two ratio files are one setting, so only the finer one counts. */
  private isForeign(device: string): boolean {
    const files = BDI_FILES.filter((file) => file !== 'max_ratio' || this.read(device, 'max_ratio_fine') === undefined);
    return files.some((file) => {
      const [line, actual] = [{ cgroup: '', file, device }, this.read(device, file)];
      return actual !== undefined && ownerOf(line, actual, this.journal.get(line)) === 'other';
    });
  }

  private read(device: string, file: BdiFile): string | undefined {
    return readLine(this.fs, { cgroup: '', file, device });
  }
}

/** A cap is on the topmost device, and a brake may be on the disk beneath it. */
function lowestLimitOn({ devices }: Inventory, device: string, limits: Record<string, number>): number {
  const stack = deviceStack(
    devices,
    devices.filter(({ number }) => number === device),
  );
  return Math.min(...stack.map(({ number }) => limits[number] ?? Infinity));
}
