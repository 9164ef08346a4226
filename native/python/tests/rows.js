// Prints one epoch for compare_hosts.py: its batches and its failures, or null if it is refused.

import { createHash } from "node:crypto";
import { createPool, openDataset } from "patchfeed";

const [name, recipe, { max_seq_len, image_column, ...options }] = JSON.parse(process.argv[2]);
const hash = ([name, { data }]) => [name, createHash("sha256").update(data).digest("hex")];

async function epoch(pool) {
  const dataset = await openDataset(name, { ...options, imageColumn: image_column });
  const [batches, failures] = [[], []];
  for await (const { keys, fields, tensors, errors } of pool.loader(dataset, { batchSize: 32 })) {
    if (keys.length) batches.push([keys, fields, Object.fromEntries(Object.entries(tensors).map(hash))]);
    failures.push(...errors.map(({ key, stage, kind }) => [key, stage, kind]));
  }
  return batches.length ? [batches, failures] : null;
}

const pool = await createPool({ recipe, maxSeqLen: max_seq_len, workers: 1 });
console.log(JSON.stringify(await epoch(pool).catch(() => null)));
await pool.close();
