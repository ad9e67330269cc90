export type SignalUnit = 'bytes' | 'inodes' | 'processes';
export type PressureCondition = 'MemoryPressure' | 'DiskPressure' | 'PIDPressure';

/** The kubelet's eviction signals. `allocatableMemory.available` is the memory left in the cgroup that holds all pods. */
export const EVICTION_SIGNALS = [
  'memory.available',
  'allocatableMemory.available',
  'nodefs.available',
  'nodefs.inodesFree',
  'imagefs.available',
  'imagefs.inodesFree',
  'containerfs.available',
  'containerfs.inodesFree',
  'pid.available',
] as const;
export type EvictionSignal = (typeof EVICTION_SIGNALS)[number];

export interface SignalObservation {
  available: number;
  capacity: number;
}

/** A signal that was not observed is absent. */
export type SignalObservations = Partial<Record<EvictionSignal, SignalObservation>>;

export function isEvictionSignal(name: string): name is EvictionSignal {
  return (EVICTION_SIGNALS as readonly string[]).includes(name);
}

export function signalUnit(signal: EvictionSignal): SignalUnit {
  if (signal === 'pid.available') return 'processes';
  return signal.endsWith('.inodesFree') ? 'inodes' : 'bytes';
}

export function signalCondition(signal: EvictionSignal): PressureCondition {
  if (signal === 'pid.available') return 'PIDPressure';
  return signal.includes('fs.') ? 'DiskPressure' : 'MemoryPressure';
}

/** What the kubelet counts as memory in use: all but the page cache that is easy to drop. */
export function workingSetBytes(usageBytes: number, inactiveFileBytes: number): number {
  return Math.max(0, usageBytes - inactiveFileBytes);
}
