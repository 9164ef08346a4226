/** The dispatcher's reads: downloads, and what only the caller's thread can get. Rust's `Reads` says how many. */

import type { Bindings, Patience, Reads } from "#bindings";
import { faultOf } from "../faults.js";
import { download } from "../fetch.js";
import type { Port } from "../hosts/host.js";
import type { FromCrew, ReadSetup, Wanted } from "../protocol.js";
import { type Attempt, attempt, ofCallers, persist } from "../read.js";
import { gathering, Line, Signal } from "../waiting.js";

export interface Request {
  /** Without one, the caller's thread is asked for this slot of this task. */
  url: string | undefined;
  task: number;
  slot: number;
  /** The bytes count against the budget until they are released. */
  done(result: Attempt): void;
}

export class Reader {
  readonly #ask: (wanted: Wanted) => void;
  readonly #rust: Bindings;
  readonly #setup: ReadSetup;
  readonly #reads: Reads;
  readonly #patience: Patience;
  readonly #onChange: () => void;
  readonly #waiting = new Line<Request>();
  readonly #running = new Map<number, { task: number; controller: AbortController }>();
  /** The reads that the caller's thread is on. */
  readonly #asked = new Map<number, (result: Attempt) => void>();
  readonly #resumed = new Signal();
  #paused = false;
  /** Those that are under way. A read that waits to be tried again is not. */
  #tries = 0;
  #lastRead = 0;

  constructor(port: Port<unknown, FromCrew>, rust: Bindings, setup: ReadSetup, onChange: () => void) {
    this.#ask = gathering((wanted) => port.post({ type: "read", wanted }));
    this.#rust = rust;
    this.#setup = setup;
    this.#reads = new rust.Reads(setup.reads, setup.maxReadBytes);
    this.#patience = new rust.Patience(setup.patience);
    this.#onChange = gathering<void>(onChange);
  }

  add(request: Request): void {
    this.#waiting.push(request);
  }

  /** Starts the reads that have room, and gives whether any try is under way. */
  advance(paused: boolean, isWanted: (task: number) => boolean): boolean {
    this.#paused = paused;
    if (!paused) this.#resumed.raise();
    while (!paused && this.#waiting.first && this.#reads.hasRoom()) {
      const request = this.#waiting.shift() as Request;
      if (isWanted(request.task)) this.#run(request);
    }
    return this.#tries > 0;
  }

  release(bytes: number): void {
    this.#reads.release(bytes);
  }

  hear(read: number, result: Attempt): void {
    this.#asked.get(read)?.(result);
  }

  cancel(tasks: Set<number>): void {
    for (const [read, { task, controller }] of this.#running) {
      if (!tasks.has(task)) continue;
      controller.abort();
      this.hear(read, { fault: faultOf(controller.signal.reason) });
    }
  }

  async #run(request: Request): Promise<void> {
    const [read, controller] = [++this.#lastRead, new AbortController()];
    this.#reads.start();
    this.#running.set(read, { task: request.task, controller });
    const result = await persist(
      this.#rust,
      read,
      () => this.#try(read, request, controller.signal),
      controller.signal,
      this.#patience,
    );
    this.#running.delete(read);
    if ("bytes" in result) this.#reads.finish(result.bytes.length);
    else this.#reads.giveUp();
    request.done(result);
    this.#onChange();
  }

  async #try(read: number, { url, task, slot }: Request, signal: AbortSignal): Promise<Attempt> {
    while (this.#paused) await this.#resumed.next();
    if (signal.aborted) return { fault: faultOf(signal.reason) };
    this.#tries++;
    const result = await (url
      ? attempt(this.#rust, ofCallers(download(url, this.#setup.fetch), url), this.#setup, signal)
      : new Promise<Attempt>((resolve) => {
          this.#asked.set(read, resolve);
          this.#ask([read, task, slot]);
        }));
    this.#asked.delete(read);
    this.#tries--;
    if (this.#paused) this.#onChange();
    return result;
  }
}
