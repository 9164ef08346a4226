/** Runs Rust's Parquet decoder, and keeps the row groups that it gives. */

import type { Job, Rules } from "#dataset-bindings";
import { FaultError } from "../faults.js";
import type { Fault } from "../types.js";
import { type Answers, run } from "./job.js";
import { Recent } from "./recent.js";

type Group = { rows: Uint8Array[]; untaken: number; bytes: number };

/** Answers the decoder's reads, until the signal. */
type Reading = (signal: AbortSignal | undefined) => Answers;

function joined(rows: Uint8Array[]): Uint8Array {
  const bytes = new Uint8Array(rows.reduce((sum, row) => sum + row.length, 0));
  let offset = 0;
  for (const row of rows) {
    bytes.set(row, offset);
    offset += row.length;
  }
  return bytes;
}

/** The decoder has an instance of its own: its library panics on some damaged files, which spoils the instance. */
export class Decoder {
  readonly #instantiate: () => Promise<Rules>;
  #instance: Promise<Rules> | undefined;

  constructor(instantiate: () => Promise<Rules>) {
    this.#instantiate = instantiate;
  }

  /** Gives nothing if the job panicked. */
  async run<T>(start: (rules: Rules) => Job<T>, answers: Answers): Promise<T | undefined> {
    for (;;) {
      this.#instance ??= this.#instantiate();
      const instance = this.#instance;
      const rules = await instance;
      try {
        return await run(start(rules), answers);
      } catch (error) {
        if (error instanceof FaultError) throw error;
        // Another job has spoilt this instance, so the blame may not be this one's.
        if (this.#instance !== instance) continue;
        this.#instance = undefined;
        return undefined;
      }
    }
  }
}

export class Parquet {
  readonly #decoder: Decoder;
  readonly #panicked: Fault;
  readonly #groups: Recent<Group>;

  constructor(rules: Rules, decoder: Decoder) {
    const { keptGroups, panicked } = JSON.parse(rules.parquetRules());
    [this.#decoder, this.#panicked, this.#groups] = [decoder, panicked, new Recent(keptGroups)];
  }

  async #decode<T>(start: (rules: Rules) => Job<T>, answers: Answers): Promise<T> {
    const result = await this.#decoder.run(start, answers);
    if (!result) throw new FaultError(this.#panicked);
    return result;
  }

  /** A group is kept until all of its rows have been taken, or later groups push it out. */
  answers(reading: Reading, signal: AbortSignal | undefined): Answers {
    return {
      layout: async (file: string) => {
        const [layout] = await this.#decode((rules) => rules.parquetLayout(file), reading(signal));
        return { json: JSON.parse(layout) };
      },
      table: async (file: string, bytes: Uint8Array) => ({
        json: await this.#decode((rules) => rules.parquetTable(file, bytes), {}),
      }),
      rows: async (key: string, start: number, end: number) => {
        const decode = async (signal: AbortSignal) => {
          const rows = await this.#decode((rules) => rules.parquetRows(key), reading(signal));
          return { rows, untaken: rows.length, bytes: rows.reduce((sum, row) => sum + row.length, 0) };
        };
        const group = await this.#groups.get(key, decode, signal);
        group.untaken -= end - start;
        if (group.untaken === 0) this.#groups.forget(key);
        return { bytes: joined(group.rows.slice(start, end)) };
      },
    };
  }
}
