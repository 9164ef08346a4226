/** The loader over a stream: it merges its workers' queues as Rust's `Merge` says, and makes batches. */

import type { Bindings } from "#bindings";
import { moduleSetup, sourceRules, spawner } from "./create-pool.js";
import { closedError, discardedError } from "./faults.js";
import type { MainHost } from "./hosts/host.js";
import { asyncDispose, KeepAlive, makePause, onDrop } from "./lifetime.js";
import * as is from "./options.js";
import { Meter } from "./stats.js";
import { Lane } from "./stream-lane.js";
import type { Collate, Pause, Stats, StreamBatch, StreamOptions } from "./types.js";
import { mainInstance } from "./wasm.js";

type Options = StreamOptions & { collate?: Collate<unknown, unknown> };

const DEFAULT_QUEUE = 4;

const rules: is.Rules<Options> = {
  ...sourceRules,
  queue: is.whole(1),
  batchSize: is.whole(1),
  batchIn: is.oneOf("worker", "consumer"),
  dropLast: is.boolean,
  shuffle: is.nested({ seed: is.whole(0), buffer: is.whole(1, is.U32) }, ["seed", "buffer"]),
  collate: is.callback,
};

const closeAll = (lanes: Lane[]) => Promise.all(lanes.map((lane) => lane.close()));

class MergingLoader {
  readonly #lanes: Lane[];
  readonly #rust: Bindings;
  readonly #options: Options;
  readonly #keepAlive: KeepAlive;
  readonly #meter = new Meter();
  #epoch = -1;
  #closed = false;

  constructor(lanes: Lane[], rust: Bindings, options: Options) {
    this.#lanes = lanes;
    this.#rust = rust;
    this.#options = options;
    this.#keepAlive = new KeepAlive((wanted) => {
      for (const lane of lanes) lane.keepAlive(wanted);
    });
    onDrop(this, closeAll.bind(null, lanes));
  }

  async start(): Promise<this> {
    try {
      await this.#onAll((lane) => lane.start());
      return this;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  #check(): void {
    if (this.#closed) throw closedError();
  }

  async #wait<T>(wait: () => Promise<T>): Promise<T> {
    this.#check();
    const value = await this.#keepAlive.during(wait());
    this.#check();
    return value;
  }

  #onAll(action: (lane: Lane) => Promise<void>): Promise<unknown> {
    return this.#wait(() => Promise.all(this.#lanes.map(action)));
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<object, void> {
    const { collate } = this.#options;
    for await (const { items, ...batch } of this.#meter.timed(this.#batches())) {
      this.#meter.delivered(items.length, batch.errors.length);
      yield collate ? { ...batch, value: await collate(items) } : { ...batch, items };
    }
  }

  async *#batches(): AsyncGenerator<StreamBatch<unknown>, void> {
    const { batchSize = 1, batchIn, dropLast } = this.#options;
    const epoch = ++this.#epoch;
    await this.#onAll((lane) => lane.enter(epoch));
    const merge = new this.#rust.Merge(this.#lanes.length);
    let batch: StreamBatch<unknown> = { epoch, items: [], errors: [] };
    try {
      for (let worker = merge.turn(); worker !== undefined; worker = merge.turn()) {
        const lane = this.#lanes[worker] as Lane;
        const output = await this.#wait(() => lane.take(epoch));
        if (epoch !== this.#epoch) throw discardedError();
        if (output.type === "end") merge.ended();
        else merge.took();
        if (output.type === "items") for (const item of output.items) batch.items.push(item);
        else if (output.fault) batch.errors.push({ worker, ...output.fault });
        // As with keys, a failure takes one place in its batch.
        if (batch.items.length + batch.errors.length >= (batchIn === "worker" ? 1 : batchSize)) {
          yield batch;
          batch = { epoch, items: [], errors: [] };
        }
      }
    } finally {
      merge.free();
    }
    if (dropLast) batch.items = [];
    if (batch.items.length + batch.errors.length > 0) yield batch;
  }

  position(): never {
    throw new Error("a stream has no position to resume from");
  }

  stats(): Stats {
    return this.#meter.stats();
  }

  async pause(): Promise<Pause> {
    await this.#onAll((lane) => lane.pause());
    return makePause(() => {
      for (const lane of this.#lanes) lane.resume();
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await closeAll(this.#lanes);
  }

  [asyncDispose](): Promise<void> {
    return this.close();
  }
}

export async function createStreamLoader(host: MainHost, options: Options): Promise<MergingLoader> {
  is.check(options, rules, ["source"]);
  const { workers = 1, queue = DEFAULT_QUEUE, batchSize = 1, dropLast = false, shuffle } = options;
  const timeoutMs = is.timeoutFor(workers, options);
  const { bindings, module } = await mainInstance(host, options.wasmUrl);
  const [lanes, inWorker] = [Math.max(workers, 1), options.batchIn === "worker"];
  const setup = {
    source: moduleSetup(options, host),
    module,
    epoch: 0,
    queue: inWorker ? queue : bindings.Merge.queueItems(queue, batchSize, lanes),
    chunk: inWorker ? batchSize : 1,
    dropLast,
    shuffle,
    heartbeatMs: Math.min(50, timeoutMs / 10),
  };
  const spawn = spawner(host, workers, "isolated", options);
  const lane = (_: unknown, worker: number) =>
    new Lane(spawn, { ...setup, info: { worker, workers: lanes } }, timeoutMs);
  return new MergingLoader(Array.from({ length: lanes }, lane), bindings, { ...options }).start();
}
