import { quoteValue } from '../lib/demand/claim-annotations.js';
import type { Statement } from '../lib/demand/declaration.js';
import { objectLabel, type FieldOrigin } from '../lib/demand/model.js';
import { formatField } from '../lib/demand/resolve.js';

export interface OriginLine {
  /** `request`, `limit`, `latency` and so on. */
  label: string;
  text: string;
}

const statementsText = (statements: readonly Statement[]): string =>
  statements.map(({ object, key, text }) => `${objectLabel(object)} (${key}: ${quoteValue(text)})`).join(' and ');

/** For each field, its value, where that came from and what it overrode. Reads and writes that agree share a line. */
export function originLines(origins: readonly FieldOrigin[]): OriginLine[] {
  const lines = new Map<string, { label: string; value: string; directions: string[]; source: string }>();
  for (const { field, value: amount, from, overrode } of origins) {
    const [, label = field.replace('-', ' '), direction] = /^(request|limit)-(read|write)-/.exec(field) ?? [];
    const value = formatField(field, amount);
    const over = overrode.length > 0 ? `; it overrides ${statementsText(overrode)}` : '';
    const source = `from ${from.length > 0 ? statementsText(from) : 'the root-disk cap'}${over}`;
    const key = [label, value, source].join('\n');
    const directions = [...(lines.get(key)?.directions ?? []), ...(direction ? [`${direction}s`] : [])];
    lines.set(key, { label, value, directions, source });
  }
  return [...lines.values()].map(({ label, value, directions, source }) => ({
    label,
    text: `${value}${directions.length > 0 ? ` for ${directions.join(' and for ')}` : ''}, ${source}`,
  }));
}
