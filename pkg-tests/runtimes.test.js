// The suite in Bun and Deno, and the package under `require()`.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { freshProject, root, run } from "./support/project.js";
import { serveSuite } from "./support/routes.js";

const project = await freshProject(["suite"]);
const SHARES = 5;
const RUNTIMES = {
  bun: ["run"],
  deno: ["run", "--allow-read", "--allow-write", "--allow-net", "--allow-env"],
};
Object.assign(process.env, { DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" });

for (const [host, words] of Object.entries(RUNTIMES)) {
  test(host, async (t) => {
    const server = await serveSuite(project, false);
    t.after(() => server.close());
    const runShare = (share) =>
      run(
        host,
        [...words, "suite/main.js", host, server.url, String(share), String(SHARES)],
        project,
        900_000,
      );
    // Side by side, since Deno idles for a second at the start of each pool.
    const stdout = (await Promise.all([...Array(SHARES).keys()].map(runShare)))
      .map((ran) => ran.stdout)
      .join("");
    const results = [...stdout.matchAll(/^result (.*)/gm)].map(([, json]) => JSON.parse(json));
    assert.ok(results.length > 50, stdout);
    for (const { name, error } of results) await t.test(`${host}: ${name}`, () => assert.ifError(error));
  });
}

test("a CommonJS program can require it", async () => {
  writeFileSync(
    join(project, "main.cjs"),
    `require("patchfeed").createPool().then((pool) => pool.load([process.argv[2]]))
      .then(([{ info }]) => console.log(info.format));`,
  );
  const { stdout } = await run(process.execPath, ["main.cjs", join(root, "samples/icon.png")], project);
  assert.equal(stdout.trim(), "png");
});
