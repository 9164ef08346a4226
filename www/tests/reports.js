import assert from "node:assert/strict";
import { png } from "./support/pictures.js";
import {
  button,
  choose,
  downloaded,
  eventually,
  field,
  MIXED,
  names,
  pageTest,
  pickFiles,
  tile,
} from "./support/suite.js";
import { readSafetensors } from "./support/tensors.js";

const SAVE = "Download the selection as safetensors";
const region = (page, name) => page.getByRole("region", { name, exact: true });

pageTest(
  "the summary has histograms, the share of padding and the failures, and each leads to its files",
  async ({ page, folder }) => {
    await pickFiles(page, folder, MIXED);
    await button(page, "Summary").click();
    const bars = (name) =>
      region(page, name)
        .locator("button:enabled")
        .evaluateAll((all) => all.map(({ title }) => title));
    await eventually(
      () => bars("Tokens"),
      ["1 to 64 tokens: 1 picture", "193 to 256 tokens: 1 picture", "961 to 1,024 tokens: 1 picture"],
    );
    assert.deepEqual(await bars("Aspect ratio"), [
      "About 9:16: 1 picture",
      "About 4:3: 1 picture",
      "About 16:9: 1 picture",
    ]);
    // 8 + 972 + 200 tokens in 3 × 1024 positions.
    assert.match(await region(page, "Share of padding").innerText(), /61.6%\s+1,892 of 3,072/);
    assert.match(
      await region(page, "Failed files").innerText(),
      /c-cut.png\s+decode\s+\w.*\ne-notes.jpg\s+decode\s+\w/,
    );

    await button(page, "193 to 256 tokens: 1 picture").click();
    await eventually(() => names(page), ["d-tall.png"]);
    await button(page, "Summary").click();
    await button(page, "decode: 2").click();
    await eventually(() => names(page), ["c-cut.png", "e-notes.jpg"]);
  },
);

pageTest("the CSV report has a row for every file", async ({ page, folder }) => {
  await pickFiles(page, folder, MIXED);
  await button(page, "Summary").click();
  const lines = (await downloaded(page, "Report as CSV")).toString().split("\r\n");
  assert.equal(lines.length, 7);
  assert.equal(
    lines[0],
    "\uFEFFkey,status,format,source_width,source_height,aspect_ratio,input_width,input_height,grid_rows," +
      "grid_columns,tokens,padding_share,cropped_share,orientation,profile,alpha,stage,message",
  );
  assert.equal(lines[2], "b-large.png,loaded,png,640,480,1.3333,576,432,27,36,972,0.0508,0,1,false,,,");
  assert.match(lines[3], /^c-cut.png,failed,{15}decode,".+"$/);
});

pageTest("file names stay text, in the page and in the CSV", async ({ page, folder }) => {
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
  const files = Object.keys(cells).map((name) => [name, name.startsWith("<") ? "" : png(16, 16)]);
  await pickFiles(page, folder, Object.fromEntries(files));
  assert.deepEqual(await names(page), Object.keys(cells));
  await tile(page, "bold.png").click();
  assert.equal(await page.getByRole("dialog").getByRole("heading").innerText(), "<b id=marked>bold.png");
  await button(page, "Close").click();
  await button(page, "Summary").click();
  await page.getByRole("cell", { name: "<b id=marked>bold.png" }).waitFor();
  assert.equal(await page.locator("#marked").count(), 0);
  const rows = (await downloaded(page, "Report as CSV")).toString().split("\r\n").slice(1, -1);
  assert.deepEqual(
    rows.map((row) => row.split(/,(?:loaded|failed),/)[0]),
    Object.values(cells),
  );
});

pageTest("only the selected items are downloaded, and a failed one is named", async ({ page, folder }) => {
  await pickFiles(page, folder, MIXED);
  await tile(page, "b-large.png").locator(".tick").click();
  await tile(page, "d-tall.png").click({ modifiers: ["Shift"] });
  const { metadata, tensors } = readSafetensors(await downloaded(page, SAVE));
  assert.deepEqual([metadata.version, metadata.keys], ["1", '["b-large.png","d-tall.png"]']);
  assert.deepEqual(tensors.patches.shape, [2, 1024, 768]);
  assert.match(await page.getByRole("alert").innerText(), /Left out 1 file that failed. c-cut.png: decode/);
});

pageTest("a selection too large to hold is refused with its size", async ({ page, folder }) => {
  await choose(page, "Recipe", "siglip2");
  await page.getByRole("slider", { name: "Token budget" }).press("End");
  const files = Array.from({ length: 33 }, (_, n) => [`${n}.png`, png(1, 1)]);
  await pickFiles(page, folder, Object.fromEntries(files));
  await page.getByText("98.8%").waitFor();
  await button(page, "Select all").click();
  await button(page, SAVE).click();
  // 33 × 4096 patches of 768 floats, and their mask.
  assert.match(await page.getByRole("alert").innerText(), /about 416 MB/);
});

pageTest(
  "the batch view steps through epochs, with batch size, prefetch and drop-last",
  async ({ page, folder }) => {
    await pickFiles(page, folder, MIXED);
    await button(page, "Batches").click();
    await page.getByLabel("Shuffle").uncheck();
    await field(page, "Batch size").fill("2");
    const batch = async () => [
      await page.getByRole("heading", { name: "Epoch" }).innerText(),
      ...(await names(page)),
    ];
    await eventually(batch, ["Epoch 0, batch 1 of 3", "a-small.png", "b-large.png"]);
    assert.match(await region(page, "Tensors").innerText(), /patches\s+uint8\s+\[2, 1024, 768\]/);
    await region(page, "Loader").getByText("2 of 2").waitFor();
    await button(page, "Next batch").click();
    await eventually(batch, ["Epoch 0, batch 2 of 3 · 1 failed and left out", "d-tall.png", "c-cut.png"]);
    assert.match(await region(page, "Loader").innerText(), /"epoch":0,"next":4/);
    await button(page, "Next batch").dblclick();
    await eventually(batch, ["Epoch 1, batch 1 of 3", "a-small.png", "b-large.png"]);
    await button(page, "Next epoch").click();
    await eventually(batch, ["Epoch 2, batch 1 of 3", "a-small.png", "b-large.png"]);

    await field(page, "Prefetch").fill("3");
    await region(page, "Loader").getByText("3 of 3").waitFor();
    await page.getByLabel("Drop last").check();
    await eventually(batch, ["Epoch 0, batch 1 of 2", "a-small.png", "b-large.png"]);
    await field(page, "Batch size").fill("6");
    await page.getByText("There are too few files for one full batch.").waitFor();
  },
);
