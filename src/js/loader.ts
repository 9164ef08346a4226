/** The loader that callers hold: it turns a feed's results into batches. */

import type { Crew } from "./crew.js";
import type { Feed, Loaded } from "./feed.js";
import { asyncDispose } from "./lifetime.js";
import * as is from "./options.js";
import type { Result } from "./protocol.js";
import { Meter } from "./stats.js";
import type { BatchError, Pause, Position, Stats, Tensors } from "./types.js";

export interface Presenter {
  keyAt(index: number): unknown;
  /** One result as `load` gives it. */
  outcome(result: Result, index: number): object;
  /** What a batch holds beside its keys and errors. */
  contents(items: unknown[], tensors: Tensors): object | Promise<object>;
}

export class FeedLoader {
  readonly #feed: Feed;
  readonly #crew: Crew;
  readonly #presenter: Presenter;
  readonly #batched: boolean;
  readonly #meter = new Meter();

  /** `batched` says whether any option asks for batches, which `items` would have to ignore. */
  constructor(feed: Feed, crew: Crew, presenter: Presenter, batched: boolean) {
    this.#feed = feed;
    this.#crew = crew;
    this.#presenter = presenter;
    this.#batched = batched;
  }

  get length(): number {
    return this.#feed.schedule.batches();
  }

  get ready(): number {
    return this.#feed.ready;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<object, void> {
    for await (const { epoch, indices, results, tensors } of this.#epoch()) {
      const batch = {
        epoch,
        keys: [] as unknown[],
        indices: [] as number[],
        errors: [] as BatchError<unknown>[],
      };
      const items: unknown[] = [];
      results.forEach((result, slot) => {
        const index = indices[slot] as number;
        const key = this.#presenter.keyAt(index);
        if ("fault" in result) {
          batch.errors.push({ key, index, ...result.fault });
        } else {
          batch.keys.push(key);
          batch.indices.push(index);
          items.push(result.item);
        }
      });
      yield { ...batch, ...(await this.#presenter.contents(items, tensors)) };
    }
  }

  async *items(): AsyncGenerator<object, void> {
    is.refuse(
      this.#batched,
      "items() is for a loader without batchSize, batchSampler, collate, padding or into",
    );
    for await (const { epoch, indices, results } of this.#epoch()) {
      const [index, result] = [indices[0] as number, results[0] as Result];
      yield { ...this.#presenter.outcome(result, index), index, epoch };
    }
  }

  async *#epoch(): AsyncGenerator<Loaded, void> {
    for await (const loaded of this.#meter.timed(this.#feed.epoch())) {
      const failures = loaded.results.filter((result) => "fault" in result).length;
      this.#meter.delivered(loaded.results.length - failures, failures);
      yield loaded;
    }
  }

  position(): Position {
    return JSON.parse(this.#feed.schedule.position());
  }

  setEpoch(epoch: number): void {
    is.check({ epoch }, { epoch: is.whole(0) }, ["epoch"]);
    this.#feed.setEpoch(epoch);
  }

  stats(): Stats {
    return this.#meter.stats();
  }

  async pause(): Promise<Pause> {
    this.#feed.check();
    return this.#crew.pause();
  }

  async close(): Promise<void> {
    this.#feed.close();
  }

  [asyncDispose](): Promise<void> {
    return this.close();
  }
}
