/** Turns a recipe's options into the object that callers hold. */

import type { Bindings } from "#bindings";
import { findRecipe } from "./find-recipe.js";
import type { MainHost } from "./hosts/host.js";
import * as is from "./options.js";
import { bytesOf, pictureOver } from "./tensors.js";
import type { Recipe, RecipeOptions, Tensors } from "./types.js";

const numbers = (count: number): is.Rule => [
  `${count} numbers`,
  (value) => Array.isArray(value) && value.length === count && value.every(Number.isFinite),
];
const range = numbers(2);

export const recipeRules: is.Rules<RecipeOptions> = {
  recipe: is.either(is.place, is.object),
  patchSize: is.whole(1, is.U32),
  maxSeqLen: is.whole(1, is.U32),
  resampler: is.oneOf("pillow", "pillow12", "torchvision"),
  augment: is.nested({
    randomResizedCrop: is.either(is.boolean, is.nested({ scale: range, ratio: range })),
    horizontalFlip: is.number,
  }),
  hub: is.nested({ endpoint: is.text, token: is.text }),
  fetch: is.either(is.object, is.callback),
  wasmUrl: is.place,
};

function methodsOf(saved: string, rust: Bindings) {
  return {
    toJSON: () => JSON.parse(saved),
    pictures(tensors: Tensors) {
      const shapes = JSON.stringify(Object.entries(tensors).map(([name, { dims }]) => [name, dims]));
      const data = Object.values(tensors).map((tensor) => bytesOf(tensor.data));
      return rust.pictures(saved, shapes, data).map(pictureOver);
    },
  };
}

export async function resolveRecipe(
  options: RecipeOptions,
  host: MainHost,
  rust: Bindings,
): Promise<{ recipe: Recipe; saved: string }> {
  const { patchSize, maxSeqLen, resampler, augment = {} } = options;
  const { randomResizedCrop: crop, horizontalFlip: flip } = augment;
  const ranges = typeof crop === "object" ? { crop: true, ...crop } : { crop };
  const changes = JSON.stringify({ patchSize, maxSeqLen, resampler, flip, ...ranges });
  const { saved, settings } = JSON.parse(rust.finishRecipe(await findRecipe(options, host, rust), changes));
  return { recipe: Object.freeze({ ...settings, ...methodsOf(saved, rust) }), saved };
}
