import * as lab from '../lab/index.js';

const reader = (flags: string) =>
  `exec fio --name=load --filename=/data/file --size=16M --rw=randread --bs=16k --direct=1 --thread --norandommap --time_based --runtime=1h ${flags}`;

/** Prepares two pods with a claim each on the lab's slow disk: a quiet `db`, and a `hog` of another namespace. */
export async function stageIncident(t, { annotations = {} } = {}) {
  const mount = await lab.mountDisk('vdb', '512M');
  const volumes = [
    ...lab.localVolume('incident-db', `${mount}/db`, { annotations }),
    ...lab.localVolume('incident-hog', `${mount}/hog`, { namespace: 'batch' }),
  ];
  const db = lab.pod('db', { volumes: { data: lab.claimSource('incident-db') }, command: reader('--rate_iops=100') });
  const hog = lab.pod('hog', {
    namespace: 'batch',
    volumes: { data: lab.claimSource('incident-hog') },
    command: reader('--ioengine=libaio --iodepth=64'),
  });
  t.teardown(async () => {
    await lab.remove(db, hog);
    await lab.remove(volumes.toReversed());
    await lab.wipeDisks('vdb');
  });
  await lab.createNamespace('batch');
  await Promise.all([
    lab.apply(volumes),
    lab.ssh(`cd ${mount}; for name in db hog; do
      mkdir $name; dd if=/dev/zero of=$name/file bs=1M count=16 oflag=direct status=none; done`),
  ]);
  return { db, hog, mount };
}

/** The same under an agent that only observes and has no history, with a read-only user called `viewer`. */
export async function stageObservedIncident(t) {
  await lab.ensureLab();
  await lab.stopAgent();
  await lab.ssh('rm -rf /var/lib/ioqos/episodes.json /var/lib/ioqos/account');
  const [incident] = await Promise.all([
    stageIncident(t),
    lab.installIoqos({ config: { protection: { mode: 'observe' } } }),
  ]);
  await lab.tryKubectl(['create', 'clusterrolebinding', 'viewer', '--clusterrole=ioqos-viewer', '--user=viewer']);
  t.teardown(() => lab.kubectl(['delete', 'clusterrolebinding', 'viewer']));
  return incident;
}
