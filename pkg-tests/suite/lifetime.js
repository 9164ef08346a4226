import { collect, equal, indicesOf, range, rejects, test } from "./harness.js";
import { bmp } from "./pictures.js";

test("closing returns before first use, mid-epoch, with a full queue, between epochs, and twice", async (t) => {
  const moments = [
    () => {},
    (loader) => loader[Symbol.asyncIterator]().next(),
    (_loader, pool) => pool.load([0]),
    (loader) => collect(loader),
  ];
  for (const reach of moments) {
    const pool = await t.source({ workers: 1 });
    const [loader, other] = [pool.loader(range(9), { prefetch: 2 }), pool.loader(range(2))];
    await reach(loader, pool);
    await Promise.all([loader.close(), loader.close()]);
    for (const use of [() => collect(loader), () => loader.pause()]) {
      await rejects(use, /after close/);
    }
    equal(await indicesOf(other), [[0], [1]]);
    await pool.close();
    await pool.close();
    for (const use of [
      () => pool.load([]),
      () => pool.loader([]),
      () => pool.pause(),
      () => collect(other),
    ]) {
      await rejects(use, /after close/);
    }
  }
});

test("closing rejects the calls that wait, even on a stuck or paused pool", async (t) => {
  const channel = t.channel();
  const pool = await t.source({ workers: 1, sourceOptions: { channel: channel.id } });
  const waits = [pool.load(["spin"]), collect(pool.loader([1]))].map((wait) => rejects(wait, /after close/));
  await channel.until((heard) => heard.length > 0);
  waits.push(rejects(pool.pause(), /after close/));
  await pool.close();
  await Promise.all(waits);
});

test("pools start, load and close time after time", async (t) => {
  for (const round of range(25)) {
    const pool = await t.source();
    equal((await pool.load([round]))[0].item, round);
    await pool.close();
  }
});

test("a loader's signal closes it", async (t) => {
  const controller = new AbortController();
  const epoch = collect((await t.source()).loader(["held"], { signal: controller.signal }));
  controller.abort(new Error("enough"));
  await rejects(epoch, /enough/);
});

test("a position outlives its loader and its pool, and counts only what was delivered", async (t) => {
  const inputs = Array(12).fill(bmp(9, 9));
  for (const end of [
    ({ loader }) => loader.close(),
    ({ pool }) => pool.close(),
    ({ controller }) => controller.abort(),
  ]) {
    const [pool, controller] = [await t.pool({ workers: 1 }), new AbortController()];
    const loader = pool.loader(inputs, { batchSize: 4, signal: controller.signal });
    const epoch = loader[Symbol.asyncIterator]();
    await epoch.next();
    const second = epoch.next().then(
      () => 8,
      () => 4,
    );
    await end({ pool, loader, controller });
    const delivered = await second;
    equal([loader.position().next, loader.stats().items], [delivered, delivered]);
  }
});

test("pools, loaders and streams are disposed of by `await using`", async (t) => {
  const asyncDispose = Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose");
  const pool = await t.source();
  const [loader, stream] = [pool.loader([1]), await t.stream({ sourceOptions: { items: [1] } })];
  for (const [owner, use] of [
    [loader, collect],
    [stream, collect],
    [pool, () => pool.load([1])],
  ]) {
    await owner[asyncDispose]();
    await rejects(use(owner), /after close/);
  }
});

test("waiting sets no timer on the consumer's thread", async (t) => {
  const channel = t.channel();
  const pool = await t.source({ sourceOptions: { channel: channel.id } });
  const real = ["setTimeout", "setInterval", "setImmediate"].map((name) => [name, globalThis[name]]);
  const used = [];
  for (const [name, set] of real) globalThis[name] = (...args) => used.push(name) && set(...args);
  try {
    const epoch = indicesOf(pool.loader(["held"], { epochs: 1 }));
    await channel.until((heard) => heard.length > 0);
    channel.say("go");
    equal([await epoch, used], [[[0]], []]);
  } finally {
    Object.assign(globalThis, Object.fromEntries(real));
  }
});
