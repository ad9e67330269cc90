import { causeBehind, type Cause } from '../../causes/model.js';
import { DISK_ITSELF, NODE_PARTY, UNIT_PREFIX, type Contention, type DiskProtection } from '../../control/model.js';
import { addIo, type IoRate } from '../../lib/disk/io.js';
import type { IoUsage } from '../../lib/disk/usage.js';
import { NO_USAGE } from '../../measure/window.js';
import { podLease } from '../../plan/leases.js';
import type { EpisodeRecord, OwnWaitRecord } from '../../state/history.js';
import { causeOf, episodeRemedy } from '../episode-text.js';
import type { CapTime, NodeStatus } from '../node-status.js';
import { ioMaxOutcomes } from './review.js';

/* What the controller sees at one moment, put in terms that outlive it: names instead of UIDs. */

/** A pod that takes this much of a congested disk, and delays nobody, waits in a queue of its own making. */
const OWN_QUEUE_FRACTION = 0.5;

export type OwnWaitSighting = Pick<OwnWaitRecord, 'pod' | 'disk' | 'cause'>;

export interface Sightings {
  /** Each as an episode that begins now. */
  contentions: EpisodeRecord[];
  ownWaits: OwnWaitSighting[];
}

export function partyName({ snapshot }: NodeStatus, id: string): string {
  if (id.startsWith(UNIT_PREFIX)) return id.slice(UNIT_PREFIX.length);
  return id === NODE_PARTY ? id : (snapshot.pods.find(({ uid }) => uid === id)?.name ?? id);
}

export const wholeRate = ({ iops, throughputBytes }: IoRate): IoRate => ({
  iops: Math.round(iops),
  throughputBytes: Math.round(throughputBytes),
});

export const totalRate = ({ read, write }: IoUsage): IoRate => wholeRate(addIo(read, write));

function limitInUse(limit: IoUsage, usage: IoUsage = NO_USAGE): EpisodeRecord['heldTo'] {
  const direction = usage.write.throughputBytes > usage.read.throughputBytes ? 'write' : 'read';
  const figures = Object.entries(wholeRate(limit[direction])).filter(([, value]) => Number.isFinite(value));
  return figures.length > 0 ? Object.fromEntries(figures) : undefined;
}

function responseTo(
  { response, hogs: [hog = DISK_ITSELF] }: Contention,
  { device, mode }: DiskProtection,
  status: NodeStatus,
): EpisodeRecord['response'] {
  if (response === 'slow-disk')
    return (causeBehind(status.causes ?? [], device, hog)?.kind ?? 'disk') === 'disk' ? response : 'no-lever';
  if (hog !== NODE_PARTY && podLease(status.snapshot.leases, hog)) return 'paused';
  if (response === 'would-hold') return mode === 'off' ? 'off' : 'observed';
  return ioMaxOutcomes(status, hog, device).some(({ problem }) => problem) ? 'no-lever' : response;
}

/** The remedy for a plain pod depends on what ioqos could do about it. */
function withCause(episode: EpisodeRecord, found: Cause | undefined): EpisodeRecord {
  const { kind, who, evidence, remedy } = found ?? causeOf(episode);
  const isPlainPod = kind === 'pod' && episode.hogs[0] === who[0];
  return { ...episode, cause: { kind, who, evidence, remedy: isPlainPod ? episodeRemedy(episode) : remedy } };
}

export function sightContention(status: NodeStatus, disk: DiskProtection, contention: Contention): EpisodeRecord {
  const now = new Date(status.snapshot.nowMs).toISOString();
  const hog = disk.parties.find(({ id }) => id === contention.hogs[0]);
  const brake = disk.brakes.find(({ podUid }) => podUid === contention.hogs[0]);
  const claims = status.snapshot.pods
    .filter(({ uid }) => contention.victims.includes(uid))
    .flatMap(({ volumes = [] }) => volumes)
    .filter(({ backing }) => backing?.disks.includes(disk.device))
    .map(({ claim: { metadata } }) => `${metadata.namespace}/${metadata.name}`);
  const episode: EpisodeRecord = {
    disk: disk.name,
    startedAt: now,
    lastSeenAt: now,
    victims: contention.victims.map((id) => partyName(status, id)),
    claims: [...new Set(claims)],
    hogs: contention.hogs.map((id) => partyName(status, id)),
    hogRate: hog && totalRate(hog.usage),
    hogFraction: hog?.usedFraction ?? 0,
    heldTo: brake && limitInUse(brake.limit, hog?.usage),
    latencyUnloadedMs: disk.learned.unloadedLatencyMs,
    latencyBeforeMs: contention.latencyBeforeMs,
    latencyAfterMs: disk.latencyMs,
    measuredSeconds: 0,
    response: responseTo(contention, disk, status),
  };
  return withCause(episode, causeBehind(status.causes ?? [], disk.device, contention.hogs[0] ?? DISK_ITSELF));
}

function atOwnLimit(status: NodeStatus, earlier: readonly CapTime[]): OwnWaitSighting[] {
  const capped = status.capTimes.filter(({ podUid, device, heldSeconds }) => {
    const before = heldSeconds > 0 ? earlier.find((old) => old.podUid === podUid && old.device === device) : undefined;
    return heldSeconds > (before?.heldSeconds ?? 0);
  });
  return [...capped, ...(status.atLimits ?? [])].map(({ podUid, device }) => ({
    pod: partyName(status, podUid),
    disk: status.snapshot.devices.find(({ number }) => number === device)?.name ?? device,
    cause: 'limit',
  }));
}

export function sight(status: NodeStatus, disks: readonly DiskProtection[], earlier: readonly CapTime[]): Sightings {
  const inOwnQueue = disks
    .filter(({ contention }) => !contention)
    .flatMap(({ name, parties }) =>
      parties
        .filter(({ id, usedFraction }) => id !== NODE_PARTY && usedFraction >= OWN_QUEUE_FRACTION)
        .map(({ id }): OwnWaitSighting => ({ pod: partyName(status, id), disk: name, cause: 'queue' })),
    );
  const atLimit = atOwnLimit(status, earlier);
  return {
    contentions: disks.flatMap((disk) => (disk.contention ? [sightContention(status, disk, disk.contention)] : [])),
    ownWaits: [...atLimit, ...inOwnQueue.filter(({ pod }) => !atLimit.some((wait) => wait.pod === pod))],
  };
}
