/** A loader with `batchTokens`. It learns every picture's tokens from its header, and only then makes batches. */

import { closedError } from "../faults.js";
import { asyncDispose } from "../lifetime.js";
import type { AnyLoader } from "../loader.js";
import type { Info, Pause, Position, Stats } from "../types.js";

export interface Steps {
  /** Every input's header, in any order. */
  headers(signal: AbortSignal): AsyncIterable<{ index: number; info?: Info }>;
  /** The loader. Without `tokens`, it loads nothing, but checks the options and keeps the position. */
  start(tokens?: Uint32Array): AnyLoader;
}

export class TokenLoader implements AnyLoader {
  readonly #controller = new AbortController();
  readonly #length: number;
  readonly #steps: Steps;
  readonly #signal: AbortSignal | undefined;
  #loader: AnyLoader;
  #epoch: number | undefined;
  #measuring: Promise<void> | undefined;
  #measured = false;

  constructor(length: number, steps: Steps, signal: AbortSignal | undefined) {
    this.#length = length;
    this.#steps = steps;
    this.#signal = signal;
    this.#loader = steps.start();
  }

  async #measure(): Promise<void> {
    const [{ signal }, tokens] = [this.#controller, new Uint32Array(this.#length)];
    const abort = () => this.#controller.abort(this.#signal?.reason);
    this.#signal?.throwIfAborted();
    this.#signal?.addEventListener("abort", abort);
    try {
      // One that fails has no tokens. It fails again, and is reported, in its batch.
      for await (const { index, info } of this.#steps.headers(signal)) tokens[index] = info?.tokens ?? 0;
    } finally {
      this.#signal?.removeEventListener("abort", abort);
    }
    await this.#loader.close();
    signal.throwIfAborted();
    this.#loader = this.#steps.start(tokens);
    this.#measured = true;
    if (this.#epoch !== undefined) this.#loader.setEpoch(this.#epoch);
  }

  get length(): number {
    if (this.#measured) return this.#loader.length;
    throw new Error("with batchTokens, the length is known once the first batch has come");
  }

  get ready(): number {
    return this.#loader.ready;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<object, void> {
    this.#measuring ??= this.#measure();
    await this.#measuring;
    yield* this.#loader;
  }

  items(): AsyncGenerator<object, void> {
    return this.#loader.items();
  }

  position(): Position {
    return this.#loader.position();
  }

  setEpoch(epoch: number): void {
    this.#loader.setEpoch(epoch);
    this.#epoch = epoch;
  }

  stats(): Stats {
    return this.#loader.stats();
  }

  pause(): Promise<Pause> {
    return this.#loader.pause();
  }

  close(): Promise<void> {
    this.#controller.abort(closedError());
    return this.#loader.close();
  }

  [asyncDispose](): Promise<void> {
    return this.close();
  }
}
