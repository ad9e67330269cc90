import type { IoUsage } from '../lib/disk/usage.js';
import { KIB, MIB } from '../lib/quantity.js';
import { awaited } from './awaited.js';
import { loadOf, type Ceilings } from './ceilings.js';
import { NOBODY, type Roles, type Verdict } from './contention.js';
import { keepsHabit } from './habits.js';
import { VICTIM_LOSS } from './model.js';
import { isLargeIo } from './queue.js';
import { only, requestBytes } from './rates.js';
import type { Scene } from './scene.js';
import { commits, isAtLimit, MEMORY_SECONDS, STEADY_IOPS, type User } from './users.js';

/* Dirty pages are a queue that has not reached the disk yet. */

const BOUNDED_SECONDS = 0.5;
const MOSTLY = 0.6;
export const FEW_WRITES = 10;
const BULK_BYTES = 96 * KIB;

/** Its writes are all large pieces of writeback, so a limit on their number holds no commit. */
export const isBulkWriter = (user: User): boolean =>
  user.unwrittenBytes !== undefined &&
  !commits(user) &&
  (user.written.iops < FEW_WRITES || requestBytes(user.written) >= BULK_BYTES);

/** Behind io.max its commits queue behind its writeback. io.cost makes the flusher itself wait, and lets them pass. */
export const commitsBesideWriteback = (user: User): boolean => user.unwrittenBytes !== undefined && !isBulkWriter(user);

/** How long the disk will need for a party's dirty pages. */
export const flushSeconds = ({ dirtyBytes }: User, { both }: Ceilings): number => dirtyBytes / both.throughputBytes;

/** It has more dirty pages than a bound leaves it. */
export const hasBacklog = (user: User, ceilings: Ceilings): boolean => flushSeconds(user, ceilings) >= BOUNDED_SECONDS;

const readLoad = (usage: IoUsage, ceilings: Ceilings): number => loadOf(only('read', usage), ceilings);

/** It writes through the page cache or in large requests, and also reads as a light party does. */
const readsLightly = ({ unwrittenBytes, lasting }: User): boolean =>
  (unwrittenBytes !== undefined || isLargeIo(lasting.write)) && lasting.read.iops >= 1 && !isLargeIo(lasting.read);

/** Where writes have a ceiling of their own, reads pass a flush. */
export const readsPassFlushes = ({ write }: Ceilings): boolean => write.throughputBytes < Infinity;

/** io.cost keeps one line for a pod, so its reads would wait for each piece of its own flush, which the disk lets them pass. */
export const losesByPacing = (user: User, ceilings: Ceilings): boolean =>
  readsPassFlushes(ceilings) && readsLightly(user);

const isMostlyReads = (usage: IoUsage, ceilings: Ceilings): boolean =>
  readLoad(usage, ceilings) > MOSTLY * loadOf(usage, ceilings);

/** A pod can be held for its writes before it has shown any reads, as a database is that has just started. */
export const hasShownLightReads = (user: User, free: IoUsage, ceilings: Ceilings): boolean =>
  readsLightly(user) && !isMostlyReads(free, ceilings);

/** For one of a verdict's hogs: its writeback is all that makes it one. */
export function isOnlyFlushing(user: User, { isForecast = false }: Verdict, ceilings: Ceilings): boolean {
  // For a few seconds after a flush, its reads catch up.
  const isExcused = isForecast || keepsHabit(user) || isLargeIo(user.mean.write);
  const readsMakeQueue = !isExcused && [user.inQueue, user.usage].every((usage) => isMostlyReads(usage, ceilings));
  return readsLightly(user) && !readsMakeQueue;
}

/** A flush is over before a queue can be judged. So dirty pages make a hog, if their flush would make a victim. */
export function judgeDirtyPages(scene: Scene, ceilings: Ceilings, roles: Roles): Verdict {
  const isLoaded = (user: User): boolean =>
    user.dirtyBytes >= 16 * MIB && flushSeconds(user, ceilings) >= (VICTIM_LOSS * MEMORY_SECONDS) / 2;
  const hogs = scene.users.filter((user) => isLoaded(user) && !user.party.foreground);
  if (hogs.length === 0) return NOBODY;
  function exposedIops(user: User): number {
    const { read, write } = awaited(user.mean, user);
    return Math.min(2 * user.requests, write.iops + (readsPassFlushes(ceilings) ? 0 : read.iops));
  }
  // A database's checkpoint would otherwise make it trade places with the hogs that are held for it.
  const mayClaim = (user: User): boolean => !isLoaded(user) && !roles.isHog(user) && !user.party.background;
  const victims = scene.users.filter((user) => mayClaim(user) && exposedIops(user) >= STEADY_IOPS && !isAtLimit(user));
  return victims.length > 0 ? { victims, hogs, isForecast: true } : NOBODY;
}
