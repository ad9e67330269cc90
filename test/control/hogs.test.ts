// Who gets a brake, when, and for how long.
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { KIB } from '../../bench/scorecard/devices.js';
import { runWorld } from '../../bench/scorecard/run.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { drawWorld } from '../../bench/scorecard/world.js';
import { shareOut } from '../../src/control/brakes.js';
import { advanceControl } from '../../src/control/control.js';
import { NO_USAGE } from '../../src/measure/window.js';
import { withoutCredit } from '../support/database-scenes.js';
import { between, govern, partOf } from '../support/simulation.js';

const { worldOf, withoutIoCost, heavy, light, speeds, bucket, EIGHT_HOGS, HOG, READER, LOGGER } = scenes;
const oneLine = (disk) => ({ ...disk, takesTurns: false });
const arrivals = (perSecond) => light('client', { type: 'arrivals', perSecond, bytes: 8 * KIB, writeFraction: 0 });
const job = (more) => ({ type: 'jobs', count: 2500, depth: 32, bytes: 16 * KIB, restSeconds: 0.5, ...more });
const timesAlone = (world, id) =>
  govern(world).parties[id].settledP99Ms / runWorld(world, undefined, id).parties[id].settledP99Ms;

t.test('light clients that are caught in the queue of a crowd are no hogs', async (t) => {
  t.same(
    govern(drawWorld(90_210, 50)).everBraked.filter((id) => id.startsWith('light')),
    [],
  );
});

t.test('flushes that are too short to measure a disk add up', async (t) => {
  for (const index of [478, 479]) {
    const world = drawWorld(90_210, index);
    between(
      t,
      'p99',
      govern(world).parties['light-0'].settledP99Ms / runWorld(world).parties['light-0'].settledP99Ms,
      0,
      0.25,
    );
  }
});

t.test('a pod that commits and flushes is braked for a reader that makes only eight requests a second', async (t) => {
  const world = drawWorld(90_210, 452);
  between(
    t,
    'p99',
    govern(world).parties['light-0'].settledP99Ms / runWorld(world).parties['light-0'].settledP99Ms,
    0,
    0.5,
  );
});

t.test('a brake that a new pod has taken over is not written again, which would release a burst', async (t) => {
  between(t, 'p99', timesAlone(drawWorld(90_210, 108), 'light-1'), 0, 2);
});

t.test('a drain waits for a first brake that is slow to reach the kernel', async (t) => {
  const run = govern(scenes.SCENES['eight-hogs'], { firstBrakeMs: 900 });
  const brakedSeconds = run.ticks.find(({ braked }) => braked.length > 0).seconds;
  between(t, 'the longest wait in ms', run.parties.reader.timeline.worstMs[Math.ceil(brakedSeconds + 1.5)], 0, 30);
});

t.test('a flood stays bounded while a slow spell holds its writer back', async (t) => {
  const bounded = [];
  const onTick = (_, { nowMs, isBounded }) => nowMs > 15_000 && bounded.push(isBounded);
  runWorld(drawWorld(90_210, 16), ioqos({ onTick }));
  t.same([...new Set(bounded)], [true]);
});

t.test('a crowd fills a queue, though no part of it would', async (t) => {
  const world = worldOf([scenes.COMMITTER, ...EIGHT_HOGS], { disk: oneLine(bucket(6000, 250)), seconds: 25 });
  between(t, 'p99', timesAlone(world, 'committer'), 0, 3);
});

t.test('a scan of one request at a time is a hog, also if it was a victim first', async (t) => {
  t.same(govern(drawWorld(90_210, 377)).at(40).braked.sort(), ['heavy-0', 'heavy-1']);
});

t.test('a logger whose writes pass a queue of reads is not stuck in it between its lines', async (t) => {
  t.same(govern(worldOf([LOGGER, ...EIGHT_HOGS], speeds([20, 0.27], [25, 1]))).everBraked, []);
});

t.test('pressure that shows a part of the waits of asynchronous clients does not hide the rest', async (t) => {
  const bursts = heavy('bursts', [job({ count: 1570, depth: 256, restSeconds: 2.7 })]);
  t.same(govern(worldOf([arrivals(190), bursts], { disk: oneLine(bucket(3000, 125)) })).at(20).braked, ['bursts']);
});

t.test('brakes of a few requests a second rise again after a slow spell', async (t) => {
  const committer = light('committer', { type: 'commits', perSecond: 30 });
  const world = worldOf([committer, ...EIGHT_HOGS], {
    disk: withoutCredit(bucket(300, 12)),
    ...speeds([20, 0.06], [25, 1]),
  });
  const ids = EIGHT_HOGS.map(({ id }) => id);
  between(t, 'the hogs', partOf(govern(withoutIoCost(world)), ids, 33, 45), 0.55);
});

t.test('the brakes of a crowd burst in turns', async (t) => {
  const world = withoutIoCost(
    worldOf([arrivals(100), ...EIGHT_HOGS], { disk: oneLine(withoutCredit(bucket(1500, 64))) }),
  );
  const { worstMs } = govern(world).parties.client.timeline;
  between(t, 'the longest wait in a usual second', worstMs.slice(15).sort((a, b) => a - b)[15], 0, 35);
});

t.test('a new pod takes over the brake of a job that has ended', async (t) => {
  const world = withoutIoCost(worldOf([arrivals(100), heavy('job', [job({ pods: Infinity })])]));
  between(t, 'p99', govern(world).parties.client.settledP99Ms / runWorld(world).parties.client.settledP99Ms, 0, 0.5);
});

t.test('a database that inherits a brake is freed, since it never fills a queue', async (t) => {
  const database = light('late', scenes.reads(1, 8, { perSecond: 110, isAsync: false }), { startSeconds: 20 });
  const parties = [READER, ...EIGHT_HOGS.slice(1), { ...HOG, stopSeconds: 15 }, database];
  const run = govern(withoutIoCost(worldOf(parties, { seconds: 60 })));
  t.same([run.at(23).braked.includes('late'), run.at(34).braked.includes('late')], [true, false]);
  between(t, 'its requests in a second', run.parties.late.timeline.counts[55], 100);
});

t.test('it is freed once it has shown itself light, and one that may not be held never has it', async (t) => {
  const parties = [
    READER,
    { ...HOG, stopSeconds: 15 },
    { ...READER, id: 'light', startSeconds: 20 },
    { ...READER, id: 'skipped', startSeconds: 20, terms: { governable: false } },
  ];
  const run = govern(worldOf(parties));
  t.same([run.at(21).braked.sort(), run.at(27).braked], [['hog', 'light'], ['hog']]);
});

t.test('a new pod in the foreground, or with little memory, is no hog for a brake that it never had', async (t) => {
  for (const terms of [{ foreground: true }, { memoryLimitBytes: 64 * 1024 * KIB }]) {
    const newcomer = { ...READER, id: 'new', startSeconds: 20, terms };
    const busy = { ...newcomer, streams: [{ ...READER.streams[0], perSecond: 600 }] };
    t.same(govern(worldOf([READER, { ...HOG, stopSeconds: 15 }, busy])).everBraked, ['hog']);
  }
});

t.test('a pod that starts beside a hog at work has no brake', async (t) => {
  t.same(govern(worldOf([READER, HOG, { ...READER, id: 'light', startSeconds: 20 }])).everBraked, ['hog']);
});

t.test('a new pod that meets the root cap is lent the disk within half a second', async (t) => {
  const run = govern(worldOf([{ ...HOG, startSeconds: 10.05 }], { disk: bucket(3000, 125), isRoot: true }));
  between(t, 'seconds', run.ticks.find(({ lent }) => lent.length > 0).seconds - 10.05, 0, 0.5);
});

t.test('under a bound on dirty pages, a writer is braked only for a steady neighbour', async (t) => {
  function leastWriteIops(neighbour) {
    let least = Infinity;
    const onTick = (governor, { device, nowMs }) => {
      const brake = nowMs > 20_000 ? governor.orders(device).brakes.get('writer') : undefined;
      least = Math.min(least, brake?.limit.write.iops ?? Infinity);
    };
    const world = worldOf([neighbour, heavy('writer', [scenes.writeback(12)])], { disk: oneLine(bucket()) });
    runWorld(withoutIoCost(world), ioqos({ onTick, isBounded: true }));
    return least;
  }
  between(t, 'beside a reader', leastWriteIops(READER), 0, 30);
  between(t, 'beside a logger', leastWriteIops(LOGGER), 500);
});

t.test('between the trials of a shared ceiling, no contention is told on the disk that has no victim', async (t) => {
  const { ticks } = govern(scenes.SCENES['shared-ceiling']);
  const alone = ticks.filter(({ device, devices }) => device === '254:16' && devices.length === 1);
  t.same([...new Set(alone.map(({ contention }) => contention))], [undefined]);
});

t.test('a shared ceiling is named once a brake has paid and the waits have come back without it', async (t) => {
  const { ticks } = govern(scenes.SCENES['shared-ceiling']);
  const partedAt = ticks.findLast(({ devices }) => devices.length === 1).seconds;
  between(t, 'seconds', ticks.find(({ isCeilingShared }) => isCeilingShared).seconds, partedAt, 12);
});

t.test('on a paced disk, a light party that comes later does not wait its turn, and a new hog does', async (t) => {
  const joinedBy = (late) => govern(worldOf([READER, ...EIGHT_HOGS, late], { disk: scenes.PLAIN_QUEUE }));
  const database = light('late', scenes.reads(1, 8, { perSecond: 80, isAsync: false }), { startSeconds: 25 });
  const { counts } = joinedBy(database).parties.late.timeline;
  // A probe may hold a few over from one second to the next.
  const pairs = counts.slice(27, 44).map((count, index) => (count + counts[28 + index]) / 2);
  between(t, 'its requests in a second', Math.min(...pairs), 70);
  between(t, 'the same on average', counts.slice(27, 45).reduce((sum, count) => sum + count) / 18, 75);
  const run = joinedBy(heavy('late', [scenes.reads(32)], { startSeconds: 25 }));
  between(t, 'the new hog to an old one', partOf(run, ['late'], 30, 45) / partOf(run, ['hog-0'], 30, 45), 0.5, 1.5);
});

t.test('hogs that are silent just after a drain have not left their shares to the others', async (t) => {
  let drained;
  function onTick(governor, { device, nowMs }) {
    const { control, scene } = governor.groupOf(device);
    if (nowMs > 20_000 && control.hold?.phase.drainedMs === nowMs) drained ??= { control, scene };
  }
  runWorld(scenes.SCENES['eight-hogs'], ioqos({ onTick }));
  const { control, scene } = drained;
  const isSilent = ({ party }) => /^hog-[2-7]$/.test(party.id);
  const users = scene.users.map((user) => (isSilent(user) ? { ...user, usage: NO_USAGE } : user));
  const isHeld = (user) => user.party.id !== 'reader' && !isSilent(user);
  const { brakes } = advanceControl(control, { ...scene, nowMs: scene.nowMs + 200, users, isHeld });
  const total = [...brakes.values()].reduce((sum, { limit }) => sum + limit.read.iops, 0);
  between(t, 'the IOPS of all brakes', total, 500, 650);
});

t.test('a victim that loses little to a slow disk is told of as soon as one that loses much', async (t) => {
  for (const perSecond of [10, 20]) {
    const reader = light('reader', scenes.reads(1, 8, { perSecond, isAsync: false }));
    const { ticks } = govern(worldOf([reader], { disk: scenes.PLAIN_QUEUE, ...speeds([20, 0.08]) }));
    between(t, `seconds at ${perSecond} IOPS`, ticks.find(({ contention }) => contention)?.seconds - 20, 5, 10);
  }
});

t.test('a shared ceiling that is proven outlasts a slow spell', async (t) => {
  const { ticks, everBraked } = govern(drawWorld(1, 684));
  t.same([ticks.at(-1).devices.length, everBraked.filter((id) => id.startsWith('light'))], [2, []]);
});

t.test('a paused hog is not held by io.cost instead, and has its brake again when it is resumed', async (t) => {
  const terms = { governable: true };
  const seen = { paced: 0, brakedAgainSeconds: Infinity };
  function onTick(governor, { device, nowMs }) {
    terms.governable = nowMs < 15_000 || nowMs > 25_000;
    if (governor.pacingOf(device)) seen.paced++;
    if (nowMs > 25_000 && governor.orders(device).brakes.has('hog'))
      seen.brakedAgainSeconds = Math.min(seen.brakedAgainSeconds, nowMs / 1000);
  }
  runWorld(worldOf([READER, { ...HOG, terms }]), ioqos({ onTick }));
  t.equal(seen.paced, 0);
  between(t, 'seconds', seen.brakedAgainSeconds, 25, 28);
});

// As on Linux 6.12, where two hogs came back in such a window, and the other six in the next.
t.test('hogs that are silent for much of a long window after a drain keep their shares', async (t) => {
  let group;
  const onTick = (governor, { device }) => (group = governor.groupOf(device));
  runWorld(worldOf([READER, ...EIGHT_HOGS], { seconds: 20 }), ioqos({ onTick }));
  const [{ hold, estimate }, { nowMs, users }] = [group.control, group.scene];
  const silent = [...hold.hogs.keys()].slice(2);
  const hogs = new Map(
    [...hold.hogs].map(([key, hog]) => [key, { ...hog, lastHeldMs: nowMs - (silent.includes(key) ? 1100 : 0) }]),
  );
  const { shares } = shareOut(
    { ...hold, hogs, phase: { kind: 'steady', drainedMs: nowMs - 700 } },
    {
      ...group.scene,
      seconds: 0.5,
      users: users.map((user) => (silent.includes(user.key) ? { ...user, usage: NO_USAGE } : user)),
    },
    { ...estimate, heat: 0.95, isProbing: false },
  );
  t.equal(shares.size, 8);
  between(
    t,
    'all their shares',
    [...shares.values()].reduce((sum, share) => sum + share),
    0.75,
    0.85,
  );
});
