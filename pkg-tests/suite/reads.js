// Downloads, and the caller's own ways to read.

import { loadRecipe } from "patchfeed";
import { backendTest, collect, equal, failed, ok, range, rejects, test } from "./harness.js";
import { bmp } from "./pictures.js";

/** Inputs whose reads wait until they are let go. */
function heldReads(count) {
  const [started, signals] = [[], []];
  let wake = () => {};
  const data = ({ signal }) =>
    new Promise((resolve) => {
      started.push(() => resolve(bmp(9, 9)));
      signals.push(signal);
      wake();
    });
  const until = async (wanted) => {
    while (started.length < wanted) await new Promise((resolve) => (wake = resolve));
  };
  return { inputs: range(count).map((at) => ({ key: `${at}`, data })), started, signals, until };
}

test("reads have a limit of their own, and hold no worker", async (t) => {
  for (const [reads, expected] of [
    [undefined, 32],
    [3, 3],
  ]) {
    const pool = await t.pool({ workers: 1, reads });
    const { inputs, started, until } = heldReads(expected + 1);
    const loading = pool.load(inputs);
    await until(expected);
    ok((await pool.load([bmp(9, 9)]))[0].ok);
    equal(started.length, expected);
    started[0]();
    await until(expected + 1);
    for (const finish of started) finish();
    ok((await loading).every((outcome) => outcome.ok));
  }
});

test("reads stop while the bytes that wait for a worker fill their budget", async (t) => {
  const pool = await t.pool({ workers: 1, reads: 2, maxReadBytes: 1 });
  const { inputs, started, until } = heldReads(4);
  const loading = pool.load(inputs);
  await until(2);
  for (const finish of started) finish();
  // Now that their size is known, one is all that fits.
  await until(3);
  await pool.load([bmp(9, 9)]);
  equal(started.length, 3);
  started[2]();
  await until(4);
  started[3]();
  await loading;
});

test("a read is called when its turn comes, never during a pause, and is told of an abort", async (t) => {
  const pool = await t.pool({ workers: 1 });
  const { inputs, started, signals, until } = heldReads(9);
  const controller = new AbortController();
  const pause = await pool.pause();
  pool.loader(inputs, { prefetch: 2, signal: controller.signal });
  (await pool.pause()).resume();
  equal(started.length, 0);
  pause.resume();
  await until(2);
  await pool.load([bmp(9, 9)]);
  controller.abort();
  equal(
    signals.map(({ aborted }) => aborted),
    [true, true],
  );
  (await pool.pause()).resume();
});

backendTest("a busy server and a body that breaks off are tried again", async (t) => {
  const [outcome] = await (await t.pool()).load([`${t.server}/flaky.jpg?${Math.random()}`]);
  equal(outcome.error, undefined);
});

test("a read that hangs or fails for a passing reason is tried again, and any other is final", async (t) => {
  const pool = await t.pool({ timeoutMs: 3000 });
  const failing = (first) => {
    const sample = { key: "", data: () => (sample.tries++ === 0 ? first() : bmp(9, 9)), tries: 0 };
    return sample;
  };
  const thrown = (marks) => () => Promise.reject(Object.assign(new Error("no"), marks));
  const firsts = [
    () => new Promise(() => {}),
    thrown({ code: "ECONNRESET" }),
    thrown({ kind: "unavailable" }),
  ];
  firsts.push(thrown({ code: "ENOENT" }), thrown({}), () => "a path");
  const outcomes = await pool.load(firsts.map(failing));
  equal(
    outcomes.map(({ error }) => error?.kind ?? "ok"),
    ["ok", "ok", "ok", "not_found", "other", "unsupported"],
  );
});

backendTest("the caller's headers follow a redirect within their origin, and no other", async (t) => {
  const fetch = { headers: { "x-api-key": "secret", authorization: "Bearer key" } };
  const elsewhere = t.server.replace("127.0.0.1", "localhost");
  const moved = (target) => `${t.server}/moved?${encodeURIComponent(target)}`;
  const urls = ["/keyed.jpg", `${elsewhere}/stranger.jpg`, moved(`${elsewhere}/stranger.jpg`)].map(moved);
  const pool = await t.pool({ fetch });
  equal(
    (await pool.load(urls)).map(({ error }) => error),
    Array(3).fill(undefined),
  );
  failed((await pool.load([`${elsewhere}/stranger.jpg`]))[0], "read", /418/);
  const recipe = `${t.server}/moved.json?${encodeURIComponent(`${elsewhere}/stranger.json`)}`;
  equal((await loadRecipe({ recipe, fetch })).patchSize, 4);
});

test("a header that cannot be sent is refused without its value", async (t) => {
  await rejects(
    t.pool({ fetch: { headers: { "x-api-key": "top\nsecret" } } }),
    /^(?!.*secret).*fetch.headers/s,
  );
});

test("a fetch of the caller's own reads the pictures and the recipe", async (t) => {
  const asked = [];
  const own = (url, init) =>
    asked.push(new URL(url).pathname) && fetch(url, { ...init, headers: { "x-api-key": "secret" } });
  const pool = await t.pool({ fetch: own, recipe: `${t.server}/model/preprocessor_config.json` });
  const [batch] = await collect(pool.loader([`${t.server}/keyed.jpg`], { batchSize: 1, epochs: 1 }));
  equal([batch.errors, asked[0], asked.at(-1)], [[], "/model/preprocessor_config.json", "/keyed.jpg"]);
});

test(
  "a loop of redirects is not waited for",
  async (t) => {
    const [outcome] = await (await t.pool()).load([`${t.server}/loop.jpg`]);
    failed(outcome, "read", /^more than 20 redirects$/);
  },
  ({ host }) => host === "node",
);
