// What the real io.cost does that the simulated one does not.
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { KIB, MIB } from '../../bench/scorecard/devices.js';
import { runWorld } from '../../bench/scorecard/run.js';
import { HOG, PLAIN_QUEUE, READER, SCENES, speeds, worldOf } from '../../bench/scorecard/scenes.js';
import { guessCeilings } from '../../src/control/ceilings.js';
import { beforeJoining, fitModel, modelLoad } from '../../src/control/pacing.js';
import { between } from '../support/simulation.js';

t.test('it can pass more than its model, so the brakes alone keep the disk from filling', async (t) => {
  const loads = [];
  function onTick(governor, { device, nowMs }) {
    const { hold, pacing, estimate } = governor.groupOf(device).control;
    if (nowMs < 15_000 || !pacing || hold.phase.kind !== 'steady') return;
    const { limit } = governor.orders(device).brakes.get(HOG.id);
    loads.push((limit.read.iops + READER.streams[0].perSecond) / estimate.ceilings.both.iops);
  }
  runWorld(worldOf([READER, HOG], { disk: PLAIN_QUEUE }), ioqos({ onTick }));
  between(t, 'the median load', loads.sort((a, b) => a - b)[loads.length >> 1], 0.9, 1.03);
});

t.test('it charges for small files before they are joined', async (t) => {
  const writes = (iops) => ({ read: { iops: 0, throughputBytes: 0 }, write: { iops, throughputBytes: 30 * MIB } });
  const [mix, countedMix] = [writes(100), writes((30 * MIB) / (16 * KIB))];
  const rate = { iops: 3000, throughputBytes: 32 * MIB };
  const model = fitModel(mix, beforeJoining(guessCeilings({ read: rate, write: rate }), [{ mix, countedMix }]));
  between(t, 'the part of the model that they take', modelLoad(countedMix, model), 0.9, 1.1);
});

t.test('a probe changes the model alone, since new latency targets would stop the disk again', async (t) => {
  function ordersIn(world) {
    const orders = [];
    runWorld(world, ioqos({ onTick: (governor, { device }) => orders.push(governor.pacingOf(device)) }));
    const distinct = (key) => new Set(orders.flatMap((order) => order?.[key] ?? [])).size;
    return { models: distinct('model'), targets: distinct('qos') };
  }
  const world = SCENES['reading-neighbour'];
  const steady = ordersIn(world);
  between(t, 'models', steady.models, 5);
  t.equal(steady.targets, 1);
  between(t, 'targets, on a disk that gets three times as fast', ordersIn({ ...world, ...speeds([10, 3]) }).targets, 2);
});
