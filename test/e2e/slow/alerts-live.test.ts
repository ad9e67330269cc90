// Each alert's cause is staged on the real node, and a real Prometheus must raise it. alerts.test.ts checks the timing.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import * as lab from '../../lab/index.js';
import { readProjectFile, ROOT } from '../../support/cli.js';
import { stageIncident } from '../../support/incident.js';
import { declare, VDB_MODEL } from '../../support/node.js';
import { dashboardQueries, startPrometheus } from '../../support/prometheus.js';
import { flood } from '../../support/trouble.js';

const RULES = readProjectFile('deploy/monitoring/alerts.yaml');
const config = { disks: [VDB_MODEL], rootDisk: { default: { iops: 20 } } };
const throttle = (iops: number) => {
  const limits = { device: 'b', iops, iops_rd: 0, iops_wr: 0, bps: 8192000, bps_rd: 0, bps_wr: 0 };
  const qmp = [join(ROOT, 'test/lab/qmp.mjs'), join(lab.LAB_DIR, 'run/qmp')];
  return lab.run('node', [...qmp, 'block_set_io_throttle', JSON.stringify(limits)]);
};

await lab.ensureLab();
const [{ db, hog }, agent] = await Promise.all([
  stageIncident(t, { annotations: declare({ iops_read: '450', tp_read: '1', iops_raed: '1' }) }),
  lab.installIoqos({ config }),
]);
const capped = lab.pod('capped', {
  volumes: { data: { emptyDir: {} } },
  command: 'exec fio --name=load --filename=/data/file --size=1M --rw=randwrite --direct=1 --time_based --runtime=1h',
});
t.teardown(async () => {
  await Promise.all([throttle(500), lab.startApiServer()]);
  await lab.remove(capped);
  await lab.uninstallIoqos();
});

// Through ssh, since a port forward would end with the API server.
const relay = createServer(async (_, response) => {
  const { status, body } = await lab.askAgent('/metrics', agent.status.podIP);
  response.writeHead(status || 502, { 'content-type': 'text/plain; version=0.0.4' }).end(body);
}).listen(0, '127.0.0.1');
t.teardown(() => relay.close().closeAllConnections());
await once(relay, 'listening');
const address = `127.0.0.1:${(relay.address() as AddressInfo).port}`;
// The governor soon lifts a brake that helps nobody, so any waste has to count here.
const quickRules = RULES.replaceAll('[5m]', '[20s]').replace(/(wasted_brake.*) > 0\.1/, '$1 > 0');
const query = await startPrometheus(t, address, agent, quickRules);
await lab.startPods(db, capped);
await lab.startPods(hog);

const raised = new Set<string>();
async function expectAlerts(t, alerts: Record<string, string>) {
  for (const [name, labels] of Object.entries(alerts)) {
    const series = `ALERTS{alertname="${name}", node="${lab.NODE_NAME}", ${labels}}`;
    await t.resolves(
      lab.waitFor(series, async () => (await query(series)).length > 0, { timeoutMs: 90_000 }),
      name,
    );
    raised.add(name);
  }
}

t.test('a misspelt annotation, a pod at its cap, and an oversubscribed disk', async (t) => {
  await expectAlerts(t, {
    IoqosNotEnforced: 'reason="misspelt-annotation"',
    IoqosPodHeldAtCap: 'pod="capped"',
    IoqosDiskOversubscribed: 'device="vdb"',
  });
  await lab.remove(capped);
});

t.test('a pause leaves the victim unprotected', async (t) => {
  await lab.ioqosInPod(['pause', '--for', '5m']);
  await expectAlerts(t, {
    IoqosPaused: '',
    IoqosUnprotected: 'pod="db", device="vdb"',
    IoqosGoalMissed: 'pod="db", reason="request-unmet"',
    IoqosPodStarved: 'pod="db"',
    IoqosWorkloadLosingTime: 'workload="db", device="vdb"',
  });
  t.same(await query('ALERTS{alertname="IoqosNotEnforced", reason=~"unprotected|request-unmet"}'), []);
  await lab.ioqosInPod(['resume']);
});

t.test('a service of the node takes what the brake leaves free', async (t) => {
  const isHeld = async () =>
    (await query('rate(ioqos_workload_lost_seconds_total{cause="brake"}[10s]) > 0')).length > 0;
  await lab.waitFor('the brake', isHeld, { timeoutMs: 60_000 });
  await lab.ssh(`systemd-run -q --collect --unit=backup ${flood('/dev/vdb')}`);
  // At the speed of its model, io.cost would pace the service too, and the brake would still pay.
  await throttle(250);
  t.teardown(() => Promise.all([throttle(500), lab.ssh('systemctl stop backup')]));
  await expectAlerts(t, { IoqosBrakeWasted: 'workload="hog", device="vdb"' });
});

t.test('every query of the dashboard has had data', async (t) => {
  for (const { title, expr } of dashboardQueries('20s')) {
    const seen = async () => (await query(`last_over_time((${expr})[10m:4s])`)).length > 0;
    await t.resolves(lab.waitFor(title, seen, { timeoutMs: 30_000 }), title);
  }
});

t.test('the disk slows down under a lone reader', async (t) => {
  await lab.remove(hog);
  await throttle(10);
  await expectAlerts(t, { IoqosDiskSlow: 'device="vdb"' });
  await throttle(500);
});

t.test('the agent gets a bad config, loses the API server, and stops', async (t) => {
  await lab.setConfig({ mode: 'enfroce' });
  await expectAlerts(t, { IoqosConfigRejected: 'message=~".*mode.*"' });
  await lab.stopApiServer();
  await expectAlerts(t, { IoqosAgentStale: '' });
  await lab.startApiServer();
  await lab.stopAgent();
  await expectAlerts(t, { IoqosAgentDown: '' });
  t.same(
    [...raised].sort(),
    parse(RULES)
      .groups[0].rules.map(({ alert }) => alert)
      .sort(),
    'no alert is left out',
  );
});
