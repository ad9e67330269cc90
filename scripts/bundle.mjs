// Builds the self-contained `ioqos` command. An argument names another output file.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';

const root = join(import.meta.dirname, '..');
const outfile = process.argv[2] ?? join(root, 'dist/ioqos.mjs');

const { outputFiles } = await build({
  entryPoints: [join(root, 'src/cli/main.ts')],
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.20',
  // The process keeps its source text in memory. Names stay, for readable stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  write: false,
  banner: {
    js: '#!/usr/bin/env node\nimport{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
});

// A running test must never see half a file.
mkdirSync(dirname(outfile), { recursive: true });
const temporary = `${outfile}.${process.pid}`;
writeFileSync(temporary, outputFiles[0].contents, { mode: 0o755 });
renameSync(temporary, outfile);
