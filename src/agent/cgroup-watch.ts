import { watch, type FSWatcher } from 'chokidar';
import { messageOf } from '../input/errors.js';

const RETRY_MS = 60_000;

/** Wakes the loop when a cgroup appears in, or leaves, one of a few folders. */
export class CgroupWatch {
  /** Why inotify is not working. */
  error: string | undefined;
  private readonly watchers = new Map<string, FSWatcher>();
  private retryAtMs = 0;

  constructor(private readonly wake: () => void) {}

  follow(folders: readonly string[], nowMs: number): void {
    if (this.error !== undefined && nowMs >= this.retryAtMs) {
      this.close();
      this.error = undefined;
    }
    const wanted = new Set(folders);
    for (const [folder, watcher] of this.watchers) {
      if (wanted.has(folder)) continue;
      void watcher.close();
      this.watchers.delete(folder);
    }
    for (const folder of wanted) if (!this.watchers.has(folder)) this.watchers.set(folder, this.open(folder));
  }

  close(): void {
    for (const watcher of this.watchers.values()) void watcher.close();
    this.watchers.clear();
  }

  private open(folder: string): FSWatcher {
    // chokidar would track and watch each of a cgroup's many files. The folder's raw events are enough, and come sooner.
    return watch(folder, { depth: 0, ignoreInitial: true, ignored: (path) => path !== folder })
      .on('raw', (event) => event === 'rename' && this.wake())
      .on('ready', this.wake)
      .on('error', (error) => {
        this.error = messageOf(error);
        this.retryAtMs = Date.now() + RETRY_MS;
      });
  }
}
