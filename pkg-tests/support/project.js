// Fresh projects with the packed tarball installed.

import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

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
