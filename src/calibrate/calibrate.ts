import { closeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, messageOf } from '../base/errors.js';
import type { HostFs } from '../host/fs.js';
import { fitDisk, type DiskMeasurements } from '../lib/disk/calibration.js';
import { takeSample } from '../measure/sample.js';
import { NO_USAGE, windowBetween } from '../measure/window.js';
import { writeCalibration, type Calibration } from '../state/calibrations.js';
import type { StateFolder } from '../state/folder.js';
import { assertUnhindered, ownCgroup, withClearance } from './clearance.js';
import { measureDisk, type MeasureOptions } from './measure.js';
import { openScratchFile, type Target } from './target.js';

const BUSY_IOPS = 10;

export interface CalibrateOptions extends Pick<MeasureOptions, 'stepSeconds' | 'signal' | 'onStep'> {
  fs: HostFs;
  state: StateFolder;
  /** The pod that this process is in. */
  podUid: string | undefined;
  /** Resolves once a running agent has acted on the leases. */
  wakeAgent(): Promise<unknown>;
}

export interface StoredCalibration extends Calibration {
  measurements: DiskMeasurements;
  file: string;
}

/** Watches the disk for a second, and says what would spoil a calibration now. */
export async function warningsFor(fs: HostFs, { disk }: Target): Promise<string[]> {
  const before = takeSample(fs, { disks: [disk] });
  await sleep(1000);
  const { read, write } =
    windowBetween(before, takeSample(fs, { disks: [disk] })).disks.get(disk.number)?.usage ?? NO_USAGE;
  const iops = Math.round(read.iops + write.iops);
  if (iops < BUSY_IOPS) return [];
  return [`${disk.name} is busy with ${iops} IOPS, so the result will be too low; calibrate again when it is quiet`];
}

function store(state: StateFolder, { disk }: Target, measurements: DiskMeasurements): StoredCalibration {
  const measuredAt = new Date().toISOString();
  const calibration = { diskId: disk.id, diskName: disk.name, measuredAt, ...fitDisk(measurements) };
  try {
    return { ...calibration, measurements, file: join(state.path, writeCalibration(state, calibration)) };
  } catch (error) {
    const cause = `cannot store the result in ${state.path}: ${messageOf(error)}`;
    throw new Failure(`${cause}; free some space there. It was: ${JSON.stringify(calibration)}`);
  }
}

/** Measures the target's disk with ioqos's own settings lifted, and stores the result for the agent. */
export async function calibrate(target: Target, options: CalibrateOptions): Promise<StoredCalibration> {
  const { fs, state, podUid, wakeAgent, stepSeconds, signal } = options;
  const own = ownCgroup(fs, podUid);
  const fd = openScratchFile(target.folder);
  function onStep(label: string, seconds: number): void {
    assertUnhindered(fs, target, own);
    options.onStep(label, seconds);
  }
  try {
    return await withClearance({ state, wakeAgent }, target, own, async () => {
      const measurements = await measureDisk({ fd, maxFileBytes: target.maxFileBytes, stepSeconds, signal, onStep });
      return store(state, target, measurements);
    });
  } catch (error) {
    throw signal.aborted ? new Failure('interrupted; the scratch file is gone, and nothing was stored') : error;
  } finally {
    closeSync(fd);
  }
}
