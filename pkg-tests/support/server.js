// A static file server on localhost, for the tests and benchmarks.

import { createReadStream, statSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join, normalize } from "node:path";

const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".json": "application/json",
  ".wasm": "application/wasm",
};

export const ISOLATION = {
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-embedder-policy": "require-corp",
};

const SHARING = { "access-control-allow-origin": "*", "cross-origin-resource-policy": "cross-origin" };

/**
 * Serves `folders`, which maps URL prefixes to folders, and `routes`, which maps paths, or `/FOLDER/*`, to handlers.
 * `isolated` adds the headers that the shared backend needs, and `cors` those that a CDN sends.
 */
export async function serve({ folders, routes = {}, isolated = false, cors = false }) {
  const requests = [];
  const server = createServer((request, response) => {
    const path = decodeURIComponent(new URL(request.url, "http://localhost").pathname);
    requests.push(path);
    if (isolated) for (const [name, value] of Object.entries(ISOLATION)) response.setHeader(name, value);
    if (cors) for (const [name, value] of Object.entries(SHARING)) response.setHeader(name, value);
    if (Object.hasOwn(routes, path)) return routes[path](request, response);
    const wild = path.replace(/^(\/[^/]*\/).*/s, "$1*");
    if (Object.hasOwn(routes, wild)) return routes[wild](request, response);
    const [prefix, folder] = Object.entries(folders).find(([prefix]) => path.startsWith(prefix)) ?? [];
    const file = folder && join(folder, normalize(`/${path.slice(prefix.length)}`));
    const entry = file && statSync(file, { throwIfNoEntry: false });
    if (!entry?.isFile()) return response.writeHead(404).end("not found");
    const type = TYPES[extname(file)] ?? "application/octet-stream";
    response.writeHead(200, { "content-type": type, "content-length": entry.size });
    createReadStream(file).pipe(response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** A route for an empty page on which `import("patchfeed")` finds the package under `prefix`. */
export const blankPage = (prefix) => (_request, response) => {
  const map = JSON.stringify({ imports: { patchfeed: `${prefix}dist/browser.js` } });
  response.writeHead(200, { "content-type": "text/html" });
  response.end(`<!doctype html><link rel="icon" href="data:,"><script type="importmap">${map}</script>`);
};
