/** What a Parquet column holds, and its values as the crate's reader gives them. */

import type { ParquetParsers, SchemaElement, SchemaTree } from "hyparquet";

/** A picture's bytes, or else its path, which is empty for a null. */
export type Cell = Uint8Array | string;

function hasBytes({ element, children }: SchemaTree): boolean {
  if (children.length > 0) return children.some(hasBytes);
  const meanings = [element.converted_type, element.logical_type?.type];
  const known = ["UTF8", "STRING", "ENUM", "JSON", "DECIMAL", "FLOAT16"];
  return Boolean(element.type?.endsWith("BYTE_ARRAY")) && !meanings.some((is) => is && known.includes(is));
}

/** `Holds` of src/dataset/parquet.rs. */
export function holds(column: SchemaTree): string {
  const { element, children } = column;
  const has = (name: string) => children.some((part) => part.element.name === name && !part.children.length);
  if (element.repetition_type !== "REPEATED") {
    if (children.length === 0 && hasBytes(column)) return "bytes";
    if (element.converted_type === "UTF8" || element.logical_type?.type === "STRING") return "text";
    if (has("bytes") && (hasBytes(column) || has("path"))) return "files";
  }
  return hasBytes(column) ? "other" : "values";
}

export function cellOf(picture: unknown): Cell {
  if (picture instanceof Uint8Array || typeof picture === "string") return picture;
  const { bytes, path } = Object(picture);
  return bytes instanceof Uint8Array ? bytes : typeof path === "string" ? path : "";
}

/** `2020-01-02 03:04:05.678`, for a count of units of so many decimal `digits`. */
function moment(count: bigint, digits: number): string {
  const unit = 10n ** BigInt(digits);
  const fraction = ((count % unit) + unit) % unit;
  const date = new Date(Number((count - fraction) / unit) * 1000);
  if (Number.isNaN(date.getTime())) return String(count);
  return `${date.toISOString().slice(0, -5).replace("T", " ")}.${String(fraction).padStart(digits, "0")}`;
}

const TIME_DIGITS: Record<string, number> = { TIME_MILLIS: 3, TIME_MICROS: 6 };
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export const parsers: Partial<ParquetParsers> = {
  dateFromDays: (days) => moment(BigInt(days) * 86_400n, 0).split(" ")[0],
  timestampFromMilliseconds: (count) => `${moment(count, 3)} +00:00`,
  timestampFromMicroseconds: (count) => `${moment(count, 6)} +00:00`,
  timestampFromNanoseconds: (count) => `${moment(count / 1_000_000n, 3)} +00:00`,
  jsonFromBytes: (bytes) => decoder.decode(bytes),
};

/** The schema with which the library leaves to `fieldOf` what it would round. */
export function unrounded(element: SchemaElement): SchemaElement {
  const { converted_type: converted, logical_type: logical, ...bare } = element;
  if (converted === "ENUM") return { ...bare, converted_type: "UTF8" };
  return converted === "DECIMAL" || (logical?.type === "TIMESTAMP" && logical.unit === "NANOS")
    ? bare
    : element;
}

function decimal(value: Uint8Array | number | bigint, scale: number): string {
  const whole =
    value instanceof Uint8Array
      ? BigInt.asIntN(
          value.length * 8,
          value.reduce((sum, byte) => (sum << 8n) | BigInt(byte), 0n),
        )
      : BigInt(value);
  const digits = String(whole < 0n ? -whole : whole).padStart(scale + 1, "0");
  const point = digits.length - scale;
  return `${whole < 0n ? "-" : ""}${digits.slice(0, point)}.${digits.slice(point)}`;
}

/** The schema of the items of a list, or of the values of a map. */
function inside(column: SchemaTree): SchemaTree {
  const [repeated] = column.children;
  if (column.element.repetition_type === "REPEATED" || !repeated) return column;
  const isList = column.element.converted_type === "LIST";
  return (isList && repeated.children.length > 1 ? repeated : repeated.children.at(-1)) ?? repeated;
}

/** A fresh copy of a value of `column`, as JSON would hold it, but that a whole number from 2^53 on is a `bigint`. */
export function fieldOf(value: unknown, column: SchemaTree): unknown {
  if (value === undefined || value === null) return null;
  const { converted_type: meaning, logical_type: logical, scale = 0 } = column.element;
  if (Array.isArray(value) || (ArrayBuffer.isView(value) && meaning !== "DECIMAL")) {
    return Array.from(value as unknown[], (item) => fieldOf(item, inside(column)));
  }
  if (meaning === "DECIMAL") return decimal(value as bigint, scale);
  const digits = TIME_DIGITS[logical?.type === "TIME" ? `TIME_${logical.unit}` : String(meaning)];
  if (digits) return moment(BigInt(value as bigint), digits).slice("1970-01-01 ".length);
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value === "number") return Number.isFinite(value) ? value : null;
  if (typeof value !== "object") return value;
  const partOf = (name: string) =>
    meaning === "MAP"
      ? inside(column)
      : (column.children.find((part) => part.element.name === name) ?? column);
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, fieldOf(part, partOf(name))]));
}
