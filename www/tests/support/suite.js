// Runs each test in Chromium and in Firefox, on a fresh page.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { launch } from "../../../pkg-tests/support/browsers.js";
import { serveFolder, serveHub, serveOwner } from "./hosts.js";
import { png, writeFiles } from "./pictures.js";
import { listen, serveSite } from "./site.js";
import { User } from "./user.js";

const BROWSERS = ["chromium", "firefox"];

const tests = [];

/** `only` names the one browser that runs it. */
export function pageTest(name, body, options = {}) {
  tests.push({ name, body, ...options });
}

/** Every test also checks that the page threw nothing, and sent nothing but reads to the test's own servers. */
async function runOne(t, { body, viewport = { width: 1400, height: 900 } }, name, browser, site) {
  const [folder, page] = [mkdtempSync(join(tmpdir(), "patchfeed-www-")), await browser.newPage()];
  const [requests, thrown, servers] = [[], [], []];
  t.after(async () => {
    await page.close();
    for (const server of servers) server.close();
    rmSync(folder, { recursive: true });
  });
  page.on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
  page.on("pageerror", (error) => thrown.push(error));
  await page.setViewport(viewport);
  await page.goto(site.url);
  const keep = async (starting) => servers[servers.push(await starting) - 1];
  const user = new User(page, name);
  const write = (files) => writeFiles(folder, files);
  await body({
    user,
    page,
    folder,
    write,
    /** Writes these files, picks them, and waits for their pictures. */
    pick: (files) => user.pick(write(files)).then(() => user.measured(Object.keys(files).length)),
    /** Loads the page anew, as a link with these settings does. */
    async visit(settings) {
      await page.goto("about:blank");
      await page.goto(`${site.url}#${new URLSearchParams(settings)}`);
    },
    serve: () => keep(serveFolder(folder)),
    serveHub: (files) => keep(serveHub(folder, files)),
    serveOwner: () => keep(serveOwner(folder)),
    listen: (handler) => keep(listen(handler)),
  });
  const allowed = [
    site.url,
    "blob:",
    "data:",
    "about:",
    ...servers.flatMap(({ origin, cdn = origin }) => [`${origin}/`, `${cdn}/`]),
  ];
  const isAllowed = (line) =>
    allowed.some((start) => line.replace(/^(GET|HEAD|OPTIONS) /, "").startsWith(start));
  assert.deepEqual(
    requests.filter((line) => !isAllowed(line)),
    [],
  );
  assert.deepEqual(thrown, []);
}

function runIn(name) {
  let [browser, site] = [];
  before(async () => {
    [browser, site] = await Promise.all([launch(name), serveSite()]);
  });
  after(async () => {
    site?.close();
    await browser?.close();
  });
  for (const one of tests.filter(({ only = name }) => only === name)) {
    test(`${one.name} (${name})`, (t) => runOne(t, one, name, browser, site));
  }
}

/** The browsers run side by side, since each spends much of its time waiting. */
export function runAll() {
  describe("the page", { concurrency: true }, () => {
    for (const name of BROWSERS) describe(name, { concurrency: 1 }, () => runIn(name));
  });
}

/** Three pictures whose JTP-3 grids are 2 × 4, 27 × 36 and 20 × 10, and two files that fail. */
export const MIXED = {
  "a-small.png": png(64, 32),
  "b-large.png": png(640, 480),
  "c-cut.png": png(200, 200).subarray(0, 300),
  "d-tall.png": png(160, 320),
  "e-notes.jpg": "not a picture",
};

export const FILTER = "Filter by name or field";
export const [ORIGINAL, INPUT, SECOND] = ["Original", "Model input", "Second model's input"].map(
  (name) => `[aria-label="${name}"]`,
);
export const SAVE = "Download the selection as safetensors";
export const range = (length) => [...Array(length).keys()];
