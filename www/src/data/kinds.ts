// Which inputs may share a source. One source is read in one way, so a drop makes one for each kind in it.

import type { Held } from "./inputs.ts";

export const TABLE = /\.(csv|tsv|jsonl|ndjson|json)$/i;
const SHARD = /\.(tar|tgz|tar\.gz|parquet|arrow)$/i;
const CARD = /^[^/]+\/(README\.md|dataset_dict\.json)$/;

type Files = Map<string, Held>;

/** `pictures`, `folder` or an extension. A dataset with splits or classes of its own is a kind by itself. */
export function kindOf(input: string, files: Files): string {
  const isAddress = !files.size;
  if (!isAddress && !files.has(input)) {
    const isOwn = (path: string) => path.startsWith(`${input}/`) && (SHARD.test(path) || CARD.test(path));
    return [...files.keys()].some(isOwn) ? `${input}/` : "folder";
  }
  if (isAddress && /^hf:/i.test(input) && !/\/.*\/.*\/.*\/.*\/.*\.\w+$/.test(input)) return `${input}/`;
  const name = isAddress ? input.replace(/[?#].*/s, "") : input;
  return (TABLE.exec(name) ?? SHARD.exec(name) ?? /\.(zip)$/i.exec(name))?.[1]?.toLowerCase() ?? "pictures";
}

export const byKind = (inputs: string[], files: Files) => [...Map.groupBy(inputs, (it) => kindOf(it, files))];

/** Kinds that are nothing but pictures. They have no columns, and a table may name what is in them. */
export const isPlain = (kind: string) => kind === "pictures" || kind === "folder";

/** Folders of pictures and zips are commonly sorted into a folder for each class. The others bring their own fields. */
export function hasClassFolders(inputs: string[], files: Files): boolean {
  const isFolder = (input: string) => files.size > 0 && !files.has(input);
  const hasShards = (input: string) =>
    [...files.keys()].some((path) => path.startsWith(`${input}/`) && SHARD.test(path));
  return inputs.every((input) => (isFolder(input) ? !hasShards(input) : kindOf(input, files) === "zip"));
}
