/**
 * The Node contenders. `node_loaders.js NAME PACKAGE LARGE_PEERS` serves one, as runners.py describes.
 *
 * Each peer reads a file, decodes it, turns it upright, resizes it to the grid of the recipe jtp3, and
 * returns that grid's patches, padded to the budget. transformers.js makes CLIP's tensor instead.
 */

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const SIDE = 16;
const BUDGET = 1024;

/** @typedef {{ width: number, height: number }} Size */
/** @typedef {(paths: string[]) => Promise<Record<string, string>>} Pass It returns what failed, and why. */

/**
 * The size that jtp3 gives a stored picture, once upright.
 * @param {Size} stored
 * @param {number} orientation
 * @returns {Size}
 */
function fit(stored, orientation) {
  const { width, height } = orientation > 4 ? { width: stored.height, height: stored.width } : stored;
  /** @type {(length: number, scale: number) => number} */
  const along = (length, scale) =>
    Math.min(Math.ceil((length * scale) / SIDE), Math.trunc(length / SIDE) || 1);
  /** @type {(scale: number) => number} */
  const count = (scale) => along(width, scale) * along(height, scale);
  let fits = count(1) <= BUDGET ? 1 : 1e-5;
  for (let tooLarge = 1; tooLarge - fits >= 1e-5 && count(fits) < BUDGET; ) {
    const scale = (fits + tooLarge) / 2;
    if (count(scale) <= BUDGET) fits = scale;
    else tooLarge = scale;
  }
  return { width: SIDE * along(width, fits), height: SIDE * along(height, fits) };
}

/**
 * The padded patches of an RGB picture. It moves four bytes at a time.
 * @param {Uint8Array} rgb
 * @param {Size} size
 */
function cut(rgb, { width, height }) {
  if (rgb.length !== 3 * width * height) throw new Error("the result is not 8-bit RGB");
  const { buffer, byteOffset } = rgb.byteOffset % 4 ? Uint8Array.from(rgb) : rgb;
  const words = new Int32Array(buffer, byteOffset, rgb.length / 4);
  const padded = new Int32Array((BUDGET * SIDE * SIDE * 3) / 4);
  const [run, stride] = [(SIDE * 3) / 4, (width * 3) / 4];
  let filled = 0;
  for (let top = 0; top < words.length; top += SIDE * stride) {
    for (let corner = top; corner < top + stride; corner += run) {
      for (let line = corner; line < corner + SIDE * stride; line += stride) {
        for (let at = line; at < line + run; at++) padded[filled++] = /** @type {number} */ (words[at]);
      }
    }
  }
  return new Uint8Array(padded.buffer);
}

/** @type {(load: (path: string) => unknown) => Pass} */
const oneByOne = (load) => async (paths) => {
  /** @type {Record<string, string>} */
  const failures = {};
  for (const path of paths) {
    try {
      await load(path);
    } catch (error) {
      failures[path] = String(error);
    }
  }
  return failures;
};

/** @param {{ ignoreIcc: boolean }} options */
async function withSharp(options) {
  const sharp = (await import("sharp")).default;
  // A later round must not find an earlier one's results.
  sharp.cache(false);
  sharp.concurrency(1);
  return oneByOne(async (path) => {
    const picture = sharp(path, { ...options, autoOrient: true });
    const size = fit((await picture.metadata()).autoOrient, 1);
    const small = picture.resize({ ...size, fit: "fill" }).removeAlpha();
    return cut(await small.raw().toBuffer(), size);
  });
}

async function withWasmVips() {
  const vips = await (await import("wasm-vips")).default({ dynamicLibraries: [] });
  vips.Cache.max(0);
  vips.concurrency(1);
  return oneByOne((path) => {
    /** @type {{ delete(): void }[]} */
    const held = [];
    /** @type {<T extends { delete(): void }>(image: T) => T} */
    const hold = (image) => {
      held.unshift(image);
      return image;
    };
    try {
      const file = readFileSync(path);
      const header = hold(vips.Image.newFromBuffer(file));
      const size = fit(header, header.getTypeof("orientation") === 0 ? 1 : header.getInt("orientation"));
      const options = {
        size: "force",
        height: size.height,
        ...(header.getTypeof("icc-profile-data") !== 0 && { output_profile: "srgb" }),
      };
      const small = hold(hold(vips.Image.thumbnailBuffer(file, size.width, options)).colourspace("srgb"));
      return cut(/** @type {Uint8Array} */ (hold(small.extractBand(0, { n: 3 })).writeToMemory()), size);
    } finally {
      for (const image of held) image.delete();
    }
  });
}

/**
 * One worker of the npm package in `folder`. The main thread's share of the work counts too.
 * @param {string} folder
 * @param {{ fast?: boolean, recipe?: string }} options
 * @returns {Promise<Pass>}
 */
async function withPatchfeed(folder, options) {
  const entry = createRequire(join(folder, "package.json")).resolve("patchfeed");
  /** @type {{ createPool: import("../../src/js/types.js").CreatePool }} */
  const { createPool } = await import(pathToFileURL(entry).href);
  const pool = await createPool({ ...options, workers: 1 });
  return async (paths) => {
    /** @type {Record<string, string>} */
    const failures = {};
    for await (const outcome of pool.each(paths)) {
      if (!outcome.ok) failures[outcome.key] = outcome.error.message;
    }
    return failures;
  };
}

/** @param {string} folder Where it is installed. */
async function withTransformers(folder) {
  const entry = createRequire(join(folder, "package.json")).resolve("@huggingface/transformers");
  const load = createRequire(entry);
  const [{ CLIPImageProcessor, RawImage }, sharp] = [load(entry), load("sharp")];
  sharp.cache(false);
  sharp.concurrency(1);
  const processor = new CLIPImageProcessor(
    JSON.parse(readFileSync(new URL("clip.json", import.meta.url), "utf8")),
  );
  return oneByOne(async (path) => processor(await RawImage.fromBlob(new Blob([readFileSync(path)]))));
}

const [name = "", folder = "", largePeers = ""] = process.argv.slice(2);
/** @type {Record<string, () => Promise<Pass>>} */
const contenders = {
  "patchfeed WASM": () => withPatchfeed(folder, { fast: false }),
  "patchfeed WASM fast": () => withPatchfeed(folder, { fast: true }),
  "patchfeed WASM clip": () => withPatchfeed(folder, { recipe: "clip" }),
  "transformers.js": () => withTransformers(largePeers),
  sharp: () => withSharp({ ignoreIcc: false }),
  "sharp-noicc": () => withSharp({ ignoreIcc: true }),
  "wasm-vips": withWasmVips,
};
const pass = await contenders[name]?.();
if (!pass) throw new Error(`no contender is called "${name}"`);

for await (const request of createInterface({ input: process.stdin })) {
  const began = process.cpuUsage();
  const failures = await pass(JSON.parse(request));
  const used = process.cpuUsage(began);
  console.log(JSON.stringify({ seconds: [(used.user + used.system) / 1e6], failures }));
}
process.exit();
