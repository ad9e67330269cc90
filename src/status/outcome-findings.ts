import type { Finding } from '../base/findings.js';
import { causeBehind, detailOf } from '../causes/model.js';
import { causeText } from '../causes/text.js';
import { DISK_ITSELF, NODE_PARTY, UNIT_PREFIX, type DiskProtection, type PartyOutcome } from '../control/model.js';
import { addIo, ioFraction, NO_IO } from '../lib/disk/io.js';
import { deliveredIo } from '../lib/disk/usage.js';
import { causeOf, episodeRemedy, ioText, latencyText, msText, partiesText, responseText } from './episode-text.js';
import type { NodeStatus } from './node-status.js';
import { partyName, sightContention, totalRate } from './outcomes/sightings.js';

/* Findings about what workloads got, as opposed to what the kernel was told. */

/** How long each must hold before it is reported. The controller needs a moment to correct a new hog. */
const PATIENCE_MS = {
  unprotected: 0,
  'slow-disk': 0,
  discards: 0,
  'array-sync': 0,
  'counters-still': 0,
  'still-suffering': 30_000,
  'request-unmet': 15_000,
  'latency-goal-missed': 15_000,
  'latency-goal-unreachable': 0,
  'caps-exceed-disk': 0,
} as const;

type OutcomeCode = keyof typeof PATIENCE_MS;
export const OUTCOME_CODES: readonly string[] = Object.keys(PATIENCE_MS);

/** A finding outlasts its cause by this much, so that a hog that pulses is one finding. */
const LINGER_MS = 10_000;
/** Figures change all the time, and each new wording is a log line and an API write. */
const REWORD_MS = 600_000;
const MAX_VICTIMS = 20;

interface Symptom {
  /** What must stay the same for it to be the same finding. */
  key: string;
  finding: Finding & { code: OutcomeCode };
}

export interface HeldFinding extends Symptom {
  firstSeenMs: number;
  lastSeenMs: number;
  wordedMs: number;
}

function symptom(
  { device }: DiskProtection,
  party: string,
  { code, cause, remedy }: { code: OutcomeCode; cause: string; remedy: string },
  detail = '',
): Symptom {
  const podUid = party === NODE_PARTY || party.startsWith(UNIT_PREFIX) ? undefined : party;
  return {
    key: `${code} ${device} ${party} ${detail}`,
    finding: { severity: 'error', code, cause, remedy, podUid, device },
  };
}

function contentionSymptoms(status: NodeStatus, disk: DiskProtection): Symptom[] {
  const { contention, name, parties, latencyMs } = disk;
  if (!contention) return [];
  const episode = sightContention(status, disk, contention);
  const { response, hogs, hogRate } = episode;
  const found = causeOf(episode);
  // To blame the disk or the node in the first seconds would often be wrong.
  const isGuess = causeBehind(status.causes ?? [], disk.device, contention.hogs[0] ?? DISK_ITSELF)?.isGuess;
  if (isGuess && detailOf(found) === 0) return [];

  const suffering = parties.filter((party) => party.suffering).map(({ id }) => id);
  const victims = response === 'held' ? suffering : contention.victims;
  const who = partiesText(victims.map((id) => partyName(status, id)));
  const needsAction = ['observed', 'off', 'paused'].includes(response) && found.kind !== 'pod';
  const remedy = needsAction ? `${episodeRemedy(episode)}; or ${found.remedy}` : found.remedy;
  const each = (code: OutcomeCode, cause: string, parties = victims): Symptom[] =>
    parties
      .slice(0, MAX_VICTIMS)
      .map((id) => symptom(disk, id, { code, cause, remedy }, `${response} ${found.kind} ${found.who[0]}`));

  if (response === 'slow-disk') {
    const cause = `${name} is slow and no pod is the cause${who && `, which delays ${who}`}: ${found.evidence}`;
    return each('slow-disk', cause, who ? victims : [NODE_PARTY]);
  }
  const behind =
    found.kind === 'pod' && hogs[0] === found.who[0]
      ? `${partiesText(hogs)}${hogRate ? ` (${ioText(hogRate)})` : ''}`
      : `${causeText(found)} (${found.evidence})`;
  const latency = latencyText({ ...episode, latencyBeforeMs: latencyMs ?? episode.latencyBeforeMs });
  const cause = `${who} waited for ${name} behind ${behind}, with requests taking ${latency}`;
  if (response === 'held') return each('still-suffering', `${cause}, although ioqos holds the hog back`);
  if (found.kind === 'discards' || found.kind === 'array-sync') return each(found.kind, cause);
  return each('unprotected', `${cause}; ${responseText(episode, 'the hog')}`);
}

/** The other party that takes the most of the disk. */
function rivalText(status: NodeStatus, { parties }: DiskProtection, { id }: PartyOutcome): string {
  const [rival] = parties.filter((party) => party.id !== id).sort((a, b) => b.usedFraction - a.usedFraction);
  return rival && rival.usedFraction > 0
    ? `the heaviest other user is ${partiesText([partyName(status, rival.id)])}, with ${ioText(totalRate(rival.usage))}`
    : 'nothing else uses the disk';
}

function promiseSymptoms(status: NodeStatus, disk: DiskProtection, party: PartyOutcome): Symptom[] {
  const { id, requestUnmet, latencyGoal, usage } = party;
  const { name, mode, latencyMs = 0, learned, device } = disk;
  if (!requestUnmet && (!latencyGoal || latencyGoal.state === 'met')) return [];
  const who = partiesText([partyName(status, id)]);
  const rival = rivalText(status, disk, party);
  const unless = (remedy: string): string =>
    mode === 'enforce' ? remedy : episodeRemedy({ response: 'observed', hogs: [] });
  const symptoms: Symptom[] = [];
  const add = (code: OutcomeCode, cause: string, remedy: string): number =>
    symptoms.push(symptom(disk, id, { code, cause, remedy }));

  if (requestUnmet) {
    const share = status.plan.pods.find(({ uid }) => uid === id)?.shares.find((each) => each.device === device);
    const request = share ? `its request of ${ioText(share.request)}` : 'its request';
    add(
      'request-unmet',
      `${who} gets ${ioText(deliveredIo(usage))} from ${name}, less than ${request}; ${rival}`,
      unless('lower the requests on this disk, or move a workload to another disk'),
    );
  }
  if (latencyGoal?.state === 'missed') {
    add(
      'latency-goal-missed',
      `requests on ${name} take ${msText(latencyMs)}, and ${who} has a goal of ${msText(latencyGoal.goalMs)}; ${rival}`,
      unless("raise the goal, lower the neighbours' requests, or move a workload to another disk"),
    );
  } else if (latencyGoal?.state === 'unreachable') {
    const unloaded = msText(learned.unloadedLatencyMs ?? latencyMs);
    add(
      'latency-goal-unreachable',
      `${who} has a goal of ${msText(latencyGoal.goalMs)}, and ${name} takes ${unloaded} even with no queue`,
      `set ioqos/latency above ${unloaded}, or use a faster disk`,
    );
  }
  return symptoms;
}

/** A cap holds one pod. Without protection, nothing holds several that are each under theirs. */
function capSymptoms({ plan, snapshot, config }: NodeStatus, disks: readonly DiskProtection[]): Symptom[] {
  if (config?.mode !== 'enforce') return [];
  return plan.disks.flatMap(({ root, device, name, capacity, source }): Symptom[] => {
    const mode = disks.find((disk) => disk.device === device)?.mode ?? config.protection.mode ?? 'enforce';
    if (!root || mode === 'enforce') return [];
    const tops = snapshot.rootFolders.flatMap(({ backing }) => (backing.disks.includes(device) ? backing.top : []));
    const caps = plan.pods.flatMap((pod) => pod.caps.find((cap) => tops.includes(cap.device))?.rate ?? []);
    const total = caps.reduce(addIo, NO_IO);
    if (caps.length < 2 || ioFraction(total, capacity) <= 1) return [];
    const has = `${source === 'estimate' ? 'an estimated ' : ''}${ioText(capacity)}`;
    const finding: Symptom['finding'] = {
      severity: 'warning',
      code: 'caps-exceed-disk',
      cause: `the caps of ${caps.length} pods add up to ${ioText(total)}, and the root disk ${name} has ${has} and is not protected, so together they can starve the node's own services`,
      remedy: 'set protection.mode to enforce for this disk, or lower rootDisk.default',
      device,
    };
    return [{ key: `${finding.code} ${device}`, finding }];
  });
}

const isReported = ({ finding, firstSeenMs, lastSeenMs }: HeldFinding): boolean =>
  lastSeenMs - firstSeenMs >= PATIENCE_MS[finding.code];

/** The findings being followed, after one more look at the node. */
export function advanceFindings(
  held: readonly HeldFinding[],
  status: NodeStatus,
  disks: readonly DiskProtection[],
): HeldFinding[] {
  const { nowMs } = status.snapshot;
  const symptoms = [
    ...disks.flatMap((disk) => [
      ...contentionSymptoms(status, disk),
      ...disk.parties.flatMap((party) => promiseSymptoms(status, disk, party)),
    ]),
    ...capSymptoms(status, disks),
  ];
  const current = symptoms.map((seen): HeldFinding => {
    const earlier = held.find(({ key }) => key === seen.key);
    return earlier && isReported(earlier) && Math.abs(nowMs - earlier.wordedMs) < REWORD_MS
      ? { ...earlier, lastSeenMs: Math.max(nowMs, earlier.lastSeenMs) }
      : { ...seen, firstSeenMs: earlier?.firstSeenMs ?? nowMs, lastSeenMs: nowMs, wordedMs: nowMs };
  });
  // Where the contention goes on with another response, such as after enforcement is turned on, the old one is past.
  const isReplaced = ({ finding: { code, device }, key }: HeldFinding): boolean =>
    symptoms.some((seen) => seen.key === key) ||
    code === 'caps-exceed-disk' ||
    (['unprotected', 'slow-disk'].includes(code) && disks.some((disk) => disk.device === device && disk.contention));
  const lingering = held.filter(
    (old) => isReported(old) && Math.abs(nowMs - old.lastSeenMs) <= LINGER_MS && !isReplaced(old),
  );
  return [...current, ...lingering];
}

export const reportedFindings = (held: readonly HeldFinding[]): Finding[] =>
  held.filter(isReported).map(({ finding }) => finding);
