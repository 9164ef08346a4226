// Samples of none to many pictures. Each picture is known by its width.

import { createLoader, openDataset } from "patchfeed";
import { tar } from "./datasets-files.js";
import { backendTest, collect, equal, failed, fingerprint, sourceUrl, test } from "./harness.js";
import { bmp, garbage } from "./pictures.js";

const SMALL = { patchSize: 4, maxSeqLen: 4 };
const files = () => [
  ...[21, 22, 23].map((width) => new File([bmp(width, 8)], `${width}.bmp`)),
  new File([garbage()], "bad.bmp"),
  new File([Uint8Array.of(0x54, 2, 1, 7, 9)], "tiny.heic"),
];
const table = (...lists) =>
  new File([JSON.stringify(lists.map((images, n) => ({ images, messages: [{ n }] })))], "a.json");
const widthsOf = (info) => info.pictures.map(({ source }) => source.width);

async function batchesOf(input, options) {
  const loader = await createLoader(input, { ...SMALL, workers: 1, files: files(), ...options });
  return collect(loader).finally(() => loader.close());
}

backendTest("a list's pictures stand one after the other, and a bad one costs its sample", async (t) => {
  const input = table([], ["22.bmp", "21.bmp"], ["21.bmp", "bad.bmp"], ["23.bmp"], Array(3).fill("21.bmp"));
  const [batch] = await batchesOf(input, { maxPictures: 2 });
  equal(
    [batch.pictureCounts, batch.infos.map(widthsOf)],
    [
      [0, 2, 1],
      [[], [22, 21], [23]],
    ],
  );
  equal(
    batch.fields,
    [0, 1, 3].map((n) => ({ messages: [{ n }] })),
  );
  equal(
    batch.errors.map(({ key, stage }) => [key, stage]),
    [
      ["a.json[2]", "decode"],
      ["a.json[4]", "limits"],
    ],
  );

  const pool = await t.pool(SMALL);
  const [flat] = await collect(
    pool.loader(
      [22, 21, 23].map((width) => bmp(width, 8)),
      { batchSize: 3 },
    ),
  );
  const bytes = ({ tensors }) => Object.values(tensors).map(({ dims, data }) => [dims, fingerprint(data)]);
  equal(bytes(batch), bytes(flat));
  const [first, second, third] = flat.infos.map((info) => info.tokens);
  equal(batch.tokenCounts, [0, first + second, third]);
});

test("a list that was read gives each file, and a pool each picture, through the caller's decoder too", async (t) => {
  const dataset = await openDataset(table(["21.bmp", "tiny.heic"], [], ["bad.bmp"]), { files: files() });
  const read = await Promise.all([0, 1, 2].map((index) => dataset.read(index)));
  equal(
    read.map(({ pictures }) => pictures.map(({ length }) => length)),
    [[bmp(21, 8).length, 5], [], [21]],
  );
  const pool = await t.pool({ ...SMALL, decoder: sourceUrl("decoder") });
  const [two, none, bad] = await pool.load(
    read.map(({ key, data }) => ({ key, data })),
    { picture: true },
  );
  equal([widthsOf(two.info), two.pictures.length, none.pictures], [[21, 2], 2, []]);
  equal(
    [two, none].map(({ tensors }) => Object.values(tensors)[0].dims[0]),
    [2, 0],
  );
  failed(bad, "decode", /^bad\.bmp: /);
});

test("a tar's family is one sample, with its JSON parsed, under a limit that can be raised", async () => {
  const many = Array.from({ length: 257 }, (_, at) => [`b.${at}.bmp`, bmp(4, 4)]);
  const members = { "a.1.bmp": bmp(22, 8), "a.0.bmp": bmp(21, 8), "a.json": '{"turns": [1]}' };
  const shard = new File([tar({ ...members, ...Object.fromEntries(many) })], "s.tar");
  const [batch] = await batchesOf(shard, { imageColumn: "*", parseJson: true, maxPictures: 257 });
  equal(
    [batch.keys, batch.pictureCounts],
    [
      ["s.tar::a", "s.tar::b"],
      [2, 257],
    ],
  );
  equal([batch.fields[0], widthsOf(batch.infos[0])], [{ json: { turns: [1] } }, [21, 22]]);
});

test("packed samples lie end to end, and one that is too long or cannot be counted fails", async () => {
  const input = () => table(["21.bmp"], [], ["22.bmp", "23.bmp"], [], [], ["bad.bmp"], []);
  const [{ tokenCounts }] = await batchesOf(input());
  const lengths = [9, 5, 12, 15, undefined, 3, 2];
  const texts = lengths.map((length, n) => length - (n < 3 ? tokenCounts[n] : 0));
  const count = ({ messages: [{ n }] }) => (n === 4 ? n.no.such : texts[n]);
  for (const textTokens of [count, texts]) {
    const [batch, ...others] = await batchesOf(input(), { packTokens: 14, packRows: 3, textTokens });
    equal([batch.indices, others], [[2, 6, 0, 1], []]);
    equal(
      batch.spans.map(({ row, offset, length }) => [row, offset, length]),
      [
        [0, 0, 12],
        [0, 12, 2],
        [1, 0, 9],
        [1, 9, 5],
      ],
    );
    equal(
      batch.errors.map(({ index, stage }) => [index, stage]),
      [
        [3, "limits"],
        [4, "read"],
        [5, "decode"],
      ],
    );
  }
});
