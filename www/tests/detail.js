// The detail view.

import assert from "node:assert/strict";
import { join } from "node:path";
import { gradient, pixels, png, tiff } from "./support/pictures.js";
import { SAMPLES } from "./support/site.js";
import { INPUT, ORIGINAL, pageTest, SAVE, SECOND } from "./support/suite.js";
import { readSafetensors } from "./support/tensors.js";
import { eventually } from "./support/user.js";

const recipe = (rules) => ({ "recipe.json": JSON.stringify({ version: 1, base: "vit", ...rules }) });

/** Points at the shares `x` and `y` of the input's sides. */
async function pointAt(page, x, y) {
  const box = await (await page.$(".patches")).boundingBox();
  await page.mouse.move(box.x + x * box.width, box.y + y * box.height);
}

pageTest("it has the original, the exact input, its mask and the patch under the pointer", async (given) => {
  const { user, page, pick } = given;
  // Whole patches within the budget, so the input is the file's own pixels.
  await pick({ "exact.png": png(96, 64) });
  await user.open(0);
  await eventually(() => page.$eval("dialog img", (image) => image.naturalWidth), 96);
  assert.deepEqual(await user.drawnIn(`${INPUT} .frame canvas`), [
    ...pixels(96, 64, (x, y) => [...gradient(x, y), 255]),
  ]);
  await user.seesFacts("dialog", {
    Resized: "96 × 64, Lanczos",
    Crop: "None",
    Tokens: "4 × 6 = 24",
    Padding: "1,000 of 1,024 (97.7%)",
    patches: "uint8 [1024, 768]",
  });
  await user.sees(".mask", ["valid 24 of 1,024 on"]);
  await pointAt(page, 3.5 / 6, 2.5 / 4);
  await user.sees("dialog [role=status]", ["Patch 15 · row 2, column 3 · x 48–63, y 32–47"]);
});

pageTest("patches lie where the model cuts them, and are numbered as in its tensor", async (given) => {
  const { user, page, pick } = given;
  const colour = (x, y) => Array(3).fill(Math.floor(y / 14) === 3 && Math.floor(x / 14) === 2 ? 255 : 0);
  await user.choose("Model", "qwen2-vl");
  await pick({ "spot.png": png(84, 56, { colour }) });
  await user.click("Select all");
  const { shape, bytes } = readSafetensors(await user.download(SAVE)).tensors.pixel_values;
  const white = new Float32Array(Uint8Array.from(bytes).buffer).findIndex((value) => value > 0) / shape[1];
  await user.open(0);
  await pointAt(page, 2.5 / 6, 3.5 / 4);
  await user.sees("dialog [role=status] strong", [`Patch ${white}`]);
  await user.click("Close");

  await user.choose("Model", "vit");
  await user.drawn();
  await user.type("Patch size", "100");
  await user.seesCaptions(["2 × 2 4 tokens"]);
  await user.click("Patch grid");
  await user.open(0);
  for (const scope of [".tile", "dialog"]) {
    const lines = await page.$eval(`${scope} .lines`, (path) => [
      path.parentNode.getAttribute("viewBox"),
      path.getAttribute("d"),
    ]);
    assert.deepEqual(lines, ["0 0 224 224", "M0 100H200M0 200H200M100 0V200M200 0V200"]);
  }
  await pointAt(page, 105 / 224, 95 / 224);
  await user.sees("dialog [role=status]", /^Patch 1 · row 0, column 1/);
});

pageTest("it names the orientation, profile and alpha that were applied", async ({ user }) => {
  const cases = {
    "aurora-p3.jpg": { Profile: "Converted to sRGB" },
    "flower-alpha.png": { Alpha: "Blended onto black" },
    "lighthouse-turned.jpg": { Orientation: "Turned 90° clockwise (EXIF 6)" },
  };
  await user.pick(Object.keys(cases).map((name) => join(SAMPLES, name)));
  await user.open(0);
  for (const facts of Object.values(cases)) {
    await user.seesFacts(INPUT, facts);
    await user.click("Next picture");
  }
});

pageTest("crops are marked on the stored picture, and a random one and a mirror are named", async (given) => {
  const { user, pick, write } = given;
  await user.choose("Model", "clip");
  await pick({ "turned.png": png(448, 224, { orientation: 6 }) });
  await user.open(0);
  await user.sees(`${ORIGINAL} > p`, ["The shaded 50% is cropped away."]);
  await user.seesFacts(INPUT, { Crop: "224 × 224 at 0, 112" });
  assert.deepEqual(await user.boxOf(`${ORIGINAL} .outline`), [112, 0, 224, 224]);
  await user.click("Close");

  await user.pick(
    write(recipe({ exif: false, random_crop: { scale: [0.25, 0.25], ratio: [2, 2] }, flip: 1 })),
    "config",
  );
  await user.sees(".badges", ["mirrored"]);
  await user.open(0);
  const [x, y, ...size] = await user.boxOf(`${ORIGINAL} .outline`);
  assert.deepEqual(size, [224, 112]);
  await user.seesFacts(INPUT, {
    "Crop of the source": `224 × 112 at ${x}, ${y}`,
    Crop: undefined,
    Mirrored: "Left to right",
  });
});

pageTest(
  "a TIFF's original has the file's own pixels, and a bad file gives its cause",
  async ({ user, pick }) => {
    const colour = (x, y) => (x < 5 ? [0, 0, 0, 0] : [...gradient(x, y), 255]);
    await pick({ "a.tiff": tiff(50, 37, colour), "b.png": "" });
    await user.open(0);
    await eventually(() => user.drawnIn(`${ORIGINAL} canvas`), [...pixels(50, 37, colour)]);
    await user.click("Next picture");
    await user.sees("dialog .cause", /empty/);
  },
);

pageTest(
  "tiles, thumbnail, zeros and masks are drawn from the tensors, for two models at once",
  async (given) => {
    const { user, page, pick, write } = given;
    const tiled = {
      image_processor_type: "GotOcr2ImageProcessor",
      size: { height: 32, width: 32 },
      crop_to_patches: true,
    };
    const padded = {
      image_processor_type: "DetrImageProcessor",
      do_resize: false,
      pad_size: { height: 64, width: 96 },
    };
    await pick({ "wide.png": png(64, 32) });
    await user.pick(write({ "padded.json": JSON.stringify(padded) }), "config");
    await user.sees("select[aria-label=Model] option", /padded.json/);
    await user.drawn();
    await user.pick(write({ "tiled.json": JSON.stringify(tiled) }), "config");
    await user.click("take 16");
    await user.seesCaptions(["3 tiles 12 tokens"]);
    await user.open(0);
    await user.sees(`${INPUT} .tiles button`, ["Tile 0", "Tile 1", "Thumbnail"]);
    await user.click("Tile 1");
    await eventually(
      () => user.drawnIn(`${INPUT} .frame canvas`),
      [...pixels(32, 32, (x, y) => [...gradient(32 + x, y), 255])],
    );

    await user.choose("Second model", "file:padded.json");
    await user.sees(`${SECOND} .mask`, ["pixel_mask 2,048 of 6,144 on"]);
    await user.seesFacts(SECOND, { Zeros: "32 right, 32 bottom" });
    assert.deepEqual(
      await page.$eval(`${SECOND} .frame canvas`, ({ width, height }) => [width, height]),
      [96, 64],
    );
    await user.choose("Second model", "clip");
    await user.sees("dialog .chip", ["12 tokens", "49 tokens"]);
    assert.deepEqual(await user.boxOf(`${ORIGINAL} .second`), [16, 0, 32, 32]);
    await user.click("Close");

    await user.click("Batches");
    await eventually(() => page.$$eval(".batch canvas", (all) => all.length), 3);
  },
);
