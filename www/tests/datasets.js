// Parquet, archives and tables, local and remote, and their fields.

import assert from "node:assert/strict";
import { join } from "node:path";
import { zipSync } from "fflate";
import { numbered, parquet, png, tar } from "./support/pictures.js";
import { pageTest, range } from "./support/suite.js";
import { eventually } from "./support/user.js";

const KINDS = {
  "a.parquet": parquet([[{ image: numbered(1), label: "cat" }], [{ image: numbered(2), label: "dog" }]]),
  "b.tar": tar({ "0.png": numbered(3), "0.cls": "007" }),
  "c.zip": zipSync({ "owl/0.png": numbered(4) }),
  "d.csv": "file,label\npic.png,eel\n",
  "e.jsonl": '{"file": "pic.png", "label": [1, 2]}\n',
  "pic.png": numbered(5),
};
const FIELDS = ["label cat", "label dog", "cls 007", "", "label eel", "label [1,2]"];

const reds = (page) =>
  page.$$eval(".tile canvas", (all) =>
    all.map((canvas) => canvas.getContext("2d").getImageData(8, 8, 1, 1).data[0]),
  );

pageTest(
  "dropped Parquet, tar, zip and tables show their pictures and fields",
  async ({ user, page, write }) => {
    const [parquet, tar, zip, ...tables] = write(KINDS);
    await user.drop([parquet, tar]);
    await user.measured(3);
    await user.drop([zip]);
    await user.measured(4);
    await user.drop(tables);
    await user.measured(6);
    await user.seesKeys([
      "a.parquet[0]",
      "a.parquet[1]",
      "b.tar::0.png",
      "c.zip::owl/0.png",
      "pic.png",
      "pic.png",
    ]);
    await user.sees(".tile .fields", FIELDS.with(3, "label owl"));
    assert.deepEqual(await reds(page), [1, 2, 3, 4, 5, 5]);
  },
);

pageTest(
  "each kind loads by URL, from hosts that redirect, fail at first or ignore ranges",
  async (given) => {
    const { user, page, write, serve, visit } = given;
    write(KINDS);
    const { origin } = await serve();
    const names = Object.keys(KINDS).slice(0, -1);
    for (const manners of [
      "plain moved whole plain flaky",
      "flaky whole moved moved whole",
      "whole plain plain",
    ]) {
      const urls = manners.split(" ").map((manner, at) => `${origin}/${manner}/${names[at]}`);
      await visit({ source: urls.join("\n") });
      await user.measured(urls.length + 1);
      await user.sees(".tile .fields", FIELDS.slice(0, urls.length + 1));
      assert.deepEqual(await reds(page), [1, 2, 3, 4, 5, 5].slice(0, urls.length + 1));
      await user.sees(".traffic", new RegExp(`^[\\d.]+ k?B fetched from ${new URL(origin).host}$`));
    }
  },
);

pageTest("a folder can be listed by its table, and a doubtful column is asked for", async (given) => {
  const { user, page, folder, write } = given;
  const table = "image,other,caption\na.png,b.png,a cat\n";
  write({ "set/a.png": numbered(1), "set/b.png": numbered(2), "set/metadata.csv": table });
  await user.dropFolder(join(folder, "set"));
  await user.measured(2);
  await user.choose("What to take from set", "set/metadata.csv");
  await user.sees("[role=alert]", /several columns: image, other.* Choose the picture's column/);
  await user.click("other");
  await user.measured(1);
  await user.sees(".tile .fields", /image a.png/);
  assert.deepEqual(await reds(page), [2]);
  await user.sees("[role=alert]", []);
});

pageTest("each source is read in its own way, and a zip has labels wherever it comes from", async (given) => {
  const { user, page, write, serve } = given;
  const pair = parquet([[{ left: numbered(6), right: numbered(7) }]]);
  const [first, , zip, table, , picture, pairs] = write({ ...KINDS, "pairs.parquet": pair });
  await user.drop([first, zip]);
  await user.measured(3);
  await user.drop([table, picture]);
  await user.addAddresses(`${(await serve()).origin}/plain/c.zip?Signature=1`);
  await user.measured(5);
  await user.drop([pairs]);
  await user.click("right");
  await user.measured(6);
  await user.sees(".tile .fields", /^label cat,label dog,label owl,label eel,label owl,/);
  assert.deepEqual(await reds(page), [1, 2, 4, 5, 4, 7]);
  await user.click("How to read c.zip");
  await user.click("Folders' names are labels");
  await user.sees(".tile .fields", /^label cat,label dog,,label eel,label owl,/);

  await user.click("Code");
  await user.sees(".finding", /leave out “pairs.parquet”.* give “http.*c.zip\?Signature=1” no labels/);
  assert.doesNotMatch(String(await user.texts("pre")), /labels|pairs/);
});

pageTest(
  "fields filter, sort and group, with counts, failures, crops and findings for each",
  async (given) => {
    const { user, write } = given;
    const rows = [
      { image: png(448, 224), label: "dog", score: 10 },
      { image: png(224, 224), label: "cat", score: 9 },
      { image: Buffer.from("no picture"), label: "dog", score: 2 },
      { image: png(448, 224), label: "cat", score: 30 },
      { image: png(224, 224, { colour: (x) => [7, 7, 7 + (x % 3)] }), label: "cat", score: 1 },
    ];
    await user.choose("Model", "clip");
    await user.pick(write({ "p.parquet": parquet([rows]) }));
    await user.measured(5);
    const seesRows = (...numbers) => user.seesKeys(numbers.map((row) => `p.parquet[${row}]`));
    await user.sees(".warning", ["duplicate", "flat"]);
    await user.choose("Sort", "field:score");
    await seesRows(4, 2, 1, 0, 3);
    await user.choose("Group", "label");
    await seesRows(4, 1, 3, 2, 0);
    await user.sees(".group", [
      "cat3 pictures · 16.7% cropped away",
      "dog2 pictures · 1 failed · 50% cropped away",
    ]);
    await user.type("Filter by name or field", "score>=10");
    await seesRows(3, 0);
    await user.type("Filter by name or field", "DO");
    await seesRows(2, 0);

    await user.click("Summary");
    await user.sees(".by-field td", [
      "cat",
      "3",
      "0",
      "1",
      "1",
      "49",
      "16.7%",
      "dog",
      "2",
      "1",
      "0",
      "0",
      "49",
      "50%",
    ]);
    await user.click("cat");
    await seesRows(4, 1, 3);

    // Two copies get different crops, and are still duplicates.
    await user.click("Random crop");
    await user.measured(5);
    await user.click("Show 1 duplicate");
    await seesRows(3);
    await user.open(0);
    await user.sees(".finding", ["A duplicate of p.parquet[0]"]);
    await user.seesFacts("[aria-label=Fields]", { label: "cat", score: "30" });
  },
);

pageTest("a large remote set is fetched only as far as it is looked at", async (given) => {
  const { user, page, write, serve, serveHub, visit } = given;
  const shard = (first) =>
    parquet(
      range(10).map((group) =>
        range(20).map((row) => ({
          image: numbered(first + 20 * group + row, { bytes: 5000 }),
          id: first + 20 * group + row,
        })),
      ),
    );
  const members = range(200).flatMap((n) => [
    [`${n}.png`, numbered(n, { bytes: 100_000 })],
    [`${n}.cls`, `${n}`],
  ]);
  write({
    ...Object.fromEntries(range(4).map((n) => [`acme/birds/data/train-${n}.parquet`, shard(200 * n)])),
    "acme/birds/README.md": "Birds",
    "big.tar": tar(Object.fromEntries(members)),
  });
  const files = await serve();
  const hub = await serveHub(files);
  const toTheEnd = (last) =>
    eventually(async () => {
      await page.focus(".grid");
      await user.press("End");
      return (await user.texts(".tile .fields")).at(-1);
    }, last);

  await visit({ hub: hub.origin });
  await user.fill("Dataset", "acme/birds");
  await user.click("Open");
  await user.drawn();
  assert.equal((await user.keys())[1], "hf://datasets/acme/birds/data/train-0.parquet[1]");
  await user.sees("[data-testid=progress]", /^\d+ of 200\+$/);
  const first = await files.stats();
  assert.ok(first.bytes < 250_000, `${first.bytes} of 4 MB were fetched`);
  await toTheEnd("split train id 799");
  assert.ok((await files.stats()).bytes < 2e6);
  await user.click("Fetch all");
  await user.measured(800);

  // A link with a filter has no tile to start from.
  await visit({ hub: hub.origin, source: "acme/birds", find: "id=70" });
  await user.sees(".tile .fields", ["split train id 70"]);
  await user.sees("[data-testid=progress]", ["100 of 200+"]);

  const before = (await files.stats()).bytes;
  await visit({ source: `${files.origin}/plain/big.tar` });
  await user.drawn();
  const bytes = (await files.stats()).bytes - before;
  assert.ok(bytes < 12e6, `${bytes} of 20 MB were fetched`);
  await user.click("Batches");
  await user.click("List all");
  await user.sees(".view > h2", ["Epoch 0, batch 1 of 25"]);
  await user.click("Pictures");
  await toTheEnd("cls 199");
});
