// A sample's fields as text to show, and as values to compare. `json.width` names a value inside the field `json`.

import type { Fields } from "patchfeed";
import { compareKeys } from "./inputs.ts";
import type { Entry, Source } from "./source.ts";

/** What lies deeper in a field is shown as JSON. */
const MAX_DEPTH = 3;
/** The page's own field, of the classes in a picture's boxes or mask. */
export const SHOWS = "shows";

/** JSON in which a `bigint` keeps all of its digits. */
export function toJson(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  return `{${Object.entries(value).map(([name, part]) => `${JSON.stringify(name)}:${toJson(part)}`)}}`;
}

export const isRecord = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function namesIn(fields: Fields, depth = 1): string[] {
  return Object.entries(fields).flatMap(([name, value]) =>
    isRecord(value) && depth < MAX_DEPTH
      ? namesIn(value, depth + 1).map((inner) => `${name}.${inner}`)
      : name,
  );
}

/** A name may itself hold a dot. */
function pick(fields: unknown, name: string): unknown {
  if (!isRecord(fields)) return undefined;
  if (Object.hasOwn(fields, name)) return fields[name];
  for (let dot = name.indexOf("."); dot >= 0; dot = name.indexOf(".", dot + 1)) {
    const found = pick(pick(fields, name.slice(0, dot)), name.slice(dot + 1));
    if (found !== undefined) return found;
  }
  return undefined;
}

export const fieldValue = (entry: Entry, name: string) =>
  pick(entry.fields, name) ??
  (name === "split" ? entry.folderSplit : name === SHOWS ? entry.shows : undefined);

/** Those of objects are listed under the field and the key that hold them, such as `objects.category`. */
export function classNamesOf({ about }: Source, name: string): readonly string[] | undefined {
  const keys = Object.keys(about.classNames);
  const isOfObjects = (key: string) => key.includes(".") && !about.classFields.includes(key);
  const key = keys.includes(name) ? name : name === SHOWS && keys.find(isOfObjects);
  return key ? about.classNames[key] : undefined;
}

export const plainText = (value: unknown) =>
  typeof value === "string" ? value.trim() : value === null || value === undefined ? "" : toJson(value);

/** The field's value, or each of a list's, with classes by their names. The hub writes -1 for no class. */
export function fieldTexts(entry: Entry, name: string): string[] {
  const names = classNamesOf(entry.source, name);
  const named = (value: unknown) =>
    names && typeof value === "number" ? (value === -1 ? "" : (names[value] ?? value)) : value;
  return [fieldValue(entry, name)].flat().map((value) => plainText(named(value)));
}

/** Empty where the sample has no such field. */
export function fieldText(entry: Entry, name: string): string {
  const isNamed = name === SHOWS || classNamesOf(entry.source, name);
  return isNamed ? fieldTexts(entry, name).join(", ") : plainText(fieldValue(entry, name));
}

export const splitOf = (entry: Entry) => fieldText(entry, "split") || entry.source.reading.split;

export type Comparable = bigint | number | string;

/** A table's numbers are text, and still compare as numbers. A `number` would round a 64-bit id. */
export function comparable(text: string): Comparable {
  if (/^[-+]?\d{16,}$/.test(text)) return BigInt(text);
  return text && Number.isFinite(Number(text)) ? Number(text) : text;
}

/** Numbers come before text. */
export function compareValues(a: Comparable, b: Comparable): number {
  if (typeof a === "string") return typeof b === "string" ? compareKeys(a, b) : 1;
  return typeof b === "string" ? -1 : Number(a > b) - Number(a < b);
}
