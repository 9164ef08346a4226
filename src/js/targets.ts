/** The conversions around Rust's `Targets`. */

import type { Targets as Rules } from "#dataset-bindings";
import { warn } from "./failures.js";
import { marksOf } from "./marks.js";
import { tensorOver } from "./tensors.js";
import type { Batch, Fields, Mixed, Tensor, TensorBatch } from "./types.js";

type Layout = [name: string, type: Tensor["type"], dims: number[]];

/** Puts `labels.0.boxes` at `labels[0].boxes`. */
function place(holder: Record<string, unknown>, [key = "", ...rest]: string[], tensor: Tensor): void {
  holder[key] ??= rest.length === 0 ? tensor : rest[0] === "0" ? [] : {};
  if (rest.length > 0) place(holder[key] as Record<string, unknown>, rest, tensor);
}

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
    const marks = infos.map((info) => marksOf.get(info));
    const [report, ...buffers] = this.#rules.ofBatch(
      `[${fields.map((one) => this.#json(one))}]`,
      JSON.stringify(infos[0]?.mixing || marks.some(Boolean) ? infos : []),
      `[${marks.map((json) => json ?? "null")}]`,
    );
    const [layouts, note, mixes]: [Layout[], string | null, Mixed[]] = JSON.parse(report);
    if (note && !this.#hasWarned) warn(note);
    this.#hasWarned ||= Boolean(note);
    const targets = {};
    layouts.forEach(([name, type, dims], at) => {
      place(targets, name.split("."), tensorOver(type, dims, buffers[at] as Uint8Array));
    });
    return { targets, mixes };
  }
}
