// A model's recipe with the user's overrides, and the pools that run it.

import {
  type Augment,
  createGauge,
  createPool,
  type Gauge,
  loadRecipe,
  type Pool,
  type Recipe,
  type RecipeOptions,
  type Resampler,
  recipeNames,
} from "patchfeed";
import { messageOf } from "../format.ts";
import type { Dropped } from "./inputs.ts";
import { Reader } from "./reader.ts";

/** Zero, nothing and false keep the recipe's own value. */
export interface Choice {
  /** A recipe's name, an address, or a key of `dropped`. */
  model: string;
  hub: string;
  /** Takes the model's video processor, and so many of each clip's frames, or `all`. */
  clip: boolean;
  frames: string;
  patch: number;
  budget: number;
  resampler: Resampler | "";
  crop: boolean;
  flip: boolean;
  /** A name, or a list of steps as JSON. It takes the place of `crop` and `flip`. */
  augment: string;
  mixup: boolean;
  cutmix: boolean;
}

/** The values are those of DeiT's training. */
export function optionsOf(choice: Choice) {
  const { patch, budget, resampler, crop, flip, augment, mixup, cutmix, frames } = choice;
  return {
    patchSize: patch || undefined,
    maxSeqLen: budget || undefined,
    resampler: resampler || undefined,
    randomCrop: crop && !augment ? 0.08 : undefined,
    flip: flip && !augment ? 0.5 : undefined,
    augment: (/^[[{]/.test(augment) ? JSON.parse(augment) : augment || undefined) as Augment | undefined,
    frames: frames === "all" ? frames : Number(frames) || undefined,
    mixup: mixup ? 0.8 : undefined,
    cutmix: cutmix ? 1 : undefined,
  } satisfies RecipeOptions;
}

const TITLES: Record<string, string> = {
  jtp3: "JTP-3",
  siglip2: "SigLIP 2 NaFlex",
  "timm-naflex": "timm NaFlex",
  "qwen2-vl": "Qwen2-VL",
  vit: "ViT",
  clip: "CLIP",
  dinov2: "DINOv2",
};

export const titleOf = (name: string) =>
  recipeNames.includes(name) ? (TITLES[name] ?? name) : name.replace(/^(file:|hf:\/\/)/, "");

/** The configs that were dropped, by names that start with `file:`. */
export const dropped = new Map<string, Dropped>();

/** The package reads a model's folder by URL, so the files stand behind one that is never fetched. */
const FOLDER_URL = "https://dropped.invalid/";

export function readDropped({ folder, files }: Dropped, suffix = ""): Promise<Recipe> {
  const fetch = async (url: string) => {
    const file = files.find(({ name }) => url === FOLDER_URL + name);
    return new Response(file, { status: file ? 200 : 404 });
  };
  const isWhole = !folder && !suffix && files.length === 1 && files[0]?.name !== "config.json";
  return loadRecipe(isWhole ? { recipe: files[0] } : { recipe: FOLDER_URL + suffix, fetch });
}

export const isRemote = (model: string) => !model.startsWith("file:") && !recipeNames.includes(model);

export const suffixOf = ({ clip }: Choice) => (clip ? "#video" : "");

async function read(choice: Choice, unwanted: AbortSignal) {
  const [{ model, hub }, suffix] = [choice, suffixOf(choice)];
  if (isRemote(model)) {
    const reader = new Reader();
    unwanted.addEventListener("abort", () => reader.close());
    return reader.call("recipe", model + suffix, hub || undefined).finally(() => reader.close());
  }
  const files = dropped.get(model);
  if (!files && model.startsWith("file:"))
    throw new Error(`${titleOf(model)} was a local file, which no address can hold. Drop it again`);
  const recipe = await (files ? readDropped(files, suffix) : loadRecipe({ recipe: model })).catch((error) => {
    throw new Error(`${titleOf(model)}: ${messageOf(error).replace(`${FOLDER_URL}: `, "")}`);
  });
  return { saved: recipe.toJSON(), guessesPatchSize: recipe.guessesPatchSize };
}

/** Each model's configs are fetched once, however its settings change. */
const found = new Map<string, Awaited<ReturnType<typeof read>>>();

export class Model {
  readonly recipe: Recipe;
  /** Whether what it gets of a picture depends on a draw. */
  readonly isRandom: boolean;

  private constructor(
    readonly choice: Choice,
    readonly gauge: Gauge,
    readonly pool: Pool,
    /** The same without chance, in which duplicates are equal. */
    readonly plainPool: Pool,
    /** Without a patch size that a config or the user gave, the page shows no tokens and no patches. */
    readonly knowsPatches: boolean,
  ) {
    this.recipe = pool.recipe;
    this.isRandom = pool !== plainPool;
  }

  static async start(choice: Choice, workers: number, unwanted: AbortSignal): Promise<Model> {
    const key = `${choice.hub} ${choice.model}${suffixOf(choice)}`;
    const configs = found.get(key) ?? (await read(choice, unwanted));
    found.set(key, configs);
    const recipe = await loadRecipe({ recipe: configs.saved, ...optionsOf(choice) });
    const [gauge, pool] = await Promise.all([
      createGauge(recipe),
      createPool({ recipe: recipe.toJSON(), workers }),
    ]);
    const plain = gauge.plain && (await createPool({ recipe: gauge.plain, workers: Math.ceil(workers / 2) }));
    return new Model(choice, gauge, pool, plain ?? pool, choice.patch > 0 || !configs.guessesPatchSize);
  }

  close(): void {
    void this.pool.close();
    if (this.isRandom) void this.plainPool.close();
  }
}
