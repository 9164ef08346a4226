/** The pool that callers hold. Pictures and the caller's own source differ only by their `Intake` and `Forms`. */

import type { Bindings } from "#bindings";
import { Call } from "./call.js";
import type { Crew } from "./crew.js";
import type { ListedDataset } from "./dataset/dataset.js";
import { isDataset, isShards } from "./dataset/lazy.js";
import type { ListedShards, ShardLoader } from "./dataset/shards.js";
import { TokenLoader } from "./dataset/tokens.js";
import { slotsOf, watcher } from "./failures.js";
import { Feed } from "./feed.js";
import type { Forms } from "./forms.js";
import { checkIterable, holdAll, type Intake, isCollection } from "./inputs.js";
import { asyncDispose } from "./lifetime.js";
import { type AnyLoader, FeedLoader } from "./loader.js";
import * as is from "./options.js";
import { loaderRules, makeOrder } from "./order.js";
import type { Result } from "./protocol.js";
import type { Finish, Loaded, Work } from "./queue.js";
import { Meter } from "./stats.js";
import type {
  BatchError,
  Collate,
  Draw,
  EachOptions,
  Fields,
  Inputs,
  LoaderOptions,
  LoadOptions,
  OutputOptions,
  Pause,
  Recipe,
  ShardOptions,
  StackOptions,
} from "./types.js";

type AnyLoaderOptions = LoaderOptions &
  OutputOptions &
  StackOptions & { collate?: Collate<unknown, unknown> };
type CallOptions = EachOptions & OutputOptions;

export interface Parts {
  crew: Crew;
  rust: Bindings;
  workers: number;
  intake: Intake;
  forms: Forms;
  recipe?: Recipe;
}

/** Pictures per worker that become tensors before they are asked for: one being delivered, and one being made. */
const TENSORS_PER_WORKER = 2;

const loadRules: is.Rules<LoadOptions> = {
  signal: is.signal,
  onProgress: is.callback,
  seed: is.whole(0),
  epoch: is.whole(0),
  index: is.whole(0),
};

/** WASM has no source of chance, so the seed of a call that names no draw comes from here. */
function drawOf({ seed, epoch, index }: LoadOptions): Draw {
  const named = (seed ?? epoch ?? index) !== undefined;
  return {
    seed: named ? (seed ?? 0) : Math.floor(Math.random() * 2 ** 53),
    epoch: epoch ?? 0,
    index: index ?? 0,
  };
}

/** The same work, for inputs that are held already. */
const onHeld = (work: Work): Work => ({ ...work, intake: { ...work.intake, hold: (input) => input } });

export class WorkerPool {
  readonly workers: number;
  readonly recipe: Recipe | undefined;
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.workers = parts.workers;
    this.recipe = parts.recipe;
    this.#parts = parts;
  }

  async load(inputs: Inputs<unknown>, options: LoadOptions & OutputOptions = {}): Promise<object[]> {
    is.check(options, { ...loadRules, ...this.#parts.forms.outputRules });
    const outcomes: object[] = [];
    for await (const { index, ...outcome } of this.#call(inputs, { ...options, inOrder: false }, "all")) {
      outcomes[index] = outcome;
    }
    return outcomes;
  }

  each(inputs: Inputs<unknown>, options: CallOptions = {}): AsyncIterableIterator<object> {
    is.check(options, { ...loadRules, inOrder: is.boolean, ...this.#parts.forms.outputRules });
    return this.#call(inputs, { ...options }, "few");
  }

  /** `kept` says how many results the caller holds at once. If it is all of them, nothing is put off. */
  #call(inputs: Inputs<unknown>, options: CallOptions, kept: "all" | "few") {
    const { intake, forms } = this.#parts;
    checkIterable(inputs, Symbol.iterator, Symbol.asyncIterator);
    const work = this.#work(options, kept === "few" ? forms.singly(options, this.#ahead(1)) : undefined);
    if (Symbol.asyncIterator in inputs)
      return this.#results(() => inputs[Symbol.asyncIterator](), work, options);
    if (kept === "few" && !isCollection(inputs))
      return this.#results(() => inputs[Symbol.iterator](), work, options);
    const held = holdAll(inputs, intake);
    return this.#results(() => held.values(), onHeld(work), options, held.length);
  }

  async *#results(
    open: () => Iterator<unknown> | AsyncIterator<unknown>,
    work: Work,
    options: CallOptions,
    total?: number,
  ) {
    const { crew, rust, workers } = this.#parts;
    const call = new Call(
      crew,
      new rust.Window(workers, options.inOrder === false),
      work,
      drawOf(options),
      open(),
    );
    let [done, failed] = [0, 0];
    for await (const loaded of call.results(workers > 0)) {
      if (loaded.results.some((result) => "fault" in result)) failed++;
      options.onProgress?.({ done: ++done, failed, total: total ?? call.taken });
      yield this.#outcome(loaded);
    }
  }

  loader(inputs: Iterable<unknown> | ListedShards, options: AnyLoaderOptions = {}): AnyLoader | ShardLoader {
    const { crew, rust, intake, forms, recipe } = this.#parts;
    // A custom collate gets the items as they are, so it has no use for the options that stack them.
    const ownRules = options.collate ? forms.outputRules : forms.stackRules;
    const rules = isShards(inputs) ? inputs.optionRules : loaderRules;
    is.check(options, { ...rules, collate: is.callback, ...ownRules });
    const isListed = isDataset(inputs) || isShards(inputs);
    is.refuse(
      !recipe && (isListed || options.batchTokens),
      "datasets and batchTokens are for a pool of pictures",
    );
    if (isDataset(inputs)) is.refuse(inputs.undecided, String(inputs.undecided));
    crew.check();
    const given = { ...options };
    if (isShards(inputs)) {
      const load = (part: ListedDataset, own: LoaderOptions) => this.#loader(part, { ...given, ...own });
      return inputs.loader(given as ShardOptions, crew, load, watcher(rust, given));
    }
    checkIterable(inputs, Symbol.iterator);
    return this.#loader(isDataset(inputs) ? inputs : holdAll(inputs, intake), given);
  }

  #loader(held: unknown[] | ListedDataset, options: AnyLoaderOptions): AnyLoader {
    const { workers } = this.#parts;
    if (!options.batchTokens) return this.#feed(held, options, new Uint32Array(), workers > 0);
    const headers = (signal: AbortSignal) => {
      // A random crop changes the count, so these are the first epoch's draws.
      const call = { decode: false, inOrder: false, seed: options.shuffle ?? options.seed ?? 0, signal };
      return this.#results(() => held[Symbol.iterator](), onHeld(this.#work(call, undefined)), call);
    };
    const padded = { ...options, padding: options.padding ?? "longest" };
    // Each has a batch to itself, so that no position lies past the end.
    const unknown = () => new Uint32Array(held.length).fill(is.U32);
    const start = (tokens?: Uint32Array) =>
      this.#feed(held, padded, tokens ?? unknown(), Boolean(tokens) && workers > 0);
    return new TokenLoader(held.length, { headers, start }, options.signal);
  }

  #feed(
    held: unknown[] | ListedDataset,
    options: AnyLoaderOptions,
    tokens: Uint32Array,
    prefetches: boolean,
  ) {
    const { crew, rust, workers, intake, forms } = this.#parts;
    const { collate, batchSize, batchTokens, batchSampler, padding, into } = options;
    const blocks = options.blocks ?? (isDataset(held) ? held.blocks : undefined);
    // Prefetch grows by one input for each read. But one read serves a row group, and these batches hold many.
    const reads =
      blocks || batchTokens ? 0 : intake.reads(Array.isArray(held) ? held : [held.at(0), held.at(-1)]);
    const order = makeOrder(rust, { len: held.length, workers, reads, blocks }, options, tokens);
    const batched =
      Boolean(batchSize ?? batchSampler ?? collate ?? padding ?? into) || Boolean(options.evenBatches);
    const ahead = this.#ahead(batchSampler || batchTokens ? Number.POSITIVE_INFINITY : (batchSize ?? 1));
    const finish = batched && !collate ? forms.stacked(options, ahead) : forms.singly(options, ahead);
    const presenter = {
      batch: (loaded: Loaded) => this.#batch(loaded, { into }, collate),
      watch: watcher(rust, options),
      single: batched
        ? undefined
        : (loaded: Loaded) => ({ ...this.#outcome(loaded), epoch: loaded.draw.epoch }),
    };
    const feed = new Feed(crew, held, order, this.#work(options, finish), prefetches);
    return new FeedLoader(feed, crew, presenter, new Meter(rust));
  }

  #ahead(batchSize: number): number {
    return Math.max(Math.ceil((TENSORS_PER_WORKER * this.workers) / batchSize), 1);
  }

  #work(
    { decode = true, tensors = decode, picture = false, signal }: OutputOptions & Pick<LoadOptions, "signal">,
    finish: Finish | undefined,
  ): Work {
    is.refuse(!decode && (tensors || picture), "decode: false gives neither tensors nor a picture");
    return { intake: this.#parts.intake, output: { decode, tensors, picture }, finish, signal };
  }

  /** Of a batch of one. */
  #outcome({ inputs, indices, results }: Loaded): { index: number } {
    const { intake, forms } = this.#parts;
    const [index, result] = [indices[0] as number, results[0] as Result];
    const rest = "fault" in result ? { error: result.fault } : forms.outcome(result.item);
    return { ...{ ok: "item" in result, ...intake.names(inputs[0], index), ...rest }, index };
  }

  async #batch(loaded: Loaded, options: StackOptions, collate: AnyLoaderOptions["collate"]): Promise<object> {
    const { intake, forms, recipe } = this.#parts;
    const [keys, items, indices, fields]: [unknown[], unknown[], number[], (Fields | undefined)[]] = [
      [],
      [],
      [],
      [],
    ];
    const errors: BatchError<unknown>[] = [];
    const slots: number[] = [];
    slotsOf.set(errors, slots);
    loaded.results.forEach((result, slot) => {
      const index = loaded.indices[slot] as number;
      const names = intake.names(loaded.inputs[slot], index);
      if ("fault" in result) {
        errors.push({ key: names.key, index, ...result.fault });
        slots.push(slot);
        return;
      }
      keys.push(names.key);
      fields.push(names.fields);
      indices.push(index);
      items.push(result.item);
    });
    const contents = collate
      ? { value: await collate(items.map(forms.item)) }
      : forms.batch(items, loaded.tensors, options);
    return { epoch: loaded.draw.epoch, keys, indices, errors, ...(recipe && { fields }), ...contents };
  }

  pause(): Promise<Pause> {
    return this.#parts.crew.pause();
  }

  close(): Promise<void> {
    return this.#parts.crew.close();
  }

  [asyncDispose](): Promise<void> {
    return this.close();
  }
}
