// The loader of the Batches view. The address holds its place.

import { computed, effect, signal } from "@preact/signals";
import type { Position } from "patchfeed";
import { type Entry, type Source, toInput } from "../data/source.ts";
import { type Place, type Step, Stepper } from "../data/stepper.ts";
import { messageOf } from "../format.ts";
import { model } from "./models.ts";
import { part, settings, update } from "./settings.ts";
import { isComplete, samples, starts } from "./sources.ts";

export const loaderSettings = part("batchSize", "prefetch", "shuffle", "seed", "dropLast");

const place = part("epoch", "batch");
const isInView = computed(() => settings.value.view === "Batches");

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
  const sources = [...starts].filter(([source]) => source.samples.length);
  if (!sources.some(([{ about }]) => about.blocks)) return undefined;
  return sources.flatMap(([{ about }, start], at) =>
    (about.blocks ?? (at && !sources[at - 1]?.[0].about.blocks ? [] : [0])).map((offset) => start + offset),
  );
}

/** The narrowest window of any source that cannot mix all of its own row groups, or else all blocks. */
export const mixedBlocks = computed(() => {
  const blocks = blocksOf(starts.value);
  const limits = [...starts.value.keys()].flatMap(({ about: { blocks, window } }) =>
    blocks && window && window < blocks.length ? window : [],
  );
  return blocks && Math.min(blocks.length, ...limits);
});

/** Nothing is loaded for it until the view asks for a batch. */
const stepping = computed(() => {
  const [inForce, all, { shuffle, seed, ...options }] = [model.value, samples.value, loaderSettings.value];
  if (!inForce || !isComplete.value || !all.length) return undefined;
  const [replaced, blocks, window] = [new AbortController(), blocksOf(starts.value), mixedBlocks.value];
  const { signal } = replaced;
  const open = (resume?: Position) =>
    inForce.pool.loader(all.map(toInput), {
      ...{ ...options, blocks, window, resume, signal },
      keepGoing: true,
      shuffle: shuffle ? seed : undefined,
    });
  let [stepper, asked]: [Stepper?, object?] = [];
  let queue = Promise.resolve();
  // Each step queues behind the one under way, so that quick clicks all count.
  const show = (wanted: Place) => {
    if (wanted === asked) return;
    asked = wanted;
    const step = async () => {
      stepper ??= new Stepper(open, options.batchSize, inForce.gauge);
      return { stepper, entries: all, step: await stepper.at(wanted) };
    };
    queue = queue
      .then(step)
      .catch((cause) => new Error(messageOf(cause)))
      .then((result) => {
        if (!signal.aborted) run.value = result;
      });
  };
  return { show, after: (now: Place) => stepper?.after(now), close: () => replaced.abort() };
});

effect(() => {
  run.value = undefined;
  return stepping.value?.close;
});

effect(() => {
  if (isInView.value) stepping.value?.show(place.value);
});

export const nextBatch = () => update({ ...stepping.value?.after(place.value) }, "amend");
export const nextEpoch = () => update({ epoch: place.value.epoch + 1, batch: 0 }, "amend");
