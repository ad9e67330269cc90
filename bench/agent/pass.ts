import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { tuneRuntime } from '../../src/agent/runtime.js';
import { parseConfig } from '../../src/config/load.js';
import { ROOT } from '../../test/support/cli.js';
import { VDB_MODEL } from '../../test/support/node.js';
import { BigNode, CLAIM_ANNOTATIONS, hasClaim, podManifest } from './big-node.js';

// Bundled, as it ships: the TypeScript loader wraps every closure, which would be measured too.
const contents = [
  'agent/reconciler',
  'agent/protection/planning',
  'agent/protection/protector',
  'replay/kernel',
  'state/folder',
]
  .map((module) => `export * from './${module}.js';`)
  .join('');
const outfile = join(ROOT, 'node_modules/.cache/ioqos-pass.mjs');
await build({
  stdin: { contents, resolveDir: join(ROOT, 'src') },
  bundle: true,
  platform: 'node',
  format: 'esm',
  packages: 'external',
  outfile,
});
export const { planningOf, Protector, Reconciler, replayHost, stateFolderAt } = await import(outfile);

const ROUNDS = 200;
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

function timeMs(work) {
  const started = performance.now();
  work();
  return performance.now() - started;
}

/** A steady pass over a node of that many pods, and a loop that only makes the same reads. */
function prepare(podCount) {
  const node = new BigNode();
  const view = { nodeName: 'n', node: { metadata: { name: 'n' } }, pods: [], claims: {}, volumes: {} };
  for (let index = 0; index < podCount; index++) {
    const pod = podManifest('n', index);
    const { name } = Object.assign(pod.metadata, { uid: randomUUID() });
    view.pods.push({ ...pod, status: { phase: 'Running', containerStatuses: node.add(pod) } });
    if (!hasClaim(index)) continue;
    view.claims[`default/${name}`] = { metadata: { name, annotations: CLAIM_ANNOTATIONS }, spec: { volumeName: name } };
    view.volumes[name] = { metadata: { name }, spec: { local: { path: `/mnt/vdb/${name}` } } };
  }
  node.writeMounts();

  const kernel = replayHost(node.root);
  const host = { ...kernel };
  const reconciler = new Reconciler({ host, state: stateFolderAt(node.stateDir) });
  const inputs = { view, configFile: parseConfig(JSON.stringify({ disks: [VDB_MODEL] }), 'config'), nowMs: Date.now() };
  const pass = () => reconciler.pass(inputs);
  pass();

  const [files, folders] = [[], []];
  host.read = (path) => (files.push(node.root + path), kernel.read(path));
  host.list = (path) => (folders.push(node.root + path), kernel.list(path));
  const { changes, outcomes } = pass();
  if (changes.length > 0 || outcomes.filter(({ state }) => state === 'enforced').length < podCount)
    throw new Error('the node is not steady');
  Object.assign(host, kernel);
  const bare = () => [files.map((path) => readFileSync(path, 'utf8')), folders.map((path) => readdirSync(path))];
  return { node, pass, bare, reads: files.length + folders.length, passMs: [], bareMs: [] };
}

/** Median times by pod count. The rounds are interleaved, so that noise falls on all alike. */
export function measurePasses(podCounts) {
  tuneRuntime();
  const nodes = podCounts.map(prepare);
  for (let round = 0; round < ROUNDS; round++) {
    for (const each of nodes) {
      each.bare();
      each.passMs.push(timeMs(each.pass));
      each.bareMs.push(timeMs(each.bare));
    }
  }
  for (const { node } of nodes) node.dispose();
  return nodes.map(({ passMs, bareMs, reads }) => ({ passMs: median(passMs), bareMs: median(bareMs), reads }));
}
