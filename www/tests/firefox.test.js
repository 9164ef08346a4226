import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { findBrowser, SAMPLES, serveSite } from "./support/site.js";

test("Firefox shows pictures, a detail view, the summary and a batch", async (t) => {
  const site = await serveSite();
  t.after(site.close);
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: findBrowser("FIREFOX", ["firefox", "firefox-esr"]),
    defaultViewport: { width: 1400, height: 900 },
    timeout: 120_000,
  });
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  const thrown = [];
  page.on("pageerror", (error) => thrown.push(error));
  const click = (selector) => page.locator(selector).click();
  const shows = (text) => page.waitForFunction((text) => document.body.textContent.includes(text), {}, text);

  await page.goto(site.url);
  const picker = await page.waitForSelector("input[multiple]");
  await picker.uploadFile(join(SAMPLES, "icon.png"), join(SAMPLES, "lighthouse-turned.jpg"));
  await shows("2 files");
  await page.waitForFunction(() => document.querySelectorAll(".frame:not(.stale) canvas").length === 2);
  assert.equal(await page.$eval(".caption .muted", (caption) => caption.textContent), "3 × 3 9 tokens");
  const colours = await page.$eval("#tile-1 canvas", (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
  });
  assert.ok(colours > 100, `the tile has ${colours} colours`);

  await click("#tile-1");
  await shows("Turned 90° clockwise");
  await click("[aria-label=Close]");
  await click(".tabs button:nth-child(2)");
  await page.waitForSelector(".histogram .bar");
  await click(".tabs button:nth-child(3)");
  await shows("[2, 1024, 768]");
  assert.deepEqual(thrown, []);
});
