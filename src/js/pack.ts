/** The conversions around Rust's rules of packing. */

import type { Numbered } from "#bindings";
import type { Rules } from "#dataset-bindings";
import { describe } from "./faults.js";
import { Held } from "./inputs.js";
import { refuse } from "./options.js";
import { fieldsJson } from "./targets.js";
import type { Fault, Outcome, Span, TextTokens } from "./types.js";

export type Header = Outcome<unknown> & { index: number };

/** Each input's tokens. In an order that packs, `keys` stand for the inputs. */
export interface Counted {
  tokens: Uint32Array;
  keys?: Numbered | undefined;
}

export class Packer {
  readonly #rules: Rules;
  readonly #text: TextTokens;

  constructor(
    rules: Rules,
    readonly budget: number,
    readonly rows: number,
    text: TextTokens,
  ) {
    this.#rules = rules;
    this.#text = typeof text === "object" ? Array.from(text) : text;
  }

  /** Refuses a list that does not suit so many samples. */
  check(samples: number): void {
    const counts = typeof this.#text === "object" ? this.#text.length : samples;
    refuse(counts !== samples, `there are ${counts} textTokens for ${samples} samples`);
  }

  #length(header: Header): number | Fault {
    if (!header.ok) return header.error;
    const [text, { fields, index, info }] = [this.#text, header];
    const length = (name: string, from: object) =>
      this.#rules.packedLength(this.budget, name, fieldsJson(from), info.placeholders);
    let count: unknown;
    try {
      count = typeof text === "function" ? text(fields) : typeof text === "object" ? text[index] : text;
    } catch (error) {
      return { stage: "read", kind: "other", message: `text_tokens: ${describe(error)}` };
    }
    try {
      return typeof text === "string" ? length(text, fields) : length("count", { count: count ?? null });
    } catch (fault) {
      if (typeof fault !== "string") throw fault;
      return JSON.parse(fault);
    }
  }

  /** A sample that has no length cannot have a place in a row, so it keeps its fault. */
  async measure(list: Numbered & { length: number }, headers: AsyncIterable<Header>): Promise<Counted> {
    const [tokens, faults] = [new Uint32Array(list.length), new Map<number, Fault>()];
    for await (const header of headers) {
      const length = this.#length(header);
      if (typeof length === "number") tokens[header.index] = length;
      else faults.set(header.index, length);
    }
    const at = (index: number) => {
      const [held, fault] = [list.at(index) as Held, faults.get(index)];
      return fault ? Held.refused(held.key, fault) : Object.assign(held, { length: tokens[index] });
    };
    return { tokens, keys: { at, expect: (index, signal) => list.expect?.(index, signal) } };
  }

  spans(inputs: unknown[]): Span[] {
    const lengths = Uint32Array.from(inputs, (input) => (input as Held).length ?? 0);
    return JSON.parse(this.#rules.spans(lengths, this.budget));
  }
}
