import type { HostFs } from './fs.js';

/** The threads on the node, each of which holds a PID: the 312 of `0.20 0.18 0.12 1/312 11206`. */
export function readTaskCount(fs: HostFs): number | undefined {
  const [, tasks] = / \d+\/(\d+) /.exec(fs.read('/proc/loadavg') ?? '') ?? [];
  return tasks === undefined ? undefined : Number(tasks);
}
