import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { Clock } from '../../bench/scorecard/clock.js';
import { baselineOf, judge } from '../../bench/scorecard/judge.js';
import { runWorld, SETTLED_SECONDS } from '../../bench/scorecard/run.js';
import { SCENES, withoutIoCost, withoutPressure } from '../../bench/scorecard/scenes.js';
import { readTrace } from '../../bench/scorecard/trace.js';
import { drawWorld } from '../../bench/scorecard/world.js';
import { ROOT } from '../support/cli.js';
import { between, govern, partOf } from '../support/simulation.js';

const scorecard = (...args) =>
  spawnSync(process.execPath, ['--import=tsx', 'bench/scorecard.ts', ...args], { cwd: ROOT, encoding: 'utf8' });

t.test('in a small seeded set of worlds, harm is rare and most victims are relieved', async (t) => {
  const totals = JSON.parse(scorecard('--seed', '3', '--worlds', '24', '--json').stdout);
  t.match(totals, { worlds: 24, protected: Number });
  between(t, 'harmless', totals.harmless, 0.85);
  between(t, 'relieved', totals.relieved, 0.6);
});

function verdictOf(seed, index) {
  const world = drawWorld(seed, index);
  return judge(world, baselineOf(world), runWorld(world, ioqos()));
}

/** The seed and index of worlds that fail without one mechanism each. */
const NEEDED = {
  'what a slow spell took from every ceiling is put back': [90_210, 427],
  'a direction that is starved has met no ceiling': [90_210, 176],
  'victims that still wait cool the disk': [1, 484],
  'a hog that is silent after a drain passes no brake on': [4242, 47],
  'a queue that gets past the brakes is watched closely': [4242, 92],
  "a resting hog's new brake gives the one at work no extra burst": [3, 486],
  'a hog that seldom meets its brake does not have each of its bursts made a probe': [4, 460],
  'disks have no holds of their own between two trials of a shared ceiling': [4, 790],
  'a busy party is not wronged by the part that it had of a slower disk': [20_270_113, 882],
};

for (const [name, [seed, index]] of Object.entries(NEEDED))
  t.test(name, async (t) => {
    const { harms, misses } = verdictOf(seed, index);
    t.same([harms, misses], [[], []]);
  });

const NEEDED_WITHOUT_IO_COST = {
  'a drain spares whoever has not met its brake': [4242, 583],
  'probes learn how much burst credit there is': [1, 126],
};

for (const [name, [seed, index]] of Object.entries(NEEDED_WITHOUT_IO_COST))
  t.test(name, async (t) => {
    const world = withoutIoCost(drawWorld(seed, index));
    const { harms, misses } = judge(world, baselineOf(world), govern(world));
    t.same([harms, misses], [[], []]);
  });

t.test("light parties lose all of the wait behind another disk's queue", async (t) => {
  const world = drawWorld(3, 656);
  const meanMs = ({ parties }) => parties['light-0'].meanMs;
  between(t, 'a mean latency against no ioqos', meanMs(govern(world)) / meanMs(runWorld(world)), 0, 0.6);
});

/** The same for worlds in which somebody is worse off without it. */
const HARMLESS = {
  'a reader that hits a cache is not braked as if it missed': [4242, 319],
  'work that drains and a short queue cost is made up': [4242, 59],
  'a probe is not ended by bursts that are only larger': [4242, 150],
  'nobody is a hog for a queue in which the disk does only its usual work': [4242, 137],
  'ceilings that fell are tried again, however briefly the disk was seen at them': [4242, 324],
  'what rounding takes from one small brake goes to the next': [4242, 958],
  'a backlog that every sync waits for goes before other hogs': [4242, 215],
  'none of eight equal hogs is a victim for one lump of a long queue': [3, 482],
  'a scan with one request at a time does not push a flood off the disk': [4, 451],
  'a disk that only did its usual work has shown nothing of a shared ceiling': [20_270_113, 507],
};

for (const [name, [seed, index]] of Object.entries(HARMLESS))
  t.test(name, async (t) => t.same(verdictOf(seed, index).harms, []));

t.test('a probe under io.cost finds a faster disk, whichever ceilings the hogs meet', async (t) => {
  between(
    t,
    'the disk in use',
    partOf(govern(drawWorld(777_001, 1449)), ['heavy-0', 'heavy-1', 'heavy-2'], 45, 60),
    1.2,
  );
});

t.test('a queue that never goes does not keep a ceiling where a slow spell left it', async (t) => {
  between(t, 'a hog', partOf(govern(drawWorld(777_001, 592)), ['heavy-2'], 30, 60), 0.25);
});

t.test('writes that a scan starves show the ceiling of the whole disk', async (t) => {
  between(t, 'p99', govern(drawWorld(777_001, 52)).parties['light-0'].settledP99Ms, 0, 100);
});

t.test('fewer bytes in more requests do not lower the ceiling on bytes again and again', async (t) => {
  t.same(verdictOf(4242, 800).harms, []);
});

t.test('a second trial of a shared ceiling begins with what the first has measured', async (t) => {
  const ticks = [];
  runWorld(
    SCENES['shared-ceiling'],
    ioqos({ onTick: (governor, { device }) => ticks.push({ ...governor.groupOf(device) }) }),
  );
  const [, second] = ticks.filter(({ devices }, index) => devices.length > ticks[index - 1]?.devices.length);
  between(t, 'its ceiling', second.control.estimate.ceilings.both.iops, 700, 800);
});

t.test('bursts measure a disk that is already held for a flush', async (t) => {
  between(t, 'p99', govern(drawWorld(4242, 935)).parties['light-0'].settledP99Ms, 0, 50);
});

t.test('a first guess is not taken for a speed that the disk has lost, and is not tried again', async (t) => {
  const world = withoutPressure(drawWorld(4242, 696));
  const ceilings = govern(world).ticks.flatMap((tick) => (tick.seconds > 6 ? tick.ceilings.both.iops : []));
  between(t, 'its highest ceiling, to the true one', Math.max(...ceilings) / world.disk.buckets.both.iops, 0.9, 1.2);
});

for (const [name, index] of Object.entries({
  'light parties are no crowd of hogs while the real ones are still being drained': 378,
  'a database that makes a small part of a queue is not blamed for it': 711,
}))
  t.test(name, async (t) => {
    const { everBraked } = govern(drawWorld(4242, index));
    t.same([...new Set(everBraked.map((id) => id.split('-')[0]))], ['heavy']);
  });

t.test('a brake goes when the waits stay as they were, though a rate rose', async (t) => {
  const { ticks } = govern(drawWorld(777_001, 899));
  t.ok(ticks.some(({ seconds, braked }) => seconds > 34 && seconds < 37 && braked.includes('light-0')));
  t.ok(
    ticks.some(
      ({ seconds, braked, device }) =>
        seconds > 37 && seconds < 43 && device === ticks[0].device && braked.length === 0,
    ),
  );
});

t.test('victims that a slower disk keeps in a queue of hogs get no brake', async (t) => {
  t.same(
    govern(drawWorld(777_001, 285)).everBraked.filter((id) => id.startsWith('light')),
    [],
  );
});

for (const [name, index] of Object.entries({
  'stalls that are too short to measure the disk still begin a hold': 1357,
  'a disk that finishes nothing while another is full is joined with it': 493,
  'a reader that is stuck alone on its disk loses that time': 660,
}))
  t.test(name, async (t) => {
    const world = drawWorld(777_001, index);
    const { id } = world.parties.findLast(({ isLight }) => isLight);
    const waitedMs = ({ parties }) =>
      parties[id].timeline.waitedMs.slice(SETTLED_SECONDS).reduce((sum, ms) => sum + ms);
    between(t, 'its waits, to those with no ioqos', waitedMs(govern(world)) / waitedMs(runWorld(world)), 0, 0.5);
  });

t.test('a sync that is stuck when the world ends counts as the wait that it has had', async (t) => {
  const { exits } = runWorld(drawWorld(4242, 175)).parties;
  between(t, 'the longest', exits.worstMs, 30_000);
});

t.test('the shortest wait still moves the clock', async (t) => {
  const clock = new Clock();
  let wokeMs;
  clock.after(45_000, () => clock.after(1e-12, () => (wokeMs = clock.nowMs)));
  clock.runUntil(46_000);
  t.ok(wokeMs > 45_000);
});

t.test('the judge sees a needless brake, and a victim that was left alone', async (t) => {
  const rate = { iops: 700, throughputBytes: Infinity };
  const braking = (node) => (
    (node.onCgroup = (cgroup) => cgroup.setLimit({ read: rate, write: rate })),
    () => undefined
  );
  const { harms, misses } = judge(
    SCENES['own-disk'],
    baselineOf(SCENES['own-disk']),
    runWorld(SCENES['own-disk'], braking),
  );
  t.match([harms[0].text, misses], [/^db \(db\): p99 1\d\.\d ms -> (9\d|10\d)/, undefined]);
  const left = judge(SCENES.random, baselineOf(SCENES.random), runWorld(SCENES.random));
  t.same([left.harms, left.misses.length], [[], 1]);
});

t.test('with no control, the simulator is within a third of what the lab measured', async (t) => {
  for (const [name, labMs] of Object.entries({ random: 100, scan: 282, 'random-plain': 196, 'first-flush': 6000 })) {
    const [victim] = Object.values(runWorld(SCENES[name]).parties);
    between(t, name, victim.worstMs / labMs, 0.67, 1.33);
  }
});

const TRACE = 'time_us,op,bytes,offset\n1000,W,4096,0\n500,R,65536,4096\n';
const ROWS = [
  { atMs: 0.5, isWrite: false, bytes: 65536 },
  { atMs: 1, isWrite: true, bytes: 4096 },
];

t.test('a trace is read however it was saved', async (t) => {
  const dir = t.testdir();
  const files = {
    'plain.csv': TRACE,
    'packed.csv.gz': gzipSync(TRACE),
    'excel.csv': `\uFEFFA trace\r\n\r\n${TRACE.replaceAll(',', ';').replaceAll('\n', '\r\n')};;;\r\n`,
    'wide.csv': Buffer.from(`\uFEFF${TRACE.replaceAll(',', '\t')}`, 'utf16le'),
    'exponent.csv': TRACE.replace('1000', '1.0E+03'),
    'turned.csv': 'Bytes, Op, Time_us\n4096, write, 1000\n"65536", r, 500.0',
  };
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(dir, name), content);
    t.same(readTrace(join(dir, name)), ROWS, name);
  }
});

t.test('a bad trace, or a bad flag, names the cause and the remedy', async (t) => {
  const dir = t.testdir({
    'empty.csv': '',
    'head.csv': 'time_us,op,bytes',
    'op.csv': `${TRACE}7,X,512,0`,
    'size.csv': `${TRACE}7,R,4.096,0`,
    'cell.csv': `${TRACE}#VALUE!,R,512,0`,
    'fake.gz': TRACE,
  });
  const wanted = {
    'empty.csv': /no header.*add/,
    'head.csv': /no requests/,
    'op.csv': /line 4: op is "X"; write R or W/,
    'size.csv': /bytes is "4\.096"/,
    'cell.csv': /line 4: time_us is "#VALUE!"/,
    'fake.gz': /not a CSV file/,
    gone: /no such file/,
  };
  for (const [name, message] of Object.entries(wanted)) t.throws(() => readTrace(join(dir, name)), message, name);
  t.match(scorecard('--worlds', '0'), { status: 2, stderr: /^--worlds takes a whole number from 1/ });
});

t.test('one world can be replayed with a trace, and plotted', async (t) => {
  const dir = t.testdir({ 'trace.csv': TRACE });
  const { stdout } = scorecard(
    '--seed',
    '3',
    '--replay',
    '1',
    '--trace',
    join(dir, 'trace.csv'),
    '--plot',
    join(dir, 'world.svg'),
  );
  t.match(stdout, /1 trace\n/);
  t.match(readFileSync(join(dir, 'world.svg'), 'utf8'), /trace \(trace\): its longest wait.*\n.*\n.*\n<polyline/);
});
