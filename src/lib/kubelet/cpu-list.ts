/** More than any kernel supports. */
const MAX_CPU = 65_535;

/** The number of CPUs in a list such as `0-3,8`; undefined when it is not one. */
export function countCpuList(text: string): number | undefined {
  const ranges: [number, number][] = [];
  for (const part of text.split(',')) {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part.trim()) ?? [];
    if (first === undefined || Number(last) < Number(first) || Number(last) > MAX_CPU) return undefined;
    ranges.push([Number(first), Number(last)]);
  }
  let count = 0;
  let next = 0;
  for (const [first, last] of ranges.sort(([a], [b]) => a - b)) {
    count += Math.max(0, last + 1 - Math.max(first, next));
    next = Math.max(next, last + 1);
  }
  return count;
}
