/** A loader with `batchTokens` or `packTokens`. It learns every picture's tokens from its header, and only then makes batches. */

import { closedError } from "../faults.js";
import { asyncDispose } from "../lifetime.js";
import type { AnyLoader } from "../loader.js";
import type { Counted } from "../pack.js";
import type { Pause, Position, Stats } from "../types.js";

export interface Steps {
  count(signal: AbortSignal): Promise<Counted>;
  /** The loader. Without `tokens`, it loads nothing, but checks the options and keeps the position. */
  start(tokens?: Counted): AnyLoader;
}

export class TokenLoader implements AnyLoader {
  readonly #controller = new AbortController();
  readonly #steps: Steps;
  readonly #signal: AbortSignal | undefined;
  #loader: AnyLoader;
  #epoch: number | undefined;
  #measuring: Promise<void> | undefined;
  #measured = false;

  constructor(steps: Steps, signal: AbortSignal | undefined) {
    this.#steps = steps;
    this.#signal = signal;
    this.#loader = steps.start();
  }

  async #measure(): Promise<void> {
    const { signal } = this.#controller;
    const abort = () => this.#controller.abort(this.#signal?.reason);
    this.#signal?.throwIfAborted();
    this.#signal?.addEventListener("abort", abort);
    const tokens = await this.#steps
      .count(signal)
      .finally(() => this.#signal?.removeEventListener("abort", abort));
    await this.#loader.close();
    signal.throwIfAborted();
    this.#loader = this.#steps.start(tokens);
    this.#measured = true;
    if (this.#epoch !== undefined) this.#loader.setEpoch(this.#epoch);
  }

  get length(): number | undefined {
    if (this.#measured) return this.#loader.length;
    throw new Error("with packTokens or with batchTokens, the length is known once the first batch has come");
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
