/* Runs the real law of the bound on dirty pages on a simulated disk. */
import { nextFlood, type Flood } from '../../src/plan/flood.js';
import type { Drive } from './node.js';

export const FLOOD_SAMPLE_MS = 1000;

export class FloodWatch {
  private flood: Flood | undefined;
  private last: { bytes: number; writtenBytes: number } | undefined;

  constructor(
    private readonly drive: Drive,
    /** The disk's supposed bytes a second. */
    private readonly capacity: number,
  ) {}

  sample(): void {
    const { cache } = this.drive;
    const writers = [...cache.writers];
    const now = {
      bytes: cache.bytes,
      writtenBytes: writers.reduce((sum, each) => sum + each.counters.writtenBytes, 0),
    };
    const last = this.last ?? { ...now, bytes: 0 };
    this.last = now;
    this.flood = nextFlood(this.flood, {
      seconds: FLOOD_SAMPLE_MS / 1000,
      bytes: now.bytes,
      earlierBytes: last.bytes,
      writtenBytes: now.writtenBytes - last.writtenBytes,
      isDraining: Math.min(now.bytes, last.bytes) > 0,
      capacity: this.capacity,
      limit: writers.reduce((sum, each) => sum + each.writeLimitBytes, 0),
    });
    cache.boundBytes = this.flood?.boundBytes ?? Infinity;
  }
}
