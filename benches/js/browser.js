// Times one backend in one browser, from Blobs to tensors. CPU time and memory come from Linux's /proc.

import { basename, resolve } from "node:path";
import { commandLine, picturesIn, print, rounded, withFilesInBrowser } from "./shared.js";
import { usage } from "./usage.js";

const { values, folder } = commandLine(
  "browser.js [--browser chromium|firefox] [--backend isolated|shared] [--workers N] [--passes N] " +
    "[--recipe NAME] [--fast] [--json] FOLDER",
  {
    browser: { type: "string", default: "chromium" },
    backend: { type: "string", default: "isolated" },
    workers: 2,
    passes: 3,
    recipe: { type: "string", default: "jtp3" },
    fast: { type: "boolean", default: false },
    json: { type: "boolean", default: false },
  },
);
const { browser: host, backend, workers, recipe, fast } = values;
const paths = picturesIn(folder);

async function start(_blobs, options) {
  const started = performance.now();
  globalThis.pool = await (await import("patchfeed")).createPool(options);
  return performance.now() - started;
}

async function pass(blobs) {
  const started = performance.now();
  for await (const outcome of globalThis.pool.each(blobs, { inOrder: false })) {
    if (!outcome.ok) throw new Error(`file ${outcome.key}: ${outcome.error.message}`);
  }
  return performance.now() - started;
}

const result = await withFilesInBrowser({ host, backend, paths }, async (evaluate, browser) => {
  const now = () => usage(browser.process().pid);
  const idle = now();
  const startMs = await evaluate(start, { backend, workers, recipe, fast });
  await evaluate(pass); // Warms up the optimising compiler.
  const passes = [];
  while (passes.length < values.passes) {
    const before = now();
    const wallMs = await evaluate(pass);
    const after = now();
    passes.push({ wallMs, cpuMs: after.cpuMs - before.cpuMs, mb: after.mb - idle.mb });
  }
  const least = (name) => Math.min(...passes.map((timing) => timing[name]));
  return {
    start_ms: Math.round(startMs),
    images_per_s: rounded((1000 * paths.length) / least("wallMs")),
    cpu_ms_per_image: idle.mb ? rounded(least("cpuMs") / paths.length, 3) : null,
    // Dropped results wait for the garbage collector, so the least is nearest to what the pool holds.
    added_memory_mb: idle.mb ? Math.round(least("mb")) : null,
  };
});
print(
  {
    set: basename(resolve(folder)),
    browser: host,
    backend,
    recipe,
    fast,
    workers,
    images: paths.length,
    ...result,
  },
  values.json,
);
