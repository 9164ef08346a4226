// Opens a large dataset on the built site in Chromium, scrolls through it while it loads, and reports the time to
// the first picture, the main thread's long tasks, the gaps between frames and the tab's memory. It reads /proc.
//
//   npm run www:bench -- [FOLDER] [--kind parquet|remote|folder] [--rows N] [--recipe NAME] [--scale N]
//
// The folder's pictures are repeated to N rows or files. Without a folder, each row has a small picture of its own.

import {
  copyFileSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { launch } from "../../pkg-tests/support/browsers.js";
import { serveFolder } from "../tests/support/hosts.js";
import { parquet, png, writeFiles } from "../tests/support/pictures.js";
import { SAMPLES, serveSite } from "../tests/support/site.js";
import { User } from "../tests/support/user.js";

const GROUP_ROWS = 100;
/** How many screens of a remote dataset are looked at, evenly spread. */
const REMOTE_SCREENS = 200;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    kind: { type: "string", default: "parquet" },
    rows: { type: "string" },
    recipe: { type: "string", default: "jtp3" },
    scale: { type: "string", default: "1" },
  },
});
const rows = Number(options.rows ?? (options.kind === "folder" ? 10_000 : 100_000));

function picturesIn(source) {
  const names = readdirSync(source).filter((name) => /\.(jpe?g|png|webp)$/i.test(name));
  if (!names.length) throw new Error(`${source} has no JPEG, PNG or WebP files`);
  return names;
}

function makeFolder(scratch, source = SAMPLES) {
  const [names, folder] = [picturesIn(source), join(scratch, "dataset")];
  for (const name of names) copyFileSync(join(source, name), join(scratch, name));
  mkdirSync(folder);
  for (let n = 0; n < rows; n++) {
    const name = names[n % names.length];
    linkSync(join(scratch, name), join(folder, `${String(n).padStart(6, "0")}-${name}`));
  }
  return folder;
}

function makeParquet(scratch, source) {
  const given = source && picturesIn(source).map((name) => readFileSync(join(source, name)));
  const own = (n) =>
    png(32, 32, {
      colour: (x, y) => [n + x * y, (n >> 8) + 8 * y, 64 * (n >> 16) + x].map((level) => level % 256),
    });
  const all = Array.from({ length: rows }, (_, n) => ({
    image: given ? given[n % given.length] : own(n),
    label: `class ${n % 100}`,
  }));
  const groups = Array.from({ length: Math.ceil(rows / GROUP_ROWS) }, (_, at) =>
    all.slice(at * GROUP_ROWS, (at + 1) * GROUP_ROWS),
  );
  return writeFiles(scratch, { "rows.parquet": parquet(groups) })[0];
}

/** Resident memory of the largest renderer, which is the tab with its workers. */
async function tabMegabytes(session) {
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const resident = ({ id }) => readFileSync(`/proc/${id}/status`, "utf8").match(/VmRSS:\s+(\d+)/)[1] * 1024;
  return Math.round(Math.max(...processInfo.filter(({ type }) => type === "renderer").map(resident)) / 1e6);
}

async function collectGarbage(page) {
  const threads = [await page.createCDPSession(), ...page.workers().map(({ client }) => client)];
  for (const thread of threads) await thread.send("HeapProfiler.collectGarbage");
}

/** Runs in the page. */
function instrument() {
  const marks = { tasks: [], frames: [] };
  globalThis.marks = marks;
  for (const type of ["drop", "submit"]) {
    addEventListener(type, () => Object.assign(marks, { given: performance.now() }), { capture: true });
  }
  new PerformanceObserver(
    (list) => marks.shown && marks.tasks.push(...list.getEntries().map(({ duration }) => duration)),
  ).observe({ type: "longtask" });
  const look = (now) => {
    if (marks.shown) marks.frames.push(now);
    else if (document.querySelector(".frame:not(.stale) canvas")) marks.shown = now;
    requestAnimationFrame(look);
  };
  requestAnimationFrame(look);
}

const scratch = mkdtempSync(join(tmpdir(), "patchfeed-www-"));
const [site, files, browser] = await Promise.all([serveSite(), serveFolder(scratch), launch("chromium")]);
try {
  const path = (options.kind === "folder" ? makeFolder : makeParquet)(scratch, positionals[0]);
  const [session, page] = await Promise.all([browser.target().createCDPSession(), browser.newPage()]);
  const [user, isRemote] = [new User(page, "chromium"), options.kind === "remote"];
  await page.setViewport({ width: 1440, height: 900, deviceScaleFactor: Number(options.scale) });
  await page.goto(`${site.url}#model=${encodeURIComponent(options.recipe)}`);
  await user.value("Resampler");
  // As long as a quick user takes to find a folder.
  await sleep(1000);
  await page.evaluate(instrument);
  if (isRemote) await user.addAddresses(`${files.origin}/plain/rows.parquet`);
  else await user.drop([path]);
  await user.drawn();
  const firstScreen = await files.stats();

  const memory = Array(5).fill(0);
  const height = () => page.$eval(".grid", (grid) => grid.scrollHeight);
  await page.mouse.move(800, 500);
  // A screen at a time, with a pause for its pictures. It keeps pace with the measuring, to end at the bottom.
  for (let [screen, done] = [0, 0]; done < 1; screen++) {
    await page.$eval(".grid", (grid, top) => grid.scrollTo(0, top), done * (await height()));
    await page.mouse.wheel({ deltaY: 800 });
    await sleep(400);
    const fifth = Math.floor(5 * done);
    memory[fifth] = Math.max(memory[fifth], await tabMegabytes(session));
    done = isRemote ? screen / REMOTE_SCREENS : await page.$eval("progress", (bar) => bar.position);
  }
  const seconds = (await page.evaluate(() => performance.now() - marks.given)) / 1000;
  // Then from top to bottom as fast as a dragged scroll bar.
  await page.$eval(".grid", (grid) => grid.scrollTo(0, 0));
  const deltaY = (await height()) / 100;
  for (let step = 0; step < 100; step++) await page.mouse.wheel({ deltaY });
  await user.drawn();

  const { given, shown, tasks, frames } = await page.evaluate(() => marks);
  const gaps = frames
    .slice(1)
    .map((now, at) => Math.round(now - frames[at]))
    .sort((a, b) => a - b);
  console.log({
    kind: options.kind,
    rows,
    ...(options.kind !== "folder" && { fileMegabytes: Math.round(statSync(path).size / 1e6) }),
    ...(isRemote && { firstScreenKilobytes: Math.round(firstScreen.bytes / 1e3) }),
    failed: await user.texts(".progress .bad"),
    firstPictureMs: Math.round(shown - given),
    // Chromium reports only tasks over 50 ms.
    tasksOver50Ms: tasks.length,
    longestTaskMs: tasks.length ? Math.max(...tasks) : "under 50",
    frameGapMs: { median: gaps[gaps.length >> 1], p99: gaps[Math.floor(0.99 * gaps.length)] },
    peakMegabytesByFifth: memory,
    megabytesAfterFastScroll: await tabMegabytes(session),
    megabytesAfterCollection: await collectGarbage(page).then(() => tabMegabytes(session)),
    ...(!isRemote && { picturesPerSecond: Math.round(rows / seconds) }),
  });
} finally {
  site.close();
  files.close();
  await browser.close();
  rmSync(scratch, { recursive: true });
}
