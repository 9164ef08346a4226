// The grid, its keys, and the page on small screens.

import assert from "node:assert/strict";
import { numbered, parquet, png } from "./support/pictures.js";
import { MIXED, pageTest, range } from "./support/suite.js";
import { eventually } from "./support/user.js";

pageTest(
  "only the tiles in view exist, in a grid that is taller than any element can be",
  async (given) => {
    const { user, page, write } = given;
    // Each row names one of a few pictures.
    const rows = range(400).map((group) =>
      range(200).map((row) => ({ file: `${row % 7}.png`, id: 200 * group + row })),
    );
    const pictures = range(7).map((n) => [`${n}.png`, numbered(n)]);
    write({ "rows.parquet": parquet(rows), ...Object.fromEntries(pictures) });
    await given.visit({ source: `${(await given.serve()).origin}/plain/rows.parquet` });
    await user.sees("[data-testid=progress]", /of 80,000$/);
    await page.focus(".grid");
    await user.press("End");
    await eventually(async () => (await user.texts(".tile .fields")).at(-1), "id 79999");
    await user.drawn();
    const tiles = await page.$$eval(".tile", (all) =>
      all.map((tile) => ({
        row: Number(tile.ariaPosInSet) - 1,
        red: tile.querySelector("canvas").getContext("2d").getImageData(8, 8, 1, 1).data[0],
        bottom: tile.getBoundingClientRect().bottom,
      })),
    );
    assert.ok(tiles.length < 20, `${tiles.length} tiles exist`);
    assert.deepEqual(
      tiles.map(({ red }) => red),
      tiles.map(({ row }) => (row % 200) % 7),
    );
    assert.ok(Math.abs(tiles.at(-1).bottom - 690) < 40, `the last tile ends at ${tiles.at(-1).bottom}`);

    for (const leave of [() => user.click("Code"), () => user.choose("Show", "flat")]) {
      await leave();
      await user.seesKeys([]);
      await user.back();
      await eventually(async () => (await user.texts(".tile .fields")).at(-1), "id 79999");
    }
  },
  { viewport: { width: 300, height: 700 } },
);

pageTest("the grid is filtered and sorted by name, outcome and measure", async ({ user, pick }) => {
  await pick(MIXED);
  const seesInitials = (order) =>
    eventually(async () => (await user.keys()).map((key) => key[0]).join(""), order);
  for (const [sort, order] of Object.entries({ tokens: "adbce", aspect: "dbace", padding: "bdace" })) {
    await user.choose("Sort", sort);
    await seesInitials(order);
  }
  await user.click("Ascending");
  await seesInitials("adbce");
  await user.choose("Show", "failed");
  await seesInitials("ce");
  await user.type("Filter by name or field", "NOTES");
  await seesInitials("e");
  await user.type("Filter by name or field", "nowhere");
  await user.sees(".nothing", ["No picture passes these filters."]);
  await user.click("Show all");
  await seesInitials("adbce");
});

pageTest(
  "the keys go on working after a click, and the focus comes back from the detail view",
  async (given) => {
    const { user, page, pick } = given;
    await pick(MIXED);
    const focus = () => page.evaluate(() => document.activeElement.getAttribute("aria-activedescendant"));
    await page.focus(".grid");
    await user.click("Patch grid");
    await user.press("ArrowRight", " ");
    await user.sees("[aria-selected=true] .key", ["b-large.png"]);
    await user.press("Enter");
    await user.sees("dialog h2", ["b-large.png"]);
    await user.click("Patch grid");
    for (const name of ["c-cut.png", "d-tall.png"]) {
      await user.press("ArrowRight");
      await user.sees("dialog h2", [name]);
    }
    await user.sees("dialog .chip", ["200 tokens"]);
    await page.focus(".patches");
    await user.sees("dialog [role=status] strong", ["Patch 0"]);
    await user.press("ArrowDown");
    await user.sees("dialog [role=status]", /^Patch 10 · row 1, column 0/);
    await user.press("Escape");
    await eventually(focus, "tile-3");

    await user.open(0);
    await page.mouse.click(3, 3);
    await eventually(focus, "tile-0");
  },
);

/** Runs in the page: the causes that are cut off, and the labels that print over the one before. */
function unreadable() {
  const labels = [...document.querySelectorAll(".histogram .label")];
  const overlaps = (label, at) => {
    const [a, b] = [label, labels[at - 1]].map((one) => one?.getBoundingClientRect());
    return b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  };
  const causes = [...document.querySelectorAll(".cause, .cause span")];
  const isCut = ({ scrollHeight, clientHeight }) => clientHeight && scrollHeight > clientHeight + 1;
  return [...labels.filter(overlaps), ...causes.filter(isCut)].map(({ textContent }) => textContent);
}

pageTest("a dense patch grid leaves most of the picture uncovered", async ({ user, page, pick }) => {
  await pick({ "a.png": png(640, 480) });
  await user.type("Patch size", "4");
  await user.type("Token budget", "16384");
  await user.sees(".tile .caption > .muted", /^1\d\d × 1\d\d/);
  await user.drawn();
  await user.click("Patch grid");
  const columns = Number((await user.texts(".tile .caption > .muted"))[0].match(/× (\d+)/)[1]);
  const covered = await page.$eval(
    ".lines",
    (path) =>
      Number.parseFloat(getComputedStyle(path).strokeWidth) / path.parentNode.getBoundingClientRect().width,
  );
  assert.ok(covered > 0 && covered * columns < 0.15, `the lines cover ${covered * columns} of each row`);
});

pageTest(
  "every view fits a phone, and one held sideways has room for pictures",
  async ({ user, page, pick }) => {
    const wide = range(12).map((n) => [`w${n}.png`, numbered(n, { width: 8000 + 640 * n })]);
    await pick({ ...MIXED, ...Object.fromEntries(wide), [`${"long".repeat(50)}.png`]: "" });
    const sticksOut = () =>
      page.$$eval("body :not(:is(svg, pre, .toolbar, .key) *)", (all) =>
        all
          .filter(
            (element) =>
              element.checkVisibility() && element.getBoundingClientRect().right > innerWidth + 0.5,
          )
          .map((element) => element.outerHTML.slice(0, 80)),
      );
    for (const [view, mark] of Object.entries({
      Summary: "td",
      Checks: ".risk",
      Batches: ".batch",
      Code: "pre",
      Pictures: ".tile",
    })) {
      await user.click(view);
      await user.sees(mark, /./);
      assert.deepEqual(await sticksOut(), [], view);
      assert.deepEqual(await page.evaluate(unreadable), [], view);
    }
    await user.click("Set up");
    await user.choose("Model", "clip");
    await user.click("Set up");
    await user.open(0);
    assert.deepEqual(await sticksOut(), []);

    await page.setViewport({ width: 844, height: 390 });
    const sizeOf = (selector) =>
      page.$eval(selector, ({ offsetWidth, offsetHeight }) => [offsetWidth, offsetHeight]);
    await eventually(async () => (await sizeOf("[aria-label='Model input'] .well"))[1] > 260, true);
    await user.click("Close");
    await eventually(
      async () => (await sizeOf(".grid")).map((side, at) => side > [830, 290][at]),
      [true, true],
    );
  },
  { viewport: { width: 340, height: 700 } },
);

pageTest(
  "the colours follow the system until the switch is used",
  async ({ user, page }) => {
    const isDark = () =>
      page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
    for (const value of ["dark", "light"]) {
      await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
      await eventually(isDark, value === "dark");
    }
    await user.click("Switch between light and dark");
    assert.equal(await isDark(), true);
  },
  { only: "chromium" },
);
