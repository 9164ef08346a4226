// Measures the loader itself in Node: a slow consumer's wait, the cost per item, and the start of a long list.

import { createPool } from "patchfeed";
import { commandLine, picturesIn, print, rounded } from "./shared.js";

const { values, folder } = commandLine("loader.js [--workers N] [--json] FOLDER", {
  workers: 1,
  json: { type: "boolean", default: false },
});
const { workers } = values;

/** A consumer that blocks its thread for twice as long as a batch takes to load, over three epochs. */
async function waitedPercent() {
  const pool = await createPool({ workers });
  const paths = picturesIn(folder);
  const keys = Array.from({ length: 64 }, (_, at) => paths[at % paths.length]);
  await pool.load(keys);
  const started = performance.now();
  await pool.load(keys);
  const stepMs = (2 * (performance.now() - started)) / 4;
  const loader = pool.loader(keys, { batchSize: 16, shuffle: 1 });
  let first;
  for (let epoch = 0; epoch < 3; epoch++) {
    for await (const _batch of loader) {
      first ??= loader.stats();
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, stepMs);
    }
  }
  const last = loader.stats();
  await pool.close();
  return (100 * (last.waitedMs - first.waitedMs)) / (last.elapsedMs - first.elapsedMs);
}

const pool = await createPool({ workers, source: "data:text/javascript,export const load = (key) => key" });
const numbers = (length) => Array.from({ length }, (_, index) => index);

async function microsecondsPerItem() {
  const loader = pool.loader(numbers(50_000), { batchSize: 32, epochs: 1 });
  for await (const _batch of loader);
  const { elapsedMs, items } = loader.stats();
  return (1000 * elapsedMs) / items;
}

async function firstBatchMs(keys) {
  const started = performance.now();
  await pool.loader(keys, { batchSize: 32, shuffle: 1 })[Symbol.asyncIterator]().next();
  return performance.now() - started;
}

print(
  {
    workers,
    slow_consumer_waited_percent: rounded(await waitedPercent()),
    no_op_us_per_item: rounded(await microsecondsPerItem()),
    ten_million_keys_start_ms: rounded(await firstBatchMs(numbers(10_000_000))),
  },
  values.json,
);
await pool.close();
