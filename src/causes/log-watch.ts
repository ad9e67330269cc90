import { setTimeout as sleep } from 'node:timers/promises';
import type { Host } from '../host/fs.js';
import { readLogFiles } from '../host/log-files.js';
import { logGrowth, type LogReading } from '../measure/log-growth.js';
import type { DiskEvidence } from './evidence.js';

const FIRST_GAP_MS = 1000;
const STALE_MS = 15_000;

/** Measures how fast pods log. A pass only starts a reading, and uses the last one that has finished. */
export class LogWatch {
  private last: (LogReading & { growth: Map<string, number> }) | undefined;
  private reading: Promise<void> | undefined;

  constructor(private readonly host: Pick<Host, 'locate'>) {}

  /** Bytes a second by pod UID. Undefined without a recent reading. */
  get growth(): ReadonlyMap<string, number> | undefined {
    return this.recent?.growth;
  }

  get state(): DiskEvidence['logs'] {
    const { recent } = this;
    return !recent ? 'pending' : recent.files.length > 0 ? 'measured' : 'unseen';
  }

  refresh(podUids: ReadonlySet<string>): void {
    this.reading ??= this.measure(podUids).finally(() => (this.reading = undefined));
  }

  private get recent(): typeof this.last {
    return this.last && Math.abs(Date.now() - this.last.atMs) <= STALE_MS ? this.last : undefined;
  }

  private async measure(podUids: ReadonlySet<string>): Promise<void> {
    const read = async (): Promise<LogReading> => ({ files: await readLogFiles(this.host, podUids), atMs: Date.now() });
    const { recent } = this;
    const then = recent ?? (await read());
    if (!recent) await sleep(FIRST_GAP_MS, undefined, { ref: false });
    const now = await read();
    this.last = { ...now, growth: logGrowth(then, now) };
  }
}
