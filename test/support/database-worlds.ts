import { costSeconds, KIB, MIB } from '../../bench/scorecard/devices.js';
import { seeded } from '../../bench/scorecard/random.js';
import { light, reads, writeback } from '../../bench/scorecard/scenes.js';
import { drawWorld } from '../../bench/scorecard/world.js';

const LEAD_SECONDS = 20;

/** A world of the scorecard, with a database `db` that has run for a while when the trouble begins. */
export function databaseWorld(index, seed = 555) {
  const [world, random] = [drawWorld(seed, index), seeded(seed, index, 9)];
  const { disk } = world;
  const [readSeconds, writeSeconds] = [false, true].map((isWrite) => costSeconds(disk, isWrite, 8 * KIB));
  const latencyMs = Math.max(disk.readMs, disk.writeMs);
  const [depth, load, writeFraction] = [
    random.pick([2, 4, 4, 8, 16]),
    random.between(0.12, 0.35),
    random.pick([0, 0, 0.3]),
  ];
  const requestSeconds = writeFraction * writeSeconds + (1 - writeFraction) * readSeconds;
  const perSecond = Math.min(load / requestSeconds, (depth * 350) / latencyMs);
  const streams = [reads(depth, 8, { isAsync: false, writeFraction, perSecond })];
  if (random.chance(0.7))
    streams.push({ type: 'commits', perSecond: Math.min(100, 0.03 / writeSeconds, 150 / latencyMs) });
  if (random.chance(0.6)) {
    const mib = Math.max(2, Math.round(random.between(0.2, 1) / costSeconds(disk, true, MIB)));
    streams.push(writeback(mib, random.between(8, 20)));
  }
  const later = (seconds) => seconds && seconds + LEAD_SECONDS;
  const neighbours = world.parties.filter(({ isLight }) => isLight).slice(0, random.pick([0, 1, 1, 2]));
  const hogs = world.parties.filter(({ isLight }) => !isLight);
  return {
    ...world,
    isRoot: false,
    seconds: 75,
    speeds: world.speeds.map((step) => ({ ...step, atSeconds: later(step.atSeconds) })),
    parties: [
      light('db', streams[0], { streams }),
      ...neighbours.map((party) => ({ ...party, stopSeconds: later(party.stopSeconds) })),
      ...hogs.map((party) => ({ ...party, startSeconds: later(party.startSeconds) })),
    ],
  };
}
