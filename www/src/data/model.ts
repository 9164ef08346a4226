// A model's recipe with the user's overrides, and the pools that run it.

import { createPool, loadRecipe, type Pool, type Recipe, type Resampler, recipeNames } from "patchfeed";
import { messageOf } from "../format.ts";
import type { Dropped } from "./inputs.ts";

/** Zero, nothing and false keep the recipe's own value. */
export interface Choice {
  /** A recipe's name, an address, or a key of `dropped`. */
  model: string;
  hub: string;
  patch: number;
  budget: number;
  resampler: Resampler | "";
  crop: boolean;
  flip: boolean;
}

/** What the page reads of a saved recipe. */
export interface Rules {
  size: { max_pixels?: number; frames?: number };
  random_crop?: object | null;
  flip?: number;
  tiles?: object | null;
  tensors: { name: string; holds: string }[];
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

async function readDropped(name: string): Promise<Recipe> {
  const { folder, files = [] } = dropped.get(name) ?? {};
  const [first] = files;
  if (!first) throw new Error(`${titleOf(name)} was a local file, which no address can hold. Drop it again.`);
  const fetch = async (url: string) => {
    const file = files.find(({ name }) => url === FOLDER_URL + name);
    return new Response(file, { status: file ? 200 : 404 });
  };
  const isWhole = !folder && files.length === 1 && first.name !== "config.json";
  return loadRecipe(isWhole ? { recipe: first } : { recipe: FOLDER_URL, fetch }).catch((error) => {
    throw new Error(`${titleOf(name)}: ${messageOf(error).replace(`${FOLDER_URL}: `, "")}`);
  });
}

/** Each model's configs are fetched once, however its settings change. */
const found = new Map<string, Recipe>();

async function find({ model, hub }: Choice): Promise<Recipe> {
  const key = `${hub} ${model}`;
  const recipe =
    found.get(key) ??
    (await (model.startsWith("file:")
      ? readDropped(model)
      : loadRecipe({ recipe: model, hub: { endpoint: hub || undefined } })));
  found.set(key, recipe);
  return recipe;
}

const isRandom = ({ random_crop, flip }: Rules) => Boolean(random_crop || flip);
const rulesOf = (recipe: Recipe) => recipe.toJSON() as unknown as Rules;

export class Model {
  readonly recipe: Recipe;
  readonly rules: Rules;
  /** Whether a picture's crop or mirror depends on its draw. */
  readonly isRandom: boolean;

  private constructor(
    readonly choice: Choice,
    readonly pool: Pool,
    /** The same without chance, in which duplicates are equal. */
    readonly plainPool: Pool,
  ) {
    this.recipe = pool.recipe;
    this.rules = rulesOf(pool.recipe);
    this.isRandom = pool !== plainPool;
  }

  static async start(choice: Choice, workers: number): Promise<Model> {
    const pool = await createPool({
      recipe: (await find(choice)).toJSON(),
      patchSize: choice.patch || undefined,
      maxSeqLen: choice.budget || undefined,
      resampler: choice.resampler || undefined,
      augment: { randomResizedCrop: choice.crop || undefined, horizontalFlip: choice.flip ? 0.5 : undefined },
      workers,
    });
    if (!isRandom(rulesOf(pool.recipe))) return new Model(choice, pool, pool);
    const augment = { randomResizedCrop: false, horizontalFlip: 0 };
    const plain = await createPool({
      recipe: pool.recipe.toJSON(),
      augment,
      workers: Math.ceil(workers / 2),
    });
    return new Model(choice, pool, plain);
  }

  /** The most patches in a picture, where the user may set that. Some recipes keep it as an area. */
  get budget(): number | undefined {
    const { tiles, size } = this.rules;
    if (tiles) return undefined;
    const area = size.max_pixels && size.max_pixels / (size.frames ?? 1);
    return this.recipe.maxSeqLen ?? (area && Math.floor(area / this.recipe.patchSize ** 2));
  }

  close(): void {
    void this.pool.close();
    if (this.isRandom) void this.plainPool.close();
  }
}
