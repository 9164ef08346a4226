// Shows Node's memory over many images, 100 per call, with the results dropped.

import { createPool } from "patchfeed";
import { commandLine, picturesIn, print } from "./shared.js";

const { values, folder } = commandLine("memory.js [--images N] [--workers N] [--json] FOLDER", {
  images: 10_000,
  workers: 2,
  json: { type: "boolean", default: false },
});
const PER_CALL = 100;
const paths = picturesIn(folder);
const pool = await createPool({ workers: values.workers });

const peaks = [];
for (let done = 0; done < values.images; done += PER_CALL) {
  await pool.load(Array.from({ length: PER_CALL }, (_, at) => paths[(done + at) % paths.length]));
  const tenth = Math.floor((10 * done) / values.images);
  peaks[tenth] = Math.max(peaks[tenth] ?? 0, Math.round(process.memoryUsage.rss() / 2 ** 20));
}
await pool.close();
print({ images: values.images, workers: values.workers, peak_rss_mb_by_tenth: peaks.flat() }, values.json);
