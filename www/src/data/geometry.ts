// Where things lie in a picture: a patch in the sequence, and the crop in the original.

import type { Info, Margins, Recipe, Rect, Size, Space } from "patchfeed";

/** A patch's place in the sequence. Patches are listed in squares of `merge` a side, each row by row. */
export function patchIndex(row: number, column: number, columns: number, merge: number): number {
  const square = Math.floor(row / merge) * (columns / merge) + Math.floor(column / merge);
  return square * merge * merge + (row % merge) * merge + (column % merge);
}

export function grow({ width, height }: Size, { left, top, right, bottom }: Margins): Size {
  return { width: left + width + right, height: top + height + bottom };
}

/** The size of the picture that the model gets or, with tiles, that they are cut from. */
export const canvasSize = ({ crop, padding }: Info) => grow(crop, padding);

export const storedSize = ({ source, orientation }: Info): Size =>
  orientation < 5 ? source : { width: source.height, height: source.width };

/** The part of the picture that the model sees, in pixels of `space`. Any fill around it is left out. */
export function keptRect(recipe: Recipe, info: Info, space: Space): Rect {
  const { zeros, padding, crop, region } = info;
  const [x, y] = [zeros.left + padding.left, zeros.top + padding.top];
  const [left, top, right, bottom] = recipe.mapBox(
    info,
    [x, y, x + crop.width, y + crop.height],
    "model",
    "upright",
  );
  const clipped = [
    Math.max(left, region.x),
    Math.max(top, region.y),
    Math.min(right, region.x + region.width),
    Math.min(bottom, region.y + region.height),
  ] as const;
  const box = space === "upright" ? clipped : recipe.mapBox(info, clipped, "upright", space);
  return { x: box[0], y: box[1], width: box[2] - box[0], height: box[3] - box[1] };
}

/** The share of the picture's area that the model does not see. */
export function croppedShare(recipe: Recipe, info: Info): number {
  const { width, height } = keptRect(recipe, info, "upright");
  // Rounded, so that a picture that is kept whole is not a hair short of it.
  return Math.max(0, Number((1 - (width * height) / (info.source.width * info.source.height)).toFixed(9)));
}
