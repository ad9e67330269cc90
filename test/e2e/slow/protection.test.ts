// What must hold while the governor acts. LAB_KERNEL=no-iocost runs it on Linux 6.1.
import t from 'tap';
import { BUFFERED_WRITER, COMMITTER, RANDOM_HOG, READER } from '../../../bench/protection/loads.js';
import { buildRig, load, ratesBetween, readCounters } from '../../../bench/protection/rig.js';
import { parseLimits } from '../../../src/host/io-max.js';
import * as lab from '../../lab/index.js';
import { checkOutLastRelease } from '../../release/support/checkout.js';
import { AGENT_PID, killAgent } from '../../support/scene.js';

const SPEED = { iops: 750, mibPerSecond: 32 };
const FOR_AN_HOUR = { warmupSeconds: 0, measuredSeconds: 3600 };
const RESET = 'reset --node-name localhost --kubeconfig /etc/kubernetes/kubeconfig';

await lab.ensureLab();
await lab.uninstallIoqos();
const limitedTo = (memory, more = {}) => ({ container: { resources: { limits: { memory } }, ...more } });
const SLOW_TO_STOP = { lifecycle: { preStop: { exec: { command: ['sleep', '12'] } } } };
const rig = await buildRig({ kind: 'bucket', speed: SPEED }, [
  { name: 'victim' },
  { name: 'hog' },
  { name: 'writer', options: limitedTo('256Mi', SLOW_TO_STOP) },
  { name: 'small', options: limitedTo('96Mi') },
]);
t.teardown(async () => {
  await lab.startApiServer();
  await lab.uninstallIoqos();
  await rig.remove();
});
await rig.disk.setSpeed(SPEED);
await lab.installIoqos();

const start = (name, script) => lab.ssh(load.start(name, script));
const stop = (name) => lab.ssh(`${load.kill(name)}; ${load.wait(name)}`);
const limitOf = async (name) =>
  parseLimits((await lab.readDeviceLine(rig.cgroups[name], 'io.max', rig.disk.number)) ?? '');
const isBraked = async (name = 'hog') => (await limitOf(name)).read.iops < Infinity;
const braked = (name = 'hog') => lab.waitFor(`a brake on ${name}`, () => isBraked(name), { timeoutMs: 40_000 });
const released = () => lab.waitFor('the brake to go', async () => !(await isBraked()), { timeoutMs: 40_000 });
const rates = async (seconds) =>
  ratesBetween(await lab.ssh([readCounters(rig), `sleep ${seconds}`, readCounters(rig)].join('\n')));

await start('victim', READER.script(FOR_AN_HOUR));
await start('hog', RANDOM_HOG.script);

await t.test('the hog is held back, and a pause lifts its brake', async (t) => {
  await braked();
  await lab.sleep(4000);
  t.ok((await rates(5)).victim.iops > 95);
  t.equal((await lab.ioqosInPod(['pause', 'default/hog'])).status, 0);
  t.notOk(await isBraked());
  await lab.ioqosInPod(['resume']);
  await braked();
});

await t.test('with the API server away, it follows a disk that slows down', async (t) => {
  await lab.stopApiServer();
  await rig.disk.setSpeed({ iops: 250, mibPerSecond: 11 });
  await lab.sleep(10_000);
  const { victim, hog } = await rates(5);
  t.ok(victim.iops > 95, `the reader has ${victim.iops}`);
  // The reader may still be catching up, and the node is a third party for a minute after it made the filesystem.
  t.ok(hog.iops > 0.85 * (250 / 3), `the hog has ${hog.iops}, far from its floor`);
  t.ok(hog.iops + victim.iops > 0.85 * 250, 'and all that the reader leaves');
  await rig.disk.setSpeed(SPEED);
  await lab.startApiServer();
});

await t.test('after kill -9, the next agent lifts the stale brake, and still knows the disk', async (t) => {
  await stop('hog');
  t.ok(await isBraked(), 'a resting hog keeps its brake');
  await killAgent();
  t.notOk(await isBraked());
  await lab.waitFor('the lesson', async () =>
    (await lab.ssh('cat /var/lib/ioqos/learned.json')).includes('"diskId":"serial:slow-b"'),
  );
});

await t.test("a disk that the node's own service saturates drives no pod to the floor", async (t) => {
  await start('hog', RANDOM_HOG.script);
  await braked();
  await lab.ssh(
    `systemd-run -q --collect --unit bench-node-hog ${RANDOM_HOG.script.replace('/data/file', '/mnt/bench/file')}`,
  );
  t.teardown(() => lab.ssh('systemctl stop bench-node-hog'));
  await lab.sleep(10_000);
  const { hog } = await rates(5);
  t.ok(hog.iops > 0.6 * (SPEED.iops / 3), `the pod has ${hog.iops}`);
});

await t.test(
  'a governed writer with a memory limit lives, leaves a committer its rate, and keeps its brake while it is deleted',
  async (t) => {
    await Promise.all([stop('victim'), stop('hog')]);
    const timing = { warmupSeconds: 15, measuredSeconds: 15 };
    await start('victim', COMMITTER.script(timing));
    await start('writer', BUFFERED_WRITER.script.replace('count=128', 'count=400'));
    await braked('writer');
    const { perSecond, p99Ms } = COMMITTER.parse(
      await lab.ssh(`${load.wait('victim')}; ${load.output('victim')}`),
      timing,
    );
    t.ok(perSecond > 45, `${perSecond} commits a second, with a p99 of ${p99Ms} ms`);
    t.match(await lab.readControl(rig.cgroups.writer, 'memory.events'), /^oom_kill 0$/m);

    await start('victim', READER.script(FOR_AN_HOUR));
    // The brake may have ended between the two victims.
    await lab.sleep(4000);
    await braked('writer');
    await lab.kubectl(['delete', 'pod', 'writer', '--wait=false', '--grace-period=20']);
    await lab.kubectl(['delete', 'pod', 'writer', '--wait=false', '--grace-period=15']);
    await lab.sleep(3000);
    t.ok(await isBraked('writer'));
    await lab.kubectl(['wait', '--for=delete', 'pod/writer', '--timeout=90s']);
    delete rig.cgroups.writer;
  },
);

await t.test('a writer with little memory is braked, and lives', async (t) => {
  await start('small', BUFFERED_WRITER.script);
  await braked('small');
  await lab.sleep(15_000);
  t.match(await lab.readControl(rig.cgroups.small, 'memory.events'), /^oom_kill 0$/m);
  await stop('small');
});

await t.test('mode: off lifts the brake, and so does a stop', async (t) => {
  await start('hog', RANDOM_HOG.script);
  await braked();
  await lab.setConfig({ mode: 'off' });
  await released();
  await lab.setConfig({});
  await braked();
  await lab.stopAgent();
  t.notOk(await isBraked());
});

async function startGoverning() {
  await lab.installIoqos();
  await braked();
}

/** A frozen agent cannot lift its brakes, and the kubelet kills it when its grace has run out. */
const freezeAgent = () => lab.ssh(`kill -STOP ${AGENT_PID}`);

await t.test('an upgrade while governing leaves no stale brake, and the new agent protects', async (t) => {
  await startGoverning();
  await stop('hog');
  t.ok(await isBraked());
  await lab.installIoqos({ edit: ({ spec }) => (spec.template.metadata.annotations['lab/version'] = 'next') });
  t.notOk(await isBraked());
  await start('hog', RANDOM_HOG.script);
  await braked();
  await lab.sleep(4000);
  t.ok((await rates(5)).victim.iops > 95);
});

await t.test('the way back to the last release leaves no brake, even if the agent is killed on the way', async (t) => {
  const checkout = await checkOutLastRelease();
  await braked();
  await freezeAgent();
  await lab.stopAgent();
  t.ok(await isBraked(), 'the killed agent has left its brake');
  await stop('victim');
  await lab.installIoqos({ checkout });
  await released();
  t.ok((await rates(5)).hog.iops > 0.85 * SPEED.iops);
  await start('victim', READER.script(FOR_AN_HOUR));
});

await t.test('reset lifts the brake of an agent that was killed', async (t) => {
  await startGoverning();
  await freezeAgent();
  await lab.stopAgent();
  t.ok(await isBraked());
  await lab.ioqosOnNode(RESET);
  t.notOk(await isBraked());
});

await t.test("another tool's limit is never raised or lifted", async (t) => {
  await lab.ssh(`echo '${rig.disk.number} riops=5000' >${rig.cgroups.hog}/io.max`);
  await lab.installIoqos();
  await lab.waitFor('the conflict', async () => (await lab.agentMetrics()).includes('state="failed"'));
  await lab.stopAgent();
  await lab.ioqosOnNode(RESET);
  t.equal((await limitOf('hog')).read.iops, 5000);
});
