/* A disk with no queue whose every answer becomes slow, as one on a struggling storage cluster does. */
import { seeded } from '../../bench/scorecard/random.js';
import type { World } from '../../bench/scorecard/world.js';

const MOST_DEPTH = 16;

/** The same pods on such a disk. They keep few enough requests in flight that none ever waits for another. */
export function withSlowBackend(world: World): World {
  const random = seeded(world.seed, 1);
  const readMs = random.scaled(3, 10);
  const parties = world.parties
    .filter(({ streams }) => streams.every(({ type }) => type !== 'flood' && type !== 'syncs'))
    .map((party) => ({
      ...party,
      diskIndex: 0,
      streams: party.streams.map((each) =>
        'depth' in each ? { ...each, depth: Math.min(MOST_DEPTH, each.depth) } : each,
      ),
    }));
  const device = { readMs, writeMs: 1.4 * readMs, parallel: 256, transferBytes: 2 ** 37, jitter: 0.3 };
  return {
    ...world,
    disk: { name: 'slow backend', kind: 'virtual', ...device },
    diskCount: 1,
    sharesCeiling: false,
    isRoot: false,
    event: 'slowdown',
    speeds: [{ atSeconds: random.between(8, 14), speed: random.scaled(0.02, 0.3) }],
    restartSeconds: undefined,
    parties,
  };
}
