import type { IoRate } from '../disk/io.js';

/** A volume's parameters, by their names in lower case. */
export type Parameters = Partial<Record<string, string>>;

/** How one cloud's CSI driver turns a class into a speed. */
export interface CloudDriver {
  /** The parameters that bear on speed, in lower case, each with the name that `speed` knows it by. */
  keys: Readonly<Record<string, string>>;
  /** The sustained speed, without bursts. An unknown size is NaN, and so is any figure that needs it. */
  speed(parameters: Parameters, gib: number): IoRate | undefined;
}

export const wholeNumber = (text: string | undefined): number | undefined =>
  text !== undefined && /^\+?\d{1,9}$/.test(text) && Number(text) > 0 ? Number(text) : undefined;
