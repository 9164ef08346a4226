// The dataset: the sources in the address, and the local ones, which no address can hold.

import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { fromText, type Held, type Origin } from "../data/inputs.ts";
import { SAMPLES, sampleFiles } from "../data/samples.ts";
import { AUTOMATIC, type Entry, forgetFetched, type Reading, Source } from "../data/source.ts";
import { forgetTraffic } from "../data/traffic.ts";
import { model } from "./models.ts";
import { notify } from "./notices.ts";
import { FIRST_BATCH, NO_FILTER, part, settings, update } from "./settings.ts";

export const CLOSED = { open: "", key: "" };

const wanted = part("source", "hub");
const task = computed(() => model.value?.gauge.task ?? undefined);
const context = () => ({ hub: wanted.peek().hub, task: task.peek() });
let lastId = 0;

/** In the order in which they were added. */
export const sources = signal<Source[]>([]);

/** The index of each source's first sample. */
export const starts = computed(() => {
  let next = 0;
  return new Map(
    sources.value.map((source) => {
      const start = next;
      next += source.listing.value && source.samples.length;
      return [source, start];
    }),
  );
});

const joined = (of: (source: Source) => Entry[]) =>
  ([] as Entry[]).concat(...[...starts.value.keys()].map(of));

/** What a loader is given. */
export const samples = computed(() => joined((source) => source.samples));
/** What the page shows. It is a new list whenever classes have been read. */
export const entries = computed(() => joined((source) => source.counting.value && source.entries));
export const isComplete = computed(() =>
  sources.value.every(({ listing }) => listing.value.complete || listing.value.problem),
);

/** Classes and splits come first, since a tile has room for few fields. */
export const fieldNames = computed(() => {
  const names = new Set(sources.value.flatMap((one) => one.fieldNames.value));
  const first = [...[...starts.value.keys()].flatMap((one) => one.classField ?? []), "split"];
  return [...new Set([...first.filter((name) => names.has(name)), ...names])];
});

/** Its index in the whole dataset, as a loader counts. */
export const indexOf = ({ source, offset }: Entry) => (starts.peek().get(source) ?? 0) + offset;

export const localOrigin = (inputs: string[], files: Map<string, Held>): Origin => ({
  id: ++lastId,
  inputs,
  files,
  isRemote: false,
});

export const open = (origin: Origin, reading: Reading = AUTOMATIC) => new Source(origin, reading, context());

export function replaceSources(next: Source[]): void {
  const previous = sources.peek();
  sources.value = next;
  for (const source of previous) if (!next.includes(source)) source.release();
}

function originAt(address: string): Origin {
  const id = ++lastId;
  if (address === SAMPLES) return { id, address, inputs: [SAMPLES], files: sampleFiles(), isRemote: false };
  const { addresses, problems } = fromText(address, "hf://datasets/");
  if (problems.length) notify("address", problems.join(" "));
  return { id, address, inputs: addresses, files: new Map(), isRemote: true };
}

effect(() => {
  const [{ source: addressed }] = [wanted.value, task.value];
  const readings = new Map(addressed.map(({ address, ...reading }) => [address, reading]));
  untracked(() => {
    const staying = sources.value.flatMap((source) => {
      const reading = source.origin.address ? readings.get(source.origin.address) : source.reading;
      readings.delete(source.origin.address ?? "");
      if (!reading) return [];
      const isFresh =
        JSON.stringify([reading, context()]) === JSON.stringify([source.reading, source.context]);
      return isFresh ? source : open(source.origin, reading);
    });
    replaceSources([...staying, ...[...readings].map(([address, how]) => open(originAt(address), how))]);
  });
});

export function replace(source: Source, next: Source): void {
  replaceSources(sources.value.map((other) => (other === source ? next : other)));
}

/** Lists a source anew, from these inputs among its files or from the same. */
export function reopen(source: Source, inputs?: string[]): void {
  const { origin, reading } = source;
  replace(source, inputs ? open(localOrigin(inputs, filesOf(source))) : open(origin, reading));
}

/** Changes how one source is read. Another config has splits and columns of its own. */
export function read(source: Source, change: Partial<Reading>): void {
  const { origin, reading: old } = source;
  const reading = { ...("config" in change ? AUTOMATIC : old), ...change };
  const addressed = settings.value.source.map((one) =>
    one.address === origin.address ? { ...one, ...reading } : one,
  );
  batch(() => {
    update({ source: addressed, within: "", ...CLOSED, ...FIRST_BATCH });
    if (!origin.address) replace(source, open(origin, reading));
  });
}

export function remove(source: Source) {
  if (sources.value.length === 1) return clear();
  batch(() => {
    notify("input", "");
    replaceSources(sources.value.filter((other) => other !== source));
    update({
      source: settings.value.source.filter(({ address }) => address !== source.origin.address),
      ...CLOSED,
    });
  });
}

export function clear(): void {
  batch(() => {
    notify("input", "");
    replaceSources([]);
    update({
      source: [],
      ...NO_FILTER,
      sort: "order",
      group: "",
      view: "Pictures",
      ...CLOSED,
      ...FIRST_BATCH,
    });
    forgetFetched();
    forgetTraffic();
  });
}

/** The files of a local source. */
export const filesOf = ({ origin }: Source) =>
  origin.files instanceof Map ? origin.files : new Map<string, Held>();
