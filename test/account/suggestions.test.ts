import { execFileSync } from 'node:child_process';
import t from 'tap';
import { whatFitsText } from '../../src/lib/diagnosis/suggestion.js';
import { suggestForPod } from '../../src/status/suggestions.js';
import { suggestionSection } from '../../src/views/explain/suggestion.js';
import { accountedNode } from '../support/account.js';
import { VDB } from '../support/node.js';

/** `db`, whose claim asks for nothing, reads at each of `rates` for 5 s. */
function suggestAfter(t, rates: number[], owner = undefined) {
  const it = accountedNode(t);
  const { node } = it;
  node.view.claims['shop/db'].metadata.annotations = {};
  node.pod('db').metadata.ownerReferences = owner && [{ ...owner, controller: true }];
  node.pod('db').metadata.creationTimestamp = new Date(node.nowMs).toISOString();
  const cgroup = it.status.snapshot.pods.find(({ name }) => name === 'shop/db').cgroup;
  it.step(0, { whole: true });
  for (const iops of rates) {
    node.doIo(cgroup, VDB, iops * 5, iops * 5 * 8192);
    it.step(5, { whole: true });
  }
  const source = { origin: 'agent', state: node.state, report: { ...it.status, currentHour: it.keeper.currentHour() } };
  const pod = it.status.snapshot.pods.find(({ name }) => name === 'shop/db');
  const [suggestion] = suggestForPod(source as never, pod, { devices: {}, pressure: 0 } as never);
  return { node, suggestion, uid: pod.uid };
}

/** The words that a shell makes of a command. */
const wordsOf = (command: string) =>
  execFileSync('sh', ['-c', `kubectl() { printf '%s\\n' "$@"; }; ${command}`], { encoding: 'utf8' })
    .trim()
    .split('\n');

t.test('a request comes from the busy time, as a patch for the owner that the agent reads back', async (t) => {
  const { node, suggestion, uid } = suggestAfter(t, [10, 10, 10, 10, 10, 10, 80, 80], {
    kind: 'StatefulSet',
    name: 'pg',
  });
  const words = wordsOf(suggestion.command);
  t.strictSame(words.slice(0, 4), ['patch', '-n', 'shop', 'statefulset/pg']);
  node.pod('db').metadata.annotations = JSON.parse(words.at(-1)).spec.template.metadata.annotations;
  const { plan, findings } = node.pass();
  t.equal(plan.pods.find((pod) => pod.uid === uid).shares.find(({ device }) => device === VDB).request.iops, 100);
  t.strictSame(
    findings.filter(({ podUid }) => podUid === uid),
    [],
  );
  t.match(suggestionSection(suggestion), /history +40 s on this node.* 80 at the 95th percentile[^]*replaces/);
});

t.test("a CronJob's patch is for its Jobs' template, and more than fits is not asked for", async (t) => {
  const owner = { apiVersion: 'batch/v1', kind: 'Job', name: `dump-${Date.parse('2026-03-04T03:00:00Z') / 60_000}` };
  const { suggestion } = suggestAfter(t, Array(7).fill(480), owner);
  const { annotations } = JSON.parse(wordsOf(suggestion.command).at(-1)).spec.jobTemplate.spec.template.metadata;
  t.ok(
    suggestion.isCutToFit && Number(annotations['ioqos/request-read-iops']) <= 450,
    annotations['ioqos/request-read-iops'],
  );
});

t.test('what fits is given as a figure, and as a class where one does', async (t) => {
  const room = (iops) => ({ iops, throughputBytes: iops * 16384 });
  t.equal(whatFitsText(room(400)), 'ioqos/request-iops: "400", or ioqos/class: low');
  t.equal(whatFitsText(room(100)), 'ioqos/request-iops: "100"');
});
