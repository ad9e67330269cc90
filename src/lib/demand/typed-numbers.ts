/* Numbers as people type them. Where a figure has two readings it is refused, since a wrong guess is a wrong limit. */

/** Units before which `1.200` may well be twelve hundred. Nobody has 1200 Gi a second, or 1200k operations. */
const DOTTED = /^\+?[1-9]\d{0,2}\.\d{3}\s*($|iops|[kK]i|[kK]B|[mM](?!s)|[bB]|[uµμ]s)/i;

/** Whether the dot in a figure such as `16.000` may separate thousands. */
export const hasDottedThousands = (text: string): boolean => DOTTED.test(text.trim());

/** The plain spelling of a figure with separators or a decimal comma: `16,000`, `16.000`, `16 000`, `1,5k`. */
export function plainSpelling(given: string): string | undefined {
  const text = given.slice(0, 64).normalize('NFKC').trim();
  const [, digits, unit = ''] = /^\+?(\d[\d.,'’_\s]*?)\s*([\p{L}%/]*)$/u.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const isGrouped = /^[1-9]\d{0,2}([.,'’_\s])(\d{2,3}\1)*\d{3}$/.test(digits);
  const plain = isGrouped ? digits.replace(/\D/g, '') : digits.replace(/^(\d+),(\d+)$/, '$1.$2');
  return /^\d+(\.\d+)?$/.test(plain) && plain + unit !== given.trim() ? plain + unit : undefined;
}
