// Times one backend in one browser, from Blobs to tensors. CPU time and memory come from Linux's /proc.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { commandLine, picturesIn, print, rounded, withFilesInBrowser } from "./shared.js";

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
const MS_PER_TICK = 10;

/** The CPU time and the memory (proportional set size) of a process and all its descendants. */
function usage(pid) {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
    const total = {
      cpuMs: (Number(stat[11]) + Number(stat[12])) * MS_PER_TICK,
      mb: Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))[1]) / 1024,
    };
    const lists = readdirSync(`/proc/${pid}/task`).map((task) => `/proc/${pid}/task/${task}/children`);
    const children = lists
      .filter(existsSync)
      .flatMap((list) => readFileSync(list, "utf8").match(/\d+/g) ?? []);
    for (const { cpuMs, mb } of children.map(usage))
      Object.assign(total, { cpuMs: total.cpuMs + cpuMs, mb: total.mb + mb });
    return total;
  } catch {
    // It has exited, or there is no /proc.
    return { cpuMs: 0, mb: 0 };
  }
}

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
