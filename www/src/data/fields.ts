// A sample's fields as text to show, and as values to compare.

import type { Fields } from "patchfeed";
import { compareKeys } from "./inputs.ts";

/** JSON in which a `bigint` keeps all of its digits. */
export function toJson(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  return `{${Object.entries(value).map(([name, part]) => `${JSON.stringify(name)}:${toJson(part)}`)}}`;
}

/** Empty where the sample has no such field. */
export function fieldText(fields: Fields, name: string): string {
  const value = Object.hasOwn(fields, name) ? fields[name] : null;
  return typeof value === "string" ? value.trim() : value === null ? "" : toJson(value);
}

/** A table's numbers are text, and still compare as numbers. */
export const comparable = (text: string) => (text && Number.isFinite(Number(text)) ? Number(text) : text);

/** Numbers come before text. */
export function compareValues(a: number | string, b: number | string): number {
  if (typeof a === "number") return typeof b === "number" ? a - b : -1;
  return typeof b === "number" ? 1 : compareKeys(a, b);
}
