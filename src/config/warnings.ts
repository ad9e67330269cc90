import { baselineCapacity } from '../lib/disk/capacity.js';
import { formatBytes } from '../lib/quantity.js';
import { WORKABLE_CAP, type CapAmount } from '../lib/sharing/root-cap.js';
import { kernelName, matchesGlob, type DiskEntry } from './resolve.js';
import type { ConfigFile } from './schema.js';
import { MAX_PROBLEMS } from './values.js';

type Pool = NonNullable<ConfigFile['nodes']>[number];
type Scope = Omit<Pool, 'matchLabels'>;
type CapEntry = NonNullable<Scope['namespaces']>[number]['rootDisk'];

/** Each entry is compared with no more than this many before it, which keeps a huge config quick. */
const MAX_COMPARED = 100;

/** Warns of each entry that an earlier one always beats. */
function* shadowed<Entry>(
  list: string,
  entries: readonly Entry[],
  covers: (earlier: Entry, later: Entry) => boolean,
): Generator<string> {
  for (const [index, entry] of entries.entries()) {
    const winner = entries.slice(0, Math.min(index, MAX_COMPARED)).findIndex((earlier) => covers(earlier, entry));
    if (winner < 0) continue;
    yield `${list}[${index}] never applies: ${list}[${winner}] matches all that it does, and the first match wins; move it up, or merge the two`;
  }
}

/** Whether `wide` matches all that `narrow` does, as far as is plain to see. */
function globCovers(wide: string | undefined, narrow: string | undefined): boolean {
  if (wide === undefined || wide === narrow || wide === '*') return true;
  if (narrow === undefined || /[?[{(|!]/.test(narrow)) return false;
  return !(narrow.includes('*') && /[?[(!]/.test(wide)) && matchesGlob(narrow, wide);
}

/** The characters that a glob takes literally. */
function literalPart(glob: string): string {
  return glob
    .replace(/\[[^\]]*]/g, 'x')
    .replace(/\{.*}/g, (choices) => choices.replace(/,|\.\./g, ''))
    .replace(/[*?]/g, 'x')
    .replace(/^!|[!@+]?\(|[{})|]/g, '');
}

function listRemedy(glob: string): string | undefined {
  const names = glob.replace(/[{}]/g, '').split(/[,;\s]+/);
  return names.length > 1 ? `for several names, write "{${names.join(',')}}"` : undefined;
}

function namespaceProblem(glob: string): string | undefined {
  const literal = literalPart(glob);
  if (/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(literal) && (literal !== glob || glob.length <= 63)) return undefined;
  const remedy = listRemedy(glob) ?? 'write a name, or a glob such as "ci-*", and not a regular expression';
  return `can match no namespace, whose name has only small letters, digits and inner dashes; ${remedy}`;
}

function diskNameProblem(glob: string): string | undefined {
  const name = kernelName(glob);
  const [, disk] = /^((?:[shv]|xv)d[a-z]+)\d+$/.exec(name) ?? /^(nvme\d+n\d+|mmcblk\d+)p\d+$/.exec(name) ?? [];
  if (disk) return `is a partition, and only whole disks are matched; write ${disk}`;
  if (/^nvme\d+$/.test(name)) return `is a controller, and only disks are matched; write ${name}n1`;
  if (!/[/,;\s^$]|^(S|V|XV)D[A-Z]+$|^NVM[Ee]/.test(literalPart(name))) return undefined;
  return `can match no disk; ${listRemedy(name) ?? "write the kernel's name for it, such as sdb, or match its serial"}`;
}

function* lowCaps(key: string, rules: CapEntry): Generator<string> {
  const smallDisk = baselineCapacity('virtual');
  const figures: [string, CapAmount | undefined, keyof typeof WORKABLE_CAP, (amount: number) => string][] = [
    ['iops', rules?.default?.iops, 'iops', (amount) => `${Number(amount.toFixed(2))} IOPS`],
    ['throughput', rules?.default?.throughput, 'throughputBytes', (amount) => `${formatBytes(amount)}/s`],
  ];
  for (const [name, given, field, spell] of figures) {
    if (given === undefined) continue;
    const amount = typeof given === 'number' ? given : given.fractionOfDisk * smallDisk[field];
    if (amount >= WORKABLE_CAP[field]) continue;
    const where = typeof given === 'number' ? '' : ` on a disk of ${spell(smallDisk[field])}`;
    yield `${key}.default.${name} is ${spell(amount)}${where}, so low that pods would hang; raise it to at least ${spell(WORKABLE_CAP[field])}`;
  }
}

const diskCovers = ({ match: wide }: DiskEntry, { match: narrow }: DiskEntry): boolean =>
  globCovers(wide.name && kernelName(wide.name), narrow.name && kernelName(narrow.name)) &&
  // Even a star does not match a disk that states no model or serial.
  (['model', 'serial'] as const).every(
    (key) => wide[key] === undefined || (narrow[key] !== undefined && globCovers(wide[key], narrow[key])),
  );

function* scopeWarnings(prefix: string, { rootDisk, namespaces = [], disks = [] }: Scope): Generator<string> {
  yield* lowCaps(`${prefix}rootDisk`, rootDisk);
  if (rootDisk?.paths?.length === 0)
    yield `${prefix}rootDisk.paths is empty, so no disk is capped; remove the key to let the agent find the folders`;

  for (const [index, entry] of namespaces.entries()) {
    const problem = namespaceProblem(entry.match);
    if (problem) yield `${prefix}namespaces[${index}].match: ${JSON.stringify(entry.match)} ${problem}`;
    yield* lowCaps(`${prefix}namespaces[${index}].rootDisk`, entry.rootDisk);
  }
  yield* shadowed(`${prefix}namespaces`, namespaces, (earlier, later) => globCovers(earlier.match, later.match));
  const forSystem = namespaces.find(({ match }) => matchesGlob('kube-system', match));
  if (forSystem && forSystem.match !== 'kube-system' && !forSystem.exempt)
    yield `${prefix}namespaces: ${JSON.stringify(forSystem.match)} also matches kube-system, which is then capped; put {match: kube-system, exempt: true} before it`;

  for (const [index, { match }] of disks.entries()) {
    const problem = match.name && diskNameProblem(match.name);
    if (problem) yield `${prefix}disks[${index}].match.name: ${JSON.stringify(match.name)} ${problem}`;
  }
  yield* shadowed(`${prefix}disks`, disks, diskCovers);
}

const LABEL_NAME = '[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?';
const LABEL_KEY = new RegExp(`^([a-z0-9.-]{1,253}/)?${LABEL_NAME}$`);
const LABEL_VALUE = new RegExp(`^(${LABEL_NAME})?$`);

const poolCovers = (earlier: Pool, later: Pool): boolean =>
  Object.entries(earlier.matchLabels).every(([key, value]) => later.matchLabels[key] === value);

function* allWarnings(file: ConfigFile): Generator<string> {
  const pools = file.nodes ?? [];
  for (const [index, pool] of pools.entries()) {
    if (file.mode === 'off' && pool.mode && pool.mode !== 'off')
      yield `nodes[${index}].mode is ${pool.mode}, so mode: off does not reach the nodes that it matches`;
    for (const [key, value] of Object.entries(pool.matchLabels)) {
      if (LABEL_KEY.test(key) && LABEL_VALUE.test(value)) continue;
      yield `nodes[${index}].matchLabels: no Node can have the label ${JSON.stringify(`${key}=${value}`.slice(0, 100))}; write one exact key and value, with no glob or list`;
    }
    yield* scopeWarnings(`nodes[${index}].`, pool);
  }
  yield* shadowed('nodes', pools, poolCovers);
  yield* scopeWarnings('', file);
}

/** What is valid in a config, but seldom what was meant. Each names its key and the remedy. */
export function configWarnings(file: ConfigFile): string[] {
  const warnings: string[] = [];
  for (const warning of allWarnings(file)) {
    if (warnings.length === 2 * MAX_PROBLEMS) return [...warnings, 'there are more warnings; correct these first'];
    warnings.push(warning);
  }
  return warnings;
}
