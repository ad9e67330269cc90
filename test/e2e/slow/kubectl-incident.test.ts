// A staged incident on the real node, looked into with the real kubectl. RECORD=1 saves its objects to fixtures/.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import * as lab from '../../lab/index.js';
import { ROOT } from '../../support/cli.js';
import { stageObservedIncident } from '../../support/incident.js';
import { installPlugin } from '../../support/plugin.js';
import { killAgent } from '../../support/scene.js';
import { openTerminal } from '../../support/tmux.js';

const { plugin, json, env } = installPlugin(lab.LAB_KUBECONFIG);
const nodeIo = () => lab.get('nio', lab.NODE_NAME);
const episodeWith = (response: string) =>
  lab.waitFor(`a ${response} episode`, async () => (await nodeIo()).status.episodes[0].response === response, {
    intervalMs: 2000,
  });

const { db, hog } = await stageObservedIncident(t);
await lab.startPods(db);

t.test('with no hog, it was not the disk', async (t) => {
  t.match(await plugin('why db --since 5s'), { status: 0, stdout: /^It was not the disk/ });
});

t.test('one command names the culprit, also for a user with the read-only role', async (t) => {
  await lab.startPods(hog);
  await episodeWith('observed');
  for (const words of ['why db', 'why db --as=viewer', 'why pvc/incident-db', `why node/${lab.NODE_NAME}`]) {
    const { stdout } = await plugin(words);
    t.match(stdout, /behind batch\/hog.*would have/, words);
  }
  const { stdout } = await plugin('status --as=viewer');
  t.match(stdout, /suffering +1 +localhost[^]*unprotected +1 +localhost: default\/db /);
  // The node's services laid out the files, and count as users of the disk for a minute after that.
  t.match(stdout, /observed +default\/db( and the node's own services)? behind batch\/hog/);
  t.comment(stdout, (await plugin('why db')).stdout, await lab.kubectl(['get', 'nio']));
  if (process.env.RECORD !== '1') return;
  const recorded = { nodeIo: await nodeIo(), agentPod: await lab.agentPod() };
  writeFileSync(join(ROOT, 'fixtures/lab-incident.json'), `${JSON.stringify(recorded, null, 1)}\n`);
});

t.test('doctor fails, for the cluster and for the node', async (t) => {
  for (const words of ['doctor', `doctor ${lab.NODE_NAME}`])
    t.match(await plugin(words), { status: 1, stdout: /default\/db waited for vdb behind\s+batch\/hog/ }, words);
});

t.test('top and explain find the agent, and keep its flags', async (t) => {
  const { disks } = await json('top --count 1 --sort iops');
  t.equal(disks.find(({ name }) => name === 'vdb').pods[0].name, 'batch/hog');
  t.match(await plugin('explain hog -n batch --sample 0'), { status: 0, stdout: 'would be held back' });
  const variables = Object.entries(env).map(([name, value]) => `${name}=${lab.quote(value)}`);
  const terminal = await openTerminal(`${variables.join(' ')} NO_COLOR=1 kubectl ioqos top`, 120, 30);
  t.teardown(terminal.close);
  await terminal.showing(/batch\/hog/, 120_000);
  t.notMatch(await terminal.screen({ colour: true }), /\[3[1-6]m/);
  await terminal.press('q');
  t.match(await terminal.showing(/exit status/), 'exit status 0');
});

t.test("once enforced, the hog is held, and the victim's event does not name it", async (t) => {
  await lab.setConfig({});
  await episodeWith('held');
  const { items } = await lab.get('events', '--field-selector=reason=IoContention,involvedObject.name=db');
  t.match(items.at(-1).message, 'behind a pod of another namespace');
  t.notMatch(JSON.stringify(items), 'batch');
  t.match(await json('why hog -n batch'), { verdict: 'caused' });
});

t.test('pause and resume reach the right agent', async (t) => {
  const cgroup = await lab.podCgroup(hog);
  t.match(await plugin('pause hog -n batch --for 5m'), { status: 0, stdout: 'batch/hog' });
  t.equal(await lab.readControl(cgroup, 'io.max'), '');
  t.match(await plugin('resume -A -l !none --as=viewer'), { status: 1, stderr: 'create pods/exec in ioqos' });
  t.match(await plugin('resume batch/hog'), { status: 0 });
  t.ok(await lab.waitFor('its limits', () => lab.readControl(cgroup, 'io.max')));
});

t.test('the answer outlives the hog and the agent, and a dead agent does not look healthy', async (t) => {
  await lab.remove(hog);
  await killAgent();
  t.match((await plugin('why db --since 12h')).stdout, 'behind batch/hog');
  await lab.stopAgent();
  t.match((await plugin('status')).stdout, /agent down +1 +localhost/);
  t.match(await plugin('why db'), { stdout: /behind batch\/hog.*out of date/ });
});
