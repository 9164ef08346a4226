// What the page knows, and the actions that change it. Views read these signals and hold no data of their own.

import { batch, computed, signal } from "@preact/signals";
import { createPool, type Resampler } from "patchfeed";
import type { Entry, Found } from "./data/inputs.ts";
import { NO_FILTER, type Query, select } from "./data/query.ts";
import { Survey } from "./data/survey.ts";
import { messageOf } from "./format.ts";

/** A setting that is left out keeps the recipe's own value. */
export interface Settings {
  /** A name, or a saved recipe or `preprocessor_config.json`. */
  recipe: string | File;
  patchSize?: number;
  maxSeqLen?: number;
  resampler?: Resampler;
}

export interface LoaderSettings {
  batchSize: number;
  prefetch: number;
  shuffle: boolean;
  seed: number;
  dropLast: boolean;
}

const SETTLE_MS = 80;
/**
 * One core is left for scrolling and painting. A worker keeps the memory of the largest picture it has met,
 * so many cores would fill the tab.
 */
const WORKERS = Math.max(1, Math.min(6, navigator.hardwareConcurrency - 1));

export const entries = signal<Entry[]>([]);
export const selection = signal<ReadonlySet<Entry>>(new Set());
export const query = signal<Query>({ ...NO_FILTER, sort: "order", descending: false });
export const view = signal<"Pictures" | "Summary" | "Batches" | "Code">("Pictures");
export const problems = signal<string[]>([]);
/** The entry in the detail view, and the list that it steps through. */
export const detail = signal<{ entry: Entry; among: Entry[] }>();
export const loaderSettings = signal<LoaderSettings>({
  batchSize: 8,
  prefetch: 2,
  shuffle: true,
  seed: 42,
  dropLast: false,
});

/** What the controls show. */
export const requested = signal<Settings>({ recipe: "jtp3" });
/** Why `requested` is not in use. */
export const refusal = signal<string>();
/** The last config that worked, which stays on offer beside the named recipes. */
export const config = signal<File>();
/** The settings in use, and their results. Absent until the first pool has started. */
export const active = signal<{ settings: Settings; survey: Survey }>();

/** A new object on each of the survey's reports, so that what is derived from it follows. */
export const findings = computed(() => {
  const survey = active.value?.survey;
  return { progress: survey?.progress.value, results: survey?.results ?? (new Map() as Survey["results"]) };
});

export const shown = computed(() => select(entries.value, findings.value.results, query.value));

export const loaded = computed(() => [...findings.value.results.values()].filter((result) => result.ok));

export const failed = computed(() => {
  const { results } = findings.value;
  return entries.value.flatMap((entry) => {
    const result = results.get(entry);
    return result?.ok === false ? [{ entry, error: result.error }] : [];
  });
});

function startSurvey(settings: Settings, survey: Survey): void {
  active.value?.survey.close();
  survey.measure(entries.value);
  active.value = { settings, survey };
}

async function startPool(settings: Settings): Promise<void> {
  const { recipe } = settings;
  try {
    const pool = await createPool({ ...settings, workers: WORKERS });
    if (requested.value !== settings) return await pool.close();
    const previous = active.value?.survey.pool;
    batch(() => {
      refusal.value = undefined;
      if (typeof recipe !== "string") config.value = recipe;
      startSurvey(settings, new Survey(pool));
    });
    await previous?.close();
  } catch (error) {
    if (requested.value !== settings) return;
    const current = active.value?.settings;
    if (current && current.recipe !== recipe && typeof recipe !== "string") {
      requested.value = current;
      problems.value = [`${recipe.name}: ${messageOf(error)}`];
    } else {
      refusal.value = messageOf(error);
    }
  }
}

let settleTimer: number | undefined;

/** Starts over with these settings, once a dragged slider has rested. If they are refused, the old ones stay. */
export function configure(settings: Settings): void {
  requested.value = settings;
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => startPool(settings), active.value ? SETTLE_MS : 0);
}

export function clear(): void {
  batch(() => {
    entries.value = [];
    selection.value = new Set();
    detail.value = undefined;
    filter({});
    if (active.value) startSurvey(active.value.settings, new Survey(active.value.survey.pool));
  });
}

/** Adds to the dataset. The samples make way for anything else. */
export async function add(found: Found): Promise<void> {
  batch(() => {
    problems.value = found.problems;
    if (!found.entries.length) return;
    if (entries.value[0]?.origin === "sample") clear();
    entries.value = entries.value.concat(found.entries);
    active.value?.survey.measure(entries.value);
  });
  if (found.config) configure({ recipe: (await found.config.open()) as File });
}

/** Replaces the filters, and shows the pictures that pass. */
export function filter(filters: Partial<Query>): void {
  query.value = { ...query.value, ...NO_FILTER, ...filters };
  view.value = "Pictures";
}

export function toggleSelected(entry: Entry): void {
  const next = new Set(selection.value);
  if (!next.delete(entry)) next.add(entry);
  selection.value = next;
}
