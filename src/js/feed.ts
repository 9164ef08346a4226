/** Drives one `Schedule` over a pool's workers: it starts what may start, and hands out what may leave. */

import type { Schedule } from "#bindings";
import type { Crew } from "./crew.js";
import { closedError, discardedError } from "./faults.js";
import type { Packed } from "./inputs.js";
import type { Order } from "./order.js";
import type { Task, TaskResult } from "./protocol.js";
import { Signal } from "./waiting.js";

/** What to ask of the workers. */
export interface Work extends Pick<Task, "output">, Partial<Pick<Task, "stacking">> {
  pack(index: number): Packed | Promise<Packed>;
  /** For `load` and `each`, which have one pass but may stand for any epoch. */
  epoch?: number | undefined;
}

export interface Loaded extends TaskResult {
  epoch: number;
  indices: number[];
}

export class Feed {
  readonly #crew: Crew;
  readonly #order: Order;
  readonly #work: Work;
  readonly #prefetches: boolean;
  /** By the schedule's id: each running batch's task, and each loaded batch. */
  readonly #running = new Map<number, number>();
  readonly #loaded = new Map<number, Loaded>();
  readonly #changed = new Signal();
  readonly #stopListening: () => void;
  #ended: { reason: unknown } | undefined;
  /** Counts the epochs entered, so that an iterator can tell that another has taken over. */
  #pass = 0;

  constructor(crew: Crew, order: Order, work: Work, prefetches: boolean, signal: AbortSignal | undefined) {
    this.#crew = crew;
    this.#order = order;
    this.#work = work;
    this.#prefetches = prefetches;
    const abort = () => this.#end(signal?.reason, true);
    this.#stopListening = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    if (signal?.aborted) abort();
    else if (prefetches) this.#admit();
  }

  /** Throws once the feed or its pool is closed. */
  get schedule(): Schedule {
    this.check();
    return this.#order.schedule;
  }

  check(): void {
    if (this.#ended) throw this.#ended.reason;
    this.#crew.check();
  }

  get ready(): number {
    return this.#loaded.size;
  }

  async *epoch(): AsyncGenerator<Loaded, void> {
    this.schedule.begin();
    const pass = this.#discard();
    for (;;) {
      this.check();
      if (pass !== this.#pass) throw discardedError();
      this.#admit();
      const next = this.schedule.take();
      if (next === "wait") {
        await this.#crew.hold(this.#changed.next());
        continue;
      }
      // Refill before the consumer has the batch, as it may then keep this thread busy.
      if (this.#prefetches) this.#admit();
      if (next === "end") return;
      const batch = this.#loaded.get(next) as Loaded;
      this.#loaded.delete(next);
      yield batch;
    }
  }

  setEpoch(epoch: number): void {
    this.schedule.setEpoch(epoch);
    this.#discard();
    if (this.#prefetches) this.#admit();
  }

  close(): void {
    this.#end(closedError(), false);
  }

  #end(reason: unknown, interrupt: boolean): void {
    if (this.#ended) return;
    this.#ended = { reason };
    this.#stopListening();
    this.#crew.cancel([...this.#running.values()], interrupt);
    this.#running.clear();
    this.#loaded.clear();
    this.#order.schedule.free();
    this.#changed.raise();
  }

  /** Drops what the schedule no longer wants, and starts a new pass. */
  #discard(): number {
    const floor = this.schedule.floor();
    const stale = [...this.#running].filter(([id]) => id < floor);
    this.#crew.cancel(
      stale.map(([, task]) => task),
      false,
    );
    for (const batches of [this.#running, this.#loaded]) {
      for (const id of batches.keys()) if (id < floor) batches.delete(id);
    }
    this.#changed.raise();
    return ++this.#pass;
  }

  #admit(): void {
    for (;;) {
      const ticket = this.schedule.admit(this.#order.sampler);
      if (!ticket) return;
      const [id = 0, epoch = 0, ...indices] = ticket;
      this.#start(id, this.#work.epoch ?? epoch, indices);
    }
  }

  #start(id: number, epoch: number, indices: number[]): void {
    const task = this.#crew.expect({
      resolve: ({ results, tensors }) => {
        this.#running.delete(id);
        this.#loaded.set(id, { epoch, indices, results, tensors });
        this.#order.schedule.finish(id);
        this.#changed.raise();
      },
      reject: (error) => this.#end(error, false),
    });
    this.#running.set(id, task);

    const { output, stacking, pack } = this.#work;
    const send = (inputs: Packed[]) => {
      const jobs = inputs.map((packed, slot) => {
        const draw = { seed: this.#order.seed, epoch, index: indices[slot] as number };
        return "fault" in packed ? packed : { input: packed.input, draw };
      });
      const transfer = inputs.flatMap((packed) => ("transfer" in packed && packed.transfer) || []);
      this.#crew.send({ id: task, jobs, output, stacking }, transfer);
    };
    const inputs = indices.map((index) => pack(index));
    if (inputs.some((packed) => packed instanceof Promise)) Promise.all(inputs).then(send);
    else send(inputs as Packed[]);
  }
}
