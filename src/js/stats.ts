/** Tells Rust's `Tally` when a loader's consumer asks, and what it gets. */

import type { Bindings, Tally } from "#bindings";
import type { Stats } from "./types.js";

export class Meter {
  readonly #tally: Tally;

  constructor(rust: Bindings) {
    this.#tally = new rust.Tally();
  }

  /** Passes on what `present` makes of each batch. Its time counts as waiting, as the consumer's own does not. */
  async *timed<Raw, Batch>(
    batches: AsyncIterable<Raw>,
    count: (raw: Raw) => [items: number, failures: number],
    present: (raw: Raw) => Batch | Promise<Batch>,
  ): AsyncGenerator<Batch, void> {
    const tally = this.#tally;
    try {
      tally.call(performance.now());
      for await (const raw of batches) {
        const batch = await present(raw);
        tally.deliver(...count(raw));
        tally.leave(performance.now());
        yield batch;
        tally.call(performance.now());
      }
    } finally {
      tally.leave(performance.now());
    }
  }

  stats(): Stats {
    const [items, failures, batches, firstWaitMs, waitedMs, elapsedMs] = this.#tally.stats();
    return { items, failures, batches, firstWaitMs, waitedMs, elapsedMs } as Stats;
  }
}
