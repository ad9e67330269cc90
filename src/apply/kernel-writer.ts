import { codeOf } from '../base/errors.js';
import { controlPath, spellings } from '../host/control-files.js';
import type { Host } from '../host/fs.js';
import { lineKey, type LineAddress } from '../state/journal.js';

export interface LineWrite extends LineAddress {
  to: string;
}

export interface WriteResult<Write> {
  write: Write;
  /** Undefined when the kernel took it. */
  error: unknown;
}

/**
 * The only code that writes to the kernel. A write to an io.cost file, and a disk's first io.max, freeze the disk's queue
 * until all its IO has drained, which on a dead disk is never. The agent therefore makes those in the background, one at
 * a time for each disk.
 */
export class KernelWriter<Write extends LineWrite> {
  private readonly running = new Map<string, { sinceMs: number; done: Promise<void> }>();
  private finished: WriteResult<Write>[] = [];
  /** By `lineKey`, from the start of a write until its result is taken. */
  private readonly unsettled = new Set<string>();

  constructor(
    private readonly host: Host,
    private readonly onFinished: () => void,
  ) {}

  writeNow(write: Write): WriteResult<Write> {
    const { file, device, to } = write;
    let error: unknown;
    for (const text of spellings(file, device, to)) {
      try {
        this.host.write(controlPath(write), text);
        return { write, error: undefined };
      } catch (thrown) {
        error = thrown;
        if (codeOf(error) !== 'EINVAL') break;
      }
    }
    return { write, error };
  }

  /** Starts one disk's writes, in order. The disk must have none running. */
  start(device: string, writes: readonly Write[], nowMs: number): void {
    for (const write of writes) this.unsettled.add(lineKey(write));
    const done = this.writeInTurn(writes).then((results) => {
      this.running.delete(device);
      this.finished.push(...results);
      this.onFinished();
    });
    this.running.set(device, { sinceMs: nowMs, done });
  }

  /** When the disk's running writes began; undefined when it has none. */
  busySinceMs(device: string): number | undefined {
    return this.running.get(device)?.sinceMs;
  }

  /** What such a line holds now says nothing of what it will hold. */
  isUnsettled(line: LineAddress): boolean {
    return this.unsettled.size > 0 && this.unsettled.has(lineKey(line));
  }

  /** Whether any write is running, or has a result that is still to be taken. */
  get isBusy(): boolean {
    return this.running.size > 0 || this.finished.length > 0;
  }

  /** Resolves when the writes that are running now have ended, which may be never. */
  async drain(): Promise<void> {
    await Promise.all([...this.running.values()].map(({ done }) => done));
  }

  takeFinished(isWanted: (write: Write) => boolean = () => true): WriteResult<Write>[] {
    const taken = this.finished.filter(({ write }) => isWanted(write));
    this.finished = this.finished.filter(({ write }) => !isWanted(write));
    for (const { write } of taken) this.unsettled.delete(lineKey(write));
    return taken;
  }

  private async writeInTurn(writes: readonly Write[]): Promise<WriteResult<Write>[]> {
    const results: WriteResult<Write>[] = [];
    let isThrottled = false;
    for (const write of writes) {
      // On a busy node each trip to another thread can take most of a second, and hogs would be braked one by one.
      if (isThrottled && write.file === 'io.max') {
        results.push(this.writeNow(write));
        continue;
      }
      try {
        await this.host.writeInBackground(controlPath(write), `${write.device} ${write.to}`);
        isThrottled ||= write.file === 'io.max';
        results.push({ write, error: undefined });
      } catch (error) {
        results.push({ write, error });
      }
    }
    return results;
  }
}
