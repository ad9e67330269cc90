/* A filesystem's dirty pages: writers fill them up to a threshold, writeback takes them out in order, and a sync waits for all. */
import { MIB } from './devices.js';
import { Line } from './disk.js';
import type { Cgroup } from './node.js';

const LUMP_BYTES = MIB;
/** Writeback keeps no more than this many requests in flight. */
const MOST_LUMPS = 64;
/** A fifth of the memory of a node with 8 GiB. */
const THRESHOLD_BYTES = 1600 * MIB;

type Lump = { cgroup: Cgroup; onWritten: (bytes: number) => void };

export class PageCache {
  boundBytes = Infinity;
  /** Those that have dirtied it. */
  readonly writers = new Set<Cgroup>();
  private readonly dirty = new Line<Lump>();
  private readonly syncs = new Line<{ lumps: number; done: () => void }>();
  private readonly totals = { dirtied: 0, issued: 0, written: 0 };

  get bytes(): number {
    return LUMP_BYTES * (this.totals.dirtied - this.totals.written);
  }

  /** Takes in up to `bytes`, and says whether there was room for any. */
  write(cgroup: Cgroup, bytes: number, onWritten: Lump['onWritten']): boolean {
    const lumps = Math.floor(Math.min(bytes, Math.min(THRESHOLD_BYTES, this.boundBytes) - this.bytes) / LUMP_BYTES);
    this.writers.add(cgroup);
    for (let lump = 0; lump < lumps; lump++) {
      this.dirty.push({ cgroup, onWritten });
      this.totals.dirtied++;
      cgroup.dirtyBytes += LUMP_BYTES;
    }
    this.flush();
    return lumps > 0;
  }

  sync(done: () => void): void {
    if (this.bytes === 0) done();
    else this.syncs.push({ lumps: this.totals.dirtied, done });
  }

  private flush(): void {
    const { totals, dirty, syncs } = this;
    while (dirty.length > 0 && totals.issued - totals.written < MOST_LUMPS) {
      const { cgroup, onWritten } = dirty.shift();
      totals.issued++;
      cgroup.submit(true, LUMP_BYTES, () => {
        totals.written++;
        cgroup.dirtyBytes -= LUMP_BYTES;
        onWritten(LUMP_BYTES);
        while (syncs.first?.lumps <= totals.written) syncs.shift().done();
        this.flush();
      });
    }
  }
}
