// The server that the suite's tests talk to. It is two origins: 127.0.0.1 and localhost.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root, tarball } from "./project.js";
import { blankPage, serve } from "./server.js";

const picture = readFileSync(join(root, "samples", "dunes.jpg"));
const json = (value) => (_request, response) => response.end(JSON.stringify(value));
const status = (code, headers) => (_request, response) => response.writeHead(code, headers).end();
const photo = (_request, response) => response.end(picture);
const either = (test, yes, no) => (request, response) => (test(request) ? yes : no)(request, response);

const PREPROCESSOR = { size: 32, image_mean: [0, 0, 0], image_std: [1, 1, 1] };
const vit = (patch_size) => ({ model_type: "vit", patch_size });

/** It lets pages send it any header, and then refuses those who sent a secret. */
const stranger = (route) => (request, response) => {
  response.setHeader("access-control-allow-origin", "*");
  response.setHeader("access-control-allow-headers", "authorization, x-api-key");
  const { authorization, "x-api-key": key } = request.headers;
  (authorization || key ? status(418) : route)(request, response);
};

function moved(request, response) {
  status(302, { location: decodeURIComponent(request.url.split("?")[1]) })(request, response);
}

/** Each query gets a 429, a 503 and half a body before the picture. */
function flaky() {
  const half = (_request, response) => {
    response.writeHead(200, { "content-length": picture.length });
    response.write(picture.subarray(0, 999), () => response.destroy());
  };
  const [turns, seen] = [[status(429, { "retry-after": "0" }), status(503), half], new Map()];
  return (request, response) => {
    const turn = seen.get(request.url) ?? 0;
    seen.set(request.url, turn + 1);
    (turns[turn] ?? photo)(request, response);
  };
}

/** `/away/RUN/ROW/NAME` is served as that row of the scenario table's outages says. */
function away() {
  const { outages } = JSON.parse(readFileSync(join(root, "tests", "scenarios.json"), "utf8"));
  const seen = new Map();
  return (request, response) => {
    const [, folder, row, manner, times = Infinity, extension] =
      /^(.*\/(\d+)\/)\w+(?:-(\w+?)(?:x(\d+))?)?\.(\w+)$/.exec(request.url);
    seen.set(request.url, (seen.get(request.url) ?? 0) + 1);
    if (!manner || seen.get(request.url) > Number(times)) {
      const { keys, urls } = outages[row];
      const start = urls ? `http://${request.headers.host}${folder}` : "";
      response.end(
        extension === "csv" ? `image\n${keys.map((key) => `${start}${key}.jpg\n`).join("")}` : picture,
      );
    } else if (manner === "cut") {
      response.writeHead(200, { "content-length": 8 }).write("half", () => response.destroy());
    } else if (manner !== "silent") {
      response.writeHead(
        Number(manner),
        manner === "429" ? { ratelimit: '"resolvers";r=0;t=0' } : { "retry-after": "0" },
      );
      response.end(manner === "400" ? "<Error><Code>RequestTimeout</Code></Error>" : "");
    }
  };
}

/**
 * `/links/RUN` is a hub whose every file is the body that was last put at that address. A link holds for the
 * `Range` that it was resolved with, if any, and for `uses` requests. `/links/RUN/resolves` lists those ranges.
 */
function links() {
  const runs = new Map();
  return async (request, response) => {
    const [, name, rest] = /^\/links\/([^/]+)\/?(.*)/.exec(request.url);
    const [run, { range = "" }] = [runs.get(name), request.headers];
    if (request.method === "PUT") {
      runs.set(name, { file: Buffer.concat(await request.toArray()), uses: Number(rest), resolves: [] });
      return response.end();
    }
    if (rest === "resolves") return json(run.resolves)(request, response);
    if (!rest.startsWith("cdn/")) {
      run.used = 0;
      run.resolves.push(range);
      return status(302, { location: `/links/${name}/cdn/${range}` })(request, response);
    }
    if (request.method === "HEAD") return response.end();
    if (++run.used > run.uses || !["", range].includes(rest.slice(4))) return status(403)(request, response);
    const [first, last] = range.match(/\d+/g).map(Number);
    response.writeHead(206, { "content-range": `bytes ${first}-${last}/${run.file.length}` });
    response.end(run.file.subarray(first, last + 1));
  };
}

const sha1 = (text) => createHash("sha1").update(text).digest("hex");

/** The routes of one revision of a model on a hub at /hub. */
export function hubModel(name, revision, files, guard = (route) => route) {
  const names = ["config", "preprocessor_config", "processor_config", "open_clip_config"];
  const route = (file) => (request, response) => {
    response.setHeader("x-repo-commit", sha1(name + revision));
    if (!files[file]) return status(404, { "x-error-code": "EntryNotFound" })(request, response);
    response.setHeader("etag", `"${sha1(JSON.stringify(files[file]))}"`);
    json(files[file])(request, response);
  };
  return Object.fromEntries(
    names.map((file) => [`/hub/${name}/resolve/${revision}/${file}.json`, guard(route(file))]),
  );
}

export function serveSuite(project, isolated) {
  const model = (patchSize) => ({ preprocessor_config: PREPROCESSOR, config: vit(patchSize) });
  const gated = (route) =>
    either(
      ({ headers }) => headers.authorization === "Bearer token",
      route,
      status(401, { "x-error-code": "GatedRepo" }),
    );
  const routes = {
    "/": blankPage("/node_modules/patchfeed/"),
    "/photo.jpg": photo,
    "/never": () => {},
    "/login.jpg": (_request, response) => response.end("<!DOCTYPE html><html><body>Sign in</body></html>"),
    "/private.jpg": either(({ headers }) => headers.authorization === "Bearer key", photo, status(401)),
    "/keyed.jpg": either(({ headers }) => headers["x-api-key"] === "secret", photo, status(401)),
    "/moved": moved,
    "/loop.jpg": status(302, { location: "/loop.jpg" }),
    "/moved.json": moved,
    "/stranger.jpg": stranger(photo),
    "/stranger.json": stranger(json({ version: 1, base: "jtp3", patch_size: 4 })),
    "/flaky.jpg": flaky(),
    "/away/*": away(),
    "/links/*": links(),
    "/endless": (_request, response) => {
      const timer = setInterval(() => response.write(Buffer.alloc(50_000)), 5);
      response.on("close", () => clearInterval(timer));
    },
    "/model/preprocessor_config.json": json(PREPROCESSOR),
    "/model/config.json": json(vit(8)),
    "/processor-model/processor_config.json": json({ image_processor: PREPROCESSOR }),
    "/video-model/preprocessor_config.json": json(PREPROCESSOR),
    "/video-model/video_preprocessor_config.json": json({ video_processor_type: "Qwen3VLVideoProcessor" }),
    "/processor-model/config.json": json(vit(4)),
    "/locked-model/preprocessor_config.json": json({ image_processor_type: "ViTImageProcessor" }),
    "/locked-model/config.json": status(400),
    ...hubModel("owner/open", "main", model(8), stranger),
    ...hubModel("owner/open", "v2", model(4), stranger),
    ...hubModel("owner/gated", "main", model(8), gated),
  };
  const folders = {
    "/samples/": join(root, "samples"),
    "/tests/": join(root, "tests"),
    "/checksums/": join(tarball, "../checksums"),
    "/": project,
  };
  return serve({ folders, routes, isolated });
}
