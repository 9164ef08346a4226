// The dataset's report: one row per entry.

import { canvasSize } from "../data/geometry.ts";
import type { Entry } from "../data/inputs.ts";
import { measures } from "../data/measures.ts";
import type { Loaded, Result } from "../data/survey.ts";

type Cell = string | number | boolean;

const round = (value: number) => Number(value.toFixed(4));

const COLUMNS: Record<string, (item: Loaded) => Cell> = {
  format: ({ info }) => info.format,
  source_width: ({ info }) => info.source.width,
  source_height: ({ info }) => info.source.height,
  aspect_ratio: (item) => round(measures.aspect(item)),
  input_width: ({ info }) => canvasSize(info).width,
  input_height: ({ info }) => canvasSize(info).height,
  grid_rows: ({ info }) => info.grid.rows,
  grid_columns: ({ info }) => info.grid.columns,
  tokens: measures.tokens,
  padding_share: (item) => round(measures.padding(item)),
  cropped_share: (item) => round(measures.cropped(item)),
  orientation: ({ info }) => info.orientation,
  profile: ({ info }) => info.profile,
  alpha: ({ info }) => info.alpha ?? "",
};

/**
 * Where a spreadsheet would start a formula, even inside quotes: at the start of a cell, or of what becomes
 * one in a locale that splits on semicolons or tabs.
 */
const FORMULA = /(?<=^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

function cell(value: Cell): string {
  if (typeof value !== "string") return String(value);
  const text = value.replace(FORMULA, "'");
  return /[",;\s]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function row({ key }: Entry, result?: Result): Cell[] {
  const measured = Object.values(COLUMNS).map((column) => (result?.ok ? column(result) : ""));
  if (result?.ok === false) return [key, "failed", ...measured, result.error.stage, result.error.message];
  return [key, result ? "loaded" : "pending", ...measured, "", ""];
}

export function csv(entries: Entry[], results: Map<Entry, Result>): Blob {
  const header = ["key", "status", ...Object.keys(COLUMNS), "stage", "message"];
  const rows = [header, ...entries.map((entry) => row(entry, results.get(entry)))];
  // Without the byte order mark, Excel does not read the file as UTF-8.
  return new Blob(["\uFEFF", rows.map((cells) => `${cells.map(cell).join(",")}\r\n`).join("")], {
    type: "text/csv",
  });
}
