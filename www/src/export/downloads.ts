// Hands the user files: the report, and the selected items' tensors.

import type { Pool } from "patchfeed";
import { type Entry, toInputs } from "../data/inputs.ts";
import type { Survey } from "../data/survey.ts";
import { bytes, plural } from "../format.ts";
import { safetensors } from "./safetensors.ts";

/** The file is made in memory, and exists twice on its way out. */
const MAX_TENSOR_BYTES = 400e6;
const KEEP_ADDRESS_MS = 30_000;

export function download(name: string, content: Blob): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEEP_ADDRESS_MS);
}

async function oneBatch(pool: Pool, entries: Entry[]) {
  const loader = pool.loader(await toInputs(entries), { batchSize: entries.length, epochs: 1 });
  try {
    for await (const batch of loader) return batch;
    throw new Error("the loader gave no batch");
  } finally {
    await loader.close();
  }
}

/** Scales the size of one item's tensors to all. An entry that is not measured yet counts as the longest. */
async function estimateBytes({ pool, results }: Survey, entries: Entry[]): Promise<number> {
  const measured = [...results].flatMap(([entry, result]) => (result.ok ? [{ entry, ...result }] : []));
  const probe = measured[0];
  if (!probe) return 0;
  const longest = measured.reduce((most, { length }) => Math.max(most, length), 0);
  const tensors = Object.values((await oneBatch(pool, [probe.entry])).tensors);
  const perToken = tensors.reduce((sum, { data }) => sum + data.byteLength, 0) / probe.length;
  return entries.reduce((sum, entry) => {
    const result = results.get(entry);
    return sum + perToken * (result ? (result.ok ? result.length : 0) : longest);
  }, 0);
}

/** Downloads `entries` as one batch, and says what was left out. */
export async function downloadTensors(survey: Survey, entries: Entry[]): Promise<string[]> {
  const size = await estimateBytes(survey, entries);
  if (size > MAX_TENSOR_BYTES) {
    return [
      `These tensors take about ${bytes(size)}, and the page writes up to ${bytes(MAX_TENSOR_BYTES)}. ` +
        "Select fewer, or run the command under Code.",
    ];
  }
  const { keys, tensors, errors } = await oneBatch(survey.pool, entries);
  if (keys.length) {
    download(
      "selection.safetensors",
      safetensors(tensors, keys.map(String), JSON.stringify(survey.pool.recipe)),
    );
  }
  const [first] = errors;
  if (!first) return [];
  return [
    `Left out ${plural(errors.length, "file")} that failed. ${first.key}: ${first.stage}: ${first.message}`,
  ];
}
