/** The entry point for browsers and bundlers. */

import type { CreatePool, CreateStreamLoader, Recipe, RecipeOptions } from "./types.js";

export type * from "./types.js";
export declare const createPool: CreatePool;
export declare const createStreamLoader: CreateStreamLoader;
export declare const loadRecipe: (options?: RecipeOptions) => Promise<Recipe>;
export declare const recipeNames: readonly string[];
