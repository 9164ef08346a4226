// Loose files and folders.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { numbered, png } from "./support/pictures.js";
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
    await user.sees(".source-list .notes", /left out 1 .txt/);
    await user.drop(write({ "no-extension": png(32, 32) }));
    await user.seesKeys([...keys, "no-extension"]);
    await user.measured(4);

    await user.dropFolder(join(folder, "texts"));
    await user.sees("[role=alert]", /found no images in texts/);
    await user.click("Remove texts");
    await user.sees("[role=alert]", []);
  },
);

pageTest("a folder counts once, is read again once repaired, and is told from one like it", async (given) => {
  const { user, page, write, folder } = given;
  const set = (name, first) =>
    Object.fromEntries(
      ["a", "b", "c"].map((file, at) => [`${name}/${file}.png`, numbered(first + at, { bytes: 4000 })]),
    );
  write({ ...set("set", 0), ...set("other/set", 10), "set/c.png": "" });
  const [good, again] = ["2 × 2 4 tokens", ["Already in the dataset, and now read again: set."]];
  // The picker opens every file, and a drop does not.
  if (user.browser === "chromium") await user.pick([join(folder, "set")], "folder");
  else await user.dropFolder(join(folder, "set"));
  await user.seesCaptions([good, good, "Failed"]);
  write({ "set/c.png": numbered(2) });
  await user.dropFolder(join(folder, "set"));
  await user.sees("[role=alert]", again);
  await user.seesCaptions([good, good, good]);
  await user.dropFolder(join(folder, "other/set"));
  await user.measured(6);
  await user.sees(".source-list .key", ["set", "set (2)"]);
  assert.equal(await page.$("[role=alert]"), null);
});

pageTest("a table that comes first takes its pictures when they come", async ({ user, write, folder }) => {
  const [table] = write({ "rows.csv": "file,label\nimages/a.png,cat\n", "images/a.png": numbered(1) });
  await user.drop([table]);
  await user.sees(".cause", /Drop the pictures, or their folder/);
  await user.dropFolder(join(folder, "images"));
  await user.seesCaptions(["2 × 2 4 tokens"]);
  await user.sees(".tile .fields", ["label cat"]);
  await user.drop(write({ "unnamed.png": numbered(2) }));
  await user.seesKeys(["images/a.png", "unnamed.png"]);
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
