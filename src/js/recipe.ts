/** Turns a recipe's options into the object that callers hold. */

import type { Bindings } from "#bindings";
import { findRecipe } from "./find-recipe.js";
import type { MainHost } from "./hosts/host.js";
import * as is from "./options.js";
import { pictureOver, shapesAndBytes } from "./tensors.js";
import type { CropAndFlip, Info, Recipe, RecipeOptions, Size, Space, Tensors, Video } from "./types.js";

const numbers = (count: number): is.Rule => [
  `${count} numbers`,
  (value) => Array.isArray(value) && value.length === count && value.every(Number.isFinite),
];
const [range, side] = [numbers(2), is.whole(1, is.U32)];
const crop = is.either(is.boolean, is.nested({ scale: range, ratio: range }));

export const timingRules = { fps: is.number, duration: is.number };
const pairRules = { randomResizedCrop: crop, horizontalFlip: is.number };
const isPair = (augment: RecipeOptions["augment"]): augment is CropAndFlip =>
  typeof augment === "object" && !Array.isArray(augment) && !("views" in augment);

export const recipeRules: is.Rules<RecipeOptions> = {
  recipe: is.either(is.place, is.object),
  patchSize: is.whole(1, is.U32),
  maxSeqLen: is.whole(1, is.U32),
  resampler: is.oneOf("pillow", "pillow12", "torchvision"),
  randomCrop: is.either(is.either(is.number, range), crop),
  flip: is.number,
  augment: is.either(is.text, is.object),
  mixup: is.number,
  cutmix: is.number,
  seqLens: is.object,
  frames: is.either(side, is.oneOf("all")),
  dtype: is.oneOf("f32", "f16", "bf16", "u8"),
  hub: is.nested({ endpoint: is.text, token: is.text }),
  fetch: is.either(is.object, is.callback),
  wasmUrl: is.place,
};

function methodsOf(saved: string, rust: Bindings) {
  const map = (info: Info, from: Space, to: Space, place: readonly number[]) => [
    ...rust.mapPlace(
      JSON.stringify(info),
      JSON.stringify(from),
      JSON.stringify(to),
      Float64Array.from(place),
    ),
  ];
  return {
    toJSON: () => JSON.parse(saved),
    pictures: (tensors: Tensors) => rust.pictures(saved, ...shapesAndBytes(tensors)).map(pictureOver),
    tokens({ width, height }: Size) {
      is.check({ width, height }, { width: side, height: side }, ["width", "height"]);
      return rust.tokens(saved, width, height);
    },
    chooseFrames(video: Video) {
      is.check(video, { frames: is.whole(0, is.U32), ...timingRules }, ["frames"]);
      return [...rust.framesOf(saved, JSON.stringify(video), true)];
    },
    steps: (infos: readonly Info[]) => JSON.parse(rust.steps(saved, JSON.stringify(infos))),
    levels() {
      const levels = JSON.parse(rust.levels(saved));
      return { ...levels, table: Float32Array.from(levels.table) };
    },
    mapPoint: (info: Info, point: number[], from: Space, to: Space) =>
      is.check({ point }, { point: numbers(2) }, ["point"]) && map(info, from, to, point),
    mapBox: (info: Info, box: number[], from: Space, to: Space) =>
      is.check({ box }, { box: numbers(4) }, ["box"]) && map(info, from, to, box),
    transform: (info: Info, from: Space, to: Space) => map(info, from, to, []),
  };
}

export async function resolveRecipe(
  options: RecipeOptions,
  host: MainHost,
  rust: Bindings,
): Promise<{ recipe: Recipe; saved: string }> {
  const { patchSize, maxSeqLen, resampler, dtype, augment, mixup, cutmix, seqLens, frames } = options;
  const pair = isPair(augment) && is.check(augment, pairRules, [], "augment.") ? augment : undefined;
  const { randomCrop = pair?.randomResizedCrop, flip = pair?.horizontalFlip } = options;
  is.refuse(
    pair && (options.randomCrop ?? options.flip) !== undefined,
    "choose augment, or randomCrop and flip",
  );
  const changes = is.underRustNames({
    ...{ patchSize, maxSeqLen, resampler, dtype, randomCrop, flip, mixup, cutmix, seqLens, frames },
    augment: pair ? undefined : augment,
  });
  const [found, isGuess] = await findRecipe(options, host, rust);
  const { saved, settings } = JSON.parse(rust.finishRecipe(found, changes));
  const guessesPatchSize = isGuess && patchSize === undefined;
  return { recipe: Object.freeze({ ...settings, guessesPatchSize, ...methodsOf(saved, rust) }), saved };
}
