/** The kernel's linear `io.cost.model`. The IOPS figures are for 4K requests. */
export interface CostModel {
  rbps: number;
  rseqiops: number;
  rrandiops: number;
  wbps: number;
  wseqiops: number;
  wrandiops: number;
}

/** The kernel's `io.cost.qos`: latency percentiles, their targets in microseconds, and the rate's bounds in percent. */
export interface CostQos {
  rpct: number;
  rlat: number;
  wpct: number;
  wlat: number;
  min: number;
  max: number;
}

export const DEFAULT_COST_QOS: CostQos = Object.freeze({
  rpct: 95,
  rlat: 75000,
  wpct: 95,
  wlat: 150000,
  min: 80,
  max: 120,
});
