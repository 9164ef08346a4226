/** The conversions around Rust's `Targets`. */

import type { Targets as Rules } from "#dataset-bindings";
import { warn } from "./failures.js";
import type { Dataset, Fields, Tensors } from "./types.js";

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

  /** Numbers a table's text labels. Where there are other splits, that needs `all` of them. */
  async learn(dataset: Dataset, all: (() => Promise<Dataset>) | undefined): Promise<void> {
    const field = this.#rules.unnumbered(this.#json(dataset.at(0)?.fields ?? {}));
    if (field === undefined) return;
    const whole = dataset.splits.length > 1 ? await all?.() : dataset;
    const values = new Set(Array.from(whole ?? [], ({ fields }) => fields?.[field]));
    this.#rules.learn(
      field,
      [...values].filter((value) => typeof value === "string"),
    );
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
