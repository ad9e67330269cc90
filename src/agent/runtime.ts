import { setFlagsFromString } from 'node:v8';

/** Fits V8 to a process that is nearly always idle. */
export function tuneRuntime(): void {
  // A pass is mostly system calls. The optimising compiler costs more CPU than it saves, and ten megabytes.
  setFlagsFromString('--no-opt');
}
