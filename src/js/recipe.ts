/** Finds a recipe's text, wherever it is, and hands it to Rust. */

import { type Bindings, recipeNames } from "#bindings";
import { describe } from "./faults.js";
import type { MainHost } from "./hosts/host.js";
import * as is from "./options.js";
import type { Join, Location } from "./protocol.js";
import { read } from "./read.js";
import { bytesOf } from "./tensors.js";
import type { Recipe, RecipeOptions, RecipeSource, Tensors } from "./types.js";

/** Enough for a config.json with thousands of labels. */
const MAX_CONFIG_BYTES = 16 * 2 ** 20;
const FETCH_TIMEOUT_MS = 60_000;
const CONFIG = "preprocessor_config.json";

const range: is.Rule = [
  "two numbers",
  (value) => Array.isArray(value) && value.length === 2 && value.every(Number.isFinite),
];

export const recipeRules: is.Rules<RecipeOptions> = {
  recipe: is.either(is.place, is.object),
  patchSize: is.whole(1, is.U32),
  maxSeqLen: is.whole(1, is.U32),
  resampler: is.oneOf("pillow", "pillow12", "torchvision"),
  augment: is.nested({
    randomResizedCrop: is.either(is.boolean, is.nested({ scale: range, ratio: range })),
    horizontalFlip: is.number,
  }),
  fetch: is.object,
  wasmUrl: is.place,
};

export interface ResolvedRecipe {
  recipe: Recipe;
  saved: string;
  joins: [name: string, join: Join][];
}

/** Windows PowerShell's `>` writes UTF-16. */
function decodeText(bytes: Uint8Array): string {
  const [a, b] = bytes;
  const encoding = a === 0xff && b === 0xfe ? "utf-16le" : a === 0xfe && b === 0xff ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

/** The recipe's file, and the config.json that may lie beside it. */
function filesAt(source: string | URL, host: MainHost): [Location, Location] {
  const place = host.locate(source);
  if ("path" in place) {
    const folder = host.isFolder(place.path);
    const path = folder ? `${place.path}/${CONFIG}` : place.path;
    return [{ path }, { path: path.replace(/[^/\\]*$/, "config.json") }];
  }
  const file = new URL(place.url);
  if (!/\.json$/i.test(file.pathname)) file.pathname = file.pathname.replace(/\/?$/, `/${CONFIG}`);
  const beside = new URL(file);
  beside.pathname = file.pathname.replace(/[^/]*$/, "config.json");
  return [{ url: file.href }, { url: beside.href }];
}

async function savedForm(source: RecipeSource, fetch: RequestInit, host: MainHost, rust: Bindings) {
  const textAt = async (location: Location) => {
    const signal = AbortSignal.timeout(FETCH_TIMEOUT_MS);
    return decodeText(
      await read(location, { maxFileBytes: MAX_CONFIG_BYTES, fetch: { ...fetch, signal } }, host),
    );
  };
  if (source instanceof Blob) return rust.readRecipe(await textAt({ blob: source }), undefined);
  if (typeof source !== "string" && !(source instanceof URL))
    return rust.readRecipe(JSON.stringify(source), undefined);
  if (typeof source === "string" && recipeNames.includes(source)) return rust.namedRecipe(source);
  try {
    const [file, beside] = filesAt(source, host);
    const text = await textAt(file);
    const isModel = Object.values(file).some((name) => String(name).includes(CONFIG));
    return rust.readRecipe(text, isModel ? await textAt(beside).catch(() => undefined) : undefined);
  } catch (error) {
    const hint = /^[\w-]*$/.test(String(source))
      ? ` (the built-in recipes are ${recipeNames.join(", ")})`
      : "";
    throw new Error(`cannot use the recipe ${JSON.stringify(source)}${hint}: ${describe(error)}`);
  }
}

export async function resolveRecipe(
  options: RecipeOptions,
  host: MainHost,
  rust: Bindings,
): Promise<ResolvedRecipe> {
  const {
    patchSize,
    maxSeqLen,
    resampler,
    augment: { randomResizedCrop: crop, horizontalFlip: flip } = {},
  } = options;
  const ranges = typeof crop === "object" ? { crop: true, ...crop } : { crop };
  const changes = JSON.stringify({ patchSize, maxSeqLen, resampler, flip, ...ranges });
  const base = await savedForm(options.recipe ?? "jtp3", is.plainFetchOptions(options.fetch), host, rust);
  const { saved, joins, settings } = JSON.parse(rust.finishRecipe(base, changes));
  const recipe: Recipe = Object.freeze({
    ...settings,
    toJSON: () => JSON.parse(saved),
    pictures(tensors: Tensors) {
      const shapes = JSON.stringify(Object.entries(tensors).map(([name, { dims }]) => [name, dims]));
      const data = Object.values(tensors).map((tensor) => bytesOf(tensor.data));
      return rust
        .pictures(saved, shapes, data)
        .map(([width, height, { buffer }]) => ({ width, height, data: new Uint8ClampedArray(buffer) }));
    },
  });
  return { recipe, saved, joins };
}
