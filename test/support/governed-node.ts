import { planningOf } from '../../src/agent/protection/planning.js';
import { Protector } from '../../src/agent/protection/protector.js';
import { parseLimits } from '../../src/host/io-max.js';
import { ScratchNode, VDB } from './node.js';

const DISK_IOPS = 750;
const READER_IOPS = 100;

/** A scratch node with the agent's protection, on whose disk vdb `db` reads a little while `batch` reads all it can. */
export class GovernedNode extends ScratchNode {
  declare protector: Protector;
  declare reads: string[];
  hogRuns = true;
  status;
  private totals = { reads: 0, ms: 0, busyMs: 0 };
  private owed = { db: 0, batch: 0 };

  restart() {
    super.restart();
    this.reads = [];
    const host = { ...this.host, read: (path) => (this.reads.push(path), this.host.read(path)) };
    this.protector = new Protector({ host, state: this.state, readOnly: false, clock: () => this.nowMs });
  }

  pass(afterMs = 0) {
    this.reconciler.lessons = this.protector.lessons();
    this.status = super.pass(afterMs);
    this.protector.follow(planningOf(this.status));
    this.protector.takeCensus(this.reconciler.podSample);
    return this.status;
  }

  /** The hog's limit on reads, as the kernel holds it. */
  get hogLimit() {
    return parseLimits(this.line('batch', 'io.max', VDB)).read.iops;
  }

  /** The median of the next two seconds, which leaves out a probe. */
  usualHogLimit() {
    return Array.from({ length: 9 }, () => (this.run(0.2), this.hogLimit)).sort((a, b) => a - b)[4];
  }

  /** Runs the load and the ticks, with a pass every five seconds. */
  run(seconds: number) {
    for (let elapsedMs = 0, passedMs = 0; elapsedMs < seconds * 1000;) {
      const periodMs = Math.max(10, this.protector.dueMs - this.nowMs);
      this.load(periodMs);
      elapsedMs += periodMs;
      this.protector.tick(this.reconciler);
      this.reconciler.setBrakes(this.protector.brakes());
      if (elapsedMs - passedMs >= 5000) [passedMs] = [elapsedMs, this.pass()];
    }
  }

  private load(ms: number) {
    const wanted = this.hogRuns ? this.hogLimit : 0;
    const isSaturated = wanted + READER_IOPS > DISK_IOPS;
    const batch = Math.min(wanted, DISK_IOPS - 10);
    const rates = { db: Math.min(READER_IOPS, DISK_IOPS - batch), batch };
    const { totals } = this;
    for (const [name, iops] of Object.entries(rates)) {
      const reads = Math.round((this.owed[name] += (iops * ms) / 1000));
      this.owed[name] -= reads;
      this.doIo(name, VDB, reads);
      totals.reads += reads;
      totals.ms += reads * (isSaturated ? 85 : 1);
    }
    totals.busyMs += Math.round(isSaturated ? ms : ms / 10);
    const fields = [
      totals.reads,
      0,
      totals.reads * 32,
      totals.ms,
      0,
      0,
      0,
      0,
      isSaturated ? 65 : 0,
      totals.busyMs,
      totals.ms,
    ];
    this.put('/sys/block/vdb/stat', `${fields.join(' ')}\n`);
    this.nowMs += ms;
  }
}
