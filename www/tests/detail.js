import assert from "node:assert/strict";
import { join } from "node:path";
import { gradient, pixels, png, tiff } from "./support/pictures.js";
import { SAMPLES, settled } from "./support/site.js";
import {
  button,
  captions,
  choose,
  downloaded,
  eventually,
  facts,
  pageTest,
  pickFiles,
  tile,
} from "./support/suite.js";
import { readSafetensors } from "./support/tensors.js";

async function open(page, name) {
  await tile(page, name).click();
  const dialog = page.getByRole("dialog");
  await dialog.locator("figure:last-child canvas").waitFor();
  return dialog;
}

async function hoverPatch(dialog, [row, rows], [column, columns]) {
  const { width, height } = await dialog.locator(".patches").boundingBox();
  const position = { x: ((column + 0.5) * width) / columns, y: ((row + 0.5) * height) / rows };
  await dialog.locator(".patches").hover({ position });
  const status = dialog.getByRole("status").filter({ hasText: `row ${row}, column ${column}` });
  return status.innerText();
}

pageTest(
  "the detail view has the original, the exact input, its padding and the patch under the pointer",
  async ({ page, folder }) => {
    // Whole patches within the budget, so the input is the file's own pixels.
    await pickFiles(page, folder, { "exact.png": png(96, 64) });
    const dialog = await open(page, "exact.png");
    await eventually(() => dialog.locator("img").evaluate((image) => image.naturalWidth), 96);
    const shown = await dialog
      .locator("canvas")
      .evaluate((canvas) => [...canvas.getContext("2d").getImageData(0, 0, 96, 64).data]);
    assert.deepEqual(
      Buffer.from(shown),
      pixels(96, 64, (x, y) => [...gradient(x, y), 255]),
    );
    assert.deepEqual(await facts(dialog), {
      Orientation: "None applied",
      Profile: "None applied",
      Alpha: "Opaque",
      Source: "96 × 64, PNG",
      Resized: "96 × 64, Lanczos",
      Crop: "None",
      Tokens: "4 × 6 = 24",
      Padding: "1,000 of 1,024 (97.7%)",
    });
    assert.equal(await hoverPatch(dialog, [2, 4], [3, 6]), "Patch 15 · row 2, column 3 · x 48–63, y 32–47");
  },
);

pageTest(
  "a patch's index is its row in the tensor, in Qwen2-VL's merged order too",
  async ({ page, folder }) => {
    const colour = (x, y) => Array(3).fill(Math.floor(y / 14) === 3 && Math.floor(x / 14) === 2 ? 255 : 0);
    await choose(page, "Recipe", "qwen2-vl");
    await pickFiles(page, folder, { "spot.png": png(84, 56, { colour }) });
    await eventually(() => captions(page), ["4 × 6 24 tokens"]);
    await button(page, "Select all").click();
    const { tensors } = readSafetensors(await downloaded(page, "Download the selection as safetensors"));
    const { shape, bytes } = tensors.pixel_values;
    const white = new Float32Array(Uint8Array.from(bytes).buffer).findIndex((value) => value > 0) / shape[1];
    assert.match(
      await hoverPatch(await open(page, "spot.png"), [3, 4], [2, 6]),
      new RegExp(`^Patch ${white} `),
    );
  },
);

pageTest("the detail view names the orientation, profile and alpha that were applied", async ({ page }) => {
  const cases = {
    "lighthouse-turned.jpg": ["Orientation", "Turned 90° clockwise (EXIF 6)"],
    "aurora-p3.jpg": ["Profile", "Converted to sRGB"],
    "flower-alpha.png": ["Alpha", "Blended onto black"],
  };
  await page.setInputFiles(
    "input[multiple]",
    Object.keys(cases).map((name) => join(SAMPLES, name)),
  );
  await settled(page, 3);
  for (const [name, [term, value]] of Object.entries(cases)) {
    assert.equal((await facts(await open(page, name)))[term], value);
    await button(page, "Close").click();
  }
});

pageTest("what is cropped away is shaded on the original, as that is stored", async ({ page, folder }) => {
  await choose(page, "Recipe", "clip");
  await pickFiles(page, folder, { "turned.png": png(448, 224, { orientation: 6 }) });
  await eventually(() => captions(page), ["7 × 7 49 tokens"]);
  const dialog = await open(page, "turned.png");
  await dialog.getByText("The shaded 50% is cropped away.").waitFor();
  assert.equal((await facts(dialog)).Crop, "224 × 224 at 0, 112");
  const kept = await dialog.locator("figure:first-child .outline").evaluate((path) => {
    const { x, y, width, height } = path.getBBox();
    return [x, y, width, height];
  });
  assert.deepEqual(kept, [0.25, 0, 0.5, 1]);
});

pageTest(
  "a TIFF has an original too, and a bad file's detail view gives its cause",
  async ({ page, folder }) => {
    await pickFiles(page, folder, { "a.tiff": tiff(64, 48), "b.png": "" });
    const dialog = await open(page, "a.tiff");
    assert.equal(await dialog.locator("figure:first-child canvas").getAttribute("width"), "64");
    await button(page, "Next picture").click();
    assert.match(await dialog.locator(".cause").innerText(), /empty/);
  },
);
