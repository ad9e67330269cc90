import {
  DISK_KINDS,
  offersIoToVolumes,
  type CapacitySource,
  type DiskCapacity,
  type DiskKind,
  type ReadWriteRatio,
} from '../disk/capacity.js';
import { addIo, NO_IO, scaleIo, type IoRate } from '../disk/io.js';
import type { StringMap } from '../objects.js';
import { MIB, quantityBytes } from '../quantity.js';

/** `{"version":1,"disks":[{"name":"vdb","kind":"ssd","sizeBytes":1073741824,"root":false,"source":"config","capacity":{...}}]}` */
export const DISKS_ANNOTATION = 'ioqos/disks';
/** Raised only for a change that an older reader would misread; new fields do not raise it. */
export const DISKS_FORMAT_VERSION = 1;
/** `{"<volume group>":"<bytes>"}`: each group's whole space open to volumes, used or not. */
export const SPACE_ANNOTATION = 'csi.volume.kubernetes.io/kubernetes.io.csi.local';
/** On a PersistentVolume: the names of the disks beneath it, separated by commas. */
export const DISKS_BEHIND_ANNOTATION = 'ioqos/disks-behind';

/** `{"io_throughput":"<MiB/s>","iops":"<n>"}`: the node's IO open to volumes. */
export function ioTotalAnnotation(annotationPrefix: string): string {
  return `${annotationPrefix}/disk_io.kubernetes.io.csi.local`;
}

export type PublishedDisk = DiskCapacity & { name: string; sizeBytes: number; root: boolean };

/** One disk as `ioqos/disks` holds it. */
export interface NodeDisk {
  name: string;
  kind: DiskKind;
  sizeBytes: number;
  root: boolean;
  source: CapacitySource;
  /** Absent for a disk that offers no IO to volumes. */
  capacity?: IoRate;
  /** What a learned capacity replaced. */
  fixedCapacity?: IoRate | undefined;
  readWriteRatio?: ReadWriteRatio;
}

/** What a Node's annotations say. A part is undefined when it is absent or unreadable. */
export interface NodePublication {
  disks: NodeDisk[] | undefined;
  ioTotal: Partial<IoRate> | undefined;
  groupBytes: Map<string, number> | undefined;
  problems: string[];
}

const SOURCES: readonly CapacitySource[] = ['config', 'calibration', 'learned', 'provisioned', 'estimate'];
/** Keeps sums finite, whatever a node claims. */
const MAX_FIGURE = 1e19;

/** The IO that volumes may claim on a disk: none on an unmeasured HDD, and on a root disk what the reserve leaves. */
export function ioOpenToVolumes(
  disk: Pick<NodeDisk, 'kind' | 'source' | 'root' | 'capacity'>,
  reserve: number,
): IoRate {
  if (!disk.capacity || !offersIoToVolumes(disk)) return NO_IO;
  return scaleIo(disk.capacity, disk.root ? 1 - reserve : 1);
}

export function compareNames(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : Number(a.name > b.name);
}

function toNodeDisk(disk: PublishedDisk): NodeDisk {
  const { name, kind, sizeBytes, root, source, capacity, fixedCapacity, readWriteRatio: ratio } = disk;
  if (!offersIoToVolumes(disk)) return { name, kind, sizeBytes, root, source };
  const whole = ({ iops, throughputBytes }: IoRate): IoRate => ({
    iops: Math.round(iops),
    throughputBytes: Math.round(throughputBytes),
  });
  return {
    name,
    kind,
    sizeBytes,
    root,
    source,
    capacity: whole(capacity),
    fixedCapacity: fixedCapacity && whole(fixedCapacity),
    readWriteRatio: ratio && { iops: ratio.iops, throughput: ratio.throughput },
  };
}

/** The agent's two Node annotations. Equal disks, in any order, give equal text. */
export function diskAnnotations(
  disks: PublishedDisk[],
  options: { annotationPrefix: string; reserve: number },
): StringMap {
  const listed = disks.map(toNodeDisk).sort(compareNames);
  const { iops, throughputBytes } = listed.map((disk) => ioOpenToVolumes(disk, options.reserve)).reduce(addIo, NO_IO);
  const total = { io_throughput: String(Number((throughputBytes / MIB).toFixed(4))), iops: String(Math.round(iops)) };
  return {
    [DISKS_ANNOTATION]: JSON.stringify({ version: DISKS_FORMAT_VERSION, disks: listed }),
    [ioTotalAnnotation(options.annotationPrefix)]: JSON.stringify(listed.some((disk) => disk.capacity) ? total : {}),
  };
}

/** The provisioner's Node annotation, from each volume group's whole space open to volumes. */
export function spaceAnnotation(groups: { name: string; totalBytes: number }[]): StringMap {
  const entries = groups.toSorted(compareNames).map(({ name, totalBytes }) => [name, String(Math.floor(totalBytes))]);
  return { [SPACE_ANNOTATION]: JSON.stringify(Object.fromEntries(entries)) };
}

type Fields = Record<string, unknown>;

function asFields(value: unknown): Fields | undefined {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Fields) : undefined;
}

function parseFields(text: string): Fields | undefined {
  try {
    return asFields(JSON.parse(text));
  } catch {
    return undefined;
  }
}

function figure(value: unknown): number | undefined {
  const number = typeof value === 'string' && value.trim() !== '' ? Number(value) : value;
  return typeof number === 'number' && number >= 0 && number <= MAX_FIGURE ? number : undefined;
}

function parseDisk(value: unknown): NodeDisk | undefined {
  const fields = asFields(value);
  const kind = DISK_KINDS.find((known) => known === fields?.kind);
  if (!fields || typeof fields.name !== 'string' || !kind) return undefined;
  const source = SOURCES.find((known) => known === fields.source) ?? 'estimate';
  const disk: NodeDisk = {
    name: fields.name,
    kind,
    sizeBytes: figure(fields.sizeBytes) ?? 0,
    root: fields.root === true,
    source,
  };

  for (const name of ['capacity', 'fixedCapacity'] as const) {
    const [iops, throughputBytes] = ['iops', 'throughputBytes'].map((key) => figure(asFields(fields[name])?.[key]));
    if (iops && throughputBytes) disk[name] = { iops, throughputBytes };
  }
  const [iopsRatio, throughputRatio] = ['iops', 'throughput'].map((key) =>
    figure(asFields(fields.readWriteRatio)?.[key]),
  );
  if (iopsRatio && throughputRatio) disk.readWriteRatio = { iops: iopsRatio, throughput: throughputRatio };
  return disk;
}

/** Reads `ioqos/disks`. Unknown fields and unreadable disks are skipped; another version gives undefined. */
export function parseDisksAnnotation(text: string): NodeDisk[] | undefined {
  const fields = parseFields(text);
  if (fields?.version !== DISKS_FORMAT_VERSION || !Array.isArray(fields.disks)) return undefined;
  return fields.disks.flatMap((disk) => parseDisk(disk) ?? []);
}

/** Reads the IO total. Either figure may be missing, and may be a string or a number. */
export function parseIoTotalAnnotation(text: string): Partial<IoRate> | undefined {
  const fields = parseFields(text);
  if (!fields) return undefined;
  const [iops, mib] = [figure(fields.iops), figure(fields.io_throughput)];
  const unreadable = (iops === undefined && fields.iops != null) || (mib === undefined && fields.io_throughput != null);
  return unreadable ? undefined : { iops, throughputBytes: mib === undefined ? undefined : mib * MIB };
}

/** Reads each group's space, in bytes or as a quantity. One unreadable figure voids all, as a part would make the node look too small. */
export function parseSpaceAnnotation(text: string): Map<string, number> | undefined {
  const fields = parseFields(text);
  if (!fields) return undefined;
  const groupBytes = new Map<string, number>();
  for (const [name, value] of Object.entries(fields)) {
    const bytes = figure(quantityBytes(value));
    if (bytes === undefined) return undefined;
    groupBytes.set(name, bytes);
  }
  return groupBytes;
}

/** Reads all three annotations. It never throws: what cannot be read counts as unpublished, and comes back as a problem. */
export function parseNodeAnnotations(annotations: StringMap | undefined, annotationPrefix: string): NodePublication {
  const problems: string[] = [];
  function read<T>(key: string, form: string, parse: (text: string) => T | undefined): T | undefined {
    const text = annotations?.[key];
    const value = text === undefined ? undefined : parse(text);
    if (text !== undefined && value === undefined)
      problems.push(`the annotation ${key} is ignored; write it as ${form}`);
    return value;
  }
  return {
    disks: read(
      DISKS_ANNOTATION,
      `{"version":${DISKS_FORMAT_VERSION},"disks":[...]}, or upgrade the scheduler`,
      parseDisksAnnotation,
    ),
    ioTotal: read(
      ioTotalAnnotation(annotationPrefix),
      '{"io_throughput":"<MiB/s>","iops":"<n>"}',
      parseIoTotalAnnotation,
    ),
    groupBytes: read(SPACE_ANNOTATION, '{"<volume group>":"<bytes>"}', parseSpaceAnnotation),
    problems,
  };
}

/** The disks named by a PersistentVolume's `ioqos/disks-behind`, once each. */
export function parseDisksBehind(text: string | undefined): string[] {
  return [...new Set((text ?? '').split(',').map((name) => name.trim()))].filter((name) => name !== '');
}
