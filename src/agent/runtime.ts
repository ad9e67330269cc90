import { setFlagsFromString } from 'node:v8';

/** Fits V8 to a process that is nearly always idle. */
export function tuneRuntime(): void {
  // A pass is mostly system calls. The optimising compiler costs more CPU than it saves, and ten megabytes.
  setFlagsFromString('--no-opt');
  setFlagsFromString('--no-maglev');
  // Steady allocation would grow the young generation to 32 MiB, though little of it outlives a tick.
  setFlagsFromString('--semi-space-growth-factor=1');
  // The old generation keeps the pages that its garbage once filled, so it is collected sooner.
  setFlagsFromString('--heap-growing-percent=20');
  // Code that runs once a minute gains nothing from type feedback and machine code. Node 20 lacks the flag.
  if (parseInt(process.versions.node) > 20) setFlagsFromString('--invocation-count-for-feedback-allocation=100');
  // With so little to copy, waking helper threads costs more than they save.
  setFlagsFromString('--no-parallel-scavenge');
}
