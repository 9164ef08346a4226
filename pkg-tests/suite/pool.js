import { createPool } from "patchfeed";
import {
  backendTest,
  collect,
  differ,
  equal,
  failed,
  fingerprint,
  inBrowsers,
  ok,
  range,
  rejects,
  sourceUrl,
  test,
} from "./harness.js";
import { bmp, garbage, pixel } from "./pictures.js";

backendTest("a picture that needs no resize gives its own pixels as patches", async (t) => {
  const [{ tensors, info }] = await (await t.pool({ maxSeqLen: 8 })).load([bmp(48, 32)]);
  const patches = new Uint8Array(8 * 768);
  for (const y of range(32)) {
    for (const x of range(48)) {
      patches.set(pixel(x, y), ((y >> 4) * 3 + (x >> 4)) * 768 + ((y % 16) * 16 + (x % 16)) * 3);
    }
  }
  equal(tensors, {
    patches: { type: "uint8", dims: [8, 768], data: patches },
    coords: { type: "int16", dims: [8, 2], data: [0, 0, 0, 1, 0, 2, 1, 0, 1, 1, 1, 2, 0, 0, 0, 0] },
    valid: { type: "bool", dims: [8], data: [1, 1, 1, 1, 1, 1, 0, 0] },
    grid: { type: "int64", dims: [2], data: [2, 3] },
  });
  ok(tensors.coords.data instanceof Int16Array && tensors.grid.data instanceof BigInt64Array);
  const [size, whole] = [
    { width: 48, height: 32 },
    { x: 0, y: 0, width: 48, height: 32 },
  ];
  const applied = { orientation: 1, profile: false, alpha: null, turned: false, flip: false };
  const none = { left: 0, top: 0, right: 0, bottom: 0 };
  const plain = { border: none, padding: none, zeros: none, tile_grid: null, tiles: [] };
  const grid = { rows: 2, columns: 3 };
  equal(info, {
    format: "bmp",
    source: size,
    region: whole,
    resized: size,
    crop: whole,
    grid,
    tokens: 6,
    placeholders: 6,
    ...{ steps: [], views: [], seq_len: null, mixing: null, frame: null, pictures: null },
    ...applied,
    ...plain,
  });
});

test("small pictures that travel together keep their own results, beside large and bad ones", async (t) => {
  const side = (index) => (index % 50 === 49 ? 1600 : 16 * (1 + (index % 3)));
  const inputs = range(200).map((index) =>
    index % 17 === 3 ? garbage() : bmp(side(index), side(index) / 2),
  );
  const pool = await t.pool({ maxSeqLen: 4, workers: 2, maxDecodingBytes: 1 << 19 });
  const batches = await collect(pool.loader(inputs, { batchSize: 40 }));
  const [good, bad] = [false, true].map((isBad) =>
    range(200).filter((index) => (index % 17 === 3) === isBad),
  );
  const widths = batches.flatMap(({ indices, infos }) =>
    infos.map((it, at) => [indices[at], it.source.width]),
  );
  equal(
    widths,
    good.map((index) => [index, side(index)]),
  );
  equal(
    batches.flatMap(({ errors }) => errors.map(({ index }) => index)),
    bad,
  );
});

backendTest("every kind of input loads, under its own key, and stays usable", async (t) => {
  const url = `${t.server}/photo.jpg`;
  const bytes = new Uint8Array(await (await fetch(url)).arrayBuffer());
  const padded = new Uint8Array(bytes.length + 20);
  padded.set(bytes, 10);
  const inputs = [url, new URL(url), new File([bytes], "a.jpg"), new Blob([bytes]), bytes, bytes.buffer];
  inputs.push(padded.subarray(10, -10), { key: "named", data: bytes }, url);
  const outcomes = await (await t.pool()).load(inputs);
  equal(
    outcomes.map((outcome) => outcome.key),
    [url, url, "a.jpg", 3, 4, 5, 6, "named", url],
  );
  equal(new Set(outcomes.map((outcome) => fingerprint(outcome.tensors.patches.data))).size, 1);
  ok(bytes.length > 0 && padded.length > 0, "the caller's buffers not to be detached");
});

backendTest("results come in input order, and concurrent calls do not mix", async (t) => {
  const pool = await t.pool({ maxSeqLen: 4 });
  const widths = (first) => range(50).map((index) => first + ((index * 37) % 200));
  const calls = [1, 300].map((first) => pool.load(widths(first).map((width) => bmp(width, 20))));
  const got = (await Promise.all(calls)).map((outcomes) => outcomes.map(({ info }) => info.source.width));
  equal(got, [widths(1), widths(300)]);
  equal(await pool.load([]), []);
});

backendTest("earlier results stay valid after WASM memory grows", async (t) => {
  const pool = await t.pool({ workers: 1, recipe: "vit" });
  const [early] = await pool.load([bmp(64, 64)]);
  const before = fingerprint(early.tensors.pixel_values.data);
  ok((await pool.load([bmp(2000, 2000)]))[0].ok);
  equal(fingerprint(early.tensors.pixel_values.data), before);
  equal(early.tensors.pixel_values.data.buffer.byteLength, 3 * 224 * 224 * 4);
});

backendTest("progress counts every item and every failure", async (t) => {
  const seen = [];
  await (await t.pool()).load([bmp(9, 9), garbage(), bmp(9, 9)], {
    onProgress: (progress) => seen.push(progress),
  });
  equal(
    seen.map(({ done }) => done),
    [1, 2, 3],
  );
  equal(seen.at(-1), { done: 3, failed: 1, total: 3 });
});

backendTest("pictures that exceed the decoding budget still load, one at a time", async (t) => {
  const inputs = [`${t.server}/photo.jpg`, bmp(300, 200), garbage(), new Blob([bmp(200, 300)])];
  equal(await (await t.pool({ maxDecodingBytes: 1 })).load(inputs), await (await t.pool()).load(inputs));
});

test("workers: 0 gives the same results on the calling thread", async (t) => {
  const inputs = [`${t.server}/photo.jpg`, bmp(100, 70), garbage()];
  const inline = await t.pool({ workers: 0 });
  equal(await inline.load(inputs), await (await t.pool()).load(inputs));
  equal(
    (await collect(inline.loader(inputs, { batchSize: 2 }))).map((batch) => batch.indices),
    [[0, 1], []],
  );
});

test("fast mode keeps the grid and changes the pixels of a JPEG that shrinks a lot", async (t) => {
  const load = async (fast) =>
    (await (await t.pool({ fast, maxSeqLen: 6 })).load([`${t.server}/photo.jpg`]))[0];
  const [exact, fast] = [await load(false), await load(true)];
  equal(fast.info, exact.info);
  differ(fast.tensors.patches.data, exact.tensors.patches.data);
});

test("each gives results as they are ready when asked to", async (t) => {
  const channel = t.channel();
  const pool = await t.source({ sourceOptions: { channel: channel.id } });
  const order = [];
  for await (const { index } of pool.each(["held", 1, 2], { inOrder: false })) {
    if (order.push(index) === 2) await channel.release();
  }
  equal(order, [1, 2, 0]);
});

test("the caller's source starts once per worker, and is told the seed, epoch and index", async (t) => {
  const outcomes = await (await t.source()).load(Array(40).fill("about"), { seed: 5, epoch: 2 });
  equal(outcomes[7].item.draw, { seed: 5, epoch: 2, index: 7 });
  const items = outcomes.map(({ item }) => item);
  equal(new Set(items.map(({ worker, workers }) => `${worker}/${workers}`)).size, 2);
  equal(new Set(items.map(({ id }) => id)).size, 2);
});

test("a key or an item that cannot cross threads costs that item alone", async (t) => {
  const [batch] = await collect((await t.source()).loader([1, () => {}, "function", 2], { batchSize: 4 }));
  equal(batch.items, [1, 2]);
  failed({ error: batch.errors[0] }, "read", /key cannot be sent/);
  failed({ error: batch.errors[1] }, "worker", /item cannot leave/);
});

test("a pool's option that is unknown or cannot work is refused", async (t) => {
  const source = sourceUrl("keys");
  for (const [options, why] of [
    [{ patch_size: 16 }, /patch_size is not an option.*patchSize/],
    [{ workers: -1 }, /workers must be a whole number/],
    [{ workers: "4" }, /workers must be/],
    [{ timeoutMs: Number.NaN }, /timeoutMs must be/],
    [{ maxPixels: 0 }, /maxPixels must be/],
    [{ workers: 0, timeoutMs: 5 }, /timeoutMs needs at least one worker/],
    [{ workers: 0, backend: "shared" }, /at least one worker/],
    [{ backend: "gpu" }, /backend must be/],
    [{ recipe: "vit", maxSeqLen: 10 }, /does not apply/],
    [{ augment: { flip: true } }, /augment.flip is not an option/],
    [{ source, recipe: "vit" }, /recipe is not an option/],
    [{ source, sourceOptions: { failToStart: true } }, /could not start: no database/],
    [{ source: sourceUrl("stream") }, /exports no function named load/],
    [{ source: sourceUrl("missing") }, /could not start/],
    [{ wasmUrl: `${t.server}/missing.wasm` }, /404.*wasmUrl/],
    [{ workerUrl: sourceUrl("missing") }, /worker failed/],
  ]) {
    await rejects(createPool({ workers: 1, ...options }), why);
  }
  await rejects((await t.pool()).load("one.jpg"), /a list of inputs/);
});

test("where the shared backend cannot run, createPool says what is missing", async (t) => {
  const why = !inBrowsers(t)
    ? /only in browsers/
    : /Cross-Origin-Opener-Policy.*Cross-Origin-Embedder-Policy/;
  await rejects(createPool({ backend: "shared" }), why);
});

test(
  "the page's main thread never runs the decoder",
  async (t) => {
    const calls = [];
    const { instantiate } = WebAssembly;
    WebAssembly.instantiate = async (...args) => {
      const { exports } = await instantiate(...args);
      const spy = ([name, value]) => [
        name,
        typeof value === "function" ? (...values) => calls.push(name) && value(...values) : value,
      ];
      return { instance: { exports: Object.fromEntries(Object.entries(exports).map(spy)) }, module: args[0] };
    };
    try {
      // A URL of its own gets a new instance, which is the one that is watched.
      const wasmUrl = "/node_modules/patchfeed/dist/patchfeed.wasm?watched";
      await (await t.pool({ wasmUrl })).load([`${t.server}/photo.jpg`]);
      ok(calls.includes("window_take") && !calls.includes("engine_run"), "scheduling calls alone");
      await (await t.pool({ wasmUrl, workers: 0, backend: "isolated" })).load([`${t.server}/photo.jpg`]);
      ok(calls.includes("engine_run"), "the watch to see workers: 0 decode");
    } finally {
      WebAssembly.instantiate = instantiate;
    }
  },
  inBrowsers,
);
