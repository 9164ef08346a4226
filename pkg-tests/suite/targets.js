// Boxes and masks. Their bytes are held against Python's elsewhere.

import { createLoader, openDataset } from "patchfeed";
import { tar } from "./datasets-files.js";
import { backendTest, collect, equal, matches, rejects, test } from "./harness.js";
import { bmp } from "./pictures.js";

const SIZE = { size: { width: 16, height: 16 } };
const DETR = { image_processor_type: "RTDetrImageProcessor", ...SIZE };
const SEGFORMER = { image_processor_type: "SegformerImageProcessor", ...SIZE };
const LEFT_HALF = [{ op: "crop", box: [0, 0, 16, 8] }, { op: "flip" }];
const files = () => [new File([bmp(32, 8)], "a.bmp")];

function coco() {
  const annotations = [
    { id: 5, image_id: 1, category_id: 2, bbox: [0, 0, 8, 4], segmentation: [[0, 0, 8, 0, 8, 4, 0, 4]] },
    { id: 6, image_id: 1, category_id: 1, bbox: [24, 4, 8, 4], segmentation: [[24, 4, 32, 4, 32, 8]] },
    { id: 7, image_id: 2, category_id: 1, bbox: [1, 2] },
  ];
  const images = [1, 2].map((id) => ({ id, file_name: "a.bmp" }));
  return new File([JSON.stringify({ images, annotations, categories: [{ id: 1, name: "ant" }] })], "a.json");
}

async function batchOf(input, options) {
  const loader = await createLoader(input, { workers: 1, ...options });
  return (await collect(loader).finally(() => loader.close()))[0];
}

backendTest("boxes follow a crop and a flip, and a bad annotation costs its sample", async () => {
  const { targets, fields, errors } = await batchOf(coco(), {
    recipe: DETR,
    augment: LEFT_HALF,
    files: files(),
  });
  const [{ boxes, class_labels }] = targets.labels;
  equal(
    [boxes.dims, [...boxes.data], [...class_labels.data].map(Number)],
    [[1, 4], [0.75, 0.25, 0.5, 0.5], [2]],
  );
  equal(fields, [{ image_id: 1 }]);
  matches(errors[0].message, /annotation 7: its bbox/);
  await rejects(() => batchOf(coco(), { recipe: DETR, mixup: 1, files: files() }), /mixup is for classes/);
});

test("a dataset that is listed gives each loader the targets of its model", async () => {
  const dataset = await openDataset(coco(), { files: files() });
  equal(dataset.classes, ["N/A", "ant"]);
  const { labels } = (await batchOf(dataset, { recipe: SEGFORMER })).targets;
  equal(
    [labels.dims, [...labels.data.subarray(0, 6)].map(Number)],
    [
      [1, 16, 16],
      [2, 2, 2, 2, 0, 0],
    ],
  );
  equal((await batchOf(dataset, { recipe: "vit" })).targets, {});
});

test("a stream's masks are members of its shards", async () => {
  const mask = bmp(32, 8).fill(7, 54);
  const shard = new File([tar({ "0.bmp": bmp(32, 8), "0.mask.bmp": mask })], "a.tar");
  const { keys, targets } = await batchOf(shard, { recipe: SEGFORMER, stream: true });
  equal([keys, [...new Set(targets.labels.data)].map(Number)], [["a.tar::0.bmp"], [7]]);
});

test("an outcome has every object, also one that its crop removes, and both masks", async (t) => {
  const pool = await t.pool({ recipe: SEGFORMER, augment: LEFT_HALF });
  const dataset = await openDataset(coco(), { task: "segmentation", files: files() });
  const { key, data } = await dataset.read(0);
  const [{ marks }] = await pool.load([{ key, data }], { picture: true });
  equal(marks.objects, [
    { name: "annotation 5", class: 2, source: [0, 0, 8, 4], box: [8, 0, 16, 8] },
    { name: "annotation 6", class: 1, source: [24, 4, 32, 8], box: null },
  ]);
  equal(
    [marks.mask.width, marks.mask.data[15], marks.sourceMask.width, marks.sourceMask.data[0]],
    [16, 2, 32, 2],
  );
  for await (const outcome of pool.each(Array(9).fill({ key, data })))
    equal(outcome.marks.objects, marks.objects);
});
