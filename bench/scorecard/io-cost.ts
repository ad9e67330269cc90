/* io.cost at a pinned rate. A cgroup within its weight's share passes at once, and the others take turns with what is left. */
import type { CostModel } from '../../src/lib/disk/cost-model.js';
import type { Clock } from './clock.js';
import { Line } from './disk.js';

/** The kernel lets this much more through than its model. */
const OVERSHOOT = 1.05;
/** A new model freezes the queue for two grace periods of RCU. */
const FREEZE_MS = 30;
const PAGE_BYTES = 4096;

type Waiting = { costMs: number; pass: () => void };
type Account = { line: Line<Waiting>; paidUntilMs: number; served: number; lastMs: number; id: string };

export class Pacer {
  model: CostModel | undefined;
  weights: ReadonlyMap<string, number> = new Map();
  private readonly accounts = new Map<string, Account>();
  private paidUntilMs = 0;
  private frozenUntilMs = 0;
  private isAwake = false;
  private served = 0;

  constructor(private readonly clock: Clock) {}

  setModel(model: CostModel | undefined): void {
    this.model = model;
    this.frozenUntilMs = this.clock.nowMs + FREEZE_MS;
  }

  submit(id: string, isWrite: boolean, bytes: number, pass: () => void): void {
    const { model, clock } = this;
    if (clock.nowMs < this.frozenUntilMs)
      return clock.after(this.frozenUntilMs - clock.nowMs + 1e-6, () => this.submit(id, isWrite, bytes, pass));
    if (!model) return pass();
    const [iops, speed] = isWrite ? [model.wrandiops, model.wbps] : [model.rrandiops, model.rbps];
    const costMs = (1000 * (Math.max(0, 1 / iops - PAGE_BYTES / speed) + bytes / speed)) / OVERSHOOT;
    const periodMs = Math.min(100, Math.max(2, 20_000 / iops));
    const account = this.accounts.get(id) ?? { line: new Line(), paidUntilMs: 0, served: 0, lastMs: 0, id };
    this.accounts.set(id, account);
    account.lastMs = clock.nowMs;

    let weights = 0;
    for (const other of this.accounts.values()) {
      if (other.line.length > 0 || clock.nowMs - other.lastMs < periodMs) weights += this.weightOf(other);
      else if (clock.nowMs - other.lastMs > 1000) this.accounts.delete(other.id);
    }
    const paidUntilMs =
      Math.max(account.paidUntilMs, clock.nowMs - periodMs / 2) + (costMs * weights) / this.weightOf(account);
    if (account.line.length === 0 && paidUntilMs <= clock.nowMs + costMs) {
      account.paidUntilMs = paidUntilMs;
      this.paidUntilMs = Math.max(this.paidUntilMs, clock.nowMs) + costMs;
      return pass();
    }
    if (account.line.length === 0) account.served = Math.max(account.served, this.served);
    account.line.push({ costMs, pass });
    if (!this.isAwake) this.pump();
  }

  private weightOf({ id }: Account): number {
    return this.weights.get(id) ?? 100;
  }

  private pump(): void {
    const { clock } = this;
    this.isAwake = true;
    for (;;) {
      let next: Account | undefined;
      for (const account of this.accounts.values())
        if (account.line.length > 0 && !(next?.served <= account.served)) next = account;
      if (!next) return void (this.isAwake = false);
      if (this.model && this.paidUntilMs > clock.nowMs + 1e-9)
        return clock.after(this.paidUntilMs - clock.nowMs, () => this.pump());
      const { costMs, pass } = next.line.shift();
      this.served = next.served;
      next.served += costMs / this.weightOf(next);
      next.paidUntilMs = clock.nowMs + costMs;
      this.paidUntilMs = Math.max(this.paidUntilMs, clock.nowMs) + costMs;
      pass();
    }
  }
}
