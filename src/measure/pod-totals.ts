import type { ReadWriteRatio } from '../lib/disk/capacity.js';
import { addIo, ioFraction, NO_IO, type IoRate } from '../lib/disk/io.js';
import { deliveredIo } from '../lib/disk/usage.js';
import type { CgroupSample } from './sample.js';
import { cgroupWindow, lifetimeWindow } from './window.js';

/* Running totals for one pod on one device. They are not linear in the kernel's counters, so they depend on where the
 * windows are cut. Only the agent's loop cuts them, so they do not depend on who looks. */

/** Over a shorter time the kernel lets a pod burst past its cap. */
const MIN_CAP_WINDOW_MS = 2000;
const AT_CAP_FRACTION = 0.9;

export interface CapSeconds {
  /** Above a cap that was not in force, as in observe mode. */
  aboveSeconds: number;
  /** At nine tenths or more of a cap that was. */
  heldSeconds: number;
}

export interface CapTally extends CapSeconds {
  since: CgroupSample;
}

export interface DeliveryTally {
  /** Operations and bytes, restated at 16K like a request. */
  total: IoRate;
  since: CgroupSample;
}

export function advanceCapTally(
  tally: CapTally | undefined,
  now: CgroupSample,
  cap: { device: string; rate: IoRate; isInForce: () => boolean },
): CapTally {
  if (!tally) return { aboveSeconds: 0, heldSeconds: 0, since: now };
  if (now.atMs - tally.since.atMs < MIN_CAP_WINDOW_MS) return tally;
  const { aboveSeconds, heldSeconds } = tally;
  const window = cgroupWindow(tally.since, now);
  const usage = window?.usage[cap.device];
  if (!usage) return { aboveSeconds, heldSeconds, since: now };
  const fraction = Math.max(ioFraction(usage.read, cap.rate), ioFraction(usage.write, cap.rate));
  const isHeld = fraction >= AT_CAP_FRACTION && cap.isInForce();
  return {
    aboveSeconds: aboveSeconds + (!isHeld && fraction > 1 ? window.seconds : 0),
    heldSeconds: heldSeconds + (isHeld ? window.seconds : 0),
    since: now,
  };
}

/** The block size changes over a pod's life, so each window is restated by itself. */
export function advanceDeliveryTally(
  tally: DeliveryTally | undefined,
  now: CgroupSample,
  disk: { device: string; readWriteRatio?: ReadWriteRatio | undefined },
): DeliveryTally {
  // Taken as one second long, a window's rates are its counts, with no rounding.
  const window =
    tally && tally.since.inode === now.inode
      ? cgroupWindow({ ...tally.since, atMs: 0 }, { ...now, atMs: 1000 })
      : lifetimeWindow(now, 1);
  const usage = window?.usage[disk.device];
  return { total: addIo(tally?.total ?? NO_IO, usage ? deliveredIo(usage, disk.readWriteRatio) : NO_IO), since: now };
}
