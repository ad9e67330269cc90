import type { IoRate } from '../../lib/disk/io.js';
import { KIB } from '../../lib/quantity.js';
import { plain, safeJson, table, type Cell } from '../../base/output.js';
import { percent } from '../../base/format.js';
import type { DiskFrame, Frame } from './frame.js';
import { causeLine, learnedText, responseText } from '../protection-text.js';
import { discardsText, lostText, noteOf, selectRows, verdictOf, type Selection } from './rows.js';

const HEADER = ['TIME', 'DISK', 'POD', 'IOPS', 'KIB/S', 'CAP', 'WEIGHT', 'PRESSURE', 'NOTE'];
const MOST_NAMES = 10;

const optionalPercent = (fraction: number | undefined): Cell =>
  fraction === undefined ? undefined : percent(fraction);

function diskRows(time: string, disk: DiskFrame, selection: Selection): Cell[][] {
  const start = ({ iops, throughputBytes }: IoRate, name: string): Cell[] => {
    return [time, disk.name, name, Math.round(iops), Math.round(throughputBytes / KIB)];
  };
  const total = [...start(disk, '(total)'), undefined, undefined, undefined, disk.saturated ? 'saturated' : undefined];
  const pods = selectRows(disk, selection).flatMap((row) => [
    [
      ...start(row, row.name),
      optionalPercent(row.capFraction),
      row.weight,
      optionalPercent(row.pressure),
      noteOf(row) || undefined,
    ],
    ...(row.containers ?? []).map((each) => [
      ...start(each, `${row.name}/${each.name}`),
      undefined,
      undefined,
      optionalPercent(each.pressure),
      undefined,
    ]),
  ]);
  return [total, ...pods];
}

function diskComments(disk: DiskFrame): string[] {
  const { name, protection } = disk;
  const verdict = verdictOf(disk, MOST_NAMES);
  const learned = protection && learnedText(protection.learned);
  const sentences = [
    learned && `learned ${learned}`,
    verdict && `${verdict.noisy}; ${verdict.victims}`,
    protection && causeLine(protection),
    protection && responseText(protection, MOST_NAMES),
    discardsText(disk, MOST_NAMES),
    lostText(disk, MOST_NAMES),
  ];
  return sentences.filter(Boolean).map((sentence) => plain(`# ${name}: ${sentence}`));
}

/** One word to a column, for grep and awk, and then the sentences about each disk as comments. */
export function plainLines({ time, disks }: Frame, selection: Selection): string {
  const rows = disks.flatMap((disk) => diskRows(time.slice(11, 19), disk, selection));
  return [table(HEADER, rows), ...disks.flatMap(diskComments)].join('\n');
}

/** The frame on one line. */
export function frameAsJson(frame: Frame, selection: Selection): string {
  return safeJson({ ...frame, disks: frame.disks.map((disk) => ({ ...disk, pods: selectRows(disk, selection) })) });
}
