import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { parseConfig } from '../src/config/load.js';
import * as library from '../src/lib/index.js';
import { ROOT } from './support/cli.js';

const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const pages = ['README.md', ...readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md')).map((name) => `docs/${name}`)];
const blocks = (page, language) => [...read(page).matchAll(new RegExp(`\`\`\`${language}\\n([^]*?)\`\`\``, 'g'))].map(([, text]) => text);
const anchors = (page) => [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) => title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'));

t.test('every link leads to a file and a heading', async (t) => {
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchors(target).includes(anchor)) ? [] : [`${page}: ${link}`];
    }),
  );
  t.same(broken, []);
});

t.test("the configuration page's examples are valid", async (t) => {
  t.same(blocks('docs/configuration.md', 'yaml').map((text) => Object.keys(parseConfig(text, 'example')).at(-1)), ['nodes', 'disks']);
});

t.test("the library page's example prints what it says, and the exports that it names exist", async (t) => {
  const [example] = blocks('docs/library.md', 'js');
  const args = ['--import=tsx', '--input-type=module', '-e', example.replace("'ioqos'", "'./src/lib/index.ts'")];
  const printed = execFileSync(process.execPath, args, { cwd: ROOT, encoding: 'utf8', env: {} });
  t.same(printed.trim().split('\n'), [...example.matchAll(/; \/\/ (.*)/g)].map(([, text]) => text));
  const named = [...read('docs/library.md').split('| Subject |')[1].matchAll(/`(\w+)`/g)].map(([, name]) => name);
  t.same(named.filter((name) => !(name in library)), ['bigint']);
});
