// Prints one epoch for compare_hosts.py: its batches and its failures, or null if it is refused.

import { createHash } from "node:crypto";
import { createLoader } from "patchfeed";

const [name, recipe, options] = JSON.parse(process.argv[2]);
const spelt = ([key, value]) => [key.replace(/_(\w)/g, (_, letter) => letter.toUpperCase()), value];

/** Those in lists have their places in their names, as in an export. */
function hashes(holder, prefix = "") {
  return Object.entries(holder).flatMap(([name, it]) =>
    it.data
      ? [[prefix + name, createHash("sha256").update(it.data).digest("hex")]]
      : hashes(it, `${prefix}${name}.`),
  );
}

async function epoch() {
  const given = { ...Object.fromEntries(Object.entries(options).map(spelt)), recipe };
  const loader = await createLoader(name, { ...given, workers: 1, epochs: 1 });
  const [batches, failures] = [[], []];
  for await (const { keys, fields, tensors, targets, errors } of loader) {
    if (keys.length) batches.push([keys, fields, Object.fromEntries(hashes({ ...tensors, ...targets }))]);
    failures.push(...errors.map(({ key, stage, kind }) => [key, stage, kind]));
  }
  await loader.close();
  return batches.length ? [batches, failures] : null;
}

console.log(JSON.stringify(await epoch().catch(() => null)));
