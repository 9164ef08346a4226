// Two shuffled epochs over a folder of pictures. After `npm run build`:
//
//     node examples/js/folder.js samples

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { createPool } from "patchfeed";

const folder = process.argv[2] ?? "samples";
const paths = readdirSync(folder)
  .filter((name) => /\.(jpe?g|png|webp|gif|bmp|tiff?)$/i.test(name))
  .sort()
  .map((name) => join(folder, name));

const pool = await createPool({ recipe: "jtp3" });
const loader = pool.loader(paths, { batchSize: 4, shuffle: 42, epochs: 2 });
for (let epoch = 0; epoch < 2; epoch++) {
  for await (const { keys, tensors, errors } of loader) {
    for (const { key, stage, message } of errors) console.error(`${key}: ${stage}: ${message}`);
    if (keys.length === 0) continue;
    const { type, dims } = tensors.patches;
    console.log(`epoch ${epoch}: patches ${type} [${dims}] of ${keys.join(", ")}`);
  }
}

const { items, failures } = loader.stats();
console.log(`${items} loaded, ${failures} failed; resume from ${JSON.stringify(loader.position())}`);
await pool.close();
