/** One `load` or `each`: a single pass over inputs, which are taken only as Rust's `Window` has room for them. */

import type { Window } from "#bindings";
import type { Crew } from "./crew.js";
import type { Intake } from "./inputs.js";
import { type Loaded, Queue, type Work } from "./queue.js";
import type { Draw } from "./types.js";

export type Source = Iterator<unknown> | AsyncIterator<unknown>;

export class Call {
  /** How many inputs have been taken. */
  taken = 0;
  readonly #queue: Queue;
  readonly #window: Window;
  readonly #source: Source;
  readonly #intake: Intake;
  readonly #draw: Draw;
  #reads = 0;
  #state: "open" | "asking" | "ended" | { thrown: unknown } = "open";

  constructor(crew: Crew, window: Window, work: Work, draw: Draw, source: Source) {
    this.#queue = new Queue(crew, work, ({ id }) => window.finish(id));
    this.#window = window;
    this.#source = source;
    this.#intake = work.intake;
    this.#draw = draw;
  }

  /** What the iterable throws comes after the results of the inputs that it gave before. */
  async *results(prefetches: boolean): AsyncGenerator<Loaded, void> {
    try {
      for (;;) {
        this.#queue.check();
        this.#fill();
        const id = this.#window.take();
        if (id !== undefined) {
          const loaded = this.#queue.take(id);
          if (prefetches) this.#fill();
          yield loaded;
        } else if (!this.#window.isEmpty() || this.#state === "asking") await this.#queue.wait();
        else if (typeof this.#state === "object") throw this.#state.thrown;
        else return;
      }
    } finally {
      this.#queue.close();
      this.#window.free();
      await this.#release();
    }
  }

  #fill(): void {
    while (this.#state === "open" && this.#queue.isOpen && this.#window.hasRoom(this.#reads)) {
      try {
        const next = this.#source.next();
        if ("then" in next) this.#await(next);
        else this.#accept(next);
      } catch (thrown) {
        this.#state = { thrown };
      }
    }
  }

  async #await(next: Promise<IteratorResult<unknown>>): Promise<void> {
    this.#state = "asking";
    try {
      const result = await next;
      this.#state = "open";
      this.#accept(result);
      this.#fill();
    } catch (thrown) {
      this.#state = { thrown };
    }
    this.#queue.changed.raise();
  }

  #accept({ done, value }: IteratorResult<unknown>): void {
    if (done) this.#state = "ended";
    else if (this.#queue.isOpen) {
      const inputs = [this.#intake.hold(value)];
      this.#reads ||= this.#intake.reads(inputs);
      const [index, { epoch }] = [this.taken++, this.#draw];
      const draws = [{ ...this.#draw, index: this.#draw.index + index }];
      this.#queue.start({ id: this.#window.open(), epoch, draws, indices: [index], inputs }, true);
    }
  }

  /** Lets an iterable that was left early clean up. One that is still to answer may never do so. */
  async #release(): Promise<void> {
    if (this.#state === "open") await this.#source.return?.();
    else if (this.#state === "asking") Promise.resolve(this.#source.return?.()).catch(() => {});
  }
}
