// Takes docs/preview.png from the built site: node www/tests/screenshot.js

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch } from "../../pkg-tests/support/browsers.js";
import { serveFolder, serveHub } from "./support/hosts.js";
import { parquet, png, writeFiles } from "./support/pictures.js";
import { ROOT, SAMPLES, serveSite } from "./support/site.js";
import { User } from "./support/user.js";

const LABELS = {
  "aurora-p3.jpg": "night",
  "balloons.jpg": "day",
  "city.png": "night",
  "dunes.jpg": "day",
  "flower-alpha.png": "pattern",
  "julia.jpg": "pattern",
  "lighthouse-turned.jpg": "night",
  "planet.jpg": "night",
  "ridges.jpg": "day",
};
const rows = Object.entries(LABELS).map(([name, label]) => ({
  image: readFileSync(join(SAMPLES, name)),
  label,
}));
rows.splice(6, 0, rows[1], { image: png(300, 200, { colour: () => [40, 44, 60] }), label: "night" });
rows.push({ ...rows[0], image: rows[0].image.subarray(0, 9000) });

const folder = mkdtempSync(join(tmpdir(), "patchfeed-www-"));
writeFiles(folder, { "demo/scenes/train.parquet": parquet([rows]) });
const files = await serveFolder(folder);
const [site, hub, browser] = await Promise.all([serveSite(), serveHub(folder, files), launch("chromium")]);
try {
  const page = await browser.newPage();
  await page.setViewport({ width: 1400, height: 908 });
  await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  await page.goto(`${site.url}#source=hf://datasets/demo/scenes&hub=${hub.origin}&model=siglip2`);
  await new User(page).measured(rows.length);
  // A headless browser has no mouse, so it would show every tile's tick box, as a touch screen does.
  await page.addStyleTag({ content: ".tick { display: none }" });
  await page.screenshot({ path: join(ROOT, "docs/preview.png") });
} finally {
  for (const server of [site, hub, files]) server.close();
  await browser.close();
  rmSync(folder, { recursive: true });
}
