// The manual, as the tarball holds it: its JavaScript examples run, and its links lead somewhere.

import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { tar } from "./suite/datasets-files.js";
import { bmp } from "./suite/pictures.js";
import { freshProject, root, run } from "./support/project.js";
import { hubModel } from "./support/routes.js";
import { serve } from "./support/server.js";

const project = await freshProject([]);
const installed = join(project, "node_modules/patchfeed");
const pages = readdirSync(installed, { recursive: true })
  .filter((name) => name.endsWith(".md"))
  .map((name) => [name, readFileSync(join(installed, name), "utf8")]);
const released = join(root, "tests/released/manual");
const programs = readdirSync(released)
  .map((name) => [`released/${name}`, readFileSync(join(released, name), "utf8")])
  .concat(pages);

const CONFIGS = { preprocessor_config: { size: 224 }, config: { model_type: "vit", patch_size: 16 } };

/** The names that examples leave to the reader. */
const GIVEN = `
  import assert from "node:assert/strict";
  import * as patchfeed from "patchfeed";
  const train = (batch) => assert.ok(Object.keys(batch).length > 0);
  const [paths, labels, files] = [["cat.jpg", "dog.png"], [0, 1], ["rows.txt", "rows.txt"]];
  Object.assign(globalThis, patchfeed, { train, paths, labels, files, save: JSON.parse, resume: undefined });
  globalThis.pool = await patchfeed.createPool({ workers: 1 });
`;

function write(name, text) {
  mkdirSync(dirname(join(project, name)), { recursive: true });
  writeFileSync(join(project, name), text);
}

// The files and models that examples name.
cpSync(join(root, "samples"), join(project, "samples"), { recursive: true });
cpSync(join(root, "samples/dunes.jpg"), join(project, "cat.jpg"));
cpSync(join(root, "samples/icon.png"), join(project, "dog.png"));
write("rows.txt", "one\ntwo\nthree");
for (const number of [0, 1, 2, 3]) {
  write(`shards/train-000${number}.tar`, tar({ "0.bmp": bmp(32, 32), "0.cls": "1" }));
}
write("given.js", GIVEN);
const routes = {
  "/hub/api/datasets/OWNER/NAME/tree/main": (_request, response) =>
    response.end(JSON.stringify([{ type: "file", path: "0.tar" }])),
  "/hub/datasets/OWNER/NAME/resolve/main/0.tar": (_request, response) =>
    response.end(readFileSync(join(project, "shards/train-0000.tar"))),
};
for (const [, text] of programs) {
  for (const [, name] of text.matchAll(/"hf:\/\/([\w.-]+\/[\w.-]+)"/g))
    Object.assign(routes, hubModel(name, "main", CONFIGS));
  for (const [, folder] of text.matchAll(/"(models\/[\w.-]+)"/g)) {
    for (const [name, config] of Object.entries(CONFIGS))
      write(`${folder}/${name}.json`, JSON.stringify(config));
  }
}
const hub = await serve({ folders: {}, routes });
after(() => hub.close());
process.env.HF_ENDPOINT = `${hub.url}/hub`;

for (const [page, text] of programs) {
  for (const { 1: code, index } of text.matchAll(/^```js\n(.*?)^```/gms)) {
    // One that starts with a file's name is a module for the next.
    const module = /^\/\/ ([\w-]+\.js)\n/.exec(code)?.[1];
    if (module) write(module, code);
    else {
      test(`the example at ${page}:${text.slice(0, index).split("\n").length} runs`, async () => {
        write("example.js", code);
        write("main.js", 'await import("./given.js"); await import("./example.js");');
        const { stdout, stderr } = await run(process.execPath, ["main.js"], project);
        assert.equal(stderr, "");
        assert.doesNotMatch(stdout, /undefined|not_found/);
      });
    }
  }
}

const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split("#");
  const target = join(installed, path ? join(dirname(page), path) : page);
  if (!existsSync(target)) return false;
  return (
    !anchor ||
    [...readFileSync(target, "utf8").matchAll(/^#+ (.*)/gm)].some(([, title]) => anchorOf(title) === anchor)
  );
}

test("every link in the tarball's pages leads to a file and a heading in it", () => {
  const links = pages.flatMap(([page, text]) =>
    [...text.matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(([, link]) => [page, link]),
  );
  assert.ok(links.length > 20);
  assert.deepEqual(
    links.filter(([page, link]) => !leadsSomewhere(page, link)),
    [],
  );
});
