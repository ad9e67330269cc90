import { ioqos } from '../../bench/scorecard/agent.js';
import { runWorld } from '../../bench/scorecard/run.js';

/** A world with ioqos. `ticks` has what the governor ordered and reported in each. */
export function govern(world, options = {}) {
  const ticks = [];
  function onTick(governor, { device, nowMs }) {
    const { control, episode, devices } = governor.groupOf(device);
    const { learned, loans } = governor.disks.get(device);
    const decided = {
      braked: [...governor.orders(device).brakes.keys()],
      lent: [...loans.keys()],
      isPaced: control.pacing !== undefined,
    };
    ticks.push({
      seconds: nowMs / 1000,
      device,
      devices,
      isCeilingShared: governor.isCeilingShared(device),
      learned,
      ceilings: control.estimate.ceilings,
      contention: episode.contention,
      attention: governor.attention(device),
      ...decided,
    });
  }
  const run = runWorld(world, ioqos({ ...options, onTick }));
  return {
    ...run,
    ticks,
    everBraked: [...new Set(ticks.flatMap(({ braked }) => braked))].sort(),
    at: (seconds) => ticks.find((tick) => tick.seconds >= seconds),
  };
}

/** The mean part of the disk, at its first speed, that some parties had. */
export function partOf({ parties }, ids, fromSeconds, toSeconds) {
  const seconds = ids.flatMap((id) => parties[id].timeline.diskSeconds.slice(fromSeconds, toSeconds));
  return seconds.reduce((sum, each) => sum + each) / (toSeconds - fromSeconds);
}

/** Holds a figure between bounds, and shows it. */
export function between(t, name, figure, least, most = Infinity) {
  t.ok(figure >= least && figure <= most, `${name}: ${figure.toPrecision(3)}, from ${least} to ${most}`);
}
