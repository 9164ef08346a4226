// Small copies of the pictures most recently shown, within a fixed amount of memory.

import type { Entry } from "./inputs.ts";
import type { Survey } from "./survey.ts";

const LONG_SIDE_CSS_PIXELS = 256;
const MAX_BYTES = 48e6;

/** Least recently used first. */
const cache = new Map<Entry, { survey: Survey; bitmap: ImageBitmap }>();
let cachedBytes = 0;

function bytesOf({ width, height }: ImageBitmap): number {
  return 4 * width * height;
}

function evict(entry: Entry): void {
  const bitmap = cache.get(entry)?.bitmap;
  if (!bitmap) return;
  cachedBytes -= bytesOf(bitmap);
  bitmap.close();
  cache.delete(entry);
}

/** Calls `draw` with the thumbnail, if there is one. The bitmap is only lent for that call. */
export async function withThumbnail(
  survey: Survey,
  entry: Entry,
  unwanted: AbortSignal,
  draw: (bitmap: ImageBitmap) => void,
): Promise<void> {
  const hit = cache.get(entry);
  if (hit?.survey === survey) {
    cache.delete(entry);
    cache.set(entry, hit);
    return draw(hit.bitmap);
  }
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
  evict(entry);
  cache.set(entry, { survey, bitmap });
  cachedBytes += bytesOf(bitmap);
  for (const oldest of cache.keys()) {
    if (cachedBytes <= MAX_BYTES) break;
    evict(oldest);
  }
}
