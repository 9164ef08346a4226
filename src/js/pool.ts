/** The pool that callers hold. Pictures and the caller's own source differ only by their `Intake` and `Forms`. */

import type { Bindings } from "#bindings";
import { Call } from "./call.js";
import { loadClip } from "./clip.js";
import type { Crew } from "./crew.js";
import type { ListedDataset } from "./dataset/dataset.js";
import { isDataset, isShards } from "./dataset/lazy.js";
import type { ListedShards } from "./dataset/shards.js";
import { TokenLoader } from "./dataset/tokens.js";
import { countsOf, watcher } from "./failures.js";
import { describe } from "./faults.js";
import { Feed, type ListPart } from "./feed.js";
import type { Forms } from "./forms.js";
import { checkIterable, Held, holdAll, type Intake, isCollection } from "./inputs.js";
import { asyncDispose } from "./lifetime.js";
import { type AnyLoader, FeedLoader } from "./loader.js";
import * as is from "./options.js";
import { type Lengths, loaderRules, makeOrder, type OneCall, type Size, shardRules } from "./order.js";
import type { Counted, Header, Packer } from "./pack.js";
import type { Result } from "./protocol.js";
import type { Finish, Loaded, Work } from "./queue.js";
import { timingRules } from "./recipe.js";
import { Meter } from "./stats.js";
import type {
  BatchError,
  ClipOptions,
  ClipOutcome,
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
  StackOptions,
} from "./types.js";

type AnyLoaderOptions = LoaderOptions &
  OutputOptions &
  StackOptions & { collate?: Collate<unknown, unknown> };
/** What only `createLoader` asks for. `fill` is the size that a short batch is repeated up to. */
type Filling = OneCall & Lengths & { fill?: number | undefined };
type Listed = unknown[] | ListedDataset;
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

  async loadClip(frames: readonly unknown[], options: ClipOptions = {}): Promise<ClipOutcome> {
    const { onProgress: _, ...rules } = loadRules;
    is.check(options, { ...rules, ...timingRules, chosen: is.boolean });
    return loadClip(this.#parts, frames, drawOf(options), options);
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

  loader(
    inputs: Iterable<unknown> | ListedShards,
    options: AnyLoaderOptions = {},
    filling: Filling = {},
  ): AnyLoader {
    const { crew, workers, intake, forms, recipe } = this.#parts;
    // A custom collate gets the items as they are, so it has no use for the options that stack them.
    const ownRules = options.collate ? forms.outputRules : forms.stackRules;
    const rules = isShards(inputs) ? shardRules : loaderRules;
    is.check(options, { ...rules, collate: is.callback, ...ownRules });
    const isListed = isDataset(inputs) || isShards(inputs);
    is.refuse(
      !recipe && (isListed || options.batchTokens),
      "datasets and batchTokens are for a pool of pictures",
    );
    if (isDataset(inputs)) is.refuse(inputs.undecided, String(inputs.undecided));
    crew.check();
    const given = { ...options, ...filling };
    if (options.batchTokens && recipe?.seqLens.length) {
      Object.assign(given, { lengths: [recipe.seqLens, options.batchTokens], batchTokens: undefined });
      given.padding ??= "budget";
    } else if (options.batchTokens) given.padding ??= "longest";
    else is.refuse(recipe?.seqLens.length, "seqLens needs batchTokens, which gives each batch its size");
    if (isShards(inputs))
      return this.#feed(inputs, given, { tokens: new Uint32Array(inputs.shards) }, workers > 0);
    checkIterable(inputs, Symbol.iterator);
    const held = isDataset(inputs) ? inputs : holdAll(inputs, intake);
    if (!given.batchTokens) return this.#feed(held, given, { tokens: new Uint32Array() }, workers > 0);
    // A random crop changes the count, so these are the first epoch's draws.
    const count = (signal: AbortSignal) =>
      this.#tokens(held, given.shuffle ?? given.seed ?? 0, signal, given.packer);
    // Each has a batch to itself, so that no position lies past the end.
    const unknown = () => ({ tokens: new Uint32Array(held.length).fill(is.U32) });
    const start = (tokens?: Counted) =>
      this.#feed(held, given, tokens ?? unknown(), Boolean(tokens) && workers > 0);
    return new TokenLoader({ count, start }, given.signal);
  }

  /** From each input's header. One that fails has none. It fails again, and is reported, in its batch. */
  async #tokens(
    held: Listed,
    seed: number,
    signal: AbortSignal,
    packer: Packer | undefined,
  ): Promise<Counted> {
    const call = { decode: false, inOrder: false, seed, signal };
    const work = onHeld(this.#work(call, undefined));
    const headers = this.#results(() => held[Symbol.iterator](), work, call) as AsyncIterable<Header>;
    if (packer) return packer.measure(held, headers);
    const tokens = new Uint32Array(held.length);
    for await (const header of headers) tokens[header.index] = header.ok ? header.info.tokens : 0;
    return { tokens };
  }

  #size(inputs: Listed | ListedShards, options: LoaderOptions & Lengths): Size {
    const { workers, intake } = this.#parts;
    if (isShards(inputs))
      return { len: inputs.shards, workers, reads: 0, window: options.window, stream: inputs.digest };
    const own = options.blocks || !isDataset(inputs) ? options : inputs;
    const [blocks, window] = [own.blocks, options.window ?? own.window];
    // Prefetch grows by one input for each read. But one read serves a row group, and these batches hold many.
    const some = Array.isArray(inputs) ? inputs : [inputs.at(0), inputs.at(-1)];
    return {
      len: inputs.length,
      workers,
      blocks,
      window,
      reads: blocks || options.batchTokens || options.lengths ? 0 : intake.reads(some),
    };
  }

  #lister(stream: ListedShards, options: LoaderOptions & Filling): ListPart {
    const { batchTokens, lengths, packer } = options;
    return async (wanted, signal) => {
      const part = await stream.list(wanted, signal);
      const counted = batchTokens ? await this.#tokens(part, wanted.seed, signal, packer) : undefined;
      const about = { ...this.#size(part, { batchTokens, lengths }), batchTokens, packRows: packer?.rows };
      return [counted?.keys ?? part, JSON.stringify(about), counted?.tokens ?? new Uint32Array()];
    };
  }

  #feed(
    inputs: Listed | ListedShards,
    options: AnyLoaderOptions & Filling,
    { tokens, keys }: Counted,
    prefetches: boolean,
  ) {
    const { crew, rust, intake, forms } = this.#parts;
    const { collate, batchSize, batchTokens, batchSampler, padding, into, fill, packer } = options;
    const [held, listPart] = isShards(inputs) ? [undefined, this.#lister(inputs, options)] : [inputs];
    const order = makeOrder(rust, [keys ?? held, this.#size(inputs, options)], options, tokens);
    const batched =
      Boolean(batchSize ?? batchSampler ?? collate ?? padding ?? into) || Boolean(options.evenBatches);
    const ahead = this.#ahead(
      batchSampler || batchTokens || options.lengths ? Number.POSITIVE_INFINITY : (batchSize ?? 1),
    );
    const finish = batched && !collate ? forms.stacked(options, ahead) : forms.singly(options, ahead);
    const presenter = {
      batch: (loaded: Loaded) => this.#batch(loaded, { into, fill, packer }, collate),
      watch: watcher(rust, options),
      single: batched ? undefined : (loaded: Loaded) => ({ ...this.#outcome(loaded), epoch: loaded.epoch }),
    };
    const name = (input: unknown, index: number) => describe(intake.names(input, index).key);
    const feed = new Feed(crew, order, { work: this.#work(options, finish), prefetches, listPart, name });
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

  /** A batch's samples that loaded, and its errors. */
  #sorted({ results, indices, inputs }: Loaded) {
    const samples: { key: unknown; fields?: Fields; parts: object; index: number; item: unknown }[] = [];
    const [errors, slots]: [BatchError<unknown>[], number[]] = [[], []];
    results.forEach((result, slot) => {
      const [index, input] = [indices[slot] as number, inputs[slot]];
      const names = this.#parts.intake.names(input, index);
      if ("fault" in result) {
        errors.push({ key: names.key, index, ...result.fault });
        slots.push(slot);
      } else
        samples.push({
          ...names,
          parts: (input instanceof Held && input.parts) || {},
          index,
          item: result.item,
        });
    });
    return { samples, errors, slots };
  }

  async #batch(loaded: Loaded, options: StackOptions & Filling, collate: AnyLoaderOptions["collate"]) {
    const [{ rust, forms, recipe }, { epoch, instead, tensors }] = [this.#parts, loaded];
    const sorted = this.#sorted(loaded);
    const [{ errors, slots }, own] = instead ? [this.#sorted(instead), 0] : [sorted, sorted.samples.length];
    countsOf.set(errors, { slots, loaded: own });
    const places = options.fill && rust.filled(sorted.samples.length, options.fill);
    const samples = places ? [...places].flatMap((at) => sorted.samples[at] ?? []) : sorted.samples;
    const [keys, indices, items, fields, parts] = (["key", "index", "item", "fields", "parts"] as const).map(
      (name) => samples.map((sample) => sample[name]),
    ) as [unknown[], unknown[], unknown[], unknown[], unknown[]];
    const contents = collate
      ? { value: await collate(items.map(forms.item)) }
      : forms.batch(items, tensors, options);
    const more = options.fill !== undefined && { parts, repeats: keys.map((_, place) => place >= own) };
    const hasLoaded = (_: unknown, slot: number) => !sorted.slots.includes(slot);
    const packed = options.packer && { spans: options.packer.spans(loaded.inputs.filter(hasLoaded)) };
    return { epoch, keys, indices, errors, ...(recipe && { fields }), ...more, ...packed, ...contents };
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
