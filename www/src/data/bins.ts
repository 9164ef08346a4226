// Histograms. Each measure is counted in whole steps, so a bin's edges are values that a picture can have.

import { count } from "../format.ts";
import { type Loaded, type Measure, measures } from "./measures.ts";

const MAX_BINS = 10;
const SHAPES = [
  [1, 3],
  [9, 16],
  [2, 3],
  [3, 4],
  [1, 1],
  [4, 3],
  [3, 2],
  [16, 9],
  [3, 1],
] as const;

/** The values of a measure from `least` to `most`, both included, in that measure's steps. */
export interface Bin {
  measure: Measure;
  least: number;
  most: number;
}

/** The place among the usual shapes of the nearest. */
function shapeOf(aspect: number): number {
  const distances = SHAPES.map(([width, height]) => Math.abs(Math.log((aspect * height) / width)));
  return distances.indexOf(Math.min(...distances));
}

/** Tokens, a shape, or whole per cent, of which only none at all is 0. */
function stepOf(measure: Measure, item: Loaded): number {
  const value = measures[measure](item);
  if (measure === "tokens") return value;
  return measure === "aspect" ? shapeOf(value) : value && Math.max(1, Math.round(100 * value));
}

export function inBin({ measure, least, most }: Bin, item: Loaded): boolean {
  const step = stepOf(measure, item);
  return step >= least && step <= most;
}

const divisor = (a: number, b: number): number => (b ? divisor(b, a % b) : a);

/** A few values have a bar each. Many share bins of one width, from the least to the greatest. */
function rangesOver(values: number[]): [least: number, most: number][] {
  if (values.length <= MAX_BINS) return values.map((value) => [value, value]);
  const [least, most] = [values[0] as number, values.at(-1) as number];
  const step = values.reduce((common, value) => divisor(value - least, common), 0);
  const width = step * Math.ceil((most - least + step) / step / MAX_BINS);
  return Array.from({ length: Math.floor((most - least) / width) + 1 }, (_, at) => [
    least + at * width,
    Math.min(most, least + (at + 1) * width - step),
  ]);
}

export function histogram(measure: Measure, items: Loaded[]): (Bin & { pictures: number })[] {
  const counts = new Map<number, number>();
  for (const item of items) {
    const step = stepOf(measure, item);
    counts.set(step, (counts.get(step) ?? 0) + 1);
  }
  const steps = [...(measure === "aspect" ? SHAPES : counts).keys()].sort((a, b) => a - b);
  // No padding, or no crop, is a case of its own.
  const ranges = steps[0] === 0 ? [[0, 0] as const, ...rangesOver(steps.slice(1))] : rangesOver(steps);
  return ranges.map(([least, most]) => {
    const pictures = [...counts].reduce(
      (sum, [step, n]) => (step >= least && step <= most ? sum + n : sum),
      0,
    );
    return { measure, least, most, pictures };
  });
}

/** Short text for the axis. */
export function tickOf(measure: Measure, step: number): string {
  if (measure === "aspect") return SHAPES[step]?.join(":") ?? "";
  return measure === "tokens" ? count(step) : `${step}%`;
}

export function labelOf({ measure, least, most }: Bin): string {
  const [from, to] = [tickOf(measure, least), tickOf(measure, most)];
  if (measure !== "aspect") return `${least === most ? from : `${from} to ${to}`} ${measure}`;
  return `About ${from}${least === 0 ? " or taller" : least === SHAPES.length - 1 ? " or wider" : ""}`;
}

/** As the page's address holds it. */
export const spellBin = ({ measure, least, most }: Bin) => `${measure}:${least}:${most}`;

export function parseBin(text: string): Bin | undefined {
  const [, measure = "", least, most] = /^(\w+):(\d+):(\d+)$/.exec(text) ?? [];
  if (!Object.hasOwn(measures, measure)) return undefined;
  return { measure: measure as Measure, least: Number(least), most: Number(most) };
}
