import { askAgent } from '../../agent/control-socket.js';
import type { Change } from '../../agent/model.js';
import { hostProblem } from '../../agent/plan/host-support.js';
import { Publisher } from '../../agent/publisher.js';
import { Reconciler } from '../../agent/reconciler.js';
import { suspectLines, type SuspectLine } from '../../agent/suspects.js';
import { DISKS_KEY } from '../../cluster/trim.js';
import { emptyView } from '../../cluster/view.js';
import { spellings, UNSET } from '../../host/control-files.js';
import { cgroupFile } from '../../host/fs.js';
import { Failure } from '../../input/errors.js';
import { stateFolderAt, type StateFolder } from '../../state/folder.js';
import { readLeases, removeLease } from '../../state/leases.js';
import { clientIfAny, fetchView } from '../node-source.js';
import type { OutputOptions } from '../options.js';
import { plain, print } from '../output.js';
import { thisHost, thisNodeName } from '../this-node.js';
import type { AgentFlags } from './run.js';

interface ResetResult {
  dryRun: boolean;
  undone: Pick<Change, 'cgroup' | 'file' | 'device' | 'to'>[];
  nodeAnnotations: 'removed' | 'none' | 'to-remove' | 'not-checked' | 'failed';
  suspects: SuspectLine[];
  problems: string[];
}

async function resetAnnotations(flags: AgentFlags, state: StateFolder, problems: string[]): Promise<ResetResult['nodeAnnotations']> {
  const client = await clientIfAny(flags);
  if (!client) return 'not-checked';
  const { node, nodeName } = await fetchView(client, thisNodeName(flags));
  if (!node) {
    problems.push(`the Node ${nodeName} could not be read, so its annotations stay; check --node-name and the API server, then run this again`);
    return 'failed';
  }
  if (!(DISKS_KEY in (node.metadata.annotations ?? {}))) return 'none';
  if (flags.dryRun) return 'to-remove';
  const publisher = new Publisher(client, state);
  await publisher.publish(node, {});
  if (publisher.error === undefined) return 'removed';
  problems.push(`the Node's annotations stay: ${publisher.error}; run this again with credentials that may patch the Node`);
  return 'failed';
}

const ANNOTATION_NOTES: Record<ResetResult['nodeAnnotations'], string> = {
  removed: "Removed ioqos's annotations from the Node.",
  none: 'The Node has no ioqos annotations.',
  'to-remove': "Would remove ioqos's annotations from the Node.",
  'not-checked': "The Node's annotations were not checked: pass --kubeconfig to remove them too.",
  failed: '',
};

function render({ dryRun, undone, nodeAnnotations, suspects, problems }: ResetResult): string {
  const lines = [
    `${dryRun ? 'Lines that would be put back' : 'Lines put back'}: ${undone.length}`,
    ...undone.map(({ cgroup, file, device, to }) => `  ${cgroupFile(cgroup, file)}: ${`${device} ${to}`.trim()}`),
    ANNOTATION_NOTES[nodeAnnotations],
    ...problems.map((problem) => `Problem: ${problem}`),
  ];
  if (suspects.length > 0) lines.push("The journal is lost, so these lines may be ioqos's or another tool's. Each stays; the command beneath it removes it.");
  for (const { cgroup, file, device, value } of suspects) {
    const quoted = `'${cgroupFile(cgroup, file).replaceAll("'", `'\\''`)}'`;
    lines.push(`  # ${`${device} ${value}`.trim()}`, `  echo '${spellings(file, device, UNSET[file])[0]}' > ${quoted}`);
  }
  return lines.filter(Boolean).map(plain).join('\n');
}

export async function runReset(flags: AgentFlags & OutputOptions): Promise<void> {
  const { stateDir, dryRun = false } = flags;
  if (!dryRun && (await askAgent(stateDir))) {
    throw new Failure('an agent is running on this node, and would write its settings again; set mode: off in its config, or stop it first');
  }
  const host = await thisHost();
  const state = stateFolderAt(stateDir);
  const reconciler = new Reconciler({ host, state, readOnly: dryRun });
  const { journal } = reconciler;
  const view = emptyView(thisNodeName(flags));
  // Out of sight, every line would look gone and its record would be dropped.
  const blind = hostProblem(reconciler.observer.observe(view, undefined, Date.now()).snapshot);
  if (blind && (blind.code === 'no-cgroups' || journal.size > 0)) throw new Failure(`${blind.cause}; ${blind.remedy}`);

  const planned = journal.entries().map(({ cgroup, file, device, before }) => ({ cgroup, file, device, to: before }));
  const report = reconciler.pass({ view, configFile: { mode: 'off' }, nowMs: Date.now() });
  const problems = report.findings.filter(({ code }) => code === 'undo-failed').map(({ cause, remedy }) => `${cause}; ${remedy}`);
  const { leases, expired } = readLeases(state, Date.now());
  if (!dryRun) for (const lease of [...leases, ...expired]) removeLease(state, lease);

  const result: ResetResult = {
    dryRun,
    undone: dryRun ? planned : report.changes.map(({ cgroup, file, device, to }) => ({ cgroup, file, device, to })),
    nodeAnnotations: await resetAnnotations(flags, state, problems),
    suspects: journal.lost ? suspectLines(host, report.snapshot) : [],
    problems,
  };
  print(flags.output, result, render);
  if (problems.length > 0 || result.suspects.length > 0) process.exitCode = 1;
}
