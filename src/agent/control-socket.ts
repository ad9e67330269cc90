import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import type { ClusterView } from '../cluster/view.js';
import type { ConfigFile } from '../config/schema.js';
import { codeOf, Failure, messageOf } from '../input/errors.js';
import type { AgentHealth, Report } from './model.js';

/*
 * A socket in the state folder, for root alone. Connecting to it makes the agent run a pass and send the result,
 * so commands need neither credentials nor the API server. It also shows whether an agent is running.
 */

const ANSWER_TIMEOUT_MS = 20_000;
/** The kernel cuts a longer socket path short without a word. */
const MAX_PATH_BYTES = 107;

export interface AgentStatus {
  /** Undefined only when no pass has ever succeeded. */
  report: Report | undefined;
  health: AgentHealth;
  view: ClusterView;
  configFile: ConfigFile | undefined;
  agentPodUid: string | undefined;
}

const socketPath = (stateDir: string): string => join(stateDir, 'agent.sock');

export async function serveStatus(stateDir: string, status: () => AgentStatus): Promise<Server> {
  const path = socketPath(stateDir);
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) throw new Error(`${path} is too long for a socket; use a shorter --state-dir`);
  mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  rmSync(path, { force: true });
  const server = createServer((socket) => socket.on('error', () => undefined).end(JSON.stringify(status())));
  await new Promise<void>((resolve, reject) => server.once('error', reject).listen(path, resolve));
  chmodSync(path, 0o600);
  return server;
}

/** The running agent's state after a fresh pass; undefined when no agent is running. */
export async function askAgent(stateDir: string): Promise<AgentStatus | undefined> {
  const path = socketPath(stateDir);
  const socket = connect(path);
  socket.setTimeout(ANSWER_TIMEOUT_MS, () => socket.destroy(new Error(`no answer within ${ANSWER_TIMEOUT_MS / 1000} s`)));
  try {
    return JSON.parse(await readAll(socket)) as AgentStatus;
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED', 'ENOTDIR', 'EINVAL'].includes(codeOf(error) ?? '')) return undefined;
    const remedy = codeOf(error) === 'EACCES' ? 'run as root' : "look at the agent's log, and restart it";
    throw new Failure(`cannot ask the agent at ${path}: ${messageOf(error)}; ${remedy}`);
  }
}
