import { collect, differ, equal, failed, range, rejects, sorted, sourceUrl, test } from "./harness.js";

const itemsOf = async (loader) => (await collect(loader)).map((batch) => batch.items);
const over = (t, items, options, more) => t.stream({ sourceOptions: { items, ...more }, ...options });

test("a stream keeps its state over epochs, on a worker or on the calling thread", async (t) => {
  for (const workers of [1, 0]) {
    const loader = await over(t, ["epochs", null, undefined, []], { workers, batchSize: 3 });
    equal(
      [await itemsOf(loader), await itemsOf(loader)],
      [
        [[1, null, undefined], [[]]],
        [[2, null, undefined], [[]]],
      ],
    );
    await rejects(() => loader.position(), /no position/);
    const { items, batches, failures } = loader.stats();
    equal([items, batches, failures], [8, 4, 0]);
  }
});

test("several workers' shards merge round-robin, batched in the worker or after the merge", async (t) => {
  const epoch = async (options) => itemsOf(await over(t, range(7), { workers: 2, batchSize: 2, ...options }));
  equal(await epoch({}), [[0, 1], [2, 3], [4, 5], [6]]);
  equal(await epoch({ dropLast: true }), [
    [0, 1],
    [2, 3],
    [4, 5],
  ]);
  equal(await epoch({ batchIn: "worker" }), [[0, 2], [1, 3], [4, 6], [5]]);
  equal(await epoch({ batchIn: "worker", dropLast: true }), [
    [0, 2],
    [1, 3],
    [4, 6],
  ]);
});

test("a stream takes a custom collate, and an empty one ends at once", async (t) => {
  const loader = await over(t, range(4), { batchSize: 2, collate: (items) => items.join("+") });
  equal(
    (await collect(loader)).map((batch) => batch.value),
    ["0+1", "2+3"],
  );
  const empty = await over(t, [], { workers: 2 });
  equal([await collect(empty), await collect(empty)], [[], []]);
});

test("an Error that a stream yields takes one place in its batch, and is never dropped", async (t) => {
  const items = [0, new Error("first"), 2, 3, 4, new Error("last")];
  const batches = await collect(await over(t, items, { batchSize: 4, dropLast: true }));
  equal(
    batches.map(({ items, errors }) => [...items, errors[0].message]),
    [[0, 2, 3, "first"], ["last"]],
  );
});

test("a shuffle buffer is seeded as in Rust, and new each epoch", async (t) => {
  const epochs = async (seed) => {
    const loader = await over(t, range(10), { shuffle: { seed, buffer: 4 }, batchSize: 10 });
    return [...(await itemsOf(loader)), ...(await itemsOf(loader))];
  };
  const [first, second] = await epochs(42);
  equal([first, sorted(second)], [[2, 3, 5, 4, 6, 8, 7, 0, 9, 1], range(10)]);
  differ(first, second);
  equal(await epochs(42), [first, second]);
  differ((await epochs(2))[0], first);
});

test("a stream runs four items ahead by default, and not at all during a pause", async (t) => {
  const channel = t.channel();
  const loader = await over(t, range(50), {}, { channel: channel.id });
  await channel.until((heard) => heard.length >= 4);
  const pause = await loader.pause();
  const epoch = loader[Symbol.asyncIterator]();
  for (const _ of range(3)) await epoch.next();
  (await loader.pause()).resume();
  equal(channel.heard.length, 4);
  pause.resume();
  await channel.until((heard) => heard.length >= 7);
  (await loader.pause()).resume();
  equal(channel.heard.length, 7);
});

test("leaving a stream's epoch early, then starting the next, gives a whole fresh epoch", async (t) => {
  for (const size of [3, 40]) {
    const loader = await over(t, range(size), { workers: 2 });
    for await (const _ of loader) break;
    const second = await collect(loader);
    equal(
      second.map(({ epoch, items }) => [epoch, ...items]),
      range(size).map((item) => [1, item]),
    );
  }
});

test("without skip, a stream's throw, death or hang ends its share of that epoch alone", async (t) => {
  for (const [trouble, stage, cause] of [
    ["throw", "worker", /bad record/],
    ["die", "worker", /out of the blue/],
    ["spin", "timeout", /3000 ms/],
  ]) {
    const items = [0, 1, trouble, 3, 4, 5];
    const loader = await over(t, items, { workers: 2, batchSize: 9, timeoutMs: 3000 });
    const [broken] = await collect(loader);
    equal([broken.items, broken.errors.length, broken.errors[0].worker], [[0, 1, 3, 5], 1, 0]);
    failed({ error: broken.errors[0] }, stage, cause);
    equal(await itemsOf(loader), [items]);
  }
  const [batch] = await collect(await over(t, [1, "function"], { batchSize: 2 }));
  failed({ error: batch.errors[0] }, "worker", /cannot leave/);
});

test("closing a stream returns with a full queue or a waiting consumer, and twice", async (t) => {
  const full = await over(t, range(99));
  await full.close();
  await full.close();
  await rejects(collect(full), /after close/);
  const stuck = await over(t, [0, "spin"]);
  const epoch = stuck[Symbol.asyncIterator]();
  await epoch.next();
  await Promise.all([rejects(epoch.next(), /after close/), stuck.close()]);
});

test("a stream that cannot start is refused at construction", async (t) => {
  await rejects(over(t, [], { workers: 2 }, { failToStart: true }), /could not start: no socket/);
  await rejects(t.stream({ source: sourceUrl("keys") }), /no function named createStream/);
  await rejects(over(t, [], { shuffle: 1 }), /shuffle must be an object with seed, buffer/);
  await rejects(over(t, [], { resume: {} }), /resume is not an option/);
  await rejects(over(t, [], { workers: 0, timeoutMs: 1 }), /at least one worker/);
});
