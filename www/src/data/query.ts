// Which entries the grid shows, and in what order.

import type { Stage } from "patchfeed";
import { compareKeys, type Entry } from "./inputs.ts";
import { type Bin, inBin, type Measure, measures } from "./measures.ts";
import type { Result } from "./survey.ts";

const KINDS = {
  all: () => true,
  loaded: (result) => result?.ok === true,
  failed: (result) => result?.ok === false,
  padded: (result) => !!result?.ok && measures.padding(result) > 0,
  cropped: (result) => !!result?.ok && measures.cropped(result) > 0,
  turned: (result) => !!result?.ok && result.info.orientation !== 1,
  profile: (result) => !!result?.ok && result.info.profile,
  alpha: (result) => !!result?.ok && result.info.alpha !== null,
} satisfies Record<string, (result?: Result) => boolean>;

export interface Query {
  /** Part of the key, in any letter case. */
  text: string;
  kind: keyof typeof KINDS;
  bin?: Bin;
  stage?: Stage;
  sort: "order" | "name" | "cause" | Measure;
  descending: boolean;
}

export const NO_FILTER = { text: "", kind: "all", bin: undefined, stage: undefined } as const;

function sortValue(sort: Query["sort"], entry: Entry, position: number, result?: Result) {
  if (sort === "order") return position;
  if (sort === "name") return entry.key;
  if (sort === "cause")
    return result?.ok === false ? `${result.error.stage} ${result.error.message}` : undefined;
  return result?.ok ? measures[sort](result) : undefined;
}

/** Entries that lack what they are sorted by come last, in either direction. */
export function select(entries: Entry[], results: Map<Entry, Result>, query: Query): Entry[] {
  const { kind, bin, stage, sort } = query;
  const text = query.text.toLowerCase();
  const ranked: { entry: Entry; value: number | string }[] = [];
  const rest: Entry[] = [];
  entries.forEach((entry, position) => {
    const result = results.get(entry);
    if (!KINDS[kind](result) || (text && !entry.key.toLowerCase().includes(text))) return;
    if (bin && !(result?.ok && inBin(bin, result))) return;
    if (stage && !(result?.ok === false && result.error.stage === stage)) return;
    const value = sortValue(sort, entry, position, result);
    if (value === undefined) rest.push(entry);
    else ranked.push({ entry, value });
  });
  const sign = query.descending ? -1 : 1;
  ranked.sort(
    ({ value: a }, { value: b }) =>
      sign * (typeof a === "string" ? compareKeys(a, b as string) : a - (b as number)),
  );
  return ranked.map(({ entry }) => entry).concat(rest);
}
