import type { Logger } from '../../base/log.js';
import type { Reconciler } from '../reconciler.js';
import type { Protector } from './protector.js';

/** After a tick that failed, since the disks that it did not reach are still due. */
const RETRY_MS = 1000;

export interface ProtectionLoopOptions {
  protector: Protector;
  reconciler: Reconciler;
  log: Logger;
  onWrites: (count: number) => void;
  /** Something has changed that the plan or the status must follow. */
  onNews: () => void;
}

/** Ticks the protector when it asks for that, and puts its brakes in force. */
export class ProtectionLoop {
  private timer: NodeJS.Timeout | undefined;
  private contentionKey = '';
  private hasFailed = false;

  constructor(private readonly options: ProtectionLoopOptions) {}

  start(): void {
    this.run();
  }

  /** A pass may have brought the next tick forward. */
  follow(): void {
    if (this.timer && !this.hasFailed) this.schedule();
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private run(): void {
    const { log } = this.options;
    try {
      this.tick();
      this.hasFailed = false;
    } catch (error) {
      if (!this.hasFailed) log.error({ err: error }, 'protection failed in a tick, and tries again');
      this.hasFailed = true;
    }
    this.schedule();
  }

  private schedule(): void {
    const delayMs = this.hasFailed ? RETRY_MS : this.options.protector.dueMs - performance.now();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.run(), Math.max(1, delayMs));
  }

  private tick(): void {
    const { protector, reconciler, log, onWrites, onNews } = this.options;
    const wasDue = protector.tick(reconciler);
    onWrites(reconciler.watchFloods().changes.length);
    if (!wasDue) return;
    const { changes } = reconciler.setBrakes(protector.brakes());
    onWrites(changes.length);
    for (const { device } of changes) protector.noteWrite(device);
    if (log.isLevelEnabled('debug'))
      for (const trace of protector.traces()) log.debug({ ...trace, writes: changes.length }, 'a tick of protection');
    const contentionKey = protector.contentionKey();
    const hasNewLesson = [...protector.lessons()].some(([device, lesson]) => lesson !== reconciler.lessons.get(device));
    if (contentionKey !== this.contentionKey || hasNewLesson) onNews();
    this.contentionKey = contentionKey;
  }
}
