import { bucket, heavy, light, reads } from '../../bench/scorecard/scenes.js';

/** A volume of 1000 IOPS with one queue for reads and writes. */
export const disk = { ...bucket(1000, 60), takesTurns: false };
export const withoutCredit = (spec) => ({ ...spec, buckets: { ...spec.buckets, creditSeconds: 0.005 } });

/** Each waits for its answer before it asks again. */
export const clients = (depth, more = {}) => reads(depth, 8, { isAsync: false, ...more });
export const commits = (perSecond) => ({ type: 'commits', perSecond });
export const READER = light('reader', clients(1, { perSecond: 50 }));

/** By default they start once a database has had time to show its habit. */
export const many = (count, stream, startSeconds = 17, gapSeconds = 0) =>
  Array.from({ length: count }, (_, index) =>
    heavy(`pod-${index}`, [stream], { startSeconds: startSeconds + index * gapSeconds }),
  );
