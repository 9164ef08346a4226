// The summary, the downloads and the batches.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { CORS } from "./support/hosts.js";
import { numbered, parquet, png } from "./support/pictures.js";
import { MIXED, pageTest, range, SAVE } from "./support/suite.js";
import { readSafetensors } from "./support/tensors.js";
import { eventually } from "./support/user.js";

const seesBars = (page, name, labels) =>
  eventually(
    () => page.$$eval(`[aria-label="${name}"] .histogram button`, (all) => all.map(({ title }) => title)),
    labels,
  );

pageTest("the summary has histograms, failures and a report, and leads to the pictures", async (given) => {
  const { user, page, pick } = given;
  await pick(MIXED);
  await user.click("Summary");
  await seesBars(page, "Tokens", ["8 tokens: 1 picture", "200 tokens: 1 picture", "972 tokens: 1 picture"]);
  await seesBars(page, "Aspect ratio", /9:16: 1 picture.*1:1: 0 pictures.*4:3: 1 picture.*16:9: 1 picture/);
  // 8 + 972 + 200 tokens in 3 × 1024 positions.
  await user.sees("[aria-label='Share of padding']", /61.6%1,892 of 3,072/);
  await user.sees(".failures td", /^c-cut.png,decode,\w.*,e-notes.jpg,decode,\w/);

  const lines = (await user.download("Report as CSV")).toString().split("\r\n");
  assert.equal(lines.length, 7);
  assert.equal(
    lines[0],
    "\uFEFFkey,status,format,source_width,source_height,aspect_ratio,input_width,input_height,grid_rows," +
      "grid_columns,tokens,padding_share,cropped_share,orientation,profile,alpha,stage,message,flat,duplicate_of",
  );
  assert.equal(
    lines[2],
    "b-large.png,loaded,png,640,480,1.3333,576,432,27,36,972,0.0508,0,1,false,,,,false,",
  );
  assert.match(lines[3], /^c-cut.png,failed,{15}decode,".+",,$/);

  await user.click("200 tokens: 1 picture");
  await user.seesKeys(["d-tall.png"]);
  await user.click("Summary");
  await user.click("decode: 2");
  await user.seesKeys(["c-cut.png", "e-notes.jpg"]);
});

pageTest("a bin's edges are values that a picture can have", async ({ user, page, write }) => {
  // Two rows of patches, so the tokens are even: 4, 6, ... 28.
  const rows = range(13).map((n) => ({ image: numbered(n, { width: 32 + 16 * n }) }));
  await user.pick(write({ "p.parquet": parquet([rows]) }));
  await user.measured(13);
  await user.click("Summary");
  const pairs = range(6).map((n) => `${4 + 4 * n} to ${6 + 4 * n} tokens: 2 pictures`);
  await seesBars(page, "Tokens", [...pairs, "28 tokens: 1 picture"]);
});

pageTest("names and fields stay text, in the page and in the CSV", async ({ user, page, pick, write }) => {
  const cells = {
    "\t=1.png": `"'\t'=1.png"`,
    "+1.png": "'+1.png",
    "-1.png": "'-1.png",
    "<b id=marked>bold.png": '"<b id=marked>bold.png"',
    "=SUM(1).png": "'=SUM(1).png",
    "@a.png": "'@a.png",
    'a,"b".png': '"a,""b"".png"',
    "a;=1.png": `"a;'=1.png"`,
    "写真.png": "写真.png",
  };
  await pick(Object.fromEntries(Object.keys(cells).map((name, at) => [name, at === 3 ? "" : numbered(at)])));
  await user.pick(
    write({ "z.parquet": parquet([[{ image: numbered(20), "<i id=marked>": "=1+<b id=marked>" }]]) }),
  );
  await user.measured(10);
  await user.open(3);
  await user.sees("dialog h2", ["<b id=marked>bold.png"]);
  await user.click("Close");
  assert.equal(await page.$("#marked"), null);
  await user.click("Summary");
  await user.sees("td", /=1\+<b id=marked>.*<b id=marked>bold.png/);
  assert.equal(await page.$("#marked"), null);
  const rows = (await user.download("Report as CSV")).toString().split("\r\n").slice(1, -1);
  assert.deepEqual(
    rows.map((row) => row.split(/,(?:loaded|failed),/)[0]),
    [...Object.values(cells), "z.parquet[0]"],
  );
  assert.match(rows.at(-1), /,"'=1\+<b id=marked>"$/);
});

pageTest(
  "the download has the selected pictures that are shown, in the order shown",
  async ({ user, pick }) => {
    await pick(MIXED);
    for (const show of ["failed", "loaded"]) {
      await user.choose("Show", show);
      await user.click("Select all");
    }
    await user.click("Show all");
    await user.choose("Sort", "tokens");
    await user.click("Ascending");
    await user.type("Filter by name or field", "t");
    await user.seesKeys(["d-tall.png", "c-cut.png", "e-notes.jpg"]);
    assert.equal(readSafetensors(await user.download(SAVE)).metadata.keys, '["d-tall.png"]');
    await user.sees("[role=alert]", /^Left out 2 pictures that failed. c-cut.png: decode/);
    await user.click("Show all");
    await user.sees("[role=alert]", []);
    const { metadata, tensors } = readSafetensors(await user.download(SAVE));
    assert.equal(metadata.keys, '["b-large.png","d-tall.png","a-small.png"]');
    assert.deepEqual(tensors.patches.shape, [3, 1024, 768]);
  },
);

pageTest("a download outlasts a change of model, and of how its source is read", async ({ user, listen }) => {
  const events = new EventEmitter();
  const changed = once(events, "changed");
  const host = await listen(async ({ url }, response) => {
    if (url === "/slow.png") await changed;
    response.writeHead(200, CORS).end(png(64, 32));
  });
  await user.addAddresses(`${host.origin}/quick.png`, `${host.origin}/slow.png`);
  await user.seesCaptions(["2 × 4 8 tokens", "Loading…"]);
  await user.click("Select all");
  const file = await user.download(SAVE, async () => {
    await user.choose("Model", "clip");
    await user.seesCaptions(["7 × 7 49 tokens", "Loading…"]);
    await user.click("How to read 2 URLs");
    await user.click("Folders' names are labels");
    await eventually(() => user.page.evaluate(() => location.hash), /labels=on/);
    events.emit("changed");
  });
  assert.deepEqual(readSafetensors(file).tensors.patches.shape, [2, 1024, 768]);
});

pageTest("a selection too large to hold is refused, with the padding of its batch counted", async (given) => {
  const { user, write } = given;
  const detr = { image_processor_type: "DetrImageProcessor", do_resize: false };
  const images = [png(1000, 16), png(16, 1000), ...range(18).map((n) => numbered(n))];
  await user.drop(
    write({ "p.parquet": parquet([images.map((image) => ({ image }))]), "detr.json": JSON.stringify(detr) }),
  );
  await user.measured(20);
  await user.click("Select all");
  await user.click(SAVE);
  // Each is padded to 1000 × 1000: three floats and a mask of 64 bits for each pixel.
  await user.sees("[role=alert]", /^Nothing was saved: these tensors take about 400 MB/);
});

pageTest("the batch view steps through epochs, and keeps its place", async ({ user, pick }) => {
  await pick(MIXED);
  await user.click("Batches");
  await user.click("Shuffle");
  await user.type("Batch size", "2");
  const seesBatch = (...texts) => user.sees(".view > h2, .tile .key", texts);
  await seesBatch("Epoch 0, batch 1 of 3", "a-small.png", "b-large.png");
  await user.sees("[aria-label=Tensors] tr", /patchesuint8\[2, 1024, 768\]/);
  await user.seesFacts("[aria-label=Loader]", { "Batches ready ahead": "2 of 2" });
  await user.click("Next batch");
  await user.click("Summary");
  await user.click("Batches");
  await seesBatch("Epoch 0, batch 2 of 3 · 1 failed and left out", "d-tall.png", "c-cut.png");
  await user.sees(".position", /"epoch":0,"next":4/);
  await user.type("Prefetch", "1");
  await user.seesFacts("[aria-label=Loader]", { "Batches ready ahead": "1 of 1" });
  await seesBatch("Epoch 0, batch 2 of 3 · 1 failed and left out", "d-tall.png", "c-cut.png");
  await user.type("Batch size", "5");
  await user.sees(".view > h2", /batch 1 of 1/);
  await user.back();
  await seesBatch("Epoch 0, batch 2 of 3 · 1 failed and left out", "d-tall.png", "c-cut.png");
  await user.click("Next batch");
  await user.click("Next batch");
  await seesBatch("Epoch 1, batch 1 of 3", "a-small.png", "b-large.png");
  await user.click("Next epoch");
  await seesBatch("Epoch 2, batch 1 of 3", "a-small.png", "b-large.png");

  await user.type("Prefetch", "3");
  await user.seesFacts("[aria-label=Loader]", { "Batches ready ahead": "3 of 3" });
  await user.click("Drop last");
  await seesBatch("Epoch 0, batch 1 of 2", "a-small.png", "b-large.png");
  await user.type("Batch size", "6");
  await user.sees(".nothing", ["There are too few pictures for one full batch."]);
});
