/** Counts what a loader delivered, and how long its consumer waited. */

import type { Stats } from "./types.js";

export class Meter {
  readonly #started = performance.now();
  readonly #counts = { items: 0, failures: 0, batches: 0, waitedMs: 0 };

  /** Passes `source` on, and counts the time that it takes to give each value. */
  async *timed<T>(source: AsyncIterable<T>): AsyncGenerator<T, void> {
    let asked = performance.now();
    for await (const value of source) {
      this.#counts.waitedMs += performance.now() - asked;
      yield value;
      asked = performance.now();
    }
    this.#counts.waitedMs += performance.now() - asked;
  }

  delivered(items: number, failures: number): void {
    this.#counts.batches++;
    this.#counts.items += items;
    this.#counts.failures += failures;
  }

  stats(): Stats {
    return { ...this.#counts, elapsedMs: performance.now() - this.#started };
  }
}
