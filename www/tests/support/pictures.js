// Small picture files whose pixels the tests know.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32, deflateSync } from "node:zlib";

export const gradient = (x, y) => [x % 256, y % 256, (x + 2 * y) % 256];

export function pixels(width, height, colour) {
  const rows = Array.from({ length: height }, (_, y) =>
    Array.from({ length: width }, (_, x) => colour(x, y)),
  );
  return Buffer.from(rows.flat(2));
}

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data]);
  const frame = Buffer.alloc(body.length + 8);
  frame.writeUInt32BE(data.length);
  body.copy(frame, 4);
  frame.writeUInt32BE(crc32(body), body.length + 4);
  return frame;
}

/** A TIFF header and one directory of 16-bit values, which is also what an EXIF block is. */
function directory(tags) {
  const entries = Object.entries(tags);
  const bytes = Buffer.alloc(14 + 12 * entries.length);
  bytes.write("II*\0\x08");
  bytes.writeUInt16LE(entries.length, 8);
  entries.forEach(([tag, value], at) => {
    for (const [slot, number] of [Number(tag), 3, 1, 0, value].entries()) {
      bytes.writeUInt16LE(number, 10 + 12 * at + 2 * slot);
    }
  });
  return bytes;
}

export function png(width, height, { colour = gradient, orientation } = {}) {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 2, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  const rows = Array.from({ length: height }, (_, y) => [
    Buffer.of(0),
    pixels(width, 1, (x) => colour(x, y)),
  ]);
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", header),
    ...(orientation ? [chunk("eXIf", directory({ 274: orientation }))] : []),
    chunk("IDAT", deflateSync(Buffer.concat(rows.flat()))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

/** One uncompressed strip of RGBA. */
export function tiff(width, height, colour) {
  const tags = {
    256: width,
    257: height,
    258: 8,
    259: 1,
    262: 2,
    273: 0,
    277: 4,
    278: height,
    279: 4 * width * height,
    338: 2,
  };
  tags[273] = directory(tags).length;
  return Buffer.concat([directory(tags), pixels(width, height, colour)]);
}

/** A picture of 32 rows that is known by its number, which is also its red. `bytes` pads the file. */
export function numbered(number, { width = 32, bytes = 0 } = {}) {
  const file = png(width, 32, { colour: (x, y) => [number % 256, 8 * y, x + (number >> 8)] });
  return Buffer.concat([file, Buffer.alloc(Math.max(0, bytes - file.length))]);
}

export { parquet, tar } from "../../../pkg-tests/suite/datasets-files.js";

/** Writes `files`, a map from relative path to content, and returns their paths. */
export function writeFiles(folder, files) {
  return Object.entries(files).map(([name, content]) => {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  });
}
