/** Runs Rust's Parquet decoder, and keeps the row groups that it gives. */

import type { Job, KeptGroups, Rules } from "#dataset-bindings";
import { FaultError } from "../faults.js";
import type { Timed } from "../read.js";
import type { Fault } from "../types.js";
import { Signal } from "../waiting.js";
import { type Answers, run } from "./job.js";
import { Recent } from "./recent.js";

/** A group is whole in the decoder's memory, a few times over. Past this many bytes of them, the next waits. */
const UNPACKING_BYTES = 256 << 20;

type Group = { rows: Uint8Array; starts: Uint32Array };

/** Answers the decoder's reads, until the signal. */
type Reading = (signal: AbortSignal | undefined) => Answers;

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
  readonly #groups = new Recent<Group>();
  readonly #kept: KeptGroups;
  /** The bytes of the groups that are being unpacked. */
  #unpacking = 0;
  readonly #unpacked = new Signal();

  constructor(rules: Rules, decoder: Decoder, hasDisk: boolean) {
    this.#decoder = decoder;
    this.#panicked = JSON.parse(rules.parquetPanicked());
    this.#kept = new rules.KeptGroups(hasDisk);
  }

  async #decode<T>(start: (rules: Rules) => Job<T>, answers: Answers): Promise<T> {
    const result = await this.#decoder.run(start, answers);
    if (!result) throw new FaultError(this.#panicked);
    return result;
  }

  async #unpack(key: string, reading: Reading, signal: Timed): Promise<Group> {
    const { bytes } = JSON.parse(key);
    while (this.#unpacking > 0 && this.#unpacking + bytes > UNPACKING_BYTES) await this.#unpacked.next();
    signal.throwIfAborted();
    const counted = Math.min(bytes, UNPACKING_BYTES);
    this.#unpacking += counted;
    try {
      const start = (rules: Rules) => rules.parquetRows(key, this.#kept.leastLeft());
      const [rows, starts] = await this.#decode(start, reading(signal));
      this.#kept.weigh(key, rows.byteLength + starts.byteLength);
      signal.patchfeedProgress?.();
      return { rows, starts };
    } finally {
      this.#unpacking -= counted;
      this.#unpacked.raise();
    }
  }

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
        for (const gone of this.#kept.touch(key)) this.#groups.forget(gone);
        const unpack = (signal: Timed) => this.#unpack(key, reading, signal);
        const { rows, starts } = await this.#groups.get(key, unpack, signal);
        return { bytes: rows.subarray(starts[start], starts[end]) };
      },
    };
  }
}
