/* Worlds do not depend on each other, so each core scores its own. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';

const FLAG = 'IOQOS_SCORECARD_WORKER';

export const isWorker = process.env[FLAG] === '1';

export function serve(work: (index: number) => object): void {
  process.on('message', (index: number) => process.send(work(index)));
}

/** Runs this same command again for each core, and hands out the indexes. */
export async function inWorkers<Result>(indexes: number[]): Promise<Map<number, Result>> {
  const [left, results] = [[...indexes], new Map<number, Result>()];
  async function keepBusy() {
    const env = { ...process.env, [FLAG]: '1' };
    const worker = fork(process.argv[1], process.argv.slice(2), { env, serialization: 'advanced' });
    worker.on('exit', (code) => code !== 0 && worker.emit('error', new Error('A world failed to run; see above')));
    for (let index = left.shift(); index !== undefined; index = left.shift()) {
      worker.send(index);
      results.set(index, (await once(worker, 'message'))[0]);
      if (process.stderr.isTTY) process.stderr.write(`${results.size}\r`);
    }
    worker.disconnect();
  }
  await Promise.all(Array.from({ length: Math.min(availableParallelism(), indexes.length) }, keepBusy));
  return results;
}
