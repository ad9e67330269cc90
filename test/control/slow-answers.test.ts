// A storage backend can answer slowly with no queue at all. No brake shortens that wait.
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { KIB } from '../../bench/scorecard/devices.js';
import { runWorld } from '../../bench/scorecard/run.js';
import { bucket, COMMITTER, heavy, light, reads, speeds, worldOf } from '../../bench/scorecard/scenes.js';
import { drawWorld } from '../../bench/scorecard/world.js';
import { withSlowBackend } from '../support/slow-backend.js';
import { between, govern, partOf } from '../support/simulation.js';

/** What a pod did once the disk was slow, to that with no ioqos. */
const keptOf = (world, id) => partOf(govern(world), [id], 25, 60) / partOf(runWorld(world), [id], 25, 60);

const slowed = (parties, speed, seed) => ({
  ...withSlowBackend(worldOf(parties, { seed, seconds: 60 })),
  ...speeds([10, speed]),
});

t.test('a hold ends when the disk does less at the same latency', async (t) => {
  const clients = (id) => light(id, { type: 'arrivals', perSecond: 6, bytes: 8 * KIB, writeFraction: 0 });
  for (const kib of [16, 1024]) {
    const parties = [COMMITTER, clients('first'), clients('second'), heavy('busy', [reads(16, kib)])];
    for (const seed of [1, 2, 3]) between(t, 'its work', keptOf(slowed(parties, 0.02, seed), 'busy'), 0.85);
  }
});

t.test("a disk with only writes does not take another disk's queue for its own latency", async (t) => {
  const joined = govern(drawWorld(3, 246)).ticks.filter(({ device, devices }) => devices[1] && device === devices[0]);
  const latenciesMs = joined.map(({ learned }) => learned.unloadedLatency.write);
  between(t, 'its rise', latenciesMs.at(-1) / latenciesMs[0], 0, 1.3);
});

t.test("a database's own wait does not keep a writer at a guess of the disk", async (t) => {
  between(t, 'its work', keptOf(withSlowBackend(drawWorld(55, 297)), 'heavy-0'), 0.7);
});

t.test('a flush that was only foreseen is let through where victims wait on behind its brake', async (t) => {
  for (const id of ['heavy-0', 'heavy-1']) between(t, 'its work', keptOf(withSlowBackend(drawWorld(55, 2)), id), 0.85);
});

t.test('a commit takes as long whether its pod waits for part of its time or for all of it', async (t) => {
  const committers = [4, 50].map((perSecond) => light(`at-${perSecond}`, { type: 'commits', perSecond }));
  const waitsMs = { 'at-4': 0, 'at-50': 0 };
  function onTick(governor, { device, nowMs }) {
    const users = nowMs > 20_000 ? governor.groupOf(device).scene.users : [];
    for (const { party, meanWaitMs } of users) waitsMs[party.id] += meanWaitMs;
  }
  const hog = heavy('hog', [reads(32)], { terms: { governable: false } });
  runWorld(worldOf([...committers, hog], { disk: { ...bucket(), takesTurns: false } }), ioqos({ onTick }));
  between(t, 'the one to the other', waitsMs['at-50'] / waitsMs['at-4'], 0.85, 1.15);
});
