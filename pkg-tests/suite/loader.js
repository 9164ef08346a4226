import { backendTest, collect, equal, indicesOf, ok, range, rejects, test } from "./harness.js";
import { bmp, garbage } from "./pictures.js";

const mixed = () => [bmp(48, 32), garbage(), bmp(16, 32), bmp(32, 32)];

backendTest("a batch stacks its good items, and lists its errors without refilling", async (t) => {
  const pool = await t.pool({ maxSeqLen: 8 });
  const loader = pool.loader(mixed(), { batchSize: 3 });
  const [first, second, ...none] = await collect(loader);
  equal([loader.length, first.keys, first.indices, second.indices, none], [2, [0, 2], [0, 2], [3], []]);
  equal(
    first.errors.map(({ key, index, stage }) => [key, index, stage]),
    [[1, 1, "decode"]],
  );
  const [a, , b] = await pool.load(mixed());
  equal(first.infos, [a.info, b.info]);
  equal(Object.keys(first.tensors), ["patches", "coords", "valid", "grid"]);
  for (const [name, { type, data, dims }] of Object.entries(a.tensors)) {
    const both = data.constructor.from([...data, ...b.tensors[name].data]);
    equal(first.tensors[name], { type, data: both, dims: [2, ...dims] }, name);
  }
});

test("a batch with no good item is still delivered, and does not end the epoch", async (t) => {
  const batches = await collect((await t.pool()).loader([garbage(), garbage(), bmp(9, 9)], { batchSize: 2 }));
  equal([batches[0].tensors, batches[0].errors.length, batches[1].indices], [{}, 2, [2]]);
});

test("padding can stop at the longest item", async (t) => {
  const [{ tensors }] = await collect((await t.pool()).loader(mixed(), { batchSize: 3, padding: "longest" }));
  equal(
    [tensors.patches.dims, tensors.coords.dims, tensors.grid.data],
    [
      [2, 6, 768],
      [2, 6, 2],
      [2, 3, 2, 1],
    ],
  );
  equal(tensors.valid.data, [1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0]);
});

test("a batch can fill the caller's own, dirty buffers", async (t) => {
  const pool = await t.pool({ maxSeqLen: 8 });
  const buffers = {};
  const into = ({ name, byteLength }) =>
    (buffers[name] = new Uint8Array(byteLength + 16).fill(0xee).subarray(8));
  const [mine] = await collect(pool.loader(mixed(), { batchSize: 4, into }));
  equal(mine.tensors, (await collect(pool.loader(mixed(), { batchSize: 4 })))[0].tensors);
  ok(mine.tensors.patches.data.buffer === buffers.patches.buffer, "the caller's memory");
  equal(buffers.patches.at(-8), 0xee);
  await rejects(collect(pool.loader(mixed(), { into: () => new ArrayBuffer(4) })), /4 bytes for patches/);
});

backendTest("a consumer that falls behind gets the same tensors as one that keeps up", async (t) => {
  const pool = await t.pool({ workers: 1, recipe: "siglip2", maxSeqLen: 8 });
  const inputs = range(12).map((at) => (at === 7 ? garbage() : bmp(20 + at, 30)));
  const expected = await pool.load(inputs, { picture: true });
  for (const inOrder of [true, false]) {
    const outcomes = [];
    for await (const { index, ...outcome } of pool.each(inputs, { picture: true, inOrder })) {
      outcomes[index] = outcome;
      await pool.load([bmp(9, 9)]);
    }
    equal(outcomes, expected);
  }
});

test("what was prefetched is delivered during a pause", async (t) => {
  const pool = await t.pool({ workers: 1, maxSeqLen: 8 });
  const loader = pool.loader(Array(8).fill(bmp(9, 9)), { batchSize: 2, epochs: 1 });
  await pool.load([bmp(9, 9)]);
  await pool.pause();
  equal((await indicesOf(loader)).flat(), range(8));
});

test("a custom collate gets the good items, on the consumer", async (t) => {
  const collate = async (items) => items.map(({ info, tensors }) => [info.tokens, tensors.patches.dims]);
  const [batch] = await collect((await t.pool({ maxSeqLen: 8 })).loader(mixed(), { batchSize: 3, collate }));
  equal(batch.value, [
    [6, [8, 768]],
    [2, [8, 768]],
  ]);
});

test("a loader without batches gives single items", async (t) => {
  const pool = await t.pool({ maxSeqLen: 8 });
  const expected = (await pool.load(mixed())).map((outcome, index) => ({ ...outcome, index, epoch: 0 }));
  equal(await collect(pool.loader(mixed()).items()), expected);
  equal((await collect(pool.loader(mixed())))[0].tensors.patches.dims, [1, 8, 768]);
  await rejects(collect(pool.loader(mixed(), { batchSize: 2 }).items()), /without batchSize/);
});

test("an empty dataset ends at once, and a null or empty item does not end an epoch", async (t) => {
  const pool = await t.source();
  const empty = pool.loader([], { shuffle: 1 });
  equal([await collect(empty), await collect(empty), empty.length], [[], [], 0]);
  const keys = [null, undefined, "", 0, [], false, 1];
  equal(
    (await collect(pool.loader(keys))).map((batch) => batch.items[0]),
    keys,
  );
});

test("leaving an epoch early, then starting the next, gives a whole fresh epoch", async (t) => {
  const pool = await t.source();
  const options = { batchSize: 3, shuffle: 9 };
  const [unbroken, loader] = [pool.loader(range(20), options), pool.loader(range(20), options)];
  await collect(unbroken);
  const left = loader[Symbol.asyncIterator]();
  await left.next();
  const second = await collect(loader);
  equal(second, await collect(unbroken));
  await rejects(left.next(), /discarded/);
  loader.setEpoch(1);
  equal(await collect(loader), second);
});

test("prefetch is bounded, and runs across the epoch boundary", async (t) => {
  const channel = t.channel();
  const pool = await t.source({ workers: 1, sourceOptions: { channel: channel.id } });
  const loader = pool.loader(range(8), { batchSize: 2, prefetch: 3 });
  // One worker takes jobs in order, so whatever was started comes before the mark.
  const started = async () => {
    const mark = `mark ${channel.heard.length}`;
    await pool.load([mark]);
    await channel.until((heard) => heard.at(-1)?.key === mark);
    return channel.heard
      .filter(({ key }) => typeof key === "number")
      .map(({ key, epoch }) => `${epoch}:${key}`);
  };
  equal([await started(), loader.ready], [["0:0", "0:1", "0:2", "0:3", "0:4", "0:5"], 3]);
  const epoch = loader[Symbol.asyncIterator]();
  await epoch.next();
  await epoch.next();
  equal((await started()).slice(6), ["0:6", "0:7", "1:0", "1:1"]);
});

test("prefetch can cover a whole epoch, and stops after the last epoch", async (t) => {
  const pool = await t.source({ workers: 1 });
  const loader = pool.loader(range(100), { prefetch: "epoch", epochs: 1 });
  await pool.load([0]);
  equal(loader.ready, 100);
  equal((await collect(loader)).length, 100);
  await pool.load([0]);
  equal([loader.ready, await collect(loader)], [0, []]);
});

test(
  "workers go on loading while the consumer keeps its thread busy",
  async (t) => {
    const loaded = new Int32Array(new SharedArrayBuffer(4));
    const pool = await t.source({ sourceOptions: { counter: loaded } });
    pool.loader(range(64), { batchSize: 8, prefetch: 4 });
    for (let seen = 0; seen < 32; seen = Atomics.load(loaded, 0)) {
      ok(Atomics.wait(loaded, 0, seen, 60_000) !== "timed-out", "progress without the event loop");
    }
  },
  ({ host }) => host === "node",
);

test("workers persist between epochs", async (t) => {
  const loader = (await t.source({ workers: 1 })).loader(["about", "about"], { batchSize: 2 });
  const items = [...(await collect(loader)), ...(await collect(loader))].flatMap((batch) => batch.items);
  equal(
    items.map(({ loads, draw }) => [loads, draw.epoch]),
    [
      [1, 0],
      [2, 0],
      [3, 1],
      [4, 1],
    ],
  );
});

test("as-ready delivery lets batches pass a slow one, and has no position", async (t) => {
  const channel = t.channel();
  const pool = await t.source({ sourceOptions: { channel: channel.id } });
  const loader = pool.loader(["held", 1, 2], { inOrder: false, epochs: 1 });
  const order = [];
  for await (const batch of loader) if (order.push(...batch.indices) === 2) await channel.release();
  equal(order, [1, 2, 0]);
  await rejects(() => loader.position(), /no position/);
});

test("a pause waits for running items, and nothing starts until it ends", async (t) => {
  const channel = t.channel();
  const pool = await t.source({ workers: 1, sourceOptions: { channel: channel.id } });
  const loader = pool.loader(["held", ...range(8)], { epochs: 1 });
  await channel.until((heard) => heard.length === 1);
  const pausing = loader.pause();
  channel.say("go");
  const pause = await pausing;
  const { ready } = loader;
  ok(ready >= 1 && ready < 9, `the running item to be done, and not the rest, but ${ready} are`);
  // A second pause is answered only once any item that the first let through is done.
  (await pool.pause()).resume();
  (await pool.pause()).resume();
  equal(loader.ready, ready);
  pause[Symbol.dispose ?? Symbol.for("Symbol.dispose")]();
  pause.resume();
  equal((await indicesOf(loader)).flat(), range(9));
});

test("statistics count items, failures and the consumer's wait", async (t) => {
  const loader = (await t.source({ timeoutMs: 2000, workers: 1 })).loader([1, "spin", "spin", 2], {
    batchSize: 2,
    epochs: 1,
  });
  await collect(loader);
  const { firstWaitMs, waitedMs, elapsedMs, ...counts } = loader.stats();
  equal(counts, { items: 2, failures: 2, batches: 2 });
  ok(firstWaitMs > 1000, `a first wait of about 2000 ms, not ${firstWaitMs}`);
  ok(waitedMs > 1000 && waitedMs <= elapsedMs, `a wait of about 2000 ms, not ${waitedMs}`);
});

test("a loader's option that is unknown or cannot work is refused at construction", async (t) => {
  const [pool, inline, images] = [
    await t.source(),
    await t.source({ workers: 0 }),
    await t.pool({ workers: 0 }),
  ];
  const [sampler, batchSampler] = [() => [0], () => [[0]]];
  const resume = pool.loader(range(4)).position();
  for (const [owner, options, why] of [
    [pool, { batch_size: 2 }, /batch_size is not an option/],
    [pool, { batchSize: 0 }, /batchSize must be/],
    [pool, { shuffle: true }, /shuffle must be a whole number/],
    [pool, { shuffle: 2 ** 53 }, /shuffle must be/],
    [pool, { shuffle: 1, seed: 2 }, /two different seeds/],
    [pool, { shuffle: 1, sampler }, /choose one/],
    [pool, { batchSampler, batchSize: 2 }, /batch sampler/],
    [pool, { batchSampler, dropLast: true }, /batch sampler/],
    [pool, { sampler: () => [4] }, /index 4/],
    [pool, { sampler: () => [0.5] }, /0.5 is not an index/],
    [pool, { weighted: { weights: [1] } }, /1 weights for 4 keys/],
    [pool, { weighted: { weights: [1, 1, -1, 1] } }, /weight/],
    [pool, { shard: { rank: 2, world: 2 } }, /rank/],
    [pool, { shard: { rank: 0 } }, /shard.world must be/],
    [pool, { inOrder: false, resume }, /cannot resume/],
    [pool, { padding: "longest" }, /padding is not an option/],
    [inline, { prefetch: 2 }, /prefetch needs at least one worker/],
    [images, { collate: () => 0, padding: "longest" }, /padding is not an option/],
  ]) {
    await rejects(() => owner.loader(range(4), options), why);
  }
});
