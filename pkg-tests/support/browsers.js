// Starts the browsers that are installed. The variables CHROMIUM, FIREFOX and WEBKIT name other programs.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import puppeteer from "puppeteer-core";
import { launchWebKit } from "./webkit.js";

const PROGRAMS = {
  chromium: ["chromium", "chromium-browser", "google-chrome"],
  firefox: ["firefox", "firefox-esr"],
  webkit: ["WebKitWebDriver"],
};

/** WebKitGTK is Linux's alone. */
export const BROWSERS = Object.keys(PROGRAMS).filter(
  (name) => name !== "webkit" || process.platform === "linux",
);

function find(name) {
  const onPath = PROGRAMS[name].flatMap((program) =>
    process.env.PATH.split(delimiter).map((folder) => join(folder, program)),
  );
  const found = process.env[name.toUpperCase()] ?? onPath.find(existsSync);
  if (!found) throw new Error(`${name} is not installed; run scripts/setup browsers`);
  return found;
}

export function launch(name) {
  if (name === "webkit") return launchWebKit(find(name));
  const common = { executablePath: find(name), timeout: 180_000, protocolTimeout: 1_800_000 };
  if (name === "firefox") return puppeteer.launch({ ...common, browser: "firefox" });
  const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  return puppeteer.launch({ ...common, args: ["--disable-gpu", "--disable-component-update", ...asRoot] });
}

export async function open(browser, url) {
  const page = await browser.newPage();
  await page.goto(url, { timeout: 180_000 });
  return page;
}
