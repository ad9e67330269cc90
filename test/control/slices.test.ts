// A database that fills its disk is a hog, but somebody waits for each of its requests.
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { runWorld } from '../../bench/scorecard/run.js';
import * as scenes from '../../bench/scorecard/scenes.js';
import { drawWorld } from '../../bench/scorecard/world.js';
import { between, govern, partOf } from '../support/simulation.js';

const { worldOf, withoutIoCost, withoutPressure, heavy, reads, bucket, READER, COMMITTER } = scenes;
const database = (clients, more = {}) => heavy('db', [reads(clients, 8, { isAsync: false })], more);
const on = (iops) => ({ disk: { ...bucket(iops, 125), takesTurns: false }, seconds: 60 });

t.test('it keeps its p99, and its neighbour gains', async (t) => {
  const worlds = {
    'a few clients': worldOf([database(8), READER], on(750)),
    'with no pressure': withoutPressure(worldOf([database(8), READER], on(750))),
    'many that sleep': worldOf([database(32), READER], on(3000)),
    'beside commits': worldOf([database(32), COMMITTER], on(3000)),
  };
  for (const [name, world] of Object.entries(worlds)) {
    const [none, run] = [runWorld(world), govern(world)];
    const ratio = (id) => run.parties[id].settledP99Ms / none.parties[id].settledP99Ms;
    between(t, `its p99 against no ioqos, ${name}`, ratio('db'), 0, 1.25);
    between(t, `the neighbour's, ${name}`, ratio(world.parties[1].id), 0, 0.25);
  }
});

t.test('it is left alone where a neighbour with time to spare waits only a moment', async (t) => {
  const world = worldOf([database(8), READER], on(3000));
  t.same(govern(world).everBraked, []);
  t.same(govern(withoutIoCost(world)).everBraked, []);
});

t.test('that moment counts for a neighbour that has none to spare, or that asked for more', async (t) => {
  const worlds = {
    restless: [database(8), heavy('reader', [reads(1, 8, { isAsync: false })], { startSeconds: 0 })],
    foreground: [database(8), { ...READER, terms: { foreground: true } }],
    goal: [database(8), { ...READER, terms: { latencyGoalMs: 2 } }],
    background: [database(8, { terms: { background: true } }), READER],
  };
  for (const [name, parties] of Object.entries(worlds))
    t.same(govern(worldOf(parties, on(3000))).everBraked, ['db'], name);
});

t.test('and on a disk that answers so fast that the moment is many times a request', async (t) => {
  const disk = { ...on(3000).disk, readMs: 0.1, writeMs: 0.1 };
  between(t, 'its p99', govern(worldOf([database(8), READER], { disk })).parties.reader.settledP99Ms, 0, 1);
});

t.test('a neighbour that asked to go first does not wait for the changes of a model', async (t) => {
  for (const terms of [{ foreground: true }, { latencyGoalMs: 5 }]) {
    const { ticks, everBraked } = govern(worldOf([database(8), { ...READER, terms }], on(750)));
    t.same([everBraked, ticks.some(({ isPaced }) => isPaced)], [['db'], false], Object.keys(terms)[0]);
  }
});

t.test('a probe of a fast disk under io.cost comes to an end', async (t) => {
  const world = drawWorld(20270115, 51);
  const [none, run] = [runWorld(world), govern(world)];
  const meanMs = ({ parties }) => parties['light-0'].meanMs;
  t.ok(run.at(30).isPaced);
  between(t, "the victim's mean latency against no ioqos", meanMs(run) / meanMs(none), 0, 0.75);
});

t.test('a light party gets only the weight that it needs, since the kernel stops the hog for the rest', async (t) => {
  function factorBeside(hog) {
    let factor;
    const onTick = (governor, { device }) => (factor = governor.pacingOf(device)?.weightFactor);
    runWorld(worldOf([hog, READER], { disk: scenes.PLAIN_QUEUE }), ioqos({ onTick }));
    return factor;
  }
  t.same([database(8), database(8, { terms: { weight: 300 } }), scenes.HOG].map(factorBeside), [2, 6, 10]);
});

t.test('it gets the whole disk soon after a slow spell in which its neighbour began to wait', async (t) => {
  const world = worldOf([database(8), READER], { ...on(750), ...scenes.speeds([0, 0.4], [10, 1]) });
  between(t, "the disk's use", partOf(govern(world), ['db', 'reader'], 22, 40), 0.88);
});
