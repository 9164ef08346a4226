/** Many shards as a stream. Rust deals them into parts; each is listed while the one before it loads. */

import type { ShardStream } from "#dataset-bindings";
import type { Crew } from "../crew.js";
import type { Watch } from "../failures.js";
import { closedError, discardedError } from "../faults.js";
import { asyncDispose } from "../lifetime.js";
import type { AnyLoader } from "../loader.js";
import * as is from "../options.js";
import { loaderRules } from "../order.js";
import { Meter } from "../stats.js";
import type { LoaderOptions, Pause, Shard, ShardOptions, ShardPosition, Shards, Stats } from "../types.js";
import { ListedDataset } from "./dataset.js";
import type { Setup } from "./stores.js";

export class ListedShards implements Shards {
  readonly listed = "shards";
  readonly optionRules = shardRules;
  readonly shards: number;
  readonly notes: string[];
  readonly classNames: Record<string, string[]>;

  constructor(
    readonly stream: ShardStream,
    readonly setup: Setup,
  ) {
    ({ length: this.shards, notes: this.notes, classNames: this.classNames } = JSON.parse(stream.about()));
  }

  loader(options: ShardOptions, crew: Crew, load: Load, watch: Watch): ShardLoader {
    return new ShardLoader(this, options, crew, load, watch);
  }
}

const { batchSize, batchTokens, shuffle, shard, dropLast, prefetch, epochs, signal } = loaderRules;
const shardRules: is.Rules<ShardOptions> = {
  batchSize,
  batchTokens,
  shuffle,
  shard,
  dropLast,
  prefetch,
  epochs,
  maxFailures: loaderRules.maxFailures,
  keepGoing: loaderRules.keepGoing,
  signal,
  resume: is.object,
};

/** `shards` is for Rust. The others say how the part's samples are ordered. */
type Part = { start: ShardPosition; shards: string; seed: number; shard: Shard };

/** Starts a loader with all of the caller's options, but for these. */
type Load = (dataset: ListedDataset, options: LoaderOptions) => AnyLoader;

function count(value: object): [items: number, failures: number] {
  if ("ok" in value) return value.ok ? [1, 0] : [0, 1];
  const { keys, errors } = value as Record<"keys" | "errors", unknown[]>;
  return [keys.length, errors.length];
}

export class ShardLoader {
  readonly #shards: ListedShards;
  readonly #stream: ShardStream;
  readonly #load: Load;
  readonly #watch: Watch;
  readonly #epochs: number;
  readonly #crew: Crew;
  readonly #meter: Meter;
  readonly #closing = new AbortController();
  readonly #signal: AbortSignal | undefined;
  #position: ShardPosition;
  /** The epoch that was entered last. Aborting it stops its listings and its loader. */
  #pass: { epoch: number; controller: AbortController } | undefined;

  constructor(
    shards: ListedShards,
    { shuffle, shard, resume, epochs = Number.POSITIVE_INFINITY, signal }: ShardOptions,
    crew: Crew,
    load: Load,
    watch: Watch,
  ) {
    this.#shards = shards;
    this.#stream = shards.stream.dealt(shuffle, shard?.rank ?? 0, shard?.world ?? 1);
    this.#load = load;
    this.#watch = watch;
    this.#epochs = epochs;
    this.#crew = crew;
    this.#meter = new Meter(shards.setup.rust);
    this.#signal = signal;
    this.#position = structuredClone(resume) ?? this.#start(0);
    // Refuses another stream's position now.
    this.#parts();
  }

  #start(epoch: number): ShardPosition {
    return JSON.parse(this.#stream.start(epoch));
  }

  #parts(): Part[] {
    return JSON.parse(this.#stream.parts(JSON.stringify(this.#position)));
  }

  #check(): void {
    this.#closing.signal.throwIfAborted();
    this.#signal?.throwIfAborted();
    this.#crew.check();
  }

  async *#epoch(entries: (loader: AnyLoader) => AsyncIterable<object>): AsyncGenerator<object, void> {
    this.#check();
    if (this.#pass) this.setEpoch(this.#pass.epoch + 1);
    const [{ epoch }, controller] = [this.#position, new AbortController()];
    const parts = epoch < this.#epochs ? this.#parts() : [];
    const [{ signal }, { setup, notes }] = [controller, this.#shards];
    const abort = () => controller.abort(this.#signal?.reason);
    const list = (part: Part | undefined) => {
      const listing = part && ListedDataset.list(this.#stream.list(part.shards), setup, signal, notes);
      // Its failure is thrown when its turn comes.
      listing?.catch(() => {});
      return listing;
    };
    this.#pass = { epoch, controller };
    this.#signal?.addEventListener("abort", abort);
    try {
      let next = list(parts[0]);
      for (const [at, { start, seed, shard }] of parts.entries()) {
        const dataset = (await next) as ListedDataset;
        next = list(parts[at + 1]);
        const [shuffle, resume] = [start.seed === null ? undefined : seed, start.within ?? undefined];
        const loader = this.#load(dataset, {
          seed,
          shuffle,
          shard,
          resume,
          signal,
          epochs: 1,
          keepGoing: true,
        });
        for await (const entry of entries(loader)) {
          signal.throwIfAborted();
          const reached = setup.rules.ShardStream.at(
            JSON.stringify(start),
            JSON.stringify(loader.position()),
          );
          this.#position = JSON.parse(reached);
          yield { ...entry, epoch };
        }
        await loader.close();
      }
      signal.throwIfAborted();
      this.#position = this.#start(epoch + 1);
    } finally {
      this.#signal?.removeEventListener("abort", abort);
      controller.abort(discardedError());
    }
  }

  [Symbol.asyncIterator](): AsyncGenerator<object, void> {
    const batches = this.#epoch((loader) => loader);
    return this.#watch(this.#meter.timed(batches, count, (batch) => batch));
  }

  items(): AsyncGenerator<object, void> {
    const items = this.#epoch((loader) => loader.items());
    return this.#meter.timed(items, count, (item) => item);
  }

  position(): ShardPosition {
    return structuredClone(this.#position);
  }

  setEpoch(epoch: number): void {
    is.check({ epoch }, { epoch: is.whole(0) }, ["epoch"]);
    this.#check();
    this.#pass?.controller.abort(discardedError());
    this.#pass = undefined;
    this.#position = this.#start(epoch);
  }

  stats(): Stats {
    return this.#meter.stats();
  }

  async pause(): Promise<Pause> {
    this.#check();
    return this.#crew.pause();
  }

  async close(): Promise<void> {
    this.#closing.abort(closedError());
    this.#pass?.controller.abort(closedError());
  }

  [asyncDispose](): Promise<void> {
    return this.close();
  }
}
