// The formats whose module loads on first use, and the table of checksums that every host must meet.

import { backendTest, collect, equal, failed, matches, ok, test } from "./harness.js";
import { bmp } from "./pictures.js";

const fromHex = (hex) => Uint8Array.from(hex.match(/../g), (pair) => Number.parseInt(pair, 16));

/** The crate's own files, each with a PNG of what its reference gives. */
async function rare(t, pattern) {
  const files = await (await fetch(`${t.server}/tests/formats/rare.json`)).json();
  const chosen = files.filter(([name]) => pattern.test(name));
  ok(chosen.length > 0, `files like ${pattern}`);
  return chosen.map(([key, file, answer]) => ({ key, file: fromHex(file), answer: fromHex(answer) }));
}

backendTest("lossless files of the rare formats give their reference's tensors", async (t) => {
  const files = await rare(t, /^image|lossless/);
  const pool = await t.pool({ maxSeqLen: 16 });
  const load = (side) => pool.load(files.map((entry) => entry[side]));
  const [ours, theirs] = await Promise.all([load("file"), load("answer")]);
  for (const [at, { key }] of files.entries())
    equal(ours[at].error ?? ours[at].tensors, theirs[at].tensors, key);
});

test("rare and usual formats share a batch, with or without workers", async (t) => {
  const inputs = [
    bmp(9, 9),
    ...(await rare(t, /^(avif|jxl|jpeg2000): lossless RGB$/)).map(({ file }) => file),
  ];
  for (const workers of [0, 1]) {
    const pool = await t.pool({ workers, maxSeqLen: 4 });
    const [{ infos, tensors }] = await collect(pool.loader(inputs, { batchSize: 4 }));
    equal(
      [infos.map(({ format }) => format), tensors.patches.dims[0]],
      [["bmp", "jpeg2000", "avif", "jxl"], 4],
    );
  }
});

test("a damaged file of a rare format fails at decoding, and costs only itself", async (t) => {
  const pool = await t.pool({ workers: 1, maxSeqLen: 4 });
  for (const { key, file } of await rare(t, /^(avif|jxl|jpeg2000): lossless RGB$/)) {
    const flipped = (at) => file.with(at, ~file[at]);
    const places = Array.from({ length: 40 }, (_, step) => Math.floor((step * file.length) / 40));
    const outcomes = await pool.load([file.subarray(0, file.length >> 1), ...places.map(flipped), file]);
    equal([outcomes[0].ok, outcomes.at(-1).ok], [false, true], key);
    for (const { error } of outcomes.filter(({ ok }) => !ok)) matches(error.stage, /decode|limits/);
  }
});

test("without their module, the rare formats fail alone and say what to set", async (t) => {
  const pool = await t.pool({ formatsWasmUrl: `${t.server}/gone.wasm` });
  const [{ file }] = await rare(t, /^avif/);
  const [avif, usual] = await pool.load([file, bmp(9, 9)]);
  failed(avif, "decode", /404.*formatsWasmUrl/);
  ok(usual.ok);
});

/** FNV-1a in 64 bits, as two halves. */
function checksum(arrays) {
  let [high, low] = [0xcbf29ce4, 0x84222325];
  for (const { buffer, byteOffset, byteLength } of arrays) {
    for (const byte of new Uint8Array(buffer, byteOffset, byteLength)) {
      low = (low ^ byte) >>> 0;
      const product = low * 0x1b3;
      high = (Math.imul(high, 0x1b3) + (low << 8) + Math.floor(product / 2 ** 32)) >>> 0;
      low = product >>> 0;
    }
  }
  return [high, low].map((half) => half.toString(16).padStart(8, "0")).join("");
}

backendTest("the table of checksums is met, in exact and in fast mode", async (t) => {
  const table = await (await fetch(`${t.server}/checksums/table.json`)).json();
  ok(table.length > 0);
  for (const fast of [false, true]) {
    const pool = await t.pool({ maxSeqLen: 64, fast });
    const outcomes = await pool.load(table.map(([name]) => `${t.server}/checksums/${name}`));
    equal(
      outcomes.map(({ tensors }) =>
        checksum(["patches", "coords", "valid", "grid"].map((name) => tensors[name].data)),
      ),
      table.map((row) => row[fast ? 2 : 1]),
    );
  }
});
