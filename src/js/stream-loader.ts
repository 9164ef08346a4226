/** The loader over a stream, as callers hold it. Its conductor makes the batches. */

import { moduleSetup, sourceRules, spawner } from "./create-pool.js";
import { Crew } from "./crew.js";
import { discardedError } from "./faults.js";
import type { MainHost } from "./hosts/host.js";
import { asyncDispose } from "./lifetime.js";
import * as is from "./options.js";
import { Meter } from "./stats.js";
import type { Collate, Pause, Stats, StreamBatch, StreamOptions } from "./types.js";
import { mainInstance } from "./wasm.js";

type Options = StreamOptions & { collate?: Collate<unknown, unknown> };

const rules: is.Rules<Options> = {
  ...sourceRules,
  queue: is.whole(1),
  batchSize: is.whole(1, is.U32),
  batchIn: is.oneOf("worker", "consumer"),
  dropLast: is.boolean,
  shuffle: is.nested({ seed: is.whole(0), buffer: is.whole(1, is.U32) }, ["seed", "buffer"]),
  collate: is.callback,
};

class StreamLoader {
  readonly #crew: Crew;
  readonly #meter: Meter;
  readonly #collate: Options["collate"];
  /** Counts the epochs entered, so that an iterator can tell that another has taken over. */
  #pass = 0;

  constructor(crew: Crew, meter: Meter, collate: Options["collate"]) {
    this.#crew = crew;
    this.#meter = meter;
    this.#collate = collate;
  }

  [Symbol.asyncIterator](): AsyncGenerator<object, void> {
    const collate = this.#collate;
    return this.#meter.timed(
      this.#epoch(),
      ({ items, errors }) => [items.length, errors.length],
      async ({ items, ...batch }) =>
        collate ? { ...batch, value: await collate(items) } : { ...batch, items },
    );
  }

  async *#epoch(): AsyncGenerator<StreamBatch<unknown>, void> {
    const pass = ++this.#pass;
    for (let begin = true; pass === this.#pass; begin = false) {
      const batch = await this.#crew.take(begin);
      if (pass !== this.#pass) break;
      if (!batch) return;
      yield batch;
    }
    throw discardedError();
  }

  position(): never {
    throw new Error("a stream has no position to resume from");
  }

  stats(): Stats {
    return this.#meter.stats();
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

export async function createStreamLoader(host: MainHost, options: Options): Promise<StreamLoader> {
  is.check(options, rules, ["source"]);
  const { workers = 1, queue, batchSize = 1, dropLast = false, shuffle, batchIn, collate } = options;
  const [source, timeoutMs] = [moduleSetup(options, host), is.timeoutFor(workers, options)];
  const settings = JSON.stringify([
    workers,
    batchSize,
    dropLast,
    batchIn === "worker",
    workers > 0 ? queue : null,
    shuffle && shuffle.buffer > 1 ? [shuffle.seed, shuffle.buffer] : null,
  ]);
  const { bindings, module } = await mainInstance(host, options.wasmUrl);
  const setup = { source, module, workers: Math.max(workers, 1), timeoutMs, settings };
  const crew = await Crew.start(await spawner(host, workers, "isolated", options), {
    role: "conductor",
    setup,
  });
  return new StreamLoader(crew, new Meter(bindings), collate);
}
