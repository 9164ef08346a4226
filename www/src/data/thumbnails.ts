// Small copies of the pictures most recently shown, within a fixed amount of memory.

import { Recent } from "./recent.ts";
import type { Entry } from "./source.ts";
import type { Survey } from "./survey.ts";

const LONG_SIDE_CSS_PIXELS = 256;
const MAX_BYTES = 48e6;
/** A bitmap takes more than its pixels, so a tiny one counts as this much. */
const LEAST_BYTES = 128e3;

const cache = new Recent<Entry, ImageBitmap>(MAX_BYTES, (bitmap) => bitmap.close());
let cachedFor: Survey | undefined;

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
  const picture = await survey.picture(entry, unwanted);
  if (!picture) return;
  const { data, width, height } = picture;
  const scale = Math.min(1, (LONG_SIDE_CSS_PIXELS * Math.min(2, devicePixelRatio)) / Math.max(width, height));
  const bitmap = await createImageBitmap(new ImageData(data, width, height), {
    resizeWidth: Math.ceil(width * scale),
    resizeHeight: Math.ceil(height * scale),
    resizeQuality: "medium",
  });
  // Frees the full-size pixels now. Left to the garbage collector, hundreds of megabytes pile up.
  data.buffer.transfer(0);
  if (!unwanted.aborted) draw(bitmap);
  if (cachedFor === survey) cache.set(entry, bitmap, Math.max(LEAST_BYTES, 4 * bitmap.width * bitmap.height));
  else bitmap.close();
}
