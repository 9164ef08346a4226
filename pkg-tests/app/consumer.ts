// A TypeScript user's program. It must compile under `strict`, and then run.

import { type Batch, createPool, createStreamLoader, type Position } from "patchfeed";

await using pool = await createPool({ recipe: "siglip2", workers: 1 });
for (const outcome of await pool.load([new Uint8Array()])) {
  // @ts-expect-error: an outcome has tensors only once it is known to be ok.
  outcome.tensors;
  if (!outcome.ok) console.log(outcome.error.stage);
}

for (const { key } of await pool.load(["a.jpg", new URL("file:///b.jpg")])) key satisfies string;
for await (const { key } of pool.each([new Uint8Array()])) key satisfies number;

const resume = undefined as Position | undefined;
await using loader = pool.loader([] as string[], { batchSize: 2, shuffle: 1, resume });
for await (const { keys } of loader) keys satisfies string[];
for await (const batch of loader) batch satisfies Batch;
loader.position() satisfies Position;
using _pause = await loader.pause();

await using own = await createPool<number, number>({ source: "suite/sources/keys.js", workers: 1 });
const collate = (items: number[]) => items.join("+");
for await (const { value } of own.loader([1, 2], { batchSize: 2, collate }))
  console.log(value satisfies string);

const options = { source: "suite/sources/stream.js", sourceOptions: { items: ["a"] } };
await using stream = await createStreamLoader<string>(options);
for await (const { items } of stream) console.log(...(items satisfies string[]));

// @ts-expect-error: there is no such backend.
await createPool({ backend: "gpu" }).catch(() => console.log("refused"));
