import { ioqos } from './agent.js';
import { runWorld, type Run } from './run.js';
import { onLinux61, SCENES } from './scenes.js';

/** What the simulator gives for a scene of the lab, in a few words. Undefined for a scene that it cannot play. */
export function twinOf(name: string): string | undefined {
  const named = SCENES[name.replace(/-6\.1$/, '')];
  if (!named) return undefined;
  const world = name.endsWith('-6.1') ? onLinux61(named) : named;
  const [{ id }] = world.parties;
  const [alone, none, governed] = [runWorld(world, undefined, id), runWorld(world), runWorld(world, ioqos())];
  const all = (figure: (run: Run) => number) =>
    [alone, none, governed].map((run) => Number(figure(run).toPrecision(2))).join(' / ');
  const percentOf = (figure: (run: Run) => number) => `${Math.round((100 * figure(governed)) / figure(none))}%`;
  return (
    `alone / no ioqos / ioqos: p99 ${all(({ parties }) => parties[id].settledP99Ms)} ms, longest ${all(({ parties }) => parties[id].worstMs)} ms; ` +
    `${percentOf(({ parties }) => parties[id].count)} of its requests and ${percentOf(({ diskSeconds }) => diskSeconds)} of the work with no ioqos`
  );
}
