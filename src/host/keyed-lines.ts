const DEVICE_NUMBER = /^\d+:\d+$/;

/** The `key=value` pairs of one line. */
export function parsePairs(line: string): Record<string, string> {
  const pairs: Record<string, string> = {};
  for (const word of line.split(' ')) {
    const equals = word.indexOf('=');
    if (equals > 0) pairs[word.slice(0, equals)] = word.slice(equals + 1);
  }
  return pairs;
}

/** What follows the device number on each line of a per-device file, by device. Other lines are skipped. */
export function parseDeviceLines(text: string): Record<string, string> {
  const lines: Record<string, string> = {};
  for (const line of text.split('\n')) {
    const [device = ''] = line.split(' ', 1);
    if (DEVICE_NUMBER.test(device)) lines[device] = line.slice(device.length).trim();
  }
  return lines;
}
