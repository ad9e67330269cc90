import { parse } from 'node:path';
import { Command, CommanderError } from 'commander';
import packageJson from '../package.json' with { type: 'json' };
import { warn } from './base/plain-text.js';
import { Failure, InputError } from './base/errors.js';
import { guardStandardStreams } from './base/standard-streams.js';
import { addAccountCommands } from './commands/account.js';
import { addAgentCommands } from './commands/agent.js';
import { addPluginCommands } from './commands/kubectl.js';
import { addPredictionCommands } from './commands/prediction.js';
import { addProvisionerCommands } from './commands/provisioner.js';
import { addSchedulingCommands } from './commands/scheduling.js';
import { addUndoCommands } from './commands/undo.js';
import { warnOfRepeatedFlags, writeUsageError } from './commands/usage.js';
import { addViewCommands } from './commands/views.js';

// The files under commands/ only declare flags. Each action imports its code when it runs, which keeps the agent small.
const NODE_COMMANDS = [
  addViewCommands,
  addAgentCommands,
  addAccountCommands,
  addUndoCommands,
  addPredictionCommands,
  addSchedulingCommands,
  addProvisionerCommands,
];

// kubectl finds a plugin, and the program that completes its words, by these names.
const calledAs = parse(process.argv[1] ?? '').name;
const isCompleter = calledAs === 'kubectl_complete-ioqos';
const isPlugin = isCompleter || calledAs === 'kubectl-ioqos';

const program = new Command(isPlugin ? 'kubectl ioqos' : 'ioqos')
  .description('Disk IO quality of service for stock Kubernetes')
  .version(packageJson.version)
  .showHelpAfterError('(add --help for usage and an example)')
  .configureOutput({ outputError: writeUsageError })
  .exitOverride();
for (const add of isPlugin ? [addPluginCommands] : NODE_COMMANDS) add(program);
warnOfRepeatedFlags(program);

guardStandardStreams();

/** The bundle cannot await at its top level, so nothing else would tell a command that is stuck from one that is done. */
function failUnfinished(): never {
  throw new Error('the command waits for something that can no longer happen');
}

async function run(): Promise<void> {
  process.once('beforeExit', failUnfinished);
  try {
    if (isCompleter) await (await import('./commands/kubectl/complete.js')).complete(program, process.argv.slice(2));
    else await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
    } else if (error instanceof InputError || error instanceof Failure) {
      warn(error.message);
      process.exitCode = error instanceof InputError ? 2 : 1;
    } else {
      throw error;
    }
  }
  process.off('beforeExit', failUnfinished);
}

void run();
