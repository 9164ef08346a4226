// Drops a large folder on the built site in Chromium, scrolls through it while it loads, and reports the
// time to the first picture, the longest main-thread task and the tab's memory. Linux only: it reads /proc.
//
//   npm run www:bench -- [FOLDER] [--files N] [--recipe NAME] [--pick] [--scale N]
//
// The folder's pictures (default: samples/) are repeated to N files. --pick uses the folder picker.

import { copyFileSync, linkSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { drop, launchChromium, SAMPLES, serveSite, settled } from "../tests/support/site.js";

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    files: { type: "string", default: "10000" },
    recipe: { type: "string", default: "jtp3" },
    scale: { type: "string", default: "1" },
    pick: { type: "boolean" },
  },
});
const files = Number(options.files);

function makeFolder(scratch, source) {
  const names = readdirSync(source).filter((name) => /\.(jpe?g|png|webp)$/i.test(name));
  if (!names.length) throw new Error(`${source} has no JPEG, PNG or WebP files`);
  for (const name of names) copyFileSync(join(source, name), join(scratch, name));
  const folder = join(scratch, "dataset");
  mkdirSync(folder);
  for (let n = 0; n < files; n++) {
    const name = names[n % names.length];
    linkSync(join(scratch, name), join(folder, `${String(n).padStart(6, "0")}-${name}`));
  }
  return folder;
}

/** Resident memory of the largest renderer, which is the tab with its workers. */
async function tabMegabytes(session) {
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const resident = ({ id }) => readFileSync(`/proc/${id}/status`, "utf8").match(/VmRSS:\s+(\d+)/)[1] * 1024;
  return Math.round(Math.max(...processInfo.filter(({ type }) => type === "renderer").map(resident)) / 1e6);
}

/** Runs in the page. */
function instrument() {
  const marks = { tasks: [] };
  globalThis.marks = marks;
  for (const type of ["drop", "change"]) {
    addEventListener(
      type,
      () => {
        marks.given = performance.now();
      },
      { capture: true },
    );
  }
  new PerformanceObserver((list) =>
    marks.tasks.push(...list.getEntries().map(({ startTime, duration }) => ({ startTime, duration }))),
  ).observe({ type: "longtask" });
  const look = () => {
    if (!document.querySelector(".frame:not(.stale) canvas")) return requestAnimationFrame(look);
    // After this frame is painted.
    setTimeout(() => {
      marks.shown = performance.now();
    });
  };
  look();
}

const scratch = mkdtempSync(join(tmpdir(), "patchfeed-www-"));
const [site, browser] = await Promise.all([serveSite(), launchChromium()]);
try {
  const folder = makeFolder(scratch, positionals[0] ?? SAMPLES);
  const session = await browser.newBrowserCDPSession();
  const page = await browser.newPage({
    viewport: { width: 1440, height: 900 },
    deviceScaleFactor: Number(options.scale),
  });
  page.setDefaultTimeout(0);
  await page.goto(site.url);
  await page.getByRole("combobox", { name: "Recipe" }).selectOption(options.recipe);
  await page.getByRole("combobox", { name: "Resampler" }).waitFor();
  // As long as a quick user takes to find a folder.
  await page.waitForTimeout(1000);
  await page.evaluate(instrument);

  if (options.pick) await page.setInputFiles("input[webkitdirectory]", folder);
  else await drop(page, [folder]);
  await page.waitForFunction(() => marks.shown);

  const progress = () => page.evaluate(() => document.querySelector("progress").position);
  const memory = Array(5).fill(0);
  await page.mouse.move(800, 500);
  // A screen at a time, with a pause for its pictures, until all files are measured.
  for (let done = 0; done < 1; done = await progress()) {
    await page.mouse.wheel(0, 800);
    await page.waitForTimeout(400);
    const fifth = Math.floor(5 * done);
    memory[fifth] = Math.max(memory[fifth], await tabMegabytes(session));
  }
  const speed = await page.locator(".progress .muted").innerText();
  // Then from top to bottom as fast as a dragged scroll bar.
  await page.getByRole("listbox").press("Home");
  const height = await page.getByRole("listbox").evaluate((grid) => grid.scrollHeight);
  for (let step = 0; step < 100; step++) await page.mouse.wheel(0, height / 100);
  await settled(page, files);

  const { given, shown, tasks } = await page.evaluate(() => marks);
  const scrolling = tasks.filter(({ startTime }) => startTime > shown).map(({ duration }) => duration);
  console.log({
    files,
    failed: await page.locator(".progress .bad").allInnerTexts(),
    firstPictureMs: Math.round(shown - given),
    // Chromium reports only tasks over 50 ms.
    tasksOver50Ms: scrolling.length,
    longestTaskMs: scrolling.length ? Math.max(...scrolling) : "under 50",
    peakMegabytesByFifth: memory,
    megabytesAfterFastScroll: await tabMegabytes(session),
    speed,
  });
} finally {
  site.close();
  await browser.close();
  rmSync(scratch, { recursive: true });
}
