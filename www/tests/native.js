// The page's snippets are run, and what they give is compared with what the page shows and downloads.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { png, writeFiles } from "./support/pictures.js";
import { drop, ROOT, SAMPLES, settled } from "./support/site.js";
import { button, captions, choose, downloaded, eventually, field, names, pageTest } from "./support/suite.js";
import { native, readSafetensors } from "./support/tensors.js";

function run(cwd, program, args) {
  const env = { ...process.env, PATH: dirname(native().command) + delimiter + process.env.PATH };
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: "utf8" });
  assert.equal(status, 0, stderr);
  return stdout;
}

const snippet = (page, name) => page.getByRole("region", { name }).locator("pre").textContent();
const exported = (folder, name) => readSafetensors(readFileSync(join(folder, "out", name)));

for (const [recipe, caption] of Object.entries({
  jtp3: "3 × 3 9 tokens",
  siglip2: "16 × 16 256 tokens",
  "qwen2-vl": "4 × 4 16 tokens",
})) {
  pageTest(
    `the ${recipe} download has the tensors and metadata of the command's export`,
    async ({ page, folder }) => {
      const files = ["flower-alpha.png", "icon.png", "lighthouse-turned.jpg"].map((name) => [
        `set/${name}`,
        readFileSync(join(SAMPLES, name)),
      ]);
      writeFiles(folder, Object.fromEntries(files));
      await choose(page, "Recipe", recipe);
      await drop(page, [join(folder, "set")]);
      await eventually(async () => (await captions(page))[1], caption);
      await button(page, "Select all").click();
      const ours = readSafetensors(await downloaded(page, "Download the selection as safetensors"));

      run(folder, "patchfeed", ["export", "set", "--out", "out", "--recipe", recipe]);
      const theirs = exported(folder, "00000.safetensors");
      assert.deepEqual(Object.keys(ours.tensors).sort(), Object.keys(theirs.tensors).sort());
      for (const [name, { bytes, ...layout }] of Object.entries(theirs.tensors)) {
        const { dtype, shape, bytes: ourBytes } = ours.tensors[name];
        assert.deepEqual({ dtype, shape, same: ourBytes.equals(bytes) }, { ...layout, same: true }, name);
      }
      for (const name of ["version", "keys", "recipe"]) {
        assert.deepEqual(JSON.parse(ours.metadata[name]), JSON.parse(theirs.metadata[name]), name);
      }
    },
  );
}

pageTest(
  "the command, JavaScript and Rust snippets run, and give the shuffled batches that the page shows",
  async ({ page, folder }) => {
    const set = `-it's "my" $set`;
    const files = Array.from({ length: 7 }, (_, n) => [`${set}/${n}.png`, png(40 + 8 * n, 40)]);
    const config = { "my model.json": '{"image_processor_type": "Siglip2ImageProcessor"}' };
    writeFiles(folder, {
      ...Object.fromEntries(files),
      ...config,
      [`${set}/.hidden.png`]: "",
      [`${set}/a.txt`]: "",
    });
    await drop(page, [join(folder, set), join(folder, "my model.json")]);
    await settled(page, 7);
    await eventually(() => field(page, "Token budget").inputValue(), "256");
    await field(page, "Patch size").fill("8");
    await choose(page, "Resampler", "pillow12");
    await field(page, "Token budget").fill("20");

    await button(page, "Batches").click();
    await field(page, "Seed").fill("7");
    await page.getByLabel("Drop last").check();
    await field(page, "Batch size").fill("3");
    await page.getByText("[3, 20, 192]").waitFor();
    const shown = await names(page);
    await button(page, "Next batch").click();
    await page.getByText("Epoch 0, batch 2 of 2").waitFor();
    shown.push(...(await names(page)));
    assert.notDeepEqual(shown, shown.toSorted());

    await button(page, "Code").click();
    await page.getByRole("region", { name: "Command line" }).getByRole("button").click();
    await button(page, "Copied").waitFor();
    run(folder, "sh", ["-c", await page.evaluate(() => navigator.clipboard.readText())]);
    const batches = readdirSync(join(folder, "out"))
      .filter((name) => name.endsWith(".safetensors"))
      .sort()
      .map((name) => exported(folder, name));
    assert.deepEqual(
      batches
        .map(({ metadata }) => metadata.keys)
        .join()
        .match(/\d\.png/g),
      shown,
    );
    assert.deepEqual(batches[0].tensors.pixel_values.shape, [3, 20, 192]);
    assert.equal(JSON.parse(batches[0].metadata.recipe).resampler, "pillow12");

    writeFiles(folder, {
      "main.mjs": await snippet(page, "JavaScript"),
      "main.rs": await snippet(page, "Rust"),
    });
    mkdirSync(join(folder, "node_modules"));
    symlinkSync(ROOT, join(folder, "node_modules/patchfeed"));
    const { library } = native();
    const crates = ["--extern", `patchfeed=${library}`, "-L", dirname(library)];
    run(ROOT, "rustc", [
      "--edition=2024",
      "-Dwarnings",
      ...crates,
      "--out-dir",
      folder,
      join(folder, "main.rs"),
    ]);
    for (const output of [run(folder, process.execPath, ["main.mjs"]), run(folder, "./main", [])]) {
      assert.deepEqual(output.match(/\d\.png/g), shown);
      assert.match(output, /pixel_values \[ ?3, 20, 192 ?\]/);
    }
  },
  { permissions: ["clipboard-read", "clipboard-write"] },
);
