import t from 'tap';
import * as lab from '../../lab/index.js';
import { deviceLines, linesBecome } from '../../support/control-lines.js';
import { commands } from '../../support/manual.js';
import { startReader } from '../../support/reader.js';
import { capLine, capOf, nodeAnnotations } from '../../support/scene.js';

/* The manual's commands for an install without Helm, taken from its pages. guide.test.ts has those with Helm. */

const OPERATIONS = 'docs/operations.md';
const INSTALL = 'docs/install.md';
const type = startReader();
const db = lab.pod('db');

await lab.ensureLab();
await lab.uninstallIoqos();
await lab.loadImage();
const untouched = await deviceLines();
t.teardown(async () => {
  await lab.remove(db);
  await lab.wipeDisks('vdb');
  await lab.ssh('rm -rf /var/lib/ioqos/calibrations');
});

await t.test('the install caps a pod, and top shows the node', async (t) => {
  await lab.startPods(db);
  await type(commands(INSTALL, 'npm run image'), commands(INSTALL, 'kubectl apply'));
  t.equal(await capLine(db), capOf(1000));
  t.match(await type(commands('docs/commands.md', 'ioqos top')), /vda/);
  t.match(await type(commands('docs/troubleshooting.md', 'ioqos why')), 'default/db');
});

await t.test('pause and resume, through kubectl and from the node', async (t) => {
  t.match(await type(commands(OPERATIONS, '--for 15m')), /lines lifted: 1[^]*Resumed/);
  t.equal(await lab.waitFor('the cap', () => capLine(db)), capOf(1000));
  const brake = commands(OPERATIONS, 'nsenter');
  t.match(await lab.ssh(brake), 'lines lifted: 1');
  t.equal(await capLine(db), undefined);
  await lab.ssh(brake.replace('ioqos pause', 'ioqos resume'));
  t.equal(await lab.waitFor('the cap', () => capLine(db)), capOf(1000));
});

await t.test('calibration', async (t) => {
  await lab.mountDisk('vdb');
  t.match(await type(commands('docs/calibration.md', 'ioqos calibrate')), 'costModel');
  t.ok(
    await lab.waitFor('the published result', async () =>
      (await nodeAnnotations())['ioqos/disks'].includes('calibration'),
    ),
  );
});

await t.test("the extender, and a pod's scores", async (t) => {
  const page = 'docs/scheduling.md';
  t.match(await type(commands(page, 'clusterIP')), /10\.96\.0\.\d+$/);
  await type('kubectl -n ioqos rollout status deployment/ioqos-extender');
  const [forward, ask] = commands(page, 'port-forward').split('\n');
  t.match(await type(forward, 'trap "kill $!" EXIT', `${ask} --retry 10 --retry-connrefused`), /^localhost +\d/m);
  t.match(await type('kubectl apply -f rendered/deploy/scheduler/'), /deployment\S+ created/);
  await type('kubectl delete -f rendered/deploy/scheduler/');
});

await t.test('uninstall leaves the node as it was', async (t) => {
  t.match(await type(commands(INSTALL, 'ioqos undo')), 'Clean nodes: 1 of 1.');
  t.strictSame(await linesBecome(untouched), untouched);
});
