// Prints one epoch for compare_hosts.py: its batches and its failures, or null if it is refused.

import { createHash } from "node:crypto";
import { createLoader } from "patchfeed";

const [name, recipe, { max_seq_len, image_column, ...options }] = JSON.parse(process.argv[2]);
const hash = ([name, { data }]) => [name, createHash("sha256").update(data).digest("hex")];

async function epoch() {
  const given = { ...options, recipe, maxSeqLen: max_seq_len, imageColumn: image_column };
  const loader = await createLoader(name, { ...given, workers: 1, epochs: 1 });
  const [batches, failures] = [[], []];
  for await (const { keys, fields, tensors, targets, errors } of loader) {
    const hashes = Object.fromEntries(Object.entries({ ...tensors, ...targets }).map(hash));
    if (keys.length) batches.push([keys, fields, hashes]);
    failures.push(...errors.map(({ key, stage, kind }) => [key, stage, kind]));
  }
  await loader.close();
  return batches.length ? [batches, failures] : null;
}

console.log(JSON.stringify(await epoch().catch(() => null)));
