// Serves the built site as a plain static host would, from a subfolder and with no special headers, and
// starts browsers on it.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { delimiter, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../../../", import.meta.url));
export const SAMPLES = join(ROOT, "samples");

const SUBFOLDER = "/tools/preview/";
const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/** Listens on a free port of this machine. */
export async function listen(handler) {
  const server = createServer(handler);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    origin: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

export async function serveSite() {
  const host = await listen(async (request, response) => {
    const { pathname } = new URL(request.url, "http://localhost");
    const name = pathname.slice(SUBFOLDER.length) || "index.html";
    const body =
      pathname.startsWith(SUBFOLDER) && (await readFile(join(ROOT, "www/dist", name)).catch(() => {}));
    response.writeHead(body ? 200 : 404, {
      "content-type": TYPES[extname(name)] ?? "application/octet-stream",
    });
    response.end(body || "");
  });
  return { ...host, url: host.origin + SUBFOLDER };
}

/** The program that `variable` names, or the first of `names` on PATH. */
export function findBrowser(variable, names) {
  const onPath = names.flatMap((name) =>
    process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  const found = process.env[variable] ?? onPath.find(existsSync);
  if (!found) throw new Error(`${names[0]} is not on PATH: run scripts/setup browsers, or set ${variable}`);
  return found;
}

export function launchChromium() {
  return chromium.launch({
    executablePath: findBrowser("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
}

/** Drops files or folders on the page, as the desktop does. */
export async function drop(page, files) {
  const session = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await session.send("Input.dispatchDragEvent", {
      type,
      x: 300,
      y: 300,
      data: { items: [], files, dragOperationsMask: 1 },
    });
  }
}

/** Waits until all of `files` are measured and every tile shows its picture or its cause. */
export async function settled(page, files) {
  await page.waitForFunction(
    (text) =>
      document.querySelector("[data-testid=progress]")?.textContent.match(/^[\d,]+(?= files?$)/)?.[0] ===
        text && !document.querySelector(".stale"),
    files.toLocaleString("en"),
  );
}
