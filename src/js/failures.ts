/** Tells Rust's `Failures` of each batch, logs what it says, and throws where it ends the epoch. */

import type { Bindings } from "#bindings";
import { describe } from "./faults.js";
import type { BatchError, FailureOptions } from "./types.js";

/** Passes on one epoch's batches. `samples` is how many it has on this rank, where that is known. */
export type Watch = (
  batches: AsyncIterable<object>,
  samples?: () => number | undefined,
) => AsyncGenerator<object, void>;

/** For a batch's `errors`: each one's place among its keys and errors together, and how many of its own keys loaded. */
export const countsOf = new WeakMap<object, { slots: number[]; loaded: number }>();

export const warn = (line: string) => console.warn(`patchfeed: ${line}`);

export function watcher(rust: Bindings, options: FailureOptions & { resume?: object | undefined }): Watch {
  const failures = new rust.Failures(options.maxFailures);
  let resumed = JSON.stringify(options.resume ?? null);
  const heed = (ending: string | undefined) => {
    failures.says().forEach(warn);
    return ending === undefined ? undefined : new Error(ending);
  };
  return async function* (batches, samples) {
    if (options.keepGoing) return yield* batches;
    failures.begin(resumed);
    resumed = "null";
    for await (const batch of batches) {
      const { keys, errors } = batch as { keys: unknown[]; errors: BatchError<unknown>[] };
      const { slots = [], loaded = keys.length } = countsOf.get(errors) ?? {};
      for (const key of keys.slice(0, loaded)) if (typeof key === "string") failures.see(key);
      const names = errors.map(({ key }) => describe(key));
      const faults = errors.map(({ stage, kind, message }) => JSON.stringify({ stage, kind, message }));
      const ending = heed(failures.deliver(loaded, names, faults, Uint32Array.from(slots), samples?.()));
      if (!ending || loaded > 0) yield batch;
      if (ending) throw ending;
    }
    const ending = heed(failures.end(samples?.()));
    if (ending) throw ending;
  };
}
