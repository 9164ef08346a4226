import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { png, writeFiles } from "./support/pictures.js";
import { drop, listen, SAMPLES, settled } from "./support/site.js";
import { button, captions, eventually, MIXED, names, pageTest, pickFiles, tile } from "./support/suite.js";

const TREE = {
  "set/b.PNG": png(32, 32),
  "set/Z.png": png(32, 32),
  "set/a/deep/c.png": png(32, 32),
  "set/labels.txt": "no picture",
  "set/.hidden.png": png(32, 32),
  "set/.cache/d.png": png(32, 32),
};
const TREE_KEYS = ["set/Z.png", "set/a/deep/c.png", "set/b.PNG"];
const keys = (page) => page.locator(".tile .key").evaluateAll((all) => all.map(({ title }) => title));

async function addUrls(page, lines) {
  await button(page, "URLs").click();
  await page.getByRole("textbox").fill(lines.join("\n"));
  await button(page, "Add").click();
}

/** Another origin. It answers /N.png at once unless `hold` keeps the answer for later. */
async function pictureHost({ t, pasted }, hold = () => false) {
  const host = await listen((request, response) => {
    const found = request.url.endsWith(".png");
    const answer = () =>
      response
        .writeHead(found ? 200 : 404, { "access-control-allow-origin": "*" })
        .end(found ? png(64, 32) : "");
    if (!hold(request.url, answer)) answer();
  });
  t.after(host.close);
  pasted.push(host.origin);
  return host.origin;
}

pageTest(
  "an empty page explains itself and offers the samples, which make way for other files",
  async ({ page, folder }) => {
    await page.getByRole("heading", { name: "See a dataset as the model will see it" }).waitFor();
    assert.equal(await page.evaluate(() => crossOriginIsolated), false);
    await button(page, "Try the sample pictures").click();
    const samples = readdirSync(SAMPLES)
      .filter((name) => /\.(jpg|png|webp)$/.test(name))
      .sort();
    await settled(page, samples.length);
    assert.deepEqual(await names(page), samples);
    assert.equal(await page.locator(".cause").count(), 0);

    await pickFiles(page, folder, { "mine.png": png(32, 32) });
    assert.deepEqual(await names(page), ["mine.png"]);
    await button(page, "Clear").click();
    await button(page, "Try the sample pictures").waitFor();
  },
);

pageTest(
  "each picked file is a tile with its name, grid and tokens, or with its cause",
  async ({ page, folder }) => {
    await pickFiles(page, folder, MIXED);
    assert.deepEqual(await names(page), Object.keys(MIXED));
    assert.deepEqual(await captions(page), [
      "2 × 4 8 tokens",
      "27 × 36 972 tokens",
      "Failed",
      "20 × 10 200 tokens",
      "Failed",
    ]);
    assert.match(await tile(page, "c-cut.png").locator(".cause").innerText(), /^decode\s+\w+ \w+/);
    assert.match(await page.locator(".progress").innerText(), /2 failed.*[\d.]+ files\/s/s);
  },
);

pageTest("a picked folder gives its visible pictures, in byte order", async ({ page, folder }) => {
  writeFiles(folder, TREE);
  await page.setInputFiles("input[webkitdirectory]", join(folder, "set"));
  await settled(page, 3);
  assert.deepEqual(await keys(page), TREE_KEYS);
});

pageTest("a dropped folder gives the same, and a second drop adds to it", async ({ page, folder }) => {
  writeFiles(folder, TREE);
  await drop(page, [join(folder, "set")]);
  await settled(page, 3);
  await drop(page, writeFiles(folder, { "no-extension": png(32, 32) }));
  await settled(page, 4);
  assert.deepEqual(await keys(page), [...TREE_KEYS, "no-extension"]);
  assert.deepEqual(await captions(page), Array(4).fill("2 × 2 4 tokens"));
});

pageTest("a folder without pictures says so", async ({ page, folder }) => {
  writeFiles(folder, { "texts/a.txt": "a" });
  await drop(page, [join(folder, "texts")]);
  assert.match(await page.getByRole("alert").innerText(), /Found no JPEG/);
});

pageTest(
  "pasted URLs load, a missing one is a tile with its cause, and other text is refused",
  async (fixtures) => {
    const { page } = fixtures;
    const origin = await pictureHost(fixtures);
    await addUrls(page, [` ${origin}/1.png `, "", "holiday.png", `${origin}/gone`]);
    await settled(page, 2);
    assert.deepEqual(await captions(page), ["2 × 4 8 tokens", "Failed"]);
    assert.match(await tile(page, "gone").innerText(), /read.*404/s);
    assert.match(await page.getByRole("alert").innerText(), /Not an http or https URL: holiday.png/);

    await page.evaluate((text) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }, `${origin}/2.png\r\n${origin}/3.png`);
    await settled(page, 4);
  },
);

pageTest("the grid fills in as results arrive, and a run can be cancelled and resumed", async (fixtures) => {
  const { page } = fixtures;
  let held = [];
  const origin = await pictureHost(fixtures, (path, answer) => path !== "/0.png" && held?.push(answer));
  await addUrls(
    page,
    [0, 1, 2].map((number) => `${origin}/${number}.png`),
  );
  await eventually(() => captions(page), ["2 × 4 8 tokens", "Loading…", "Loading…"]);
  await page.getByText("1 of 3").waitFor();

  await button(page, "Cancel").click();
  for (const answer of held) answer();
  held = undefined;
  await eventually(() => captions(page), ["2 × 4 8 tokens", "Not loaded", "Not loaded"]);

  await button(page, "Resume").click();
  await settled(page, 3);
  assert.deepEqual(await captions(page), Array(3).fill("2 × 4 8 tokens"));
});
