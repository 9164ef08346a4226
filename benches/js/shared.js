// What the scripts in this folder have in common: their command line, and getting files into a browser.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));

/** Options whose default is a number must be whole numbers. */
export function commandLine(usage, options) {
  try {
    const counts = Object.keys(options).filter((name) => typeof options[name] === "number");
    const asText = counts.map((name) => [name, { type: "string", default: String(options[name]) }]);
    const { values, positionals } = parseArgs({
      options: { ...options, ...Object.fromEntries(asText) },
      allowPositionals: true,
    });
    if (positionals.length !== 1) throw new Error("give one folder");
    for (const name of counts) {
      if (!/^[1-9]\d*$/.test(values[name])) throw new Error(`--${name} must be at least 1`);
      values[name] = Number(values[name]);
    }
    return { values, folder: positionals[0] };
  } catch (error) {
    console.error(`${error.message}\nusage: node benches/js/${usage}`);
    process.exit(2);
  }
}

export function picturesIn(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) =>
    /\.(jpe?g|png|webp|gif|bmp|tiff?)$/i.test(name),
  );
  if (names.length === 0) throw new Error(`no pictures in ${folder}`);
  return names.sort().map((name) => join(folder, name));
}

export const rounded = (value, digits = 2) => Number(value.toFixed(digits));

export function print(result, json) {
  if (json) console.log(JSON.stringify(result));
  else for (const [name, value] of Object.entries(result)) console.log(`${name.padEnd(30)}${value}`);
}

/**
 * Opens a page that has the package, and calls `use(evaluate, browser)`.
 * `evaluate(action, options)` runs `action(blobs, options)` there, with one Blob for each path.
 */
export async function withFilesInBrowser({ host, backend, root = CHECKOUT, paths }, use) {
  // Not at the top, so that the Node benchmark does not load a browser driver.
  const { launch, open } = await import("../../pkg-tests/support/browsers.js");
  const { blankPage, serve } = await import("../../pkg-tests/support/server.js");
  const files = paths.map((path, at) => [
    `/files/${at}`,
    (_request, response) => response.end(readFileSync(path)),
  ]);
  const routes = { "/": blankPage("/"), ...Object.fromEntries(files) };
  const server = await serve({
    folders: { "/dist/": join(root, "dist") },
    routes,
    isolated: backend === "shared",
  });
  let browser;
  try {
    browser = await launch(host);
    const page = await open(browser, server.url);
    const blobs = await page.evaluateHandle(async (count) => {
      const blobs = [];
      while (blobs.length < count) blobs.push(await (await fetch(`/files/${blobs.length}`)).blob());
      return blobs;
    }, paths.length);
    return await use((action, options) => page.evaluate(action, blobs, options), browser);
  } finally {
    await browser?.close();
    server.close();
  }
}
