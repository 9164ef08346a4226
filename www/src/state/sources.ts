// The dataset: the sources in the address, and the local ones, which no address can hold.

import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { type Found, fromText, type Held, type Item, type Origin, TABLE } from "../data/inputs.ts";
import { SAMPLES, sampleFiles } from "../data/samples.ts";
import { type Entry, forgetFetched, type Options, Source } from "../data/source.ts";
import { forgetTraffic } from "../data/traffic.ts";
import { numbered, plural } from "../format.ts";
import { chooseDropped } from "./models.ts";
import { notify } from "./notices.ts";
import { NO_FILTER, part, settings, update } from "./settings.ts";

const wanted = part("source", "hub", "column", "labels");
let lastId = 0;

/** In the order in which they were added. */
export const sources = signal<Source[]>([]);

/** The index of each source's first entry. */
export const starts = computed(() => {
  let next = 0;
  return new Map(
    sources.value.map((source) => {
      const start = next;
      next += source.listing.value && source.entries.length;
      return [source, start];
    }),
  );
});

export const entries = computed(() =>
  ([] as Entry[]).concat(...[...starts.value.keys()].map((one) => one.entries)),
);
export const isComplete = computed(() =>
  sources.value.every(({ listing }) => listing.value.complete || listing.value.error),
);
export const fieldNames = computed(() => [...new Set(sources.value.flatMap((one) => one.fieldNames.value))]);

/** Its index in the whole dataset, as a loader counts. */
export const indexOf = ({ source, offset }: Entry) => (starts.peek().get(source) ?? 0) + offset;

/** Folders of pictures and zips are commonly sorted into a folder for each class. The others bring their own fields. */
function hasClassFolders({ inputs, files }: Origin): boolean {
  const paths = files instanceof Map ? [...files.keys()] : [];
  const isFolder = (input: string) => paths.some((path) => path.startsWith(`${input}/`));
  const hasShards = paths.some((path) => /\.(tar|tar\.gz|tgz|parquet|arrow)$/i.test(path));
  return !hasShards && inputs.every((input) => /\.zip$/i.test(input) || isFolder(input));
}

function optionsFor(origin: Origin): Options {
  const { hub, column, labels } = wanted.peek();
  return {
    imageColumn: column || undefined,
    labels: labels ? labels === "on" : hasClassFolders(origin),
    hub: { endpoint: hub || undefined },
  };
}

const open = (origin: Origin) => new Source(origin, optionsFor(origin));

function replaceSources(next: Source[]): void {
  const previous = sources.peek();
  sources.value = next;
  for (const source of previous) if (!next.includes(source)) source.close();
}

function originAt(address: string): Origin {
  const id = ++lastId;
  if (address === SAMPLES) return { id, address, inputs: [SAMPLES], files: sampleFiles(), isRemote: false };
  const { addresses, problems } = fromText(address, "hf://datasets/");
  if (problems.length) notify("address", problems.join(" "));
  return { id, address, inputs: addresses, files: new Map(), isRemote: true };
}

effect(() => {
  const addresses = wanted.value.source;
  untracked(() => {
    const staying = sources.value.filter(
      ({ origin: { address } }) => !address || addresses.includes(address),
    );
    const isFresh = ({ origin, options }: Source) =>
      JSON.stringify(options) === JSON.stringify(optionsFor(origin));
    const added = addresses.filter((address) => !staying.some(({ origin }) => origin.address === address));
    replaceSources([
      ...staying.map((source) => (isFresh(source) ? source : open(source.origin))),
      ...added.map((address) => open(originAt(address))),
    ]);
  });
});

/** Lists a source anew, from these inputs among its files or from the same. */
export function reopen(source: Source, inputs?: string[]): void {
  const origin = inputs ? { ...source.origin, inputs, id: ++lastId } : source.origin;
  replaceSources(sources.value.map((other) => (other === source ? open(origin) : other)));
}

export function remove(source: Source) {
  if (sources.value.length === 1) return clear();
  batch(() => {
    notify("input", "");
    replaceSources(sources.value.filter((other) => other !== source));
    update({
      source: settings.value.source.filter((address) => address !== source.origin.address),
      open: "",
    });
  });
}

export function clear(): void {
  batch(() => {
    notify("input", "");
    replaceSources([]);
    update({
      source: [],
      column: "",
      labels: "",
      ...NO_FILTER,
      sort: "order",
      group: "",
      open: "",
      view: "Pictures",
    });
    forgetFetched();
    forgetTraffic();
  });
}

/** The files of a local source. */
export const filesOf = ({ origin }: Source) =>
  origin.files instanceof Map ? origin.files : new Map<string, Held>();

/** A browser tells no more of where a file is from. Of one that is not opened, it tells only the path in its folder. */
const markOf = (path: string, file: Held) =>
  file instanceof File ? `${file.name}/${file.size}/${file.lastModified}` : `/${path}`;

/** Gives each new item a name of its own, and counts those that are there already. */
function layOut(items: Item[]) {
  const present = sources.value.flatMap((source) => [...filesOf(source)]);
  const marks = new Set(present.map(([path, file]) => markOf(path.slice(path.indexOf("/") + 1), file)));
  const names = new Set(present.map(([path]) => path.split("/")[0]));
  const [tops, files, repeats] = [[] as string[], new Map<string, Held>(), [] as string[]];
  for (const item of items) {
    const own = "file" in item ? [[item.name, item.file] as const] : [...item.files];
    // A table's pictures are needed beside it, wherever else they are.
    if (
      own.every(([path, file]) => marks.has(markOf(path, file))) &&
      !items.some(({ name }) => name !== item.name && TABLE.test(name))
    ) {
      repeats.push(item.name);
      continue;
    }
    const name = numbered(item.name, (name) => names.has(name));
    names.add(name);
    tops.push(name);
    if ("file" in item) files.set(name, item.file);
    else for (const [path, file] of item.files) files.set(`${name}/${path}`, file);
  }
  // Beside a table, pictures and folders are there for it to name.
  const lists = tops.filter(
    (name) => TABLE.test(name) || /\.(tar|tar\.gz|tgz|parquet|arrow|zip)$/i.test(name),
  );
  return { inputs: tops.some((name) => TABLE.test(name)) ? lists : tops, files, repeats };
}

/** Adds to the dataset. The samples make way for anything else. */
export function add({ items, addresses, model, problems }: Found): void {
  const { inputs, files, repeats } = layOut(items);
  const present = new Set(sources.value.flatMap(({ origin }) => (origin.isRemote ? origin.inputs : [])));
  const fresh = addresses.filter((address) =>
    present.has(address) ? !repeats.push(address) : present.add(address),
  );
  const more = repeats.length > 1 ? ` and ${plural(repeats.length - 1, "other")}` : "";
  const again = repeats.length ? [`Already in the dataset, so not added again: ${repeats[0]}${more}.`] : [];
  batch(() => {
    notify("input", [...problems.slice(0, 3), ...again].join(" "));
    if (inputs.length || fresh.length) {
      const others = settings.value.source.filter((address) => address !== SAMPLES);
      update({ source: fresh.length ? [...others, fresh.join("\n")] : others, open: "" });
    }
    if (inputs.length)
      replaceSources([...sources.value, open({ id: ++lastId, inputs, files, isRemote: false })]);
    if (model) chooseDropped(model);
  });
}
