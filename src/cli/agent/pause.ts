import { askAgent } from '../../agent/control-socket.js';
import type { ObservedPod, Report } from '../../agent/model.js';
import { Reconciler } from '../../agent/reconciler.js';
import { emptyView } from '../../cluster/view.js';
import { podNamesFromLogs } from '../../host/pod-logs.js';
import { Failure, messageOf } from '../../input/errors.js';
import { stateFolderAt } from '../../state/folder.js';
import { readLeases, removeLease, writeLease, type Lease } from '../../state/leases.js';
import { findPod } from '../find-pod.js';
import type { OutputOptions } from '../options.js';
import { plain, print } from '../output.js';
import { thisHost } from '../this-node.js';

export interface PauseFlags extends OutputOptions {
  stateDir: string;
}

/** The agent's pass, or with no agent a pass of our own. With no config or cluster, that one only lifts what the leases cover. */
async function passNow(stateDir: string, readOnly: boolean): Promise<{ report: Report; byAgent: boolean }> {
  const report = (await askAgent(stateDir))?.report;
  if (report) return { report, byAgent: true };
  const host = await thisHost();
  const reconciler = new Reconciler({ host, state: stateFolderAt(stateDir), readOnly, podNames: podNamesFromLogs(host) });
  return { report: reconciler.pass({ view: emptyView(''), configFile: undefined, nowMs: Date.now() }), byAgent: false };
}

async function podNamed(stateDir: string, text: string): Promise<ObservedPod> {
  return findPod((await passNow(stateDir, true)).report.snapshot.pods, text);
}

export async function runPause(podText: string | undefined, flags: PauseFlags & { for: number }): Promise<void> {
  const state = stateFolderAt(flags.stateDir);
  const pod = podText === undefined ? undefined : await podNamed(flags.stateDir, podText);
  const target = pod ? { scope: 'pod' as const, target: pod.uid, label: pod.name ?? pod.uid } : { scope: 'node' as const, target: '', label: 'node' };
  const lease: Lease = { ...target, holder: 'pause', untilMs: Date.now() + flags.for };
  try {
    for (const expired of readLeases(state, Date.now()).expired) removeLease(state, expired);
    writeLease(state, lease);
  } catch (error) {
    throw new Failure(`cannot store the pause in ${flags.stateDir}: ${messageOf(error)}; run as root and free some space there, or set mode: off`);
  }

  const { report, byAgent } = await passNow(flags.stateDir, false);
  const stuck = report.findings.find(({ code }) => code === 'undo-failed' || code === 'no-cgroups');
  if (stuck) throw new Failure(`the pause is stored, but ${stuck.cause}; ${stuck.remedy}`);
  const result = { pod: pod?.name ?? pod?.uid ?? null, until: new Date(lease.untilMs).toISOString(), lifted: report.changes.length, agentRunning: byAgent };
  print(flags.output, result, ({ pod: name, until, lifted }) => {
    const note = byAgent ? '' : `\nNo agent answered in ${plain(flags.stateDir)}, so the settings come back only once one runs.`;
    return `Paused ${plain(name ?? 'this node')} until ${until}; lines lifted: ${lifted}. "ioqos resume" ends it sooner.${note}`;
  });
}

export async function runResume(podText: string | undefined, flags: PauseFlags): Promise<void> {
  const state = stateFolderAt(flags.stateDir);
  const pod = podText === undefined ? undefined : await podNamed(flags.stateDir, podText);
  const { leases, expired } = readLeases(state, Date.now());
  const pauses = leases.filter(({ holder }) => holder === 'pause');
  const ended = pauses.filter(({ target }) => !pod || target === pod.uid);
  try {
    for (const lease of [...ended, ...expired]) removeLease(state, lease);
  } catch (error) {
    throw new Failure(`cannot remove the pause from ${flags.stateDir}: ${messageOf(error)}; run as root`);
  }
  const { report, byAgent } = await passNow(flags.stateDir, true);
  const labels = (list: Lease[]): string[] => list.map(({ label }) => label);
  const stillPaused = labels(pauses.filter((lease) => !ended.includes(lease)));
  print(flags.output, { resumed: labels(ended), stillPaused, restored: report.changes.length, agentRunning: byAgent }, ({ resumed, restored }) =>
    [
      resumed.length > 0 ? `Resumed ${resumed.join(', ')}; lines restored: ${restored}.` : `${pod?.name ?? 'Nothing'} ${pod ? 'has no pause of its own' : 'is paused'}.`,
      ...(stillPaused.length > 0 ? [`Still paused: ${stillPaused.join(', ')}.`] : []),
      ...(byAgent || resumed.length === 0 ? [] : ['No agent is running, so the settings come back only once one starts.']),
    ].map(plain).join('\n'),
  );
}
