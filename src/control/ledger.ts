import { loadOf } from './ceilings.js';
import type { Control } from './control.js';
import { lossWithoutBrakes } from './hold.js';
import { DISK_ITSELF, NO_LOST_TIME, type LostTime } from './model.js';
import { sum } from './rates.js';
import type { Scene } from './scene.js';
import { HOG_DEPTH, isAtLimit, isDeep, type User } from './users.js';

/* Lost time, added up by its cause. Nothing here feeds back into control. */

/** By party ID. */
export type Ledger = ReadonlyMap<string, LostTime>;

/** The part of the queue that each party is to blame for. What is left over is the disk's. */
function blameOf({ estimate, hold, verdict }: Control, scene: Scene): [id: string, part: number][] {
  if (scene.isSick) return [];
  const load = ({ inQueue }: User): number => loadOf(inQueue, estimate.ceilings);
  // Parties that make one request at a time are in the queue, but did not make it.
  const isBehindNow = estimate.behindMs === scene.nowMs;
  const fills = (user: User): boolean =>
    isBehindNow ? user.depth >= HOG_DEPTH : isDeep(user) || verdict.hogs.includes(user);
  const fillers = scene.users.filter((user) => fills(user) || hold?.hogs.has(user.key));
  const filled = sum(fillers, load);
  const others = sum(scene.users, load) - filled;
  const total = Math.max(filled, loadOf(scene.usage, estimate.ceilings) - others, 1e-9);
  // What the disk lacks for its usual work would keep them waiting with no hog too.
  const kept = isBehindNow ? Math.min(1, total / loadOf(estimate.usual, estimate.ceilings)) : 1;
  return fillers.map((user) => [user.party.id, (kept * load(user)) / total]);
}

function charge(before: LostTime, user: User, control: Control, scene: Scene, blame: [string, number][]): LostTime {
  const { seconds, enforced } = scene;
  const { hold, estimate, brakes } = control;
  const load = loadOf(user.usage, estimate.ceilings);
  const [hog, victim] = [hold?.hogs.get(user.key), hold?.victims.get(user.key)];
  const shortOf = (had: number, wanted: number): number => (wanted > 0 ? seconds * Math.max(0, 1 - had / wanted) : 0);
  const isBraked = hog !== undefined && enforced && scene.isHeld(user);
  const brakeSeconds = isBraked ? shortOf(load, Math.min(1, loadOf(hog.free, estimate.ceilings))) : 0;
  const isLimited = !isBraked && isAtLimit(user);

  const queueSeconds = { ...before.queueSeconds };
  const waitedSeconds = scene.queued.length > 0 && !isBraked && !isLimited ? seconds * user.waiting : 0;
  const rest = Math.max(0, 1 - sum(blame, ([, part]) => part));
  for (const [id, part] of waitedSeconds > 0 ? [...blame, [DISK_ITSELF, rest] as const] : [])
    if (part >= 0.01) queueSeconds[id] = (queueSeconds[id] ?? 0) + waitedSeconds * part;

  const isHolding = enforced && scene.users.some((each) => hold?.hogs.has(each.key) && scene.isHeld(each));
  const spared = victim && isHolding ? lossWithoutBrakes(user, victim, estimate.ceilings) - user.waiting : 0;
  const allowed = brakes.get(user.key)?.allowed;
  const wouldHave =
    allowed &&
    Math.max(
      ...(['read', 'write'] as const).map((d) =>
        loadOf({ read: allowed[d], write: { iops: 0, throughputBytes: 0 } }, estimate.ceilings),
      ),
    );
  return {
    id: before.id,
    queueSeconds,
    brakeSeconds: before.brakeSeconds + brakeSeconds,
    wastedBrakeSeconds: before.wastedBrakeSeconds + (hold && hold.unpaidSeconds > 0 ? brakeSeconds : 0),
    limitSeconds: before.limitSeconds + (isLimited ? shortOf(load, 1) * (1 - user.waiting) : 0),
    savedSeconds: before.savedSeconds + seconds * Math.max(0, spared),
    wouldSaveSeconds: before.wouldSaveSeconds + (victim && !enforced ? waitedSeconds * (1 - rest) * (1 - load) : 0),
    wouldCostSeconds: before.wouldCostSeconds + (wouldHave && !enforced ? shortOf(wouldHave, load) : 0),
  };
}

/** The ledger of one of the scene's disks, after one more window. */
export function advanceLedger(before: Ledger, device: string, control: Control, scene: Scene): Ledger {
  const isAffected = (user: User): boolean =>
    user.device === device &&
    (control.hold !== undefined || (scene.queued.length > 0 && user.waiting > 0) || isAtLimit(user));
  const affected = scene.users.filter(isAffected);
  if (affected.length === 0) return before;
  const blame = blameOf(control, scene);
  const ledger = new Map(before);
  for (const user of affected) {
    const { id } = user.party;
    ledger.set(id, charge(before.get(id) ?? { id, ...NO_LOST_TIME }, user, control, scene, blame));
  }
  return ledger;
}

/** Forgets the parties that are gone, both as losers and as causes. */
export function pruneLedger(ledger: Ledger, isKept: (partyId: string) => boolean): Ledger {
  const kept = [...ledger].filter(([id]) => isKept(id));
  return new Map(
    kept.map(([id, lost]) => {
      const causes = Object.entries(lost.queueSeconds).filter(([cause]) => cause === DISK_ITSELF || isKept(cause));
      return [id, { ...lost, queueSeconds: Object.fromEntries(causes) }];
    }),
  );
}
