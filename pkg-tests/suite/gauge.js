// What a program that shows a dataset asks of the package.

import { createGauge, loadRecipe, openDataset } from "patchfeed";
import { parquet } from "./datasets-files.js";
import { collect, equal, ok, test } from "./harness.js";
import { bmp } from "./pictures.js";

const sum = (values) => values.reduce((all, value) => all + Number(value), 0);
const config = (name, keys) => ({ image_processor_type: `${name}ImageProcessor`, ...keys });

test("a gauge's padding and bytes are those of the batch's tensors", async (t) => {
  const pool = await t.pool({ recipe: config("Detr", { do_resize: false }) });
  const gauge = await createGauge(pool.recipe);
  const [{ tensors, infos }] = await collect(pool.loader([bmp(64, 16), bmp(32, 48)], { batchSize: 2 }));
  const { bytes, patches, filled } = gauge.room(infos);
  const mask = [...tensors.pixel_mask.data];
  equal([filled / patches, gauge.padsToBatch], [sum(mask) / mask.length, true]);
  equal(bytes, sum(Object.values(tensors).map(({ data }) => data.byteLength)));
});

test("a gauge follows the steps of an augmentation, and finds each view in the tensors", async (t) => {
  const crop = { op: "crop", box: [8, 4, 24, 12] };
  const resize = (side) => ({ op: "resize", size: [side, side] });
  const augment = [
    [crop, { op: "flip" }, resize(32)],
    [{ op: "rotate", degrees: 45 }, resize(16)],
  ];
  const pool = await t.pool({ recipe: "vit", augment });
  const gauge = await createGauge(pool.recipe);
  const [{ tensors, infos }] = await collect(pool.loader([bmp(32, 32), bmp(32, 32)], { batchSize: 2 }));
  const [{ kept, cut }, turned] = [infos[0], infos[0].views[0]].map(gauge.geometry);
  equal([kept.map(String).sort(), cut], [["24,12", "24,4", "8,12", "8,4"], 0.875]);
  // A square that is turned by 45° keeps a regular octagon.
  ok(turned.kept.length === 8 && Math.abs(turned.cut - (3 - 2 * Math.SQRT2)) < 1e-6, "the octagon");
  const widths = gauge.pictures(infos, tensors).map((views) => views.map(([{ width }]) => width));
  equal(widths, [
    [32, 16],
    [32, 16],
  ]);
});

test("a patch size that no config names is marked as a guess", async () => {
  const guesses = async (recipe, patchSize) => (await loadRecipe({ recipe, patchSize })).guessesPatchSize;
  const timm = (architecture) => ({ architecture, pretrained_cfg: {} });
  const cases = [
    [config("CLIP")],
    [timm("resnet50")],
    [config("CLIP"), 14],
    [timm("vit_base_patch16_224")],
    ["clip"],
  ];
  equal(await Promise.all(cases.map((one) => guesses(...one))), [true, true, false, false, false]);
});

test("a dataset names its choices, its lost shards and its classes without their pictures", async () => {
  const rows = [1, 0].map((label) => ({ "a, b": bmp(4, 4), right: bmp(4, 4), label }));
  const files = [new File([parquet([rows])], "rows.parquet"), new File(["cut"], "cut.parquet")];
  const { choices } = await openDataset(files).catch((error) => error);
  equal([choices.option, choices.among], ["image_column", ["a, b", "right", "label"]]);
  const dataset = await openDataset(files, { imageColumn: "right" });
  equal(
    dataset.unlisted.map(({ key }) => key),
    ["cut.parquet"],
  );
  equal(
    (await dataset.classesOf(0, 2)).map(({ label }) => label),
    [1, 0],
  );
});
