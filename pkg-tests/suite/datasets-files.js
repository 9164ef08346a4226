// Writes tar and Parquet files, and plays a server of them.

const encode = (value) => (typeof value === "string" ? new TextEncoder().encode(value) : value);
const little = (Type, value) => new Uint8Array(Type.of(value).buffer);

function join(parts) {
  const pieces = parts.map(encode);
  const whole = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}

/** `members` maps names to their text or bytes. */
export function tar(members) {
  const member = ([name, content]) => {
    const [header, data] = [new Uint8Array(512), encode(content)];
    const put = (at, text) => header.set(encode(text), at);
    put(0, name);
    put(124, data.length.toString(8).padStart(11, "0"));
    put(148, "        0");
    put(148, `${header.reduce((sum, byte) => sum + byte).toString(8)}\0`.padStart(7, "0"));
    return [header, data, new Uint8Array(-data.length & 511)];
  };
  return join([...Object.entries(members).flatMap(member), new Uint8Array(1024)]);
}

// Thrift's compact form. A value is its type's number and its bytes.
const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
const i32 = (n) => [5, varint(2 * n)];
const i64 = (n) => [6, varint(2 * n)];
const text = (value) => [8, [value.length, ...encode(value)]];
const list = (items) => [
  9,
  [0xf0 + items[0][0], ...varint(items.length), ...items.flatMap((item) => item[1])],
];
function struct(fields) {
  const field = ([id, [type, bytes]], at, all) => [16 * (id - (all[at - 1]?.[0] ?? 0)) + type, ...bytes];
  return [12, [...Object.entries(fields).flatMap(field), 0]];
}

const through = async (bytes, stream) =>
  new Uint8Array(await new Response(new Blob([bytes]).stream().pipeThrough(stream)).arrayBuffer());

export const gzip = (bytes) => through(bytes, new CompressionStream("gzip"));

/** What pyarrow's `new_stream` wrote of two rows: `image` (PNGs 21 and 22 wide), `at` and `boxes`. */
export function arrow() {
  const packed = atob(`
    H4sIAAAAAAACA41SO0sDQRCeTS4Pjj24IgYRhfT+iKBc0ICEIBYWFokhaIqg4KGxVBBULARbi9ilUuxSapcylVhYpLS0EEvXmd2J
    uSzxMcfezHf73bfzWKWUOhUAPpC5ICEJCUhjhCYcxIAojW+H3wBxXA+4Lhi/fyqFZJnBeJa/oSQQTuDa3GnV99C/Ii+nfuZS3Ajr
    TTo6g7wVw41TbtO8DxbvSXNi0DJc14/oksVwVUOKkph/Eh/QFXQM3yPdHPOJW47k3WhWt+ro28h9NnwxKZfdarhNcQ85Pv5N56R0
    53zuq3DsvHRfDkPdF0c/xhTPI8NYQpYnIrUixB19/gCG5iKWejo0sxcws4zByCT834Zcn/05+zZ7wb5j8bqWTtfS61n7Q5xm37f2
    +5Y+WcqqC37Bthc/8MUfemSFSB/OyqUlz52hVnvF5WAV/RSNUNcRfMzTVZPFYGGtdV2rtD1E63iD90+uaL9YKAW3i5XjCSLZb5G7
    x8uDMZE5RBsgajf3R1GR8fxTE/IWVn2j2gZ549/ySt9rgC+tj+NgCAQAAA==`);
  return through(
    Uint8Array.from(packed, (byte) => byte.charCodeAt(0)),
    new DecompressionStream("gzip"),
  );
}

/** A zstd frame of one stored block. Any `checksum` is a wrong one. */
export const zstd = (data, checksum) =>
  join([
    [0x28, 0xb5, 0x2f, 0xfd, checksum ? 0xa4 : 0xa0],
    little(Uint32Array, data.length),
    little(Uint32Array, 8 * data.length + 1).slice(0, 3),
    data,
    checksum ?? [],
  ]);

/**
 * Row groups of objects that hold bytes, text and 64-bit numbers. `page(column, group)` may give a page another
 * `size`, `count`, `encoding` or `data`, a `checksum`, or a function that will `pack` it as zstd.
 */
export function parquet(groups, page = () => {}) {
  const sized = (bytes) => [little(Uint32Array, bytes.length), bytes];
  const columns = Object.entries(groups[0][0]).map(([name, first]) =>
    first.length === undefined
      ? { name, type: 2, cell: (row) => [little(BigInt64Array, BigInt(row[name]))] }
      : {
          name,
          type: 6,
          cell: (row) => sized(encode(row[name])),
          utf8: typeof first === "string" && { 6: i32(0) },
        },
  );
  const parts = ["PAR1"];
  let offset = 4;
  const chunk = (rows, { name, type, cell }) => {
    const given = page(name, groups.indexOf(rows)) ?? {};
    const {
      data: plain = join(rows.flatMap(cell)),
      count = rows.length,
      encoding = 0,
      checksum,
      pack,
    } = given;
    const data = pack?.(plain) ?? plain;
    const about = struct({ 1: i32(count), 2: i32(encoding), 3: i32(3), 4: i32(3) });
    const sizes = { 2: i32(given.size ?? plain.length), 3: i32(data.length) };
    const [, header] = struct({ 1: i32(0), ...sizes, ...(checksum && { 4: i32(checksum) }), 5: about });
    const [start, size] = [i64(offset), i64(header.length + data.length)];
    parts.push(header, data);
    offset += header.length + data.length;
    const kind = { 1: i32(type), 2: list([i32(0)]), 3: list([text(name)]), 4: i32(pack ? 6 : 0) };
    return struct({ 2: start, 3: struct({ ...kind, 5: i64(rows.length), 6: size, 7: size, 9: start }) });
  };
  const group = (rows) =>
    struct({ 1: list(columns.map((column) => chunk(rows, column))), 2: i64(0), 3: i64(rows.length) });
  const leaves = columns.map(({ name, type, utf8 }) =>
    struct({ 1: i32(type), 3: i32(0), 4: text(name), ...utf8 }),
  );
  const schema = list([struct({ 4: text("schema"), 5: i32(columns.length) }), ...leaves]);
  const [, footer] = struct({
    1: i32(1),
    2: schema,
    3: i64(groups.flat().length),
    4: list(groups.map(group)),
  });
  return join([...parts, footer, little(Uint32Array, footer.length), "PAR1"]);
}

/** A `fetch` that serves `files` by their paths, with ranges. It awaits `before(path)`, which may give the reply. */
export function serving(files, before = () => {}) {
  const fetch = async (url, init) => {
    const path = decodeURIComponent(new URL(url).pathname.slice(1));
    const headers = new Headers(init.headers);
    fetch.paths.push(path);
    const early = await before(path, headers);
    if (early || !files[path]) return early ?? new Response(null, { status: 404 });
    const [file, range] = [encode(files[path]), headers.get("range")];
    const [first, last] = range?.match(/\d+/g).map(Number) ?? [0, file.length - 1];
    fetch.bytes += last + 1 - first;
    const sent = { "content-range": `bytes ${first}-${last}/${file.length}` };
    return new Response(file.slice(first, last + 1), range ? { status: 206, headers: sent } : {});
  };
  return Object.assign(fetch, { paths: [], bytes: 0 });
}
