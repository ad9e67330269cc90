import { detailOf } from '../../causes/model.js';
import { NODE_PARTY } from '../../control/model.js';
import type { EpisodeRecord, History, OwnWaitRecord } from '../../state/history.js';
import { causeOf } from '../episode-text.js';
import type { Episode, OwnWait, PublishedHistory } from '../node-io.js';
import type { OwnWaitSighting, Sightings } from './sightings.js';

const KEEP_MS = 24 * 3_600_000;
const MAX_ENTRIES = 100;
const RECORD_LIMITS: NameLimits = { victims: 64, hogs: 16 };

/** An episode ends after this long without contention, and resumes if the same hog is back within `REJOIN_MS`. */
const EPISODE_GAP_MS = 10_000;
const REJOIN_MS = 60_000;
/** A pod that meets its limit now and then would otherwise fill the history, and keep the API server busy. */
const OWN_WAIT_GAP_MS = 300_000;
/** The controller reports a mean over a few seconds, which at first still holds the time before it acted. */
const SETTLE_MS = 5000;
/** A cause takes a few seconds to find, and until then the episode has a vaguer one. */
const INQUIRY_MS = 15_000;

export interface NameLimits {
  victims: number;
  hogs: number;
}

type Period = Pick<EpisodeRecord, 'startedAt' | 'lastSeenAt' | 'endedAt'>;

/** The wall clock may be set back. */
const quietMs = ({ lastSeenAt }: Period, nowMs: number): number => Math.abs(nowMs - Date.parse(lastSeenAt));
const union = (first: string[], second: string[]): string[] => [...new Set([...first, ...second])];

/** Cuts each list of names, and counts what it cut. */
function withFewerNames<T extends Episode>(episode: T, limits: NameLimits): T {
  const more = (names: string[], most: number, already = 0): number | undefined =>
    already + Math.max(0, names.length - most) || undefined;
  return {
    ...episode,
    victims: episode.victims.slice(0, limits.victims),
    moreVictims: more(episode.victims, limits.victims, episode.moreVictims),
    claims: episode.claims.slice(0, limits.victims),
    moreClaims: more(episode.claims, limits.victims, episode.moreClaims),
    hogs: episode.hogs.slice(0, limits.hogs),
    moreHogs: more(episode.hogs, limits.hogs, episode.moreHogs),
    cause: episode.cause && { ...episode.cause, who: episode.cause.who.slice(0, limits.hogs) },
  };
}

const isYoung = ({ startedAt, endedAt }: Period, { lastSeenAt }: Period): boolean =>
  !endedAt && Math.abs(Date.parse(lastSeenAt) - Date.parse(startedAt)) <= INQUIRY_MS;
const detailGain = (episode: EpisodeRecord, seen: EpisodeRecord): number =>
  detailOf(causeOf(seen)) - detailOf(causeOf(episode));

/** A hog may be in trouble for one reason after another. That a pod is merely busy is no other reason. */
function hasSameCause(episode: EpisodeRecord, seen: EpisodeRecord): boolean {
  const [hog = NODE_PARTY] = seen.hogs;
  const [before, now] = [causeOf(episode), causeOf(seen)];
  if (hog !== NODE_PARTY) return detailOf(now) <= 1 || now.kind === before.kind || isYoung(episode, seen);
  const isSame =
    now.kind === before.kind && (now.kind === 'image-pull' || now.who.some((name) => before.who.includes(name)));
  return isSame || (isYoung(episode, seen) && detailGain(episode, seen) > 0);
}

export function continues(episode: EpisodeRecord, seen: EpisodeRecord): boolean {
  const [hog] = seen.hogs;
  return (
    episode.disk === seen.disk &&
    (hog === undefined
      ? episode.hogs.length === 0
      : episode.response === seen.response && episode.hogs.includes(hog)) &&
    hasSameCause(episode, seen) &&
    quietMs(episode, Date.parse(seen.lastSeenAt)) <= REJOIN_MS
  );
}

function meanLatency(episode: EpisodeRecord, seen: EpisodeRecord, nowMs: number): Partial<EpisodeRecord> {
  const seconds = Math.min(quietMs(episode, nowMs), EPISODE_GAP_MS) / 1000;
  const settled = nowMs - Date.parse(episode.startedAt) >= SETTLE_MS;
  if (!settled || seconds === 0 || seen.latencyAfterMs === undefined) return {};
  const measuredSeconds = episode.measuredSeconds + seconds;
  const sum = (episode.latencyAfterMs ?? 0) * episode.measuredSeconds + seen.latencyAfterMs * seconds;
  return { measuredSeconds, latencyAfterMs: sum / measuredSeconds };
}

function extended(episode: EpisodeRecord, seen: EpisodeRecord, nowMs: number): EpisodeRecord {
  const heavier = seen.hogFraction > episode.hogFraction;
  const hogs = heavier ? union(seen.hogs, episode.hogs) : union(episode.hogs, seen.hogs);
  const named = withFewerNames(
    { ...seen, hogs, victims: union(episode.victims, seen.victims), claims: union(episode.claims, seen.claims) },
    RECORD_LIMITS,
  );
  // The names that were cut are not kept, so the largest count is the one that is known to be true.
  const most = (key: 'moreVictims' | 'moreClaims' | 'moreHogs'): number | undefined =>
    Math.max(episode[key] ?? 0, named[key] ?? 0) || undefined;
  // The evidence is that of the onset. Later it would show the hog under its brake, or its last seconds.
  const gain = detailGain(episode, seen);
  const isBetterKnown = gain > 0 || (gain === 0 && (causeOf(seen).kind === 'pod' ? heavier : isYoung(episode, seen)));
  return {
    ...episode,
    ...(isBetterKnown && { cause: named.cause, response: seen.response }),
    ...meanLatency(episode, seen, nowMs),
    ...(heavier && { hogRate: seen.hogRate, hogFraction: seen.hogFraction }),
    victims: named.victims,
    claims: named.claims,
    hogs: named.hogs,
    moreVictims: most('moreVictims'),
    moreClaims: most('moreClaims'),
    moreHogs: most('moreHogs'),
    heldTo: seen.hogs[0] === hogs[0] ? (seen.heldTo ?? episode.heldTo) : episode.heldTo,
    latencyUnloadedMs: seen.latencyUnloadedMs ?? episode.latencyUnloadedMs,
    lastSeenAt: seen.lastSeenAt,
    endedAt: undefined,
  };
}

function withContention(episodes: EpisodeRecord[], seen: EpisodeRecord, nowMs: number): EpisodeRecord[] {
  // More than one goes on when an episode that was taken for a new one turns out to resume an earlier one.
  const resumed = episodes.filter((episode) => continues(episode, seen));
  const earlier = resumed.find((episode) => !isYoung(episode, seen)) ?? resumed.at(-1);
  if (!earlier) return [withFewerNames({ ...seen, latencyAfterMs: undefined }, RECORD_LIMITS), ...episodes];
  const isAbsorbed = (episode: EpisodeRecord): boolean =>
    episode !== earlier && resumed.includes(episode) && isYoung(episode, seen) && detailGain(episode, seen) > 0;
  return episodes
    .filter((episode) => !isAbsorbed(episode))
    .map((episode) => (episode === earlier ? extended(episode, seen, nowMs) : episode));
}

function withOwnWait(waits: OwnWaitRecord[], seen: OwnWaitSighting, nowMs: number): OwnWaitRecord[] {
  const now = new Date(nowMs).toISOString();
  const open = waits.find(
    ({ pod, disk, cause, endedAt }) => !endedAt && pod === seen.pod && disk === seen.disk && cause === seen.cause,
  );
  return open
    ? waits.map((wait) => (wait === open ? { ...wait, lastSeenAt: now } : wait))
    : [{ ...seen, startedAt: now, lastSeenAt: now }, ...waits];
}

/** Ends what has gone quiet, and drops what is older than a day. The same array comes back if neither applies. */
function aged<T extends Period>(periods: T[], gapMs: number, nowMs: number): T[] {
  const isOver = (period: T): boolean => !period.endedAt && quietMs(period, nowMs) > gapMs;
  const isOld = (period: T): boolean => quietMs(period, nowMs) > KEEP_MS;
  if (!periods.some((period) => isOver(period) || isOld(period))) return periods;
  return periods
    .filter((period) => !isOld(period))
    .map((period) => (isOver(period) ? { ...period, endedAt: period.lastSeenAt } : period));
}

/** The `most` entries that matter most, in their order: those that still last, then the newest. */
function keep<T extends Period>(periods: T[], most: number): { kept: T[]; dropped: T[] } {
  if (periods.length <= most) return { kept: periods, dropped: [] };
  const ranked = [...periods.filter(({ endedAt }) => !endedAt), ...periods.filter(({ endedAt }) => endedAt)];
  const dropped = ranked.slice(most);
  return { kept: periods.filter((period) => !dropped.includes(period)), dropped };
}

function bounded(history: History, mostEpisodes: number, mostWaits: number): History {
  const [episodes, ownWaits] = [keep(history.episodes, mostEpisodes), keep(history.ownWaits, mostWaits)];
  const lost = [...episodes.dropped, ...ownWaits.dropped].map(({ lastSeenAt }) => lastSeenAt);
  const omittedUntil = [...lost, history.omittedUntil ?? ''].sort().at(-1) || undefined;
  return { episodes: episodes.kept, ownWaits: ownWaits.kept, omittedUntil };
}

/** The history after one more look at the node. It is the same object when nothing changed. */
export function advanceHistory(history: History, seen: Sightings, nowMs: number): History {
  let episodes = history.episodes;
  for (const contention of seen.contentions) episodes = withContention(episodes, contention, nowMs);
  episodes = aged(episodes, EPISODE_GAP_MS, nowMs);
  let ownWaits = aged(history.ownWaits, OWN_WAIT_GAP_MS, nowMs);
  for (const wait of seen.ownWaits) ownWaits = withOwnWait(ownWaits, wait, nowMs);
  if (episodes === history.episodes && ownWaits === history.ownWaits) return history;
  return bounded({ ...history, episodes, ownWaits }, MAX_ENTRIES, MAX_ENTRIES);
}

export interface HistoryLimits extends NameLimits {
  episodes: number;
  ownWaits: number;
}

const WHOLE: HistoryLimits = { ...RECORD_LIMITS, episodes: MAX_ENTRIES, ownWaits: MAX_ENTRIES };

/** The history as others see it, without the fields that only serve to advance it. */
export function publishHistory(history: History, limits: HistoryLimits = WHOLE): PublishedHistory {
  const { episodes, ownWaits, omittedUntil } = bounded(history, limits.episodes, limits.ownWaits);
  const rounded = (ms: number): number => Number(ms.toPrecision(3));
  return {
    episodes: episodes.map(({ lastSeenAt, hogFraction, measuredSeconds, ...episode }): Episode => ({
      ...withFewerNames(episode, limits),
      latencyUnloadedMs: episode.latencyUnloadedMs && rounded(episode.latencyUnloadedMs),
      latencyBeforeMs: rounded(episode.latencyBeforeMs),
      latencyAfterMs: episode.latencyAfterMs && rounded(episode.latencyAfterMs),
    })),
    ownWaits: ownWaits.map(({ lastSeenAt, ...wait }): OwnWait => wait),
    omittedUntil,
  };
}
