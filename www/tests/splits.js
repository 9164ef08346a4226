// Configs, splits and classes, and the checks on them.

import assert from "node:assert/strict";
import { join } from "node:path";
import { numbered, parquet, tar } from "./support/pictures.js";
import { FILTER, pageTest, range } from "./support/suite.js";

const CARD = `---
configs:
- config_name: pets
  data_files:
  - {split: train, path: pets/train.parquet}
  - {split: test, path: pets/test.parquet}
- config_name: birds
  data_files: birds/*.parquet
dataset_info:
- config_name: pets
  features:
  - {name: image, dtype: image}
  - {name: label, dtype: {class_label: {names: [cat, dog, eel, owl]}}}
---
`;
const rows = (first, labels, bytes) =>
  parquet([
    labels.map((label, at) => ({ about: "long ".repeat(40), image: numbered(first + at, { bytes }), label })),
  ]);
const check = (title) => `[aria-label="${title}"] p`;

pageTest("a hub dataset has its configs, splits and class names, and its leaks are found", async (given) => {
  const { user, page, write, serveOwner, visit } = given;
  write({
    "owner/zoo/README.md": CARD,
    "owner/zoo/pets/train.parquet": rows(0, [1, 0, 2, ...range(22).map((n) => n % 2)]),
    // Its first picture is the last of the other split.
    "owner/zoo/pets/test.parquet": rows(24, [1, 0, -1]),
    "owner/zoo/birds/all.parquet": rows(50, [7]),
  });
  await visit({ hub: (await serveOwner()).origin, source: "owner/zoo" });
  await user.sees("[role=alert]", /no one default config.*Choose a config:petsbirds$/);
  await user.click("pets");
  await user.sees("#tile-0 .fields", /^label dog split train about long/);
  const split = "Split of hf://datasets/owner/zoo";
  await user.sees(`[aria-label="${split}"] :checked`, ["All 2 splits: train, test"]);

  await user.click("Checks");
  await user.sees(".classes tr", [
    "ClasstraintestShare",
    "cat121",
    "dog121",
    "eel10",
    "owl00",
    "All samples253",
  ]);
  await user.sees(check("Missing classes"), [
    "train has no sample of “owl”.",
    "test has no sample of “eel” and “owl”.",
    "test has no class for 1 of 3 samples.",
  ]);
  await user.sees(check("Rare classes"), /^“eel”: under/);
  await user.sees(
    check("In more than one split"),
    /^2 pictures have an exact copy .*: 1 in train, 1 in test/,
  );
  await user.click("2 pictures");
  await user.sees(".tile .key", /^\S*train.parquet\[24\],\S*test.parquet\[0\]$/);
  await user.sees(".warning", ["in 2 splits", "in 2 splits"]);
  await user.back();
  await user.clickOn(".classes tbody tr:first-child td:nth-child(3) button");
  await user.sees(".tile .key", /^\S*test.parquet\[1\]$/);
  await user.click("Show all");
  for (const text of ["label=eel", "label=2", ` Label = "EEL" `, "'Eel'"]) {
    await user.type(FILTER, "nothing");
    await user.seesKeys([]);
    await user.type(FILTER, text);
    await user.sees(".tile .key", /^\S*train.parquet\[2\]$/);
  }
  await user.click("Show all");

  await user.choose(split, "test");
  await user.choose("Group", "label");
  await page.reload();
  await user.sees(".group strong", ["cat", "dog", "No label, or not read yet"]);
  await user.click("Code");
  await user.sees("[aria-label='Command line'] pre", /--config pets --split test/);
  await user.click("Pictures");
  await user.choose("Config of hf://datasets/owner/zoo", "birds");
  await user.sees(".tile .fields", /^label 7 /);
});

pageTest(
  "classes are counted without fetching their pictures",
  async ({ user, write, serveOwner, visit }) => {
    const shard = (n) => [
      `owner/big/data/train-0000${n}-of-00004.parquet`,
      rows(
        0,
        range(120).map((at) => at % 2),
        20_000,
      ),
    ];
    write(Object.fromEntries(range(4).map(shard)));
    const { origin, stats } = await serveOwner();
    await visit({ hub: origin, source: "owner/big", view: "Checks" });
    await user.sees(".classes tbody tr", ["0240", "1240"]);
    await user.sees(check("Missing classes"), ["Every split has every class."]);
    await user.sees("[data-testid=progress]", ["100 of 480"]);
    const { bytes } = await stats();
    assert.ok(bytes < 4e6, `${bytes} of 9.6 MB were fetched`);
  },
);

pageTest("a plain folder's splits are checked too", async ({ user, folder, write }) => {
  const files = { "train/cat/a": 1, "train/dog/b": 2, "val/cat/c": 3, "val/cat/d": 2 };
  write(Object.fromEntries(Object.entries(files).map(([name, n]) => [`set/${name}.png`, numbered(n)])));
  await user.dropFolder(join(folder, "set"));
  await user.measured(4);
  await user.click("Checks");
  await user.sees(check("In more than one split"), /1 in train, 1 in validation/);
  await user.sees(check("Missing classes"), ["validation has no sample of “dog”."]);
  await user.choose("Split of set", "validation");
  await user.click("Pictures");
  await user.sees(".tile .fields", ["label cat", "label cat"]);
});

pageTest("a tar's JSON filters and groups, and its 64-bit and negative numbers stay exact", async (given) => {
  const { user, write } = given;
  const ids = ["9007199254740993", "9007199254740992", "-5"];
  const members = ids.flatMap((id, n) => [
    [`${n}.png`, numbered(n)],
    [`${n}.json`, `{"id": ${id}, "meta": {"kind": "${n ? "Cat" : "dog"}"}}`],
  ]);
  await user.pick(write({ "a.tar": tar(Object.fromEntries(members)) }));
  await user.measured(3);
  const seesRows = (...numbers) => user.seesKeys(numbers.map((n) => `a.tar::${n}.png`));
  await user.choose("Sort", "field:json.id");
  await seesRows(2, 1, 0);
  await user.choose("Group", "json.meta.kind");
  await user.sees(".group strong", ["Cat", "dog"]);
  await user.type(FILTER, "json.id>9007199254740992");
  await seesRows(0);
  await user.type(FILTER, "json.meta.kind=cat");
  await seesRows(2, 1);

  await user.pick(write({ "p.parquet": parquet([[{ image: numbered(9), delta: -7, sum: "-1+2" }]]) }));
  await user.sees("[data-testid=progress]", ["4 pictures"]);
  await user.click("Summary");
  assert.match((await user.download("Report as CSV")).toString(), /:9007199254740993,.*,-7,'-1\+2\r\n$/s);
});
