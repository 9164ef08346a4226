// Fresh projects with the packed tarball installed, and the server that the suite's tests talk to.

import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { blankPage, serve } from "./server.js";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const tarball = process.env.PATCHFEED_TARBALL;
if (!tarball) throw new Error("run these tests with `npm test`, which packs the tarball first");

export function run(program, args, cwd, timeout = 300_000) {
  // Left in place, this would make a child think that it is one of the test runner's.
  const { NODE_TEST_CONTEXT: _, ...env } = process.env;
  return promisify(execFile)(program, args, { cwd, timeout, env, maxBuffer: 2 ** 26 });
}

/** A project that holds copies of some of pkg-tests' folders. It goes away with the tarball's folder. */
export async function freshProject(folders, from = tarball, timeout = undefined) {
  const project = mkdtempSync(join(dirname(tarball), "project-"));
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
  for (const folder of folders)
    cpSync(join(root, "pkg-tests", folder), join(project, folder), { recursive: true });
  await run("npm", ["install", "--no-audit", "--no-fund", from], project, timeout);
  return project;
}

export function serveSuite(project, isolated) {
  const picture = readFileSync(join(root, "samples", "dunes.jpg"));
  const json = (value) => (_request, response) => response.end(JSON.stringify(value));
  const routes = {
    "/": blankPage("/node_modules/patchfeed/"),
    "/photo.jpg": (_request, response) => response.end(picture),
    "/never": () => {},
    "/login.jpg": (_request, response) => response.end("<!DOCTYPE html><html><body>Sign in</body></html>"),
    "/private.jpg": (request, response) =>
      request.headers.authorization === "Bearer key" ? response.end(picture) : response.writeHead(401).end(),
    "/endless": (_request, response) => {
      const timer = setInterval(() => response.write(Buffer.alloc(50_000)), 5);
      response.on("close", () => clearInterval(timer));
    },
    "/model/preprocessor_config.json": json({ size: 32, image_mean: [0, 0, 0], image_std: [1, 1, 1] }),
    "/model/config.json": json({ model_type: "vit", patch_size: 8 }),
  };
  return serve({ folders: { "/samples/": join(root, "samples"), "/": project }, routes, isolated });
}
