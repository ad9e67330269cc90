import type { DemandProblem } from '../lib/demand/declaration.js';
import { NO_IO, type IoRate } from '../lib/disk/io.js';
import { totalRequest } from '../lib/demand/request.js';
import type { PodCaps } from './cap-model.js';
import type { KnownPod, PlanContext } from './context.js';
import { planLimits } from './limits.js';
import type { DescribedDisk, PlannedDemand } from './model.js';
import { resolveFor } from './resolver.js';

/** A pod, with all that its annotations and the config come to. */
export interface ResolvedPod extends PodCaps {
  known: KnownPod;
  demands: PlannedDemand[];
  problems: DemandProblem[];
}

/** What a pod asks of one disk, in the terms in which the disk is shared out. */
export interface DiskDemand {
  known: KnownPod;
  /** Whether it has a request for a claim there. Only that is worth turning the kernel's automatic model on for. */
  declared: boolean;
  /** At 16K. */
  request: IoRate;
  background: boolean;
}

/** Resolves a pod's annotations for each raw disk that it uses: through a claim, a hostPath, or as its root disk. */
export function resolvePod(
  context: PlanContext,
  disks: readonly DescribedDisk[],
  known: KnownPod,
  rootCaps: PodCaps = { caps: [], limits: [] },
): ResolvedPod {
  const { caps } = rootCaps;
  const { limits, problems } = planLimits(context, disks, known, rootCaps);
  const demands: PlannedDemand[] = [];
  const { sources, observed } = known;
  if (!sources) return { known, caps, limits, demands, problems };

  for (const { device, root, capacity, fixedCapacity, readWriteRatio } of disks) {
    const volumes = sources.volumes.filter(({ backing }) => backing?.disks.includes(device));
    if (volumes.length === 0 && !root && !observed.hostPaths.some(({ disks }) => disks.includes(device))) continue;
    const disk = { capacity, fixedCapacity, readWriteRatio, cap: root ? caps[0]?.rate : undefined };
    const demand = resolveFor(known, `disk ${device}`, { ...sources, volumes }, disk);
    const { request, background, foreground, latencyGoalMs, origins } = demand;
    if (origins.length > 0) demands.push({ device, request, background, foreground, latencyGoalMs, origins });
    problems.push(...demand.problems);
  }
  return { known, caps, limits, demands, problems };
}

/** The pods that have a claim on a disk, a request for it, or background work there. */
export function demandsOn(disk: DescribedDisk, pods: readonly ResolvedPod[]): DiskDemand[] {
  const onDisk: DiskDemand[] = [];
  for (const { known, demands } of pods) {
    if (known.claims.length + demands.length === 0) continue;
    const hasClaim = known.claims.some(({ backing }) => backing?.disks.includes(disk.device));
    const { request, background = false } = demands.find(({ device }) => device === disk.device) ?? {};
    if (!hasClaim && !request && !background) continue;
    const total = request ? totalRequest(request, disk.readWriteRatio) : NO_IO;
    onDisk.push({ known, declared: hasClaim && request !== undefined, request: total, background });
  }
  return onDisk;
}
