/* A seed draws a world: a disk, a kernel, what happens to them, and the pods. */
import { NODE_PARTY, UNIT_PREFIX } from '../../src/control/model.js';
import { costSeconds, DISKS, KIB, MIB, type DiskSpec } from './devices.js';
import type { PartySpec, Stream } from './parties.js';
import { seeded, type Random } from './random.js';
import type { TraceRow } from './trace.js';

export type World = {
  seed: number;
  seconds: number;
  disk: DiskSpec;
  diskCount: number;
  sharesCeiling: boolean;
  /** Every pod has the default root-disk cap. */
  isRoot: boolean;
  kernel: { hasIoCost: boolean; hasPsi: boolean; splitBytes: number; cutsLapse?: boolean };
  event: string;
  speeds: { atSeconds: number; speed: number }[];
  restartSeconds?: number;
  parties: PartySpec[];
};

const SECONDS = 60;

type Drawing = {
  random: Random;
  disk: DiskSpec;
  splitBytes: number;
  /** The part of the disk for one light party. */ room: number;
};
type Draw = (drawing: Drawing) => Stream[];

/** The requests a second that take `load` of the disk. Fast disks get fewer, since each request is simulated. */
const rateFor = ({ disk }: Drawing, load: number, bytes: number, isWrite = false) =>
  Math.min(4000, load / costSeconds(disk, isWrite, bytes));
const oneAtATime = ({ disk }: Drawing, requests: number) => 350 / (requests * Math.max(disk.readMs, disk.writeMs));
/** The least size at which filling the disk takes no more than 20,000 requests a second. */
const hogBytes = ({ disk, random }: Drawing) =>
  [random.pick([4, 8, 16, 16]), 32, 64]
    .map((kib) => kib * KIB)
    .find((bytes) => costSeconds(disk, false, bytes) >= 1 / 20_000) ?? 64 * KIB;
const secondsOfWrites = ({ disk }: Drawing, seconds: number) => (seconds * MIB) / costSeconds(disk, true, MIB);

function commits(drawing: Drawing): Stream {
  const perSecond = Math.min(
    drawing.random.scaled(10, 200),
    oneAtATime(drawing, 2),
    rateFor(drawing, drawing.room / 2, 8 * KIB, true),
  );
  return { type: 'commits', perSecond };
}

function writeback(drawing: Drawing, seconds: number, restSeconds: number): Stream {
  const { random, splitBytes } = drawing;
  const lumpBytes = random.pick([MIB, splitBytes, 8 * MIB]);
  const bytes = Math.max(lumpBytes, Math.min(1024 * MIB, secondsOfWrites(drawing, seconds)));
  return { type: 'buffered', bytes, lumpBytes, cacheBytesPerSecond: random.scaled(150, 1500) * MIB, restSeconds };
}

function job(drawing: Drawing, seconds: number, depth: number, restSeconds: number, pods?: number): Stream[] {
  const bytes = hogBytes(drawing);
  const count = Math.ceil(seconds / costSeconds(drawing.disk, false, bytes));
  return [{ type: 'jobs', count, depth: Math.min(count, depth), bytes, restSeconds, pods }];
}

const LIGHT: Record<string, Draw> = {
  trickle: ({ random }) => [{ type: 'commits', perSecond: random.pick([1, 1, 1, 0.2, 0.05]) }],
  reader(drawing) {
    const perSecond = Math.min(
      oneAtATime(drawing, 1),
      rateFor(drawing, drawing.room * drawing.random.between(0.2, 1), 8 * KIB),
    );
    return [{ type: 'clients', depth: 1, bytes: 8 * KIB, writeFraction: 0, perSecond }];
  },
  committer: (drawing) => [commits(drawing)],
  database(drawing) {
    const depth = drawing.random.pick([2, 4, 8]);
    const perSecond = Math.min(
      depth * oneAtATime(drawing, 1),
      rateFor(drawing, drawing.room * drawing.random.between(0.5, 1.5), 8 * KIB, true),
    );
    return [{ type: 'clients', depth, bytes: 8 * KIB, writeFraction: drawing.random.pick([0, 0.3]), perSecond }];
  },
  'asynchronous clients'(drawing) {
    const perSecond = rateFor(drawing, drawing.room * drawing.random.between(0.2, 1), 8 * KIB, true);
    return [{ type: 'arrivals', perSecond, bytes: 8 * KIB, writeFraction: drawing.random.pick([0, 0, 0.5]) }];
  },
};

const HEAVY: Record<string, Draw> = {
  hog: (drawing) => [
    {
      type: 'clients',
      depth: drawing.random.pick([32, 64, 128]),
      bytes: hogBytes(drawing),
      writeFraction: drawing.random.pick([0, 0, 0.5, 1]),
      isAsync: true,
    },
  ],
  'busy database': (drawing) => [
    {
      type: 'clients',
      depth: drawing.random.pick([4, 8, 16]),
      bytes: Math.max(8 * KIB, hogBytes(drawing)),
      writeFraction: drawing.random.pick([0, 0.3]),
    },
  ],
  scan: ({ random }) => [
    {
      type: 'clients',
      depth: random.pick([1, 4, 8]),
      bytes: random.pick([256 * KIB, MIB]),
      writeFraction: random.pick([0, 0, 1]),
      isAsync: true,
    },
  ],
  checkpoints: (drawing) => [
    commits(drawing),
    writeback(drawing, drawing.random.scaled(0.25, 1.5), drawing.random.scaled(0.3, 5)),
  ],
  bursts: (drawing) => job(drawing, drawing.random.between(0.25, 0.7), 256, drawing.random.between(1, 4)),
  'pods in turn': (drawing) => job(drawing, drawing.random.between(1, 4), 32, drawing.random.between(0, 1), 3),
  'short-lived pods': (drawing) =>
    job(drawing, drawing.random.between(2, 8), 32, drawing.random.between(0, 2), Infinity),
  'buffered writer': (drawing) => [writeback(drawing, drawing.random.between(1.5, 5), drawing.random.pick([0, 0, 5]))],
};

function drawEvent(random: Random, disk: DiskSpec): Pick<World, 'event' | 'speeds' | 'restartSeconds'> {
  const atSeconds = random.between(10, 35);
  const event = random.pick([
    'none',
    'none',
    'none',
    'slow spell',
    'slowdown',
    disk.buckets ? 'resize' : 'none',
    'restart',
  ]);
  const speeds = {
    'slow spell': [
      { atSeconds, speed: random.scaled(0.05, 0.4) },
      { atSeconds: atSeconds + random.between(1, 10), speed: 1 },
    ],
    slowdown: [{ atSeconds, speed: random.between(0.5, 0.8) }],
    resize: [{ atSeconds, speed: random.between(1.5, 3) }],
  }[event];
  return { event, speeds: speeds ?? [], restartSeconds: event === 'restart' ? atSeconds : undefined };
}

function drawParties(drawing: Omit<Drawing, 'room'>, isShared: boolean): PartySpec[] {
  const { random, disk } = drawing;
  const heavyCount = random.pick([0, 1, 1, 1, 1, 1, 1, 2, 2, 3, 8]);
  const lightCount = Math.max(heavyCount === 0 ? 1 : 0, random.pick([0, 1, 1, 1, 1, 1, 2, 2, 3, 6, 22]));
  const withRoom = { ...drawing, room: 0.2 / Math.max(1, lightCount) ** 0.8 };
  const onlyTrickles = random.chance(0.2);
  const light = Array.from({ length: lightCount }, (_, index): PartySpec => {
    const kind = onlyTrickles ? 'trickle' : random.pick(Object.keys(LIGHT));
    const stopSeconds = random.chance(0.1) ? random.between(25, 45) : undefined;
    return { id: `light-${index}`, kind, isLight: true, startSeconds: 0, stopSeconds, streams: LIGHT[kind](withRoom) };
  });
  const crowdKind = heavyCount > 3 ? HEAVY['hog'](withRoom) : undefined;
  const heavy = Array.from({ length: heavyCount }, (_, index): PartySpec => {
    const kind = crowdKind ? 'hog' : random.pick(['hog', ...Object.keys(HEAVY)]);
    const streams = crowdKind ? [{ ...crowdKind[0], depth: 16 } as Stream] : HEAVY[kind](withRoom);
    const spec = {
      id: `heavy-${index}`,
      kind,
      isLight: false,
      startSeconds: random.between(2, 8),
      diskIndex: Number(isShared),
      streams,
    };
    if (kind !== 'hog' || crowdKind || !random.chance(0.2)) return spec;
    const rate = {
      iops: Math.round(1.05 / costSeconds(disk, false, (streams[0] as { bytes: number }).bytes)),
      throughputBytes: Infinity,
    };
    return { ...spec, kind: 'hog near its limit', terms: { limit: { read: rate, write: rate } } };
  });
  return [...light, ...heavy];
}

/** Trouble that is not one pod's requests. A unit may be braked only if the config lists it. */
function drawNodeParties(drawing: Drawing, diskIndex: number): PartySpec[] {
  const { random, disk } = drawing;
  const heavy = { isLight: false, startSeconds: random.between(2, 8), diskIndex };
  const unit = () => ({ ...heavy, streams: HEAVY[random.pick(['hog', 'scan', 'buffered writer'])](drawing) });
  const draws: (() => PartySpec[])[] = [
    () => [{ ...unit(), id: NODE_PARTY, kind: 'unit of the node', terms: { governable: false } }],
    () => [{ ...unit(), id: `${UNIT_PREFIX}backup`, kind: 'listed unit', terms: { lendableCap: undefined } }],
    () => {
      const cacheBytesPerSecond = Math.max(150 * MIB, (random.between(1.5, 4) * MIB) / costSeconds(disk, true, MIB));
      const exits: Stream = { type: 'syncs', restSeconds: random.between(1, 5) };
      return [
        { ...heavy, id: 'flood', kind: 'dirty backlog', streams: [{ type: 'flood', cacheBytesPerSecond }] },
        { id: 'exits', kind: 'container exits', isLight: true, startSeconds: 0, diskIndex, streams: [exits] },
      ];
    },
  ];
  return random.chance(0.12) ? random.pick(draws)() : [];
}

/** A minute of the trace, from a request that the seed picks. So its busy minutes are the likeliest. */
function traceParty(random: Random, rows: readonly TraceRow[]): PartySpec {
  const fromMs = Math.max(0, random.pick(rows).atMs - random.between(0, 1000 * SECONDS));
  const perSecond = rows.filter(({ atMs }) => atMs >= fromMs && atMs < fromMs + 1000 * SECONDS).length / SECONDS;
  return {
    id: 'trace',
    kind: 'trace',
    isLight: perSecond < 20,
    startSeconds: 0,
    streams: [{ type: 'trace', rows, fromMs }],
  };
}

export function drawWorld(seed: number, index: number, trace?: readonly TraceRow[]): World {
  const random = seeded(seed, index);
  const disk = random.pick(DISKS)(random);
  const hasTwo = disk.name === 'shared ceiling';
  // Now and then the two disks are only busy at the same time.
  const sharesCeiling = hasTwo && random.chance(0.75);
  const kernel = {
    hasIoCost: random.chance(0.6),
    hasPsi: random.chance(0.75),
    splitBytes: random.pick([128, 512, 1280, 1280, 4096]) * KIB,
  };
  const drawing = { random, disk, splitBytes: kernel.splitBytes };
  const parties = [
    ...drawParties(drawing, hasTwo),
    ...drawNodeParties({ ...drawing, random: seeded(seed, index, 1), room: 0 }, Number(hasTwo)),
  ];
  return {
    seed: Math.floor(random() * 2 ** 31),
    seconds: SECONDS,
    disk: hasTwo && !sharesCeiling ? { ...disk, name: 'two disks' } : disk,
    diskCount: hasTwo ? 2 : 1,
    sharesCeiling,
    isRoot: !hasTwo && random.chance(0.25),
    kernel,
    ...drawEvent(random, disk),
    parties: trace ? [...parties, traceParty(random, trace)] : parties,
  };
}
