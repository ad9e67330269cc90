import { randomUUID } from 'node:crypto';
import { cpSync, writeFileSync } from 'node:fs';
import { tuneRuntime } from '../../src/agent/runtime.js';
import { parseConfig } from '../../src/config/load.js';
import { BigNode, podManifest } from './big-node.js';
import { Contention } from './contention.js';
import { planningOf, Protector, Reconciler, replayHost, stateFolderAt } from './pass.js';

const DISKS = 128;
const [SETTLING_MS, MEASURED_MS, PASS_MS] = [40_000, 40_000, 5000];

function addDisks({ root }: BigNode): Record<string, string> {
  const entries = Array.from({ length: DISKS }, (_, index) => {
    const [name, number] = [
      `vd${String.fromCharCode(97 + Math.floor(index / 26), 97 + (index % 26))}`,
      `253:${16 * index}`,
    ];
    cpSync(`${root}/sys/block/vdb`, `${root}/sys/block/${name}`, { recursive: true });
    writeFileSync(`${root}/sys/block/${name}/dev`, `${number}\n`);
    writeFileSync(`${root}/sys/block/${name}/serial`, `${name}\n`);
    return [name, number];
  });
  return Object.fromEntries(entries);
}

/** The CPU time of the agent's ticks, passes and reports, to the simulated time that they cover. */
export function measureManyDisks(load: 'calm' | 'lone' | 'contended') {
  tuneRuntime();
  const node = new BigNode();
  const devices = addDisks(node);
  const pods = Array.from({ length: 2 * DISKS }, (_, index) => {
    const pod = podManifest('n', 10 * index + 1);
    Object.assign(pod.metadata, { uid: randomUUID() });
    return { ...pod, status: { phase: 'Running', containerStatuses: node.add(pod) } };
  });
  node.writeMounts();
  const contention = new Contention(
    node,
    pods.map(({ metadata }) => metadata['uid']),
    devices,
    load === 'contended',
  );

  let nowMs = 0;
  const options = { host: replayHost(node.root), state: stateFolderAt(node.stateDir), clock: () => nowMs };
  const [reconciler, protector] = [new Reconciler(options), new Protector({ ...options, readOnly: true })];
  const view = { nodeName: 'n', node: { metadata: { name: 'n' } }, pods, claims: {}, volumes: {} };
  const configFile = parseConfig('{}', 'config');
  let [passedMs, cpuMicros] = [-Infinity, 0];
  for (; nowMs < SETTLING_MS + MEASURED_MS; nowMs = Math.max(nowMs + 1, protector.dueMs)) {
    if (load !== 'calm') contention.runUntil(nowMs);
    const before = process.cpuUsage();
    if (nowMs - passedMs >= PASS_MS) {
      passedMs = nowMs;
      reconciler.lessons = protector.lessons();
      protector.follow(planningOf(reconciler.pass({ view, configFile, nowMs: Date.now() })));
      protector.report();
    }
    if (protector.tick(reconciler))
      for (const { device } of reconciler.setBrakes(protector.brakes()).changes) protector.noteWrite(device);
    const { user, system } = process.cpuUsage(before);
    if (nowMs >= SETTLING_MS) cpuMicros += user + system;
  }
  const braked = protector.report().filter(({ brakes }) => brakes.length > 0).length;
  contention.stop();
  node.dispose();
  return { coreFraction: cpuMicros / 1000 / MEASURED_MS, braked };
}
