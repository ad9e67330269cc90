import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from './cli.js';

export const goldenPath = (name: string) => join(ROOT, 'test/golden', name);

/** Compares text with its file in test/golden. `UPDATE_GOLDEN=1 npm test` writes the files again. */
export function matchGolden(t, name: string, text: string) {
  const path = goldenPath(name);
  if (process.env.UPDATE_GOLDEN === '1') {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  t.equal(text, readFileSync(path, 'utf8'), `matches ${name}; after a change that was meant, run with UPDATE_GOLDEN=1`);
}
