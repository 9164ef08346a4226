/** The pool that callers hold. Pictures and the caller's own source differ only by their `Intake` and `Forms`. */

import type { Bindings } from "#bindings";
import { Call } from "./call.js";
import type { Crew } from "./crew.js";
import { Feed } from "./feed.js";
import type { Forms } from "./forms.js";
import { checkIterable, holdAll, type Intake, isCollection } from "./inputs.js";
import { asyncDispose } from "./lifetime.js";
import { FeedLoader } from "./loader.js";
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
    const taken = { ...work, intake: { ...intake, hold: (input: unknown) => input } };
    return this.#results(() => held.values(), taken, options, held.length);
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

  loader(inputs: Iterable<unknown>, options: AnyLoaderOptions = {}): FeedLoader {
    const { crew, rust, workers, intake, forms } = this.#parts;
    // A custom collate gets the items as they are, so it has no use for the options that stack them.
    const ownRules = options.collate ? forms.outputRules : forms.stackRules;
    is.check(options, { ...loaderRules, collate: is.callback, ...ownRules });
    checkIterable(inputs, Symbol.iterator);
    crew.check();
    const { collate, batchSize, batchSampler, padding, into } = options;
    const held = holdAll(inputs, intake);
    const order = makeOrder(rust, { len: held.length, workers, reads: intake.reads(held) }, options);
    const batched =
      Boolean(batchSize ?? batchSampler ?? collate ?? padding ?? into) || Boolean(options.evenBatches);
    const ahead = this.#ahead(batchSampler ? Number.POSITIVE_INFINITY : (batchSize ?? 1));
    const finish = batched && !collate ? forms.stacked(options, ahead) : forms.singly(options, ahead);
    const presenter = {
      batch: (loaded: Loaded) => this.#batch(loaded, { into }, collate),
      single: batched
        ? undefined
        : (loaded: Loaded) => ({ ...this.#outcome(loaded), epoch: loaded.draw.epoch }),
    };
    const feed = new Feed(crew, held, order, this.#work(options, finish), workers > 0);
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
    loaded.results.forEach((result, slot) => {
      const index = loaded.indices[slot] as number;
      const names = intake.names(loaded.inputs[slot], index);
      if ("fault" in result) {
        errors.push({ key: names.key, index, ...result.fault });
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
