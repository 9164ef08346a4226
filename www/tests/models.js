// Choosing a model, and changing its settings.

import assert from "node:assert/strict";
import { join } from "node:path";
import { png } from "./support/pictures.js";
import { pageTest } from "./support/suite.js";
import { eventually } from "./support/user.js";

const PHOTO = { "photo.png": png(640, 480) };
const VIT = JSON.stringify({ image_processor_type: "ViTImageProcessor", size: 96 });
const patches = (patch_size) => JSON.stringify({ model_type: "vit", patch_size });

pageTest("the recipe, the patch size and the budget change the grid", async ({ user, page, pick }) => {
  await pick(PHOTO);
  await user.type("Patch size", "32");
  await user.seesCaptions(["15 × 20 300 tokens"]);
  await page.focus("[type=range][aria-label='Token budget']");
  await user.press("Home");
  await user.seesCaptions(["3 × 4 12 tokens"]);
  await user.click("Reset");
  await user.seesCaptions(["27 × 36 972 tokens"]);

  // The grids of the Python libraries, for 640 × 480.
  for (const [recipe, caption] of Object.entries({
    siglip2: "14 × 18 252 tokens",
    "timm-naflex": "21 × 27 567 tokens",
    vit: "14 × 14 196 tokens",
    dinov2: "16 × 16 256 tokens",
    "qwen2-vl": "34 × 46 1,564 tokens",
  })) {
    await user.choose("Model", recipe);
    await user.seesCaptions([caption]);
  }
  assert.equal(await user.value("Token budget"), "5120");
  await user.type("Token budget", "48");
  await user.seesCaptions(["6 × 8 48 tokens"]);
});

pageTest("a field shows the value in force, and says why another is refused", async ({ user, pick }) => {
  await pick(PHOTO);
  await user.type("Token budget", "20000");
  await user.sees("[role=alert]", ["Token budget takes a whole number from 1 to 16,384, so it stays 1024."]);
  assert.equal(await user.value("Token budget"), "1024");
  await user.choose("Model", "vit");
  await user.seesCaptions(["14 × 14 196 tokens"]);
  await user.type("Patch size", "250");
  await user.sees("[role=alert]", /^Not applied: .*250/);
  await eventually(() => user.value("Patch size"), "16");
  await user.type("Patch size", "32");
  await user.seesCaptions(["7 × 7 49 tokens"]);
  await user.sees("[role=alert]", []);

  await user.click("Batches");
  await user.type("Batch size", "128", "Tab");
  await user.sees("[role=alert]", ["Batch size takes a whole number from 1 to 64, so it stays 8."]);
  assert.equal(await user.value("Batch size"), "8");
});

pageTest("a model's configs are taken loose, one after the other or in its folder", async (given) => {
  const { user, folder, write, pick } = given;
  await pick(PHOTO);
  await user.drop(write({ "preprocessor_config.json": `\uFEFF${VIT}` }));
  await user.seesCaptions(["96 × 96 px tokens unknown"]);
  await user.seesFacts(".sidebar", { "Tokens per picture": "Unknown" });
  await user.drop(write({ "config.json": patches(32) }));
  await user.seesCaptions(["3 × 3 9 tokens"]);
  const timm = { architecture: "vit_small_patch14_dinov2", pretrained_cfg: { input_size: [3, 56, 56] } };
  await user.drop(write({ "timm/config.json": JSON.stringify(timm) }));
  await user.seesCaptions(["4 × 4 16 tokens"]);

  write({
    "m/preprocessor_config.json": VIT,
    "m/config.json": patches(8),
    "m/model.safetensors": "",
    "m/logo.png": "",
  });
  await user.dropFolder(join(folder, "m"));
  await user.seesCaptions(["12 × 12 144 tokens"]);

  await user.pick(write({ "cut.json": '{"patch_size":' }), "config");
  await user.sees("[role=alert]", /not applied. cut.json: .*JSON/);
  await eventually(() => user.value("Model"), "file:m");
  await user.pick(write({ "other/preprocessor_config.json": VIT.replace("96", "64") }), "config");
  await user.click("take 16");
  await user.seesCaptions(["4 × 4 16 tokens"]);
  await user.sees("[role=alert]", []);
  assert.deepEqual((await user.texts("select[aria-label=Model] option")).slice(-5), [
    "preprocessor_config.json",
    "preprocessor_config.json + config.json",
    "config.json",
    "m",
    "preprocessor_config (2).json",
  ]);
});

pageTest(
  "a model is found by its name on the hub, once",
  async ({ user, write, serve, serveHub, visit, pick }) => {
    write({ "acme/vit/preprocessor_config.json": VIT, "acme/vit/config.json": patches(32) });
    const files = await serve();
    await visit({ hub: (await serveHub(files)).origin });
    await pick(PHOTO);
    await user.type("A model's name on the hub", "acme/typo");
    await user.sees(
      "[role=alert]",
      /acme\/typo: the model was not found on the hub: check its name.* This page holds no token/,
    );
    await user.type("A model's name on the hub", "acme/vit");
    await user.seesCaptions(["3 × 3 9 tokens"]);
    await user.sees("[role=alert]", []);
    await user.type("Patch size", "16");
    await user.seesCaptions(["6 × 6 36 tokens"]);
    assert.equal((await files.stats()).requests, 2);
  },
);
