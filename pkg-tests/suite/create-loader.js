// The one call, and the rules of a training loop. Rust, Python and the command run tests/loaders.json too.

import { createLoader, loadRecipe } from "patchfeed";
import { tar } from "./datasets-files.js";
import { collect, equal, matches, ok, range, rejects, test } from "./harness.js";
import { bmp, garbage } from "./pictures.js";

const tableOf = async (t) => (await fetch(`${t.server}/tests/loaders.json`)).json();
const sample = (n) => [
  [`${n}.cls`, String(n)],
  [`${n}.bmp`, bmp(16 * (1 + (n % 5)), 16 * (1 + (n % 3)))],
];
const shards = () =>
  range(9).map(
    (at) => new File([tar(Object.fromEntries(range(3).flatMap((n) => sample(3 * at + n))))], `${at}.tar`),
  );
const labelsOf = ({ targets }) => Array.from(targets.labels.data, Number);

function spelled({ shard, ...options }) {
  const camel = (name) => name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());
  const [rank, world] = shard?.split("/").map(Number) ?? [];
  const renamed = Object.fromEntries(Object.entries(options).map(([name, value]) => [camel(name), value]));
  return { ...renamed, shard: shard && { rank, world } };
}

async function using(inputs, options, use) {
  const loader = await createLoader(inputs, { workers: 1, maxSeqLen: 16, ...options });
  try {
    return await use(loader);
  } finally {
    await loader.close();
  }
}

/** What `body` logs. */
async function logOf(body) {
  const [lines, { warn }] = [[], console];
  console.warn = (line) => lines.push(line);
  await body().finally(() => Object.assign(console, { warn }));
  return lines;
}

test("each case of the loaders' table gives its batches, and resumes", async (t) => {
  for (const { options, batches, state } of (await tableOf(t)).cases) {
    const [given, what] = [spelled(options), JSON.stringify(options)];
    await using(shards(), given, async (loader) => {
      const found = [];
      for await (const batch of loader) {
        const { names: _, ...position } = loader.position();
        if (found.push(labelsOf(batch)) === 1) equal(position, state, what);
      }
      equal(found, batches, what);
    });
    equal(
      (await using(shards(), { ...given, resume: state }, collect)).map(labelsOf),
      batches.slice(1),
      what,
    );
  }
});

test("each refusal of the loaders' table says why", async (t) => {
  for (const { options, says } of (await tableOf(t)).refusals) {
    await rejects(using(shards(), spelled(options), collect), new RegExp(says));
  }
});

test("failures are logged, and too many end the epoch", async (t) => {
  const files = (count, name, bytes) => range(count).map((n) => new File([bytes], `${name}${n}.bmp`));
  const [bad, good] = [files(17, "bad", garbage()), files(23, "good", bmp(16, 16))];
  const log = await logOf(async () => {
    equal((await using([...bad, ...good], { maxFailures: 0.5 }, collect)).length, 2);
  });
  matches(log[0], /^patchfeed: bad0.bmp: decode: /);
  equal(log.slice(10), ["patchfeed: 17 of 40 samples failed in this epoch"]);

  const pool = await t.pool();
  await logOf(async () => {
    await rejects(using([...bad, ...good], {}, collect), /17 of 40 samples failed/);
    await rejects(collect(pool.loader(bad.slice(0, 2))), /every sample failed; the first was bad0.bmp/);
    const lost = range(6).map((n) => new File([garbage()], `lost${n}.tar`));
    await rejects(using([...shards(), ...lost], { stream: true }, collect), /about 18 of 45 samples/);
  });
  equal(await logOf(() => collect(pool.loader(bad, { keepGoing: true }))), []);
});

test(
  "several ranks need a shard",
  async () => {
    Object.assign(process.env, { RANK: "1", WORLD_SIZE: "3" });
    try {
      await rejects(using(shards(), {}, collect), /WORLD_SIZE says that there are 3 ranks.*"auto".*false/);
      const count = async (shard) => (await using(shards(), { shard }, collect))[0].keys.length;
      equal([await count("auto"), await count(false)], [9, 27]);
    } finally {
      for (const name of ["RANK", "WORLD_SIZE"]) Reflect.deleteProperty(process.env, name);
    }
  },
  ({ host, backend }) => host === "node" && backend === "isolated",
);

test("an index that comes again is drawn anew, and its first time as without repeats", async () => {
  const regions = async (options) => {
    const [{ infos }] = await using(
      new File([bmp(200, 200)], "a.bmp"),
      { randomCrop: 0.1, seed: 1, ...options },
      collect,
    );
    return infos.map(({ region }) => JSON.stringify(region));
  };
  const repeated = await regions({ sampler: () => [0, 0, 0] });
  ok(new Set(repeated).size === 3, `three crops, not ${repeated}`);
  equal(await regions({}), repeated.slice(0, 1));
});

test("a table's words are numbered in their sorted order", async () => {
  const table = new File(["image,breed\na.bmp,pug\na.bmp,boxer\n"], "rows.csv");
  const files = [new File([bmp(16, 16)], "a.bmp")];
  equal((await using(table, { files, target: "breed" }, collect)).map(labelsOf), [[1, 0]]);
  equal((await using(table, { files }, collect))[0].targets, {});
  await rejects(using(table, { files, target: "bread" }, collect), /"bread" is not among \["breed"\]/);
});

test("a tar's words are numbered among those of every split", async () => {
  const shard = (split, words) => {
    const members = words.flatMap((word, n) => [
      [`${n}.cls`, word],
      [`${n}.bmp`, bmp(16, 16)],
    ]);
    const file = new File([tar(Object.fromEntries(members))], `${split}-00000-of-00001.tar`);
    return Object.defineProperty(file, "webkitRelativePath", { value: `set/${file.name}` });
  };
  const files = [shard("train", ["eel", "ant"]), shard("test", ["cat"])];
  await using(files, { split: "train" }, async (loader) => {
    equal([(await collect(loader)).map(labelsOf), loader.dataset.classes], [[[2, 0]], ["ant", "cat", "eel"]]);
  });
});

test("a crop keeps the ranges that it does not name", async () => {
  const recipe = { version: 1, base: "vit", random_crop: { ratio: [1, 1] } };
  for (const options of [{ randomCrop: 0.5 }, { augment: { randomResizedCrop: { scale: [0.5, 1] } } }]) {
    equal((await loadRecipe({ recipe, ...options })).toJSON().random_crop, {
      scale: [0.5, 1],
      ratio: [1, 1],
    });
  }
});

test("full batches fill every place, and mark the repeats", async () => {
  const bytes = (n) => ([1, 6, 7, 8].includes(n) ? garbage() : bmp(16 * (n + 1), 16));
  const files = range(11).map((n) => new File([bytes(n)], `${n}.bmp`));
  await logOf(async () => {
    const batches = await using(files, { batchSize: 3, fullBatches: true }, collect);
    const own = batches.map(({ indices, repeats }) => indices.filter((_, at) => !repeats[at]));
    equal(own, [[0, 2], [3, 4, 5], [], [9, 10]]);
    equal(
      batches.flatMap(({ errors }) => errors.map(({ index }) => index)),
      [1, 6, 7, 8],
    );
    for (const { tensors, infos, indices } of batches) {
      equal([tensors.patches.dims[0], indices.length], [3, 3]);
      equal(
        infos.map(({ source }) => source.width / 16 - 1),
        indices,
      );
    }
  });
});

test("the members that are named as parts come as bytes", async () => {
  const members = { "a.bmp": bmp(16, 16), "a.npy": new Uint8Array([0x93, 0]), "b.bmp": bmp(16, 16) };
  const [{ parts }] = await using(new File([tar(members)], "a.tar"), { parts: ["npy"] }, collect);
  equal([[...parts[0].npy], parts[1]], [[0x93, 0], {}]);
});

test("a batch reports its steps, which give its tensors again, and mixes its targets", async () => {
  const options = { recipe: "vit", maxSeqLen: undefined, shuffle: 3, batchSize: 4, numClasses: 27 };
  const first = (changes) =>
    using(shards()[0], { ...options, ...changes }, async (it) => (await collect(it))[0]);
  const drawn = await first({ augment: "deit" });
  const again = await first({ augment: drawn.steps[0] });
  const pixels = ({ tensors }) => tensors.pixel_values.data.subarray(0, 3 * 224 * 224);
  equal(pixels(again), pixels(drawn));

  const { tensors } = await first({ augment: "dino", dtype: "u8" });
  equal([tensors.pixel_values.type, tensors.pixel_values_2.dims], ["uint8", [3, 8, 3, 96, 96]]);

  const { targets, mixes } = await first({ mixup: 1 });
  const [own, partner] = [0, mixes[0].partner].map((at) => targets.labels.data[labelsOf(drawn)[at]]);
  equal(
    [targets.labels.dims, own, partner],
    [[3, 27], ...[mixes[0].weight, 1 - mixes[0].weight].map(Math.fround)],
  );
  await rejects(first({ augment: [{ op: "sepia" }] }), /augment\[0\]\.op/);
});
