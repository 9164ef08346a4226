import assert from "node:assert/strict";
import { join } from "node:path";
import { png, writeFiles } from "./support/pictures.js";
import { drop, settled } from "./support/site.js";
import {
  button,
  captions,
  choose,
  eventually,
  facts,
  field,
  MIXED,
  names,
  pageTest,
  pickFiles,
} from "./support/suite.js";

const PHOTO = { "photo.png": png(640, 480) };

pageTest(
  "only the tiles in view exist, and each shows its own picture after a scroll",
  async ({ page, folder }) => {
    const files = Array.from({ length: 250 }, (_, n) => [
      `many/${1000 + n}.png`,
      png(16, 16, { colour: () => [n, 0, 0] }),
    ]);
    writeFiles(folder, Object.fromEntries(files));
    await drop(page, [join(folder, "many")]);
    await settled(page, 250);
    await page.getByRole("listbox").press("End");
    await eventually(async () => (await names(page)).at(-1), "1249.png");
    await settled(page, 250);
    const shown = await names(page);
    assert.ok(shown.length < 40, `${shown.length} tiles exist`);
    const reds = await page
      .locator("canvas")
      .evaluateAll((all) => all.map((canvas) => canvas.getContext("2d").getImageData(8, 8, 1, 1).data[0]));
    assert.deepEqual(
      reds.map((red) => `${1000 + red}.png`),
      shown,
    );
  },
);

pageTest("the recipe, the patch size and the budget change the grid", async ({ page, folder }) => {
  await pickFiles(page, folder, PHOTO);
  await field(page, "Patch size").fill("32");
  await eventually(() => captions(page), ["15 × 20 300 tokens"]);
  await page.getByRole("slider", { name: "Token budget" }).press("Home");
  await eventually(() => captions(page), ["3 × 4 12 tokens"]);
  await button(page, "Patch grid").click();
  assert.equal(await page.locator(".tile .lines").getAttribute("viewBox"), "0 0 4 3");
  await button(page, "Reset").click();
  await eventually(() => captions(page), ["27 × 36 972 tokens"]);

  // The grids of the Python libraries, for 640 × 480.
  for (const [recipe, caption] of Object.entries({
    siglip2: "14 × 18 252 tokens",
    "timm-naflex": "21 × 27 567 tokens",
    "qwen2-vl": "34 × 46 1,564 tokens",
    vit: "14 × 14 196 tokens",
    clip: "7 × 7 49 tokens",
    dinov2: "16 × 16 256 tokens",
  })) {
    await choose(page, "Recipe", recipe);
    await eventually(() => captions(page), [caption]);
  }
  assert.equal(await field(page, "Token budget").count(), 0);
});

pageTest(
  "a dropped preprocessor_config.json becomes the recipe, and a bad one changes nothing",
  async ({ page, folder }) => {
    await pickFiles(page, folder, PHOTO);
    const config = { image_processor_type: "Siglip2ImageProcessor", patch_size: 32, max_num_patches: 12 };
    await drop(page, writeFiles(folder, { "preprocessor_config.json": `\uFEFF${JSON.stringify(config)}` }));
    await eventually(() => captions(page), ["3 × 4 12 tokens"]);
    assert.equal(await field(page, "Patch size").inputValue(), "32");

    for (const [name, content, cause] of [
      ["cut.json", '{"patch_size":', /^cut.json: .*JSON/],
      ["text.json", '"clip"', /^text.json: .*object/],
      ["other.json", '{"image_processor_type":"UnheardImageProcessor"}', /^other.json: .*Unheard/],
    ]) {
      await page.setInputFiles("input[name=config]", writeFiles(folder, { [name]: content }));
      await page.getByRole("alert").filter({ hasText: cause }).waitFor();
      assert.deepEqual(await captions(page), ["3 × 4 12 tokens"]);
      assert.equal(await page.getByRole("combobox", { name: "Recipe" }).inputValue(), "config");
    }
  },
);

pageTest(
  "a setting that the recipe refuses is explained, and the pictures stay",
  async ({ page, folder }) => {
    await pickFiles(page, folder, PHOTO);
    await choose(page, "Recipe", "vit");
    await eventually(() => captions(page), ["14 × 14 196 tokens"]);
    await field(page, "Patch size").fill("250");
    assert.match(await page.getByRole("alert").innerText(), /Not applied: .*250/);
    assert.deepEqual(await captions(page), ["14 × 14 196 tokens"]);
  },
);

pageTest("the grid is filtered and sorted by name, outcome and measure", async ({ page, folder }) => {
  await pickFiles(page, folder, MIXED);
  const initials = async () => (await names(page)).map((name) => name[0]).join("");
  for (const [sort, order] of Object.entries({ tokens: "adbce", aspect: "dbace", padding: "bdace" })) {
    await choose(page, "Sort", sort);
    await eventually(initials, order);
  }
  await button(page, "Ascending").click();
  await eventually(initials, "adbce");
  await choose(page, "Show", "failed");
  await eventually(initials, "ce");
  await page.getByRole("searchbox").fill("NOTES");
  await eventually(initials, "e");
  await page.getByRole("searchbox").fill("nowhere");
  await page.getByText("No file passes these filters.").waitFor();
  await button(page, "Show all").click();
  await eventually(initials, "adbce");
});

pageTest(
  "the keyboard alone reaches a picture, selects it and reads its patches",
  async ({ page, folder }) => {
    await pickFiles(page, folder, MIXED);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key, { delay: 20 });
    };
    const gridHasFocus = () => page.evaluate(() => document.activeElement.role === "listbox");
    for (let tabs = 0; tabs < 40 && !(await gridHasFocus()); tabs++) await press("Tab");
    await press("ArrowRight", "Space");
    assert.match(
      await page.getByRole("listbox").getByRole("option", { selected: true }).innerText(),
      /b-large.png/,
    );
    await press("Enter");
    await page.getByRole("dialog", { name: "b-large.png" }).waitFor();
    await press("ArrowLeft");
    const dialog = page.getByRole("dialog", { name: "a-small.png" });
    await eventually(async () => (await facts(dialog)).Tokens, "2 × 4 = 8");
    await press("Tab", "Tab", "Tab", "Tab", "ArrowDown", "ArrowRight");
    await dialog.getByText("Patch 5 · row 1, column 1").waitFor();
    await press("Escape");
    await eventually(gridHasFocus, true);
  },
);

pageTest(
  "every view fits a narrow screen",
  async ({ page, folder }) => {
    await pickFiles(page, folder, { ...MIXED, [`${"long".repeat(50)}.png`]: "" });
    const sticksOut = () =>
      page.evaluate(() =>
        [...document.querySelectorAll("body :not(svg *, pre *)")]
          // A tile that waits for its picture has a frame that is not drawn.
          .filter(
            (element) => element.checkVisibility() && element.getBoundingClientRect().right > innerWidth,
          )
          .map((element) => element.outerHTML.slice(0, 80)),
      );
    for (const [view, mark] of Object.entries({
      Summary: "td",
      Batches: ".batch",
      Code: "pre",
      Pictures: ".tile",
    })) {
      await button(page, view).click();
      await page.locator(mark).first().waitFor();
      assert.deepEqual(await sticksOut(), [], view);
    }
    await button(page, "Set up").click();
    await choose(page, "Recipe", "clip");
    await button(page, "Set up").click();
    await page.locator(".tile").first().click();
    await page.getByText("Model input").waitFor();
    assert.deepEqual(await sticksOut(), []);
  },
  { viewport: { width: 340, height: 700 } },
);

pageTest(
  "the colours follow the system until the switch is used",
  async ({ page }) => {
    const isDark = () =>
      page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
    assert.equal(await isDark(), true);
    await page.emulateMedia({ colorScheme: "light" });
    assert.equal(await isDark(), false);
    await button(page, "Switch between light and dark").click();
    assert.equal(await isDark(), true);
  },
  { colorScheme: "dark" },
);
