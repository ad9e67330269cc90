import { loadConfig } from '../../config/load.js';
import { resolveConfig } from '../../config/resolve.js';
import { claimSizeBytes } from '../../input/claims.js';
import { InputError } from '../../base/errors.js';
import { readDisks } from '../../input/disks.js';
import { readManifests } from '../../input/manifests.js';
import { skippedTemplates } from '../../input/workloads.js';
import { NO_IO } from '../../lib/disk/io.js';
import { formatBytes } from '../../lib/quantity.js';
import { totalRequest } from '../../lib/demand/request.js';
import { chooseDisks, withVolume, type DiskAlgorithm, type DiskChoice } from '../../lib/scheduling/index.js';
import { manifestSources } from '../../volumes/manifests.js';
import { requestToPlace } from '../../volumes/placing.js';
import { declarationsIn, problemText } from '../../volumes/sources.js';
import type { OutputOptions } from '../options.js';
import { print, table, warn, type Cell } from '../../base/output.js';

export interface AllocateOptions extends OutputOptions {
  disks: string;
  filename: string[];
  algorithm: DiskAlgorithm;
  config?: string;
}

interface Allocation extends Omit<DiskChoice, 'step'> {
  namespace: string;
  name: string;
  sizeBytes: number;
  iops: number;
  throughputBytes: number;
  /** Null when the claim does not fit. */
  step: DiskChoice['step'] | null;
  warnings: string[];
}

function allocate(options: AllocateOptions): Allocation[] {
  if ([options.disks, options.config, ...new Set(options.filename)].filter((path) => path === '-').length > 1) {
    throw new InputError('only one of --disks, --config and -f can be standard input; pass the others as files');
  }
  const { rootDisk, volumes } = resolveConfig(loadConfig(options.config));
  const { algorithm } = options;
  const rules = {
    algorithm,
    reserve: rootDisk.reserve,
    penalty: rootDisk.penalty,
    weightReference: volumes.weightReference,
  };
  let disks = readDisks(options.disks);
  const manifests = readManifests(options.filename);
  skippedTemplates(manifests, 'claim').forEach(warn);
  const { claims } = manifestSources(manifests, 'default', volumes);
  if (claims.length === 0)
    throw new InputError('the files hold no claim; pass PersistentVolumeClaims, or workloads with claim templates');

  return claims.map(({ claim, uses }) => {
    const sizeBytes = claimSizeBytes(claim);
    const sources = uses.map((use) => use.sources);
    const request = requestToPlace(sources, disks);
    const problems = new Set(sources.flatMap(declarationsIn).flatMap((declaration) => declaration.problems));
    const freeBytes = disks.reduce((sum, disk) => sum + disk.sizeBytes - disk.usedBytes, 0);
    const choice = chooseDisks(disks, { sizeBytes, request }, rules);
    if (choice) disks = withVolume(disks, choice.disks, request, volumes.weightReference);
    return {
      namespace: claim.namespace,
      name: claim.name,
      sizeBytes,
      ...(request ? totalRequest(request) : NO_IO),
      ...(choice ?? {
        algorithm,
        step: null,
        reason: `does not fit: the disks have ${formatBytes(freeBytes)} free in all`,
        disks: [],
      }),
      warnings: [...problems].map((problem) => problemText(problem, sources[0]?.volumes?.[0]?.claim.object)),
    };
  });
}

function row({ namespace, name, sizeBytes, iops, throughputBytes, disks, step, reason }: Allocation): Cell[] {
  const parts = disks.map((disk) => (disks.length > 1 ? `${disk.name} (${formatBytes(disk.bytes)})` : disk.name));
  const why: Cell = { text: reason, style: step === null ? 'red' : undefined };
  const rate = `${formatBytes(throughputBytes)}/s`;
  return [
    `${namespace}/${name}`,
    formatBytes(sizeBytes),
    Math.round(iops),
    rate,
    parts.join(' + ') || undefined,
    step ?? undefined,
    why,
  ];
}

/** Places the claims in order, each on the disks as the earlier ones left them. */
export function runAllocate(options: AllocateOptions): void {
  const allocations = allocate(options);
  print(options.output, allocations, (all) =>
    table(['CLAIM', 'SIZE', 'IOPS', 'THROUGHPUT', 'DISKS', 'STEP', 'REASON'], all.map(row)),
  );
  if (options.output === 'table') {
    for (const { namespace, name, warnings } of allocations)
      for (const message of warnings) warn(`${namespace}/${name}: ${message}`);
  }
  if (allocations.some(({ step }) => step === null)) process.exitCode = 1;
}
