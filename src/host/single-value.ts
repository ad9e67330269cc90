import type { HostFs } from './fs.js';

/** A kernel file that holds one whole number, or `max`, which reads as Infinity. Undefined for anything else. */
export function readSingleValue(fs: HostFs, path: string): number | undefined {
  const text = fs.read(path)?.trim() ?? '';
  return text === 'max' ? Infinity : /^-?\d+$/.test(text) ? Number(text) : undefined;
}
