import type { IoUsage } from '../lib/disk/usage.js';
import type { DiskWindow } from '../measure/window.js';
import type { Hold } from './hold-state.js';
import type { Tick } from './model.js';
import { DEEP, isLargeIo } from './queue.js';
import { smooth, sum } from './rates.js';
import type { Scene } from './scene.js';
import { MEMORY_SECONDS, type User } from './users.js';

/* A commit makes the filesystem write its journal, which no cgroup counts. The pod waits for that, and takes that much of the disk. */

export interface Journal {
  /** Recent writes that were nobody's, and those of the parties that write a little at a time. */
  unowned: number;
  synced: number;
  /** The rate of the former lately. */
  iops: number;
}

export const NO_JOURNAL: Journal = { unowned: 0, synced: 0, iops: 0 };

/** For each write of a pod's own. */
const MOST_JOURNAL_WRITES = 2;

function writesInFlight({ inFlight, queueDepth, usage, writeLatencyMs = 0 }: DiskWindow): number {
  return inFlight * Math.min(1, (usage.write.iops * writeLatencyMs) / 1000 / (queueDepth || 1));
}

export function advanceJournal(before: Journal, lastDisk: DiskWindow, { disk, activity }: Tick): Journal {
  if (!activity) return before;
  // A cgroup counts a write when it is sent, and the disk when it is done.
  const sent = disk.usage.write.iops * disk.seconds + writesInFlight(disk) - writesInFlight(lastDisk);
  const kept = Math.exp(-disk.seconds / (3 * MEMORY_SECONDS));
  const writes = [...activity.values()].map(({ usage }) => usage.write.iops * disk.seconds);
  const isLittle = (count: number): boolean => (count * (disk.writeLatencyMs ?? 0)) / 1000 < DEEP * disk.seconds;
  const unowned = sent - sum(writes, Number);
  return {
    unowned: before.unowned * kept + unowned,
    synced: before.synced * kept + sum(writes.filter(isLittle), Number),
    iops: smooth(before.iops, unowned / disk.seconds, disk.seconds, 1),
  };
}

const perWrite = (journalWrites: number, writes: number): number =>
  Math.min(MOST_JOURNAL_WRITES, Math.max(0, journalWrites) / Math.max(1, writes));

export const writesPerCommit = ({ unowned, synced }: Journal): number => 1 + perWrite(unowned, synced);

const writesOf = (users: readonly User[]): number => sum(users, ({ mean }) => mean.write.iops);

/** The journal's writes that none but these hogs can have caused. */
export const journalIopsOf = (hogs: Hold['hogs'], { users, journalIops }: Scene): number =>
  Math.max(0, journalIops - MOST_JOURNAL_WRITES * writesOf(users.filter(({ key }) => !hogs.has(key))));

/** Adds to some IO of a user's the journal's writes that it causes. */
export type Charge = (user: User, usage: IoUsage) => IoUsage;

/**
 * A pod that commits without pause would otherwise look light while it took the whole disk. Hogs cause no more of the
 * journal's writes than they did with no brake, and the rest go to the free users that make small writes.
 */
export function journalCharge({ users, journalIops }: Scene, hold: Hold | undefined): Charge {
  const isHog = ({ key }: User): boolean => hold?.hogs.has(key) === true;
  const isCharged = (user: User): boolean => !isHog(user) && !isLargeIo(user.mean.write);
  const hogsPart = Math.min(hold?.freeJournalIops ?? 0, MOST_JOURNAL_WRITES * writesOf(users.filter(isHog)));
  const factor = 1 + perWrite(journalIops - hogsPart, writesOf(users.filter(isCharged)));
  return (user, usage) =>
    isCharged(user) ? { ...usage, write: { ...usage.write, iops: factor * usage.write.iops } } : usage;
}

/** The scene as it is shared out, in which each user's amounts include its part of the journal. */
export function withJournal(scene: Scene, hold: Hold): Scene {
  const charge = journalCharge(scene, hold);
  const charged = (user: User): User => ({
    ...user,
    usage: charge(user, user.usage),
    mean: charge(user, user.mean),
    mix: charge(user, user.mix),
    lasting: charge(user, user.lasting),
    habit: user.habit && charge(user, user.habit),
  });
  return { ...scene, users: scene.users.map(charged) };
}
