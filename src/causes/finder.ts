import { DISK_ITSELF, NODE_PARTY, UNIT_PREFIX, type DiskProtection } from '../control/model.js';
import type { Host } from '../host/fs.js';
import type { MonotonicClock } from '../measure/sample.js';
import type { Planning } from '../plan/parties.js';
import { judge } from './judge.js';
import { LogWatch } from './log-watch.js';
import { causeBehind, detailOf, type Cause, type FoundCause } from './model.js';
import { REMEDIES, unitRemedy } from './remedies.js';
import { blamesPodsOnly, evidenceOn, takeSurvey, type Survey } from './survey.js';
import { ioText, msText, totalRate } from './text.js';

/** Passes come in bursts, and a shorter window says little. */
const MIN_GAP_MS = 1500;
/** Long enough to hold some of a buffered writer's IO, which comes every five seconds. */
const WINDOW_MS = 11_000;
/** A cause outlasts its evidence by this much, unless one that is as telling takes its place. */
const HOLD_MS = 10_000;
/** For this long after a party first delays someone, it is looked at sooner than passes come. */
const EAGER_MS = 7000;
const MAX_HOGS = 8;

interface Held extends FoundCause {
  firstSeenMs: number;
  judgedMs: number;
  seenMs: number;
}

/** All that can be said from the governor's report alone. */
function firstGuess(party: string, disk: DiskProtection, { inventory }: Planning): Cause {
  const { name, latencyMs, contention, parties } = disk;
  if (party === DISK_ITSELF) {
    const evidence = `requests on ${name} took ${msText(latencyMs ?? contention?.latencyBeforeMs ?? 0)}`;
    return { kind: 'disk', who: [name], evidence, remedy: REMEDIES.disk };
  }
  const usage = parties.find(({ id }) => id === party)?.usage;
  const did = usage ? `did ${ioText(totalRate(usage))} on ${name}` : `did IO that delayed requests on ${name}`;
  if (party === NODE_PARTY)
    return { kind: 'unit', who: [party], evidence: `the node's own services ${did}`, remedy: REMEDIES.node };
  if (party.startsWith(UNIT_PREFIX)) {
    const unit = party.slice(UNIT_PREFIX.length);
    return { kind: 'unit', who: [unit], evidence: `${unit} ${did}`, remedy: unitRemedy({ name: unit, party }) };
  }
  const pod = inventory.pods.find(({ uid }) => uid === party)?.name ?? party;
  return { kind: 'pod', who: [pod], evidence: `${pod} ${did}`, remedy: REMEDIES.pod };
}

/** Finds out why the victims of each disk wait. While nobody does, it reads nothing. */
export class CauseFinder {
  private surveys: Survey[] = [];
  private held: Held[] = [];
  private readonly logs: LogWatch;

  constructor(
    private readonly host: Host,
    private readonly clock: MonotonicClock,
  ) {
    this.logs = new LogWatch(host);
  }

  /** How soon another look would help. Undefined when the next pass is soon enough. */
  get nextLookMs(): number | undefined {
    const isOpen = (cause: Held): boolean =>
      this.clock() - cause.firstSeenMs < EAGER_MS && (cause.isGuess || cause.kind === 'unit' || cause.kind === 'disk');
    return this.held.some(isOpen) ? MIN_GAP_MS + 500 : undefined;
  }

  look(planning: Planning, disks: readonly DiskProtection[]): FoundCause[] {
    const nowMs = this.clock();
    const troubled = disks.filter(({ contention }) => contention);
    this.surveys = this.surveys.filter(({ sample }) => nowMs - sample.atMs <= WINDOW_MS);
    this.held = this.held.filter(({ seenMs }) => nowMs - seenMs <= HOLD_MS);
    if (troubled.length === 0) return [];
    if (nowMs - (this.surveys.at(-1)?.sample.atMs ?? -Infinity) >= MIN_GAP_MS) this.survey(planning, troubled);

    const sources = { fs: this.host, planning, surveys: this.surveys, logs: this.logs };
    const current = troubled.flatMap((disk) => {
      const evidence = evidenceOn(disk, sources);
      const hogs = disk.contention?.hogs.slice(0, MAX_HOGS) ?? [];
      return (hogs.length > 0 ? hogs : [DISK_ITSELF]).map((party) =>
        this.settle(disk, party, evidence && judge(party, evidence), planning),
      );
    });
    this.held = [...current, ...this.held.filter(({ device, party }) => !causeBehind(current, device, party))];
    return current.map(({ firstSeenMs, judgedMs, seenMs, ...cause }) => cause);
  }

  private survey(planning: Planning, troubled: readonly DiskProtection[]): void {
    const survey = takeSurvey(this.host, planning, troubled, { previous: this.surveys.at(-1), clock: this.clock });
    this.surveys.push(survey);
    // Only CRI-O writes a pod's log from that pod's cgroup.
    const isCrio = planning.inventory.pods.some(({ pod }) =>
      pod?.status?.containerStatuses?.[0]?.containerID?.startsWith('cri-o:'),
    );
    if (troubled.some((disk) => disk.contention?.hogs.length && (isCrio || !blamesPodsOnly(disk))))
      this.logs.refresh(new Set(survey.members.flatMap(({ podUid }) => podUid ?? [])));
  }

  private settle(disk: DiskProtection, party: string, judged: Cause | undefined, planning: Planning): Held {
    const [nowMs, { device }] = [this.clock(), disk];
    const earlier = this.held.find((each) => each.device === device && each.party === party);
    const gain = judged && earlier ? detailOf(judged) - detailOf(earlier) : 0;
    // A contention outlasts its cause by some seconds, in which any trickle is most of the IO.
    const isLive = earlier?.isGuess || disk.parties.some(({ suffering }) => suffering);
    const isOutdone = judged && (gain > 0 || (isLive && (gain === 0 || nowMs - (earlier?.judgedMs ?? 0) > HOLD_MS)));
    const firstSeenMs = earlier?.firstSeenMs ?? nowMs;
    const isGuess = !judged && nowMs - firstSeenMs < EAGER_MS && earlier?.isGuess !== false;
    if (earlier && !isOutdone) return { ...earlier, isGuess, seenMs: nowMs };
    const cause = judged ?? firstGuess(party, disk, planning);
    return { ...cause, device, party, isGuess, firstSeenMs, judgedMs: nowMs, seenMs: nowMs };
  }
}
