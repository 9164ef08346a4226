/** The pool that callers hold. Pictures and the caller's own source differ only by their `Kind`. */

import type { Bindings } from "#bindings";
import type { Crew } from "./crew.js";
import { Feed, type Work } from "./feed.js";
import type { Packed } from "./inputs.js";
import { asyncDispose } from "./lifetime.js";
import { FeedLoader } from "./loader.js";
import * as is from "./options.js";
import { loaderRules, makeOrder } from "./order.js";
import type { Result, Stacking } from "./protocol.js";
import type {
  Collate,
  EachOptions,
  LoaderOptions,
  LoadOptions,
  OutputOptions,
  Pause,
  Recipe,
  StackOptions,
  Tensors,
} from "./types.js";

export interface Kind {
  recipe?: Recipe;
  /** The rules for `OutputOptions` and `StackOptions`, where they apply. */
  outputRules: Record<string, is.Rule>;
  stackRules: Record<string, is.Rule>;
  key(input: unknown, index: number): unknown;
  pack(input: unknown): Packed | Promise<Packed>;
  /** The fields that an item adds to its outcome. */
  fields(item: unknown): object;
  /** How batches are made when there is no `collate`. `single` ones may also be taken as items. */
  batching(
    options: StackOptions,
    single: boolean,
  ): {
    stacking?: Stacking | undefined;
    contents(items: unknown[], tensors: Tensors): object | Promise<object>;
  };
}

type AnyLoaderOptions = LoaderOptions &
  OutputOptions &
  StackOptions & { collate?: Collate<unknown, unknown> };

const loadRules: is.Rules<LoadOptions> = {
  signal: is.signal,
  onProgress: is.callback,
  seed: is.whole(0),
  epoch: is.whole(0),
};

export class WorkerPool {
  readonly workers: number;
  readonly recipe: Recipe | undefined;
  readonly #crew: Crew;
  readonly #rust: Bindings;
  readonly #kind: Kind;

  constructor(crew: Crew, rust: Bindings, workers: number, kind: Kind) {
    this.workers = workers;
    this.recipe = kind.recipe;
    this.#crew = crew;
    this.#rust = rust;
    this.#kind = kind;
  }

  async load(inputs: Iterable<unknown>, options: LoadOptions & OutputOptions = {}): Promise<object[]> {
    is.check(options, { ...loadRules, ...this.#kind.outputRules });
    const list = [...is.listOf(inputs)];
    const outcomes = new Array<object>(list.length);
    for await (const { index, ...outcome } of this.#pass(list, { ...options, inOrder: this.workers === 0 })) {
      outcomes[index] = outcome;
    }
    return outcomes;
  }

  each(inputs: Iterable<unknown>, options: EachOptions & OutputOptions = {}): AsyncIterableIterator<object> {
    is.check(options, { ...loadRules, inOrder: is.boolean, ...this.#kind.outputRules });
    return this.#pass([...is.listOf(inputs)], options);
  }

  async *#pass(list: readonly unknown[], options: EachOptions & OutputOptions) {
    const { seed, inOrder, signal, epoch } = options;
    const feed = this.#feed(list, { seed, inOrder, signal, epochs: 1 }, options, { epoch });
    let [done, failed] = [0, 0];
    try {
      for await (const { indices, results } of feed.epoch()) {
        const [index, result] = [indices[0] as number, results[0] as Result];
        if ("fault" in result) failed++;
        done++;
        options.onProgress?.({ done, failed, total: list.length });
        yield { ...this.#outcome(list, result, index), index };
      }
    } finally {
      feed.close();
    }
  }

  loader(inputs: Iterable<unknown>, options: AnyLoaderOptions = {}): FeedLoader {
    const kind = this.#kind;
    // A custom collate gets the items as they are, so it has no use for the options that stack them.
    const ownRules = options.collate ? kind.outputRules : kind.stackRules;
    is.check(options, { ...loaderRules, collate: is.callback, ...ownRules });
    const { collate, batchSize, batchSampler, padding, into } = options;
    const list = is.listOf(inputs);
    const batched = Boolean(batchSize ?? batchSampler ?? collate ?? padding ?? into);
    const { stacking, contents } = collate
      ? { stacking: undefined, contents: async (items: unknown[]) => ({ value: await collate(items) }) }
      : kind.batching(options, !batched);
    const presenter = {
      keyAt: (index: number) => kind.key(list[index], index),
      outcome: (result: Result, index: number) => this.#outcome(list, result, index),
      contents,
    };
    return new FeedLoader(this.#feed(list, options, options, { stacking }), this.#crew, presenter, batched);
  }

  #feed(
    list: readonly unknown[],
    order: LoaderOptions,
    output: OutputOptions,
    rest: Pick<Work, "epoch" | "stacking">,
  ) {
    this.#crew.check();
    const work: Work = {
      ...rest,
      output: { tensors: output.tensors ?? true, picture: output.picture ?? false },
      pack: (index) => this.#kind.pack(list[index]),
    };
    return new Feed(
      this.#crew,
      makeOrder(this.#rust, list.length, this.workers, order),
      work,
      this.workers > 0,
      order.signal,
    );
  }

  #outcome(list: readonly unknown[], result: Result, index: number): object {
    const key = this.#kind.key(list[index], index);
    return "fault" in result
      ? { ok: false, key, error: result.fault }
      : { ok: true, key, ...this.#kind.fields(result.item) };
  }

  pause(): Promise<Pause> {
    return this.#crew.pause();
  }

  close(): Promise<void> {
    return this.#crew.close();
  }

  [asyncDispose](): Promise<void> {
    return this.close();
  }
}
