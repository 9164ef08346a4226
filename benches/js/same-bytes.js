// Checks that Node and the browsers give the native command's tensors and failures, byte for byte.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { CHECKOUT, commandLine, withFilesInBrowser } from "./shared.js";

const { values, folder } = commandLine(
  "same-bytes.js [--bin PROGRAM] [--hosts node,chromium,firefox] [--package FOLDER] [--recipe NAME] " +
    "[--resampler NAME] [--fast] FOLDER",
  {
    bin: { type: "string", default: join(CHECKOUT, "target/release/patchfeed") },
    hosts: { type: "string", default: "node,chromium,firefox" },
    package: { type: "string", default: CHECKOUT },
    recipe: { type: "string", default: "jtp3" },
    resampler: { type: "string" },
    fast: { type: "boolean", default: false },
  },
);
const { recipe, resampler, fast } = values;

const TYPES = { BOOL: "bool", U8: "uint8", I16: "int16", I32: "int32", I64: "int64", F32: "float32" };

/** For each key, one line per tensor with its hash, or the stage at which it failed. */
function nativeResults() {
  const out = mkdtempSync(join(tmpdir(), "patchfeed-"));
  try {
    const options = [
      "--recipe",
      recipe,
      ...(resampler ? ["--resampler", resampler] : []),
      ...(fast ? ["--fast"] : []),
    ];
    const ran = spawnSync(values.bin, ["export", folder, "--out", out, "--batch-size", "1", ...options]);
    if (ran.status !== 0 && ran.status !== 1) throw ran.error ?? new Error(String(ran.stderr));
    const results = new Map();
    for (const name of readdirSync(out).filter((name) => name.endsWith(".safetensors"))) {
      const file = readFileSync(join(out, name));
      const start = 8 + Number(file.readBigUInt64LE());
      const { __metadata__: metadata, ...tensors } = JSON.parse(file.subarray(8, start));
      const lines = Object.entries(tensors).map(([name, { dtype, shape, data_offsets }]) => {
        const hash = createHash("sha256").update(file.subarray(...data_offsets.map((at) => start + at)));
        return `${name} ${TYPES[dtype]} ${shape} ${hash.digest("hex")}`;
      });
      results.set(JSON.parse(metadata.keys)[0], lines.sort().join("\n"));
    }
    for (const line of readFileSync(join(out, "errors.jsonl"), "utf8").split("\n").filter(Boolean)) {
      const { key, stage } = JSON.parse(line);
      results.set(key, stage);
    }
    return results;
  } finally {
    rmSync(out, { recursive: true, force: true });
  }
}

/** The same lines from the package. It runs in Node and, as its text, in the browsers. */
async function packageResults(inputs, { entry, ...options }) {
  const pool = await (await import(entry)).createPool(options);
  const results = [];
  for await (const { tensors, errors } of pool.loader(inputs, { batchSize: 1, epochs: 1, prefetch: 4 })) {
    const lines = Object.entries(tensors).map(async ([name, { type, dims, data }]) => {
      const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", data));
      return `${name} ${type} ${dims} ${Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
    });
    results.push(errors[0]?.stage ?? (await Promise.all(lines)).sort().join("\n"));
  }
  await pool.close();
  return results;
}

const expected = nativeResults();
const keys = [...expected.keys()];
const options = { recipe, fast, ...(resampler && { resampler }) };

function report(label, results) {
  const wrong = keys.flatMap((key, at) => (results[at] === expected.get(key) ? [] : [[key, results[at]]]));
  for (const [key, got] of wrong)
    console.log(`${label}: ${key}\nnative:\n${expected.get(key)}\nhere:\n${got}\n`);
  console.log(`${label}: ${keys.length - wrong.length}/${keys.length} equal`);
  if (wrong.length > 0 || keys.length === 0) process.exitCode = 1;
}

for (const host of values.hosts.split(",")) {
  if (host === "node") {
    const entry = pathToFileURL(resolve(values.package, "dist/node.js")).href;
    report("node", await packageResults(keys, { entry, ...options }));
    continue;
  }
  for (const backend of ["isolated", "shared"]) {
    const run = (evaluate) => evaluate(packageResults, { entry: "patchfeed", backend, ...options });
    report(
      `${host}, ${backend}`,
      await withFilesInBrowser({ host, backend, root: values.package, paths: keys }, run),
    );
  }
}
