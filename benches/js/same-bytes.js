// Checks that Node and the browsers give the native command's tensors and failures, byte for byte.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { CHECKOUT, commandLine, withFilesInBrowser } from "./shared.js";

const { values, folder } = commandLine(
  "same-bytes.js [--bin PROGRAM] [--hosts node,chromium,firefox] [--package FOLDER] [--recipe NAME]... " +
    "[--models FOLDER] [--batch-size N] [--resampler NAME] [--dtype TYPE] [--fast] FOLDER",
  {
    bin: { type: "string", default: join(CHECKOUT, "target/release/patchfeed") },
    hosts: { type: "string", default: "node,chromium,firefox" },
    package: { type: "string", default: CHECKOUT },
    recipe: { type: "string", multiple: true, default: [] },
    models: { type: "string" },
    "batch-size": 1,
    resampler: { type: "string" },
    dtype: { type: "string" },
    fast: { type: "boolean", default: false },
  },
);
const { resampler, dtype, fast, "batch-size": batchSize } = values;

const TYPES = { BOOL: "bool", U: "uint", I: "int", F: "float", BF: "bfloat" };
const typeOf = (dtype) => dtype.replace(/^[A-Z]+/, (letters) => TYPES[letters]);

/** Each folder in `models` that holds a config, however deep. */
function modelsIn(models) {
  const configs = readdirSync(models, { recursive: true }).filter((name) => name.endsWith("config.json"));
  if (configs.length === 0) throw new Error(`no models in ${models}`);
  return [...new Set(configs.map((name) => join(models, dirname(name))))].sort();
}

/** Each batch's keys with one line per tensor and its hash; and the stage and kind of each key that failed. */
function nativeResults(recipe) {
  const out = mkdtempSync(join(tmpdir(), "patchfeed-"));
  try {
    const named = Object.entries({ out, recipe, resampler, dtype, "batch-size": batchSize });
    const options = named.flatMap(([name, value]) => (value ? [`--${name}`, String(value)] : []));
    const ran = spawnSync(values.bin, ["export", folder, ...options, ...(fast ? ["--fast"] : [])]);
    if (ran.status !== 0 && ran.status !== 1) throw ran.error ?? new Error(String(ran.stderr));
    const results = [];
    for (const name of readdirSync(out).filter((name) => name.endsWith(".safetensors"))) {
      const file = readFileSync(join(out, name));
      const start = 8 + Number(file.readBigUInt64LE());
      const { __metadata__: metadata, ...tensors } = JSON.parse(file.subarray(8, start));
      const lines = Object.entries(tensors).map(([name, { dtype, shape, data_offsets }]) => {
        const hash = createHash("sha256").update(file.subarray(...data_offsets.map((at) => start + at)));
        return `${name} ${typeOf(dtype)} ${shape} ${hash.digest("hex")}`;
      });
      const keys = JSON.parse(metadata.keys);
      if (keys.length > 0) results.push([keys, lines.sort().join("\n")]);
    }
    for (const line of readFileSync(join(out, "errors.jsonl"), "utf8").split("\n").filter(Boolean)) {
      const { key, stage, kind } = JSON.parse(line);
      // One that could not join its batch fails again only behind another picture.
      if (batchSize === 1 || stage !== "resize") results.push([[key], `${stage} ${kind}`]);
    }
    return results;
  } finally {
    rmSync(out, { recursive: true, force: true });
  }
}

/** The same lines for the same batches, from the package. It runs in Node and, as its text, in the browsers. */
async function packageResults(inputs, { entry, batches, ...options }) {
  const pool = await (await import(entry)).createPool(options);
  const results = [];
  for await (const { tensors, errors } of pool.loader(inputs, {
    batchSampler: () => batches,
    epochs: 1,
    keepGoing: true,
  })) {
    const lines = Object.entries(tensors).map(async ([name, { type, dims, data }]) => {
      const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", data));
      return `${name} ${type} ${dims} ${Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
    });
    const error = errors.at(-1);
    results.push(error ? `${error.stage} ${error.kind}` : (await Promise.all(lines)).sort().join("\n"));
  }
  await pool.close();
  return results;
}

function report(label, expected, results) {
  const wrong = expected
    .map((native, at) => [...native, results[at]])
    .filter(([, native, got]) => native !== got);
  for (const [keys, native, got] of wrong)
    console.log(`${label}: ${keys}\nnative:\n${native}\nhere:\n${got}\n`);
  console.log(`${label}: ${expected.length - wrong.length}/${expected.length} equal`);
  if (wrong.length > 0 || expected.length === 0) process.exitCode = 1;
}

async function compare(recipe) {
  const expected = nativeResults(recipe);
  const paths = expected.flatMap(([keys]) => keys);
  let index = 0;
  const options = { fast, resampler, dtype, batches: expected.map(([keys]) => keys.map(() => index++)) };
  const entry = pathToFileURL(resolve(values.package, "dist/node.js")).href;
  for (const host of values.hosts.split(",")) {
    if (host === "node") {
      report(`${recipe}, node`, expected, await packageResults(paths, { entry, recipe, ...options }));
      continue;
    }
    // A page cannot read a folder, so it gets the recipe that Node found there.
    const saved = (await (await import(entry)).loadRecipe({ recipe })).toJSON();
    for (const backend of ["isolated", "shared"]) {
      const run = (evaluate) =>
        evaluate(packageResults, { entry: "patchfeed", backend, recipe: saved, ...options });
      report(
        `${recipe}, ${host}, ${backend}`,
        expected,
        await withFilesInBrowser({ host, backend, root: values.package, paths }, run),
      );
    }
  }
}

const recipes = [...values.recipe, ...(values.models ? modelsIn(values.models) : [])];
for (const recipe of recipes.length > 0 ? recipes : ["jtp3"]) await compare(recipe);
