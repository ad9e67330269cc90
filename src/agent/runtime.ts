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
  // With so little to copy, waking helper threads costs more than they save.
  setFlagsFromString('--no-parallel-scavenge');
  // The image's Node has the other flags, and an older one would complain of them.
  if (parseInt(process.versions.node) < 24) return;
  // Code that runs once a minute gains nothing from type feedback and machine code.
  setFlagsFromString('--invocation-count-for-feedback-allocation=100');
  // Otherwise the old generation takes eight megabytes of garbage at least, whatever the percentage above.
  setFlagsFromString('--memory-saver-mode');
}
