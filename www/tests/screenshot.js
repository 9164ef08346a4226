// Takes docs/preview.png from the built site: node www/tests/screenshot.js

import { join } from "node:path";
import { launchChromium, ROOT, serveSite } from "./support/site.js";

const [site, browser] = await Promise.all([serveSite(), launchChromium()]);
try {
  const page = await browser.newPage({ viewport: { width: 1400, height: 848 }, colorScheme: "dark" });
  await page.goto(site.url);
  await page.getByRole("button", { name: "Try the sample pictures" }).click();
  await page.waitForFunction(
    () => document.querySelector("progress")?.position === 1 && !document.querySelector(".stale"),
  );
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(ROOT, "docs/preview.png") });
} finally {
  site.close();
  await browser.close();
}
