import { Failure } from '../base/errors.js';
import type { DirectionMeasurements, DiskMeasurements } from '../lib/disk/calibration.js';
import { formatBytes, KIB, MIB } from '../lib/quantity.js';
import { runFio, type FioJob, type FioResult } from './fio.js';

/** A slow disk gets a smaller file instead of a longer wait. */
const FILL_SECONDS = 10;
const MIN_FILLED_BYTES = 8 * MIB;
const RAMP_SECONDS = 1;
const QUEUE_DEPTH = 32;
const DEEP_JOBS = 9;

export interface MeasureOptions {
  fd: number;
  maxFileBytes: number;
  /** How long each figure is measured for. */
  stepSeconds: number;
  signal: AbortSignal;
  /** Called as each step starts, with its length. */
  onStep(label: string, seconds: number): void;
}

export function totalSeconds(stepSeconds: number): number {
  return FILL_SECONDS + DEEP_JOBS * (stepSeconds + RAMP_SECONDS) + 2;
}

export async function measureDisk({
  fd,
  maxFileBytes,
  stepSeconds,
  signal,
  onStep,
}: MeasureOptions): Promise<DiskMeasurements> {
  async function run(label: string, job: FioJob): Promise<FioResult> {
    onStep(label, job.seconds + job.rampSeconds);
    const result = await runFio(fd, job, signal);
    if (result.iops <= 0)
      throw new Failure(`the disk completed nothing during "${label}"; check its health, and try a longer --step`);
    return result;
  }

  // Reads of blocks that were never written do not reach the disk.
  const fill = {
    rw: 'write',
    blockBytes: MIB,
    depth: 4,
    seconds: FILL_SECONDS,
    rampSeconds: 0,
    sizeBytes: maxFileBytes,
    onePass: true,
  } as const;
  const sizeBytes = (await run('filling the scratch file', fill)).bytes;
  if (sizeBytes < MIN_FILLED_BYTES) {
    throw new Failure(
      `the disk took only ${formatBytes(sizeBytes)} in ${FILL_SECONDS} s, too little to measure; stop other IO on it and try again`,
    );
  }
  const deep = async (label: string, rw: FioJob['rw'], kib: number): Promise<number> =>
    (
      await run(`${kib}K ${label}`, {
        rw,
        blockBytes: kib * KIB,
        depth: QUEUE_DEPTH,
        seconds: stepSeconds,
        rampSeconds: RAMP_SECONDS,
        sizeBytes,
      })
    ).iops;

  async function direction(name: 'read' | 'write'): Promise<DirectionMeasurements> {
    const lone = { rw: `rand${name}`, blockBytes: 16 * KIB, depth: 1, seconds: 1, rampSeconds: 0, sizeBytes } as const;
    return {
      random4k: await deep(`random ${name}s`, `rand${name}`, 4),
      random16k: await deep(`random ${name}s`, `rand${name}`, 16),
      random128k: await deep(`random ${name}s`, `rand${name}`, 128),
      sequential16k: await deep(`sequential ${name}s`, name, 16),
      latencyMicros: (await run(`${name} latency`, lone)).meanLatencyMicros,
    };
  }
  return {
    read: await direction('read'),
    write: await direction('write'),
    mixed16k: await deep('reads and writes', 'randrw', 16),
  };
}
