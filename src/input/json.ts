import { MAX_NESTING, tooDeep } from './limits.js';

/** Where the string that opens at `start` closes. */
function closingQuote(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

/**
 * The values of a JSON text, which may hold several in a row, as `jq` prints them. Throws SyntaxError for what is not JSON.
 * Depth is counted on the way, so nothing too deep is ever built.
 */
export function parseJsonValues(text: string, source: string): unknown[] {
  const values: unknown[] = [];
  let depth = 0;
  let start = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = closingQuote(text, at);
    else if ((character === '{' || character === '[') && ++depth > MAX_NESTING) throw tooDeep(source);
    else if ((character === '}' || character === ']') && --depth === 0) {
      values.push(JSON.parse(text.slice(start, at + 1)));
      start = at + 1;
    }
  }
  if (text.slice(start).trim()) values.push(JSON.parse(text.slice(start)));
  return values;
}
