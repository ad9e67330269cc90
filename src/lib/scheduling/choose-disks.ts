import { addIo, NO_IO, type IoRate } from '../disk/io.js';
import { totalRequest, type IoRequest } from '../demand/request.js';
import { weightOnDisk, type WeightReference } from '../sharing/weight.js';
import { compareNames, ioOpenToVolumes, type PublishedDisk } from './node-annotations.js';

export const DISK_ALGORITHMS = ['least-burden', 'most-available'] as const;
export type DiskAlgorithm = (typeof DISK_ALGORITHMS)[number];

/** A disk with what its volumes already take. `sizeBytes` is its space open to volumes. */
export interface LoadedDisk extends PublishedDisk {
  usedBytes: number;
  usedIo: IoRate;
  weightSum: number;
}

export interface VolumeNeed {
  sizeBytes: number;
  /** Undefined for a claim that declares no IO. */
  request: IoRequest | undefined;
}

export interface ChoiceOptions {
  /** Defaults to `least-burden`. */
  algorithm?: DiskAlgorithm;
  reserve: number;
  penalty: number;
  weightReference?: WeightReference;
}

export interface DiskChoice {
  algorithm: DiskAlgorithm;
  step: 1 | 2 | 3 | 4;
  /** The step in words. */
  reason: string;
  /** In the order to fill them. The bytes add up to the size asked for. */
  disks: { name: string; bytes: number }[];
}

interface Candidate {
  name: string;
  root: boolean;
  freeBytes: number;
  hasSpace: boolean;
  hasIo: boolean;
  weightSum: number;
  headroom: number;
}

type Rank = (candidate: Candidate) => number;

const lowestWeightSum: Rank = ({ weightSum }) => -weightSum;
const mostHeadroom: Rank = ({ headroom }) => headroom;
const leastFreeSpace: Rank = ({ freeBytes }) => -freeBytes;
const mostFreeSpace: Rank = ({ freeBytes }) => freeBytes;

interface Step {
  step: DiskChoice['step'];
  reason: string;
  /** The disks that this step may use. */
  among(all: Candidate[]): Candidate[];
  rank: Rank;
}

const withSpace = (all: Candidate[]): Candidate[] => all.filter(({ hasSpace }) => hasSpace);
const withIo = (all: Candidate[]): Candidate[] => all.filter(({ hasIo }) => hasIo);
const withBoth = (all: Candidate[]): Candidate[] => withIo(withSpace(all));
const any = (all: Candidate[]): Candidate[] => all;

const LIGHTEST_THAT_FITS: Step = {
  step: 2,
  reason: 'the lowest weight sum of the disks with the space and the IO',
  among: withBoth,
  rank: lowestWeightSum,
};

/** The first step whose disks hold the volume chooses. */
const STEPS: Record<DiskAlgorithm, Step[]> = {
  'least-burden': [
    {
      step: 1,
      reason: 'the only disk with the space',
      among: (all) => (withSpace(all).length === 1 ? withSpace(all) : []),
      rank: lowestWeightSum,
    },
    LIGHTEST_THAT_FITS,
    {
      step: 3,
      reason: 'no disk has the space alone; spans those with the IO, lowest weight sum first',
      among: (all) => (withSpace(all).length === 0 ? withIo(all) : []),
      rank: lowestWeightSum,
    },
    { step: 4, reason: 'no disk with the space has the IO; the best score', among: withSpace, rank: mostHeadroom },
    {
      step: 4,
      reason: 'the disks with the IO lack the space; spans disks, best score first',
      among: any,
      rank: mostHeadroom,
    },
  ],
  // Its first step only narrows the disks to those with the IO, so it never chooses.
  'most-available': [
    LIGHTEST_THAT_FITS,
    {
      step: 3,
      reason: 'no disk with the IO has the space alone; spans them, least free space first',
      among: withIo,
      rank: leastFreeSpace,
    },
    {
      step: 4,
      reason: 'the disks with the IO lack the space; the most free space',
      among: withSpace,
      rank: mostFreeSpace,
    },
    {
      step: 4,
      reason: 'the disks with the IO lack the space; spans disks, most free space first',
      among: any,
      rank: mostFreeSpace,
    },
  ],
};

function ioOn(disk: PublishedDisk, request: IoRequest | undefined): IoRate {
  return request ? totalRequest(request, disk.readWriteRatio) : NO_IO;
}

function candidateOf(disk: LoadedDisk, need: VolumeNeed, options: ChoiceOptions): Candidate {
  const total = ioOpenToVolumes(disk, options.reserve);
  const io = ioOn(disk, need.request);
  const weight = weightOnDisk(io, disk, options.weightReference);
  const freeBytes = Math.max(0, disk.sizeBytes - disk.usedBytes);
  // What is not asked for cannot be lacking, even on an oversubscribed disk.
  const has = (key: keyof IoRate): boolean => io[key] <= Math.max(0, total[key] - disk.usedIo[key]);
  const left = (key: keyof IoRate): number =>
    total[key] > 0 ? (total[key] - disk.usedIo[key] - io[key]) / total[key] : 0;
  return {
    name: disk.name,
    root: disk.root,
    freeBytes,
    hasSpace: freeBytes >= need.sizeBytes,
    hasIo: has('iops') && has('throughputBytes'),
    weightSum: disk.weightSum,
    headroom: left('iops') + left('throughputBytes') + weight / (disk.weightSum + weight),
  };
}

/** A root disk's score, made worse whatever its sign. */
export function penalise(score: number, penalty: number): number {
  return score < 0 ? score / penalty : score * penalty;
}

function bestFirst(candidates: Candidate[], rank: Rank, penalty: number): Candidate[] {
  const score = (candidate: Candidate): number =>
    candidate.root ? penalise(rank(candidate), penalty) : rank(candidate);
  // No penalty moves a score of zero, so a root disk also loses ties.
  return candidates.toSorted((a, b) => score(b) - score(a) || Number(a.root) - Number(b.root) || compareNames(a, b));
}

function fill(ordered: Candidate[], sizeBytes: number): DiskChoice['disks'] | undefined {
  const parts: DiskChoice['disks'] = [];
  let missingBytes = sizeBytes;
  for (const { name, freeBytes } of ordered) {
    if (freeBytes >= missingBytes) return [...parts, { name, bytes: missingBytes }];
    if (freeBytes > 0) parts.push({ name, bytes: freeBytes });
    missingBytes -= freeBytes;
  }
  return undefined;
}

/** The disk or disks for a new volume, or undefined when all of them together lack the space. */
export function chooseDisks(disks: LoadedDisk[], need: VolumeNeed, options: ChoiceOptions): DiskChoice | undefined {
  const { algorithm = 'least-burden' } = options;
  const candidates = disks.map((disk) => candidateOf(disk, need, options));
  for (const { step, reason, among, rank } of STEPS[algorithm]) {
    const parts = fill(bestFirst(among(candidates), rank, options.penalty), need.sizeBytes);
    if (parts) return { algorithm, step, reason, disks: parts };
  }
  return undefined;
}

/** The disks with one more volume on them. Its IO and its weight count in full on each of its `parts`. */
export function withVolume(
  disks: LoadedDisk[],
  parts: DiskChoice['disks'],
  request: IoRequest | undefined,
  weightReference?: WeightReference,
): LoadedDisk[] {
  return disks.map((disk) => {
    const part = parts.find(({ name }) => name === disk.name);
    if (!part) return disk;
    const io = ioOn(disk, request);
    const weightSum = disk.weightSum + weightOnDisk(io, disk, weightReference);
    return { ...disk, usedBytes: disk.usedBytes + part.bytes, usedIo: addIo(disk.usedIo, io), weightSum };
  });
}
