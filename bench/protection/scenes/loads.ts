/* Loads that run until they are stopped, and log each request on the node's clock. */
import { ssh } from '../../../test/lab/index.js';
import { percentile, rows } from '../loads.js';
import { load, SHARED, type Rig } from '../rig.js';
import { pause, type Marks } from './timeline.js';

const FIO =
  'exec fio --name=load --thread --eta=never --disk_util=0 --output=/dev/null --disable_clat=1 --disable_slat=1';
const FOREVER = '--time_based --runtime=10m';
const DIRECT = '--filename=/data/file --direct=1 --norandommap --randrepeat=0';
const CACHED = `--filename=/data/file --size=1g --rw=read --fadvise_hint=0 ${FOREVER}`;
const SYNCED = `--filename=/data/log --size=64m --rw=write --sync=dsync ${FOREVER}`;

const random = (size: string, depth: number, mode = 'randread') =>
  `${DIRECT} --size=1g --rw=${mode} --bs=${size} --ioengine=libaio --iodepth=${depth}`;

export const BURST_REQUESTS = 300;

/** Each is the options of an fio job. */
export const JOBS = {
  reader: `${DIRECT} --size=1g --rw=randread --bs=8k --rate_iops=100 ${FOREVER}`,
  fileReader: `${CACHED} --bs=32k --rate_iops=100`,
  backup: `${CACHED} --bs=128k`,
  batchReader: `${random('8k', 8)} --iodepth_batch=8 --thinktime=70ms --thinktime_blocks=8 ${FOREVER}`,
  committer: `${SYNCED} --bs=2300 --rate_iops=50`,
  restlessCommitter: `${SYNCED} --bs=4k --fallocate=none`,
  logger: `${SYNCED} --bs=100 --rate_iops=1`,
  busyDatabase: `${random('8k', 8)} ${FOREVER}`,
  writingDatabase: `${random('8k', 16, 'randwrite')} --zero_buffers ${FOREVER}`,
  scanningDatabase: `${random('16k', 16)} ${FOREVER}`,
  calmDatabase: `${random('8k', 8)} --rate_iops=400 ${FOREVER}`,
  pooledDatabase: `${random('8k', 16)} --rate_iops=200 ${FOREVER}`,
  query: `${random('8k', 8)} --number_ios=3000 --runtime=20`,
  batch: `${random('16k', 32)} --number_ios=1000 --runtime=20`,
  checkpoints: `--filename=/data/big --size=64m --rw=write --bs=1m --fsync=8 --thinktime=500ms --thinktime_blocks=8 ${FOREVER}`,
  // In one piece, a burst would delay one of the reader's 200 requests in a period, which its p99 does not show.
  bursts: `${random('16k', 64)} --thinktime=1600ms --thinktime_blocks=${BURST_REQUESTS} ${FOREVER}`,
  randomWriter: `${random('16k', 64, 'randwrite')} --zero_buffers ${FOREVER}`,
  read900Mib: `${DIRECT} --size=300m --loops=3 --rw=read --bs=1m --ioengine=libaio --iodepth=4`,
};

const logOf = (name: string) => `${SHARED}/${name}_lat.1.log`;

/** Shell text for the node. `beside` is a script that runs in the same container, until `killAll`. */
export const job = {
  start: (name: string, options: string, beside?: string) =>
    `rm -f ${logOf(name)}; ${load.start(name, `${beside ? `(${beside}) & ` : ''}${FIO} ${options} --log_unix_epoch=1 --write_lat_log=/bench/${name}`)}`,
  /** Returns at the pod's first IO, since fio takes the emulated CPU a second or more to start. */
  startAndAwait: ({ cgroups }: Rig, name: string, options: string) =>
    `before=$(<${cgroups[name]}/io.stat); ${job.start(name, options)}
    until [ "$(<${cgroups[name]}/io.stat)" != "$before" ] || [ -e ${SHARED}/${name}.done ]; do ${pause(0.1)}; done`,
  run: (name: string, options: string) => `${job.start(name, options)}\n${load.wait(name)}`,
  /** Lets each finish the requests that it has in flight, and write its log. */
  stop: (...names: string[]) =>
    [...names.map((name) => `kill $(<${SHARED}/${name}.pid)`), ...names.map(load.wait)].join('\n'),
};

export const killAll = (...names: string[]) => [...names.map(load.kill), ...names.map(load.wait)].join('\n');

export type Request = { startSeconds: number; endSeconds: number; ms: number };

export async function requestsOf(name: string): Promise<Request[]> {
  const log = await ssh(`cat ${logOf(name)} || { ${load.output(name)}; false; }`);
  const requests = rows(log).map(([endMs, nanoseconds]) => {
    const ms = nanoseconds / 1e6;
    return { startSeconds: (endMs - ms) / 1000, endSeconds: endMs / 1000, ms };
  });
  if (requests.length === 0) throw new Error(`${name} made no request: ${await ssh(load.output(name))}`);
  return requests;
}

export const secondsOf = (requests: Request[]) => requests.at(-1).endSeconds - requests[0].startSeconds;

export const p99Of = (requests: Request[]) =>
  percentile(
    requests.map(({ ms }) => ms),
    0.99,
  );

/** A load's figures between the marks `from` and `to`. A wait counts if any part of it lies between them. */
export async function figuresOf(name: string, marks: Marks) {
  const [from, to] = [marks.secondsAt('from'), marks.secondsAt('to')];
  const waits = (await requestsOf(name)).filter(
    ({ startSeconds, endSeconds }) => endSeconds >= from && startSeconds < to,
  );
  return {
    perSecond: waits.filter(({ endSeconds }) => endSeconds < to).length / (to - from),
    meanMs: waits.reduce((sum, { ms }) => sum + ms, 0) / waits.length,
    p99Ms: p99Of(waits),
    worstMs: percentile(
      waits.map(({ ms }) => ms),
      1,
    ),
  };
}
