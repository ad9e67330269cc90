import t from 'tap';
import { objectsFor, prepareDisk, releaseDisk, runLoads, start, tenant } from '../../../bench/isolation/rig.js';
import * as lab from '../../lab/index.js';
import { activeSpan, ratesBetween } from '../../support/io-load.js';

await lab.ensureLab({ kernel: 'ioprio' });
await lab.installIoqos();

t.test('each container gets the priority, again after a restart, and loses it with the annotation', async (t) => {
  const pod = lab.pod('prio', { annotations: { 'ioqos/priority-class': 'idle' }, spec: { restartPolicy: 'Always' } });
  t.teardown(() => lab.remove(pod));
  await lab.startPods(pod);
  const cgroup = await lab.podCgroup(pod);
  const status = async () => (await lab.get('pod', 'prio')).status.containerStatuses[0];
  const becomes = (wanted) =>
    lab.waitFor(
      wanted,
      async () =>
        (await lab.ssh(`cat ${cgroup}/*${(await status()).containerID.split('//')[1]}*/io.prio.class`)) === wanted,
    );

  t.ok(await becomes('idle'));
  await lab.restartContainer(pod);
  t.ok(await becomes('idle'));
  await lab.kubectl(['annotate', 'pod', 'prio', 'ioqos/priority-class-']);
  t.ok(await becomes('no-change'));
});

t.test('protection does not hand an idle pod the share that the kernel keeps from it', async (t) => {
  const pair = [tenant('idle', 'BestEffort'), tenant('normal', 'BestEffort')];
  const objects = objectsFor(pair, 0, { idle: { annotations: { 'ioqos/priority-class': 'idle' } } });
  t.teardown(async () => {
    await lab.remove(objects);
    await releaseDisk();
    await lab.ssh('echo none >/sys/block/vdb/queue/scheduler');
  });
  await prepareDisk();
  await lab.ssh('echo mq-deadline >/sys/block/vdb/queue/scheduler');
  await start(pair, objects);

  // The scheduler serves an idle pod every 10 s, and only after a few such turns does its wait show.
  const { samples } = await runLoads(pair.map((each) => [each, { iodepth: 64, runtime: 60 }]));
  const { from, to } = activeSpan(samples, 1);
  const [idle, normal] = ratesBetween(samples, from + 25, to - 1.5);
  t.comment(`idle ${Math.round(idle)} B/s, normal ${Math.round(normal)} B/s`);
  t.ok(idle < 0.1 * (idle + normal));
});
