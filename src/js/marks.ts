/** A picture's boxes and mask, from the JSON of Rust's `Marks`. */

import type { Box, Info, Marks, Mask } from "./types.js";

/** Rust's `Mask::OUTSIDE`. */
const OUTSIDE = -(2 ** 31);

type Runs = { size: { width: number; height: number }; runs: [number: number, count: number][] };
type Mark = { name: string; class: number; source: Box; edges: Box | null; mask: Runs | null };

/** The JSON of each picture in a batch that has any, from which `createLoader` makes its targets. */
export const marksOf = new WeakMap<Info, string>();

function maskOf({ size, runs }: Runs): Mask {
  const data = new Int32Array(size.width * size.height);
  let end = 0;
  for (const [number, count] of runs) {
    end += count;
    data.fill(number === OUTSIDE ? -1 : number, end - count, end);
  }
  return { ...size, data };
}

export function marksIn(json: string): Marks {
  const { objects, mask, source_mask } = JSON.parse(json);
  const object = ({ name, class: number, source, edges, mask }: Mark) => ({
    ...{ name, class: number, source, box: edges },
    ...(mask && { mask: maskOf(mask) }),
  });
  return {
    objects: objects.map(object),
    ...(mask && { mask: maskOf(mask) }),
    ...(source_mask && { sourceMask: maskOf(source_mask) }),
  };
}
