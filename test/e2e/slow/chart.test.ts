// The life of a Helm release on the real node, under another name and in another namespace than the docs use.
import t from 'tap';
import * as lab from '../../lab/index.js';
import { controlLines, deviceLines, linesBecome, lostDuring } from '../../support/control-lines.js';
import { CHART, helmFor, HELMS } from '../../support/helm.js';
import { VDA, VDB } from '../../support/node.js';
import { capLine, capOf, nodeAnnotations, sceneConfig, startScene, waitForWeight } from '../../support/scene.js';

const [RELEASE, NAMESPACE] = ['qos', 'storage-qos'];
const [three, four] = Object.values(HELMS).map((program) => helmFor(program, lab.LAB_KUBECONFIG, NAMESPACE));
const values = { config: { ...sceneConfig(), protection: { mode: 'off' } }, kubelet: { tls: 'nodeCertificate' } };
const rolledOut = () => lab.kubectl(['rollout', 'status', '-n', NAMESPACE, 'daemonset/ioqos-agent', '--timeout=180s']);

await lab.ensureLab();
await lab.uninstallIoqos();
const [{ db, web }] = await Promise.all([startScene(t), lab.loadImage()]);
t.teardown(async () => {
  await four.tryHelm(['uninstall', RELEASE, '--no-hooks', '--ignore-not-found']);
  await lab.kubectl(['delete', 'namespace', NAMESPACE, '--ignore-not-found', '--wait=false']);
  await lab.uninstallIoqos();
});
await lab.ssh(`echo '${VDB} wiops=77' >${await lab.podCgroup(web)}/io.max`);
const before = { tree: await controlLines(), annotations: await nodeAnnotations() };
let enforced;

await t.test('an install caps and weighs the pods', async (t) => {
  await four.helm(['install', RELEASE, CHART, '--create-namespace'], values);
  await rolledOut();
  await waitForWeight(db, VDB);
  t.equal(await capLine(web), capOf(300));
  // The slices' weights follow the busy pods, and the hooks' pods come and go.
  const own = await Promise.all([db, web].map(lab.podCgroup));
  enforced = (await deviceLines()).filter((line) => line.includes('.cost.') || own.some((pod) => line.startsWith(pod)));
  t.equal(enforced.filter((line) => line.includes(`io.max:${VDA}`)).length, 2);
});

await t.test('helm test prints what doctor found, and leaves no pod', async (t) => {
  const hooks = { apiServer: 'https://10.96.0.1' };
  await four.helm(['upgrade', RELEASE, CHART], { ...values, hooks });
  for (const [{ tryHelm }, ...flags] of [[three], [four], [four, '--logs']] as const) {
    const { status, stdout, stderr } = await tryHelm(['test', RELEASE, ...flags]);
    t.equal(status, 0, stdout + stderr);
    t.match(stdout + stderr, '1 node');
    t.equal(await lab.kubectl(['get', 'pods', '-n', NAMESPACE, '-l', 'app.kubernetes.io/component=doctor']), '');
  }
});

await t.test('an upgrade and a rollback each replace the agent, and no setting is ever missing', async (t) => {
  const pods = [];
  const notePod = async () => {
    await rolledOut();
    const { items } = await lab.get('pods', '-n', NAMESPACE, '-l', 'app.kubernetes.io/component=agent');
    pods.push(items[0].metadata.uid);
  };
  await notePod();
  const lost = await lostDuring(enforced, async () => {
    await four.helm(['upgrade', RELEASE, CHART], { ...values, podAnnotations: { revision: 'next' } });
    await notePod();
    await four.helm(['rollback', RELEASE]);
    await notePod();
  });
  t.same(lost, []);
  t.equal(new Set(pods).size, 3);
});

await t.test('an uninstall leaves the cgroup tree and the Node as they were, and the volume in place', async (t) => {
  t.match(await three.tryHelm(['uninstall', RELEASE]), { status: 0, stderr: 'Clean nodes: 1 of 1.' });
  await lab.kubectl(['wait', '--for=delete', 'pods', '-n', NAMESPACE, '-l', 'app.kubernetes.io/component=agent']);
  await lab.kubectl(['wait', '--for=delete', 'pods', '-n', NAMESPACE, '--all', '--timeout=90s']);
  await linesBecome(before.tree.filter((line) => !line.includes(':default ')));
  t.same(await controlLines(), before.tree);
  t.same(await nodeAnnotations(), before.annotations);
  t.equal((await lab.get('pvc', 'scene-db')).status.phase, 'Bound');
});

await t.test('the next install is not left switched off', async (t) => {
  await three.helm(['install', RELEASE, CHART], values);
  t.equal(await lab.waitFor('the cap', () => capLine(web)), capOf(300));
});
