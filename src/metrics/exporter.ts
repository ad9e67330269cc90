import type { CollectorSources, Scrape } from './collector.js';

export interface Exporter {
  contentType: string;
  render(scrape: Scrape): Promise<string>;
}

export function createExporter(_sources: CollectorSources): Exporter {
  return { contentType: 'text/plain; version=0.0.4; charset=utf-8', render: async () => '' };
}
