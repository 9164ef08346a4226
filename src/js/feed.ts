/** Drives a loader's `Schedule`: it starts what may start, lists what is wanted, and hands out what may leave. */

import type { Schedule, Ticket } from "#bindings";
import type { Crew } from "./crew.js";
import { describe, discardedError } from "./faults.js";
import type { Order } from "./order.js";
import { type Loaded, Queue, type Work } from "./queue.js";
import type { Draw, Position } from "./types.js";

/** Rust's `Wanted`. */
export type Wanted = { shards: number[]; slice: number | null; seed: number };

/** Lists a part of a stream, and gives the arguments of `Schedule.supply`. */
export type ListPart = (wanted: Wanted, signal: AbortSignal) => Promise<Parameters<Schedule["supply"]>>;

interface Parts {
  work: Work;
  prefetches: boolean;
  listPart: ListPart | undefined;
  /** A sample's key, in words. */
  name(input: unknown, index: number): string;
}

export class Feed {
  readonly queue: Queue;
  readonly #order: Order;
  readonly #parts: Parts;
  /** Counts the epochs entered, so that an iterator can tell that another has taken over. */
  #pass = 0;
  #listing: { wanted: string; controller: AbortController } | undefined;

  constructor(crew: Crew, order: Order, parts: Parts) {
    this.#order = order;
    this.#parts = parts;
    this.queue = new Queue(crew, parts.work, (loaded) => this.#finish(loaded));
    this.queue.ending.addEventListener("abort", () => this.#listing?.controller.abort());
    if (parts.prefetches && this.queue.isOpen) this.#admit();
  }

  /** Throws once the feed or its pool is closed. */
  get schedule(): Schedule {
    this.queue.check();
    return this.#order.schedule;
  }

  samples(): number | undefined {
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
      const next = this.#take();
      if (next === "wait") {
        await this.queue.wait();
        continue;
      }
      const batch = next === "end" ? undefined : this.queue.take(next);
      // Refill before the consumer has the batch, as it may then keep this thread busy.
      if (this.#parts.prefetches) this.#admit();
      if (!batch) return;
      for (const [list, index] of this.#order.schedule.ahead()) list.expect?.(index, this.queue.ending);
      yield batch;
    }
  }

  setEpoch(epoch: number): void {
    this.schedule.setEpoch(epoch);
    this.#discard();
    if (this.#parts.prefetches) this.#admit();
  }

  #take() {
    try {
      return this.schedule.take();
    } catch (error) {
      this.#discard();
      throw error;
    }
  }

  /** Drops what the schedule no longer wants, and starts a new pass. */
  #discard(): number {
    this.queue.discard(this.schedule.floor());
    this.#list();
    return ++this.#pass;
  }

  #admit(): void {
    const { sampler, schedule } = this.#order;
    for (let ticket = schedule.admit(sampler); ticket; ticket = schedule.admit(sampler)) this.#start(ticket);
    this.#list();
  }

  #start([id, epoch, lists, numbers]: Ticket, instead?: Loaded): void {
    const draws = lists.map((_, at) => {
      const [seed, epoch, index] = numbers.subarray(3 * at);
      return { seed, epoch, index } as Draw;
    });
    const indices = draws.map(({ index }) => index);
    const inputs = lists.map((list, at) => list.at(indices[at] as number));
    this.queue.start({ id, epoch, draws, indices, inputs, instead }, false);
  }

  #finish(loaded: Loaded): void {
    const [{ schedule }, { id, results, inputs, indices, instead }] = [this.#order, loaded];
    const [outage] = results.flatMap((result, at) => {
      if (!("fault" in result) || result.fault.kind !== "outage") return [];
      const { stage, message } = result.fault;
      return `${this.#parts.name(inputs[at], indices[at] as number)}: ${stage}: ${message}`;
    });
    const standIn = !outage && results.every((result) => "fault" in result) && schedule.standIn(id);
    if (standIn) this.#start(standIn, instead ?? loaded);
    else schedule.finish(id, outage);
  }

  #list(): void {
    const [{ schedule }, { listPart }] = [this.#order, this.#parts];
    const wanted = listPart && schedule.wanted();
    if (wanted === this.#listing?.wanted) return;
    this.#listing?.controller.abort();
    this.#listing = undefined;
    if (!listPart || !wanted) return;
    const controller = new AbortController();
    const settle = (supply: () => void) => {
      if (controller.signal.aborted || !this.queue.isOpen) return;
      this.#listing = undefined;
      supply();
      if (this.#parts.prefetches) this.#admit();
      this.queue.changed.raise();
    };
    this.#listing = { wanted, controller };
    listPart(JSON.parse(wanted), controller.signal).then(
      (part) => settle(() => schedule.supply(...part)),
      (error) => settle(() => schedule.withhold(describe(error))),
    );
  }
}
