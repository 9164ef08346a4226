/** Checks a pool's options and starts its workers, for pictures or for the caller's own source. */

import { Crew } from "./crew.js";
import type { Backend, MainHost, Spawn } from "./hosts/host.js";
import { spawnLocally } from "./hosts/local.js";
import { keyOf, pack } from "./inputs.js";
import * as is from "./options.js";
import { type Kind, WorkerPool } from "./pool.js";
import type { ImageSetup, ModuleSetup, PoolSetup } from "./protocol.js";
import { recipeRules, resolveRecipe } from "./recipe.js";
import { stack } from "./tensors.js";
import type { Input, Limits, Patches, PoolOptions, SourcePoolOptions, WorkerOptions } from "./types.js";
import { compile, type Instance, mainInstance } from "./wasm.js";
import { serve } from "./workers/serve.js";

const limitRules: is.Rules<Limits> = {
  maxPixels: is.whole(1),
  maxSide: is.whole(1, is.U32),
  maxFileBytes: is.whole(1),
  maxMetadataBytes: is.whole(1),
  maxOutputBytes: is.whole(1),
  maxDecodingBytes: is.whole(1),
};

const imageRules: is.Rules<PoolOptions> = {
  ...recipeRules,
  ...is.workerRules,
  ...limitRules,
  fast: is.boolean,
  backend: is.oneOf("isolated", "shared"),
  sharedWasmUrl: is.place,
};

export const sourceRules: is.Rules<SourcePoolOptions> = {
  source: is.place,
  sourceOptions: is.anything,
  ...is.workerRules,
};

export function moduleSetup({ source, sourceOptions }: SourcePoolOptions, host: MainHost): ModuleSetup {
  return { kind: "module", url: host.moduleUrl(source), sourceOptions: structuredClone(sourceOptions) };
}

export function spawner(host: MainHost, workers: number, backend: Backend, options: WorkerOptions): Spawn {
  return workers > 0 ? host.spawner(backend, options.workerUrl) : spawnLocally(host, serve);
}

const ownSource: Kind = {
  outputRules: {},
  stackRules: {},
  key: (key) => key,
  pack: (input) => ({ input }),
  fields: (item) => ({ item }),
  batching: () => ({ contents: (items) => ({ items }) }),
};

async function images(options: PoolOptions, host: MainHost, main: Instance): Promise<[ImageSetup, Kind]> {
  const { backend = "isolated", fast = false } = options;
  const { recipe, saved, joins } = await resolveRecipe(options, host, main.bindings);
  const given = Object.keys(limitRules).map((name) => [
    name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    options[name as keyof Limits],
  ]);
  const limits = main.bindings.completeLimits(JSON.stringify(Object.fromEntries(given)));
  const { max_file_bytes: maxFileBytes, max_decoding_bytes: maxDecodingBytes } = JSON.parse(limits);
  const setup: ImageSetup = {
    kind: "images",
    module:
      backend === "shared"
        ? await compile(host, options.sharedWasmUrl ?? host.wasmUrl(backend))
        : main.module,
    backend,
    engine: [saved, limits, fast],
    maxFileBytes,
    maxDecodingBytes,
    fetch: is.plainFetchOptions(options.fetch),
  };
  const kind: Kind = {
    recipe,
    outputRules: { picture: is.boolean, tensors: is.boolean },
    stackRules: { padding: is.oneOf("budget", "longest"), into: is.callback },
    key: (input, index) => keyOf(input as Input, index),
    pack: (input) => pack(input as Input, maxFileBytes, host),
    fields: (item) => item as Patches,
    batching({ padding = "budget", into }, single) {
      // The dispatcher stacks, unless the memory is the caller's or the item may be wanted as it is.
      const here = Boolean(into) || single;
      const contents = async (items: unknown[], stacked: object) => ({
        tensors: here ? await stack(items as Patches[], { joins, padding }, host, into) : stacked,
        infos: (items as Patches[]).map((item) => item.info),
      });
      return { stacking: here ? undefined : { joins, padding }, contents };
    },
  };
  return [setup, kind];
}

export async function createPool(
  host: MainHost,
  options: PoolOptions | SourcePoolOptions = {},
): Promise<WorkerPool> {
  const isOwn = (given: object): given is SourcePoolOptions =>
    Reflect.get(Object(given), "source") !== undefined;
  is.check(options, isOwn(options) ? sourceRules : imageRules);
  const { backend = "isolated", sharedWasmUrl, workers = host.cores() } = options as PoolOptions;
  const timeoutMs = is.timeoutFor(workers, options);
  if (backend === "shared") {
    is.refuse(workers === 0, "the shared backend needs at least one worker");
    host.checkShared();
  } else {
    is.refuse(sharedWasmUrl, "sharedWasmUrl is for the shared backend");
  }
  const main = await mainInstance(host, options.wasmUrl);
  const [source, kind] = isOwn(options)
    ? [moduleSetup(options, host), ownSource]
    : await images(options, host, main);
  const setup: PoolSetup = { source, workers: Math.max(workers, 1), timeoutMs };
  const crew = await Crew.start(spawner(host, workers, backend, options), setup);
  return new WorkerPool(crew, main.bindings, workers, kind);
}
