import t from 'tap';
import { CapacityDamper } from '../../src/agent/capacity-damper.js';

const rate = (iops) => ({ iops, throughputBytes: iops * 16384 });
const ESTIMATED = { name: 'vdb', kind: 'ssd', sizeBytes: 1, root: false, source: 'estimate', capacity: rate(3000) };
const learned = (iops) => ({ ...ESTIMATED, source: 'learned', capacity: rate(iops), fixedCapacity: rate(3000) });

/** Gives the IOPS that a new agent publishes, at that minute of its life, on a Node that had `published`. */
function agentOn(published) {
  let nowMs = 0;
  const damper = new CapacityDamper(() => nowMs);
  return (minute, disk) => {
    nowMs = minute * 60_000;
    return damper.damp([disk], () => [published])[0].capacity.iops;
  };
}

t.test('a learned capacity is published when it has moved by a fifth, at most once in ten minutes', async (t) => {
  const at = agentOn(ESTIMATED);
  t.equal(at(0, ESTIMATED), 3000);
  t.equal(at(1, learned(500)), 500, 'the first figure goes out at once');
  t.equal(at(10.9, learned(900)), 500, 'too soon');
  t.equal(at(30, learned(590)), 500, 'too little');
  t.equal(at(31, learned(600)), 600);
  t.equal(at(32, learned(100)), 600);
  t.equal(at(41, learned(100)), 100);
});

t.test('a restart publishes nothing new for ten minutes', async (t) => {
  const at = agentOn(learned(500));
  t.strictSame([at(0, ESTIMATED), at(1, learned(900)), at(10, learned(900))], [500, 500, 900]);
});

t.test('a capacity from the config goes out at once', async (t) => {
  t.equal(agentOn(learned(500))(0, { ...ESTIMATED, source: 'config', capacity: rate(510) }), 510);
});

t.test('an HDD starts to offer IO even when it is as fast as its estimate', async (t) => {
  const at = agentOn({ ...ESTIMATED, kind: 'hdd', capacity: undefined });
  t.equal(at(0, { ...learned(2900), kind: 'hdd' }), 2900);
});
