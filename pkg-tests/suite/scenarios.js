// tests/scenarios.json, which the crate's tests run on threads and on processes.

import { openDataset } from "patchfeed";
import {
  backendTest,
  collect,
  equal,
  inBrowsers,
  matches,
  range,
  rejects,
  sourceUrl,
  test,
} from "./harness.js";
import { bmp } from "./pictures.js";

/** Long enough for a small picture on a busy machine. */
const TIMEOUT_MS = 3000;

const rowsOf = async (t, kind) => (await (await fetch(`${t.server}/tests/scenarios.json`)).json())[kind];
const spell = (key, { stage, kind }) => `${key}: ${stage} ${kind}`;
const keyed = ({ keys, errors }) => [[...keys, ...errors.map((error) => spell(error.key, error))]];

/** `spelled` gives the table's entries for one batch. */
async function meets(loader, row, spelled, expected = row.batches) {
  const counts = { items: 0, failures: 0 };
  for (const epoch of range(row.epochs ?? 2)) {
    const batches = await collect(loader);
    equal(batches.flatMap(spelled), expected, `${row.name}, in epoch ${epoch}:`);
    for (const { keys, items = keys, errors } of batches) {
      counts.items += items.length;
      counts.failures += errors.length;
    }
  }
  const { items, failures } = loader.stats();
  equal({ items, failures }, counts);
}

const loaderFor = (pool, inputs, { batchSize, epochs = 2 }) => pool.loader(inputs, { batchSize, epochs });

test("the scenario table holds for the caller's source", async (t) => {
  for (const row of await rowsOf(t, "sources")) {
    const pool = await t.source({
      source: sourceUrl("obedient"),
      workers: row.workers,
      timeoutMs: TIMEOUT_MS,
    });
    await meets(loaderFor(pool, row.keys, row), row, keyed);
  }
});

test(
  "the scenario table holds for decoders that trap and hang",
  async (t) => {
    const pictures = {
      fail: () => Promise.reject(new Error("told to fail")),
      die: bmp(13, 9),
      hang: bmp(17, 9),
    };
    for (const row of await rowsOf(t, "sources")) {
      const pool = await t.faultyPool({ workers: row.workers, timeoutMs: TIMEOUT_MS });
      const inputs = row.keys.map((key) => ({ key, data: pictures[key.split(" ")[0]] ?? bmp(9, 9) }));
      await meets(loaderFor(pool, inputs, row), row, keyed);
    }
  },
  inBrowsers,
);

backendTest("the scenario table holds for reads", async (t) => {
  const recipe = { version: 1, base: "vit", patch_size: 4, size: { rule: "keep" } };
  for (const row of await rowsOf(t, "reads")) {
    const tries = row.keys.map(() => 0);
    const read = (key, at) => async () => {
      const [size, manner = ""] = key.split(" ");
      if (++tries[at] <= Number(/^busy(\d+)/.exec(manner)?.[1])) {
        return new Response(null, { status: 503, headers: { "retry-after": "0" } });
      }
      return manner === "gone" ? new Response(null, { status: 404 }) : bmp(...size.split("x").map(Number));
    };
    const inputs = row.keys.map((key, at) => ({ key, data: read(key, at) }));
    await meets(loaderFor(await t.pool({ recipe, workers: row.workers }), inputs, row), row, keyed);
    equal(tries, row.tries, row.name);
  }
});

test("the scenario table holds for outages", async (t) => {
  const short = (key) => /([^/]*)\.jpg$/.exec(key)[1];
  const meet = async (row, at, inputsOf) => {
    const { name, patience, table, keys } = row;
    const folder = `${t.server}/away/${Math.random()}/${at}`;
    const opening = inputsOf(
      table ? [`${folder}/${table}.csv`] : keys.map((key) => `${folder}/${key}.jpg`),
      patience,
    );
    if (row.unlisted) return rejects(opening, /cannot be listed now.*patience/);
    const inputs = await opening;
    const pool = await t.pool({ workers: 1, reads: 1, timeoutMs: TIMEOUT_MS, patience, maxSeqLen: 4 });
    const [loader, batches] = [pool.loader(inputs, { batchSize: 2, epochs: 1 }), []];
    try {
      for await (const { keys, errors } of loader) {
        batches.push([...keys.map(short), ...errors.map((error) => spell(short(error.key), error))]);
      }
    } catch (error) {
      matches(error.message, /has been away for all of patience/);
      batches.push("outage");
      equal([loader.position().epoch, loader.position().next], [0, row.position], name);
    }
    equal(batches, row.batches, name);
    const spelled = ({ key, error }) => (error ? spell(short(key), error) : short(key));
    if (row.load) equal((await pool.load(inputs)).map(spelled), row.load, name);
  };
  for (const [at, row] of (await rowsOf(t, "outages")).entries()) {
    const asDataset = meet(row, at, (inputs, patience) => openDataset(inputs, { patience }));
    await Promise.all([asDataset, row.table || meet(row, at, (inputs) => inputs)]);
  }
});

// Here a stream's entries have no keys, so an error names its worker; and a loss is listed with the next batch.
test("the scenario table holds for streams", async (t) => {
  const isLoss = ({ message }) => /rest of its epoch/.test(message);
  for (const row of await rowsOf(t, "streams")) {
    const { streams, skips, batchSize, dropLast, shuffle } = row;
    const options = { workers: streams.length, batchSize, dropLast, shuffle, timeoutMs: TIMEOUT_MS };
    const loader = await t.stream({
      source: sourceUrl("obedient"),
      sourceOptions: { streams, skips },
      ...options,
    });
    const byWorker = (entry) =>
      entry.replace(/^.*(?=:)/, (key) => streams.findIndex((keys) => keys.includes(key)));
    const spelled = ({ items, errors }) => [
      ...errors.filter(isLoss).map(() => "lost"),
      [
        ...(shuffle ? items.sort() : items),
        ...errors.flatMap((error) => (isLoss(error) ? [] : spell(error.worker, error))),
      ],
    ];
    await meets(
      loader,
      row,
      spelled,
      row.batches.map((batch) => (batch === "lost" ? batch : batch.map(byWorker))),
    );
  }
});
