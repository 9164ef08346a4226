// Where things lie in a picture: a patch in the sequence, and the crop in the original.

import type { Info, Recipe, Rect, Size } from "patchfeed";

/** A patch's place in the sequence. Patches are listed in squares of `merge` a side, each row by row. */
export function patchIndex(row: number, column: number, columns: number, merge: number): number {
  const square = Math.floor(row / merge) * (columns / merge) + Math.floor(column / merge);
  return square * merge * merge + (row % merge) * merge + (column % merge);
}

/** The size of the picture that the model gets or, with tiles, that they are cut from. */
export function canvasSize({ crop, padding }: Info): Size {
  return {
    width: padding.left + crop.width + padding.right,
    height: padding.top + crop.height + padding.bottom,
  };
}

/** The part of the upright picture that the model sees, in fractions of its sides. */
export function keptBox(recipe: Recipe, info: Info): Rect {
  const { width, height } = canvasSize(info);
  const sides = [info.source.width, info.source.height];
  // Rounded, so that a picture that is kept whole is not a hair short of it.
  const [left = 0, top = 0, right = 1, bottom = 1] = recipe
    .mapBox(info, [0, 0, width, height], "model", "upright")
    .map((edge, at) => Math.min(1, Math.max(0, Number((edge / (sides[at % 2] as number)).toFixed(9)))));
  return { x: left, y: top, width: right - left, height: bottom - top };
}

/** Moves a box, in fractions of the upright picture, to where it lay before an EXIF orientation was applied. */
export function asStored(box: Rect, orientation: number): Rect {
  const x = [2, 3, 6, 7].includes(orientation) ? 1 - box.x - box.width : box.x;
  const y = [3, 4, 7, 8].includes(orientation) ? 1 - box.y - box.height : box.y;
  return orientation < 5 ? { ...box, x, y } : { x: y, y: x, width: box.height, height: box.width };
}
