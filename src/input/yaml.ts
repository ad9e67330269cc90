import { LineCounter, parseAllDocuments } from 'yaml';
import { InputError, messageOf } from './errors.js';

export const MAX_NESTING = 64;
export const MAX_ALIASES = 1000;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function tooDeep(source: string): InputError {
  return new InputError(`${source} nests deeper than the limit of ${MAX_NESTING} levels; flatten it, or remove the alias that contains itself`);
}

function checkNesting(value: unknown, source: string, depth = 0): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth >= MAX_NESTING) throw tooDeep(source);
  for (const child of Object.values(value)) checkNesting(child, source, depth + 1);
}

function tryJson(text: string): unknown {
  try {
    return /^\s*[{[]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** The documents of a YAML or JSON text, without the empty ones. `source` names it in errors. */
export function parseDocuments(text: string, source: string): unknown[] {
  // kubectl's JSON can be large, and the YAML parser is far slower on it.
  const json = tryJson(text);
  const values = json === undefined ? parseYaml(text, source) : [json];
  for (const value of values) checkNesting(value, source);
  return values.filter((value) => value != null);
}

function parseYaml(text: string, source: string): unknown[] {
  const lineCounter = new LineCounter();
  return parseAllDocuments(text, { merge: true, prettyErrors: false, lineCounter, logLevel: 'error' }).map((document): unknown => {
    const [error] = document.errors;
    if (error?.code === 'RESOURCE_EXHAUSTION') throw tooDeep(source);
    if (error) {
      const { line, col } = lineCounter.linePos(error.pos[0]);
      throw new InputError(`${source}, line ${line}, column ${col}: ${error.message}; correct the YAML there`);
    }
    try {
      return document.toJS({ maxAliasCount: MAX_ALIASES });
    } catch (cause) {
      const excessive = /alias count/i.test(messageOf(cause));
      throw new InputError(`${source}: ${excessive ? `aliases expand past the limit of ${MAX_ALIASES}; write the values out` : messageOf(cause)}`);
    }
  });
}
