// Hands the user files: the report, and the selected items' tensors.

import { createPool, type Info, type Pool } from "patchfeed";
import { type Entry, toInput } from "../data/source.ts";
import type { Survey } from "../data/survey.ts";
import { bytes, plural } from "../format.ts";
import { safetensors } from "./safetensors.ts";

/** The file is made in memory, and exists twice on its way out. */
const MAX_TENSOR_BYTES = 250e6;
/** The size is reckoned after this many headers, and each time that they have doubled. */
const FIRST_HEADERS = 16;
const KEEP_ADDRESS_MS = 30_000;

export function download(name: string, content: Blob): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEEP_ADDRESS_MS);
}

async function first<B>(loader: AsyncIterable<B> & { close(): Promise<void> }): Promise<B> {
  try {
    for await (const batch of loader) return batch;
    throw new Error("the loader gave no batch");
  } finally {
    await loader.close();
  }
}

/** Loads these indices of the whole dataset, so that each has the random draw that the grid shows. */
function batchesOf(pool: Pool, entries: Entry[], seed: number, signal: AbortSignal) {
  const inputs = entries.map(toInput);
  const options = (indices: number[]) => ({
    batchSampler: () => [indices],
    seed,
    epochs: 1,
    keepGoing: true,
    signal,
  });
  return {
    tensors: (indices: number[]) => first(pool.loader(inputs, options(indices))),
    async headers(indices: number[]): Promise<Info[]> {
      const batch = await first(
        pool.loader(inputs, { ...options(indices), decode: false, collate: (items) => items }),
      );
      return batch.value.map(({ info }) => info);
    },
  };
}

function checkSize(size: number): void {
  if (size <= MAX_TENSOR_BYTES) return;
  throw new Error(
    `these tensors take about ${bytes(size)}, and the page writes up to ${bytes(MAX_TENSOR_BYTES)}. ` +
      "Select fewer, or run the command under Code.",
  );
}

/** Downloads `chosen` as one batch, in that order, and says what was left out. */
export async function downloadTensors(
  survey: Survey,
  entries: Entry[],
  chosen: Entry[],
  signal: AbortSignal,
) {
  const indices = chosen.map(survey.indexOf);
  // It holds its sources and has a pool of its own, since the page closes both when a setting changes.
  const sources = new Set(chosen.map(({ source }) => source));
  for (const source of sources) source.hold();
  let pool: Pool | undefined;
  try {
    pool = await createPool({ recipe: survey.model.recipe.toJSON(), workers: survey.model.pool.workers });
    const load = batchesOf(pool, entries, survey.seed, signal);
    let headers: Info[] = [];
    for (let [from, to] = [0, FIRST_HEADERS]; from < indices.length; [from, to] = [to, 2 * to]) {
      headers = headers.concat(await load.headers(indices.slice(from, to)));
      const size = survey.model.gauge.room(headers).bytes;
      if (size > MAX_TENSOR_BYTES) checkSize(size * Math.max(1, indices.length / to));
    }
    const { keys, indices: good, tensors, errors } = await load.tensors(indices);
    const fields = good.map((index) => entries[index]?.fields ?? {});
    const file = safetensors(tensors, keys, fields, JSON.stringify(pool.recipe));
    checkSize(file.size);
    if (keys.length) download("selection.safetensors", file);
    const [error] = errors;
    if (!error) return "";
    return `Left out ${plural(errors.length, "picture")} that failed. ${error.key}: ${error.stage}: ${error.message}`;
  } finally {
    for (const source of sources) source.release();
    await pool?.close();
  }
}
