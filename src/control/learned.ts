import { ioFraction, type IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import { capacityOf, ceilingFor, guessCeilings, loadOf, type Ceilings } from './ceilings.js';
import type { Control } from './control.js';
import type { Estimate } from './estimate.js';
import type { SavedHabits } from './habits.js';
import { AGREEMENT } from './spell.js';
import type { Tick } from './model.js';
import type { Queue, UnloadedLatency } from './queue.js';
import { combine, usageFrom } from './rates.js';

/* What outlives a restart, and the capacity that others are told. The governor itself only starts from it. */

export interface Learned {
  /** `measured` is 0 where no queue has shown a figure. `peak` is the most that the disk has kept up. */
  ceilings: { measured: IoUsage; peak: IoUsage };
  /** Separate spells of congestion agreed on `measured`, and the disk has done nothing to the contrary since. */
  isConfirmed?: boolean | undefined;
  unloadedLatency: UnloadedLatency;
  /** The disk has run at its calibration's limit with no queue, so that model may be what holds it back. */
  fillsCalibration: boolean;
  habits?: SavedHabits | undefined;
}

export const NOTHING_LEARNED: Learned = {
  ceilings: { measured: NO_USAGE, peak: NO_USAGE },
  unloadedLatency: {},
  fillsCalibration: false,
};

/** A slow spell is over by then. */
const CONFIRMED_AFTER_MS = 15_000;
/** io.cost holds a disk at about this part of its calibration or more. */
const FULL_CALIBRATION = 0.7;

export function firstCeilings({ ceilings: { measured, peak } }: Learned, guess: IoUsage): Ceilings {
  return guessCeilings(usageFrom((d, m) => Math.max(measured[d][m] || guess[d][m], peak[d][m])));
}

function measuredIn({ ceilings, known }: Estimate): IoUsage {
  return usageFrom((direction, measure) => (known.includes(measure) ? ceilingFor(ceilings, direction)[measure] : 0));
}

export function advanceLearned(before: Learned, { estimate, hold }: Control, tick: Tick, queue: Queue): Learned {
  const { measured, mean } = estimate;
  const testedMs = Math.max(measured?.atMs ?? 0, hold?.phase.kind === 'steady' ? hold.probes.lastMs : 0);
  const isAgreed = measured?.isOwned === true && testedMs - measured.sinceMs >= CONFIRMED_AFTER_MS;
  const stored = guessCeilings(usageFrom((d, m) => before.ceilings.measured[d][m] || Infinity));
  const isOutdone = loadOf(mean, stored) > AGREEMENT ** 2;
  const { calibrated, guess } = tick.facts;
  const isFull = queue.queued.length === 0 && loadOf(mean, guessCeilings(guess)) >= FULL_CALIBRATION;
  return {
    ...before,
    ceilings: {
      measured: isAgreed ? measuredIn(estimate) : isOutdone ? NO_USAGE : before.ceilings.measured,
      peak: isAgreed ? NO_USAGE : combine(before.ceilings.peak, mean, Math.max),
    },
    isConfirmed: isAgreed || (before.isConfirmed && !isOutdone),
    fillsCalibration: calibrated && (before.fillsCalibration || isFull),
  };
}

/** Undefined until it is confirmed, and while only guesses decide it, as after a scan that says nothing about small requests. */
export function learnedCapacity({ ceilings: { measured }, isConfirmed }: Learned, guess: IoUsage): IoRate | undefined {
  if (!isConfirmed) return undefined;
  const { read, write } = usageFrom((d, m) => measured[d][m] || Math.max(guess[d][m], m === 'iops' ? 0 : Infinity));
  const capacity = capacityOf({ ...guessCeilings({ read, write }), read, write });
  const isByBytes =
    ioFraction(capacity, { iops: Infinity, throughputBytes: measured.read.throughputBytes || Infinity }) > 0.99;
  return measured.read.iops > 0 || isByBytes ? capacity : undefined;
}
