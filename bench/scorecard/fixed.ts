/* The settings that someone who knew the world could make by hand, and leave. */
import { costSeconds, KIB, MIB } from './devices.js';
import type { PartySpec } from './parties.js';
import type { Controller, Run } from './run.js';
import type { World } from './world.js';

const HEATS = [0.82, 0.92, 0.65];
/** Every setting also bounds a flood's dirty pages, to this much writing. */
const BOUND_SECONDS = 0.2;

const sizeOf = ({ streams }: PartySpec, world: World): number => {
  const stream = streams.at(-1);
  return Math.min(
    world.kernel.splitBytes,
    stream.type === 'buffered'
      ? stream.lumpBytes
      : stream.type === 'flood'
        ? MIB
        : 'bytes' in stream
          ? stream.bytes
          : 64 * KIB,
  );
};

/** The speed that the disk ends with. */
const lastSpeed = ({ speeds }: World): number => speeds.at(-1)?.speed ?? 1;

function ioMax(world: World, heat: number, lightLoad: number): Controller {
  const heavy = world.parties.filter(({ isLight }) => !isLight);
  const share = Math.max(0.02, heat * lastSpeed(world) - lightLoad) / heavy.length;
  return (node) => {
    node.onCgroup = (cgroup) => {
      const spec = heavy.find(({ id }) => cgroup.id.split('/')[0] === id);
      if (!spec || spec.terms?.governable === false) return;
      const [stream] = spec.streams;
      const bytes = sizeOf(spec, world);
      const writes = 'writeFraction' in stream ? stream.writeFraction : stream.type === 'jobs' ? 0 : 1;
      const perSecond =
        share / (writes * costSeconds(world.disk, true, bytes) + (1 - writes) * costSeconds(world.disk, false, bytes));
      const byBytes =
        spec.streams.length > 1 || (stream.type !== 'buffered' && stream.type !== 'flood' && bytes >= 128 * KIB);
      const rate = (part: number) => ({
        iops: byBytes || part === 0 ? Infinity : Math.max(2, part * perSecond),
        throughputBytes: byBytes && part > 0 ? part * perSecond * bytes : Infinity,
      });
      cgroup.setLimit({ read: rate(1 - writes), write: rate(writes) });
    };
    return () => undefined;
  };
}

function ioCost(world: World, heat: number): Controller {
  const scale = (heat * lastSpeed(world)) / 1.05;
  const [rrandiops, wrandiops] = [false, true].map((isWrite) => scale / costSeconds(world.disk, isWrite, 4 * KIB));
  const [rbps, wbps] = [false, true].map((isWrite) => (scale * MIB) / costSeconds(world.disk, isWrite, MIB));
  return ({ drives }) => {
    for (const { pacer } of drives) {
      pacer.model = { rbps, wbps, rrandiops, wrandiops, rseqiops: rrandiops, wseqiops: wrandiops };
      pacer.weights = new Map(world.parties.map(({ id, isLight }) => [id, isLight ? 1000 : 100]));
    }
    return () => undefined;
  };
}

export function fixedSettings(world: World, alone: Record<string, Run['parties'][string]>): Controller[] {
  const lightLoad =
    world.parties.reduce((sum, { id, isLight }) => sum + (isLight ? alone[id].diskSeconds : 0), 0) / world.seconds;
  const boundBytes = MIB * Math.max(2, BOUND_SECONDS / costSeconds(world.disk, true, MIB));
  return HEATS.flatMap((heat) => [
    ioMax(world, heat, lightLoad),
    ...(world.kernel.hasIoCost ? [ioCost(world, heat)] : []),
  ]).map((setting) => (node) => {
    for (const { cache } of node.drives) cache.boundBytes = boundBytes;
    return setting(node);
  });
}
