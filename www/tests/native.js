// The page beside the command: its downloads, its findings and its random crops. Its snippets are run as they stand.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { numbered, parquet, png, tar } from "./support/pictures.js";
import { ROOT, SAMPLES } from "./support/site.js";
import { pageTest, range, SAVE } from "./support/suite.js";
import { native, readSafetensors } from "./support/tensors.js";

async function run(cwd, program, ...args) {
  const env = { ...process.env, PATH: dirname(native().command) + delimiter + process.env.PATH };
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}

const exported = (folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".safetensors"))
    .sort()
    .map((name) => readSafetensors(readFileSync(join(folder, name))));

pageTest("downloads, findings and random crops are the command's", async ({ user, folder, write }) => {
  const names = ["flower-alpha.png", "icon.png", "lighthouse-turned.jpg"];
  write({
    ...Object.fromEntries(names.map((name) => [`set/${name}`, readFileSync(join(SAMPLES, name))])),
    "set/more/copy.png": readFileSync(join(SAMPLES, "icon.png")),
    "set/more/grey.png": png(40, 30, { colour: () => [90, 90, 90] }),
  });
  await user.dropFolder(join(folder, "set"));
  await user.measured(5);
  await user.click("Select all");
  const compare = async (out, ...flags) => {
    await user.measured(5);
    const ours = readSafetensors(await user.download(SAVE));
    await run(folder, "patchfeed", "export", "set", "--labels", "--out", out, ...flags);
    const [theirs] = exported(join(folder, out));
    for (const name of ["version", "keys", "fields", "recipe"]) {
      assert.deepEqual(JSON.parse(ours.metadata[name]), JSON.parse(theirs.metadata[name]), name);
    }
    // The page saves the model's inputs, and no targets.
    const { labels: _, ...inputs } = theirs.tensors;
    assert.deepEqual(Object.keys(ours.tensors).sort(), Object.keys(inputs).sort());
    for (const [name, { bytes, ...layout }] of Object.entries(inputs)) {
      const { dtype, shape, bytes: ourBytes } = ours.tensors[name];
      assert.deepEqual({ dtype, shape, same: ourBytes.equals(bytes) }, { ...layout, same: true }, name);
    }
  };
  await compare("jtp3");
  await user.choose("Model", "qwen2-vl");
  await compare("qwen", "--recipe", "qwen2-vl");
  await user.choose("Model", "vit");
  await user.click("Random crop");
  await user.click("Batches");
  await user.click("Shuffle");
  await user.click("Pictures");
  const random = ["--recipe", "vit", "--random-crop", "0.08"];
  await compare("vit", ...random);

  await user.click("Summary");
  const [, ...rows] = (await user.download("Report as CSV")).toString().trim().split("\r\n");
  const report = rows.map((row) => row.split(","));
  const lines = async (...args) =>
    (await run(folder, "patchfeed", ...args, "set", "--json", ...random))
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  assert.deepEqual(
    report.map((cells) => Number(cells[12])),
    (await lines("scan", "--each")).map(({ cut }) => Number(cut.toFixed(4))),
  );
  assert.deepEqual(
    report.filter((cells) => cells[18] === "true" || cells[19]).map((cells) => [cells[0], cells[19]]),
    (await lines("check")).map(({ key, of = "" }) => [key, of]),
  );
});

pageTest(
  "the snippets run as they stand, and give the shuffled batches that the page shows",
  async (given) => {
    const { user, folder, write, serve } = given;
    const set = `-it's "my" $set`;
    write({
      // Their order by code points is not that by UTF-16.
      ...Object.fromEntries(["\uFF21", "😀", "a"].map((name, n) => [`${set}/${name}-${n}.png`, numbered(n)])),
      [`${set}/.hidden.png`]: "",
      "my model/preprocessor_config.json": '{"image_processor_type": "Siglip2ImageProcessor"}',
      "rows.parquet": parquet(
        range(5).map((group) => range(2).map((row) => ({ image: numbered(2 * group + row) }))),
      ),
    });
    await user.dropFolder(join(folder, set));
    await user.measured(3);
    const rows = range(4).map((group) => range(2).map((row) => ({ image: numbered(20 + 2 * group + row) })));
    await user.drop(
      write({ "b.parquet": parquet(rows), "a.tar": tar({ "1.png": numbered(30) }), "c-7.png": numbered(31) }),
    );
    await user.measured(13);
    await user.addAddresses(`${(await serve()).origin}/plain/rows.parquet`);
    await user.dropFolder(join(folder, "my model"));
    await user.sees(".tile .caption > .muted", /256 tokens/);
    await user.type("Patch size", "8");
    await user.choose("Resampler", "pillow12");
    await user.type("Token budget", "20");
    await user.choose("Augmentation", "mae");

    await user.click("Batches");
    await user.type("Seed", "7");
    await user.click("Drop last");
    await user.type("Batch size", "11");
    await user.sees("[aria-label=Tensors]", /\[11, 20, 192\]/);
    const marks = (text) => String(text).match(/\d\.png|\w\.parquet\[\d\]/g);
    const shown = marks(await user.keys());
    await user.click("Next batch");
    await user.sees(".view > h2", ["Epoch 0, batch 2 of 2"]);
    shown.push(...marks(await user.keys()));
    assert.equal(shown.length, 22);

    await user.click("Code");
    await user.sees("pre", /export/);
    const [python, command, script, program] = await user.texts("pre");
    await run(folder, "sh", "-c", command);
    const batches = exported(join(folder, "out"));
    assert.deepEqual(marks(batches.map(({ metadata }) => metadata.keys)), shown);
    assert.deepEqual(batches[0].tensors.pixel_values.shape, [11, 20, 192]);
    const { resampler, augment } = JSON.parse(batches[0].metadata.recipe);
    assert.deepEqual([resampler, augment], ["pillow12", "mae"]);
    assert.doesNotMatch(batches.map(({ metadata }) => metadata.fields).join(), /label/);

    write({ "main.mjs": script, "main.rs": program, "main.py": python });
    mkdirSync(join(folder, "node_modules"));
    symlinkSync(ROOT, join(folder, "node_modules/patchfeed"));
    const outputs = [await run(folder, process.execPath, "main.mjs")];
    // These are slow to build, and the same in any browser.
    if (user.browser === "chromium") {
      const { library } = native();
      const crates = ["--extern", `patchfeed=${library}`, "-L", join(dirname(native().command), "deps")];
      await run(
        ROOT,
        "rustc",
        "--edition=2024",
        "-Dwarnings",
        ...crates,
        "--out-dir",
        folder,
        join(folder, "main.rs"),
      );
      outputs.push(await run(folder, "./main"));
      const [launcher, ...flags] = process.env.PATCHFEED_PYTHON?.split(" ") ?? [
        join(ROOT, "scripts/test-python"),
        "--run",
      ];
      const there = `import os, runpy; os.chdir(${JSON.stringify(folder)}); runpy.run_path("main.py")`;
      outputs.push(await run(ROOT, launcher, ...flags, "-c", there));
    }
    for (const output of outputs) {
      assert.deepEqual(marks(output), shown);
      assert.match(output, /pixel_values \[ ?11, 20, 192 ?\]/);
    }
  },
);
