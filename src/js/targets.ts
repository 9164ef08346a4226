/** The conversions around Rust's `Targets`. */

import type { Targets as Rules } from "#dataset-bindings";
import { warn } from "./failures.js";
import { tensorOver } from "./tensors.js";
import type { Batch, Fields, TensorBatch } from "./types.js";

export const fieldsJson = (fields: object) =>
  JSON.stringify(fields, (_, it) => (typeof it === "bigint" ? String(it) : it));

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
    return fieldsJson(Object.fromEntries(own));
  }

  of({ fields, infos }: Batch): Pick<TensorBatch, "targets" | "mixes"> {
    const mixed = JSON.stringify(infos[0]?.mixing ? infos : []);
    const [report, bytes] = this.#rules.labels(`[${fields.map((one) => this.#json(one))}]`, mixed);
    const [labels, mixes] = JSON.parse(report);
    if (!labels) return { targets: {}, mixes };
    const [type, dims, note] = labels;
    if (note && !this.#hasWarned) warn(note);
    this.#hasWarned ||= Boolean(note);
    return { targets: { labels: tensorOver(type, dims, bytes) }, mixes };
  }
}
