/** The public functions, for one host. */

import { recipeNames as names } from "#bindings";
import { createLoader } from "./create-loader.js";
import { createPool } from "./create-pool.js";
import { createAudit, createGauge, openDataset, openShards } from "./dataset/lazy.js";
import type { MainHost } from "./hosts/host.js";
import { check } from "./options.js";
import { recipeRules, resolveRecipe } from "./recipe.js";
import { createStreamLoader } from "./stream-loader.js";
import type {
  CreateAudit,
  CreateGauge,
  CreateLoader,
  CreatePool,
  CreateStreamLoader,
  LoadRecipe,
  OpenDataset,
  OpenShards,
} from "./types.js";
import { mainInstance } from "./wasm.js";

export const recipeNames: readonly string[] = Object.freeze([...names]);

export function apiFor(host: MainHost): {
  createAudit: CreateAudit;
  createGauge: CreateGauge;
  createLoader: CreateLoader;
  createPool: CreatePool;
  createStreamLoader: CreateStreamLoader;
  loadRecipe: LoadRecipe;
  openDataset: OpenDataset;
  openShards: OpenShards;
} {
  return {
    // Inside, keys and items are unknown. The overloads give callers their types.
    createLoader: createLoader.bind(null, host) as unknown as CreateLoader,
    createPool: createPool.bind(null, host) as unknown as CreatePool,
    createStreamLoader: createStreamLoader.bind(null, host) as unknown as CreateStreamLoader,
    createAudit: createAudit.bind(null, host),
    createGauge: createGauge.bind(null, host),
    openDataset: openDataset.bind(null, host),
    openShards: openShards.bind(null, host),
    async loadRecipe(options = {}) {
      check(options, recipeRules);
      const { bindings } = await mainInstance(host, options.wasmUrl);
      return (await resolveRecipe(options, host, bindings)).recipe;
    },
  };
}
