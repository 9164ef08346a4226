// Packs the tarball, then runs the tests that install it: `npm test [-- FILE...] [--test-name-pattern=...]`.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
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
  const pictures = join(folder, "checksums");
  const [tarball] = readdirSync(folder);
  mkdirSync(pictures);
  const features = (process.env.PATCHFEED_FEATURES ?? "--package=patchfeed").split(" ");
  execFileSync("cargo", ["test", "--quiet", ...features, "--test=checksums", "--", "--ignored"], {
    env: { ...process.env, PICTURES: pictures },
    stdio: "inherit",
  });
  // The tests have a hub of their own, and must not see the user's token or cache.
  const others = Object.entries(process.env).filter(
    ([name]) => !/^(HF|HUGGING_?FACE|TRANSFORMERS)_/.test(name),
  );
  const env = {
    ...Object.fromEntries(others),
    HF_HOME: join(folder, "hub"),
    PATCHFEED_TARBALL: join(folder, tarball),
  };
  // The browsers take as long as all the rest, and most of that is waiting.
  const runner = ["--test", "--test-concurrency=2", "--test-reporter=spec", ...options];
  const { status } = spawnSync(process.execPath, [...runner, ...(named.length > 0 ? named : all)], {
    env,
    stdio: "inherit",
  });
  process.exitCode = status ?? 1;
} finally {
  rmSync(folder, { recursive: true, force: true });
}
