// Other origins: a server of a folder, with the manners of real hosts, and a hub in front of it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { listen } from "./site.js";

export const CORS = {
  "access-control-allow-origin": "*",
  "access-control-allow-headers": "*",
  "access-control-expose-headers": "*",
};

/**
 * The first part of a path is the manner: `plain` has ranges, `whole` ignores them, `moved` redirects, and `flaky`
 * fails a file's first three requests. `/stats` counts the requests and the bytes sent.
 */
function ownServer(folder) {
  const [stats, turns] = [{ requests: 0, bytes: 0 }, new Map()];
  return listen(({ url, method, headers }, response) => {
    const reply = (status, own = {}, body = "") =>
      response.writeHead(status, { ...CORS, ...own, "content-length": body.length }).end(body);
    if (method === "OPTIONS") return reply(200);
    if (url === "/stats") return reply(200, {}, JSON.stringify(stats));
    const [, manner, name] = /^\/(\w*)\/?([^?]*)/.exec(url);
    const [path, turn] = [join(folder, decodeURIComponent(name)), (turns.get(url) ?? 0) + 1];
    turns.set(url, turn);
    stats.requests++;
    if (!existsSync(path)) return reply(404);
    if (manner === "moved") return reply(302, { location: `/plain/${name}` });
    if (manner === "flaky" && turn <= 3) return reply(turn === 1 ? 429 : 503, { "retry-after": "0" });
    const { size } = statSync(path);
    const range = manner !== "whole" && headers.range?.match(/\d+/g).map(Number);
    const [start, end] = range || [0, size - 1];
    const sent = {
      "content-length": end + 1 - start,
      ...(range && { "content-range": `bytes ${start}-${end}/${size}` }),
    };
    if (method === "GET") stats.bytes += end + 1 - start;
    createReadStream(path, { start, end }).pipe(response.writeHead(range ? 206 : 200, { ...CORS, ...sent }));
  });
}

async function givenServer(script, folder) {
  const child = spawn("python3", [script, folder], { stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(child, "exit").then(() => Promise.reject(new Error(`${script} printed no address`)));
  const [origin] = await Promise.race([once(createInterface(child.stdout), "line"), ended]);
  return { origin, close: () => child.kill() };
}

const statsOf =
  ({ origin }) =>
  async () => ({ requests: 0, bytes: 0, ...(await (await fetch(`${origin}/stats`)).json()) });

/** PATCHFEED_SERVE may name a Python script with the same manners, which takes the folder and prints its address. */
export async function serveFolder(folder) {
  const script = process.env.PATCHFEED_SERVE;
  const server = await (script ? givenServer(script, folder) : ownServer(folder));
  return { ...server, stats: statsOf(server) };
}

/** A repository is the subfolder OWNER/NAME. Its files come by a redirect to `files`, as from a CDN. */
export function serveHub(folder, files) {
  return listen(({ url, method }, response) => {
    const reply = (status, headers = {}, body = "") =>
      response.writeHead(status, { ...CORS, ...headers }).end(body);
    const [, repository, verb, path] =
      /^(?:\/api)?(?:\/datasets)?\/([^/]+\/[^/]+)\/(\w+)\/main\/?([^?]*)/.exec(url);
    const place = join(folder, repository, decodeURIComponent(path));
    if (method === "OPTIONS") return reply(200);
    if (!existsSync(join(folder, repository))) return reply(401, { "x-error-code": "RepoNotFound" });
    if (!existsSync(place)) return reply(404, { "x-error-code": "EntryNotFound" });
    if (verb === "resolve") return reply(302, { location: `${files.origin}/plain/${repository}/${path}` });
    const names = readdirSync(place, { recursive: true }).filter((name) =>
      statSync(join(place, name)).isFile(),
    );
    const entries = names
      .sort()
      .map((name) => ({ type: "file", path: join(decodeURIComponent(path), name) }));
    reply(200, {}, JSON.stringify(entries));
  });
}

/** A hub of the subfolders `owner/NAME`. PATCHFEED_HUB may name a Python script that serves the folder `owner`. */
export async function serveOwner(folder) {
  const script = process.env.PATCHFEED_HUB;
  const files = await (script ? givenServer(script, join(folder, "owner")) : ownServer(folder));
  const hub = script ? files : await serveHub(folder, files);
  return {
    origin: hub.origin,
    cdn: files.origin,
    stats: statsOf(files),
    close: () => [hub, files].map((it) => it.close()),
  };
}
