import { join } from 'node:path';
import * as lab from '../lab/index.js';
import { ROOT } from './cli.js';
import { parseSamples } from './metrics.js';

const SLOW = { iops: 500, bps: 8192000 };
const NAMED_WITHIN_MS = 15_000;

/** Sets the emulator's limits on a disk: `a` is the root disk, and 0 is no limit. */
export function throttle(device: string, limits: { iops?: number; bps?: number; group?: string } = SLOW) {
  const all = { device, iops: 0, iops_rd: 0, iops_wr: 0, bps: 0, bps_rd: 0, bps_wr: 0, group: device, ...limits };
  const qmp = [join(ROOT, 'test/lab/qmp.mjs'), join(lab.LAB_DIR, 'run/qmp')];
  return lab.run('node', [...qmp, 'block_set_io_throttle', JSON.stringify(all)]);
}

export const fio = (flags: string) => `fio --name=load --thread --norandommap --time_based --runtime=5m ${flags}`;
export const flood = (path: string) =>
  fio(`--filename=${path} --size=1G --rw=randread --bs=16k --direct=1 --ioengine=libaio --iodepth=48`);

const scraped = async (name: string) =>
  parseSamples(await lab.agentMetrics()).filter((sample) => sample.name === `ioqos_${name}`);

/** Starts the pods `db`, `hog` and `small`, which do nothing until a scene runs a command in one of them. */
export async function stageTrouble(t) {
  await lab.ensureLab();
  // The agent's history outlasts an earlier suite.
  const stagedMs = 1000 * Number(await lab.ssh('date +%s'));
  // The scenes open the disks themselves.
  const pod = (name, limits = {}) =>
    lab.pod(name, { container: { securityContext: { privileged: true }, resources: { limits } } });
  const pods = [pod('db'), pod('hog'), pod('small', { memory: '48Mi' })];
  t.teardown(() => lab.remove(pods));
  const [running] = await Promise.all([lab.startPods(...pods), lab.installIoqos()]);
  const containers = {};
  for (const { metadata, status } of running) {
    const id = status.containerStatuses[0].containerID.split('//')[1];
    containers[metadata.name] = await lab.ssh(`ls -d ${await lab.podCgroup(metadata.name)}/*${id}*`);
  }

  /** Runs a script in a pod's container, or in a unit of that name. Gives the function that ends it. */
  async function start(where: string, script: string) {
    if (!containers[where]) {
      await lab.ssh(`systemd-run -q --collect --unit=${where} sh -c ${lab.quote(script)}`);
      return () => lab.trySsh(`systemctl stop ${where}`);
    }
    const inside = lab.quote(`echo $$ >${containers[where]}/cgroup.procs; ${script}`);
    const pid = await lab.ssh(`setsid sh -c ${inside} </dev/null >/dev/null 2>&1 & echo $!`);
    return () => lab.trySsh(`kill -KILL -- -${pid}; timeout 20 tail --pid=${pid} -f /dev/null`);
  }

  /**
   * `db` reads from `victimOn` until `begin` makes trouble, whose cause must then be named in time. Buffered writes
   * reach the disk late, so with `isBuffered` the time runs from when someone first waits.
   */
  async function scene(t, { victimOn, begin, kind, who, isBuffered = false, pace = '--rate_iops=50' }) {
    await lab.waitFor('calm', async () => (await scraped('disk_contention')).length === 0, { timeoutMs: 60_000 });
    const stops = [
      await start('db', fio(`--filename=/dev/${victimOn} --size=256M --rw=randread --bs=8k --direct=1 ${pace}`)),
    ];
    const named = new Set();
    try {
      await lab.sleep(6000);
      stops.push(await begin());
      const startedMs = Date.now();
      let waitingMs: number | undefined;
      const isNamed = async () => {
        const samples = parseSamples(await lab.agentMetrics());
        if (samples.some(({ name }) => name === 'ioqos_disk_contention')) waitingMs ??= Date.now();
        for (const { name, labels } of samples)
          if (name === 'ioqos_disk_contention_cause') named.add(`${labels.cause} ${labels.culprit ?? ''}`);
        return named.has(`${kind} ${who}`);
      };
      const timeoutMs = isBuffered ? 45_000 : 25_000;
      const found = await lab.waitFor(kind, isNamed, { intervalMs: 1000, timeoutMs }).catch(() => false);
      const tookMs = Date.now() - (isBuffered ? waitingMs : startedMs);
      const story = `someone waited after ${waitingMs - startedMs} ms, and the causes were: ${[...named].join(', ')}`;
      t.ok(found && tookMs <= NAMED_WITHIN_MS, `${kind} is named after ${tookMs} ms; ${story}`);
    } finally {
      await Promise.all(stops.map((stop) => stop()));
    }
  }

  /** Each of these kinds is in an episode that has `db` for a victim, evidence and a remedy. */
  async function checkEpisodes(t, kinds: string[]) {
    const history = JSON.parse((await lab.ioqosInPod(['episodes', '-o', 'json'])).stdout);
    const episodes = history.episodes.filter(({ startedAt }) => Date.parse(startedAt) >= stagedMs);
    for (const { cause, victims, response, disk } of episodes.toReversed())
      t.comment(`${disk} ${response} ${victims}: ${cause.kind} ${cause.who}: ${cause.evidence}`);
    const isTold = (kind) =>
      episodes.some(
        ({ cause, victims }) => cause.kind === kind && cause.evidence && cause.remedy && victims.includes('default/db'),
      );
    t.same(
      kinds.filter((kind) => !isTold(kind)),
      [],
    );
    return episodes;
  }
  return { start, scene, checkEpisodes, containers };
}
