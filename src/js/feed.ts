/** Drives a loader's `Schedule`: it starts what may start, and hands out what may leave. */

import type { Schedule } from "#bindings";
import type { Crew } from "./crew.js";
import { discardedError } from "./faults.js";
import type { Order } from "./order.js";
import { type Loaded, Queue, type Work } from "./queue.js";
import type { Position } from "./types.js";

/** A list of held inputs, or a dataset. */
type Numbered = { at(index: number): unknown };

export class Feed {
  readonly queue: Queue;
  readonly #inputs: Numbered;
  readonly #order: Order;
  readonly #prefetches: boolean;
  /** Counts the epochs entered, so that an iterator can tell that another has taken over. */
  #pass = 0;

  constructor(crew: Crew, inputs: Numbered, order: Order, work: Work, prefetches: boolean) {
    const { schedule } = order;
    this.#inputs = inputs;
    this.#order = order;
    this.#prefetches = prefetches;
    this.queue = new Queue(crew, work, (id) => schedule.finish(id));
    if (prefetches && this.queue.isOpen) this.#admit();
  }

  /** Throws once the feed or its pool is closed. */
  get schedule(): Schedule {
    this.queue.check();
    return this.#order.schedule;
  }

  samples(): number {
    return this.#order.schedule.samples();
  }

  position(): Position {
    return JSON.parse(this.#order.schedule.position());
  }

  async *epoch(): AsyncGenerator<Loaded, void> {
    this.schedule.begin();
    const pass = this.#discard();
    for (;;) {
      this.queue.check();
      if (pass !== this.#pass) throw discardedError();
      this.#admit();
      const next = this.schedule.take();
      if (next === "wait") {
        await this.queue.wait();
        continue;
      }
      const batch = next === "end" ? undefined : this.queue.take(next);
      // Refill before the consumer has the batch, as it may then keep this thread busy.
      if (this.#prefetches) this.#admit();
      if (!batch) return;
      yield batch;
    }
  }

  setEpoch(epoch: number): void {
    this.schedule.setEpoch(epoch);
    this.#discard();
    if (this.#prefetches) this.#admit();
  }

  /** Drops what the schedule no longer wants, and starts a new pass. */
  #discard(): number {
    this.queue.discard(this.schedule.floor());
    return ++this.#pass;
  }

  #admit(): void {
    const { sampler } = this.#order;
    for (let ticket = this.schedule.admit(sampler); ticket; ticket = this.schedule.admit(sampler)) {
      const [id = 0, epoch = 0, ...indices] = ticket;
      const seeds = indices.splice(indices.length / 2);
      const inputs = indices.map((index) => this.#inputs.at(index));
      this.queue.start({ id, draw: { seed: 0, epoch, index: 0 }, seeds, indices, inputs }, false);
    }
  }
}
