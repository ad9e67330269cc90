// What the real io.cost does that the simulated one does not.
import t from 'tap';
import { ioqos } from '../../bench/scorecard/agent.js';
import { KIB, MIB } from '../../bench/scorecard/devices.js';
import { runWorld } from '../../bench/scorecard/run.js';
import { HOG, PLAIN_QUEUE, READER, worldOf } from '../../bench/scorecard/scenes.js';
import { guessCeilings } from '../../src/control/ceilings.js';
import { beforeJoining, fitModel, modelLoad } from '../../src/control/pacing.js';
import { between } from '../support/simulation.js';

/** The median of `figure` over the steady ticks in which io.cost paces a reader's neighbour. */
function whilePaced(hog, figure) {
  const figures = [];
  function onTick(governor, { device, nowMs }) {
    const { hold, pacing, estimate } = governor.groupOf(device).control;
    if (nowMs < 15_000 || !pacing || hold.phase.kind !== 'steady') return;
    figures.push(figure(governor.orders(device).brakes.get(hog.id).limit.read, estimate.ceilings.both, pacing.model));
  }
  runWorld(worldOf([READER, hog], { disk: PLAIN_QUEUE }), ioqos({ onTick }));
  return figures.sort((a, b) => a - b)[figures.length >> 1];
}

t.test('it can pass more than a model of large requests, so their brakes keep the disk from filling', async (t) => {
  const scan = { ...HOG, streams: [{ ...HOG.streams[0], bytes: 128 * KIB }] };
  const load = whilePaced(scan, (limit, ceiling) => limit.throughputBytes / ceiling.throughputBytes);
  between(t, 'the part of the disk that the brake allows', load, 0.6, 1);
});

t.test('it keeps to a model of small requests only while no brake holds them', async (t) => {
  const left = (model) => model.rrandiops - READER.streams[0].perSecond;
  const ratio = whilePaced(HOG, (limit, ceiling, model) => limit.iops / left(model));
  between(t, 'the brake over what the model leaves', ratio, 1.25, 1.6);
});

t.test('it charges for small files before they are joined', async (t) => {
  const writes = (iops) => ({ read: { iops: 0, throughputBytes: 0 }, write: { iops, throughputBytes: 30 * MIB } });
  const [mix, countedMix] = [writes(100), writes((30 * MIB) / (16 * KIB))];
  const rate = { iops: 3000, throughputBytes: 32 * MIB };
  const model = fitModel(mix, beforeJoining(guessCeilings({ read: rate, write: rate }), [{ mix, countedMix }]));
  between(t, 'the part of the model that they take', modelLoad(countedMix, model), 0.9, 1.1);
});
