export const HEALTHY = {
  unready: undefined,
  configError: undefined,
  passes: 12,
  failedPasses: 0,
  passSeconds: 0.25,
  lastPassMs: 1_800_000_000_000,
  kernelWrites: 16,
  watches: { pods: { synced: true, connected: true, errors: 0 }, node: { synced: true, connected: false, errors: 2 } },
  cgroupWatchWorks: true,
  apiRequests: { list: 2, watch: 4 },
  clean: false,
};

const LABEL = String.raw`(\w+)="((?:[^"\\\n]|\\["\\n])*)"`;
const SAMPLE = new RegExp(String.raw`^(?<name>\w+)(?:\{(?<labels>${LABEL}(?:,${LABEL})*)\})? (?<value>-?[\d.e+-]+)$`);
const unescape = (text) => text.replace(/\\(.)/g, (_, character) => (character === 'n' ? '\n' : character));

/** The samples of a scrape. It throws on a line that Prometheus would refuse, and on a repeated series. */
export function parseSamples(text: string) {
  const seen = new Set();
  return text
    .split('\n')
    .filter((line) => line !== '' && !line.startsWith('# '))
    .map((line) => {
      const { name, labels = '', value } = SAMPLE.exec(line)?.groups ?? {};
      if (name === undefined) throw new Error(`not a sample: ${line}`);
      if (seen.size === seen.add(`${name}{${labels}}`).size) throw new Error(`a repeated series: ${line}`);
      const pairs = [...labels.matchAll(new RegExp(LABEL, 'g'))].map(([, label, quoted]) => [label, unescape(quoted)]);
      return { name, labels: Object.fromEntries(pairs), value: Number(value) };
    });
}
