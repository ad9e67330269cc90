import fc from 'fast-check';
import t from 'tap';
import { allPodsWeight, fitDisk, kernelWeights, priceIo } from '../../src/lib/index.js';
import { fitReservations } from '../../src/lib/sharing/shares.js';

const contender = fc.record({
  qosClass: fc.constantFrom('Guaranteed', 'Burstable', 'BestEffort'),
  weight: fc.integer({ min: 100, max: 1000 }),
  reservedFraction: fc.oneof(
    fc.constant(0),
    fc.integer({ min: 1, max: 120 }).map((percent) => percent / 100),
  ),
  busy: fc.boolean(),
});
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const holds = (t, ...args) => t.doesNotThrow(() => fc.assert(fc.property(...args), { seed: 7, numRuns: 300 }));

/** What the kernel makes of the weights: siblings compete only while they are active. */
function kernelShares(pods, { pods: weights, slices }) {
  const busyIn = (qosClass) =>
    sum(pods.map((pod, index) => (pod.busy && pod.qosClass === qosClass ? weights[index] : 0)));
  const top =
    busyIn('Guaranteed') + sum(Object.entries(slices).map(([qosClass, weight]) => (busyIn(qosClass) ? weight : 0)));
  return pods.map(({ busy, qosClass }, index) =>
    busy ? (weights[index] / top) * (qosClass === 'Guaranteed' ? 1 : slices[qosClass] / busyIn(qosClass)) : 0,
  );
}

t.test('through the hierarchy, each busy pod gets its planned share whatever its class', async (t) => {
  holds(t, fc.array(contender, { maxLength: 30 }), fc.constantFrom(1000, 10000), (pods, most) => {
    const weights = kernelWeights(pods, most);
    const inRange = [...weights.pods, ...Object.values(weights.slices)].every(
      (weight) => Number.isInteger(weight) && weight >= 1 && weight <= most,
    );
    return (
      inRange && kernelShares(pods, weights).every((share, index) => Math.abs(share - weights.shares[index]) < 0.01)
    );
  });
});

t.test('a share is the larger of the reservation and one common multiple of the weight', async (t) => {
  holds(t, fc.array(contender, { minLength: 1, maxLength: 30 }), (given) => {
    const pods = given.map((pod) => ({ ...pod, busy: true }));
    const { shares } = kernelWeights(pods);
    const reserved = fitReservations(
      pods.map(({ reservedFraction }) => reservedFraction),
      0.8,
    );
    const lambda = Math.min(...shares.map((share, index) => share / pods[index].weight));
    return (
      Math.abs(sum(shares) - 1) < 1e-9 &&
      shares.every((share, index) => Math.abs(share - Math.max(reserved[index], lambda * pods[index].weight)) < 1e-9)
    );
  });
});

t.test('requests that do not fit are cut from the largest down', async (t) => {
  t.strictSame(fitReservations([1e9, 300, 0], 800), [500, 300, 0]);
  t.strictSame(fitReservations([100, 700, Infinity], 800), [100, 350, 350]);
  t.strictSame(fitReservations([100, 200], 800), [100, 200]);
  const pods = [0.3, 1e6].map((reservedFraction) => ({
    qosClass: 'Burstable',
    weight: 100,
    reservedFraction,
    busy: true,
  }));
  t.ok(kernelWeights([pods[0], { ...pods[1], weight: 1000 }]).shares[0] > 0.2999);
});

t.test('60% against eight undeclared pods', async (t) => {
  const hogs = Array(8).fill({ qosClass: 'BestEffort', weight: 100, reservedFraction: 0, busy: true });
  t.has(kernelWeights([{ qosClass: 'Burstable', weight: 640, reservedFraction: 0.6, busy: true }, ...hogs]), {
    pods: [1200, 100],
    slices: { Burstable: 1200, BestEffort: 800 },
  });
});

t.test('all pods together leave the services at least their reserve', async (t) => {
  t.same(
    [0.2, 0.5, 0].map((reserve) => allPodsWeight(reserve)),
    [400, 100, 10000],
  );
  holds(t, fc.integer({ min: 1, max: 95 }), fc.integer({ min: 100, max: 1000 }), (percent, services) => {
    return services / (services + allPodsWeight(percent / 100, services)) >= percent / 100 - 1e-9;
  });
});

const measured = (iopsAt) => ({
  random4k: iopsAt(1),
  random16k: iopsAt(4),
  random128k: iopsAt(32),
  sequential16k: iopsAt(4),
  latencyMicros: 100,
});
const fit = (iopsAt) => fitDisk({ read: measured(iopsAt), write: measured(iopsAt), mixed16k: iopsAt(4) });
const modelIops = ({ rbps, rrandiops }, pages) => 1 / (1 / rrandiops + ((pages - 1) * 4096) / rbps);

t.test('a disk that is linear gets its own line back', async (t) => {
  t.has(
    fit((pages) => 1 / (0.001 + pages * 0.00025)),
    { costModel: { rbps: 16384000, rrandiops: 800, wseqiops: 800 }, costQos: { min: 90, max: 98 } },
  );
});

t.test('with two ceilings the model is exact at 16K, and the rate can fall to what any size delivers', async (t) => {
  holds(t, fc.integer({ min: 100, max: 500_000 }), fc.integer({ min: 500, max: 1_000_000 }), (iops, pagesPerSecond) => {
    const iopsAt = (pages) => Math.min(iops, pagesPerSecond / pages);
    const { costModel, costQos, curves } = fit(iopsAt);
    const pricedRight = (pages) => {
      const price = priceIo(
        { costModel, curves },
        { read: { count: 7, bytes: 7 * 4096 * pages }, write: { count: 0, bytes: 0 } },
      );
      return (
        Math.abs(price.modelSeconds * modelIops(costModel, pages) - 7) < 1e-6 &&
        Math.abs(price.realSeconds * iopsAt(pages) - 7) < 1e-6
      );
    };
    const ratios = [1, 4, 32].map((pages) => (100 * iopsAt(pages)) / modelIops(costModel, pages));
    return Math.abs(ratios[1] - 100) < 1 && costQos.min < Math.min(...ratios) && [1, 4, 32].every(pricedRight);
  });
  t.throws(() => fit(() => 0), /positive/);
});
