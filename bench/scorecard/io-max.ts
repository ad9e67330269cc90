/* One direction of a cgroup's io.max line, as blk-throttle keeps it: an allowance that is handed out in 100 ms slices. */
import type { IoRate } from '../../src/lib/disk/io.js';
import type { Clock } from './clock.js';
import { Line } from './disk.js';

const SLICE_MS = 100;
const NOTHING = { requests: 0, bytes: 0 };

/** `chargedBytes` is 0 for the rest of a request that was split, whose bytes were charged with its first piece. */
type Waiting = { chargedBytes: number; pass: () => void };

function allowed(rate: number, ms: number, carried: number): number {
  const amount = Math.floor((rate * ms) / 1000) + carried;
  return amount < 0 ? Infinity : amount;
}

export class Throttle {
  private limit: IoRate = { iops: Infinity, throughputBytes: Infinity };
  private readonly line = new Line<Waiting>();
  private slice = { startMs: 0, endMs: 0, requests: 0, bytes: 0 };
  private carried = NOTHING;
  private generation = 0;
  private isPumping = false;

  /** With `cutsLapse` it is as in Linux 6.1: a new limit inherits the old one's balance, which has no sign. */
  constructor(
    private readonly clock: Clock,
    private readonly cutsLapse = false,
  ) {}

  /** A write to io.max starts a new slice. */
  setLimit(limit: IoRate): void {
    const [{ slice, carried }, seconds] = [this, (this.clock.nowMs - this.slice.startMs) / 1000];
    const balance = (rate: number, used: number) =>
      this.cutsLapse && this.line.length > 0 && rate < Infinity ? Math.floor(rate * seconds) - used : 0;
    const requests = carried.requests + balance(this.limit.iops, slice.requests);
    const bytes = carried.bytes + balance(this.limit.throughputBytes, slice.bytes);
    this.limit = limit;
    this.restart({ requests, bytes });
    this.pump();
  }

  submit(chargedBytes: number, pass: () => void): void {
    const isEmpty = this.line.length === 0;
    // Only a limit on operations makes the rest of a split request go to the end of the line.
    const isExempt = chargedBytes === 0 || (isEmpty && this.limit.throughputBytes === Infinity);
    if (isExempt && this.limit.iops === Infinity) return pass();
    if (isEmpty && this.clock.nowMs > this.slice.endMs) this.restart();
    this.line.push({ chargedBytes, pass });
    if (isEmpty) this.pump();
  }

  private restart(carried = NOTHING): void {
    const { nowMs } = this.clock;
    this.carried = carried;
    this.slice = { startMs: nowMs, endMs: nowMs + SLICE_MS, requests: 0, bytes: 0 };
  }

  private waitMs(bytes: number): number {
    const { slice, limit } = this;
    const elapsedMs = this.clock.nowMs - slice.startMs + 1e-6;
    const roundedMs = (Math.floor(elapsedMs / SLICE_MS) + 1) * SLICE_MS;
    const hasRoom = slice.requests + 1 <= allowed(limit.iops, roundedMs, this.carried.requests);
    const forRequests = hasRoom ? 0 : roundedMs - elapsedMs + 1e-6;
    const extraBytes = slice.bytes + bytes - allowed(limit.throughputBytes, roundedMs, this.carried.bytes);
    const forBytes =
      bytes === 0 || extraBytes <= 0 ? 0 : (1000 * extraBytes) / limit.throughputBytes + roundedMs - elapsedMs;
    return Math.max(forRequests, forBytes);
  }

  private charge(bytes: number): void {
    const { slice, limit, clock, carried } = this;
    const pastMs = Math.floor((clock.nowMs - slice.startMs + 1e-6) / SLICE_MS) * SLICE_MS;
    slice.requests++;
    slice.bytes += bytes;
    slice.endMs = clock.nowMs + SLICE_MS;
    if (pastMs === 0) return;
    slice.startMs += pastMs;
    slice.requests = Math.max(0, slice.requests - Math.floor((limit.iops * pastMs) / 1000) - carried.requests);
    slice.bytes = Math.max(0, slice.bytes - (limit.throughputBytes * pastMs) / 1000 - carried.bytes);
    this.carried = NOTHING;
  }

  private pump(): void {
    if (this.isPumping) return;
    this.isPumping = true;
    const generation = ++this.generation;
    for (let next = this.line.first; next; next = this.line.first) {
      const waitMs = this.waitMs(next.chargedBytes);
      if (waitMs > 0) {
        this.clock.after(waitMs, () => generation === this.generation && this.pump());
        break;
      }
      this.charge(next.chargedBytes);
      this.line.shift().pass();
    }
    this.isPumping = false;
  }
}
