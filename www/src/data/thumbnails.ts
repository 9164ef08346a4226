// Small copies of the pictures most recently shown, within a fixed amount of memory.

import type { Marks, Picture, Size } from "patchfeed";
import { paintMarks } from "./marks.ts";
import { Recent } from "./recent.ts";
import type { Entry } from "./source.ts";
import type { Survey } from "./survey.ts";

const LONG_SIDE_CSS_PIXELS = 256;
const MAX_ON_A_SHEET = 6;
const MAX_BYTES = 48e6;
/** A bitmap takes more than its pixels, so a tiny one counts as this much. */
const LEAST_BYTES = 128e3;

const cache = new Recent<Entry, ImageBitmap>(MAX_BYTES, (bitmap) => bitmap.close());
let cachedFor: Survey | undefined;

function shrunk({ data, width, height }: Picture, side: number): Promise<ImageBitmap> {
  const scale = Math.min(1, side / Math.max(width, height));
  return createImageBitmap(new ImageData(data, width, height), {
    resizeWidth: Math.ceil(width * scale),
    resizeHeight: Math.ceil(height * scale),
    resizeQuality: "medium",
  });
}

/** One picture, or the first of a list side by side. */
async function sheetOf(pictures: Picture[], side: number): Promise<ImageBitmap> {
  if (pictures.length === 1) return shrunk(pictures[0] as Picture, side);
  const shown = pictures.slice(0, MAX_ON_A_SHEET);
  const columns = shown.length === 4 ? 2 : Math.max(1, Math.min(3, shown.length));
  const cell = Math.floor(side / columns);
  const sheet = new OffscreenCanvas(columns * cell, Math.max(1, Math.ceil(shown.length / columns)) * cell);
  const context = sheet.getContext("2d");
  for (const [at, picture] of shown.entries()) {
    const bitmap = await shrunk(picture, cell);
    const scale = (0.97 * cell) / Math.max(bitmap.width, bitmap.height);
    const [width, height] = [scale * bitmap.width, scale * bitmap.height];
    const [x, y] = [cell * ((at % columns) + 0.5), cell * (Math.floor(at / columns) + 0.5)];
    context?.drawImage(bitmap, x - width / 2, y - height / 2, width, height);
    bitmap.close();
  }
  return sheet.transferToImageBitmap();
}

/** It uses up the bitmap, which shows a picture of this size. */
function withMarks(bitmap: ImageBitmap, size: Size, marks: Marks): ImageBitmap {
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
  const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
  const [scale, line] = [bitmap.width / size.width, Math.max(bitmap.width, bitmap.height) / 110];
  context.drawImage(bitmap, 0, 0);
  paintMarks(context, { marks, on: "box", size, transform: [scale, 0, 0, scale, 0, 0], line });
  bitmap.close();
  return canvas.transferToImageBitmap();
}

/** Calls `draw` with the thumbnail, if there is one. The bitmap is only lent for that call. */
export async function withThumbnail(
  survey: Survey,
  entry: Entry,
  unwanted: AbortSignal,
  draw: (bitmap: ImageBitmap) => void,
): Promise<void> {
  if (cachedFor !== survey) cache.clear();
  cachedFor = survey;
  const hit = cache.get(entry);
  if (hit) return draw(hit);
  const { pictures, marks } = (await survey.shown(entry, unwanted)) ?? {};
  if (!pictures) return;
  const sheet = await sheetOf(pictures, LONG_SIDE_CSS_PIXELS * Math.min(2, devicePixelRatio));
  const bitmap = marks && pictures[0] ? withMarks(sheet, pictures[0], marks) : sheet;
  // Frees the full-size pixels now. Left to the garbage collector, hundreds of megabytes pile up.
  for (const { data } of pictures) data.buffer.transfer(0);
  if (!unwanted.aborted) draw(bitmap);
  if (cachedFor === survey) cache.set(entry, bitmap, Math.max(LEAST_BYTES, 4 * bitmap.width * bitmap.height));
  else bitmap.close();
}
