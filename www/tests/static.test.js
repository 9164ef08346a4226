// The built page in every engine, WebKit too, which has a simpler driver. PREVIEW_FOLDER names another build.

import { readdirSync } from "node:fs";
import { test } from "node:test";
import { BROWSERS, launch, open } from "../../pkg-tests/support/browsers.js";
import { SAMPLES, serveSite } from "./support/site.js";
import { eventually } from "./support/user.js";

const count = readdirSync(SAMPLES).filter((name) => /\.(jpg|png|webp)$/.test(name)).length;

function trySamples() {
  const button = [...document.querySelectorAll("button")].find((one) =>
    /sample pictures/.test(one.textContent),
  );
  button?.click();
  return Boolean(button);
}

function shown() {
  const canvas = document.querySelector("#tile-0 canvas");
  const copy = new OffscreenCanvas(8, 8).getContext("2d");
  if (canvas?.width) copy.drawImage(canvas, 0, 0, 8, 8);
  return {
    progress: document.querySelector("[data-testid=progress]")?.textContent,
    failures: document.querySelectorAll(".cause").length,
    isDrawn: new Set(copy.getImageData(0, 0, 8, 8).data).size > 8,
  };
}

for (const name of BROWSERS) {
  test(`the page shows the sample pictures (${name})`, async (t) => {
    const site = await serveSite(process.env.PREVIEW_FOLDER);
    t.after(() => site.close());
    const browser = await launch(name);
    t.after(() => browser.close());
    const page = await open(browser, site.url);
    await eventually(() => page.evaluate(trySamples), true);
    await eventually(() => page.evaluate(shown), {
      progress: `${count} pictures`,
      failures: 0,
      isDrawn: true,
    });
  });
}
