/** Checks a pool's options and starts its workers, for pictures or for the caller's own source. */

import { Crew } from "./crew.js";
import { plainOptions } from "./fetch.js";
import { ownForms, pictureForms } from "./forms.js";
import type { Backend, MainHost, Spawn } from "./hosts/host.js";
import { spawnLocally } from "./hosts/local.js";
import { keyIntake, pictureIntake } from "./inputs.js";
import * as is from "./options.js";
import { WorkerPool } from "./pool.js";
import type { ImageSetup, ModuleSetup, PoolSetup, ReadSetup } from "./protocol.js";
import { attempt } from "./read.js";
import { recipeRules, resolveRecipe } from "./recipe.js";
import type { Limits, PoolOptions, SourcePoolOptions, WorkerOptions } from "./types.js";
import { compile, mainInstance } from "./wasm.js";

const limitRules: is.Rules<Limits> = {
  maxPixels: is.whole(1),
  maxSide: is.whole(1, is.U32),
  maxPictures: is.whole(1, is.U32),
  maxFileBytes: is.whole(1),
  maxMetadataBytes: is.whole(1),
  maxOutputBytes: is.whole(1),
  maxDecodingBytes: is.whole(1),
};

export const imageRules: is.Rules<PoolOptions> = {
  ...recipeRules,
  ...is.workerRules,
  ...limitRules,
  fast: is.boolean,
  reads: is.whole(1, is.U32),
  maxReadBytes: is.whole(1),
  patience: is.seconds,
  backend: is.oneOf("isolated", "shared"),
  sharedWasmUrl: is.place,
  formatsWasmUrl: is.place,
  decoder: is.place,
};

export const sourceRules: is.Rules<SourcePoolOptions> = {
  source: is.place,
  sourceOptions: is.anything,
  ...is.workerRules,
};

export function moduleSetup({ source, sourceOptions }: SourcePoolOptions, host: MainHost): ModuleSetup {
  return { kind: "module", url: host.moduleUrl(source), sourceOptions: structuredClone(sourceOptions) };
}

export async function spawner(
  host: MainHost,
  workers: number,
  backend: Backend,
  options: WorkerOptions,
): Promise<Spawn> {
  return workers > 0
    ? host.spawner(backend, options.workerUrl)
    : spawnLocally(host, (await import("./local.js")).serve);
}

async function sourcePool(host: MainHost, options: SourcePoolOptions): Promise<WorkerPool> {
  is.check(options, sourceRules);
  const { workers = host.cores() } = options;
  const [source, timeoutMs] = [moduleSetup(options, host), is.timeoutFor(workers, options)];
  const { bindings: rust, module } = await mainInstance(host, options.wasmUrl);
  const setup = { source, module, workers: Math.max(workers, 1), timeoutMs };
  const crew = await Crew.start(await spawner(host, workers, "isolated", options), {
    role: "dispatcher",
    setup,
  });
  return new WorkerPool({ crew, rust, workers, intake: keyIntake, forms: ownForms });
}

function limitsIn(options: Limits): string {
  const given = Object.keys(limitRules).map((name) => [name, options[name as keyof Limits]]);
  return is.underRustNames(Object.fromEntries(given));
}

async function picturePool(host: MainHost, options: PoolOptions): Promise<WorkerPool> {
  is.check(options, imageRules);
  const {
    backend = "isolated",
    fast = false,
    sharedWasmUrl,
    workers = host.cores(),
    maxReadBytes,
    fetch,
  } = options;
  const timeoutMs = is.timeoutFor(workers, options);
  if (backend === "shared") {
    is.refuse(workers === 0, "the shared backend needs at least one worker");
    host.checkShared();
  } else {
    is.refuse(sharedWasmUrl, "sharedWasmUrl is for the shared backend");
  }
  const { bindings: rust, module } = await mainInstance(host, options.wasmUrl);
  const { recipe, saved } = await resolveRecipe(options, host, rust);
  const limits = rust.completeLimits(limitsIn(options));
  const { max_file_bytes: maxFileBytes, max_decoding_bytes: maxDecodingBytes } = JSON.parse(limits);
  const source: ImageSetup = {
    kind: "images",
    module: backend === "shared" ? await compile(host, sharedWasmUrl ?? host.wasmUrl(backend)) : module,
    formats: host.locate(options.formatsWasmUrl ?? host.formatsWasmUrl()),
    backend,
    engine: [saved, limits, fast],
    maxFileBytes,
    decoder: options.decoder === undefined ? undefined : host.moduleUrl(options.decoder),
  };
  const ownFetch = typeof fetch === "function" ? fetch : undefined;
  const reading: ReadSetup = {
    reads: rust.Reads.limit(options.reads),
    maxReadBytes,
    patience: options.patience,
    maxFileBytes,
    maxPictures: options.maxPictures,
    // A read can be given up on any thread.
    timeoutMs: options.timeoutMs ?? is.DEFAULT_TIMEOUT_MS,
    fetch: plainOptions(typeof fetch === "function" ? {} : fetch),
  };
  const setup: PoolSetup = {
    source,
    module,
    workers: Math.max(workers, 1),
    timeoutMs,
    pictures: { maxDecodingBytes, reading },
  };
  const crew = await Crew.start(
    await spawner(host, workers, backend, options),
    { role: "dispatcher", setup },
    (read, signal) => attempt(rust, read, reading, signal),
  );
  const intake = pictureIntake(host, reading, ownFetch);
  return new WorkerPool({ crew, rust, workers, intake, forms: pictureForms, recipe });
}

export function createPool(
  host: MainHost,
  options: PoolOptions | SourcePoolOptions = {},
): Promise<WorkerPool> {
  const isOwn = (given: object): given is SourcePoolOptions =>
    Reflect.get(Object(given), "source") !== undefined;
  return isOwn(options) ? sourcePool(host, options) : picturePool(host, options);
}
