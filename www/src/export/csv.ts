// The dataset's report: one row per entry.

import { fieldText } from "../data/fields.ts";
import { type Loaded, measures } from "../data/measures.ts";
import type { Model } from "../data/model.ts";
import type { Entry } from "../data/source.ts";
import type { Survey } from "../data/survey.ts";

type Cell = string | number | boolean;

const round = (value: number) => Number(value.toFixed(4));

const COLUMNS: Record<string, (item: Loaded, model: Model) => Cell> = {
  format: (item) => item.format,
  source_width: (item) => item.width,
  source_height: (item) => item.height,
  aspect_ratio: (item) => round(measures.aspect(item)),
  input_width: (item) => item.inputWidth,
  input_height: (item) => item.inputHeight,
  grid_rows: (item, model) => (model.knowsPatches ? item.rows : ""),
  grid_columns: (item, model) => (model.knowsPatches ? item.columns : ""),
  tokens: (item, model) => (model.knowsPatches ? item.tokens : ""),
  padding_share: (item) => round(measures.padding(item)),
  cropped_share: (item) => round(item.cropped),
  orientation: (item) => item.orientation,
  profile: (item) => item.profile,
  alpha: (item) => item.alpha ?? "",
};

/**
 * Where a spreadsheet would start a formula, even inside quotes: at the start of a cell, or of what becomes
 * one in a locale that splits on semicolons or tabs.
 */
const FORMULA = /(?<=^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

/** A spreadsheet reads this as a number, and never as a formula. */
const NEGATIVE = /^-(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

function cell(value: Cell): string {
  if (typeof value !== "string" || NEGATIVE.test(value)) return String(value);
  const text = value.replace(FORMULA, "'");
  return /[",;\s]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function row(entry: Entry, survey: Survey, fieldNames: string[]): Cell[] {
  const result = survey.results.get(entry);
  const [item, error] = result?.ok ? [result] : [undefined, result?.error];
  return [
    entry.key,
    item ? "loaded" : error ? "failed" : "pending",
    ...Object.values(COLUMNS).map((column) => (item ? column(item, survey.model) : "")),
    error?.stage ?? "",
    error?.message ?? "",
    item?.flat ?? "",
    survey.duplicateOf(entry)?.key ?? "",
    ...fieldNames.map((name) => fieldText(entry, name)),
  ];
}

export function csv(entries: Entry[], survey: Survey): Blob {
  const fieldNames = [...new Set(entries.flatMap(({ fields }) => Object.keys(fields)))];
  const own = ["key", "status", ...Object.keys(COLUMNS), "stage", "message", "flat", "duplicate_of"];
  const header = [...own, ...fieldNames.map((name) => `field.${name}`)];
  const rows = [header, ...entries.map((entry) => row(entry, survey, fieldNames))];
  // Without the byte order mark, Excel does not read the file as UTF-8.
  return new Blob(["\uFEFF", rows.map((cells) => `${cells.map(cell).join(",")}\r\n`).join("")], {
    type: "text/csv",
  });
}
