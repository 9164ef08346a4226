// Loose files and folders.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { png } from "./support/pictures.js";
import { SAMPLES } from "./support/site.js";
import { MIXED, pageTest } from "./support/suite.js";

pageTest("an empty page offers the samples, which make way for other files", async ({ user, page, pick }) => {
  await user.sees(".welcome h2", ["See a dataset as the model will see it"]);
  assert.equal(await page.evaluate(() => crossOriginIsolated), false);
  await user.click("Try the sample pictures");
  const samples = readdirSync(SAMPLES).filter((name) => /\.(jpg|png|webp)$/.test(name));
  await user.measured(samples.length);
  await user.seesKeys(samples.sort().map((name) => `samples/${name}`));
  await user.sees(".cause", []);

  await pick(MIXED);
  await user.seesKeys(Object.keys(MIXED));
  await user.seesCaptions(["2 × 4 8 tokens", "27 × 36 972 tokens", "Failed", "20 × 10 200 tokens", "Failed"]);
  await user.sees("#tile-2 .cause", /^decode\w+ \w+/);
  await user.sees(".progress", /2 failed.*Local files never leave/);
  await user.click("Clear");
  await user.sees(".welcome h2", /See a dataset/);
});

pageTest(
  "a folder gives its visible pictures in byte order, dropped or picked",
  async ({ user, folder, write }) => {
    const names = ["b.PNG", "Z.png", "a/deep/c.png", "labels.txt", ".hidden.png", ".cache/d.png"];
    write({ ...Object.fromEntries(names.map((name) => [`set/${name}`, png(32, 32)])), "texts/a.txt": "a" });
    const keys = ["set/Z.png", "set/a/deep/c.png", "set/b.PNG"];
    await user.dropFolder(join(folder, "set"));
    await user.seesKeys(keys);
    await user.sees(".tile .fields", ["label set", "label deep", "label set"]);
    await user.sees(".source-list details", /left out 1 .txt/);
    await user.drop(write({ "no-extension": png(32, 32) }));
    await user.seesKeys([...keys, "no-extension"]);
    await user.measured(4);

    await user.dropFolder(join(folder, "texts"));
    await user.sees("[role=alert]", /found no images in texts/);
    await user.click("Remove texts");
    await user.sees("[role=alert]", []);
  },
);

pageTest("a folder is not added twice, and each of its files is its own", async ({ user, write, folder }) => {
  write({ "set/a.png": png(32, 32), "set/b.png": png(64, 32), "set/c.png": png(32, 48) });
  await user.dropFolder(join(folder, "set"));
  await user.seesCaptions(["2 × 2 4 tokens", "2 × 4 8 tokens", "3 × 2 6 tokens"]);
  await user.dropFolder(join(folder, "set"));
  await user.sees("[role=alert]", ["Already in the dataset, so not added again: set."]);
});

pageTest("a file is not added twice, and two of one name are told apart", async ({ user, page, write }) => {
  const [first, second] = write({ "one/640x480.png": png(32, 32), "two/640x480.png": png(64, 32) });
  await user.pick([first]);
  await user.measured(1);
  await user.pick([first]);
  await user.sees("[role=alert]", ["Already in the dataset, so not added again: 640x480.png."]);
  await user.pick([second]);
  await user.measured(2);
  await user.seesKeys(["640x480.png", "640x480 (2).png"]);
  await user.sees("[role=alert]", []);
  // With its contextual forms, the font would draw that x as ×.
  assert.equal(await page.$eval(".tile .key", (key) => getComputedStyle(key).fontVariantLigatures), "none");
});
