// Runs a folder of dataset cases in Node and the browsers. The folder's datasets.json says what each must load to.
//
// A case's `{url}` is the address that the `--serve` script prints when it is given the folder. A browser has no
// paths, so it gets the Files that a user would pick for a local input.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { CHECKOUT, commandLine, withFilesInBrowser } from "./shared.js";

const { values, folder } = commandLine(
  "datasets.js --serve SCRIPT.py [--hosts node,chromium,firefox] [--package FOLDER] [--only TEXT] FOLDER",
  {
    serve: { type: "string" },
    hosts: { type: "string", default: "node,chromium,firefox" },
    package: { type: "string", default: CHECKOUT },
    only: { type: "string", default: "" },
  },
);
if (!values.serve) throw new Error("--serve names the script that serves the folder");

const all = JSON.parse(readFileSync(join(folder, "datasets.json"), "utf8"));
const cases = all.filter(({ name }) => name.includes(values.only));
const names = readdirSync(folder, { recursive: true })
  .filter((name) => statSync(join(folder, name)).isFile())
  .sort();

/** Runs on each host, so it refers to nothing outside. A browser has `blobs`, one for each of `names`. */
async function load(blobs, { entry, names, cases, root, url }) {
  const { createPool, openDataset } = await import(entry);
  const files = blobs?.map((blob, at) => {
    const file = new File([blob], names[at].split("/").at(-1));
    return Object.defineProperty(file, "webkitRelativePath", { value: names[at] });
  });
  const picked = (input) => {
    if (names.includes(input)) return files[names.indexOf(input)];
    if (!/[*{]/.test(input)) return files.filter((_, at) => names[at].startsWith(`${input}/`));
    const pattern = new RegExp(`^${input.replace(/\*|\{.*?\}/g, "[^/]*")}$`);
    return names.flatMap((name, at) => (pattern.test(name) ? new File([blobs[at]], name) : []));
  };
  const given = (input) => {
    if (input.includes("{url}")) return input.replace("{url}", url);
    return files ? picked(input) : `${root}/${input}`;
  };
  const pool = await createPool({ workers: 2, maxSeqLen: 16 });
  const results = [];
  for (const { inputs, options } of cases) {
    try {
      const input = inputs.length === 1 ? given(inputs[0]) : inputs.flatMap(given);
      const dataset = await openDataset(input, { ...options, files: input instanceof Blob ? files : [] });
      const samples = [];
      for await (const { ok, tensors, fields, error } of pool.loader(dataset, { epochs: 1 }).items()) {
        const digest = ok && (await crypto.subtle.digest("SHA-256", tensors.patches.data));
        samples.push(ok ? { digest: new Uint8Array(digest).join(), fields } : { error: error.message });
      }
      results.push({ samples });
    } catch (error) {
      results.push({ refusal: error.message });
    }
  }
  await pool.close();
  return results;
}

function missOf(wanted, got, digests) {
  if (wanted.refusal)
    return got.refusal?.includes(wanted.refusal) ? undefined : (got.refusal ?? "it started");
  if (!got.samples) return got.refusal;
  if (got.samples.length !== wanted.samples.length) {
    return `${got.samples.length} samples, not ${wanted.samples.length}: ${got.samples[0]?.error}`;
  }
  for (const [at, sample] of wanted.samples.entries()) {
    const { digest, fields, error } = got.samples[at];
    if (digest !== digests.get(sample?.picture)) return `sample ${at} is not ${sample?.picture}: ${error}`;
    const differs = ([name, value]) => JSON.stringify(fields[name]) !== JSON.stringify(value);
    if (Object.entries(sample?.fields ?? {}).some(differs))
      return `sample ${at} has ${JSON.stringify(fields)}`;
  }
}

/** Each host has a server of its own, since a flaky one fails only at first. */
async function resultsOn(host, cases) {
  const server = spawn("python3", [values.serve, folder], { stdio: ["ignore", "pipe", "inherit"] });
  try {
    const url = String(await once(server.stdout, "data")).trim();
    const job = { names, cases, url, root: resolve(folder) };
    if (host === "node") {
      return await load(undefined, {
        ...job,
        entry: pathToFileURL(join(values.package, "dist/node.js")).href,
      });
    }
    const paths = names.map((name) => join(folder, name));
    return await withFilesInBrowser({ host, root: values.package, paths }, (evaluate) =>
      evaluate(load, { ...job, entry: "patchfeed" }),
    );
  } finally {
    server.kill();
  }
}

const pictures = [
  ...new Set(cases.flatMap(({ samples = [] }) => samples.flatMap((one) => one?.picture ?? []))),
];
const loose = pictures.map((picture) => ({ inputs: [picture], options: {} }));
for (const host of values.hosts.split(",")) {
  const results = await resultsOn(host, [...cases, ...loose]);
  const digests = new Map(pictures.map((name, at) => [name, results[cases.length + at].samples?.[0].digest]));
  for (const [name, digest] of digests) if (!digest) throw new Error(`${host} cannot load ${name}`);
  const misses = cases.flatMap((wanted, at) => {
    const miss = missOf(wanted, results[at], digests);
    return miss ? `${host}: ${wanted.name}: ${miss}` : [];
  });
  console.log([...misses, `${host}: ${cases.length - misses.length}/${cases.length} right`].join("\n"));
  if (misses.length > 0 || cases.length === 0) process.exitCode = 1;
}
