import { Option, type Command } from 'commander';
import { DISK_KINDS } from '../lib/disk/capacity.js';
import { EVICTION_ORDERS } from '../lib/kubelet/eviction-order.js';
import { EVICTION_SIGNALS } from '../lib/kubelet/signals.js';
import { FILESYSTEM_LAYOUTS } from '../lib/kubelet/stats-summary.js';
import { configOption, filesOption, outputOption, withExamples, withNodeOptions, type NodeOptions } from './options.js';
import type { AllocatableOptions } from '../prediction/allocatable-input.js';
import type { EvictionOptions } from '../prediction/eviction-input.js';
import { parseCapacity, parseNodeMemory } from './prediction-flags.js';
import type { NodeAccess } from '../prediction/live-node.js';
import type { QosOptions } from '../prediction/qos.js';
import type { RequestOptions } from '../prediction/request.js';

type Flags<Options> = Omit<Options, 'openNode'> & NodeOptions;

const withNode = <Given extends NodeOptions>(flags: Given): Given & NodeAccess => ({
  ...flags,
  openNode: async () => (await import('./node-source.js')).openNode(flags),
});

const namespaceOption = (): Option =>
  new Option('-n, --namespace <name>', 'the namespace of objects in the files that name none').default('default');

function addQos(program: Command): void {
  const command = program
    .command('qos')
    .description("each pod's QoS class, the reasons for it, and its containers' OOM scores")
    .addOption(filesOption("Pods, workloads and LimitRanges (default: this node's pods)"))
    .option(
      '--node-memory <quantity>',
      "the node's memory capacity, which a Burstable pod's scores depend on",
      parseNodeMemory,
    )
    .option('--by-namespace', 'count the classes in each namespace')
    .addOption(namespaceOption())
    .addOption(outputOption())
    .action(async (options: Flags<QosOptions>) => (await import('../prediction/qos.js')).runQos(withNode(options)));
  withExamples(
    withNodeOptions(command),
    'ioqos qos -f app.yaml --node-memory 16Gi',
    'kubectl get pods -A -o json | ioqos qos -f - --by-namespace',
  );
}

function addEviction(program: Command): void {
  const command = program
    .command('eviction')
    .description('the order in which pods are evicted, first to go first')
    .addOption(filesOption("Pods (default: this node's)"))
    .option('--stats <file>', "the kubelet's /stats/summary (default: this node's usage now)")
    .addOption(new Option('--signal <signal>', 'what runs short').choices(EVICTION_SIGNALS).default('memory.available'))
    .addOption(
      new Option('--order <order>', "the kubelet's, the textbook's by class, or the scheduler's")
        .choices(EVICTION_ORDERS)
        .default('kubelet'),
    )
    .addOption(
      new Option(
        '--filesystems <layout>',
        'where images and writable layers are (default: told from the stats)',
      ).choices(FILESYSTEM_LAYOUTS),
    )
    .addOption(namespaceOption())
    .addOption(outputOption())
    .action(async (options: Flags<EvictionOptions>) =>
      (await import('../prediction/eviction.js')).runEviction(withNode(options)),
    );
  withExamples(
    withNodeOptions(command),
    'ioqos eviction --signal nodefs.available',
    'ioqos eviction -f pods.json --stats summary.json --order qos',
  );
}

function addAllocatable(program: Command): void {
  const command = program
    .command('allocatable')
    .description('what a node offers to pods, its eviction thresholds, and whether its reserved cgroups are in force')
    .option(
      '--kubelet-config <file>',
      "a KubeletConfiguration; repeatable, for its drop-ins and flags (default: this node's, or with --capacity the kubelet's defaults)",
      (path: string, paths: string[] = []) => [...paths, path],
    )
    .option(
      '--capacity <list>',
      'work offline, for a node of this size: cpu=4,memory=16Gi,ephemeral-storage=100Gi; repeatable',
      parseCapacity,
    )
    .option('--stats <file>', "the kubelet's /stats/summary, for the headroom to each threshold")
    .addOption(outputOption())
    .action(async (options: Flags<AllocatableOptions>) =>
      (await import('../prediction/allocatable.js')).runAllocatable(withNode(options)),
    );
  withExamples(
    withNodeOptions(command),
    'ioqos allocatable',
    'ioqos allocatable --kubelet-config config.yaml --capacity cpu=4,memory=8127652Ki,ephemeral-storage=28600Mi',
  );
}

function addRequest(program: Command): void {
  const command = program
    .command('request')
    .description('what the annotations in manifests come to; it exits 1 on a bad ioqos/ annotation')
    .addOption(filesOption('claims, workloads, classes and Namespaces').makeOptionMandatory())
    .addOption(
      new Option('--disk <kind>', 'the kind of disk to assume, where no class gives a speed')
        .choices(DISK_KINDS)
        .default('ssd'),
    )
    .option('--strict', 'exit 1 on any warning')
    .addOption(configOption())
    .addOption(namespaceOption())
    .addOption(outputOption())
    .action(async (options: RequestOptions) => (await import('../prediction/request.js')).runRequest(options));
  withExamples(command, 'ioqos request -f claims.yaml --disk nvme');
}

export function addPredictionCommands(program: Command): void {
  for (const add of [addQos, addEviction, addAllocatable, addRequest]) add(program);
}
