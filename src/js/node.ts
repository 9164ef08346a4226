/** The entry point for Node. */

import { fileURLToPath, pathToFileURL } from "node:url";
import { apiFor } from "./api.js";
import { disk } from "./dataset/node-disk.js";
import { host, spawnFrom } from "./hosts/node.js";
import { cores } from "./hosts/node-cores.js";
import { isFolder, keep } from "./hosts/node-files.js";

export { recipeNames } from "./api.js";
export type * from "./types.js";

const isUrl = (name: string | URL) => name instanceof URL || /^((https?|file):\/\/|(data|blob):)/i.test(name);
const toUrl = (name: string | URL) => (isUrl(name) ? new URL(name) : pathToFileURL(name as string));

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
  cores,
  locate(name) {
    if (!isUrl(name)) return { path: name as string };
    const url = new URL(name);
    return url.protocol === "file:" ? { path: fileURLToPath(url) } : { url: url.href };
  },
  isRemote: (name) => /^https?:\/\//i.test(String(name)),
  here: () => "./recipe.json",
  variable: (name) => process.env[name],
  isFolder,
  keep,
  moduleUrl: (name) => toUrl(name).href,
  sendsBlobs: false,
  checkShared() {
    throw new Error("the shared backend runs only in browsers; in Node, use the isolated backend");
  },
  wasmUrl: () => new URL("./patchfeed.wasm", import.meta.url),
  datasetWasmUrl: () => new URL("./patchfeed-datasets.wasm", import.meta.url),
  formatsWasmUrl: () => new URL("./patchfeed-formats.wasm", import.meta.url),
  disk,
  spawner: (_backend, workerUrl) =>
    spawnFrom(workerUrl ? toUrl(workerUrl) : new URL("./worker-node.js", import.meta.url)),
});
