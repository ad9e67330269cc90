import { rateText } from '../base/format.js';
import { print, table, warn, type OutputFormat } from '../base/output.js';
import { loadConfig } from '../config/load.js';
import { resolveConfig } from '../config/resolve.js';
import { readManifests } from '../input/manifests.js';
import { skippedTemplates } from '../input/workloads.js';
import { baselineCapacity, offersIoToVolumes, type DiskCapacity, type DiskKind } from '../lib/disk/capacity.js';
import { KEY_PREFIX } from '../lib/demand/keys.js';
import { formatBytes } from '../lib/quantity.js';
import { originLines, type OriginLine } from '../views/origins.js';
import { section } from '../views/text.js';
import { manifestSources } from '../volumes/manifests.js';
import { reportRequests, type RequestRow } from './request-rows.js';
import { strayKeys } from './stray-keys.js';

export interface RequestOptions {
  output: OutputFormat;
  filename: string[];
  namespace: string;
  disk: DiskKind;
  config?: string;
  strict?: boolean;
}

function diskLines({ provisioned, startingCap, fields }: RequestRow, assumed: DiskCapacity): OriginLine[] {
  const lines: OriginLine[] = [];
  if (provisioned) lines.push({ label: 'disk', text: `${rateText(provisioned)}, provisioned by its class` });
  else if (fields.some(({ from }) => from.some(({ unit }) => unit === 'fraction')))
    lines.push({ label: 'disk', text: `${rateText(assumed.capacity)}, assumed for --disk ${assumed.kind}` });
  if (startingCap)
    lines.push({ label: 'cap', text: `starts at ${rateText(startingCap)}, and rises while nobody suffers` });
  return lines;
}

function render(rows: readonly RequestRow[], assumed: DiskCapacity): string {
  const nameOf = (row: RequestRow): string => {
    if (row.isRootDisk) return `${row.name} (root disk)`;
    const hasTwin = rows.some(
      (other) => other !== row && !other.isRootDisk && other.name === row.name && other.namespace === row.namespace,
    );
    return hasTwin && row.workload !== null ? `${row.name} (in ${row.workload})` : row.name;
  };
  const cells = (row: RequestRow): (string | number | undefined)[] => [
    row.namespace,
    nameOf(row),
    row.className ?? undefined,
    Math.round(row.iops),
    `${formatBytes(row.throughputBytes)}/s`,
    row.weight,
  ];
  // The table says all there is to say of a claim with only `disk_*` keys.
  const detailed = rows.filter(({ fields }) =>
    fields.some(({ from, overrode }) => [...from, ...overrode].some(({ key }) => key.startsWith(KEY_PREFIX))),
  );
  return [
    table(['NAMESPACE', 'NAME', 'CLASS', 'IOPS', 'THROUGHPUT', 'WEIGHT'], rows.map(cells)),
    ...detailed.map((row) =>
      section(`${row.namespace}/${nameOf(row)}`, [...originLines(row.fields), ...diskLines(row, assumed)]),
    ),
  ].join('\n\n');
}

export function runRequest(options: RequestOptions): void {
  const { filename, namespace, disk: kind, strict, output } = options;
  const config = resolveConfig(loadConfig(options.config));
  const disk: DiskCapacity = { kind, capacity: baselineCapacity(kind), source: 'estimate' };
  const manifests = readManifests(filename);
  skippedTemplates(manifests, 'claim').forEach(warn);
  const sources = manifestSources(manifests, namespace, config.volumes);
  const { rows, otherWarnings, hasMistake } = reportRequests(sources, disk, config);
  const stray = strayKeys(manifests, config.volumes);

  if (rows.length + stray.mistakes.length + stray.notes.length === 0)
    warn('the input holds no PersistentVolumeClaim, no template for one, and no annotated pod');
  if (!offersIoToVolumes(disk))
    warn('an HDD offers no IO to volumes until it is configured or calibrated, so every claim has the base weight');
  print(output, rows, () => render(rows, disk));
  const ofRows = rows.flatMap((row) => row.warnings.map((warning) => `${row.namespace}/${row.name}: ${warning}`));
  const others = [...otherWarnings, ...stray.mistakes, ...stray.warnings];
  new Set([...(output === 'table' ? ofRows : []), ...others, ...stray.notes]).forEach((message) => warn(message));
  if (hasMistake || stray.mistakes.length > 0 || (strict && ofRows.length + others.length > 0)) process.exitCode = 1;
}
