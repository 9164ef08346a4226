// Boxes and masks, on the original and on the model's input.

import assert from "node:assert/strict";
import { join } from "node:path";
import { png } from "./support/pictures.js";
import { FILTER, INPUT, ORIGINAL, pageTest } from "./support/suite.js";
import { eventually } from "./support/user.js";

const LOST = "[aria-label='Targets that a crop removes'] p";

/** The colours of a layer of marks, at these shares of its width and height. Where nothing is drawn, it is "". */
const coloursIn = (page, scope, places) =>
  page.$eval(
    `${scope} .marks`,
    (canvas, places) =>
      places.map(([x, y]) => {
        const { data } = canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1);
        return data[3] ? String(data) : "";
      }),
    places,
  );

pageTest(
  "COCO's boxes are drawn on both pictures, and those that the crop removes are counted",
  async (given) => {
    const { user, page, write, folder } = given;
    const boxes = [
      [1, [168, 56, 112, 112]],
      [3, [10, 10, 80, 80]],
    ];
    const coco = {
      images: [{ id: 1, file_name: "a.png", width: 448, height: 224 }],
      annotations: boxes.map(([category_id, bbox], id) => ({ id, image_id: 1, category_id, bbox })),
      categories: [
        { id: 1, name: "cat" },
        { id: 3, name: "dog" },
      ],
    };
    write({ "coco/a.png": png(448, 224), "coco/boxes.json": JSON.stringify(coco) });
    await user.choose("Model", "clip");
    await user.dropFolder(join(folder, "coco"));
    await user.choose("What to take from coco", "coco/boxes.json");
    await user.sees(".warning", ["1 of 2 targets lost"]);
    await user.sees(".tile .fields", /^shows cat, dog/);
    await user.open(0);
    await user.sees(".targets li", ["cat", "dog, cropped away"]);
    // The right edge of the cat's box, and its middle. The crop takes 112 pixels off each side.
    const [edge, middle] = await coloursIn(page, ORIGINAL, [
      [280 / 448, 0.5],
      [0.5, 0.5],
    ]);
    assert.ok(edge && !middle);
    assert.deepEqual(
      await coloursIn(page, INPUT, [
        [168 / 224, 0.5],
        [280 / 448, 0.5],
      ]),
      [edge, ""],
    );
    await user.click("Targets");
    await user.sees(".marks", []);
    await user.click("Close");

    await user.click("Checks");
    await user.sees(LOST, ["1 of 2 in the first epoch, from 1 picture."]);
    await user.sees(".classes tbody tr", ["cat1", "dog1"]);
    await user.choose("Model", "vit");
    await user.sees(LOST, ["None of 2 in the first epoch."]);
    await user.click("How to read coco/boxes.json");
    await user.choose("Targets in coco/boxes.json", "detection");
    await user.click("Code");
    await user.sees("[aria-label=Python] pre", /task="detection"/);
  },
);

pageTest(
  "a folder's masks are drawn by class, and follow a mirror",
  async ({ user, page, write, folder }) => {
    const classes = (x) => Array(3).fill(x < 16 ? 1 : x < 64 ? 2 : 3);
    const recipe = { version: 1, base: "clip", flip: 1 };
    write({ "set/images/a.png": png(128, 64), "set/masks/a.png": png(128, 64, { colour: classes }) });
    await user.pick(write({ "mirror.json": JSON.stringify(recipe) }), "config");
    await user.dropFolder(join(folder, "set"));
    await user.sees(".warning", ["1 of 3 targets lost"]);
    await user.type(FILTER, "shows=3");
    await user.seesKeys(["set/images/a.png"]);
    await user.open(0);
    await user.sees(".targets li", ["class 1, cropped away", "class 2", "class 3"]);
    const colours = await coloursIn(page, ORIGINAL, [
      [0.05, 0.5],
      [0.4, 0.5],
      [0.6, 0.5],
    ]);
    assert.equal(new Set(colours.filter(Boolean)).size, 3);
    await eventually(
      () =>
        coloursIn(page, INPUT, [
          [0.9, 0.5],
          [0.1, 0.5],
        ]),
      colours.slice(1),
    );
  },
);
