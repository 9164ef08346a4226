/**
 * The batches that one call or loader has on their way, under the ids that Rust's window gave them.
 *
 * A loaded picture waits here in 8 bits. Only the few that leave next go back to a worker to become tensors.
 */

import type { Crew } from "./crew.js";
import { closedError } from "./faults.js";
import type { Intake } from "./inputs.js";
import type { CollateJob, Job, Output, Result } from "./protocol.js";
import { buffersOf } from "./tensors.js";
import type { Draw, Tensors } from "./types.js";
import { Signal } from "./waiting.js";

export interface Finished {
  results: Result[];
  /** Of the whole batch, if it was stacked. */
  tensors?: Tensors;
}

/** The step from loaded pictures to tensors. */
export interface Finish {
  /** How many batches take it before they are asked for. */
  ahead: number;
  /** Whether each item takes it alone, so that the worker that loads it can go straight on. */
  singly: boolean;
  jobs(results: Result[]): CollateJob[];
  merge(results: Result[], answers: Result[]): Finished;
}

export interface Work {
  intake: Intake;
  output: Output;
  /** Without it, items are complete once they are loaded. */
  finish?: Finish | undefined;
  signal: AbortSignal | undefined;
}

/** One batch to load. */
export interface Ticket {
  id: number;
  epoch: number;
  draws: Draw[];
  indices: number[];
  inputs: unknown[];
  /** The batch that this one stands in for, since nothing of it loaded. */
  instead?: Loaded | undefined;
}

export type Loaded = Ticket & Finished;

interface Entry extends Loaded {
  state: "loading" | "hurried" | "loaded" | "finishing" | "ready";
  task: number;
}

export class Queue {
  readonly changed = new Signal();
  readonly #crew: Crew;
  readonly #work: Work;
  readonly #onReady: (loaded: Loaded) => void;
  /** In the order of their ids; and those that are loaded, in the order they came. */
  readonly #entries = new Map<number, Entry>();
  readonly #loaded = new Set<Entry>();
  readonly #abort = () => this.#end(this.#work.signal?.reason, true);
  readonly #ending = new AbortController();
  #ended: { reason: unknown } | undefined;

  /** `onReady` tells of a batch that may be taken. */
  constructor(crew: Crew, work: Work, onReady: (loaded: Loaded) => void) {
    this.#crew = crew;
    this.#work = work;
    this.#onReady = onReady;
    if (work.signal?.aborted) this.#ended = { reason: work.signal.reason };
    else work.signal?.addEventListener("abort", this.#abort);
  }

  /** It is aborted when the queue ends. */
  get ending(): AbortSignal {
    return this.#ending.signal;
  }

  get isOpen(): boolean {
    return !this.#ended && this.#crew.isOpen;
  }

  /** Throws once the queue or its pool is closed. */
  check(): void {
    if (this.#ended) throw this.#ended.reason;
    this.#crew.check();
  }

  get loaded(): number {
    return this.#loaded.size;
  }

  /** Keeps a Node process alive until something has changed. */
  wait(): Promise<void> {
    return this.#crew.watch(this.changed.next());
  }

  /** `last` says that its inputs will not be loaded again. */
  start(ticket: Ticket, last: boolean): void {
    const { intake, finish } = this.#work;
    this.#loaded.delete(this.#entries.get(ticket.id) as Entry);
    const packed = ticket.inputs.map((input) => intake.pack(input, last));
    const jobs = packed.map((one, slot): Job => {
      const draw = ticket.draws[slot] as Draw;
      return "fault" in one ? { fault: one.fault } : { input: one.input, draw, asDatasets: one.asDatasets };
    });
    const complete = !finish || (finish.singly && this.#entries.size < finish.ahead);
    const entry: Entry = { ...ticket, results: [], state: complete ? "hurried" : "loading", task: 0 };
    entry.task = this.#crew.run(
      { jobs, output: this.#work.output, complete },
      packed.flatMap((one) => ("transfer" in one && one.transfer) || []),
      {
        reads: packed.map((one) => ("read" in one ? one.read : undefined)),
        resolve: (results) => {
          Object.assign(entry, { results, state: "loaded" });
          this.#loaded.add(entry);
          if (finish) this.#hurry(finish);
          else this.#ready(entry, { results });
        },
        reject: (error) => this.#end(error, false),
      },
    );
    this.#entries.set(ticket.id, entry);
  }

  /** The next to leave are the first that started or, if they leave as they are ready, the first that loaded. */
  #hurry(finish: Finish): void {
    for (const line of [this.#entries.values(), this.#loaded.values()]) {
      let room = finish.ahead;
      for (const entry of line) {
        if (room-- === 0) break;
        if (entry.state === "loaded") this.#finish(entry, finish);
        if (entry.state !== "loading" || !finish.singly) continue;
        entry.state = "hurried";
        this.#crew.hurry(entry.task);
      }
    }
  }

  #finish(entry: Entry, finish: Finish): void {
    const jobs = finish.jobs(entry.results);
    const resolve = (answers: Result[]) => this.#ready(entry, finish.merge(entry.results, answers));
    entry.state = "finishing";
    if (jobs.length === 0) resolve([]);
    else {
      const reject = (error: Error) => this.#end(error, false);
      const moved = jobs.flatMap(({ pictures }) => pictures.flatMap(buffersOf));
      entry.task = this.#crew.run({ jobs, output: this.#work.output, complete: true }, moved, {
        resolve,
        reject,
      });
    }
  }

  #ready(entry: Entry, finished: Finished): void {
    Object.assign(entry, finished, { state: "ready" });
    this.#onReady(entry);
    this.changed.raise();
  }

  take(id: number): Loaded {
    const entry = this.#entries.get(id) as Entry;
    this.#forget([entry], false);
    return entry;
  }

  /** Drops the batches with an id below `floor`. */
  discard(floor: number): void {
    this.#forget(
      [...this.#entries.values()].filter(({ id }) => id < floor),
      false,
    );
    this.changed.raise();
  }

  #forget(entries: Entry[], interrupt: boolean): void {
    for (const entry of entries) {
      this.#entries.delete(entry.id);
      this.#loaded.delete(entry);
    }
    this.#crew.cancel(
      entries.map(({ task }) => task),
      interrupt,
    );
    if (this.#work.finish) this.#hurry(this.#work.finish);
  }

  close(): void {
    this.#end(closedError(), false);
  }

  #end(reason: unknown, interrupt: boolean): void {
    if (this.#ended) return;
    this.#ended = { reason };
    this.#ending.abort();
    this.#work.signal?.removeEventListener("abort", this.#abort);
    this.#forget([...this.#entries.values()], interrupt);
    this.changed.raise();
  }
}
