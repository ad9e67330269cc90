import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiClient } from '../cluster/client.js';
import { EventRecorder } from '../cluster/events.js';
import { NodeWatch } from '../cluster/node-watch.js';
import { DISKS_KEY } from '../cluster/trim.js';
import type { ReloadingConfig } from '../config/reload.js';
import { CGROUP_ROOT, type Host } from '../host/fs.js';
import type { Logger } from '../base/log.js';
import type { StateFolder } from '../state/folder.js';
import { AccountKeeper } from './account-keeper.js';
import { Announcer } from './announcer.js';
import { CgroupWatch } from './cgroup-watch.js';
import type { Finding } from '../base/findings.js';
import type { AgentHealth, NodeStatus } from '../status/node-status.js';
import { hostProblem } from '../plan/host-support.js';
import type { ObservedPod } from '../plan/inventory.js';
import { lostRecordProblem, Publisher, wantedAnnotations } from './publisher.js';
import { monotonicMs } from '../measure/sample.js';
import { OutcomeReporter } from './outcome-reporter.js';
import { ProtectionLoop } from './protection/loop.js';
import { planningOf } from './protection/planning.js';
import { Protector } from './protection/protector.js';
import { Reconciler, type PassInputs } from './reconciler.js';

const RESYNC_MS = 5000;
/** How often the busy pods are looked at, and how often a pass runs while inotify is not working. */
const TICK_MS = 1000;
/** Episodes, findings and the NodeIO object take this long to come to rest after something has happened. */
const UNREST_MS = 60_000;
/** How long a routine pass waits for the governor's probes. */
const PROBE_PATIENCE_MS = 2000;
/** Events come in bursts, and one pass serves a whole burst. */
const MIN_GAP_MS = 50;
/** How long a command waits for io.cost writes. `pause` gives up on the agent after two seconds. */
const COMMAND_PATIENCE_MS = 1200;
const ONCE_PATIENCE_MS = 15_000;

export interface AgentOptions {
  host: Host;
  state: StateFolder;
  client: ApiClient;
  config: ReloadingConfig;
  nodeName: string;
  agentPodUid: string | undefined;
  dryRun: boolean;
  log: Logger;
}

/** The loop. Events only wake it, and it runs every few seconds without them, so drift is repaired. */
export class Agent {
  report: NodeStatus | undefined;
  readonly cluster: NodeWatch;
  private readonly reconciler: Reconciler;
  private readonly events: EventRecorder;
  private readonly announcer: Announcer;
  private readonly publisher: Publisher;
  private readonly protector: Protector;
  private readonly protectionLoop: ProtectionLoop;
  private readonly outcomeReporter: OutcomeReporter;
  private readonly account: AccountKeeper;
  /** What the last pass found out about outcomes. A look shows it, and adds nothing to it. */
  private outcomes: ReturnType<OutcomeReporter['observe']> | undefined;
  private readonly cgroupWatch = new CgroupWatch(() => this.wake());
  private readonly totals = { passes: 0, failedPasses: 0, passSeconds: 0, kernelWrites: 0 };
  private lastPassEndedMs = -Infinity;
  private lastCheckedMs = -Infinity;
  private lastUnrestMs = performance.now();
  private publishing: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private pendingPass: NodeJS.Timeout | undefined;
  private running = false;
  private wasClean = false;

  constructor(private readonly options: AgentOptions) {
    const { host, state, client, nodeName, agentPodUid, dryRun, log } = options;
    this.reconciler = new Reconciler({
      host,
      state,
      agentPodUid,
      readOnly: dryRun,
      forceObserve: dryRun,
      onCostWritten: () => this.wake(),
    });
    this.events = new EventRecorder(client, { component: 'ioqos-agent', host: nodeName }, log);
    this.announcer = new Announcer(log, this.events);
    this.publisher = new Publisher(client, state);
    const wake = (): void => this.wake();
    this.outcomeReporter = new OutcomeReporter({ host, state, client, events: this.events, log, dryRun, wake });
    this.account = new AccountKeeper({ host, state, dryRun });
    this.protector = new Protector({ host, state, readOnly: dryRun, clock: monotonicMs });
    this.protectionLoop = new ProtectionLoop({
      protector: this.protector,
      reconciler: this.reconciler,
      log,
      onWrites: (count) => (this.totals.kernelWrites += count),
      onNews: () => this.wake(),
    });
    const onError = (resource: string, error: string): void =>
      log.warn({ resource, error }, 'a watch failed, and is retried');
    this.cluster = new NodeWatch(client, { nodeName, onChange: () => this.wake(), onError });
  }

  start(): void {
    this.running = true;
    // The first lists are usually a moment away, and they wake the loop themselves.
    this.timer = setTimeout(() => this.tick(), TICK_MS);
    this.protectionLoop.start();
  }

  /** Settings stay in the kernel, but for brakes, dirty bounds and pacing. Resolves once the API writes under way are done. */
  async stop(): Promise<void> {
    this.running = false;
    clearTimeout(this.timer);
    clearTimeout(this.pendingPass);
    this.cluster.stop();
    this.cgroupWatch.close();
    this.protectionLoop.stop();
    await this.releaseGoverned();
    await Promise.all([
      this.publishing,
      this.events.flush(),
      this.protector.stop(),
      this.outcomeReporter.stop(),
      this.account.stop(),
    ]);
  }

  /** Brakes and a learned io.cost model are right only while an agent moves them. */
  private async releaseGoverned(): Promise<void> {
    const { reconciler } = this;
    const wasPacing = [...reconciler.lessons.values()].some(({ pacing }) => pacing);
    this.protector.release();
    const { changes } = reconciler.setBrakes(this.protector.brakes());
    reconciler.endFloods();
    if (wasPacing || reconciler.applier.isWriting) await this.passAndFinishWrites(COMMAND_PATIENCE_MS);
    else if (changes.length > 0) reconciler.journal.save();
  }

  /** For `--once`: as many passes as it takes to finish one plan. */
  async runOnce(): Promise<NodeStatus | undefined> {
    await this.passAndFinishWrites(ONCE_PATIENCE_MS);
    if (!this.reconciler.knowsLoad && this.report?.outcomes.some(({ state }) => state === 'held')) {
      await sleep(TICK_MS);
      await this.passAndFinishWrites(ONCE_PATIENCE_MS);
    }
    return this.report;
  }

  /** The node as it is now, for a command. It causes a pass only if that command has stored a lease or a calibration. */
  async look(): Promise<NodeStatus | undefined> {
    const { reconciler, options } = this;
    try {
      if (reconciler.stateFolderChanged()) await this.passAndFinishWrites(COMMAND_PATIENCE_MS);
      else await this.finishWrites(COMMAND_PATIENCE_MS);
      const status = this.withOutcomes(this.withOwnStatus(reconciler.look(this.inputs())));
      return { ...status, currentHour: this.account.currentHour() };
    } catch (error) {
      options.log.error({ err: error }, 'could not look at the node, so a command gets the last status');
      return this.report;
    }
  }

  health(): AgentHealth {
    const { report, options } = this;
    return {
      ...this.totals,
      unready: this.unreadyReason(),
      configError: options.config.error,
      lastPassMs: report?.snapshot.nowMs,
      watches: this.cluster.health(),
      cgroupWatchWorks: this.cgroupWatch.error === undefined,
      apiRequests: Object.fromEntries(options.client.requestCounts),
      clean: this.isClean(),
    };
  }

  private isClean(): boolean {
    const { config, ownedLines, snapshot } = this.report ?? {};
    if (this.report?.findings.some(({ code }) => code === 'not-clean')) return false;
    return (
      config?.mode === 'off' &&
      ownedLines === 0 &&
      snapshot?.node !== undefined &&
      !(DISKS_KEY in (snapshot.node.metadata.annotations ?? {}))
    );
  }

  private unreadyReason(): string | undefined {
    const { report, options } = this;
    if (!report) return 'the first pass has not run yet';
    const blocking = ['pods-unknown', 'node-unknown', ...(options.config.file ? [] : ['config-rejected'])];
    const problem = hostProblem(report.snapshot) ?? report.findings.find(({ code }) => blocking.includes(code));
    return problem && `${problem.cause}; ${problem.remedy}`;
  }

  private wake(): void {
    this.lastUnrestMs = performance.now();
    if (!this.running || this.pendingPass) return;
    const { node, pods } = this.cluster.health();
    if (!this.report && !(node.synced && pods.synced)) return;
    this.pendingPass = setTimeout(
      () => this.pass(),
      Math.max(0, this.lastPassEndedMs + MIN_GAP_MS - performance.now()),
    );
  }

  private tick(): void {
    const canWait = performance.now() - this.lastPassEndedMs < RESYNC_MS + PROBE_PATIENCE_MS;
    if (canWait && this.protector.isProbing) this.schedule(TICK_MS / 2);
    else if (this.needsPass()) this.pass();
    else this.schedule();
  }

  private needsPass(): boolean {
    if (this.cgroupWatch.error !== undefined) return true;
    try {
      const nowMs = performance.now();
      if (nowMs - Math.max(this.lastPassEndedMs, this.lastCheckedMs) <= RESYNC_MS - TICK_MS / 2)
        return this.reconciler.tick();
      this.lastCheckedMs = nowMs;
      return !this.isAtRest();
    } catch {
      // The pass meets the same error, and reports it.
      return true;
    }
  }

  private isAtRest(): boolean {
    const { report } = this;
    const isTroubled = !this.protector.isCalm || this.ownFindings().length > 0 || this.reloadConfig();
    if (isTroubled) this.lastUnrestMs = performance.now();
    const isQuiet = performance.now() - this.lastUnrestMs >= UNREST_MS;
    return isQuiet && report !== undefined && this.reconciler.wouldRepeat(report, Date.now());
  }

  private reloadConfig(): boolean {
    const { config, log } = this.options;
    const hasChanged = config.refresh();
    if (hasChanged && config.error === undefined) log.info({ path: config.path }, 'reloaded the config');
    return hasChanged;
  }

  private schedule(delayMs?: number): void {
    clearTimeout(this.timer);
    const needsTicks = this.reconciler.sharedDevices.length > 0 || this.cgroupWatch.error !== undefined;
    if (this.running) this.timer = setTimeout(() => this.tick(), delayMs ?? (needsTicks ? TICK_MS : RESYNC_MS));
  }

  private async passAndFinishWrites(patienceMs: number): Promise<void> {
    this.reconciler.inventoryReader.forget();
    this.pass();
    await this.finishWrites(patienceMs);
  }

  /** Waits for the io.cost writes under way, and writes the weights that waited for them. */
  private async finishWrites(patienceMs: number): Promise<void> {
    const { applier } = this.reconciler;
    const untilMs = performance.now() + patienceMs;
    while (applier.isWriting && performance.now() < untilMs) {
      await Promise.race([applier.drain(), sleep(untilMs - performance.now(), undefined, { ref: false })]);
      this.pass();
    }
  }

  private pass(): void {
    clearTimeout(this.pendingPass);
    this.pendingPass = undefined;
    const startedMs = performance.now();
    try {
      this.act();
    } catch (error) {
      this.totals.failedPasses++;
      this.lastUnrestMs = performance.now();
      this.options.log.error({ err: error }, 'a pass failed; settings stay as they are');
    }
    this.lastPassEndedMs = performance.now();
    this.totals.passes++;
    this.totals.passSeconds += (this.lastPassEndedMs - startedMs) / 1000;
    this.schedule();
  }

  private inputs(): PassInputs {
    const { file: configFile, error: configError } = this.options.config;
    return { view: this.cluster.view(), configFile, configError, nowMs: Date.now() };
  }

  private withOwnStatus(status: NodeStatus): NodeStatus {
    const findings = [...status.findings, ...this.ownFindings(), ...this.protector.findings()];
    return { ...status, findings, protection: this.protector.report() };
  }

  private withOutcomes(status: NodeStatus): NodeStatus {
    const { findings = [], ...rest } = this.outcomes ?? {};
    const { account } = this;
    return {
      ...status,
      ...rest,
      findings: [...status.findings, ...findings, ...account.findings()],
      account: account.published,
    };
  }

  /** Plans with what protection has learned, and tells protection of that plan. */
  private passWithProtection(inputs: PassInputs): NodeStatus {
    const { reconciler, protector } = this;
    reconciler.lessons = protector.lessons();
    const status = reconciler.pass(inputs);
    protector.follow(planningOf(status));
    protector.takeCensus(reconciler.podSample);
    this.protectionLoop.follow();
    return status;
  }

  private act(): void {
    const { log } = this.options;
    this.reloadConfig();
    const inputs = this.inputs();
    const { view } = inputs;
    const status = this.withOwnStatus(this.passWithProtection(inputs));
    this.outcomes = this.outcomeReporter.observe(status, status.protection, this.reconciler.podSample);
    this.account.observe(this.withOutcomes(status), this.reconciler.podSample);
    const report = this.withOutcomes(status);
    this.report = report;
    this.totals.kernelWrites += report.changes.length;

    this.announcer.announce(report);
    if (this.isClean() && !this.wasClean) log.info('this node is clean: nothing that ioqos wrote is left');
    this.wasClean = this.isClean();
    if (this.running) {
      this.watchCgroups(report);
      this.outcomeReporter.publish(report, report.protection, this.wasClean);
    }
    const wanted = wantedAnnotations(report, this.publisher.damper);
    if (wanted && view.node)
      this.publishing ??= this.publisher.publish(view.node, wanted).finally(() => (this.publishing = undefined));
  }

  private watchCgroups({ snapshot, plan }: NodeStatus): void {
    const parents = snapshot.trees.flatMap(({ cgroup, slices }) => [cgroup, ...Object.values(slices)]);
    // A restarted container has a new cgroup, which does not inherit the priority.
    const prioritised = new Set(plan.intents.filter(({ kind }) => kind === 'priority').map(({ podUid }) => podUid));
    // A mount raises no event. The sandbox's cgroup follows it, in time for a limit to precede the first container.
    const awaitsMount = ({ volumes, unknownClaims }: ObservedPod): boolean =>
      unknownClaims.length > 0 || volumes.some(({ backing }) => !backing);
    const pods = snapshot.pods
      .filter((pod) => prioritised.has(pod.uid) || awaitsMount(pod))
      .map(({ cgroup }) => cgroup);
    this.cgroupWatch.follow(
      [...parents, ...pods].map((cgroup) => this.options.host.locate(CGROUP_ROOT + cgroup)),
      snapshot.nowMs,
    );
  }

  private ownFindings(): Finding[] {
    const findings: Finding[] = [];
    const warn = (code: Finding['code'], cause: string, remedy: string): number =>
      findings.push({ severity: 'warning', code, cause, remedy });
    const { synced, connected, errors } = this.cluster.health().pods;
    if (synced && !connected && errors > 0) {
      warn(
        'api-unreachable',
        'the pod watch is down, so new pods get no settings; known pods keep theirs',
        'check the connection to the API server',
      );
    }
    if (this.cgroupWatch.error !== undefined) {
      const cause = `cgroups cannot be watched (${this.cgroupWatch.error}), so they are polled every second`;
      warn('inotify-failed', cause, 'raise fs.inotify.max_user_watches and fs.inotify.max_user_instances');
    }
    if (this.publisher.error !== undefined) {
      warn(
        'publish-failed',
        `the Node's annotations cannot be updated: ${this.publisher.error}`,
        "check the agent's right to patch its Node",
      );
    }
    if (this.publisher.damage !== undefined)
      findings.push({ severity: 'warning', ...lostRecordProblem(this.publisher.damage) });
    return findings;
  }
}
