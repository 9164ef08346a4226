import { backendTest, collect, equal, failed, inBrowsers, ok, range, rejects, test } from "./harness.js";
import { bmp, garbage } from "./pictures.js";

/** Long enough for a small picture on a busy machine. */
const TIMEOUT_MS = 4000;

backendTest("a bad input is that item's error, with its stage and cause", async (t) => {
  const urls = ["missing.jpg", "login.jpg"].map((name) => `${t.server}/${name}`);
  const outcomes = await (await t.pool()).load([
    ...urls,
    new Uint8Array(),
    bmp(40, 40).slice(0, 999),
    null,
    bmp(9, 9),
  ]);
  equal(
    outcomes.map((outcome) => outcome.key),
    [...urls, 2, 3, 4, 5],
  );
  failed(outcomes[0], "read", /404/);
  failed(outcomes[1], "decode", /web page/);
  failed(outcomes[2], "decode", /empty/);
  failed(outcomes[3], "decode", /./);
  failed(outcomes[4], "read", /an input must be/);
  equal(
    [0, 3, 4, 5].map((at) => outcomes[at].error?.kind),
    ["not_found", "cut_short", "unsupported", undefined],
  );
});

backendTest("fetch options reach the server", async (t) => {
  const inputs = [`${t.server}/private.jpg`];
  failed((await (await t.pool()).load(inputs))[0], "read", /401/);
  const fetch = { headers: new Headers({ authorization: "Bearer key" }), credentials: "omit" };
  ok((await (await t.pool({ fetch })).load(inputs))[0].ok);
});

backendTest("each limit refuses just past its value", async (t) => {
  const picture = bmp(40, 30);
  for (const [name, value] of [
    ["maxPixels", 1200],
    ["maxSide", 40],
    ["maxFileBytes", picture.length],
    ["maxOutputBytes", 1024 * (768 + 4 + 1) + 16],
  ]) {
    const load = async (limit) => {
      const pool = await t.pool({ workers: 1, [name]: limit });
      return pool.load([picture, new Blob([picture])]).finally(() => pool.close());
    };
    for (const outcome of await load(value)) ok(outcome.ok, `${name} ${value} to pass`);
    for (const outcome of await load(value - 1)) failed(outcome, "limits", new RegExp(name));
  }
});

test("a download that never ends stops at maxFileBytes", async (t) => {
  const [outcome] = await (await t.pool({ maxFileBytes: 200_000 })).load([`${t.server}/endless`]);
  failed(outcome, "limits", /maxFileBytes/);
});

test("a read that never ends costs one item, after its tries", async (t) => {
  const [outcome] = await (await t.pool({ timeoutMs: 50 })).load([
    { key: "a", data: () => new Promise(() => {}) },
  ]);
  failed(outcome, "timeout", /50 ms.*tried 6 times/);
});

test(
  "a decoder that traps or hangs costs one item, and is replaced",
  async (t) => {
    const pool = await t.faultyPool({ timeoutMs: TIMEOUT_MS });
    const widths = [200, 13, 201, 202, 17, 203, 13, 204];
    const outcomes = await pool.load(widths.map((width) => bmp(width, 200)));
    const got = outcomes.map((outcome) => outcome.error?.stage ?? outcome.info.source.width);
    equal(got, [200, "worker", 201, 202, "timeout", 203, "worker", 204]);
  },
  inBrowsers,
);

backendTest("a picture that does not fit in WASM memory costs one item", async (t) => {
  // The short side grows to 64 pixels, so the thin picture's floats would take 2 GB.
  const recipe = { version: 1, base: "vit", size: { rule: "shortest_edge", pixels: 64 } };
  const limits = { maxOutputBytes: 2 ** 40, maxPixels: 2 ** 40, maxSide: 2 ** 31 };
  const outcomes = await (await t.pool({ recipe, ...limits })).load([bmp(9, 9), bmp(1, 200_000), bmp(9, 9)]);
  equal(
    outcomes.map((outcome) => outcome.ok),
    [true, false, true],
  );
});

test("a source's error, death or hang reaches the consumer, and costs one item", async (t) => {
  const pool = await t.source({ workers: 1, timeoutMs: TIMEOUT_MS });
  const [batch] = await collect(pool.loader([1, "throw", 2, "die", 3, "spin", 4], { batchSize: 7 }));
  equal(
    [batch.items, batch.indices],
    [
      [1, 2, 3, 4],
      [0, 2, 4, 6],
    ],
  );
  equal(
    batch.errors.map(({ key, index }) => [key, index]),
    [
      ["throw", 1],
      ["die", 3],
      ["spin", 5],
    ],
  );
  failed({ error: batch.errors[0] }, "read", /no such row/);
  failed({ error: batch.errors[1] }, "worker", /out of the blue/);
  failed({ error: batch.errors[2] }, "timeout", /4000 ms/);
});

test("the time-out runs from an item's start, not from its place in the queue", async (t) => {
  const pool = await t.source({ workers: 1, timeoutMs: TIMEOUT_MS / 2 });
  equal(
    (await pool.load(["spin", "spin", 1])).map((outcome) => outcome.ok),
    [false, false, true],
  );
});

backendTest("an abort rejects the call, ends its downloads, and leaks nothing into the next", async (t) => {
  const pool = await t.pool({ workers: 1, timeoutMs: Number.POSITIVE_INFINITY });
  const controller = new AbortController();
  const inputs = [bmp(9, 9), `${t.server}/never`, ...range(50).map(() => garbage())];
  await rejects(
    pool.load(inputs, { signal: controller.signal, onProgress: () => controller.abort() }),
    /AbortError/,
  );
  await rejects(pool.load([], { signal: controller.signal }), /AbortError/);
  equal(
    (await pool.load([bmp(21, 9)])).map(({ info }) => info.source.width),
    [21],
  );
});

test("an abort frees a worker that is stuck in the caller's source", async (t) => {
  const channel = t.channel();
  const pool = await t.source({
    workers: 1,
    timeoutMs: Number.POSITIVE_INFINITY,
    sourceOptions: { channel: channel.id },
  });
  const controller = new AbortController();
  const stuck = rejects(pool.load(["spin"], { signal: controller.signal }), /AbortError/);
  await channel.until((heard) => heard.length > 0);
  controller.abort();
  await stuck;
  equal((await pool.load([7]))[0].item, 7);
});

test("an error in onProgress rejects that call alone", async (t) => {
  const pool = await t.source();
  await rejects(pool.load(range(99), { onProgress: () => JSON.parse("{") }), /SyntaxError/);
  equal(await pool.load([7]), [{ ok: true, key: 7, item: 7 }]);
});
