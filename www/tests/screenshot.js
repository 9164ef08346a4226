// Takes docs/preview.png from the built site: node www/tests/screenshot.js

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch } from "../../pkg-tests/support/browsers.js";
import { serveOwner } from "./support/hosts.js";
import { parquet, png, writeFiles } from "./support/pictures.js";
import { ROOT, SAMPLES, serveSite } from "./support/site.js";
import { User } from "./support/user.js";

const CARD = `---
dataset_info:
  features:
  - {name: label, dtype: {class_label: {names: [day, night, pattern]}}}
---`;
const LABELS = {
  "aurora-p3.jpg": 1,
  "balloons.jpg": 0,
  "city.png": 1,
  "dunes.jpg": 0,
  "flower-alpha.png": 2,
  "julia.jpg": 2,
  "lighthouse-turned.jpg": 1,
  "planet.jpg": 1,
  "ridges.jpg": 0,
};
const rows = Object.entries(LABELS).map(([name, label]) => ({
  image: readFileSync(join(SAMPLES, name)),
  label,
}));
const test = [
  rows[1],
  { image: png(300, 200, { colour: () => [40, 44, 60] }), label: 1 },
  { ...rows[0], image: rows[0].image.subarray(0, 9000) },
];

const folder = mkdtempSync(join(tmpdir(), "patchfeed-www-"));
writeFiles(join(folder, "owner/scenes"), {
  "README.md": CARD,
  "train.parquet": parquet([rows]),
  "test.parquet": parquet([test]),
});
const [site, hub, browser] = await Promise.all([serveSite(), serveOwner(folder), launch("chromium")]);
try {
  const page = await browser.newPage();
  await page.setViewport({ width: 1400, height: 908 });
  await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  await page.goto(
    `${site.url}#source=hf://datasets/owner/scenes&hub=${hub.origin}&model=siglip2&augment=mae`,
  );
  await new User(page).measured(rows.length + test.length);
  // A headless browser has no mouse, so it would show every tile's tick box, as a touch screen does.
  await page.addStyleTag({ content: ".tick { display: none }" });
  await page.screenshot({ path: join(ROOT, "docs/preview.png") });
} finally {
  for (const server of [site, hub]) server.close();
  await browser.close();
  rmSync(folder, { recursive: true });
}
