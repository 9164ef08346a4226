// What is known of the dataset under the model in force, and which of it is shown, selected and open.

import { computed, effect, signal, untracked } from "@preact/signals";
import { groupBy, isFiltered, select } from "../data/query.ts";
import type { Entry, Source } from "../data/source.ts";
import { Survey } from "../data/survey.ts";
import { model } from "./models.ts";
import { part, settings, update } from "./settings.ts";
import { CLOSED, entries, fieldNames, indexOf, reopen, sources, starts } from "./sources.ts";

/** So many entries of a remote source are fetched for a view that may show no tile without. */
const FIRST_SAMPLE = 100;

export const query = part("find", "show", "stage", "bin", "within", "sort", "descending", "group");
const shuffling = part("shuffle", "seed");

/** Absent until the first pool has started. */
export const survey = signal<Survey>();
export const selection = signal<ReadonlySet<Entry>>(new Set());

/** The sources of the survey, each with the index that it started at. */
let surveyed = new Map<Source, number>();

effect(() => {
  const [inForce, now, { shuffle, seed: given }] = [model.value, starts.value, shuffling.value];
  if (!inForce) return;
  const [old, seed] = [survey.peek(), shuffle ? given : 0];
  const isGone = [...surveyed.keys()].some((source) => !now.has(source));
  const drawsAnew = old?.seed !== seed || [...surveyed].some(([source, start]) => now.get(source) !== start);
  surveyed = now;
  if (isGone) selection.value = new Set([...selection.peek()].filter(({ source }) => now.has(source)));
  if (old?.model === inForce && !isGone && !(inForce.isRandom && drawsAnew)) return;
  old?.close();
  const next = new Survey(inForce, seed, indexOf);
  const fetched = [...(old?.results.keys() ?? [])].filter(
    (entry) => now.has(entry.source) && entry.source.has(entry),
  );
  survey.value = next;
  setTimeout(() => next.include(fetched));
});

effect(() => {
  const [current, eager] = [survey.value, [...starts.value.keys()].filter(({ eager }) => eager.value)];
  // A turn later, the tiles in view have asked for their pictures.
  setTimeout(() => current?.follow(eager));
});

const needsSample = computed(
  () => isFiltered(query.value) || ["Summary", "Checks"].includes(settings.value.view),
);

effect(() => {
  if (!needsSample.value) return;
  const [current, first] = [
    survey.value,
    [...starts.value.keys()].flatMap(({ entries }) => entries.slice(0, FIRST_SAMPLE)),
  ];
  setTimeout(() => current?.include(first));
});

/** A new object on each of the survey's reports, so that what is derived from it follows. */
export const findings = computed(
  () => survey.value && { survey: survey.value, ...survey.value.progress.value },
);

const passing = computed(() =>
  findings.value ? select(entries.value, findings.value.survey, query.value, fieldNames.value) : [],
);

/** Nothing unless the grid is grouped. */
export const groups = computed(() =>
  query.value.group && findings.value
    ? groupBy(passing.value, findings.value.survey, query.value.group)
    : undefined,
);

export const shown = computed(() => groups.value?.flatMap((group) => group.entries) ?? passing.value);

/** The selected entries that the filters let through, in the order shown. */
export const selected = computed(() =>
  selection.value.size ? shown.value.filter((entry) => selection.value.has(entry)) : [],
);

export const failures = computed(() => {
  const results = findings.value?.survey.results;
  return entries.value.flatMap((entry) => {
    const result = results?.get(entry);
    return result?.ok === false ? [{ entry, error: result.error }] : [];
  });
});

/** What other filters have selected stays as it is. */
export function selectShown(on: boolean): void {
  const next = new Set(selection.value);
  for (const entry of shown.value) on ? next.add(entry) : next.delete(entry);
  selection.value = next;
}

export function toggleSelected(entry: Entry): void {
  const next = new Set(selection.value);
  if (!next.delete(entry)) next.add(entry);
  selection.value = next;
}

export function retry(failed: Entry[]): void {
  const unlisted = new Set(
    failed.filter((entry) => !entry.source.forgive(entry)).map(({ source }) => source),
  );
  for (const entry of failed) if (!unlisted.has(entry.source)) survey.value?.retry(entry);
  for (const source of unlisted) reopen(source);
}

/** A source's place in the address, which a link keeps, or else its number in this page. */
function nameOf({ origin }: Source): string {
  const at = settings.value.source.findIndex(({ address }) => address === origin.address);
  return origin.address ? String(at) : `local${origin.id}`;
}

const link = part("open", "key", "source");

const target = computed(() => {
  const [name, offset] = link.value.open.split(".");
  const source = sources.value.find((source) => untracked(() => nameOf(source)) === name);
  return source?.listing.value && /^\d+$/.test(offset ?? "") ? { source, offset: Number(offset) } : undefined;
});

/** The entry in the detail view. A shard that is lost, or is back, shifts the indices after it. */
export const opened = computed(() => {
  const [{ source, offset = 0 } = {}, { key }] = [target.value, link.value];
  const there = source?.samples[offset];
  return !key || there?.key === key ? there : source?.entries.find((entry) => entry.key === key);
});

// A link may name an entry that is not listed yet.
effect(() => {
  const source = !opened.value && target.value?.source;
  if (source) untracked(() => void source.listMore());
});

export function openDetail(entry: Entry | undefined, how?: "amend"): void {
  update(entry ? { open: `${nameOf(entry.source)}.${entry.offset}`, key: entry.key } : CLOSED, how);
}
