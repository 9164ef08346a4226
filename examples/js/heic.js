// A decoder of your own: HEIC, through libheif. After `npm install heic-decode`:
//
//     const pool = await createPool({ decoder: "examples/js/heic.js" });
//     await pool.load(["IMG_0001.HEIC"]);

import decodeHeic from "heic-decode";

/** libheif turns the picture upright itself, and gives RGBA. */
export async function decode(file) {
  if (!/^ftyphei[cx]$/.test(String.fromCharCode(...file.subarray(4, 12)))) return undefined;
  return { format: "heic", ...(await decodeHeic({ buffer: file })) };
}
