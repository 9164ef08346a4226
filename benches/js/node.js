// Times the package in Node, from files to tensors. CPU time covers every thread of the process.

import { basename, resolve } from "node:path";
import { createPool } from "patchfeed";
import { commandLine, picturesIn, print, rounded } from "./shared.js";

const { values, folder } = commandLine(
  "node.js [--workers N] [--passes N] [--recipe NAME] [--fast] [--json] FOLDER",
  {
    workers: 1,
    passes: 3,
    recipe: { type: "string", default: "jtp3" },
    fast: { type: "boolean", default: false },
    json: { type: "boolean", default: false },
  },
);
const { workers, recipe, fast } = values;
const paths = picturesIn(folder);
const pool = await createPool({ workers, recipe, fast });

async function pass() {
  const [started, cpu] = [performance.now(), process.cpuUsage()];
  for await (const outcome of pool.each(paths, { inOrder: false })) {
    if (!outcome.ok) throw new Error(`${outcome.key}: ${outcome.error.message}`);
  }
  const { user, system } = process.cpuUsage(cpu);
  return { wallMs: performance.now() - started, cpuMs: (user + system) / 1000 };
}

await pass(); // Warms up the optimising compiler and the page cache.
const passes = [];
while (passes.length < values.passes) passes.push(await pass());
await pool.close();

const best = (name) => Math.min(...passes.map((timing) => timing[name]));
print(
  {
    set: basename(resolve(folder)),
    recipe,
    fast,
    workers,
    images: paths.length,
    images_per_s: rounded((1000 * paths.length) / best("wallMs")),
    cpu_ms_per_image: rounded(best("cpuMs") / paths.length, 3),
    peak_rss_mb: Math.round(process.resourceUsage().maxRSS / 1024),
  },
  values.json,
);
