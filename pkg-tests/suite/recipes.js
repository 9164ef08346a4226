import { loadRecipe, recipeNames } from "patchfeed";
import { backendTest, collect, differ, equal, ok, range, rejects, test } from "./harness.js";
import { bmp, pixel } from "./pictures.js";

backendTest("every recipe's tensors turn back into the picture that the model sees", async (t) => {
  equal(recipeNames, ["jtp3", "siglip2", "timm-naflex", "qwen2-vl", "vit", "clip", "dinov2"]);
  const inputs = [bmp(90, 60), bmp(70, 120)];
  for (const recipe of recipeNames) {
    const pool = await t.pool({ recipe, workers: 1 });
    const outcomes = await pool.load(inputs, { picture: true });
    const pictures = outcomes.map(({ picture }) => picture);
    equal(
      outcomes.flatMap(({ tensors }) => pool.recipe.pictures(tensors)),
      pictures,
      recipe,
    );
    for (const padding of ["budget", "longest"]) {
      const [batch] = await collect(pool.loader(inputs, { batchSize: 2, padding, epochs: 1 }));
      equal(pool.recipe.pictures(batch.tensors), pictures, `${recipe}, ${padding}`);
    }
    await pool.close();
  }
});

test("a picture can come without tensors, as RGBA", async (t) => {
  const [{ tensors, picture }] = await (await t.pool()).load([bmp(32, 16)], {
    picture: true,
    tensors: false,
  });
  const data = Uint8ClampedArray.from(
    range(16).flatMap((y) => range(32).flatMap((x) => [...pixel(x, y), 255])),
  );
  equal([tensors, picture], [{}, { width: 32, height: 16, data }]);
});

test("a recipe comes from an object, a Blob, a URL or a model folder", async (t) => {
  const fromFolder = await loadRecipe({ recipe: `${t.server}/model` });
  equal([fromFolder.patchSize, fromFolder.resampler, fromFolder.maxSeqLen], [8, "torchvision", null]);
  const config = {
    image_processor_type: "ViTImageProcessor",
    size: 32,
    image_mean: [0, 0, 0],
    image_std: [1, 1, 1],
  };
  const withMark = new Blob(["\ufeff", JSON.stringify(config)]);
  for (const recipe of [
    config,
    withMark,
    new URL(`${t.server}/model/preprocessor_config.json`),
    fromFolder,
  ]) {
    const [{ tensors }] = await (await t.pool({ recipe, workers: 0 })).load([bmp(32, 32)]);
    equal([tensors.pixel_values.dims, tensors.pixel_values.data[31]], [[3, 32, 32], Math.fround(31 / 255)]);
  }
});

test("a saved recipe has a version, and loads again with its changes", async () => {
  const options = { recipe: "siglip2", patchSize: 14, maxSeqLen: 99, resampler: "pillow12" };
  const saved = JSON.parse(
    JSON.stringify(await loadRecipe({ ...options, augment: { horizontalFlip: 0.5 } })),
  );
  const again = await loadRecipe({ recipe: saved });
  equal(
    [saved.version, saved.flip, again.patchSize, again.maxSeqLen, again.resampler],
    [1, 0.5, 14, 99, "pillow12"],
  );
  equal(again.toJSON(), saved);
});

test("a recipe that cannot be used is refused by name", async (t) => {
  await rejects(loadRecipe({ recipe: "sigilp2" }), /sigilp2.*jtp3, siglip2/);
  await rejects(loadRecipe({ recipe: `${t.server}/nothing.json` }), /nothing.json.*404/);
  await rejects(
    loadRecipe({ recipe: { image_processor_type: "ViTImageProcessor", resample: 9 } }),
    /resample/,
  );
  await rejects(loadRecipe({ augment: { horizontalFlip: 2 } }), /flip/);
  const recipe = await loadRecipe();
  await rejects(() => recipe.pictures({}), /missing/);
});

test("a model's folder is read as the command reads it", async (t) => {
  const patchSize = async (folder) => (await loadRecipe({ recipe: `${t.server}/${folder}` })).patchSize;
  equal([await patchSize("model"), await patchSize("processor-model")], [8, 4]);
  await rejects(patchSize("locked-model"), /config.json.*400/);
});

test("a model comes from the hub by name, with its token and without the caller's headers", async (t) => {
  const [endpoint, fetch] = [`${t.server}/hub`, { headers: { "x-api-key": "secret" } }];
  const load = (name, token) => loadRecipe({ recipe: `hf://owner/${name}`, hub: { endpoint, token }, fetch });
  equal([(await load("open")).patchSize, (await load("open@v2")).patchSize], [8, 4]);
  await rejects(load("gated"), /is gated/);
  equal((await load("gated", "token")).patchSize, 8);
  await rejects(load("missing"), /not found on the hub/);
  const recipe = { version: 1, base: "hf://owner/open", flip: 0.5 };
  const based = await loadRecipe({ recipe, hub: { endpoint } });
  equal([based.patchSize, based.toJSON().flip], [8, 0.5]);
});

backendTest("dtype rounds the floats to 16 bits", async (t) => {
  // The first pixel's red is 0 and becomes -1, and the last one's is 255 and becomes 1.
  const recipe = { version: 1, base: "vit", size: { rule: "keep" } };
  for (const [dtype, type, one] of [
    ["f16", "float16", 0x3c00],
    ["bf16", "bfloat16", 0x3f80],
  ]) {
    const [{ tensors }] = await collect(
      (await t.pool({ recipe, dtype })).loader([bmp(256, 16)], { batchSize: 1 }),
    );
    const { data, ...rest } = tensors.pixel_values;
    equal([rest, data[0], data[255]], [{ type, dims: [1, 3, 16, 256] }, one | 0x8000, one]);
  }
});

test("points and boxes go to the model's input and back", async (t) => {
  // The short side doubles to 224, 112 columns are cut off at each end, and the rest is mirrored.
  const pool = await t.pool({ recipe: "clip", augment: { horizontalFlip: 1 } });
  const [{ info }] = await pool.load([bmp(224, 112)]);
  const { recipe } = pool;
  equal(recipe.mapPoint(info, [66, 10], "upright", "model"), [204, 20]);
  equal(recipe.mapBox(info, [0, 0, 224, 224], "model", "stored"), [56, 0, 168, 112]);
  equal(recipe.transform(structuredClone(info), "upright", "model"), [-2, 0, 0, 2, 336, 0]);
  await rejects(() => recipe.mapPoint(info, [1, 1], "model", { tile: 9 }), /no such tile/);
  await rejects(() => recipe.mapBox(info, [1, 1], "model", "stored"), /box must be 4 numbers/);
});

test("tokens are counted from a size, or from a header alone", async (t) => {
  const pool = await t.pool({ recipe: "qwen2-vl" });
  const [{ info, tensors }] = await pool.load([bmp(112, 56).slice(0, 200)], { decode: false });
  equal([info.tokens, tensors, pool.recipe.tokens({ width: 112, height: 56 })], [32, {}, 32]);
  await rejects(() => pool.recipe.tokens({ width: 9000, height: 9 }), /200/);
});

test("calls that name no draw draw anew, and one call can repeat another's", async (t) => {
  const pool = await t.pool({ recipe: "vit", augment: { randomResizedCrop: true } });
  const regions = async (count, draw) =>
    (await pool.load(Array(count).fill(bmp(200, 150)), draw)).map(({ info }) => info.region);
  differ(await regions(4), await regions(4));
  equal(
    await regions(1, { seed: 1, epoch: 2, index: 3 }),
    (await regions(4, { seed: 1, epoch: 2 })).slice(3),
  );
  equal(await regions(2, { index: 0 }), await regions(2, { seed: 0 }));
});

test("augmentation depends on the seed, the epoch and the index alone", async (t) => {
  const options = {
    recipe: "vit",
    augment: { randomResizedCrop: { scale: [0.1, 0.5] }, horizontalFlip: 0.5 },
  };
  const [pool, inline] = [await t.pool(options), await t.pool({ ...options, workers: 0 })];
  const inputs = Array(12).fill(bmp(120, 90));
  const infos = async (pool, draw) => (await pool.load(inputs, draw)).map(({ info }) => info);
  const first = await infos(pool, { seed: 1 });
  equal(await infos(inline, { seed: 1 }), first);
  differ(await infos(pool, { seed: 2 }), first);
  differ(await infos(pool, { seed: 1, epoch: 1 }), first);
  equal(new Set(first.map(({ flip }) => flip)).size, 2);
  ok(
    first.every(({ region }) => region.width * region.height < 0.52 * 120 * 90),
    "crops within the scale",
  );
  const [batch] = await collect(pool.loader(inputs, { shuffle: 1, batchSize: 12 }));
  equal(
    batch.infos,
    batch.indices.map((index) => first[index]),
  );
});
