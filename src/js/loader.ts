/** The loader that callers hold: it turns a feed's results into batches. */

import type { Crew } from "./crew.js";
import type { Watch } from "./failures.js";
import type { Feed } from "./feed.js";
import { asyncDispose } from "./lifetime.js";
import * as is from "./options.js";
import type { Loaded } from "./queue.js";
import type { Meter } from "./stats.js";
import type { Pause, Position, Stats } from "./types.js";

export interface Presenter {
  batch(loaded: Loaded): Promise<object>;
  watch: Watch;
  /** Left out if an option asks for batches, which `items` would have to ignore. */
  single: ((loaded: Loaded) => object) | undefined;
}

function count({ results }: Loaded): [items: number, failures: number] {
  const failures = results.filter((result) => "fault" in result).length;
  return [results.length - failures, failures];
}

/** What callers hold, whatever its batches are. */
export type AnyLoader = Pick<FeedLoader, keyof FeedLoader>;

export class FeedLoader {
  readonly #feed: Feed;
  readonly #crew: Crew;
  readonly #presenter: Presenter;
  readonly #meter: Meter;

  constructor(feed: Feed, crew: Crew, presenter: Presenter, meter: Meter) {
    this.#feed = feed;
    this.#crew = crew;
    this.#presenter = presenter;
    this.#meter = meter;
  }

  get length(): number | undefined {
    return this.#feed.schedule.batches();
  }

  get ready(): number {
    return this.#feed.queue.loaded;
  }

  [Symbol.asyncIterator](): AsyncGenerator<object, void> {
    const { batch, watch } = this.#presenter;
    return watch(this.#meter.timed(this.#feed.epoch(), count, batch), () => this.#feed.samples());
  }

  async *items(): AsyncGenerator<object, void> {
    const { single } = this.#presenter;
    if (!single)
      throw new TypeError(
        "items() is for a loader without batchSize, batchTokens, batchSampler, evenBatches, collate, padding or into",
      );
    yield* this.#meter.timed(this.#feed.epoch(), count, single);
  }

  position(): Position {
    return this.#feed.position();
  }

  setEpoch(epoch: number): void {
    is.check({ epoch }, { epoch: is.whole(0) }, ["epoch"]);
    this.#feed.setEpoch(epoch);
  }

  stats(): Stats {
    return this.#meter.stats();
  }

  async pause(): Promise<Pause> {
    this.#feed.queue.check();
    return this.#crew.pause();
  }

  async close(): Promise<void> {
    this.#feed.queue.close();
  }

  [asyncDispose](): Promise<void> {
    return this.close();
  }
}
