// What Helm and the uninstall hook do to a real API server that has no node. slow/chart*.test.ts run them on one.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { startControlPlane } from '../lab/control-plane.js';
import { IMAGE } from '../lab/image.js';
import { tryRun } from '../lab/run.js';
import { waitFor } from '../lab/wait.js';
import { LAST_RELEASE } from '../release/support/installation.js';
import { ioqos, ROOT } from '../support/cli.js';
import { nodeIo } from '../support/fleet.js';
import { CHART, helmFor, HELMS, render } from '../support/helm.js';

const admin = await startControlPlane({ controllers: true });
t.teardown(admin.stop);

const config = '# Ours, with a comment.\nrootDisk:\n  default: {iops: 0300}   \n';
const released = readFileSync(join(LAST_RELEASE, 'daemonset.yaml'), 'utf8').replace(
  /config\.yaml: \|\n( {4}.*\n)+/,
  `config.yaml: ${JSON.stringify(config)}\n`,
);
const agents = () => admin.get('daemonset', 'ioqos-agent', '-n', 'ioqos');

for (const [version, program] of Object.entries(HELMS)) {
  t.test(`${version} takes over the objects of the last release in place, and keeps the config`, async (t) => {
    await admin.kubectl(['apply', '-f', '-'], { input: released });
    const { uid } = (await agents()).metadata;
    const { helm } = helmFor(program, admin.kubeconfig, 'ioqos');
    const saved = join(admin.dir, 'config.yaml');
    writeFileSync(saved, config);
    const flags = ['--take-ownership', ...(version === 'Helm 4' ? ['--force-conflicts'] : [])];
    await helm(['install', 'ioqos', CHART, `--set-file=configText=${saved}`, ...flags], {});

    t.has(await agents(), { metadata: { uid }, spec: { template: { spec: { containers: [{ image: IMAGE }] } } } });
    t.equal((await admin.get('configmap', 'ioqos', '-n', 'ioqos')).data['config.yaml'], config);
    t.match(await admin.kubectl(['get', 'clusterrole', 'ioqos-agent', '-o', 'yaml']), 'priorityclasses');
    await helm(['uninstall', 'ioqos', '--no-hooks', '--wait']);
    t.equal(await admin.kubectl(['get', 'daemonsets,crds,validatingadmissionpolicies', '-A', '-o', 'name']), '');
  });
}

for (const [version, program] of Object.entries(HELMS)) {
  t.test(`with ${version}, a test or an uninstall that fails leaves no hook behind`, async (t) => {
    const { helm, tryHelm } = helmFor(program, admin.kubeconfig, 'ioqos');
    const kinds = 'pods,jobs,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings';
    const objects = () => admin.kubectl(['get', kinds, '-n', 'ioqos', '-o', 'name']);
    await helm(['install', 'ioqos', CHART], {});
    const installed = await objects();
    // With no node, a hook's pod never runs.
    for (const command of ['test', 'uninstall']) {
      t.equal((await tryHelm([command, 'ioqos', '--timeout=2s'])).status, 1, command);
      await waitFor('the hooks to go', async () => (await objects()) === installed, { timeoutMs: 20_000 });
    }
    await helm(['uninstall', 'ioqos', '--no-hooks', '--wait']);
  });
}

t.test("the DaemonSets avoid Fargate and virtual-kubelet nodes, and keep to the user's own affinity", async (t) => {
  const nodes = {
    plain: { pool: 'a' },
    other: { pool: 'c' },
    fargate: { pool: 'a', 'eks.amazonaws.com/compute-type': 'fargate' },
    virtual: { pool: 'b', type: 'virtual-kubelet' },
  };
  const objects = Object.entries(nodes).map(([name, labels]) => ({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { ...labels, 'kubernetes.io/os': 'linux' } },
  }));
  await admin.apply(objects);
  const nodeSelectorTerms = ['a', 'b'].map((pool) => ({
    matchExpressions: [{ key: 'pool', operator: 'In', values: [pool] }],
  }));
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  const { helm } = helmFor(HELMS['Helm 4'], admin.kubeconfig, 'ioqos');
  await helm(['install', 'ioqos', CHART], { provisioner: { enabled: true, affinity } });
  const wanted = (name) =>
    waitFor(name, async () => (await admin.get('daemonset', name, '-n', 'ioqos')).status.desiredNumberScheduled);
  t.same([await wanted('ioqos-agent'), await wanted('ioqos-provisioner')], [2, 1]);
  await helm(['uninstall', 'ioqos', '--no-hooks', '--wait']);
  await admin.remove(objects);
  await admin.kubectl(['delete', 'pods', '-n', 'ioqos', '--all']);
});

t.test("the test pod's kubeconfig and role let doctor read the cluster", async (t) => {
  const objects = await render({ hooks: { apiServer: admin.server } });
  const wanted = objects.filter(({ metadata }) => /^ioqos-(doctor|viewer)$|^nodeios/.test(metadata.name));
  await admin.kubectl(['create', 'namespace', 'storage-qos']);
  await admin.apply(wanted);
  await admin.kubectl(['wait', '--for=condition=Established', 'crd/nodeios.ioqos.dev']);
  await admin.apply(nodeIo('dead'));
  t.teardown(() => admin.kubectl(['delete', 'crd', 'nodeios.ioqos.dev']));

  // The control plane's folder has ca.crt, and stands in for the service account's.
  const { metadata, spec } = wanted.find(({ kind }) => kind === 'Pod');
  const kubeconfig = join(admin.dir, 'doctor-kubeconfig');
  const account = '/var/run/secrets/kubernetes.io/serviceaccount';
  writeFileSync(kubeconfig, metadata.annotations['test.ioqos/kubeconfig'].replaceAll(account, admin.dir));
  const token = await admin.kubectl(['create', 'token', '-n', metadata.namespace, spec.serviceAccountName]);
  writeFileSync(join(admin.dir, 'token'), token);
  const args = [join(ROOT, 'dist/kubectl-ioqos.mjs'), 'doctor', `--kubeconfig=${kubeconfig}`];
  t.match(await tryRun(process.execPath, args, { env: { PATH: admin.dir } }), {
    status: 1,
    stdout: /error: agent-down[^]*1 node: 1 error/,
    stderr: /^$/,
  });
});

t.test('the undo names a dead node, and goes on once that node is skipped', async (t) => {
  await admin.apply({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'dead', annotations: { 'ioqos/disks': '{}' } },
  });
  const undo = () => ioqos(['undo', '--kubeconfig', admin.kubeconfig, '--timeout', '1s']);
  t.match(undo(), { status: 1, stdout: /dead: the node is not ready[^]*ioqos\/skip-undo=true/ });
  await admin.kubectl(['annotate', 'node', 'dead', 'ioqos/skip-undo=true']);
  t.match(undo(), { status: 0, stdout: 'dead: the node is not ready (skipped)' });
});
