import t from 'tap';
import {
  agentMetrics,
  apply,
  ensureLab,
  get,
  installIoqos,
  ioqosInPod,
  metricValue,
  pod,
  remove,
  ssh,
  waitFor,
} from '../../lab/index.js';
import { qosOf } from '../../support/qos.js';

const container = (name, resources = {}, extra = {}) => ({
  ...pod(name).spec.containers[0],
  name,
  resources,
  ...extra,
});
const requesting = (name, memory, extra = {}) => container(name, { requests: { memory } }, extra);
const SIDECAR = { restartPolicy: 'Always' };
const DONE = { command: ['true'] };
const FULL = { limits: { cpu: '100m', memory: '64Mi' } };

const SPECS = {
  'best-effort': {},
  zeros: { containers: [container('a', { requests: { cpu: 0, memory: '0' } })] },
  'only-storage': { containers: [container('a', { limits: { 'ephemeral-storage': '10Mi' } })] },
  guaranteed: { containers: [container('a', FULL)] },
  'only-cpu': { containers: [container('a', { requests: { cpu: '1m' } })] },
  tiny: { containers: [requesting('a', '1Mi')] },
  'odd-units': { containers: [requesting('a', '0.15G'), requesting('b', '1e8')] },
  large: { containers: [requesting('a', '1200Mi')] },
  'from-limit': { containers: [container('a', { limits: { memory: '200Mi' } })] },
  'zero-request': { containers: [container('a', { requests: { memory: 0 }, limits: { memory: '200Mi' } })] },
  'node-critical': { priorityClassName: 'system-node-critical' },
  'cluster-critical': { priorityClassName: 'system-cluster-critical', containers: [requesting('a', '50Mi')] },
  'small-sidecar': {
    initContainers: [requesting('s', '8Mi', SIDECAR)],
    containers: [requesting('a', '240Mi'), requesting('b', '120Mi')],
  },
  'large-sidecar': { initContainers: [requesting('s', '300Mi', SIDECAR)], containers: [requesting('a', '30Mi')] },
  'still-in-init': { initContainers: [requesting('i', '16Mi')], containers: [requesting('a', '200Mi')] },
  'pod-level': {
    resources: { requests: { memory: '500Mi' } },
    initContainers: [requesting('i', '20Mi', DONE)],
    containers: [requesting('a', '100Mi'), container('b')],
  },
  'pod-level-sidecar': {
    resources: { requests: { memory: '300Mi' } },
    initContainers: [container('s', {}, SIDECAR)],
    containers: [requesting('a', '100Mi')],
  },
  'pod-level-guaranteed': { resources: FULL },
};

t.test('on a node', async (t) => {
  await ensureLab();
  const pods = Object.entries(SPECS).map(([name, spec]) =>
    pod(`oom-${name}`, { spec, labels: { suite: 'prediction' } }),
  );
  t.teardown(() => remove(pods));
  await installIoqos();
  await apply(pods);

  const running = await waitFor(
    'every container to run',
    async () => {
      const { items } = await get('pods', '-l', 'suite=prediction');
      const containers = items.flatMap(({ metadata, status }) =>
        [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])]
          .filter(({ state }) => state.running)
          .map(({ name, containerID }) => ({ pod: metadata.name, container: name, id: containerID.split('://')[1] })),
      );
      const settled = items.every(
        ({ metadata, status }) => status.phase === 'Running' || metadata.name === 'oom-still-in-init',
      );
      return settled && new Set(containers.map(({ pod }) => pod)).size === pods.length && containers;
    },
    { intervalMs: 2000 },
  );
  const script = running.map(
    ({ id }) => `cat /proc/$(cat /run/containerd/io.containerd.runtime.v2.task/k8s.io/${id}/init.pid)/oom_score_adj`,
  );
  const kernel = (await ssh(script.join('\n'))).split('\n').map(Number);
  const expected = running.map(({ pod, container }, index) => `${pod}/${container} ${kernel[index]}`);
  const scoresIn = (rows, field) =>
    running.map(
      ({ pod, container }) =>
        `${pod}/${container} ${rows.find(({ name }) => name === pod).containers.find(({ name }) => name === container)[field]}`,
    );

  t.test("the score from each raw manifest is the kernel's", async (t) => {
    t.comment(`${pods.length} pods, ${running.length} containers, ${new Set(kernel).size} distinct scores`);
    const { status } = await get('node', 'localhost');
    t.same(scoresIn(qosOf(pods, '--node-memory', status.capacity.memory), 'oomScoreAdj'), expected);
  });

  t.test("qos in the agent's pod shows the expected and the actual score", async (t) => {
    const rows = JSON.parse((await ioqosInPod(['qos', '-o', 'json'])).stdout);
    t.same(scoresIn(rows, 'oomScoreAdj'), expected);
    t.same(scoresIn(rows, 'actualOomScoreAdj'), expected);
  });

  t.test('the agent exports both scores, and no disk ranking from a kubelet that it cannot verify', async (t) => {
    const exported = (metrics, name) =>
      running.map(({ pod, container }) => `${pod}/${container} ${metricValue(metrics, name, { pod, container })}`);
    const metrics = await waitFor('every container in the metrics', async () => {
      const text = await agentMetrics();
      return !exported(text, 'ioqos_container_oom_score_adj').join().includes('undefined') && text;
    });
    t.same(exported(metrics, 'ioqos_container_oom_score_adj'), expected);
    t.same(exported(metrics, 'ioqos_container_oom_score_adj_expected'), expected);
    t.equal(metricValue(metrics, 'ioqos_pod_qos_class', { pod: 'oom-guaranteed', qos_class: 'Guaranteed' }), 1);
    const rank = (pod) => metricValue(metrics, 'ioqos_pod_eviction_rank', { pod, signal: 'memory.available' });
    t.ok(rank('oom-best-effort') < rank('oom-guaranteed'));
    t.equal(rank('oom-node-critical'), undefined);
    t.ok(metricValue(metrics, 'ioqos_eviction_headroom_bytes', { signal: 'memory.available', threshold: 'hard' }) > 0);
    t.equal(metricValue(metrics, 'ioqos_kubelet_up', { endpoint: 'stats' }), 0);
    t.notMatch(metrics, /signal="nodefs/);
  });
});
