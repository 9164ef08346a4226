// When inputs are taken from the caller, and what comes back with them.

import { backendTest, collect, equal, failed, ok, range, rejects, test } from "./harness.js";
import { bmp, garbage } from "./pictures.js";

/** Their files are equally long. */
const SIZES = [
  [8, 6],
  [12, 4],
  [4, 12],
];
const WIDTHS = SIZES.map(([width]) => width);
const widthsOf = (outcomes) => outcomes.map(({ info }) => info.source.width);

/** Each way to hand inputs over. It gives a function that finishes the call. */
const WAYS = {
  load: (pool, inputs) =>
    (
      (call) => () =>
        call
    )(pool.load(inputs)),
  each: (pool, inputs) =>
    (
      (call) => () =>
        collect(call)
    )(pool.each(inputs)),
  loader: (pool, inputs) =>
    (
      (loader) => () =>
        collect(loader.items())
    )(pool.loader(inputs, { prefetch: pool.workers || undefined })),
};

backendTest("bytes are those of the moment of the call, whatever holds them", async (t) => {
  const holders = [
    (bytes) => [bytes, bytes],
    (bytes) => [bytes, bytes.buffer],
    (bytes) => [bytes, new DataView(bytes.buffer)],
    (bytes) => [bytes, { key: "named", data: bytes }],
  ];
  if (globalThis.SharedArrayBuffer) {
    const shared = (bytes) => Object.assign(new Uint8Array(new SharedArrayBuffer(bytes.length)), bytes);
    holders.push(
      (bytes) => Array(2).fill(shared(bytes)),
      (bytes) => ((copy) => [copy, copy.buffer])(shared(bytes)),
    );
  }
  for (const pool of [await t.pool({ workers: 1 }), await t.pool({ workers: 0, backend: "isolated" })]) {
    for (const [name, way] of Object.entries(WAYS)) {
      const pairs = range(40).map((at) => holders[at % holders.length](bmp(8, 6)));
      const inputs = pairs.map(([, input]) => input);
      const finish = way(pool, inputs);
      for (const [bytes] of pairs) bytes.set(bmp(12, 4));
      inputs.fill(null);
      equal(widthsOf(await finish()), Array(40).fill(8), name);
    }
  }
});

test("a generator or a read may fill one buffer again and again", async (t) => {
  const pool = await t.pool();
  const sample = { key: "", data: bmp(8, 6), fields: {} };
  const refill = (size) => {
    sample.data.set(bmp(...size));
    sample.key = sample.fields.size = size.join("x");
    return sample;
  };
  function* samples() {
    for (const size of SIZES) yield refill(size);
  }
  async function* later() {
    yield* samples();
  }
  const names = SIZES.map((size) => [size.join("x"), { size: size.join("x") }]);
  for (const [way, make] of [
    ...Object.values(WAYS).map((way) => [way, samples]),
    [WAYS.load, later],
    [WAYS.each, later],
  ]) {
    const outcomes = await way(pool, make())();
    equal([widthsOf(outcomes), outcomes.map(({ key, fields }) => [key, fields])], [WIDTHS, names]);
  }
  equal(
    widthsOf(await pool.load(SIZES.map((size) => ({ key: "", data: async () => refill(size).data })))),
    WIDTHS,
  );
});

test("the keys of the caller's source, and its items, are those of their moment too", async (t) => {
  for (const workers of [1, 0]) {
    const key = { row: 0 };
    function* keys() {
      for (key.row = 0; key.row < 40; key.row++) yield key;
    }
    const outcomes = await (await t.source({ workers })).load(keys());
    equal(
      outcomes.map(({ item }) => item.row),
      range(40),
    );
    ok(outcomes[0].key === key, "the very key that was given");
    const stream = await t.stream({
      workers,
      batchSize: 3,
      sourceOptions: { items: Array(3).fill("reused") },
    });
    equal((await collect(stream))[0].items, [[0], [1], [2]]);
  }
});

test("each takes inputs only a few ahead, and closes an iterable that it leaves early", async (t) => {
  const pool = await t.pool({ workers: 1 });
  let [taken, closed] = [0, 0];
  function* endless() {
    try {
      for (taken = 1; ; taken++) yield bmp(9, 9);
    } finally {
      closed++;
    }
  }
  async function* later() {
    yield* endless();
  }
  for (const inputs of [endless(), later()]) {
    for await (const { index } of pool.each(inputs)) {
      await pool.load([bmp(9, 9)]);
      ok(taken <= index + 17, `at most 16 ahead of ${index}, but ${taken} are taken`);
      if (index === 20) break;
    }
  }
  equal(closed, 2);
});

test("each gives a result while its iterable waits, and then what the iterable throws", async (t) => {
  const pool = await t.pool();
  let release;
  async function* slow() {
    yield bmp(8, 6);
    await new Promise((resolve) => (release = resolve));
    yield bmp(12, 4);
    throw new Error("the camera is gone");
  }
  const seen = [];
  await rejects(async () => {
    for await (const outcome of pool.each(slow())) if (seen.push(outcome) === 1) release();
  }, /camera is gone/);
  equal(widthsOf(seen), [8, 12]);

  const controller = new AbortController();
  const stuck = pool.each(slow(), { signal: controller.signal });
  await stuck.next();
  await Promise.all([rejects(stuck.next(), /AbortError/), controller.abort()]);
  const idle = pool.each(slow());
  await idle.next();
  await Promise.all([rejects(idle.next(), /after close/), pool.close()]);
});

test("fields stay with their picture through shuffling and failure", async (t) => {
  const pool = await t.pool();
  const inputs = range(9).map((at) => ({
    key: `${at}`,
    data: at % 4 ? bmp(9, 9) : garbage(),
    fields: { at },
  }));
  for await (const { keys, fields } of pool.loader(inputs, { shuffle: 1, batchSize: 4 })) {
    equal(
      fields,
      keys.map((key) => ({ at: Number(key) })),
    );
  }
  const outcomes = await pool.load([inputs[0], { key: "b", data: bmp(9, 9), label: "007" }, bmp(9, 9)]);
  equal(
    outcomes.map(({ fields }) => fields),
    [{ at: 0 }, { label: "007" }, {}],
  );
});

test("a buffer that was detached costs that item", async (t) => {
  const gone = bmp(9, 9);
  structuredClone(gone, { transfer: [gone.buffer] });
  const [first, second] = await (await t.pool()).load([gone, bmp(9, 9)]);
  failed(first, "read", /detached/);
  ok(second.ok);
});
