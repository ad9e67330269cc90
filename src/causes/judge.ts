import { percent } from '../base/format.js';
import { DISK_ITSELF, NODE_PARTY } from '../control/model.js';
import { ioFraction, type IoRate } from '../lib/disk/io.js';
import { formatBytes, MIB } from '../lib/quantity.js';
import { deliveredIo, type IoUsage } from '../lib/disk/usage.js';
import { NO_USAGE } from '../measure/window.js';
import type { DiskEvidence, Suspect } from './evidence.js';
import type { Cause } from './model.js';
import { arrayRemedy, REMEDIES, thrashRemedy, unitRemedy } from './remedies.js';
import { arrayText, ioText, msText, partiesText, speedText, totalRate } from './text.js';

/*
 * The governor says who fills a disk, and this says why. To be there is not enough: a cause must account for a large
 * part of the IO of the party that fills the disk, so a check that crawls, or a chatty log beside a backup, is not named.
 */

/** The part of some IO that a cause must account for. */
const LARGE_PART = 0.4;
/** A lower bar for a party that the governor has already found to fill the disk, among others that do too. */
const NOTICEABLE_PART = 0.1;
/** Discards count when they are in flight for this part of the time, and are more than the trickle of a mount option. */
const DISCARD_DEPTH = 0.3;
const DISCARD_TRICKLE: IoRate = { iops: 10, throughputBytes: 16 * MIB };
/** Dirty pages are a backlog when they are this many, and would take their writer this long to flush. */
export const BACKLOG = { bytes: 8 * MIB, seconds: 1 };
/** The services that unpack images and write logs, in the distributions' names for them. */
const RUNTIME = /containerd|crio|docker|k3s|k0s|rke2|snapshotter|podruntime:runtime/;

type Rule = (suspect: Suspect, disk: DiskEvidence) => Cause | undefined;

const loadOf = (usage: IoUsage): number => deliveredIo(usage).iops;
const bytesOf = (usage: IoUsage): number => totalRate(usage).throughputBytes;
const writtenBytes = ({ write }: IoUsage): number => write.throughputBytes;
const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** The heaviest, and those that weigh at least half as much. */
function heaviest<T>(all: readonly T[], weigh: (each: T) => number): T[] {
  const most = Math.max(0, ...all.map(weigh));
  return all.filter((each) => most > 0 && weigh(each) >= most / 2).sort((a, b) => weigh(b) - weigh(a));
}

function didText({ name, usage }: Suspect, disk: DiskEvidence): string {
  const part = Math.min(1, loadOf(usage) / loadOf(disk.usage));
  return `${name} did ${ioText(totalRate(usage))}${part > 0 ? `, ${percent(part)} of the IO on ${disk.name}` : ''}`;
}

function discards(senders: readonly Suspect[], disk: DiskEvidence, leastPart: number): Cause | undefined {
  const { discards: all, discardDepth, queueDepth, name } = disk;
  if (discardDepth < Math.max(DISCARD_DEPTH, leastPart * queueDepth) || ioFraction(all, DISCARD_TRICKLE) < 1) return;
  const partOf = (sender: Suspect): number => ioFraction(sender.discards, all) || 0;
  const counted = heaviest(senders, partOf).filter((sender) => partOf(sender) >= NOTICEABLE_PART);
  const named = counted.length > 0 ? counted : senders.filter(({ waitsUnseen }) => waitsUnseen);
  const each = msText((1000 * discardDepth) / all.iops);
  return {
    kind: 'discards',
    who: named.length > 0 ? named.map((sender) => sender.name) : [NODE_PARTY],
    evidence: `${name} took discards of ${speedText(all.throughputBytes)}, ${Number(all.iops.toPrecision(2))} a second at ${each} each`,
    remedy:
      named.length === 0 ? REMEDIES.mountDiscards : named[0]?.isPod ? REMEDIES.podDiscards : REMEDIES.unitDiscards,
  };
}

/** Such as an array's, a journal's or swap's. */
const unownedBytes = ({ usage, suspects }: DiskEvidence): number =>
  bytesOf(usage) - sum(suspects.map((suspect) => bytesOf(suspect.usage)));

function arraySync(disk: DiskEvidence): Cause | undefined {
  const busy = disk.arrays.filter(
    ({ bytesPerSecond = unownedBytes(disk) }) =>
      bytesPerSecond > 0 && bytesPerSecond >= LARGE_PART * bytesOf(disk.usage),
  );
  const [first] = busy;
  if (!first) return undefined;
  const evidence = busy.map(arrayText).join('; ');
  return { kind: 'array-sync', who: busy.map(({ name }) => name), evidence, remedy: arrayRemedy(first) };
}

const sharedCeiling: Rule = ({ name, usage, elsewhere }, disk) => {
  const loadOn = (other: string): number => loadOf(elsewhere[other] ?? NO_USAGE);
  const [other] = heaviest(disk.sharesCeilingWith, loadOn);
  if (other === undefined || loadOn(other) <= loadOf(usage)) return undefined;
  const rate = ioText(totalRate(elsewhere[other] ?? NO_USAGE));
  const evidence = `${name} did ${rate} on ${other}, which shares a ceiling with ${disk.name}`;
  return { kind: 'shared-ceiling', who: [name], evidence, remedy: REMEDIES.sharedCeiling };
};

const memoryThrash: Rule = (suspect) => {
  const { name, usage, pageCache } = suspect;
  const { refaultedBytesPerSecond: refaulted = 0, reclaimedBytesPerSecond: reclaimed = 0 } = pageCache ?? {};
  // Pages that were evicted last week refault too. Only one that is losing pages now is short of memory.
  const isThrashing = refaulted >= LARGE_PART * bytesOf(usage) && reclaimed >= LARGE_PART * refaulted;
  if (!pageCache || refaulted === 0 || !isThrashing || usage.read.throughputBytes < LARGE_PART * bytesOf(usage)) return;
  const limit = Number.isFinite(pageCache.limitBytes) ? ` of ${formatBytes(pageCache.limitBytes)}` : '';
  const why = pageCache.metLimit ? `at its memory limit${limit}` : 'while the node is short of memory';
  const evidence = `${name} read ${speedText(refaulted)} again that had been evicted, ${why}`;
  return { kind: 'memory-thrash', who: [name], evidence, remedy: thrashRemedy(suspect) };
};

/** The runtime writes the logs, from its own cgroup or, as CRI-O does, from the pod's. */
const logFlood: Rule = (writer, { suspects }) => {
  if (!writer.isPod && !RUNTIME.test(writer.name)) return undefined;
  const logged = ({ logBytesPerSecond = 0 }: Suspect): number => logBytesPerSecond;
  const loggers = heaviest(writer.isPod ? [writer] : suspects, logged);
  const growth = sum(loggers.map(logged));
  const missOf = (usage: IoUsage): number => Math.abs(writtenBytes(usage) - growth);
  const areLogsElsewhere = Object.values(writer.elsewhere).some(
    (usage) => writtenBytes(usage) >= LARGE_PART * growth && missOf(usage) < missOf(writer.usage),
  );
  const isWriting = writtenBytes(writer.usage) >= LARGE_PART * bytesOf(writer.usage);
  if (growth === 0 || growth < LARGE_PART * bytesOf(writer.usage) || !isWriting || areLogsElsewhere) return undefined;
  const who = loggers.map(({ name }) => name);
  const written = writer.isPod ? '' : `, and ${writer.name} wrote ${speedText(writtenBytes(writer.usage))}`;
  const evidence = `the log of ${partiesText(who)} grew by ${speedText(growth)}${written}`;
  return { kind: 'log-flood', who, evidence, remedy: REMEDIES.logFlood };
};

const imagePull: Rule = ({ name, isPod, usage }, { pulling, logs, suspects }) => {
  const isUnpacking = !isPod && RUNTIME.test(name) && writtenBytes(usage) >= LARGE_PART * bytesOf(usage);
  // A flood of logs keeps pods waiting too, so it has to be ruled out first.
  const logged = sum(suspects.map(({ logBytesPerSecond = 0 }) => logBytesPerSecond));
  const areLogsQuiet = logs === 'measured' && logged < NOTICEABLE_PART * writtenBytes(usage);
  if (!isUnpacking || !(areLogsQuiet || (logs !== 'pending' && pulling.length > 0))) return undefined;
  const images = partiesText([...new Set(pulling.flatMap((each) => each.images))]);
  const what = images
    ? `while pods waited for ${images}`
    : 'that were not logs, as for an import or a pull ahead of time';
  return {
    kind: 'image-pull',
    who: pulling.map(({ pod }) => pod),
    evidence: `${name} wrote ${speedText(writtenBytes(usage))} ${what}`,
    remedy: REMEDIES.imagePull(name),
  };
};

/** The kernel counts dirty pages over all disks, so they are put down to the one that gets most of the writes. */
function backlogBytes({ usage, elsewhere, pageCache }: Suspect): number | undefined {
  const [written, dirtyBytes] = [writtenBytes(usage), pageCache?.dirtyBytes ?? 0];
  const isHere = written >= LARGE_PART * bytesOf(usage) && written > sum(Object.values(elsewhere).map(writtenBytes));
  return isHere && dirtyBytes >= Math.max(BACKLOG.bytes, BACKLOG.seconds * written) ? dirtyBytes : undefined;
}

const dirtyBacklog: Rule = (suspect) => {
  const { name, isPod, usage } = suspect;
  const bytes = isPod ? backlogBytes(suspect) : undefined;
  if (bytes === undefined) return undefined;
  const evidence = `${name} had ${formatBytes(bytes)} of dirty pages, which went out at ${speedText(writtenBytes(usage))}`;
  return { kind: 'dirty-backlog', who: [name], evidence, remedy: REMEDIES.dirtyBacklog };
};

/** The most telling first. */
const RULES = [sharedCeiling, logFlood, imagePull, memoryThrash, dirtyBacklog];

function causeIn(suspect: Suspect, disk: DiskEvidence, alike: readonly Suspect[] = [suspect]): Cause {
  const found = RULES.reduce<Cause | undefined>((cause, rule) => cause ?? rule(suspect, disk), undefined);
  if (found) return found;
  const who = alike.filter(({ isPod }) => isPod === suspect.isPod).map(({ name }) => name);
  const backlog = backlogBytes(suspect);
  const evidence = didText(suspect, disk) + (backlog ? `, with ${formatBytes(backlog)} of dirty pages behind it` : '');
  if (!suspect.isPod) return { kind: 'unit', who, evidence, remedy: unitRemedy(suspect) };
  return { kind: 'pod', who, evidence, remedy: suspect.party === NODE_PARTY ? REMEDIES.exemptPod : REMEDIES.pod };
}

/** A cgroup counts its writes when it hands them over, so a flush that began before we looked shows as nobody's. */
function earlierFlush(disk: DiskEvidence): Cause | undefined {
  const throughputBytes = writtenBytes(disk.usage) - sum(disk.suspects.map(({ usage }) => writtenBytes(usage)));
  const [writer] = heaviest(disk.suspects, ({ pageCache }) => pageCache?.dirtyBytes ?? 0);
  const isFlushing = throughputBytes >= Math.max(MIB, LARGE_PART * bytesOf(disk.usage));
  const usage = { ...NO_USAGE, write: { ...disk.usage.write, throughputBytes } };
  return writer && isFlushing ? dirtyBacklog({ ...writer, usage }, disk) : undefined;
}

function diskItself(disk: DiskEvidence): Cause {
  const { name, usage, latencyMs, unloadedLatencyMs, capacity, isCapacityLearned } = disk;
  const times = latencyMs && unloadedLatencyMs && Math.round(latencyMs / unloadedLatencyMs);
  const usual = times && times > 1 ? `, ${times} times its usual ${msText(unloadedLatencyMs)}` : '';
  const gave =
    latencyMs === undefined ? 'finished no request' : `gave ${ioText(totalRate(usage))} at ${msText(latencyMs)}`;
  const before = isCapacityLearned ? `; it has given ${ioText(capacity)} before` : '';
  return { kind: 'disk', who: [name], evidence: `${name} ${gave}${usual}${before}`, remedy: REMEDIES.disk };
}

/** Nobody's reads and writes explain the wait, as far as the governor can see. */
function judgeDisk(disk: DiskEvidence): Cause {
  const others = disk.suspects.filter(({ party }) => !disk.victims.includes(party));
  const neighbours = others.flatMap((suspect) => {
    const load = sum(disk.sharesCeilingWith.map((name) => loadOf(suspect.elsewhere[name] ?? NO_USAGE)));
    return load > Math.max(loadOf(disk.usage), NOTICEABLE_PART * disk.capacity.iops) ? [{ suspect, load }] : [];
  });
  const [neighbour] = heaviest(neighbours, ({ load }) => load);
  // On a disk that has fallen to a crawl, a trickle is most of the IO, and is still not the cause.
  // A party that fills the disk waits too, and is the cause if it is not the only one that does.
  const busy = disk.victims.length > 1 ? disk.suspects : others;
  const [filler] = heaviest(busy, ({ usage }) => loadOf(usage)).filter(
    ({ usage }) =>
      loadOf(usage) >= LARGE_PART * loadOf(disk.usage) && ioFraction(totalRate(usage), disk.capacity) >= 0.7,
  );
  return (
    discards(disk.suspects, disk, NOTICEABLE_PART) ??
    arraySync(disk) ??
    (neighbour && sharedCeiling(neighbour.suspect, disk)) ??
    (filler ? causeIn(filler, disk) : (earlierFlush(disk) ?? diskItself(disk)))
  );
}

/** Why `party`, a hog or `DISK_ITSELF`, delays others. Undefined when the evidence does not show it at work. */
export function judge(party: string, disk: DiskEvidence): Cause | undefined {
  if (party === DISK_ITSELF) return judgeDisk(disk);
  const isNode = party === NODE_PARTY;
  const members = disk.suspects.filter((suspect) => suspect.party === party);
  const loadUnderCeiling = ({ usage, elsewhere }: Suspect): number =>
    loadOf(usage) + sum(disk.sharesCeilingWith.map((name) => loadOf(elsewhere[name] ?? NO_USAGE)));
  const busiest = heaviest(members, loadUnderCeiling).filter(
    (suspect) => !isNode || loadUnderCeiling(suspect) >= NOTICEABLE_PART * loadOf(disk.usage),
  );
  const [first] = busiest;
  const trimming = discards(disk.suspects, disk, first ? LARGE_PART : NOTICEABLE_PART);
  const isOwn = trimming?.who.some((name) => name === party || members.some((member) => member.name === name));
  if (isOwn) return trimming;
  // md's speed is a mean that lags, and it yields to others, so beside a busy service the IO must show too.
  const mayBeArray = isNode && unownedBytes(disk) >= LARGE_PART * bytesOf(disk.usage);
  return (mayBeArray ? arraySync(disk) : undefined) ?? (first && causeIn(first, disk, busiest));
}
