import { Option, type Command } from 'commander';
import { parseDurationMs } from './duration.js';
import {
  configOption,
  kubeconfigOption,
  listenOption,
  logLevelOption,
  nodeNameOption,
  outputOption,
  stateDirOption,
  withExamples,
  withNodeOptions,
} from './options.js';

const POD_HELP = 'namespace/name, a name or a UID';

function withAgentOptions(command: Command, dryRunHelp: string): Command {
  return command
    .addOption(configOption())
    .addOption(nodeNameOption())
    .addOption(kubeconfigOption())
    .addOption(listenOption('127.0.0.1:9477'))
    .addOption(stateDirOption())
    .addOption(logLevelOption())
    .option('--dry-run', dryRunHelp)
    .option('--once', 'run one pass and exit');
}

export function addAgentCommands(program: Command): void {
  withExamples(
    withAgentOptions(program.command('agent'), 'observe mode: write nothing, and report who would be held back')
      .description("keep this node's IO settings in force, and serve /metrics, /healthz and /readyz")
      .action(async (flags) => {
        // Loading the agent's code would already make the heap grow.
        (await import('../agent/runtime.js')).tuneRuntime();
        await (await import('./agent/run.js')).runAgent(flags);
      }),
    'ioqos agent --config config.yaml --kubeconfig admin.conf --dry-run --once',
  );

  withExamples(
    program
      .command('calibrate')
      .description('measure the disk beneath a folder for about a minute, and store its capacity and cost model')
      .argument('<dir>', 'a folder on the disk; only a scratch file in it is written')
      .option('--size <quantity>', 'the most that the scratch file may grow to', '4Gi')
      .addOption(
        new Option('--step <time>', 'how long to measure each figure')
          .argParser(parseDurationMs)
          .default(parseDurationMs('4s'), '4s'),
      )
      .addOption(stateDirOption())
      .addOption(outputOption())
      .action(async (folder, flags) => (await import('./agent/calibrate.js')).runCalibrate(folder, flags)),
    'ioqos calibrate /mnt/data',
  );

  withExamples(
    program
      .command('pause')
      .description('lift the settings of one pod, or of the whole node, for a while')
      .argument('[pod]', `${POD_HELP}; without it, the node`)
      .addOption(new Option('--for <time>', 'how long').argParser(parseDurationMs).default(parseDurationMs('1h'), '1h'))
      .addOption(stateDirOption())
      .addOption(outputOption())
      .action(async (pod, flags) => (await import('./agent/pause.js')).runPause(pod, flags)),
    'ioqos pause shop/db-0 --for 15m',
  );

  withExamples(
    program
      .command('resume')
      .description('end a pause')
      .argument('[pod]', `${POD_HELP}; without it, every pause`)
      .addOption(stateDirOption())
      .addOption(outputOption())
      .action(async (pod, flags) => (await import('./agent/pause.js')).runResume(pod, flags)),
    'ioqos resume',
  );

  withExamples(
    program
      .command('episodes')
      .description("list the last day's contention on this node: who waited, behind whom, and what ioqos did")
      .addOption(stateDirOption())
      .addOption(outputOption())
      .action(async (flags) => (await import('./agent/episodes.js')).runEpisodes(flags)),
    'ioqos episodes',
  );

  const reset = withAgentOptions(program.command('reset'), 'list what would be undone, and change nothing');
  // It takes all the agent's flags, so that the agent's command line can be reused, but has no use for these.
  for (const option of reset.options)
    if (['--config', '--listen', '--log-level', '--once'].includes(option.long ?? '')) option.hideHelp();
  withExamples(
    reset
      .description('undo all that ioqos wrote on a node whose agent is not running')
      .addOption(outputOption())
      .action(async (flags) => (await import('./agent/reset.js')).runReset(flags)),
    'ioqos reset --kubeconfig admin.conf --node-name worker-1',
  );

  withExamples(
    withNodeOptions(program.command('snapshot'))
      .description('record this node as JSON, without secrets, for a bug report or for --snapshot')
      .addOption(outputOption().default('json').hideHelp())
      .action(async (options) => (await import('./agent/snapshot.js')).runSnapshot(options)),
    'ioqos snapshot > node.json',
  );

  withExamples(
    withExamples(program.command('config').description('work with config files'), 'ioqos config check config.yaml')
      .command('check')
      .description('validate a config, or a manifest that holds its ConfigMap, without a cluster')
      .argument('<file>', 'the file, or - for standard input')
      .addOption(outputOption())
      .action(async (file, options) => (await import('./agent/config-check.js')).runConfigCheck(file, options)),
    'ioqos config check daemonset.yaml',
  );
}
