/** A shorter wait could be rounded away, and whoever then waits again would stop the clock. */
const LEAST_MS = 1e-9;

/** Simulated time, in milliseconds, and what is to happen in it. */
export class Clock {
  nowMs = 0;
  private readonly times: number[] = [];
  private readonly actions: (() => void)[] = [];

  after(ms: number, action: () => void): void {
    const { times, actions } = this;
    const atMs = this.nowMs + (ms > 0 ? Math.max(LEAST_MS, ms) : 0);
    let index = times.length;
    for (let parent = (index - 1) >> 1; index > 0 && times[parent] > atMs; parent = (index - 1) >> 1) {
      times[index] = times[parent];
      actions[index] = actions[parent];
      index = parent;
    }
    times[index] = atMs;
    actions[index] = action;
  }

  runUntil(endMs: number): void {
    const { times, actions } = this;
    while (times.length > 0 && times[0] <= endMs) {
      this.nowMs = times[0];
      const [action, lastMs, last] = [actions[0], times.pop(), actions.pop()];
      let index = 0;
      for (let child = 1; child < times.length; child = 2 * index + 1) {
        if (times[child + 1] < times[child]) child++;
        if (times[child] >= lastMs) break;
        times[index] = times[child];
        actions[index] = actions[child];
        index = child;
      }
      if (times.length > 0) {
        times[index] = lastMs;
        actions[index] = last;
      }
      action();
    }
    this.nowMs = endMs;
  }
}
