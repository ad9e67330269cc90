import t from 'tap';
import * as lab from '../../lab/index.js';
import { deviceLines, linesBecome } from '../../support/control-lines.js';
import { VDB, VDC } from '../../support/node.js';
import { logged, nodeAnnotations, sceneConfig, startScene, waitForWeight } from '../../support/scene.js';

await lab.ensureLab();
await lab.installIoqos({ config: sceneConfig() });
t.teardown(() => lab.rebootGuest());

await t.test('when device numbers change at a reboot, the model and the weights follow the disk', async (t) => {
  const { db } = await startScene(t, { spec: { restartPolicy: 'Always' } });
  await waitForWeight(db, VDB);
  const lines = await deviceLines();
  await lab.ssh("echo '/dev/disk/by-id/virtio-slow-b /mnt/vdb ext4 defaults 0 0' >>/etc/fstab");
  await lab.rebootGuest({ swapDisks: true }).finally(() => lab.ssh("sed -i '/virtio-slow-b/d' /etc/fstab"));
  t.equal(await lab.deviceNumber('disk/by-id/virtio-slow-b'), VDC);

  const moved = lines.map((line) => line.replace(`:${VDB} `, `:${VDC} `)).sort();
  t.notSame(moved, lines);
  t.strictSame(await linesBecome(moved, 180_000), moved);
  t.equal(await lab.readDeviceLine('/sys/fs/cgroup', 'io.cost.qos', VDB), undefined, 'the disk that took the old number was never written');
  t.notMatch(await lab.ssh('cat /var/lib/ioqos/journal.json'), `"${VDB}"`);
});

const unsupported = [
  ['no-io-controller', 'cgroup_disable=io', /no io controller.*remove cgroup_disable=io/],
  ['cgroup-v1', 'systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1', /uses cgroup v1.*systemd\.unified_cgroup_hierarchy=1/],
] as const;
for (const [code, kernelArgs, causeAndRemedy] of unsupported) {
  await t.test(`booted with ${kernelArgs}, the agent says why it cannot work, stays up unready and changes nothing`, async (t) => {
    const annotations = await nodeAnnotations();
    await lab.rebootGuest({ kernelArgs });
    const { msg, remedy } = await logged(code);
    t.match(`${msg}; ${remedy}`, causeAndRemedy);
    const { status } = await lab.waitForAgent({ ready: false });
    const metrics = await lab.waitFor('a few passes', async () => {
      const text = await lab.agentMetrics();
      return lab.metricValue(text, 'ioqos_passes_total') >= 3 && text;
    });
    t.match(await lab.askAgent('/readyz'), { status: 503, body: causeAndRemedy });
    t.equal(lab.metricValue(metrics, 'ioqos_kernel_writes_total'), 0);
    t.equal(lab.metricValue(metrics, 'ioqos_failed_passes_total'), 0);
    t.strictSame(await nodeAnnotations(), annotations);
    t.equal((await lab.agentPod()).status.containerStatuses[0].restartCount, status.containerStatuses[0].restartCount);
  });
}
