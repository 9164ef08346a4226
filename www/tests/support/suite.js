// One Chromium for a file of tests, a fresh page for each, and the steps that they share.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { png, writeFiles } from "./pictures.js";
import { launchChromium, serveSite, settled } from "./site.js";

const DEADLINE_MS = 60_000;

let browser;
let site;
before(async () => {
  [browser, site] = await Promise.all([launchChromium(), serveSite()]);
});
after(async () => {
  site?.close();
  await browser?.close();
});

/**
 * `body` gets an open page and an empty folder. Every test also checks that the page threw nothing, and sent
 * nothing but GETs for its own files and for the origins that the test adds to `pasted`.
 */
export function pageTest(name, body, options = {}) {
  test(name, async (t) => {
    const folder = mkdtempSync(join(tmpdir(), "patchfeed-www-"));
    const context = await browser.newContext({ viewport: { width: 1400, height: 900 }, ...options });
    t.after(async () => {
      await context.close();
      rmSync(folder, { recursive: true });
    });
    context.setDefaultTimeout(DEADLINE_MS);
    const [requests, thrown, pasted] = [[], [], []];
    context.on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
    const page = await context.newPage();
    page.on("pageerror", (error) => thrown.push(error));
    await page.goto(site.url);
    await body({ page, folder, pasted, t });
    const allowed = [site.url, "blob:", "data:", ...pasted];
    assert.deepEqual(
      requests.filter((line) => !allowed.some((start) => line.startsWith(`GET ${start}`))),
      [],
    );
    assert.deepEqual(thrown, []);
  });
}

/** Reads the page again until it gives `expected`. */
export async function eventually(read, expected) {
  const deadline = Date.now() + DEADLINE_MS;
  for (;;) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(50);
    }
  }
}

/** Three pictures whose JTP-3 grids are 2 × 4, 27 × 36 and 20 × 10, and two files that fail. */
export const MIXED = {
  "a-small.png": png(64, 32),
  "b-large.png": png(640, 480),
  "c-cut.png": png(200, 200).subarray(0, 300),
  "d-tall.png": png(160, 320),
  "e-notes.jpg": "not a picture",
};

export async function pickFiles(page, folder, files) {
  const paths = writeFiles(folder, files);
  await page.setInputFiles("input[type=file][multiple]", paths);
  await settled(page, paths.length);
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const field = (page, name) => page.getByRole("spinbutton", { name });
export const choose = (page, name, value) => page.getByRole("combobox", { name }).selectOption(value);
export const tile = (page, name) => page.locator(".tile", { hasText: name });
export const names = (page) => page.locator(".tile .key").allTextContents();
export const captions = (page) => page.locator(".tile .caption .muted").allTextContents();

/** The terms and values of the lists in `scope`. */
export function facts(scope) {
  return scope
    .locator("dt")
    .evaluateAll((terms) =>
      Object.fromEntries(terms.map((term) => [term.textContent, term.nextSibling.textContent])),
    );
}

export async function downloaded(page, buttonName) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, buttonName).click()]);
  return readFileSync(await download.path());
}
