/** Decodes Parquet for Rust's rules, with hyparquet. It checks each size that a file declares before that is believed. */

import type { ColumnMetaData, FileMetaData, SchemaTree } from "hyparquet";
import type { Rules, StoredFile } from "#dataset-bindings";
import { describe, FaultError, faultError, faultOf } from "../faults.js";
import type { Fields } from "../types.js";
import { type Cell, cellOf, fieldOf, holds, parsers, unrounded } from "./columns.js";
import { Recent } from "./recent.js";
import type { Manner } from "./web.js";

/** A shuffle mixes three row groups at a time, and prefetch reaches into the next three. */
const KEPT_GROUPS = 6;
const KEPT_FOOTERS = 16;
/** The most values in the columns that are read of one row group. Each takes memory, however well it is packed. */
const MAX_GROUP_VALUES = 2 ** 26;
/** Enough to tell a picture by. */
const PEEKED_BYTES = 64;
const CODECS = ["UNCOMPRESSED", "SNAPPY", "ZSTD", "GZIP"];

type Library = typeof import("./hyparquet.js");
type ReadRange = (file: StoredFile, start: number, end: number, manner: Manner) => Promise<Uint8Array>;
type Footer = { library: Library; metadata: FileMetaData; columns: Map<string, SchemaTree> };
type Group = Pick<Footer, "columns"> & { rows: Fields[]; untaken: number };

const damaged = (why: string) =>
  faultError("read", "damaged", `the Parquet file is damaged: ${why.slice(0, 200)}`);
const tooLarge = (what: string, limit: number) =>
  faultError("limits", "too_large", `${what}, over the limit of ${limit}`);
const text = (bytes: Uint8Array) => String.fromCharCode(...bytes);
const sum = (numbers: (bigint | number)[]) =>
  numbers.reduce<number>((all, n) => all + Math.abs(Number(n)), 0);
const bufferOf = (bytes: Uint8Array) => bytes.buffer as ArrayBuffer;

/** What the library throws is the file's fault. */
async function guarded<T>(call: () => Promise<T> | T): Promise<T> {
  try {
    return await call();
  } catch (error) {
    throw error instanceof FaultError ? error : damaged(describe(error));
  }
}

function notParquet(start: string): FaultError {
  if (start === "") return faultError("read", "cut_short", "the file is empty");
  if (start.startsWith("PAR1"))
    return faultError("read", "cut_short", "the file is cut short: it has no footer");
  const known = {
    PARE: "encrypted",
    "version https://git-lfs": "a Git LFS pointer, not the data; run git lfs pull",
  };
  const [, what = "not Parquet"] = Object.entries(known).find(([mark]) => start.startsWith(mark)) ?? [];
  return faultError("read", "unsupported", `the file is ${what}`);
}

/** Holds a column's pages to what the footer says of the column, which is within the limits. */
function checkPages(library: Library, chunk: ColumnMetaData, view: DataView): void {
  const reader = { view, offset: 0 };
  let [bytes, values] = [0, 0];
  while (reader.offset < view.byteLength - 1) {
    const page = library.parquetHeader(reader);
    const { data_page_header: v1, data_page_header_v2: v2, dictionary_page_header: dictionary } = page;
    const counts = [
      page.compressed_page_size,
      page.uncompressed_page_size,
      ...[v1, v2, dictionary].flatMap((header) => (header ? [header.num_values] : [])),
      ...(v2 ? [v2.num_nulls, v2.definition_levels_byte_length, v2.repetition_levels_byte_length] : []),
    ];
    // The library would add a missing one to its offset, and read the same byte for ever.
    if (!counts.every((count) => Number.isInteger(count) && count >= 0)) throw damaged("a page lacks a size");
    bytes += page.uncompressed_page_size;
    values += (v1?.num_values ?? 0) + (v2?.num_values ?? 0);
    const fits = bytes <= chunk.total_uncompressed_size && values <= chunk.num_values;
    if (!fits || (dictionary?.num_values ?? 0) > Math.min(bytes, MAX_GROUP_VALUES)) {
      throw damaged("a page declares more than its column holds");
    }
    reader.offset += page.compressed_page_size;
  }
}

export class Parquet {
  readonly #maxFooterBytes: number;
  readonly #maxGroupBytes: number;
  readonly #read: ReadRange;
  readonly #footers = new Recent<Footer>(KEPT_FOOTERS);
  readonly #groups = new Recent<Group>(KEPT_GROUPS);

  constructor(rules: Rules, read: ReadRange) {
    [this.#maxFooterBytes = 0, this.#maxGroupBytes = 0] = rules.parquetLimits();
    this.#read = read;
  }

  #footer(file: StoredFile, { patient, signal }: Manner): Promise<Footer> {
    const make = async (signal: AbortSignal) => {
      const read = (start: number, end: number) => this.#read(file, start, end, { patient, signal });
      const { len } = file.version;
      const [library, tail] = await Promise.all([import("./hyparquet.js"), read(Math.max(len - 8, 0), len)]);
      if (text(tail.subarray(4)) !== "PAR1") throw notParquet(text(await read(0, Math.min(len, 23))));
      const length = new DataView(bufferOf(tail)).getUint32(0, true);
      if (length > this.#maxFooterBytes)
        throw tooLarge(`its footer declares ${length} bytes`, this.#maxFooterBytes);
      if (length + 8 > len) throw damaged("its footer is longer than it");
      const bytes = await read(len - 8 - length, len);
      return guarded(() => {
        const metadata = library.parquetMetadata(bufferOf(bytes), { geoparquet: false });
        const columns = new Map(
          library.parquetSchema(metadata).children.map((top) => [top.element.name, top]),
        );
        return { library, metadata: { ...metadata, schema: metadata.schema.map(unrounded) }, columns };
      });
    };
    return this.#footers.get(JSON.stringify(file), make, signal);
  }

  /** `Layout` of src/dataset/parquet.rs. */
  async layout(file: StoredFile, manner: Manner) {
    const { metadata, columns } = await this.#footer(file, manner);
    return guarded(() => {
      const sizes = new Map<unknown, number>();
      for (const { meta_data: chunk } of metadata.row_groups.flatMap((group) => group.columns)) {
        const name = chunk?.path_in_schema[0];
        sizes.set(name, sum([sizes.get(name) ?? 0, chunk?.total_compressed_size ?? 0]));
      }
      return {
        columns: [...columns].map(([name, top]) => ({
          name,
          holds: holds(top),
          bytes: sizes.get(name) ?? 0,
        })),
        groups: metadata.row_groups.map((group) => Number(group.num_rows)),
      };
    });
  }

  #checkChunks(chunks: ColumnMetaData[]): void {
    if (chunks.some(({ codec }) => !CODECS.includes(codec))) {
      throw faultError("read", "unsupported", "the file's compression is not snappy, zstd or gzip");
    }
    const sizes = chunks.map((chunk) => [chunk.total_compressed_size, chunk.total_uncompressed_size]);
    const bytes = sum(sizes.map((both) => Math.max(...both.map(Number))));
    const values = sum(chunks.map((chunk) => chunk.num_values));
    if (!(bytes <= this.#maxGroupBytes))
      throw tooLarge(`its row group takes ${bytes} bytes`, this.#maxGroupBytes);
    if (!(values <= MAX_GROUP_VALUES)) throw tooLarge(`its row group has ${values} values`, MAX_GROUP_VALUES);
  }

  /** Up to `count` rows of these columns of one row group. */
  async #decode(
    file: StoredFile,
    number: number,
    names: string[],
    count: number,
    manner: Manner,
  ): Promise<Group> {
    const { library, metadata, columns } = await this.#footer(file, manner);
    const group = metadata.row_groups[number] as FileMetaData["row_groups"][number];
    const rows = await guarded(() => {
      const all = group.columns.flatMap((chunk) => chunk.meta_data ?? []);
      const chunks = all.filter((chunk) => names.includes(chunk.path_in_schema[0] as string));
      this.#checkChunks(chunks);
      const slice = async (start: number, end = file.version.len) => {
        const bytes = await this.#read(file, start, end, manner).catch((error) => {
          throw error instanceof FaultError ? error : new FaultError(faultOf(error));
        });
        for (const chunk of chunks) {
          const at = Number(chunk.dictionary_page_offset || chunk.data_page_offset) - start;
          const length = Number(chunk.total_compressed_size);
          if (at < 0 || at + length > bytes.length) continue;
          checkPages(library, chunk, new DataView(bytes.buffer, at, length));
        }
        return bufferOf(bytes);
      };
      return library.parquetReadObjects({
        file: { byteLength: file.version.len, slice },
        metadata: { ...metadata, row_groups: [group], num_rows: group.num_rows },
        columns: names,
        rowEnd: Math.min(count, Number(group.num_rows)),
        compressors: library.compressors,
        utf8: false,
        parsers,
      });
    });
    return { rows, columns, untaken: rows.length };
  }

  async peek(file: StoredFile, group: number, column: string, count: number, manner: Manner) {
    const { rows } = await this.#decode(file, group, [column], count, manner);
    const cells = rows.map((row) => cellOf(row[column]));
    return cells.map((cell) => (typeof cell === "string" ? cell : [...cell.subarray(0, PEEKED_BYTES)]));
  }

  /** Its group is kept until all of its rows have been taken, or later groups push it out. */
  async row(
    file: StoredFile,
    number: number,
    picture: string,
    names: string[],
    index: number,
    manner: Manner,
  ): Promise<[Cell, Fields]> {
    const key = JSON.stringify([file, number]);
    const decode = (signal: AbortSignal) =>
      this.#decode(file, number, [picture, ...names], Number.POSITIVE_INFINITY, { ...manner, signal });
    const group = await this.#groups.get(key, decode, manner.signal);
    if (--group.untaken === 0) this.#groups.forget(key);
    const row = group.rows[index];
    // The library gives a null for what the file leaves empty.
    if (!row || Object.values(row).includes(undefined)) throw damaged("the row is missing");
    const field = (name: string) => [name, fieldOf(row[name], group.columns.get(name) as SchemaTree)];
    return [cellOf(row[picture]), await guarded(() => Object.fromEntries(names.map(field)))];
  }
}
