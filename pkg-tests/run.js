// Packs the tarball, then runs the tests that install it: `npm test [-- FILE...] [--test-name-pattern=...]`.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const options = process.argv.slice(2).filter((argument) => argument.startsWith("-"));
const named = process.argv.slice(2).filter((argument) => !argument.startsWith("-"));
const all = readdirSync(here).flatMap((name) => (name.endsWith(".test.js") ? join(here, name) : []));

const folder = mkdtempSync(join(tmpdir(), "patchfeed-"));
try {
  execFileSync("npm", ["pack", "--loglevel=error", "--pack-destination", folder], {
    cwd: join(here, ".."),
    stdio: "inherit",
  });
  const env = { ...process.env, PATCHFEED_TARBALL: join(folder, readdirSync(folder)[0]) };
  const runner = ["--test", "--test-concurrency=1", "--test-reporter=spec", ...options];
  const { status } = spawnSync(process.execPath, [...runner, ...(named.length > 0 ? named : all)], {
    env,
    stdio: "inherit",
  });
  process.exitCode = status ?? 1;
} finally {
  rmSync(folder, { recursive: true, force: true });
}
