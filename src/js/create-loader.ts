/** `createLoader`: names to batches of tensors, on a pool of its own. Rust settles its options. */

import { createPool, imageRules } from "./create-pool.js";
import { isDataset, loadRules, openDataset, openShards } from "./dataset/lazy.js";
import type { MainHost } from "./hosts/host.js";
import { asyncDispose } from "./lifetime.js";
import type { AnyLoader } from "./loader.js";
import * as is from "./options.js";
import { loaderRules } from "./order.js";
import { Packer } from "./pack.js";
import type { WorkerPool } from "./pool.js";
import { Targets } from "./targets.js";
import type { Batch, CreateLoaderOptions, Dataset, DatasetInputs, Step } from "./types.js";

const { batchSize, batchTokens, shuffle, seed, dropLast, evenBatches, epochs, maxFailures } = loaderRules;

/** Those that are plain data, and go to Rust's `LoaderOptions` as they are. */
const plainRules = {
  ...{ batchSize, batchTokens, shuffle, seed, dropLast, evenBatches, epochs, maxFailures },
  window: loaderRules.window,
  repeatEach: loaderRules.repeatEach,
  packTokens: is.whole(1, is.U32),
  packRows: is.whole(1),
  labelSmoothing: is.number,
  numClasses: is.whole(1),
  mix: ["a list of numbers", (list) => Array.isArray(list) && list.every(Number.isFinite)] as is.Rule,
  numSamples: is.whole(0),
  replacement: is.boolean,
  padding: is.oneOf("budget", "longest"),
  fullBatches: is.boolean,
  asReady: is.boolean,
  prefetch: is.whole(1),
  stream: is.boolean,
  ...is.targetRules,
};
/** `openDataset` checks these. */
const LISTING = [
  "imageColumn",
  "parts",
  "parseJson",
  "labels",
  "config",
  "split",
  "cache",
  "cacheBytes",
  "files",
  "openFile",
  "onFetch",
  "datasetWasmUrl",
];

const rules = {
  ...imageRules,
  ...Object.fromEntries(LISTING.map((name) => [name, is.anything])),
  ...plainRules,
  shard: is.either(is.oneOf("auto", false), loaderRules.shard),
  weights: is.object,
  textTokens: is.either(is.either(is.callback, is.text), is.either(is.whole(0, is.U32), is.object)),
  sampler: is.callback,
  batchSampler: is.callback,
  resume: is.object,
  signal: is.signal,
};

const pick = (from: object, names: string[]) =>
  Object.fromEntries(
    Object.entries(from).filter(([name, value]) => names.includes(name) && value !== undefined),
  );

class TensorLoader {
  readonly #pool: WorkerPool;
  readonly #loader: AnyLoader;
  readonly #targets: Targets;

  constructor(
    readonly dataset: Dataset | undefined,
    pool: WorkerPool,
    loader: AnyLoader,
    targets: Targets,
  ) {
    this.#pool = pool;
    this.#loader = loader;
    this.#targets = targets;
  }

  get recipe() {
    return this.#pool.recipe;
  }

  get length(): number | undefined {
    return this.#loader.length;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<object, void> {
    const { recipe } = this;
    for await (const batch of this.#loader as AsyncIterable<Batch>) {
      let steps: Step[][][] | undefined;
      yield {
        spans: [],
        ...batch,
        ...this.#targets.of(batch),
        pictureCounts: batch.infos.map((info) => info.pictures?.length ?? 1),
        tokenCounts: batch.infos.map((info) => info.placeholders),
        // Few loops read them.
        get steps() {
          steps ??= recipe?.steps(batch.infos);
          return steps;
        },
      };
    }
  }

  position() {
    return this.#loader.position();
  }

  setEpoch(epoch: number): void {
    this.#loader.setEpoch(epoch);
  }

  stats() {
    return this.#loader.stats();
  }

  async close(): Promise<void> {
    await Promise.all([this.#loader.close(), this.#pool.close()]);
  }

  [asyncDispose](): Promise<void> {
    return this.close();
  }
}

export async function createLoader(
  host: MainHost,
  inputs: DatasetInputs | Dataset,
  options: CreateLoaderOptions = {},
): Promise<TensorLoader> {
  is.check(options, rules);
  const { packTokens, packRows = 1, textTokens } = options;
  const { shard, weights, sampler, batchSampler, stream, resume, signal } = options;
  is.refuse(
    isDataset(inputs) &&
      (stream || Object.keys(pick(options, LISTING)).some((name) => name !== "datasetWasmUrl")),
    "stream and the options of a dataset are for inputs, not for a dataset that is listed",
  );
  const rust = await loadRules(host, options);
  const given = is.underRustNames({
    ...pick(options, Object.keys(plainRules)),
    shard: typeof shard === "object" ? `${shard.rank}/${shard.world}` : shard,
    weights: weights && [],
    // Rust needs only to know whether it is given, and whether it is a list.
    textTokens: typeof textTokens === "object" ? [] : textTokens === undefined ? undefined : 0,
  });
  const listed = {
    ...{
      seed: options.seed,
      repeatEach: options.repeatEach,
      sampler,
      batchSampler,
      inOrder: !options.asReady,
    },
    weighted: weights && { weights, samples: options.numSamples, replacement: options.replacement },
  };

  const pool = await createPool(host, pick(options, Object.keys(imageRules)));
  try {
    const recipe = JSON.stringify(pool.recipe);
    const plan = JSON.parse(
      rust.planLoader(given, recipe, Boolean(sampler), Boolean(batchSampler), host.variable),
    );
    const always = {
      ...pick(options, ["batchTokens", "shuffle", "window", "dropLast", "prefetch", "epochs", "maxFailures"]),
      ...(packTokens && { batchTokens: packTokens }),
      evenBatches: plan.evenBatches,
      ...{ shard: plan.shard, padding: plan.padding, batchSize: plan.batchSize ?? undefined, resume, signal },
    };
    const names = [
      ...LISTING,
      ...Object.keys(is.targetRules),
      "fetch",
      "hub",
      "patience",
      "wasmUrl",
      "signal",
    ];
    const listing = pick({ ...options, task: plan.task ?? undefined }, names);
    const open = stream ? openShards : openDataset;
    const found = isDataset(inputs) ? inputs : await open(host, inputs as DatasetInputs, listing);
    const opened = found.forModel(recipe, JSON.stringify(plan.wanted));
    const dataset = isDataset(found) ? found : undefined;
    if (isDataset(opened)) {
      await opened.learn(options.target, signal);
      Object.assign(found, pick(opened, ["classes", "classNames"]));
    }
    const targets = new Targets(
      new rust.Targets(options.target, JSON.stringify(opened.classNames), JSON.stringify(plan.soft), recipe),
    );
    const { fullBatches, mix, numSamples } = options;
    const packer = packTokens ? new Packer(rust, packTokens, packRows, textTokens ?? 0) : undefined;
    if (dataset) packer?.check(dataset.length);
    const filling = { packer, fullBatches, fill: plan.fill, mix: mix && [mix, dataset?.starts], numSamples };
    const loader = pool.loader(opened, { ...always, ...(dataset && listed) } as object, filling);
    return new TensorLoader(dataset, pool, loader, targets);
  } catch (error) {
    await pool.close();
    throw error;
  }
}
