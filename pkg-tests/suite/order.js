import { collect, differ, equal, indicesOf, ok, range, rejects, seeded, sorted, test } from "./harness.js";
import { bmp } from "./pictures.js";

/** Ten keys in epochs 0 and 1, as tests/loader/order.rs pins them. */
const SEED_42 = [
  [2, 4, 6, 9, 5, 1, 8, 7, 3, 0],
  [8, 4, 7, 5, 1, 6, 2, 3, 9, 0],
];

test("a shuffle is the one that Rust pins, and is new each epoch", async (t) => {
  const loader = (await t.source()).loader(range(10), { shuffle: 42, batchSize: 10 });
  equal([await indicesOf(loader), await indicesOf(loader)], [[SEED_42[0]], [SEED_42[1]]]);
});

test("a version 1 position, as Rust saves it, resumes", async (t) => {
  const resume = JSON.parse('{"version":1,"seed":42,"len":10,"epoch":1,"next":4}');
  const pool = await t.source();
  const loader = pool.loader(range(10), { shuffle: 42, batchSize: 6, resume });
  equal(loader.position(), { ...resume, order: "shuffled" });
  await rejects(() => pool.loader(range(10), { seed: 42, resume: loader.position() }), /shuffle/);
  equal(await indicesOf(loader), [SEED_42[1].slice(4)]);
  await rejects(() => pool.loader(range(10), { shuffle: 43, resume }), /seed 42/);
  await rejects(() => pool.loader(range(11), { shuffle: 42, resume }), /length of 10/);
  await rejects(
    () => pool.loader(range(10), { shuffle: 42, resume: { ...resume, version: 2 } }),
    /version 2/,
  );
});

test("for any size, worker count and world size, each key comes once and in one order", async (t) => {
  const below = seeded(1);
  const pools = await Promise.all([0, 1, 3].map((workers) => t.source({ workers })));
  for (const shuffle of range(25)) {
    const [keys, world, batchSize] = [range(below(40)), 1 + below(4), 1 + below(5)];
    const epoch = (options) =>
      indicesOf(pools[below(3)].loader(keys, { shuffle, batchSize, epochs: 1, ...options }));
    const whole = (await epoch()).flat();
    equal(sorted(whole), keys);
    for (const rank of range(world)) {
      const mine = whole.filter((_, position) => position % world === rank);
      equal((await epoch({ shard: { rank, world } })).flat(), mine);
      const full = await epoch({ shard: { rank, world }, dropLast: true });
      const batches = Math.floor(keys.length / (world * batchSize));
      equal([full.length, full.flat()], [batches, mine.slice(0, batches * batchSize)]);
    }
  }
});

test("evenBatches gives a rank that is one batch short an empty one", async (t) => {
  const options = { batchSize: 2, shard: { rank: 1, world: 2 }, evenBatches: true };
  equal(await indicesOf((await t.pool()).loader(Array(5).fill(bmp(9, 9)), options)), [[1, 3], []]);
});

test("stopping anywhere and resuming equals never stopping", async (t) => {
  const pools = await Promise.all([2, 0].map((workers) => t.source({ workers })));
  const keys = range(9);
  for (const order of [
    { shuffle: 3, batchSize: 2, shard: { rank: 1, world: 2 } },
    { shuffle: 3, batchSize: 4, dropLast: true },
    { weighted: { weights: keys }, seed: 3, batchSize: 4 },
    { sampler: (epoch) => [epoch, 8, 8, 2, 5], batchSize: 2 },
    { batchSampler: (epoch) => [[epoch], [4, 5, 6], [], [1, 2]] },
  ]) {
    const stops = [];
    const rest = async (loader, onBatch) => {
      const batches = [];
      while (loader.position().epoch < 2) {
        for await (const { epoch, indices } of loader) {
          batches.push([epoch, indices]);
          onBatch?.(batches.length, loader.position());
        }
      }
      await loader.close();
      return batches;
    };
    const whole = await rest(pools[0].loader(keys, order), (taken, at) =>
      stops.push([taken, JSON.stringify(at)]),
    );
    ok(stops.length >= 4);
    for (const [taken, saved] of stops) {
      equal(
        await rest(pools[taken % 2].loader(keys, { ...order, resume: JSON.parse(saved) })),
        whole.slice(taken),
      );
    }
  }
});

test("a position resumes on another world size", async (t) => {
  const pool = await t.source();
  const ranks = (world, resume) =>
    range(world).map((rank) =>
      pool.loader(range(20), { shuffle: 5, batchSize: 2, shard: { rank, world }, resume }),
    );
  const before = ranks(2);
  const seen = await Promise.all(
    before.map(async (loader) => (await loader[Symbol.asyncIterator]().next()).value.indices),
  );
  const after = await Promise.all(ranks(3, before[0].position()).map(indicesOf));
  equal(sorted([seen, after].flat(3)), range(20));
});

test("samplers choose each epoch's indices, and a sampler's error reaches the consumer", async (t) => {
  const pool = await t.source();
  const sampler = (epoch, seed) => (epoch < 2 ? new Set([seed, epoch, 2]) : JSON.parse("{"));
  const loader = pool.loader(["a", "b", "c", "d"], { sampler, seed: 3, batchSize: 2 });
  const keysOf = async (loader) => (await collect(loader)).map((batch) => batch.keys.join(""));
  equal(
    [await keysOf(loader), await keysOf(loader)],
    [
      ["da", "c"],
      ["db", "c"],
    ],
  );
  await rejects(collect(loader), /sampler failed in epoch 2/);
  equal(await keysOf(pool.loader(["a", "b", "c"], { batchSampler: () => [[2, 2, 0], [1]] })), ["cca", "b"]);
});

test("weighted sampling follows the weights", async (t) => {
  const pool = await t.source();
  const draw = async (weighted, seed) =>
    (await indicesOf(pool.loader(range(3), { weighted, seed, batchSize: 400, epochs: 1 }))).flat();
  const drawn = await draw({ weights: [1, 0, 3], samples: 400 }, 1);
  const counts = range(3).map((key) => drawn.filter((index) => index === key).length);
  ok(
    counts[1] === 0 && counts[0] > 65 && counts[0] < 135 && drawn.length === 400,
    `about 100, 0, 300: ${counts}`,
  );
  differ(await draw({ weights: [1, 0, 3], samples: 400 }, 2), drawn);
  equal(sorted(await draw({ weights: new Float32Array([1, 0, 3]), samples: 2, replacement: false })), [0, 2]);
});
