// What the chart renders. It needs Helm, but no cluster.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parse, parseAllDocuments } from 'yaml';
import { manifests } from '../../scripts/chart/generated.js';
import { parseConfig } from '../../src/config/load.js';
import { ALL_KEYS, looksLikeOurKey } from '../../src/lib/demand/keys.js';
import { run, tryRun } from '../lab/run.js';
import { readProjectFile, ROOT } from '../support/cli.js';
import { CHART, EVERYTHING, helmFor, HELMS, render } from '../support/helm.js';

const find = (objects, kind, name) => objects.find((each) => each.kind === kind && each.metadata.name === name);
const podsOf = (objects) => objects.flatMap((each) => (each.kind === 'Pod' ? each : (each.spec?.template ?? [])));
const agentOf = (objects) => find(objects, 'DaemonSet', 'ioqos-agent').spec.template.spec;
const configOf = (objects) => find(objects, 'ConfigMap', 'ioqos').data['config.yaml'];
const rightsOf = (objects) => find(objects, 'ClusterRole', 'ioqos-agent').rules.flatMap(({ resources }) => resources);

const isMapping = (value) => value !== null && typeof value === 'object' && !Array.isArray(value);
/** The `given` values, and null for every other key that is `depth` levels down in the defaults. */
function leftEmpty(defaults, given, depth) {
  const entries = Object.entries(defaults).flatMap(([key, value]) => {
    if (depth === 1) return [[key, null]];
    const descends = isMapping(value) && !['requests', 'limits', 'labels'].includes(key);
    return descends ? [[key, leftEmpty(value, given?.[key], depth - 1)]] : [];
  });
  const empty = Object.fromEntries(entries);
  return depth === 1 ? { ...empty, ...given } : { ...given, ...empty };
}

for (const [version, program] of Object.entries(HELMS)) {
  const { helm, tryHelm } = helmFor(program, '/dev/null', 'ioqos');
  const template = ['template', CHART, '--kube-version=1.34.3'];

  t.test(`${version} renders daemonset.yaml and deploy/ as they stand, and finds no fault in the chart`, async (t) => {
    for (const [path, text] of Object.entries(manifests(program)))
      t.equal(readProjectFile(path), text, `${path}; if not, run \`npm run manifests\``);
    t.match(await tryHelm(['lint', '--strict', '--kube-version=1.34.3', CHART], EVERYTHING), { status: 0 });
  });

  t.test(`${version} takes a key that is left empty for its default, at any depth`, async (t) => {
    const defaults = parse(readProjectFile('charts/ioqos/values.yaml'));
    const rendered = (values) => run(program, [...template, '--values=-'], { input: JSON.stringify(values) });
    for (const [name, parts] of Object.entries({ nothing: {}, everything: EVERYTHING })) {
      const given = { ...parts, image: { repository: 'localhost/ioqos' } };
      const expected = await rendered(given);
      for (const depth of [1, 2, 3])
        t.equal(await rendered(leftEmpty(defaults, given, depth)), expected, `${name} on, depth ${depth}`);
    }
    const storageClass = { name: 'fast', parameters: { volumeGroup: 'data' } };
    const sparse = {
      config: { mode: null, protection: null, rootDisk: { default: { iops: 300, throughput: null } }, disks: [null] },
      commonLabels: { team: null },
      imagePullSecrets: [null],
      agent: { affinity: { nodeAffinity: null }, tolerations: [{ key: 'db', value: null }] },
      provisioner: { enabled: true, storageClasses: [{ ...storageClass, reclaimPolicy: null, annotations: null }] },
    };
    const plain = {
      config: { rootDisk: { default: { iops: 300 } }, disks: [] },
      agent: { tolerations: [{ key: 'db' }] },
      provisioner: { enabled: true, storageClasses: [storageClass] },
    };
    t.equal(await helm(template, sparse), await helm(template, plain), 'in the config and in lists');
  });

  t.test(`${version} keeps an empty list, an empty name and a removed limit`, async (t) => {
    const values = { agent: { tolerations: [], priorityClassName: '', podLogsPath: '' } };
    const text = await helm([...template, '--set=agent.resources.limits.cpu=null'], values);
    const agent = agentOf(parseAllDocuments(text).map((document) => document.toJS()));
    t.same([agent.tolerations, agent.priorityClassName], [undefined, undefined]);
    t.same(Object.keys(agent.containers[0].resources.limits), ['memory']);
    t.notMatch(text, 'pod-logs');
  });

  t.test(`${version} refuses a mistake, and names it`, async (t) => {
    const mistakes = {
      'agnet: {}': 'agnet',
      'config: {rootDisk: {defualt: 5%}}': 'defualt',
      'config: {mode: enfroce}': 'mode',
      'config: {mode: on}': 'mode',
      'config: {nodes: [{matchLabels: {version: 1.10}}]}': 'version',
      'config: {disks: [{match: {serial: 0123}}]}': 'serial',
      'config: {disks: [{match: {serial: null}}]}': 'serial',
      'global: {imageRegistry: "https://mirror.example"}': 'imageRegistry',
      'image: {tag: 1.10}': 'tag',
      'kubelet: {tls: none}': 'tls',
      'agent: {nodeSelector: {fast: true}}': 'fast',
      'scheduler: {enabled: true}': 'needs extender.enabled',
      '{config: {mode: observe}, configText: "mode: off"}': 'keep one',
    };
    for (const [values, named] of Object.entries(mistakes))
      t.match(await tryHelm(template, values), { status: 1, stderr: named }, values);
    t.match(await tryRun(program, template), { status: 1, stderr: 'npm run image' }, 'no image');
  });
}

t.test('the agent reads the config that the values give', async (t) => {
  t.equal(parseConfig(configOf(await render('config:\n  mode: off\n')), 'chart').mode, 'off');
  t.same(parseConfig(configOf(await render()), 'chart'), { apiVersion: 'ioqos/v1' });
  const large = 'rootDisk: {default: {iops: 2000000, throughput: 5000000000}}';
  const examples = readdirSync(join(ROOT, 'deploy/examples')).filter((name) => name.endsWith('.yaml'));
  for (const text of [large, ...examples.map((name) => readProjectFile(`deploy/examples/${name}`))]) {
    const delivered = configOf(await render(`config:\n${text.replace(/^/gm, '  ')}`));
    t.same(parseConfig(delivered, 'chart'), { apiVersion: 'ioqos/v1', ...parseConfig(text, 'example') });
  }
});

t.test('configText is delivered byte for byte', async (t) => {
  const configText = '\ufeff  # {{ not a template }} <é>\r\n---\r\ndisks:\r\n- match: {serial: 0123}\t\r\n\r\n';
  t.equal(configOf(await render({ configText })), configText);
});

t.test('nothing names the namespace ioqos, and the usual values reach every object and pod', async (t) => {
  const digest = `sha256:${'a'.repeat(64)}`;
  const objects = await render({
    ...EVERYTHING,
    image: { digest },
    imagePullSecrets: [{ name: 'pull' }],
    commonLabels: { team: 'no', 'app.kubernetes.io/name': 'other' },
    commonAnnotations: { owner: 'a: b' },
    podLabels: { tier: '1' },
    podAnnotations: { note: 'x' },
  });
  t.notMatch(JSON.stringify(objects), /[nN]amespace(":"|: )ioqos|serviceaccount:ioqos:|\.ioqos\.svc/);
  const metadata = { labels: { team: 'no', 'app.kubernetes.io/name': 'ioqos' }, annotations: { owner: 'a: b' } };
  for (const object of objects) t.has(object.metadata, metadata, `${object.kind} ${object.metadata.name}`);
  for (const pod of podsOf(objects)) {
    const [{ name, image }] = pod.spec.containers;
    t.has(pod.metadata, { labels: { team: 'no', tier: '1' }, annotations: { note: 'x' } }, name);
    t.has(pod.spec, { imagePullSecrets: [{ name: 'pull' }], nodeSelector: { 'kubernetes.io/os': 'linux' } }, name);
    t.equal(image, name === 'kube-scheduler' ? 'registry.k8s.io/kube-scheduler:v1.34.3' : `localhost/ioqos@${digest}`);
  }
  t.equal(find(objects, 'Pod', 'ioqos-calibrate').spec.volumes[0].hostPath.path, EVERYTHING.calibrate.dir);
});

t.test('global.imageRegistry takes the place of the registry of every image', async (t) => {
  const cases = [
    ['mirror.example', 'team/ioqos', 'mirror.example/team/ioqos'],
    ['mirror.example/', 'ioqos', 'mirror.example/ioqos'],
    ['mirror.example:5000', 'registry.example/team/ioqos', 'mirror.example:5000/team/ioqos'],
    ['mirror.example/cache', 'localhost/ioqos', 'mirror.example/cache/ioqos'],
    ['mirror.example/cache', 'mirror.example/cache/ioqos', 'mirror.example/cache/ioqos'],
  ];
  for (const [imageRegistry, repository, expected] of cases) {
    const values = { ...EVERYTHING, global: { imageRegistry, other: 1 }, image: { repository, tag: 'v' } };
    const args = ['template', CHART, '--kube-version=1.34.3', '--values=-'];
    const { stdout } = await tryRun(HELMS['Helm 3'], args, { input: JSON.stringify(values) });
    t.same(
      [...new Set(stdout.match(/(?<= image: ).*/g))].sort(),
      [`${expected}:v`, `${imageRegistry.replace(/\/$/, '')}/kube-scheduler:v1.34.3`].sort(),
    );
  }
});

t.test("every pod gets the global pull secrets beside the chart's own", async (t) => {
  const secrets = {
    global: { imagePullSecrets: ['a', { name: 'b' }] },
    imagePullSecrets: [{ name: 'b' }, { name: 'c' }],
  };
  const pods = podsOf(await render({ ...EVERYTHING, ...secrets }));
  t.same(
    pods.map(({ spec }) => spec.imagePullSecrets),
    Array(7).fill([{ name: 'a' }, { name: 'b' }, { name: 'c' }]),
  );
});

t.test('no hook outlives its run, and Argo CD can find each hook of an uninstall', async (t) => {
  const hooks = (await render(EVERYTHING)).filter(({ metadata }) => metadata.annotations?.['helm.sh/hook']);
  for (const { kind, metadata } of hooks)
    t.match(metadata.annotations['helm.sh/hook-delete-policy'], 'hook-succeeded,hook-failed', kind);
  const uninstall = hooks.filter(({ metadata }) => metadata.annotations['helm.sh/hook'] === 'pre-delete');
  t.same(
    uninstall.map(({ metadata }) => metadata.namespace),
    Array(4).fill('storage-qos'),
  );
});

t.test("the agent takes none of the chart's own annotations for a misspelling", async (t) => {
  const keys = podsOf(await render(EVERYTHING)).flatMap(({ metadata }) => Object.keys(metadata.annotations ?? {}));
  t.same(
    keys.filter((key) => looksLikeOurKey(key) && !ALL_KEYS.includes(key)),
    [],
  );
});

t.test("the agent's placement and resources can be set", async (t) => {
  const placement = { nodeSelector: { pool: 'db' }, tolerations: [{ key: 'db' }], priorityClassName: 'high' };
  const agent = agentOf(await render({ agent: { ...placement, resources: { limits: { cpu: null, memory: '1Gi' } } } }));
  t.has(agent, { ...placement, nodeSelector: { pool: 'db', 'kubernetes.io/os': 'linux' } });
  t.same(agent.containers[0].resources.limits, { memory: '1Gi' });
});

t.test('the alerts and the dashboard are those of deploy/monitoring', async (t) => {
  const objects = await render(EVERYTHING);
  t.same(find(objects, 'PrometheusRule', 'ioqos').spec, parse(readProjectFile('deploy/monitoring/alerts.yaml')));
  t.same(
    JSON.parse(find(objects, 'ConfigMap', 'ioqos-dashboard').data['ioqos.json']),
    JSON.parse(readProjectFile('deploy/monitoring/dashboard.json')),
  );
});

t.test('GKE and OpenShift are recognised, and other clusters get nothing of theirs', async (t) => {
  const traits = (objects) => [
    Boolean(find(objects, 'ResourceQuota', 'ioqos-critical-pods')),
    Boolean(find(objects, 'RoleBinding', 'ioqos-scc')),
    agentOf(objects).containers[0].securityContext.seLinuxOptions?.type,
  ];
  const gke = '--kube-version=v1.33.5-gke.1080000';
  t.same(traits(await render()), [false, false, undefined]);
  t.same(traits(await render({}, gke)), [true, false, undefined]);
  t.same(traits(await render({ platform: { gke: false } }, gke)), [false, false, undefined]);
  const openShift = await render({ extender: { enabled: true } }, '--api-versions=security.openshift.io/v1');
  t.same(traits(openShift), [false, true, 'spc_t']);
  t.notMatch(JSON.stringify(find(openShift, 'Deployment', 'ioqos-extender')), 'runAsUser');
});

t.test('the wider ways to the kubelet are open only when asked for', async (t) => {
  t.notMatch(JSON.stringify(await render()), /nodes\/proxy|INSECURE|kubelet\.crt/);
  const wide = await render({ kubelet: { tls: 'insecure', grantNodesProxy: true } });
  t.ok(rightsOf(wide).includes('nodes/proxy'));
  t.same(agentOf(wide).containers[0].env.at(-1), { name: 'IOQOS_KUBELET_INSECURE_TLS', value: 'true' });
});

const EXAMPLES = {
  'before-1.33.yaml': /"nodes\/proxy"/,
  'gke.yaml': /"ResourceQuota"/,
  'kube-prometheus-stack.yaml': /"PodMonitor".*?"release":"kube-prometheus-stack"/,
  'kube-prometheus.yaml': /"name":"prometheus-k8s","namespace":"monitoring"/,
  'kubeadm.yaml': /"path":"\/var\/lib\/kubelet\/pki\/kubelet.crt","type":"File"/,
  'openshift.yaml': /"securitycontextconstraints"/,
  'selinux.yaml': /"spc_t"/,
};

t.test('each example of values does what it says', async (t) => {
  t.same(readdirSync(join(CHART, 'examples')), Object.keys(EXAMPLES));
  for (const [name, expected] of Object.entries(EXAMPLES))
    t.ok(expected.test(JSON.stringify(await render(readProjectFile(`charts/ioqos/examples/${name}`)))), name);
});
