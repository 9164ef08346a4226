// What training sees: draws, views, mixed batches and padding.

import assert from "node:assert/strict";
import { join } from "node:path";
import { gradient, numbered, parquet, pixels, png } from "./support/pictures.js";
import { INPUT, ORIGINAL, pageTest, range } from "./support/suite.js";
import { eventually } from "./support/user.js";

pageTest(
  "each draw of a picture is shown with the steps that made it, and so is each view",
  async (given) => {
    const { user, page, pick } = given;
    await user.choose("Model", "vit");
    await pick({ "a.png": png(250, 200) });
    await user.choose("Augmentation", "mae");
    await user.open(0);
    await user.sees(
      ".draw strong",
      range(6).map((epoch) => `Epoch ${epoch}`),
    );
    const crops = (await user.texts(".draw .steps")).map((steps) =>
      steps.match(/\d+/g).slice(0, 4).map(Number),
    );
    assert.equal(new Set(crops.map(String)).size, 6);
    // A pixel's red and green are its place in the file.
    for (const [at, [width, height, x, y]] of crops.entries()) {
      const middle = (await user.drawnIn(`.draw:nth-child(${at + 1}) canvas`)).slice(4 * (112 * 224 + 112));
      assert.ok(Math.hypot(middle[0] - x - width / 2, middle[1] - y - height / 2) < 2, `draw ${at}`);
    }
    const [width, height, x, y] = crops[0];
    assert.deepEqual(await user.boxOf(`${ORIGINAL} .outline`), [x, y, width, height]);
    const share = Number((100 - (100 * width * height) / (250 * 200)).toFixed(1));
    await user.sees(`${ORIGINAL} > p`, [`The shaded ${share}% is cropped away.`]);
    await user.click("More draws");
    await user.sees(".draw:last-child strong", ["Epoch 11"]);
    await user.click("Close");

    await user.choose("Augmentation", "own");
    await user.type("Steps, or timm's string", '[{"op": "hue", "shift": 9}]', "Tab");
    await user.sees("[role=alert]", /^Not applied: .*shift/);
    await user.choose("Augmentation", "dino");
    await user.sees(".badges", /10 views/);
    await user.open(0);
    const sides = [224, 224, ...Array(8).fill(96)];
    await eventually(
      () => page.$$eval(".draw canvas", (all) => all.map(({ width }) => width)),
      [...sides, ...sides],
    );
    await user.click("Close");
    await user.click("Batches");
    await eventually(() => page.$$eval(".batch canvas", (all) => all.length), 10);
  },
);

pageTest("a mixed batch has the pixels and the weights of both pictures", async ({ user, write }) => {
  const flat = (red, label) => ({ image: png(32, 32, { colour: () => [red, 0, 0] }), label });
  await user.choose("Model", "vit");
  await user.pick(write({ "p.parquet": parquet([[flat(250, "cat"), flat(0, "dog")]]) }));
  await user.click("Batches");
  await user.click("Shuffle");
  for (const name of ["MixUp", "CutMix"]) {
    await user.click(name);
    await user.sees(".mix", new RegExp(`^${name}: [\\d.]+% cat, [\\d.]+% dog,${name}: [\\d.]+% dog`));
    const weight = Number((await user.texts(".mix"))[0].match(/[\d.]+/));
    const reds = (await user.drawnIn(".batch canvas")).filter((_, at) => at % 4 === 0);
    const mean = reds.reduce((sum, red) => sum + red) / reds.length;
    assert.ok(
      weight < 100 && Math.abs(mean / 2.5 - weight) < 0.3,
      `${name}: ${mean / 2.5}% is not ${weight}%`,
    );
    await user.click(name);
  }
});

pageTest("padding counts zeros, fill, empty tiles and what a batch adds", async ({ user, pick, write }) => {
  await pick({ "a.png": png(64, 32), "b.png": png(32, 64) });
  const use = async (name, keys) => {
    await user.pick(
      write({ [`${name}.json`]: JSON.stringify({ image_processor_type: `${name}ImageProcessor`, ...keys }) }),
      "config",
    );
    await eventually(() => user.value("Model"), `file:${name}.json`);
  };
  const side = { height: 32, width: 32 };
  await use("Sam", { size: { longest_edge: 64 }, pad_size: { height: 64, width: 64 } });
  await user.seesFacts(".sidebar", { Padding: "50%" });
  // One tile of four.
  await use("Mllama", { size: { height: 64, width: 64 }, max_image_tiles: 4 });
  await user.seesFacts(".sidebar", { Padding: "87.5%" });
  // Half of four tiles, and all of the thumbnail.
  await use("LlavaNext", { size: { shortest_edge: 32 }, crop_size: side, image_grid_pinpoints: [[64, 64]] });
  await user.seesFacts(".sidebar", { Padding: "40%, and more in a batch" });
  await use("Detr", { do_resize: false });
  await user.seesFacts(".sidebar", { Padding: "0%, and more in a batch" });
  await user.click("Batches");
  await user.seesFacts("[aria-label=Loader]", { "Padding in it": "50%" });
});

pageTest(
  "a sample's several pictures are shown together with its conversation",
  async ({ user, write, folder }) => {
    const turns = [
      { from: "human", value: "<image><image> Which is wider?" },
      { from: "gpt", value: "The second." },
    ];
    const lines = [["a.png", "b.png"], []].map((images) => JSON.stringify({ images, conversations: turns }));
    write({ "set/a.png": numbered(1), "set/b.png": png(64, 32), "set/talk.jsonl": lines.join("\n") });
    await user.dropFolder(join(folder, "set"));
    await user.choose("What to take from set", "set/talk.jsonl");
    await user.seesCaptions(["2 pictures 12 tokens", "0 pictures 0 tokens"]);
    await user.open(0);
    await user.sees(".turns li", ["human <image><image> Which is wider?", "gpt The second."]);
    await user.click("Picture 1");
    await user.seesFacts(ORIGINAL, {
      Source: `64 × 32, PNG, ${Number((png(64, 32).length / 1000).toPrecision(3))} kB`,
    });
    assert.deepEqual(await user.drawnIn(`${INPUT} .frame canvas`), [
      ...pixels(64, 32, (x, y) => [...gradient(x, y), 255]),
    ]);
    await user.click("Next picture");
    await user.sees("dialog p", ["This sample has no picture."]);
    await user.click("Close");
    await user.click("Batches");
    await eventually(() => user.page.$$eval(".batch canvas", (all) => all.length), 2);
  },
);

pageTest(
  "a clip shows the frames that the model takes, with its text",
  async ({ user, page, write, folder }) => {
    const frames = Object.fromEntries(
      range(7).map((n) => [`${n}.png`, numbered(n, { bytes: 5000 + 1000 * n })]),
    );
    const size = { shortest_edge: 784, longest_edge: 784 };
    write({
      "m/preprocessor_config.json": JSON.stringify({ image_processor_type: "Qwen2VLImageProcessor", size }),
      "m/video_preprocessor_config.json": JSON.stringify({
        video_processor_type: "Qwen2VLVideoProcessor",
        size,
      }),
    });
    await user.dropFolder(join(folder, "m"));
    await user.pick(
      write({
        ...frames,
        "clips.json": JSON.stringify([{ images: Object.keys(frames), text: "It reddens" }]),
      }),
    );
    await user.seesCaptions(["7 pictures 28 tokens"]);
    await user.click("Each sample is a clip");
    await user.choose("Frames", "4");
    // Two frames share each patch.
    await user.seesCaptions(["4 frames 8 tokens"]);
    await user.open(0);
    await user.sees(".listed button", ["Frame 0", "Frame 1", "Frame 3", "Frame 5"]);
    await user.click("Frame 5");
    await user.seesFacts(ORIGINAL, { Source: "32 × 32, PNG, 10 kB", text: "It reddens" });
    assert.equal((await user.drawnIn(`${INPUT} .frame canvas`))[0], 5);
    await user.click("Close");
    await user.click("Batches");
    await eventually(() => page.$$eval(".batch canvas", (all) => all.length), 2);
    await user.click("Code");
    await user.sees("[aria-label=Python] pre", /"\.\/m#video",\s+frames=4/);
  },
);
