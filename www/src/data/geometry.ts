// Where things lie in a picture: a patch in the sequence, and the crop in the original.

import type { Info, Rect } from "patchfeed";

/** A patch's place in the sequence. Patches are listed in squares of `merge` a side, each row by row. */
export function patchIndex(row: number, column: number, columns: number, merge: number): number {
  const square = Math.floor(row / merge) * (columns / merge) + Math.floor(column / merge);
  return square * merge * merge + (row % merge) * merge + (column % merge);
}

/** The part of the upright picture that the model sees, in fractions of its sides. */
export function keptBox({ source, region, resized, crop }: Info): Rect {
  const across = region.width / source.width;
  const down = region.height / source.height;
  return {
    x: region.x / source.width + across * (crop.x / resized.width),
    y: region.y / source.height + down * (crop.y / resized.height),
    width: across * (crop.width / resized.width),
    height: down * (crop.height / resized.height),
  };
}

/** Moves a box, in fractions of the upright picture, to where it lay before an EXIF orientation was applied. */
export function asStored(box: Rect, orientation: number): Rect {
  const x = [2, 3, 6, 7].includes(orientation) ? 1 - box.x - box.width : box.x;
  const y = [3, 4, 7, 8].includes(orientation) ? 1 - box.y - box.height : box.y;
  return orientation < 5 ? { ...box, x, y } : { x: y, y: x, width: box.height, height: box.width };
}
