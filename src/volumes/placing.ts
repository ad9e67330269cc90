import type { DiskCapacity } from '../lib/disk/capacity.js';
import type { DemandSources } from '../lib/demand/model.js';
import { resolveDemand } from '../lib/demand/resolve.js';
import { addIo, NO_IO, scaleIo, type IoRate } from '../lib/disk/io.js';
import type { IoRequest } from '../lib/demand/request.js';
import { deliveredIo } from '../lib/disk/usage.js';

/**
 * What a volume asks of whichever of `disks` it is put on, given the sources of each pod that uses it. A percentage is
 * taken of their mean. Pods divide a claim's request, so the largest counts, and not their sum.
 */
export function requestToPlace(uses: readonly DemandSources[], disks: readonly DiskCapacity[]): IoRequest | undefined {
  const mean = (of: (disk: DiskCapacity) => IoRate): IoRate =>
    scaleIo(disks.map(of).reduce(addIo, NO_IO), 1 / Math.max(1, disks.length));
  const disk = {
    capacity: mean(({ capacity }) => capacity),
    fixedCapacity: mean(({ fixedCapacity, capacity }) => fixedCapacity ?? capacity),
  };
  return uses
    .flatMap((sources) => resolveDemand(sources, disk).request ?? [])
    .sort((a, b) => deliveredIo(b).iops - deliveredIo(a).iops)[0];
}
