/** The conversions around Rust's `Targets`. */

import type { Targets as Rules } from "#dataset-bindings";
import { warn } from "./failures.js";
import type { Fields, Tensors } from "./types.js";

export class Targets {
  readonly #rules: Rules;
  #hasWarned = false;

  constructor(rules: Rules) {
    this.#rules = rules;
  }

  /** Rust reads few of the fields, and of the others only their names. */
  #json(fields: Fields): string {
    const read = this.#rules.fields();
    const own = Object.entries(fields).map(([name, value]) => [name, read.includes(name) ? value : null]);
    return JSON.stringify(Object.fromEntries(own), (_, it) => (typeof it === "bigint" ? String(it) : it));
  }

  of(samples: Fields[]): Tensors {
    const labels = JSON.parse(this.#rules.labels(`[${samples.map((fields) => this.#json(fields))}]`));
    if (!labels) return {};
    if (labels.note && !this.#hasWarned) warn(labels.note);
    this.#hasWarned ||= Boolean(labels.note);
    const data = BigInt64Array.from(labels.numbers as number[], BigInt);
    return { labels: { type: "int64", data, dims: [data.length] } };
  }
}
