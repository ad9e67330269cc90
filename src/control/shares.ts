import { ioFraction } from '../lib/disk/io.js';
import { fitReservations, MAX_RESERVED_FRACTION } from '../lib/sharing/shares.js';
import { NO_USAGE } from '../measure/window.js';
import { capacityOf, loadOf, partsOf, type Ceilings } from './ceilings.js';
import { sum } from './rates.js';
import type { User } from './users.js';

/*
 * The one place that divides a budget. Each user gets the larger of its reservation and its weight times a common
 * level, and no more than it wants. The level rises until a ceiling is full, and then goes on for those who do not use
 * that ceiling. All amounts are loads.
 */

export interface Claim {
  user: User;
  /** Infinity for one that takes all that it can get. */
  wanted: number;
  /** It gets this much whatever its weight. */
  assured?: number;
  /** It keeps to its habit, so it will have no brake, and what it is assured goes before what others are. */
  isHabitual?: boolean;
  /** Something waits for its IO to end, so it goes before those of its rank. */
  awaitedBy?: keyof typeof AWAITED_FACTOR | undefined;
}

/** No party is held below this part of the share that its weight would give it. */
const FLOOR_FRACTION = 0.1;
/** Background work gets more than its floor only when nobody else wants it, and so does all work beside the foreground. */
const RANK_FACTOR = 1e4;
/** Awaited IO gets this many times what its rivals get together. A checkpoint is short, and a backlog can take a minute. */
const AWAITED_FACTOR = { commits: 15, syncs: 3 };
/** The most that is assured beyond requests, of what a journal and other unowned IO leave of a disk. */
export const ASSURED = 0.5;
/** A request must still be met when a brake is rounded, or left as it is for a small change. */
const REQUEST_MARGIN = 1.04;

export const requestLoad = ({ party }: User, ceilings: Ceilings): number =>
  party.request.iops + party.request.throughputBytes > 0 ? ioFraction(party.request, capacityOf(ceilings)) : 0;

export type Shares = (user: User) => number;

interface Row {
  user: User;
  weight: number;
  reserved: number;
  wanted: number;
  /** The part of each ceiling that a load of 1 takes. */
  shape: number[];
}

/** Requests are served first, then the habits that are kept, and then what else is assured. */
function reservationsOf(claims: readonly Claim[], ceilings: Ceilings, unownedLoad: number): number[] {
  const owned = Math.max(0, 1 - unownedLoad);
  let reserved = claims.map(() => 0);
  function reserve(room: number, dueTo: (claim: Claim) => number): void {
    const lacks = claims.map((claim, index) =>
      Math.max(0, Math.min(claim.wanted, dueTo(claim)) - (reserved[index] ?? 0)),
    );
    const granted = fitReservations(lacks, Math.max(0, room));
    reserved = reserved.map((load, index) => load + (granted[index] ?? 0));
  }
  const leftOf = (part: number): number => part - sum(reserved, Number);
  reserve(MAX_RESERVED_FRACTION, ({ user }) =>
    Math.max(REQUEST_MARGIN * requestLoad(user, ceilings), user.party.reservedFraction),
  );
  reserve(leftOf(MAX_RESERVED_FRACTION * owned), ({ assured = 0, isHabitual }) => (isHabitual ? assured : 0));
  reserve(Math.min(ASSURED * owned, leftOf(MAX_RESERVED_FRACTION)), ({ assured = 0 }) => assured);
  return reserved;
}

function rowsOf(claims: readonly Claim[], ceilings: Ceilings, unownedLoad: number): Row[] {
  const reserved = reservationsOf(claims, ceilings, unownedLoad);
  const allWeights = sum(claims, ({ user }) => user.party.weight);
  const rivals = claims.filter(({ wanted, awaitedBy }) => wanted === Infinity && !awaitedBy).length;
  return claims.map(({ user, wanted, awaitedBy }, index) => {
    const { party, mix } = user;
    const load = loadOf(mix, ceilings);
    const rank = party.foreground ? RANK_FACTOR : party.background ? 1 / RANK_FACTOR : 1;
    return {
      user,
      weight: party.weight * rank * (awaitedBy ? AWAITED_FACTOR[awaitedBy] * Math.max(1, rivals) : 1),
      reserved: Math.max(reserved[index] ?? 0, (FLOOR_FRACTION * party.weight) / allWeights),
      wanted,
      shape: partsOf(mix, ceilings).map((part) => (load > 0 ? part / load : 0)),
    };
  });
}

const shareAt = ({ weight, reserved, wanted }: Row, level: number): number =>
  Math.min(wanted, Math.max(reserved, level * weight));

const partOf = ({ shape }: Row, ceiling: number): number => shape[ceiling] ?? 0;

/** The level at which the rows use up `room` of one ceiling. Their use is linear between the levels at which a row turns. */
function levelFor(rows: readonly Row[], ceiling: number, room: number): number {
  const using = rows.filter((row) => partOf(row, ceiling) > 0);
  if (using.length === 0) return Infinity;
  const usedAt = (level: number): number => sum(using, (row) => shareAt(row, level) * partOf(row, ceiling));
  const turns = using
    .flatMap((row) => [row.reserved / row.weight, Math.min(row.wanted, room / partOf(row, ceiling) + 1) / row.weight])
    .sort((a, b) => a - b);
  let [low, high] = [-1, turns.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (usedAt(turns[middle] ?? 0) < room) low = middle;
    else high = middle;
  }
  const [from, to] = [turns[low], turns[high]];
  if (from === undefined || to === undefined) return from === undefined ? 0 : Infinity;
  return from + ((to - from) * (room - usedAt(from))) / (usedAt(to) - usedAt(from));
}

/** Each user's share, when they may fill the part `heat` of every ceiling beside the IO that is nobody's. */
export function divide(claims: readonly Claim[], ceilings: Ceilings, heat: number, unowned = NO_USAGE): Shares {
  const shares = new Map<User, number>();
  let room = partsOf(unowned, ceilings).map((part) => heat - part);
  for (
    let open = rowsOf(claims, ceilings, loadOf(unowned, ceilings));
    open.length > 0;
    open = open.filter(({ user }) => !shares.has(user))
  ) {
    const levels = room.map((left, ceiling) => levelFor(open, ceiling, left));
    const level = Math.min(...levels);
    const done = level < Infinity ? open.filter((row) => partOf(row, levels.indexOf(level)) > 0) : open;
    const shareOf = (row: Row): number => Math.min(heat, shareAt(row, level));
    for (const row of done) shares.set(row.user, shareOf(row));
    room = room.map((left, ceiling) => left - sum(done, (row) => shareOf(row) * partOf(row, ceiling)));
  }
  return (user) => shares.get(user) ?? 0;
}
