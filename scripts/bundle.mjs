// Builds the self-contained `ioqos` command. An argument names another output file.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';

const root = join(import.meta.dirname, '..');
const outfile = process.argv[2] ?? join(root, 'dist/ioqos.mjs');

/** Only the kubeconfig reader of the Kubernetes client is used, and it needs two names from an index of 700 generated classes. */
const dropUnusedClient = {
  name: 'drop-unused-client',
  setup(bundler) {
    const contents =
      "export { createConfiguration } from './configuration.js'; export { ServerConfiguration } from './servers.js';";
    bundler.onLoad({ filter: /client-node.dist.gen.index\.js$/ }, () => ({ contents }));
  },
};

/** prom-client loads its default metrics, and OpenTelemetry for them, though they are never asked for. */
const dropDefaultMetrics = {
  name: 'drop-default-metrics',
  setup(bundler) {
    bundler.onLoad({ filter: /prom-client.lib.defaultMetrics\.js$/ }, () => ({
      contents: 'module.exports = undefined;',
    }));
  },
};

const { outputFiles } = await build({
  entryPoints: [join(root, 'src/main.ts')],
  bundle: true,
  platform: 'node',
  // An `import` of one of Node's modules loads all that it exports lazily, such as a second HTTP client. `require` does not.
  format: 'iife',
  target: 'node20.20',
  // The process keeps its source text in memory. Names stay, for readable stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  write: false,
  plugins: [dropUnusedClient, dropDefaultMetrics],
  // node-fetch's URL parser, with its Unicode tables, is one that Node has built in.
  alias: { 'whatwg-url': 'node:url' },
  banner: {
    js: '#!/usr/bin/env node\nimport{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
});

// One character beyond ASCII, in a regular expression or a comment, doubles the memory that the text takes.
const text = outputFiles[0].text.replace(
  /[^\0-\x7f]/g,
  (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
);

// A running test must never see half a file.
mkdirSync(dirname(outfile), { recursive: true });
const temporary = `${outfile}.${process.pid}`;
writeFileSync(temporary, text, { mode: 0o755 });
renameSync(temporary, outfile);

// The bundle knows its role by the name that it is called by, which the shims of pnpm and of Windows do not pass on.
if (!process.argv[2]) {
  for (const name of ['kubectl-ioqos', 'kubectl_complete-ioqos'])
    writeFileSync(join(root, `dist/${name}.mjs`), "#!/usr/bin/env node\nimport './ioqos.mjs';\n", { mode: 0o755 });
}
