import stringWidth from 'string-width';
import { formatBytes } from '../../../lib/quantity.js';
import { paint, plain, type Style } from '../../output.js';
import { amount, counted, percent } from '../text.js';
import type { DiskFrame, Frame, Row } from './frame.js';
import { sparkline, type History } from './history.js';
import { noteOf, selectRows, verdictOf, type Selection } from './rows.js';
import type { SortKey } from './sort-keys.js';

export interface Screen extends Selection {
  columns: number;
  lines: number;
  /** Rows skipped at the top of each list that does not fit. */
  scroll: number;
  /** Shown instead of the keys. */
  notice?: string | undefined;
}

type Part = readonly [text: string, style?: Style | undefined];

interface Column {
  title: string;
  width: number;
  left?: boolean;
  sort?: SortKey;
  /** It is shown on screens at least this wide. */
  from?: number;
  cell(row: Row, disk: DiskFrame): Part;
}

const NAME_WIDTH = { least: 12, most: 56 };
const QUIET_FRAMES = 5;
const NOTE_STYLES: Record<string, Style> = { noisy: 'red', victim: 'yellow', 'at-cap': 'cyan' };
const KEYS = 'q quit  sort: i iops  t throughput  c cap  p pressure  n name  r reverse  a all';

const graphemes = (text: string): string[] => [...new Intl.Segmenter().segment(text)].map(({ segment }) => segment);

function head(characters: string[], width: number): string[] {
  let used = 0;
  return characters.filter((character) => (used += stringWidth(character)) <= width);
}

/** Pods of one workload differ at the end of their names, so the middle goes. */
function shorten(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  const [characters, tail] = [graphemes(text), Math.floor((width - 1) / 2)];
  return `${head(characters, width - 1 - tail).join('')}…${head(characters.toReversed(), tail).reverse().join('')}`;
}

/** Safe, coloured, and never wider than the screen. */
function line(parts: readonly Part[], columns: number): string {
  let room = columns;
  const fitted = parts.map(([text, style]) => {
    const safe = plain(text);
    const kept = stringWidth(safe) <= room ? safe : head(graphemes(safe), room).join('');
    room = kept === safe ? room - stringWidth(kept) : 0;
    return kept === '' ? '' : paint(style, kept);
  });
  return fitted.join('');
}

const count = (value: number): string => (value >= 99_999.5 ? `${Math.round(value / 1000)}k` : amount(value));
const bytes = (value: number): string => formatBytes(value).replace(/(\d{3})\.\d/, '$1').replace(/ B$| |iB$/g, '');
const share = (fraction: number | undefined, alarm: number): Part =>
  fraction === undefined ? ['-', 'dim'] : [percent(Math.min(9.99, fraction)), fraction >= alarm ? 'yellow' : undefined];

function columnsFor(screen: Screen, history: History, longestName: number): Column[] {
  const measure = screen.sort === 'throughput' ? 'throughputBytes' : 'iops';
  const name: Column = { title: 'POD', width: 0, left: true, sort: 'name', cell: (row) => [shorten(plain(row.name), name.width), NOTE_STYLES[row.role ?? '']] };
  const graph: Column = {
    title: measure === 'iops' ? 'IOPS HISTORY' : 'B/S HISTORY',
    ...{ width: 12, left: true, from: 72 },
    cell(row, { device }) {
      // All the graphs of a disk share one scale, so that they can be compared.
      const recent = (cgroup?: string): number[] => history.of(device, cgroup).slice(-graph.width).map((point) => point[measure]);
      return [sparkline(recent(row.cgroup), graph.width, Math.max(...recent(), ...recent(row.cgroup))), NOTE_STYLES[row.role ?? ''] ?? 'green'];
    },
  };
  const pressureGraph: Column = {
    ...{ title: 'PRESSURE HISTORY', width: 16, left: true, from: 150 },
    cell: (row, { device }) => [sparkline(history.of(device, row.cgroup).map(({ pressure = 0 }) => pressure), pressureGraph.width, 1), 'yellow'],
  };
  const all: Column[] = [
    name,
    { title: 'CLASS', width: 10, left: true, from: 130, cell: (row) => [row.qosClass ?? '-', 'dim'] },
    { title: 'IOPS', width: 6, sort: 'iops', cell: (row) => [count(row.iops)] },
    { title: 'READS', width: 6, from: 110, cell: (row) => [count(row.read.iops)] },
    { title: 'WRITES', width: 6, from: 110, cell: (row) => [count(row.write.iops)] },
    { title: 'B/S', width: 6, sort: 'throughput', cell: (row) => [bytes(row.throughputBytes)] },
    { title: 'CAP', width: 4, sort: 'cap', cell: (row) => share(row.capFraction, 0.9) },
    { title: 'WEIGHT', width: 6, from: 64, cell: (row) => [String(row.weight)] },
    { title: 'REQUEST', width: 7, from: 110, cell: ({ load, requested }) => share(requested > 0 ? load / requested : undefined, Infinity) },
    { title: 'PRESSURE', width: 8, sort: 'pressure', cell: (row) => share(row.pressure, 0.1) },
    graph,
    pressureGraph,
    { title: 'NOTE', width: 6, left: true, cell: (row) => [noteOf(row), NOTE_STYLES[noteOf(row)]] },
  ];
  const shown = all.filter(({ from = 0 }) => screen.columns >= from);
  const spare = (): number => screen.columns - shown.reduce((sum, { width }) => sum + width + 1, 0);
  name.width = Math.max(NAME_WIDTH.least, Math.min(spare(), NAME_WIDTH.most, Math.max(longestName, 22)));
  if (shown.includes(pressureGraph)) pressureGraph.width += Math.max(0, Math.floor(spare() / 2));
  graph.width += Math.max(0, spare());
  return shown;
}

function cells(columns: readonly Column[], cell: (column: Column) => Part): Part[] {
  return columns.flatMap((column): Part[] => {
    const [text, style] = cell(column);
    const padding = ' '.repeat(Math.max(0, column.width - stringWidth(text)));
    return [[' '], [column.left ? text + padding : padding + text, style]];
  });
}

function diskHeading(disk: DiskFrame, columns: number): Part[][] {
  const { name, root, iops, throughputBytes, loadFraction, source, busyFraction, latencyMs, saturated } = disk;
  const figures = [
    `${count(iops)} IOPS`,
    `${formatBytes(throughputBytes)}/s`,
    `${percent(loadFraction)} of ${source === 'estimate' ? 'estimate' : 'capacity'}`,
    busyFraction !== undefined && `busy ${percent(busyFraction)}`,
    latencyMs !== undefined && `${amount(latencyMs)} ms`,
  ];
  const title: Part[] = [[name, 'bold'], [root ? ' (root)  ' : '  ', 'dim'], [figures.filter(Boolean).join('  ')], [saturated ? '  FULL' : '', 'red']];
  const verdict = verdictOf(disk, Math.max(1, Math.floor(columns / 40)));
  if (!verdict) return [title];
  const [noisy, victims]: [Part, Part] = [[` ${verdict.noisy}`, 'red'], [` ${verdict.victims}`, 'yellow']];
  return stringWidth(noisy[0] + victims[0]) < columns ? [title, [noisy, [' '], victims]] : [title, [noisy], [victims]];
}

/** Lines for each list: a short one gets all that it needs, and the long ones share the rest. */
function shareLines(needs: readonly number[], available: number): number[] {
  const given = needs.map(() => 0);
  for (let left = available, last = -1; left > 0 && left !== last; ) {
    last = left;
    needs.forEach((need, index) => {
      if (left > 0 && (given[index] ?? 0) < need) [given[index], left] = [(given[index] ?? 0) + 1, left - 1];
    });
  }
  return given;
}

function titleParts({ node, mode, time, pressure, notInForce }: Frame): Part[] {
  return [
    ['ioqos top', 'bold'],
    [`  ${time.slice(11, 19)} UTC  ${shorten(plain(node), 24)}  `],
    [mode ?? 'no config', mode === 'enforce' ? 'green' : 'yellow'],
    [notInForce > 0 ? `  ${notInForce} not in force` : '', 'red'],
    [pressure === undefined ? '' : `  pressure ${percent(pressure)}`],
  ];
}

/** The whole screen, and how far it can scroll. */
export function drawScreen(frame: Frame, history: History, screen: Screen): { lines: string[]; maxScroll: number } {
  const lists = frame.disks.map((disk) => {
    const wasActive = ({ cgroup }: Row): boolean => history.of(disk.device, cgroup).slice(-QUIET_FRAMES).some(({ iops }) => iops > 0);
    return { disk, heading: diskHeading(disk, screen.columns), rows: selectRows(disk, screen, wasActive) };
  });
  const idle = lists.filter(({ disk, rows }) => rows.length === 0 && disk.iops === 0 && !disk.root);
  // On a node with more disks than lines, those in trouble must be the ones that show.
  const active = lists.filter((list) => !idle.includes(list)).sort((a, b) => Number(b.heading.length > 1) - Number(a.heading.length > 1));
  const columns = columnsFor(screen, history, Math.max(0, ...active.flatMap(({ rows }) => rows.map(({ name }) => stringWidth(plain(name))))));
  const top = [titleParts(frame), cells(columns, ({ title, sort }) => [title, sort === screen.sort ? 'inverse' : 'bold'])];
  const idleLine: Part[][] = idle.length > 0 ? [[[`idle: ${idle.map(({ disk }) => disk.name).join(', ')}`, 'dim']]] : [];

  const free = screen.lines - 1 - top.length - idleLine.length - active.reduce((sum, { heading }) => sum + heading.length, 0);
  const needs = active.map(({ rows }) => rows.length);
  const gap: Part[][] = free - needs.reduce((sum, need) => sum + need, 0) > active.length ? [[]] : [];
  const given = shareLines(needs, free);
  let maxScroll = 0;
  const body = active.flatMap(({ disk, heading, rows }, index): Part[][] => {
    const room = given[index] ?? 0;
    const shown = room >= rows.length || room < 2 ? room : room - 1;
    const first = Math.min(screen.scroll, rows.length - shown);
    maxScroll = Math.max(maxScroll, rows.length - shown);
    const more: Part[][] = shown < room ? [[[` … ${counted(rows.length - shown, 'more row')}: ↑ ↓ scroll`, 'dim']]] : [];
    return [...gap, ...heading, ...rows.slice(first, first + shown).map((row) => cells(columns, (column) => column.cell(row, disk))), ...more];
  });

  const above = [...top, ...body, ...gap, ...idleLine];
  const order = screen.notice ?? `sorted by ${screen.sort}${screen.reverse ? ', reversed' : ''}`;
  const footer: Part[] = screen.notice ? [[order, 'red']] : [[KEYS, 'dim'], [screen.columns > KEYS.length + order.length + 2 ? `  (${order})` : '', 'dim']];
  const parts = [...Array.from({ length: Math.max(0, screen.lines - 1) }, (_, index) => above[index] ?? []), footer];
  return { lines: parts.map((each) => line(each, screen.columns)), maxScroll };
}
