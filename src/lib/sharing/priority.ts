export const PRIORITY_ANNOTATION = 'ioqos/priority-class';

/** The values of the kernel's `io.prio.class`. */
export const PRIORITY_CLASSES = ['no-change', 'promote-to-rt', 'restrict-to-be', 'idle'] as const;
export type PriorityClass = (typeof PRIORITY_CLASSES)[number];

export function parsePriorityClass(text: string): PriorityClass | undefined {
  const name = text.trim().toLowerCase();
  return PRIORITY_CLASSES.find((known) => known === name);
}
