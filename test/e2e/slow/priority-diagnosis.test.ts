import t from 'tap';
import { ensureLab, installIoqos, ioqosInPod, pod, remove, ssh, startPods, waitFor } from '../../lab/index.js';

const SCHEDULER = '/sys/block/vda/queue/scheduler';
const CAUSE =
  /vda uses the IO scheduler "none", which ignores priority between pods\n +(?:.*\n +)*?fix +echo mq-deadline > \/sys\/block\/vda\/queue\/scheduler/;

await ensureLab({ kernel: 'ioprio' });
const [, original] = /\[(.+)\]/.exec(await ssh(`cat ${SCHEDULER}`));
const idler = pod('idler', { annotations: { 'ioqos/priority-class': 'idle' } });
t.teardown(() => Promise.all([remove(idler), ssh(`echo ${original} >${SCHEDULER}`)]));
await ssh(`echo none >${SCHEDULER}`);
await Promise.all([installIoqos(), startPods(idler)]);

t.test('doctor and explain name a scheduler that ignores priority', async (t) => {
  const explain = await ioqosInPod(['explain', 'idler', '--sample', '0']);
  t.match(explain.stdout, /kernel +idle\n +state +ineffective/);
  t.match(explain.stdout, CAUSE);
  t.match(await ioqosInPod(['doctor']), { status: 1, stdout: CAUSE });
});

t.test('the fix that they give works', async (t) => {
  await ssh(`echo mq-deadline >${SCHEDULER}`);
  const doctor = await waitFor(
    'doctor to pass',
    async () => {
      const result = await ioqosInPod(['doctor']);
      return result.status === 0 && result;
    },
    { timeoutMs: 60_000 },
  );
  t.match(doctor.stdout, /priority +yes: io\.prio\.class, honoured by mq-deadline/);
});
