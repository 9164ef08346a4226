// Whether a dropped file or folder is one that the page has already. A browser does not tell where either is from,
// so this compares their contents.

import { type Held, type Item, opened } from "./inputs.ts";

/** So many of a folder's files are compared, and so much of each end of a file. */
const [SAMPLED_FILES, SAMPLED_BYTES] = [32, 32 << 10];

export type Files = Map<string, Held>;

/** The item's files, by their paths under this name. */
export function pathsOf(item: Item, name = item.name): [string, Held][] {
  return "file" in item
    ? [[name, item.file]]
    : [...item.files].map(([path, file]) => [`${name}/${path}`, file]);
}

export const topOf = (path: string) => path.split("/", 1)[0] as string;

async function endsOf(file: File): Promise<Uint8Array> {
  const [start, end] = [file.slice(0, SAMPLED_BYTES), file.slice(-SAMPLED_BYTES)];
  return new Uint8Array(await new Blob([start, end]).arrayBuffer());
}

/** A browser refuses to read a file that has changed since it was handed over. */
async function compare(old: Held, given: Held): Promise<"same" | "changed" | "other"> {
  try {
    const [a, b] = await Promise.all([opened(old), opened(given)]);
    const [ours, theirs] = await Promise.all([endsOf(a), endsOf(b)]);
    const isLike = a.size === b.size && a.lastModified === b.lastModified;
    return isLike && ours.every((byte, at) => byte === theirs[at]) ? "same" : "other";
  } catch {
    return "changed";
  }
}

/**
 * How the item stands to what `present` has under this name. A folder is never the `same`, since any file that was
 * not compared may have been repaired.
 */
export async function likeness(item: Item, name: string, present: Files) {
  const shared = pathsOf(item, name).filter(([path]) => present.has(path));
  const stride = Math.ceil(shared.length / SAMPLED_FILES);
  const sampled = shared.filter((_, at) => at % stride === 0);
  const found = await Promise.all(sampled.map(([path, file]) => compare(present.get(path) as Held, file)));
  if ("file" in item) return found[0] ?? "other";
  const alike = found.filter((one) => one !== "other").length;
  return alike > 0 && 2 * alike >= found.length ? "changed" : "other";
}
