// The account on the real node: right-sizing, why and report, through the real kubectl.
import t from 'tap';
import * as lab from '../../lab/index.js';
import { stageObservedIncident } from '../../support/incident.js';
import { installPlugin } from '../../support/plugin.js';
import { killAgent } from '../../support/scene.js';

const { plugin, json, start } = installPlugin(lab.LAB_KUBECONFIG);
const slowly = { intervalMs: 5000, timeoutMs: 120_000 };

const { db, hog } = await stageObservedIncident(t);

/** The reads of db in ten seconds, by the kernel. */
async function readsOfDb(): Promise<number> {
  const stat = `grep ^254:16 ${await lab.podCgroup(db)}/io.stat | grep -o 'rios=[0-9]*'; cut -d' ' -f1 /proc/uptime`;
  const [before, from, after, to] = (await lab.ssh(`${stat}; sleep 10; ${stat}`)).match(/[\d.]+/g).map(Number);
  return (after - before) / (to - from);
}

await t.test('a node that has just got its agent is not called "not reporting"', async (t) => {
  t.match((await plugin('status')).stdout, /^(starting|observing) +1/m);
});

await t.test("a suggestion comes from the pod's history, and can be pasted", async (t) => {
  await lab.startPods(db);
  const suggest = async () => (await json('explain db --sample 0')).suggestions.find(({ history }) => history);
  const { annotations, command, history } = await lab.waitFor('a history', suggest, slowly);
  t.comment(command, history);
  const iops = Number(annotations['ioqos/request-read-iops']);
  t.ok(iops >= 100 && iops <= 200, `${iops} IOPS for a reader of 100`);
  t.equal((await start(command.split(' ').slice(1)).ended).status, 0);
  t.match(await plugin('why db --since 20s'), { status: 0, stdout: /^It was not the disk/ });
});

await t.test('why and report give the time lost behind a hog, also to a viewer', async (t) => {
  await lab.startPods(hog);
  const startMs = Date.now();
  await lab.waitFor('a published loss', async () => (await json('why db --as=viewer')).lostSeconds > 0, slowly);
  const { lostSeconds, causes, answer, until } = await json('why db');
  const seconds = (Date.parse(until) - startMs) / 1000;
  t.comment(answer, `The hog had run for ${seconds} s.`);
  t.equal(causes[0].text, 'behind batch/hog');
  t.ok(lostSeconds > 0.5 * (seconds - 5) && lostSeconds < seconds + 10);
  t.has((await json('report --as=viewer')).culprits[0], { culprit: 'batch/hog' });
});

await t.test(
  'once enforced, the suggested request is delivered beside the hog, which is told that it was held',
  async (t) => {
    await lab.setConfig({});
    const isServed = async () => [await readsOfDb()].find((iops) => iops >= 95);
    t.comment(`db gets ${await lab.waitFor('its 100 IOPS', isServed, slowly)} IOPS`);
    const { verdict, answer } = await json('why hog -n batch');
    t.comment(answer, (await plugin('why db -o wide')).stdout);
    t.match({ verdict, answer }, { verdict: 'caused', answer: 'ioqos itself held it back' });
  },
);

await t.test('the account outlives the hog and a killed agent', async (t) => {
  const before = await json('why db');
  await Promise.all([lab.remove(hog), killAgent()]);
  // Until the kubelet calls the new agent ready, the answer comes from a summary that may be a minute old.
  const isWhole = async () => (await json('why db')).lostSeconds >= 0.9 * before.lostSeconds;
  await t.resolves(lab.waitFor(`the ${before.lostSeconds} s that db lost`, isWhole, { timeoutMs: 30_000 }));
  t.has(await json('why batch/hog'), { verdict: 'caused' });
  t.ok(JSON.stringify(await lab.get('nio', lab.NODE_NAME)).length < 16_384);
});
