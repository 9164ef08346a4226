// Node and the browsers against the native command, on the sample pictures, two bad files and the rare formats.

import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { freshProject, root, run } from "./support/project.js";

const project = await freshProject([]);
const folder = join(project, "pictures");
cpSync(join(root, "samples"), folder, { recursive: true });
writeFileSync(join(folder, "empty.png"), "");
writeFileSync(join(folder, "cut #1.jpg"), readFileSync(join(folder, "dunes.jpg")).subarray(0, 9000));

const command = join(process.env.CARGO_TARGET_DIR ?? "target", "debug/patchfeed");
const build = (process.env.PATCHFEED_BUILD ?? "build --package=patchfeed-cli --features=all-formats").split(
  " ",
);
if (!process.env.PATCHFEED_BIN) await run("cargo", [...build, "--quiet"], root, 3_600_000);

const rare = join(project, "rare");
const files = JSON.parse(readFileSync(join(root, "tests/formats/rare.json")));
mkdirSync(rare);
// A format is told by content.
for (const [at, [, hex]] of files.entries()) writeFileSync(join(rare, `${at}.jpg`), Buffer.from(hex, "hex"));

async function compareIn(folder, count, ...options) {
  const where = [
    "--bin",
    process.env.PATCHFEED_BIN ?? command,
    "--package",
    join(project, "node_modules/patchfeed"),
  ];
  const { stdout } = await run(
    process.execPath,
    ["benches/js/same-bytes.js", ...where, ...options, folder],
    root,
    900_000,
  );
  return stdout.split(` ${count}/${count} equal`).length - 1;
}

const compare = (...options) => compareIn(folder, 14, ...options);

test("every host and backend gives the native command's bytes and failures", async () => {
  assert.equal(await compare(), 5);
});

test("so they do for the rare formats, lossy ones too", async () => {
  assert.equal(await compareIn(rare, files.length, "--recipe", "clip"), 5);
});

test("so does Node for every other recipe, and in fast mode", async () => {
  const recipes = ["siglip2", "timm-naflex", "qwen2-vl", "vit", "clip", "dinov2"];
  assert.equal(await compare("--hosts", "node", ...recipes.flatMap((name) => ["--recipe", name])), 6);
  assert.equal(
    await compare("--hosts", "node", "--recipe", "vit", "--resampler", "torchvision", "--fast"),
    1,
  );
});
