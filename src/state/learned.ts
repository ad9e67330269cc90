import * as z from 'zod/mini';
import { writeStateInBackground } from './background.js';
import { readState, type StateFolder, type StateRead } from './folder.js';

export const LEARNED_FILE = 'learned.json';

const figure = z.number().check(z.nonnegative());
const rate = z.object({ iops: figure, throughputBytes: figure });
const usage = z.object({ read: rate, write: rate });
const latencyMs = z.optional(z.number().check(z.positive()));

const diskSchema = z.object({
  diskId: z.string(),
  /** A measured ceiling of 0 is one that has not been measured. */
  ceilings: z.object({ measured: usage, peak: usage }),
  /** Without it, the ceilings are only a guess. */
  isConfirmed: z.optional(z.boolean()),
  unloadedLatency: z.object({ read: latencyMs, write: latencyMs }),
  fillsCalibration: z.boolean(),
  /** What each busy pod does while the disk keeps up, by its UID. */
  habits: z.optional(z.record(z.string(), usage)),
});

const learnedSchema = z.object({ disks: z.array(diskSchema) });

/** What protection has learned about one disk. */
export type LearnedRecord = z.infer<typeof diskSchema>;

export const readLearned = (folder: StateFolder): StateRead<{ disks: LearnedRecord[] }> =>
  readState(folder, LEARNED_FILE, learnedSchema);

export const writeLearned = (folder: StateFolder, disks: readonly LearnedRecord[]): Promise<void> =>
  writeStateInBackground(folder, LEARNED_FILE, { disks });
