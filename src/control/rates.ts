import { NO_IO, type IoRate } from '../lib/disk/io.js';
import type { IoUsage } from '../lib/disk/usage.js';

/* Arithmetic on the four figures of an IoUsage. */

export const DIRECTIONS = ['read', 'write'] as const;
export type Direction = (typeof DIRECTIONS)[number];
export const MEASURES = ['iops', 'throughputBytes'] as const;
export type Measure = (typeof MEASURES)[number];

export function inEachDirection<Value>(valueIn: (direction: Direction) => Value): Record<Direction, Value> {
  return { read: valueIn('read'), write: valueIn('write') };
}

export function usageFrom(figure: (direction: Direction, measure: Measure) => number): IoUsage {
  return {
    read: { iops: figure('read', 'iops'), throughputBytes: figure('read', 'throughputBytes') },
    write: { iops: figure('write', 'iops'), throughputBytes: figure('write', 'throughputBytes') },
  };
}

export function combine(a: IoUsage, b: IoUsage, pick: (a: number, b: number) => number): IoUsage {
  return usageFrom((direction, measure) => pick(a[direction][measure], b[direction][measure]));
}

/** `a` times `aFactor`, plus `b` times `bFactor`. It is written out, since each party needs it in each tick. */
export function blend(a: IoUsage, aFactor: number, b: IoUsage, bFactor: number): IoUsage {
  return {
    read: {
      iops: a.read.iops * aFactor + b.read.iops * bFactor,
      throughputBytes: a.read.throughputBytes * aFactor + b.read.throughputBytes * bFactor,
    },
    write: {
      iops: a.write.iops * aFactor + b.write.iops * bFactor,
      throughputBytes: a.write.throughputBytes * aFactor + b.write.throughputBytes * bFactor,
    },
  };
}

export const only = (direction: Direction, usage: IoUsage): IoUsage =>
  direction === 'read' ? { read: usage.read, write: NO_IO } : { read: NO_IO, write: usage.write };

export const scaleUsage = (usage: IoUsage, factor: number): IoUsage => usageFrom((d, m) => usage[d][m] * factor);
export const totalIops = ({ read, write }: IoUsage): number => read.iops + write.iops;

export const requestBytes = ({ iops, throughputBytes }: IoRate): number => (iops > 0 ? throughputBytes / iops : 0);

export function sum<Item>(items: readonly Item[], figure: (item: Item) => number): number {
  return items.reduce((total, item) => total + figure(item), 0);
}

/** A moving mean after one more window. It forgets about two thirds in `memorySeconds`. */
export function smooth(mean: number, value: number, seconds: number, memorySeconds: number): number {
  return value + (mean - value) * Math.exp(-seconds / memorySeconds);
}

export function smoothUsage(mean: IoUsage, usage: IoUsage, seconds: number, memorySeconds: number): IoUsage {
  const kept = Math.exp(-seconds / memorySeconds);
  return blend(mean, kept, usage, 1 - kept);
}

/** What is left of `all` without `part`, and never less than nothing. */
export const subtractUsage = (all: IoUsage, part: IoUsage): IoUsage => combine(all, part, (a, b) => Math.max(0, a - b));
