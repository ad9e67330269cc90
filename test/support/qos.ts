import { ioqos } from './cli.js';

/** What `ioqos qos` predicts for raw manifests. */
export const qosOf = (objects, ...flags) =>
  JSON.parse(ioqos(['qos', '-f', '-', '-o', 'json', ...flags], { input: JSON.stringify(objects) }).stdout);
