import { agentPod, quote } from '../lab/index.js';
import { KUBECTL, LAB_KUBECONFIG } from '../lab/paths.js';
import { openTerminal } from './tmux.js';

/** `ioqos top` as an operator runs it: through `kubectl exec` in the agent's pod. */
export async function openTopInLab(columns: number, lines: number, ...flags: string[]) {
  const exec = ['exec', '-it', '-n', 'ioqos', (await agentPod()).metadata.name, '--', 'ioqos', 'top', ...flags];
  return openTerminal([KUBECTL, '--kubeconfig', LAB_KUBECONFIG, ...exec].map(quote).join(' '), columns, lines);
}
