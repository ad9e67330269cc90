import type { IoRate } from '../disk/io.js';

/** The IOPS and throughput shares of a root disk that `caps` leave: 2 when idle, and negative when oversubscribed. */
export function rootScore(capacity: IoRate, caps: IoRate): number {
  return (
    (capacity.iops - caps.iops) / capacity.iops +
    (capacity.throughputBytes - caps.throughputBytes) / capacity.throughputBytes
  );
}

/** One resource of a node, and what a pod would add to it. */
export interface Supply {
  /** Undefined where the node does not publish it. */
  total: number | undefined;
  used: number;
  requested: number;
}

export interface VolumeSupplies {
  iops: Supply;
  throughputBytes: Supply;
  spaceBytes: Supply;
}

export interface VolumeScore {
  /** Each 0 to 100: the percentage left after the request. */
  iops: number;
  throughput: number;
  space: number;
  /** Their sum, 0 to 300. */
  score: number;
  /** The sum with shortfalls left negative, which still tells full nodes apart. */
  unclamped: number;
}

function percentLeft({ total, used, requested }: Supply): number {
  return total ? ((total - used - requested) / total) * 100 : 0;
}

export function volumeScore(supplies: VolumeSupplies): VolumeScore {
  const iopsLeft = percentLeft(supplies.iops);
  const throughputLeft = percentLeft(supplies.throughputBytes);
  const spaceLeft = percentLeft(supplies.spaceBytes);
  const iops = Math.max(0, iopsLeft);
  const throughput = Math.max(0, throughputLeft);
  const space = Math.max(0, spaceLeft);
  return {
    iops,
    throughput,
    space,
    score: iops + throughput + space,
    unclamped: iopsLeft + throughputLeft + spaceLeft,
  };
}
