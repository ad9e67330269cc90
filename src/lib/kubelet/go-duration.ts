const UNIT_SECONDS: Record<string, number> = { ns: 1e-9, us: 1e-6, µs: 1e-6, μs: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600 };
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|[uµμm]s|[smh])/gy;
const MAX_LENGTH = 64;

/** The seconds in a duration as Go spells it (`1m30s`, `1.5h`, `0`); undefined for anything else, a negative one included. */
export function parseGoDuration(text: string): number | undefined {
  const body = text.replace(/^\+/, '');
  if (body === '0') return 0;
  const terms = body.length <= MAX_LENGTH ? [...body.matchAll(TERM)] : [];
  if (terms.length === 0 || terms.map(([term]) => term).join('') !== body) return undefined;
  return terms.reduce((seconds, [, amount, unit = '']) => seconds + Number(amount) * (UNIT_SECONDS[unit] ?? 0), 0);
}
