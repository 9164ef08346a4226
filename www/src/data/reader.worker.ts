// Holds one dataset, so that listing it and unpacking its rows never hold up the page; or fetches one model's configs.

import { type Dataset, type DatasetOptions, loadRecipe, openDataset } from "patchfeed";
import { type Problem, problemOf } from "./advice.ts";
import { type News, watchedFetch } from "./requests.ts";

/** The first samples come soon, and no later message is long enough to stall the page. */
const [FIRST_PAGE, PAGE] = [256, 4096];
/** Someone who is watching would rather hear of a server that is away, and try again later. */
const PATIENCE_SECONDS = 5;

export interface Opening {
  /** Addresses, or else the paths of files or folders among `files`. */
  inputs: string[];
  /** Those that the page has not opened are `null`. */
  files: Map<string, File | null>;
  options: DatasetOptions;
  /** Whether `labels` is only the page's guess, which a dataset with classes of its own overrules. */
  guessesLabels: boolean;
}

/** Chromium makes a copy of a File far sooner than a new one, which it must register with its main process. */
const EMPTY = new File([], "");

let dataset: Dataset | undefined;
let labels = false;
/** Of a plain folder, which gives all of its pictures and no field `split`: the splits that it could be read by. */
let folderSplits: { names: string[]; byKey: Map<string, string> } | undefined;
let notesSent = 0;
/** The path that each empty stand-in for such a file is at, and the files that the page is opening. */
const unopened = new Map<File, string>();
const asked = new Map<string, PromiseWithResolvers<File>>();

async function openFile(file: File): Promise<File> {
  const path = unopened.get(file);
  if (path === undefined) return file;
  if (!asked.has(path)) {
    asked.set(path, Promise.withResolvers());
    tell({ open: path });
  }
  return (asked.get(path) as PromiseWithResolvers<File>).promise;
}

/** The package knows a file's place by these two names. */
function placed(path: string, given: File | null): File {
  const file = given ?? structuredClone(EMPTY);
  if (!given) unopened.set(file, path);
  if (path.includes("/")) return Object.defineProperty(file, "webkitRelativePath", { value: path });
  return path === file.name ? file : new File([file], path);
}

type Open = (changes?: DatasetOptions) => Promise<Dataset>;

function opener({ inputs, files, options }: Opening): Open {
  const common = { lazy: true, patience: PATIENCE_SECONDS, ...options };
  if (!files.size) return (changes) => openDataset(inputs, { ...common, ...changes });
  const all = new Map([...files].map(([path, file]) => [path, placed(path, file)]));
  const inside = (folder: string) =>
    [...all].flatMap(([path, file]) => (path.startsWith(`${folder}/`) ? file : []));
  // In a list, a file of a folder would stand for all of that folder.
  const only = inputs.length === 1 && all.get(inputs[0] as string);
  const given = only || inputs.flatMap((input) => all.get(input) ?? inside(input));
  return (changes) => openDataset(given, { ...common, ...changes, files: all.values(), openFile });
}

/** A split that no folder can have makes the package list those that this one has. */
async function splitsOfFolder(open: Open): Promise<typeof folderSplits> {
  const refusal = await open({ split: "/" }).then(() => undefined, problemOf);
  const names = refusal?.choices?.option === "split" ? refusal.choices.among : [];
  if (names.length < 2) return undefined;
  const byKey = new Map<string, string>();
  for (const split of names) {
    for (const { key } of await open({ split, lazy: false }).catch(() => [])) byKey.set(key, split);
  }
  return { names, byKey };
}

async function start(opening: Opening): Promise<Dataset> {
  const { inputs, files, options, guessesLabels } = opening;
  const open = opener(opening);
  const first = await open();
  labels = Boolean(options.labels) && !(guessesLabels && first.configs.length > 0);
  const isFolder = files.size > 0 && inputs.length === 1 && !files.has(inputs[0] as string);
  if (isFolder && !first.splits.length) folderSplits = await splitsOfFolder(open);
  return labels === Boolean(options.labels) ? first : open({ labels });
}

const calls = {
  /** The samples from `from` on. Where none is listed yet, it lists on. */
  async list(from: number, opening?: Opening) {
    if (opening) dataset = await start(opening);
    const listed = dataset as Dataset;
    if (from === listed.length) await listed.more();
    const samples = Array.from(
      { length: Math.min(listed.length - from, from ? PAGE : FIRST_PAGE) },
      (_, at) => {
        const { key = "", fields = {}, asDatasets = false } = listed.at(from + at) ?? {};
        return { key, fields, asDatasets, folderSplit: folderSplits?.byKey.get(key) };
      },
    );
    const { length, complete, blocks, window, configs, classNames, classFields, unlisted } = listed;
    const [splits, needsSplit] = [folderSplits?.names ?? listed.splits, listed.splits.length > 1];
    const about = { blocks, window, configs, splits, needsSplit, classNames, classFields, unlisted, labels };
    return { samples, length, complete, about };
  },
  read: (index: number) => (dataset as Dataset).read(index),
  classes: (start: number, end: number) => (dataset as Dataset).classesOf(start, end),
  async recipe(name: string, endpoint?: string) {
    const recipe = await loadRecipe({ recipe: name, hub: { endpoint } });
    return { saved: recipe.toJSON(), guessesPatchSize: recipe.guessesPatchSize };
  },
};

export type Calls = typeof calls;
export type About = Awaited<ReturnType<Calls["list"]>>["about"];
export type Request =
  | { id: number; name: keyof Calls; args: unknown[] }
  | { giveUp: number }
  | { opened: string; file: File | Error };
export type Message =
  { id: number; value?: unknown; problem?: Problem } | News | { open: string } | { notes: readonly string[] };

const tell = (message: Message) => postMessage(message);
// The package's option `fetch` is only for the URLs that its caller names, and not for the hub or a table's.
const requests = watchedFetch(fetch.bind(globalThis), tell);
globalThis.fetch = requests.fetch;

addEventListener("message", async ({ data: request }: MessageEvent<Request>) => {
  if ("giveUp" in request) return requests.giveUp(request.giveUp);
  if ("opened" in request) {
    const { opened, file } = request;
    if (file instanceof File) asked.get(opened)?.resolve(file);
    else asked.get(opened)?.reject(file);
    return void asked.delete(opened);
  }
  const { id, name, args } = request;
  try {
    tell({ id, value: await Reflect.apply(calls[name], undefined, args) });
  } catch (error) {
    tell({ id, problem: problemOf(error) });
  }
  if (dataset && dataset.notes.length > notesSent) tell({ notes: dataset.notes });
  notesSent = dataset?.notes.length ?? 0;
});
