// The loader of the Batches view. It keeps its place while other views are open, until what it runs on changes.

import { computed, effect, signal } from "@preact/signals";
import { advise } from "../data/advice.ts";
import { type Entry, type Source, toInput } from "../data/source.ts";
import { type Step, Stepper } from "../data/stepper.ts";
import { messageOf } from "../format.ts";
import { model } from "./models.ts";
import { part, settings } from "./settings.ts";
import { entries, isComplete, starts } from "./sources.ts";

export const loaderSettings = part("batchSize", "prefetch", "shuffle", "seed", "dropLast");

export interface Run {
  stepper: Stepper;
  entries: Entry[];
  /** Absent if an epoch has no batch. */
  step?: Step;
}

export const run = signal<Run | Error>();

/** The entries of the current batch: those that loaded, then those that failed. */
export function membersOf({ entries, step }: Run): Entry[] {
  const indices = step ? [...step.indices, ...step.errors.map(({ index }) => index)] : [];
  return indices.map((index) => entries[index] as Entry);
}

/** The row groups of all sources, and each stretch of other entries: what one dataset of them all would have. */
function blocksOf(starts: Map<Source, number>): number[] | undefined {
  const sources = [...starts].filter(([source]) => source.entries.length);
  if (!sources.some(([{ blocks }]) => blocks)) return undefined;
  return sources.flatMap(([{ blocks }, start], at) =>
    (blocks ?? (at && !sources[at - 1]?.[0].blocks ? [] : [0])).map((offset) => start + offset),
  );
}

/** The narrowest window of any source that cannot mix all of its own row groups, or else all blocks. */
export const mixedBlocks = computed(() => {
  const blocks = blocksOf(starts.value);
  const limits = [...starts.value.keys()].flatMap(({ blocks, window }) =>
    blocks && window && window < blocks.length ? window : [],
  );
  return blocks && Math.min(blocks.length, ...limits);
});

/** Nothing is loaded for it until the view asks for a batch. */
const stepping = computed(() => {
  const [inForce, all, { shuffle, seed, ...options }] = [model.value, entries.value, loaderSettings.value];
  if (!inForce || !isComplete.value || !all.length) return undefined;
  const [replaced, blocks] = [new AbortController(), blocksOf(starts.value)];
  const { signal } = replaced;
  let queue: Promise<Stepper> | undefined;
  const start = async () => {
    const loader = inForce.pool.loader(all.map(toInput), {
      ...options,
      blocks,
      window: mixedBlocks.value,
      keepGoing: true,
      signal,
      shuffle: shuffle ? seed : undefined,
    });
    return new Stepper(loader, inForce.recipe);
  };
  // Each step queues behind the one under way, so that quick clicks all count.
  const advance = (method: "nextBatch" | "nextEpoch") => {
    queue = (queue ?? start()).then(async (stepper) => {
      const step = await stepper[method]();
      if (!signal.aborted) run.value = { stepper, entries: all, step };
      return stepper;
    });
    queue.catch((cause) => {
      if (!signal.aborted) run.value = new Error(advise(messageOf(cause)));
    });
  };
  return { advance, begin: () => queue ?? advance("nextBatch"), close: () => replaced.abort() };
});

effect(() => {
  run.value = undefined;
  return stepping.value?.close;
});

effect(() => {
  if (settings.value.view === "Batches") stepping.value?.begin();
});

export const advance = (method: "nextBatch" | "nextEpoch") => stepping.value?.advance(method);
