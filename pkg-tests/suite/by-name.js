// Datasets by name. The crate's tests have the rules; these see that they reach JavaScript.

import { openDataset, openShards } from "patchfeed";
import { parquet, serving } from "./datasets-files.js";
import { collect, equal, rejects, test } from "./harness.js";
import { bmp } from "./pictures.js";

const NAME = "hf://datasets/owner/birds";
const CARD = `---
dataset_info:
  features:
  - {name: label, dtype: {class_label: {names: [owl, wren]}}}
---`;

/** Runs `body` with the options for a hub that has these files. A hub is never asked through the option `fetch`. */
async function onHub(t, files, body) {
  const listed = Object.keys(files).map((path) => ({ type: "file", path }));
  const served = Object.entries(files).map(([path, it]) => [`datasets/owner/birds/resolve/main/${path}`, it]);
  const all = { ...Object.fromEntries(served), "api/datasets/owner/birds/tree/main": JSON.stringify(listed) };
  const [hub, real] = [serving(all), globalThis.fetch];
  globalThis.fetch = (url, init) => (String(url).endsWith(".wasm") ? real(url) : hub(url, init));
  try {
    await body({ hub: { endpoint: t.server } });
  } finally {
    globalThis.fetch = real;
  }
}

test("a name gives one split, or all, and no loader starts on several", async (t) => {
  const pool = await t.pool({ patchSize: 4, maxSeqLen: 4 });
  const files = {
    "README.md": CARD,
    "teaser.bmp": bmp(4, 4),
    "test.parquet": parquet([[{ image: bmp(8, 4), label: 0 }]]),
    "train.parquet": parquet([[{ image: bmp(8, 4), label: 1 }]]),
  };
  const fieldsOf = async (inputs) =>
    (await collect(pool.loader(inputs, { batchSize: 2 }))).flatMap(({ fields }) => fields);
  await onHub(t, files, async (hub) => {
    const train = await openDataset(NAME, { ...hub, split: "train" });
    equal([train.configs, train.splits, train.classes], [["default"], ["train", "test"], ["owl", "wren"]]);
    equal(await fieldsOf(train), [{ label: 1 }]);
    for (const [open, lazy] of [[openDataset], [openDataset, true], [openShards]]) {
      const all = await open(NAME, { ...hub, lazy, split: "all" });
      await all.more?.();
      equal(
        (await fieldsOf(all)).map(({ label, split }) => `${label} ${split}`),
        ["1 train", "0 test"],
      );
      await rejects(open(NAME, { ...hub, lazy }).then(fieldsOf), /one of: train, test; or all/);
    }
    await rejects(openDataset(NAME, { ...hub, config: "big" }), /no config big/);
  });
});

test("a name that does not exist is refused", async (t) => {
  await onHub(t, {}, async (hub) => {
    for (const lazy of [false, true]) {
      for (const name of ["hf://datasets/owner/gone", `${t.server}/gone.parquet`]) {
        await rejects(openDataset(name, { ...hub, lazy }), /gone.* does not exist/);
      }
    }
  });
});

test("a name's pictures are upright under a recipe that ignores their orientation", async (t) => {
  const pool = await t.pool({ recipe: "timm-naflex", maxSeqLen: 4 });
  const turned = await fetch(`${t.server}/samples/lighthouse-turned.jpg`);
  const data = new Uint8Array(await turned.arrayBuffer());
  await onHub(t, { "a.jpg": data }, async (hub) => {
    const dataset = await openDataset(NAME, hub);
    const { asDatasets } = await dataset.read(0);
    const outcomes = await pool.load([dataset.at(0), data, { key: "a", data, asDatasets }]);
    equal(
      outcomes.map(({ info }) => info.orientation > 1),
      [true, false, true],
    );
  });
});
