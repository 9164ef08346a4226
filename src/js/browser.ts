/**
 * The entry point for browsers and bundlers.
 *
 * Bundlers find the package's other files only by these literal `new URL` and `new Worker` expressions.
 */

import { apiFor } from "./api.js";
import { host, importerOf, isForeign, spawnWith } from "./hosts/browser.js";
import type { Backend } from "./hosts/host.js";

export { recipeNames } from "./api.js";
export type * from "./types.js";

/** A worker would resolve a relative URL against its own script. */
const absolute = (name: string | URL) => new URL(name, globalThis.document?.baseURI ?? location.href).href;

const ownScript = (backend: Backend) =>
  backend === "shared"
    ? new URL("./worker-shared.js", import.meta.url)
    : new URL("./worker.js", import.meta.url);

export const {
  createAudit,
  createGauge,
  createLoader,
  createPool,
  createStreamLoader,
  loadRecipe,
  openDataset,
  openShards,
} = apiFor({
  ...host,
  cores: () => navigator.hardwareConcurrency || 4,
  locate: (name) => ({ url: absolute(name) }),
  isRemote: () => true,
  here: () => absolute(""),
  variable: () => undefined,
  isFolder: () => undefined,
  keep() {},
  moduleUrl: absolute,
  sendsBlobs: true,
  checkShared() {
    if (globalThis.crossOriginIsolated) return;
    throw new Error(
      "the shared backend needs a cross-origin-isolated page: serve it from https or localhost with the headers " +
        '"Cross-Origin-Opener-Policy: same-origin" and "Cross-Origin-Embedder-Policy: require-corp", ' +
        "or use the isolated backend",
    );
  },
  wasmUrl: (backend) =>
    backend === "shared"
      ? new URL("./patchfeed-shared.wasm", import.meta.url)
      : new URL("./patchfeed.wasm", import.meta.url),
  datasetWasmUrl: () => new URL("./patchfeed-datasets.wasm", import.meta.url),
  formatsWasmUrl: () => new URL("./patchfeed-formats.wasm", import.meta.url),
  disk: undefined,
  spawner: (backend, workerUrl) =>
    spawnWith(() => {
      const script = workerUrl ? new URL(absolute(workerUrl)) : ownScript(backend);
      if (isForeign(script)) return new Worker(importerOf(script), { type: "module" });
      if (workerUrl) return new Worker(script, { type: "module" });
      return backend === "shared"
        ? new Worker(new URL("./worker-shared.js", import.meta.url), { type: "module" })
        : new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
    }),
});
