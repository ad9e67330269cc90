/* The kernel of a simulated node: each pod's cgroup, and the way of a request from there to its disk. */
import type { Party } from '../../src/control/model.js';
import type { IoUsage } from '../../src/lib/disk/usage.js';
import { Clock } from './clock.js';
import { Disk, Gate } from './disk.js';
import { Pacer } from './io-cost.js';
import { Throttle } from './io-max.js';
import { PageCache } from './page-cache.js';
import { seeded } from './random.js';
import type { World } from './world.js';

export type Drive = { device: string; disk: Disk; pacer: Pacer; cache: PageCache; gate: Gate | undefined };

export class Cgroup {
  /** As in `io.stat`, `io.pressure` and `memory.stat`. */
  readonly counters = { reads: 0, writes: 0, readBytes: 0, writtenBytes: 0 };
  dirtyBytes = 0;
  writeLimitBytes = Infinity;
  private stalledMs = 0;
  private stalledSinceMs = 0;
  private sleepers = 0;
  private readonly throttles: [read: Throttle, write: Throttle];
  private readonly onBlocked = (isBlocked: boolean) => this.sleep(isBlocked);

  constructor(
    private readonly node: Node,
    readonly id: string,
    readonly drive: Drive,
    readonly terms: Partial<Party>,
  ) {
    const { cutsLapse } = node.world.kernel;
    this.throttles = [new Throttle(node.clock, cutsLapse), new Throttle(node.clock, cutsLapse)];
  }

  get pressureMs(): number {
    return this.stalledMs + (this.sleepers > 0 ? this.node.clock.nowMs - this.stalledSinceMs : 0);
  }

  setLimit({ read, write }: IoUsage): void {
    this.throttles[0].setLimit(read);
    this.throttles[1].setLimit(write);
    this.writeLimitBytes = write.throughputBytes;
  }

  /** A task begins to wait for IO, or ends to. */
  sleep(begins: boolean): void {
    const { nowMs } = this.node.clock;
    if (begins && this.sleepers++ === 0) this.stalledSinceMs = nowMs;
    if (!begins && --this.sleepers === 0) this.stalledMs += nowMs - this.stalledSinceMs;
  }

  /** The kernel's own thread sends it, so a wait for a tag is no pressure of the pod's. */
  writeBack(bytes: number, done: () => void): void {
    this.submit(true, bytes, done, undefined, () => {});
  }

  /**
   * A large request is charged and counted whole, and then split. What is left of it joins the end of the line again.
   * `onIssued` is called when the caller could go on, which io.cost delays and io.max does not.
   */
  submit(isWrite: boolean, bytes: number, done: () => void, onIssued?: () => void, onBlocked = this.onBlocked): void {
    const { counters, drive } = this;
    const { splitBytes } = this.node.world.kernel;
    let pieces = Math.ceil(bytes / splitBytes);
    const pieceDone = pieces === 1 ? done : () => --pieces === 0 && done();
    let [isSubmitting, hasIssued] = [true, false];
    const send = (leftBytes: number, chargedBytes: number): void =>
      this.throttles[isWrite ? 1 : 0].submit(chargedBytes, () => {
        if (isWrite)
          [counters.writes, counters.writtenBytes] = [counters.writes + 1, counters.writtenBytes + chargedBytes];
        else [counters.reads, counters.readBytes] = [counters.reads + 1, counters.readBytes + chargedBytes];
        const pieceBytes = Math.min(leftBytes, splitBytes);
        hasIssued ||= isSubmitting;
        drive.pacer.submit(this.id, isWrite, pieceBytes, () => {
          drive.disk.submit({ isWrite, bytes: pieceBytes, done: pieceDone, onBlocked });
          if (leftBytes > pieceBytes) send(leftBytes - pieceBytes, 0);
          else if (hasIssued) onIssued?.();
        });
      });
    send(bytes, bytes);
    isSubmitting = false;
    if (!hasIssued) onIssued?.();
  }
}

export class Node {
  readonly clock = new Clock();
  readonly drives: Drive[];
  readonly cgroups = new Map<string, Cgroup>();
  /** Called when a pod has been added. */
  onCgroup: (cgroup: Cgroup) => void = () => {};

  constructor(readonly world: World) {
    const { disk: spec, diskCount, sharesCeiling } = world;
    const newGate = () => spec.buckets && new Gate(this.clock, spec.buckets);
    const shared = sharesCeiling ? newGate() : undefined;
    this.drives = Array.from({ length: diskCount }, (_, index) => {
      const gate = shared ?? newGate();
      const disk = new Disk(this.clock, spec, seeded(world.seed, index), gate);
      return { device: `254:${16 * index}`, disk, gate, pacer: new Pacer(this.clock), cache: new PageCache() };
    });
    for (const { atSeconds, speed } of world.speeds) this.clock.after(1000 * atSeconds, () => this.setSpeed(speed));
    spec.cacheHits?.forEach((hits, half) =>
      this.clock.after(500 * half * world.seconds, () => this.drives.forEach(({ disk }) => (disk.cacheHits = hits))),
    );
  }

  addCgroup(id: string, diskIndex: number, terms: Partial<Party> = {}): Cgroup {
    const cgroup = new Cgroup(this, id, this.drives[diskIndex], terms);
    this.cgroups.set(id, cgroup);
    if (terms.limit) cgroup.setLimit(terms.limit);
    this.onCgroup(cgroup);
    return cgroup;
  }

  private setSpeed(speed: number): void {
    for (const { gate, disk } of this.drives) (gate ?? disk).speed = speed;
  }
}
