import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

/** Polls until `probe` gives something truthy, and returns that. A probe that throws counts as "not yet". */
export async function waitFor<T>(what: string, probe: () => T | Promise<T>, { timeoutMs = 180_000, intervalMs = 500 } = {}) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let cause;
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`gave up after ${timeoutMs / 1000} s waiting for ${what}${cause ? `: ${cause}` : ''}`);
    await sleep(intervalMs);
  }
}
