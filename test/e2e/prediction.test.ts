import t from 'tap';
import { connect } from '../../src/cluster/client.js';
import { admitPod, parseQuantity } from '../../src/lib/index.js';
import { startControlPlane } from '../lab/control-plane.js';
import { waitFor } from '../lab/index.js';
import { randomPods } from '../prediction/random-pods.js';
import { qosOf } from '../support/qos.js';

/** Every amount in a spec, as exact numbers. */
function amountsOf({ initContainers = [], containers, resources }) {
  const exact = (list = {}) =>
    Object.fromEntries(Object.entries(list).map(([name, value]) => [name, String(parseQuantity(value))]));
  return [...initContainers, ...containers, { resources }].map(({ resources: own }) => [
    exact(own?.requests),
    exact(own?.limits),
  ]);
}

t.test('raw manifests get the class and the defaults that the API server gives them', async (t) => {
  const plane = await startControlPlane();
  t.teardown(plane.stop);
  const ranges = Object.entries({
    'with-default': { default: { cpu: '1', memory: '1Gi' } },
    'with-max': { max: { cpu: '1', memory: '1Gi' }, defaultRequest: { cpu: '1m' } },
    'with-min': { min: { cpu: '1m' } },
  }).map(([namespace, item]) => ({
    apiVersion: 'v1',
    kind: 'LimitRange',
    metadata: { name: 'range', namespace },
    spec: { limits: [{ type: 'Container', ...item }] },
  }));
  for (const {
    metadata: { namespace },
  } of ranges) {
    await plane.apply(
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace } },
    );
  }
  await plane.apply(ranges);

  const client = connect(plane.kubeconfig);
  const dryRun = (raw) =>
    client.call('POST', `/api/v1/namespaces/${raw.metadata.namespace}/pods`, { body: raw, query: { dryRun: 'All' } });
  for (const {
    metadata: { namespace },
  } of ranges) {
    const probe = { metadata: { name: 'probe', namespace }, spec: { containers: [{ name: 'c', image: 'none' }] } };
    await waitFor('the LimitRange to take effect', async () => (await dryRun(probe)).status.qosClass !== 'BestEffort');
  }

  const pods = [
    ...randomPods(600, 1),
    ...ranges.flatMap(({ metadata }, index) => randomPods(100, 2 + index, metadata.namespace)),
  ];
  const predicted = qosOf([...ranges, ...pods]);
  const wrong = [];
  const counts = { Guaranteed: 0, Burstable: 0, BestEffort: 0, limited: 0, podLevel: 0 };
  for (const [index, raw] of pods.entries()) {
    const limited = raw.metadata.namespace !== 'default';
    // Some random pods are refused, mostly for breaking a LimitRange's bounds, and so have no class.
    const stored = await dryRun(raw).catch((error) =>
      [403, 422].includes(error.status) ? undefined : Promise.reject(error),
    );
    if (!stored) continue;
    counts[stored.status.qosClass]++;
    counts.limited += Number(limited);
    counts.podLevel += Number(raw.spec.resources !== undefined);
    const ours = JSON.stringify(
      [predicted[index].qosClass, amountsOf(admitPod(raw, { limitRanges: ranges }).pod.spec)],
      sortedKeys,
    );
    const theirs = JSON.stringify([stored.status.qosClass, amountsOf(stored.spec)], sortedKeys);
    if (ours !== theirs) wrong.push({ raw: JSON.stringify(raw.spec), ours, theirs });
  }
  t.comment(JSON.stringify(counts));
  t.same(wrong.slice(0, 3), [], `${wrong.length} differ`);
  t.ok(counts.Guaranteed + counts.Burstable + counts.BestEffort >= 600, 'most were accepted');
  t.ok(
    Object.values(counts).every((count) => count >= 50),
    'each class, LimitRanges and pod-level resources are well covered',
  );
});

function sortedKeys(_key, value) {
  return value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
}
