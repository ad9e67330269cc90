import { HOUR } from '../account/spans.js';
import { Failure, InputError } from '../base/errors.js';
import { closestWord } from '../lib/demand/spelling.js';
import { KEPT_HOURS, type Account, type Span } from '../state/account.js';
import type { PublishedHistory } from '../status/node-io.js';
import { fullName, type Cluster } from './cluster.js';
import { Forbidden, kubectlError, type Kubectl, type RunOptions, type RunResult } from './kubectl.js';
import { agentProblem, ASK_FOR_VIEWER, nodeWithoutAgent, survey, type FleetNode, type Survey } from './survey.js';
import { isoTime } from './time-text.js';

/** How kubectl says that it reached the program, and that the program failed. */
const EXIT_NOTE = /^command terminated with exit code \d+\n?/m;

export interface ExecTarget {
  namespace: string;
  name: string;
  container: string;
}

/** Runs a program in a pod. The result is that program's; a failure to reach it is thrown. */
export async function execIn(
  kubectl: Kubectl,
  { namespace, name, container }: ExecTarget,
  command: string[],
  { interactive = false, ...options }: RunOptions & { interactive?: boolean } = {},
): Promise<RunResult> {
  const terminal = interactive ? ['--stdin', '--tty'] : [];
  const args = ['exec', `--namespace=${namespace}`, `--container=${container}`, ...terminal, `pod/${name}`];
  const result = await kubectl.run([...args, '--', ...command], options);
  if (result.status === 0 || EXIT_NOTE.test(result.stderr))
    return { ...result, stderr: result.stderr.replace(EXIT_NOTE, ''), unshown: result.unshown.replace(EXIT_NOTE, '') };
  const error = kubectlError(`run a command in ${namespace}/${name}`, result);
  throw error instanceof Forbidden
    ? new Forbidden(`${error.message}; ask an admin for the right to get pods and create pods/exec in ${namespace}`)
    : new Failure(`${error.message}; check the pod and its node with "kubectl describe pod -n ${namespace} ${name}"`);
}

/** The way to one node's agent: `kubectl exec`, so that the cluster's own rights decide who may use it. */
export class AgentLink {
  private readonly target: ExecTarget;

  constructor(
    private readonly kubectl: Kubectl,
    readonly node: FleetNode,
  ) {
    const { name, agentPod, isProven, agentState, status } = node;
    if (agentPod && !isProven) {
      throw new Failure(
        `${fullName(agentPod)} is labelled as the agent of ${name}, but nothing shows that its namespace is ioqos's, so it is not asked; install the current chart or daemonset.yaml, and ${ASK_FOR_VIEWER}`,
      );
    }
    // An agent that runs and is not ready can still say why.
    const runs = agentPod?.status?.phase === 'Running' && !agentPod.status.containerStatuses?.[0]?.state?.waiting;
    const pod = agentState === 'unchecked' ? status?.agent.pod : runs ? fullName(agentPod) : undefined;
    const [namespace, podName] = pod?.split('/') ?? [];
    if (!namespace || !podName) {
      const { cause, remedy } = agentProblem(node) ?? { cause: 'no agent runs on it', remedy: 'install ioqos there' };
      throw new Failure(`cannot ask the node ${name}: ${cause}; ${remedy}`);
    }
    this.target = { namespace, name: podName, container: 'agent' };
  }

  async run(args: string[], options: RunOptions & { interactive?: boolean } = {}): Promise<RunResult> {
    const plainly = options.interactive && process.env.NO_COLOR ? ['env', 'NO_COLOR=1'] : [];
    const result = await execIn(this.kubectl, this.target, [...plainly, 'ioqos', ...args], options);
    const [, unknown] = /^error: unknown (?:command|option) ('.*')/m.exec(result.stderr) ?? [];
    if (unknown)
      throw new Failure(
        `the agent of ${this.node.name} is older than this plugin, and lacks ${unknown}; upgrade ioqos`,
      );
    return result;
  }

  /** A command's JSON. Some commands exit with 1 and still give it. */
  async ask<T>(args: string[], options?: RunOptions): Promise<T> {
    const { stdout, stderr, status } = await this.run([...args, '--output=json'], options);
    if (stdout.trim() !== '') return JSON.parse(stdout) as T;
    const detail = stderr.replace(/^ioqos: /gm, '').trim() || `it ended with status ${status}`;
    throw new (status === 2 ? InputError : Failure)(`on ${this.node.name}: ${detail}`);
  }

  history(options?: RunOptions): Promise<PublishedHistory> {
    return this.ask(['episodes'], options);
  }

  account({ from, to }: Span, namespace: string | undefined): Promise<Account & { history?: PublishedHistory }> {
    const since = Math.ceil(Math.min(to - from, KEPT_HOURS * HOUR));
    const detail = namespace === undefined ? [] : [`--detail=${namespace}`];
    return this.ask(['account', `--since=${Math.max(1, since)}s`, `--until=${isoTime(to)}`, ...detail]);
  }
}

/** One node's part of the survey. A name that is no node's is bad input. */
export async function surveyNode(cluster: Cluster, name: string): Promise<Pick<Survey, 'gaps'> & { node: FleetNode }> {
  const { nodes, gaps } = await survey(cluster, { node: name });
  if (nodes[0]) return { node: nodes[0], gaps };
  const names = (await cluster.listIfAllowed('nodes'))?.map(({ metadata }) => metadata.name ?? '');
  if (names && !names.includes(name)) {
    const meant = closestWord(name, names);
    const advice = meant ? `did you mean ${meant}?` : '"kubectl get nodes" lists them';
    throw new InputError(`there is no node ${JSON.stringify(name)}; ${advice}`);
  }
  if (!names && gaps.length > 0) throw new Failure(`cannot find the agent of ${name}: ${gaps.join('; also, ')}`);
  return { node: nodeWithoutAgent(name), gaps };
}

export async function linkTo(cluster: Cluster, nodeName: string): Promise<AgentLink> {
  return new AgentLink(cluster.kubectl, (await surveyNode(cluster, nodeName)).node);
}
