import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type * as z from 'zod/mini';
import { codeOf, messageOf } from '../input/errors.js';

export const STATE_VERSION = 1;

/** JSON files by relative name: the state folder, or a recording's copy of it. */
export interface StateFolder {
  readonly path: string;
  /** Undefined when the file is absent. */
  read(name: string): string | undefined;
  list(subfolder: string): string[];
  /** All or nothing. `durable` also outlasts a power cut. */
  write(name: string, text: string, durable: boolean): void;
  remove(name: string): void;
}

function isAbsent(error: unknown): boolean {
  return codeOf(error) === 'ENOENT';
}

export function stateFolderAt(path: string): StateFolder {
  return {
    path,
    read(name) {
      try {
        return readFileSync(join(path, name), 'utf8');
      } catch (error) {
        if (isAbsent(error)) return undefined;
        throw error;
      }
    },
    list(subfolder) {
      try {
        return readdirSync(join(path, subfolder)).filter((name) => name.endsWith('.json')).sort().map((name) => `${subfolder}/${name}`);
      } catch {
        return [];
      }
    },
    write(name, text, durable) {
      const target = join(path, name);
      const temporary = `${target}.tmp`;
      mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
      const fd = openSync(temporary, 'w', 0o600);
      try {
        writeFileSync(fd, text);
        if (durable) fsyncSync(fd);
        renameSync(temporary, target);
      } catch (error) {
        rmSync(temporary, { force: true });
        throw error;
      } finally {
        closeSync(fd);
      }
    },
    remove: (name) => rmSync(join(path, name), { force: true }),
  };
}

export function stateFolderInMemory(files: Record<string, string> = {}): StateFolder {
  const texts = new Map(Object.entries(files));
  return {
    path: 'the recorded state folder',
    read: (name) => texts.get(name),
    list: (subfolder) => [...texts.keys()].filter((name) => name.startsWith(`${subfolder}/`)),
    write: (name, text) => void texts.set(name, text),
    remove: (name) => void texts.delete(name),
  };
}

export interface StateRead<T> {
  value?: T;
  /** Why a file that is there could not be used. */
  damage?: string;
}

export function readState<T>(folder: StateFolder, name: string, schema: z.ZodMiniType<T>): StateRead<T> {
  const damaged = (why: string): StateRead<T> => ({ damage: `${join(folder.path, name)} ${why}` });
  let data: { version?: unknown } | null;
  try {
    const text = folder.read(name);
    if (text === undefined) return {};
    data = JSON.parse(text) as typeof data;
  } catch (error) {
    return damaged(error instanceof SyntaxError ? 'is not valid JSON' : `cannot be read (${messageOf(error)})`);
  }
  if (typeof data?.version === 'number' && data.version > STATE_VERSION) return damaged(`has format version ${data.version}, from a newer ioqos`);
  const result = schema.safeParse(data);
  return result.success && data?.version === STATE_VERSION ? { value: result.data } : damaged('does not have the expected fields');
}

/** Every usable file of a subfolder, and what is wrong with the others. */
export function readAllState<T>(folder: StateFolder, subfolder: string, schema: z.ZodMiniType<T>): { files: Map<string, T>; damage: string[] } {
  const files = new Map<string, T>();
  const damage: string[] = [];
  for (const name of folder.list(subfolder)) {
    const read = readState(folder, name, schema);
    if (read.value !== undefined) files.set(name, read.value);
    if (read.damage !== undefined) damage.push(read.damage);
  }
  return { files, damage };
}

export function writeState(folder: StateFolder, name: string, value: object, { durable = true } = {}): void {
  folder.write(name, `${JSON.stringify({ version: STATE_VERSION, ...value })}\n`, durable);
}

/** A file name for any text, such as a disk's identity. */
export function fileNameFor(text: string): string {
  return `${encodeURIComponent(text).slice(-200)}.json`;
}
