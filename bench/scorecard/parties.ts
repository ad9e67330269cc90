/* What the pods do. Each party is a list of streams, and a stream keeps the latency of its own requests. */
import type { Party } from '../../src/control/model.js';
import { KIB } from './devices.js';
import type { Cgroup, Node } from './node.js';
import type { Random } from './random.js';
import type { TraceRow } from './trace.js';

export type Stream =
  /** `depth` clients. With `perSecond` they keep to that rate together, and catch up when they are late. */
  | { type: 'clients'; depth: number; bytes: number; writeFraction: number; perSecond?: number; isAsync?: boolean }
  /** An append and an fdatasync, which also waits for the journal. With no rate, one follows another. */
  | { type: 'commits'; perSecond?: number }
  /** Asynchronous requests at random times, whatever became of the last. */
  | { type: 'arrivals'; perSecond: number; bytes: number; writeFraction: number }
  /** `count` requests at `depth`, and then a rest. With `pods`, that many take turns; Infinity is a new pod each time. */
  | {
      type: 'jobs';
      count: number;
      depth: number;
      bytes: number;
      restSeconds: number;
      pods?: number;
      rounds?: number;
      delaySeconds?: number;
      isWrite?: boolean;
    }
  /** Writes `bytes` to the page cache, calls fsync, and rests. Writeback comes in requests of `lumpBytes`. */
  | {
      type: 'buffered';
      bytes: number;
      lumpBytes: number;
      cacheBytesPerSecond: number;
      restSeconds: number;
      delaySeconds?: number;
    }
  /** Reads a file through the page cache at a steady rate. It waits only when the kernel's readahead falls behind. */
  | { type: 'readahead'; bytes: number; perSecond: number }
  /** Writes a little to the page cache all the time, and never waits. The kernel writes it back every `periodSeconds`. */
  | { type: 'unsynced'; bytesPerSecond: number; lumpBytes: number; periodSeconds: number }
  /** Writes to the page cache without end, and never syncs. */
  | { type: 'flood'; cacheBytesPerSecond: number }
  /** Syncs the whole filesystem, as a container's exit does, and rests. */
  | { type: 'syncs'; restSeconds: number }
  | { type: 'trace'; rows: readonly TraceRow[]; fromMs: number };

export type PartySpec = {
  id: string;
  kind: string;
  /** It asks for little enough that it should get what it gets alone. */
  isLight: boolean;
  startSeconds: number;
  stopSeconds?: number;
  diskIndex?: number;
  terms?: Partial<Party>;
  /** The first one's latency is the party's. */
  streams: Stream[];
};

/** Takes each request that has ended, and the latency of each request, commit or flush. */
export type Recorder = { io: (isWrite: boolean, bytes: number) => void; latency: (ms: number) => void };

type Context = { node: Node; spec: PartySpec; random: Random; record: Recorder; cgroup: Cgroup; isOver: () => boolean };

const MOST_IN_FLIGHT = 256;

function request(
  { node: { clock }, record, cgroup }: Context,
  isWrite: boolean,
  bytes: number,
  sleeps: boolean,
  next: () => void,
) {
  const startMs = clock.nowMs;
  if (sleeps) cgroup.sleep(true);
  cgroup.submit(isWrite, bytes, () => {
    if (sleeps) cgroup.sleep(false);
    record.io(isWrite, bytes);
    record.latency(clock.nowMs - startMs);
    next();
  });
}

/** Calls `act` at a steady rate, each time after the last has ended. */
function atRate(
  { node: { clock }, random, isOver }: Context,
  perSecond: number | undefined,
  act: (next: () => void) => void,
) {
  let dueMs = clock.nowMs + (perSecond ? (1000 * random()) / perSecond : 0);
  const run = () => isOver() || act(next);
  function next() {
    if (perSecond) dueMs += (1000 * random.between(0.9, 1.1)) / perSecond;
    if (dueMs > clock.nowMs) clock.after(dueMs - clock.nowMs, run);
    else run();
  }
  clock.after(dueMs - clock.nowMs, run);
}

function commits(context: Context, perSecond: number | undefined) {
  const { node, cgroup, record } = context;
  atRate(context, perSecond, (next) => {
    const startMs = node.clock.nowMs;
    // The journal's writes belong to no pod, and waiting for them is no pressure.
    const journal = (bytes: number, done: () => void) => cgroup.drive.disk.submit({ isWrite: true, bytes, done });
    const finish = () => {
      record.latency(node.clock.nowMs - startMs);
      next();
    };
    const quiet = { ...context, record: { ...record, latency: () => {} } };
    request(quiet, true, 4 * KIB, true, () => journal(12 * KIB, finish));
  });
}

function openLoop(
  context: Context,
  nextRequest: () => { afterMs: number; isWrite: boolean; bytes: number } | undefined,
) {
  let inFlight = 0;
  (function schedule() {
    const next = nextRequest();
    if (!next || context.isOver()) return;
    context.node.clock.after(next.afterMs, () => {
      if (inFlight < MOST_IN_FLIGHT) {
        inFlight++;
        request(context, next.isWrite, next.bytes, false, () => inFlight--);
      }
      schedule();
    });
  })();
}

function jobs(
  context: Context,
  { count, depth, bytes, restSeconds, pods = 1, rounds = Infinity, isWrite = false }: Stream & { type: 'jobs' },
) {
  const { node, spec } = context;
  (function runJob(round: number) {
    if (context.isOver() || round >= rounds) return;
    const id = round % pods === 0 ? spec.id : `${spec.id}/${round % pods}`;
    const cgroup = node.cgroups.get(id) ?? node.addCgroup(id, spec.diskIndex ?? 0, spec.terms);
    let [started, ended] = [0, 0];
    const one = () => started++ < count && request({ ...context, cgroup }, isWrite, bytes, false, next);
    function next() {
      if (++ended < count) return void one();
      if (pods === Infinity) node.clock.after(1000, () => node.cgroups.delete(id));
      node.clock.after(1000 * restSeconds, () => runJob(round + 1));
    }
    for (let client = 0; client < depth; client++) one();
  })(0);
}

function buffered(
  context: Context,
  { bytes, lumpBytes, cacheBytesPerSecond, restSeconds }: Stream & { type: 'buffered' },
) {
  const { node, cgroup, record } = context;
  const lumps = Math.ceil(bytes / lumpBytes);
  const DIRTYING_STEPS = 16;
  (function round() {
    if (context.isOver()) return;
    const startMs = node.clock.nowMs;
    let [issued, written] = [0, 0];
    function onWritten() {
      cgroup.dirtyBytes -= lumpBytes;
      record.io(true, lumpBytes);
      if (++written < lumps) return;
      cgroup.sleep(false);
      record.latency(node.clock.nowMs - startMs);
      node.clock.after(1000 * restSeconds, round);
    }
    const flush = () =>
      issued++ < lumps && cgroup.submit(true, lumpBytes, onWritten, () => node.clock.after(0.02, flush));
    for (let step = 1; step <= DIRTYING_STEPS; step++) {
      node.clock.after((1000 * bytes * step) / cacheBytesPerSecond / DIRTYING_STEPS, () => {
        cgroup.dirtyBytes += (lumps * lumpBytes) / DIRTYING_STEPS;
        if (step < DIRTYING_STEPS) return;
        cgroup.sleep(true);
        flush();
      });
    }
  })();
}

function readahead(context: Context, { bytes, perSecond }: Stream & { type: 'readahead' }) {
  const { node, cgroup, record } = context;
  const COPY_MS = 0.5;
  let isReady = true;
  let onReady: (() => void) | undefined;
  atRate(context, perSecond, (next) => {
    const startMs = node.clock.nowMs;
    // To begin on one piece asks for the next.
    function begin() {
      [isReady, onReady] = [false, undefined];
      record.latency(node.clock.nowMs - startMs + COPY_MS);
      cgroup.submit(false, bytes, () => {
        isReady = true;
        record.io(false, bytes);
        onReady?.();
      });
      next();
    }
    if (isReady) return begin();
    cgroup.sleep(true);
    onReady = () => {
      cgroup.sleep(false);
      begin();
    };
  });
}

function unsynced(context: Context, { bytesPerSecond, lumpBytes, periodSeconds }: Stream & { type: 'unsynced' }) {
  const { cgroup, record } = context;
  const STEPS_PER_SECOND = 10;
  let unsentBytes = 0;
  atRate(context, STEPS_PER_SECOND, (next) => {
    cgroup.dirtyBytes += bytesPerSecond / STEPS_PER_SECOND;
    unsentBytes += bytesPerSecond / STEPS_PER_SECOND;
    record.latency(0);
    next();
  });
  function onWritten() {
    cgroup.dirtyBytes -= lumpBytes;
    record.io(true, lumpBytes);
  }
  atRate(context, 1 / periodSeconds, (next) => {
    for (; unsentBytes >= lumpBytes; unsentBytes -= lumpBytes) cgroup.writeBack(lumpBytes, onWritten);
    next();
  });
}

function flood({ node: { clock }, cgroup, record, isOver }: Context, cacheBytesPerSecond: number) {
  const STEP_MS = 10;
  (function write(sinceMs: number) {
    if (isOver()) return;
    const hadRoom = cgroup.drive.cache.write(cgroup, (cacheBytesPerSecond * STEP_MS) / 1000, (bytes) =>
      record.io(true, bytes),
    );
    if (hadRoom) record.latency(clock.nowMs - sinceMs);
    const nextSinceMs = hadRoom ? clock.nowMs : sinceMs;
    clock.after(STEP_MS, () => write(nextSinceMs));
  })(clock.nowMs);
}

function syncs(context: Context, restSeconds: number) {
  const { node, cgroup, record, isOver } = context;
  if (isOver()) return;
  const startMs = node.clock.nowMs;
  let isWaiting = true;
  // There are only a few, so one that never ends must count, or the run in which it is stuck would look the best.
  const leftMs = 1000 * node.world.seconds - startMs - 1;
  node.clock.after(leftMs, () => isWaiting && record.latency(node.clock.nowMs - startMs));
  cgroup.drive.cache.sync(() =>
    cgroup.submit(true, 4 * KIB, () => {
      isWaiting = false;
      record.io(true, 4 * KIB);
      record.latency(node.clock.nowMs - startMs);
      node.clock.after(1000 * restSeconds, () => syncs(context, restSeconds));
    }),
  );
}

export function startStream(context: Context, stream: Stream): void {
  const { random } = context;
  switch (stream.type) {
    case 'clients':
      for (let client = 0; client < stream.depth; client++) {
        atRate(context, stream.perSecond && stream.perSecond / stream.depth, (next) =>
          request(context, random.chance(stream.writeFraction), stream.bytes, !stream.isAsync, next),
        );
      }
      return;
    case 'commits':
      return commits(context, stream.perSecond);
    case 'arrivals':
      return openLoop(context, () => ({
        afterMs: (-1000 * Math.log(1 - random())) / stream.perSecond,
        isWrite: random.chance(stream.writeFraction),
        bytes: stream.bytes,
      }));
    case 'jobs':
      return context.node.clock.after(1000 * (stream.delaySeconds ?? 0), () => jobs(context, stream));
    case 'buffered':
      if (!stream.delaySeconds) return buffered(context, stream);
      return context.node.clock.after(1000 * stream.delaySeconds, () => buffered(context, stream));
    case 'readahead':
      return readahead(context, stream);
    case 'unsynced':
      return unsynced(context, stream);
    case 'flood':
      return flood(context, stream.cacheBytesPerSecond);
    case 'syncs':
      return syncs(context, stream.restSeconds);
    case 'trace': {
      let [index, lastMs] = [stream.rows.findIndex(({ atMs }) => atMs >= stream.fromMs), stream.fromMs];
      return openLoop(context, () => {
        const row = stream.rows[index++];
        const afterMs = row && row.atMs - lastMs;
        lastMs = row?.atMs;
        return row && { ...row, afterMs };
      });
    }
  }
}
