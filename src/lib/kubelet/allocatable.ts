import type { ResourceList } from '../objects.js';
import { NANOS_PER_UNIT, toMillis, toUnits, type Nanos } from '../quantity.js';
import type { KubeletSettings } from './kubelet-settings.js';
import { resourceAmount } from './resources.js';
import { thresholdAmount } from './thresholds.js';

/** A resource whose capacity is not known is absent. */
export interface NodeAmounts {
  cpuMillis?: number;
  memoryBytes?: number;
  ephemeralStorageBytes?: number;
}

/** Allocatable is the capacity less the four terms between them, and never below zero. */
export interface AllocatableBreakdown {
  capacity: NodeAmounts;
  kubeReserved: NodeAmounts;
  systemReserved: NodeAmounts;
  hardEviction: NodeAmounts;
  hugePages: NodeAmounts;
  allocatable: NodeAmounts;
}

const RESOURCES = [
  { resource: 'cpu', field: 'cpuMillis', signal: undefined, round: toMillis },
  { resource: 'memory', field: 'memoryBytes', signal: 'memory.available', round: toUnits },
  { resource: 'ephemeral-storage', field: 'ephemeralStorageBytes', signal: 'nodefs.available', round: toUnits },
] as const;

function hardReservation({ thresholds }: KubeletSettings, signal: string | undefined, capacity: Nanos): Nanos {
  const value = thresholds.find((threshold) => threshold.kind === 'hard' && threshold.signal === signal)?.value;
  if (!value) return 0n;
  return 'quantity' in value ? value.quantity : BigInt(thresholdAmount(value, Number(toUnits(capacity)))) * NANOS_PER_UNIT;
}

/** What a node with this `status.capacity` offers to pods. */
export function nodeAllocatable(capacity: ResourceList, settings: KubeletSettings): AllocatableBreakdown {
  const result: AllocatableBreakdown = { allocatable: {}, capacity: {}, kubeReserved: {}, systemReserved: {}, hardEviction: {}, hugePages: {} };
  const hugePages = Object.keys(capacity).reduce((sum, name) => (name.startsWith('hugepages-') ? sum + resourceAmount(capacity, name) : sum), 0n);
  for (const { resource, field, signal, round } of RESOURCES) {
    if (capacity[resource] === undefined || (resource === 'ephemeral-storage' && !settings.localStorageCapacityIsolation)) continue;
    const total = resourceAmount(capacity, resource);
    const terms = {
      kubeReserved: settings.kubeReserved.amounts[resource] ?? 0n,
      systemReserved: settings.systemReserved.amounts[resource] ?? 0n,
      hardEviction: hardReservation(settings, signal, total),
      hugePages: resource === 'memory' ? hugePages : 0n,
    };
    const left = Object.values(terms).reduce((rest, term) => rest - term, total);
    for (const [name, nanos] of Object.entries({ ...terms, capacity: total, allocatable: left > 0n ? left : 0n })) {
      result[name as keyof AllocatableBreakdown][field] = Number(round(nanos));
    }
  }
  return result;
}
