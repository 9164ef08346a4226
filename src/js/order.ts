/** Turns a loader's options into Rust's `Schedule`, which holds every rule about order and prefetch. */

import type { Bindings, Numbered, Sampler, Schedule } from "#bindings";
import { describe } from "./faults.js";
import * as is from "./options.js";
import type { Packer } from "./pack.js";
import type { LoaderOptions, ShardOptions } from "./types.js";

const count = is.whole(0);
const positionRules = {
  version: is.whole(0, is.U32),
  seed: is.either(count, is.oneOf(null)),
  len: count,
  epoch: count,
  next: count,
};

export const loaderRules: is.Rules<LoaderOptions> = {
  batchSize: is.whole(1),
  batchTokens: is.whole(1),
  shuffle: count,
  blocks: [
    "a rising list of indices that starts at 0",
    (list) =>
      Array.isArray(list) && list.every((at, n) => (n ? Number.isInteger(at) && at > list[n - 1] : at === 0)),
  ],
  window: is.whole(1),
  seed: count,
  repeatEach: is.whole(1),
  shard: is.nested({ rank: count, world: is.whole(1) }, ["rank", "world"]),
  dropLast: is.boolean,
  evenBatches: is.boolean,
  prefetch: is.either(is.whole(1), is.oneOf("epoch")),
  inOrder: is.boolean,
  epochs: is.whole(1),
  resume: is.nested(
    { ...positionRules, order: is.anything, window: is.whole(1), shape: is.whole(0, is.U32) },
    Object.keys(positionRules),
  ),
  sampler: is.callback,
  batchSampler: is.callback,
  weighted: is.nested({ weights: is.object, samples: count, replacement: is.boolean }, ["weights"]),
  maxFailures: is.number,
  keepGoing: is.boolean,
  signal: is.signal,
};

const { batchSize, batchTokens, shuffle, shard, dropLast, evenBatches, prefetch, epochs, signal } =
  loaderRules;
export const shardRules: is.Rules<ShardOptions> = {
  ...{ batchSize, batchTokens, shuffle, shard, dropLast, evenBatches, prefetch, epochs, signal },
  window: loaderRules.window,
  maxFailures: loaderRules.maxFailures,
  keepGoing: loaderRules.keepGoing,
  resume: is.object,
};

export interface Order {
  schedule: Schedule;
  sampler: Sampler;
}

function indicesOf(list: Iterable<number>): Float64Array {
  return Float64Array.from([...list], (index) => {
    is.refuse(!Number.isSafeInteger(index) || index < 0, `${String(index)} is not an index`);
    return index;
  });
}

function samplingOf({ shuffle, sampler, batchSampler, weighted }: LoaderOptions, len: number): unknown {
  const chosen = [
    shuffle !== undefined && "shuffled",
    sampler && "sampler",
    batchSampler && "batchSampler",
    weighted && {
      [weighted.replacement === false ? "withoutReplacement" : "withReplacement"]: weighted.samples ?? len,
    },
  ].filter(Boolean);
  is.refuse(
    chosen.length > 1,
    "choose one of shuffle, weighted, sampler and batchSampler; seed seeds the last three",
  );
  return chosen[0] ?? "listed";
}

/** How many inputs there are, and how many workers and reads they may keep busy. `blocks` are row groups' starts. */
export interface Size {
  len: number;
  workers: number;
  reads: number;
  blocks?: readonly number[] | undefined;
  window?: number | undefined;
  /** If the inputs are the shards of a stream, the digest of their names. */
  stream?: number;
}

/** The options that only `createLoader` has. `mix` has the inputs' weights, and their first indices. */
export interface OneCall {
  fullBatches?: boolean | undefined;
  mix?: unknown;
  numSamples?: number | undefined;
  /** With it, `batchTokens` is the budget of a row. */
  packer?: Packer | undefined;
}

/** A recipe's `seqLens`, and the budget that they take in the place of `batchTokens`. */
export interface Lengths {
  lengths?: [seqLens: readonly number[], budget: number] | undefined;
}

export function makeOrder(
  rust: Bindings,
  [inputs, size]: [Numbered | undefined, Size],
  options: LoaderOptions & OneCall & Lengths,
  tokens: Uint32Array,
): Order {
  const {
    shuffle,
    seed = shuffle,
    shard,
    batchSize,
    prefetch,
    epochs,
    resume,
    sampler,
    batchSampler,
  } = options;
  is.refuse(shuffle !== undefined && seed !== shuffle, "shuffle and seed are two different seeds");
  is.refuse((size.blocks?.at(-1) ?? -1) >= size.len, "blocks names an index past the last input");
  const settings = JSON.stringify({
    ...size,
    seed,
    sampling: samplingOf(options, size.len),
    shard: [shard?.rank ?? 0, shard?.world ?? 1],
    batchSize,
    batchTokens: options.batchTokens,
    packRows: options.packer?.rows,
    dropLast: options.dropLast ?? false,
    evenBatches: options.evenBatches ?? false,
    prefetch: prefetch === "epoch" ? Number.MAX_SAFE_INTEGER : prefetch,
    asReady: options.inOrder === false,
    fullBatches: options.fullBatches,
    mix: options.mix,
    lengths: options.lengths,
    repeatEach: options.repeatEach,
    numSamples: options.numSamples,
    keepGoing: options.keepGoing,
    epochs,
    resume,
  });
  const sample: Sampler = (epoch) => {
    try {
      if (batchSampler) return [...batchSampler(epoch, seed ?? 0)].map(indicesOf);
      return indicesOf(sampler ? sampler(epoch, seed ?? 0) : []);
    } catch (error) {
      return `the sampler failed in epoch ${epoch}: ${describe(error)}`;
    }
  };
  const weights = Float64Array.from(options.weighted?.weights ?? []);
  return { schedule: new rust.Schedule(settings, inputs, weights, tokens, sample), sampler: sample };
}
