/* The workloads, as shell scripts. A pod's volume is /data, and /data/file is large and already written. */

export type Timing = { warmupSeconds: number; measuredSeconds: number };

export type VictimResult = {
  perSecond: number;
  p99Ms: number;
  worstMs: number;
  /** Each request's end and latency, from the victim's start, where its program logs them. */
  requests?: { atSeconds: number; ms: number }[];
};

export type Victim = {
  name: string;
  /** Where it runs: in a pod of that image, or as a service of the node. */
  place: 'fio' | 'postgres' | 'node';
  /** Run once, before any measurement, and after the last. */
  start?: string;
  stop?: string;
  script: (timing: Timing) => string;
  parse: (output: string, timing: Timing) => VictimResult;
};

/** It runs until it is killed. */
export type Hog = { script: string; buffered?: boolean; /** Run once on the node. */ prepare?: string };

export function percentile(values: number[], fraction: number) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))] ?? NaN;
}

const summarise = (latenciesMs: number[], seconds: number) => ({
  perSecond: latenciesMs.length / seconds,
  p99Ms: percentile(latenciesMs, 0.99),
  worstMs: percentile(latenciesMs, 1),
});

function afterWarmup(requests: NonNullable<VictimResult['requests']>, { warmupSeconds, measuredSeconds }: Timing) {
  const measured = requests.filter(({ atSeconds }) => atSeconds >= warmupSeconds).map(({ ms }) => ms);
  return { ...summarise(measured, measuredSeconds), requests };
}

export const rows = (output: string) =>
  output.split('\n').flatMap((line) => (/^\d/.test(line) ? [line.split(/,? /).map(Number)] : []));
const total = ({ warmupSeconds, measuredSeconds }: Timing) => warmupSeconds + measuredSeconds;

export const FIO = 'fio --name=load --time_based --thread --eta=never --disk_util=0';
const DIRECT_READS = `${FIO} --filename=/data/file --size=1g --direct=1 --readonly --norandommap --randrepeat=0`;

/** 100 direct 8K reads a second, one at a time. */
export const READER: Victim = {
  name: 'reader',
  place: 'fio',
  script: (timing) =>
    `${DIRECT_READS} --rw=randread --bs=8k --rate_iops=100 --runtime=${total(timing)} \\
      --write_lat_log=/bench/reader --output=/dev/null; cat /bench/reader_lat.1.log`,
  parse: (output, timing) =>
    afterWarmup(
      rows(output).map(([atMs, nanoseconds]) => ({ atSeconds: atMs / 1000, ms: nanoseconds / 1e6 })),
      timing,
    ),
};

/** Appends 2300 bytes to a preallocated file and calls fdatasync, 50 times a second, as etcd does. */
export const COMMITTER: Victim = {
  name: 'committer',
  place: 'fio',
  script: ({ warmupSeconds, measuredSeconds }) =>
    `rm -f /data/log; ${FIO} --filename=/data/log --size=64m --rw=write --bs=2300 --fdatasync=1 --rate_iops=50 \\
      --ramp_time=${warmupSeconds} --runtime=${measuredSeconds} --output-format=json`,
  parse(output) {
    const [{ write, sync }] = JSON.parse(output.slice(output.indexOf('{'))).jobs;
    return { perSecond: write.iops, p99Ms: sync.lat_ns.percentile['99.000000'] / 1e6, worstMs: sync.lat_ns.max / 1e6 };
  },
};

const POSTGRES_BIN = '/usr/lib/postgresql/17/bin';

export const PGBENCH: Victim = {
  name: 'pgbench',
  place: 'postgres',
  // The pod copies the data itself, because writeback is charged to whoever first cached a file.
  start: `cp -r /seed /data/db; chmod 700 /data/db; sync
    setsid ${POSTGRES_BIN}/postgres -D /data/db -k /tmp -c listen_addresses= >/dev/null 2>&1 &
    until ${POSTGRES_BIN}/pg_isready -qh /tmp; do sleep 1; done`,
  script: (timing) =>
    `cd /tmp; rm -f pgbench_log.*; ${POSTGRES_BIN}/pgbench -h /tmp -n -M prepared -c 4 -T ${total(timing)} -l >/dev/null
    cat pgbench_log.*`,
  parse(output, timing) {
    const ends = rows(output).map(([, , micros, , seconds, fraction]) => ({ at: seconds + fraction / 1e6, micros }));
    const start = ends[0].at - ends[0].micros / 1e6;
    return afterWarmup(
      ends.map(({ at, micros }) => ({ atSeconds: at - start, ms: micros / 1000 })),
      timing,
    );
  },
};

const put = (seconds: number) =>
  `timeout ${seconds} curl -s --fail --rate 25/s -w '%{stderr}%{http_code} %{time_total}\\n' \\
    -d '{"key":"a2V5","value":"${'QUFB'.repeat(700)}"}' 'http://127.0.0.1:2379/v3/kv/put?[1-100000]' 2>&1 >/dev/null || true`;

/** A client puts a 2 KiB value 25 times a second, which is what the emulated CPU has room for. */
export const ETCD: Victim = {
  name: 'etcd',
  place: 'node',
  start: `systemd-run -q --unit bench-etcd etcd --data-dir /var/lib/bench-etcd
    until curl -sf http://127.0.0.1:2379/health | grep -q true; do sleep 1; done`,
  stop: 'systemctl stop bench-etcd; rm -rf /var/lib/bench-etcd',
  script: ({ warmupSeconds, measuredSeconds }) => `(${put(warmupSeconds)}) >/dev/null; ${put(measuredSeconds)}`,
  parse: (output, { measuredSeconds }) =>
    summarise(
      rows(output).flatMap(([status, seconds]) => (status === 200 ? [seconds * 1000] : [])),
      measuredSeconds,
    ),
};

export function reads(mode: 'randread' | 'read', size: string, depth: number, more = ''): Hog {
  return {
    script: `${DIRECT_READS} --rw=${mode} --bs=${size} --ioengine=libaio --iodepth=${depth} --runtime=1h ${more}`,
  };
}

export const RANDOM_HOG = reads('randread', '16k', 64);
export const SCAN = reads('read', '1m', 8);
export const PULSING_HOG = reads(
  'randread',
  '16k',
  64,
  '--thinktime=10s --thinktime_iotime=5s --thinktime_blocks=2000000000',
);

export const BUFFERED_WRITER: Hog = {
  buffered: true,
  script: 'while :; do dd if=/dev/zero of=/data/big bs=1M count=128 conv=fsync 2>/dev/null; done',
};

/** The same pod also commits 20 times a second, as a database does that is being loaded. */
export const COMMITTING_WRITER: Hog = {
  buffered: true,
  script: `${FIO} --filename=/data/log --size=64m --rw=write --bs=4k --fdatasync=1 --rate_iops=20 --runtime=1h &
    sleep 2; ${BUFFERED_WRITER.script}`,
};

/** Unpacks 2000 files of 16 KiB over and over, and syncs after each round as a package manager does. */
export const SMALL_FILES: Hog = {
  buffered: true,
  prepare: `mkdir /run/bench/files; cd /run/bench/files
    head -c $((2000 * 16384)) /dev/zero | split -b 16k -a 3; tar cf ../files.tar .; cd ..; rm -r files`,
  script: `while :; do rm -rf /data/tree; mkdir /data/tree; tar xf /bench/files.tar -C /data/tree; sync -f /data/tree; done`,
};

export const DIRECT_WRITER: Hog = {
  script: `${FIO} --filename=/data/stream --size=128m --direct=1 --rw=write --bs=1m --ioengine=libaio --iodepth=8 \\
    --zero_buffers --runtime=1h`,
};
