// The numbers that describe a loaded picture, and their totals and histograms over a dataset.

import { count, percent } from "../format.ts";
import type { Loaded } from "./survey.ts";

export const measures = {
  tokens: ({ info }: Loaded) => info.tokens,
  aspect: ({ info }: Loaded) => info.source.width / info.source.height,
  padding: ({ info, length }: Loaded) => (length - info.tokens) / length,
  cropped: ({ kept }: Loaded) => 1 - kept.width * kept.height,
};

export type Measure = keyof typeof measures;

export function totals(items: Loaded[]) {
  let tokens = 0;
  let length = 0;
  let cropped = 0;
  for (const item of items) {
    tokens += item.info.tokens;
    length += item.length;
    cropped += measures.cropped(item);
  }
  return {
    tokens,
    length,
    meanTokens: items.length && tokens / items.length,
    padding: length && (length - tokens) / length,
    meanCropped: items.length && cropped / items.length,
  };
}

/** The values of a measure above `above`, up to and including `upTo`. */
export interface Bin {
  measure: Measure;
  above: number;
  upTo: number;
  /** Short text for the axis. */
  tick: string;
  label: string;
}

export function inBin({ measure, above, upTo }: Bin, item: Loaded): boolean {
  const value = measures[measure](item);
  return value > above && value <= upTo;
}

/** At most 16 bins of one width, a power of two, that reach the longest sequence. */
export function tokenBins(items: Loaded[]): Bin[] {
  const longest = items.reduce((most, { length }) => Math.max(most, length), 1);
  const width = 2 ** Math.max(0, Math.ceil(Math.log2(longest / 16)));
  return Array.from({ length: Math.ceil(longest / width) }, (_, at) => {
    const [above, upTo] = [at * width, (at + 1) * width];
    const label = `${count(above + 1)} to ${count(upTo)} tokens`;
    return { measure: "tokens", above, upTo, tick: at % 4 === 3 ? count(upTo) : "", label };
  });
}

const ASPECTS: [number, number][] = [
  [1, 3],
  [9, 16],
  [2, 3],
  [3, 4],
  [1, 1],
  [4, 3],
  [3, 2],
  [16, 9],
  [3, 1],
];

/** Each picture goes to the nearest of the usual shapes. */
export const aspectBins: Bin[] = ASPECTS.map(([width, height], at) => {
  const between = (other?: [number, number]) => other && Math.sqrt(((width / height) * other[0]) / other[1]);
  const [above, upTo] = [between(ASPECTS[at - 1]), between(ASPECTS[at + 1])];
  const tick = `${width}:${height}`;
  const label = `About ${tick}${above ? "" : " or taller"}${upTo ? "" : " or wider"}`;
  return { measure: "aspect", above: above ?? 0, upTo: upTo ?? Infinity, tick, label };
});

/** None, then tenths. */
export const paddingBins: Bin[] = Array.from({ length: 11 }, (_, at) => {
  const [above, upTo] = [(at - 1) / 10, at / 10];
  const label = at ? `${percent(above)} to ${percent(upTo)} padding` : "No padding";
  return { measure: "padding", above, upTo, tick: at % 2 ? "" : percent(upTo), label };
});
