import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { Agent } from '../../agent/agent.js';
import { claimStateFolder, serveStatus } from '../../agent/control-socket.js';
import { serveHttp } from '../../agent/http-server.js';
import { connect } from '../../cluster/client.js';
import { ReloadingConfig } from '../../config/reload.js';
import { undoRequested } from '../../config/undo-request.js';
import { Failure, InputError, messageOf } from '../../base/errors.js';
import { createLogger, exitWithin, type Logger } from '../../base/log.js';
import { createExporter } from '../../metrics/exporter.js';
import { stateFolderAt } from '../../state/folder.js';
import type { ListenAddress, NodeOptions } from '../options.js';
import { thisHost, thisNodeName, thisPodUid } from '../this-node.js';

const SOCKET_RETRY_MS = 10_000;
const STOP_TIMEOUT_MS = 3000;

export interface AgentFlags extends Omit<NodeOptions, 'snapshot'> {
  listen: ListenAddress;
  logLevel: string;
  dryRun?: boolean;
  once?: boolean;
}

async function runOnce(agent: Agent, log: Logger): Promise<void> {
  await agent.cluster.settle();
  const report = await agent.runOnce();
  await agent.stop();
  const failed = report?.outcomes.filter(({ state }) => state === 'failed').length ?? 0;
  log.info({ settings: report?.outcomes.length, writes: agent.health().kernelWrites, failed }, 'finished one pass');
  if (agent.health().unready !== undefined || failed > 0) process.exitCode = 1;
  exitWithin();
}

/** Enforcement does not depend on the socket, so a full state folder only delays it. */
function keepServingStatus(open: () => Promise<Server>, log: Logger, servers: Server[]): void {
  open().then(
    (server) => servers.push(server),
    (error: unknown) => {
      log.warn(
        { error: messageOf(error) },
        'commands cannot reach the agent through the state folder; it keeps enforcing',
      );
      setTimeout(() => keepServingStatus(open, log, servers), SOCKET_RETRY_MS).unref();
    },
  );
}

export async function runAgent(flags: AgentFlags): Promise<void> {
  const { stateDir, dryRun = false } = flags;
  const log = createLogger(flags.logLevel);
  const config = new ReloadingConfig(flags.config, undoRequested);
  if (flags.once && config.error !== undefined) throw new InputError(config.error);
  const client = connect(flags.kubeconfig);
  if (!dryRun && !(await claimStateFolder(stateDir, (why) => log.warn({ why }, 'the state folder is not locked')))) {
    throw new Failure(`an agent is already running with the state folder ${stateDir}; stop it first, or add --dry-run`);
  }

  const host = await thisHost();
  const [nodeName, agentPodUid] = [thisNodeName(flags), thisPodUid()];
  const agent = new Agent({ host, state: stateFolderAt(stateDir), client, config, nodeName, agentPodUid, dryRun, log });
  if (flags.once) return runOnce(agent, log);

  const servers: Server[] = [];
  try {
    const http = await serveHttp(flags.listen, agent, createExporter({ fs: host, client, log }));
    servers.push(http);
    const status: Parameters<typeof serveStatus>[1] = async () => {
      return {
        report: await agent.look(),
        health: agent.health(),
        view: agent.cluster.view(),
        configFile: config.file,
        agentPodUid,
      };
    };
    if (!dryRun) keepServingStatus(() => serveStatus(stateDir, status), log, servers);
    agent.start();
    log.info({ node: nodeName, port: (http.address() as AddressInfo).port }, 'started');
    await Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
    log.info('stopping; settings stay in force');
  } finally {
    exitWithin(STOP_TIMEOUT_MS);
    for (const server of servers) server.close();
    await agent.stop();
  }
}
