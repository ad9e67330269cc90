import * as z from 'zod/mini';
import { InputError } from '../base/errors.js';
import { baselineCapacity, DISK_KINDS } from '../lib/disk/capacity.js';
import { NO_IO } from '../lib/disk/io.js';
import { KIB, MIB } from '../lib/quantity.js';
import { DISKS_ANNOTATION, parseDisksAnnotation, type LoadedDisk } from '../lib/scheduling/index.js';
import { isRecord } from './json.js';
import * as is from './schema.js';
import { check, closedMapping, list, maybe, valueAt } from './schema.js';
import { readText, sourceName } from './text.js';
import { parseDocuments } from './yaml.js';

const MAX_DISKS = 1000;

const size = is.amount('a size with a unit, such as 500Gi', MIB);
const iops = is.amount('operations per second, such as 3000');
const throughput = is.amount('bytes per second with a unit, such as 125Mi', 4 * KIB);
const BOTH_NEEDED = 'a capacity needs both iops and throughput, above 0';
const needed = (figure: is.Schema<number>): is.Schema<number> =>
  z.pipe(z.unknown(), z.pipe(maybe(figure), z.number(BOTH_NEEDED).check(z.positive(BOTH_NEEDED))));

const entry = closedMapping({
  name: is.scalar((name) => name.trim() || undefined, is.write("the disk's name, such as nvme0n1")),
  kind: is.scalar(
    (given) => DISK_KINDS.find((kind) => kind === given.trim().toLowerCase()),
    is.write(`one of ${DISK_KINDS.join(', ')}`),
  ),
  size,
  root: maybe(is.boolean),
  capacity: maybe(closedMapping({ iops: needed(iops), throughput: needed(throughput) })),
  used: maybe(closedMapping({ size: maybe(size), iops: maybe(iops), throughput: maybe(throughput) })),
  weightSum: maybe(is.amount("the sum of its volumes' weights, such as 450")),
}).check(
  z.refine(({ size, used }) => (used?.size ?? 0) <= size, {
    path: ['used', 'size'],
    error: "is more than the disk's size; correct one of them",
  }),
);

const disk = z.pipe(
  entry,
  z.transform(({ name, kind, size, root = false, capacity, used, weightSum = 0 }): LoadedDisk => ({
    name,
    kind,
    root,
    sizeBytes: size,
    source: capacity ? 'config' : 'estimate',
    capacity: capacity ? { iops: capacity.iops, throughputBytes: capacity.throughput } : baselineCapacity(kind),
    usedBytes: used?.size ?? 0,
    usedIo: { iops: used?.iops ?? 0, throughputBytes: used?.throughput ?? 0 },
    weightSum,
  })),
);
const diskList = list(maybe(disk));
const underKey = closedMapping({ disks: maybe(diskList) });

const published = is.scalar(parseDisksAnnotation, (given) =>
  given == null
    ? 'is missing; pass a Node on which the ioqos agent runs'
    : 'is in a format that this version cannot read; use the version of the agent',
);

/** A Node does not say what is on its disks, so they start empty. */
function disksOfNode(node: unknown, source: string): LoadedDisk[] {
  const path = ['metadata', 'annotations', DISKS_ANNOTATION];
  return check(published, valueAt(node, path), source, path).map((each) => ({
    ...each,
    capacity: each.capacity ?? baselineCapacity(each.kind),
    usedBytes: 0,
    usedIo: NO_IO,
    weightSum: 0,
  }));
}

function disksOf(document: unknown, source: string): (LoadedDisk | undefined)[] {
  if (!isRecord(document)) return check(diskList, document, source);
  if (document.kind === 'Node') return disksOfNode(document, source);
  if (document.apiVersion !== undefined)
    throw new InputError(`${source}: is neither a Node nor a list of disks; pass one of them`);
  return document.name === undefined
    ? (check(underKey, document, source).disks ?? [])
    : [check(disk, document, source)];
}

/** Reads a list of disks, bare or under `disks`, or a Node that publishes its disks. */
export function parseDisks(text: string, source: string): LoadedDisk[] {
  const disks = parseDocuments(text, source)
    .flatMap((document) => disksOf(document, source))
    .filter((each) => each !== undefined);
  if (disks.length === 0)
    throw new InputError(`${source} lists no disk; write entries such as "- {name: nvme0n1, kind: nvme, size: 500Gi}"`);
  if (disks.length > MAX_DISKS)
    throw new InputError(`${source} lists more than the limit of ${MAX_DISKS} disks; pass the disks of one node`);
  const twice = disks.find(({ name }, index) => disks.findIndex((other) => other.name === name) !== index);
  if (twice)
    throw new InputError(
      `${source} lists the disk ${JSON.stringify(twice.name)} twice; pass the disks of one node, each once`,
    );
  return disks;
}

export function readDisks(path: string): LoadedDisk[] {
  return parseDisks(readText(path), sourceName(path));
}
