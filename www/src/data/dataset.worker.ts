// Holds one dataset, so that listing it and unpacking its rows never hold up the page.

import { type Dataset, type DatasetOptions, openDataset } from "patchfeed";
import { messageOf } from "../format.ts";

/** The first samples come soon, and no later message is long enough to stall the page. */
const [FIRST_PAGE, PAGE] = [256, 4096];
/** Someone who is watching would rather hear of a server that is away, and try again later. */
const PATIENCE_SECONDS = 5;

export interface Opening extends Pick<DatasetOptions, "imageColumn" | "labels" | "hub"> {
  /** Addresses, or else the paths of files or folders among `files`. */
  inputs: string[];
  /** Those that the page has not opened are `null`. */
  files: Map<string, File | null>;
}

/** Chromium makes a copy of a File far sooner than a new one, which it must register with its main process. */
const EMPTY = new File([], "");

let dataset: Dataset | undefined;
let notesSent = 0;
/** The path that each empty stand-in for such a file is at. */
const unopened = new Map<unknown, string>();

/** The package knows a file's place by these two names. */
function placed(path: string, given: File | null): File {
  const file = given ?? structuredClone(EMPTY);
  if (!given) unopened.set(file, path);
  if (path.includes("/")) return Object.defineProperty(file, "webkitRelativePath", { value: path });
  return path === file.name ? file : new File([file], path);
}

function open({ inputs, files, ...options }: Opening, signal: AbortSignal): Promise<Dataset> {
  const common: DatasetOptions = {
    ...options,
    signal,
    split: "all",
    lazy: true,
    patience: PATIENCE_SECONDS,
    onFetch: (fetched) => tell({ fetched }),
  };
  if (!files.size) return openDataset(inputs, common);
  const all = new Map([...files].map(([path, file]) => [path, placed(path, file)]));
  const inside = (folder: string) =>
    [...all].flatMap(([path, file]) => (path.startsWith(`${folder}/`) ? file : []));
  // In a list, a file of a folder would stand for all of that folder.
  const only = inputs.length === 1 && all.get(inputs[0] as string);
  const given = only || inputs.flatMap((input) => all.get(input) ?? inside(input));
  return openDataset(given, { ...common, files: all.values() });
}

const calls = {
  /** The samples from `from` on. Where none is listed yet, it lists on. */
  async list(signal: AbortSignal, from: number, opening?: Opening) {
    if (opening) dataset = await open(opening, signal);
    const listed = dataset as Dataset;
    if (from === listed.length) await listed.more({ signal });
    const samples = Array.from(
      { length: Math.min(listed.length - from, from ? PAGE : FIRST_PAGE) },
      (_, at) => {
        const { key = "", fields = {}, asDatasets = false } = listed.at(from + at) ?? {};
        return { key, fields, asDatasets };
      },
    );
    const { length, complete, blocks, window, splits } = listed;
    return { samples, length, complete, blocks, window, splits };
  },
  async read(signal: AbortSignal, index: number) {
    const read = await (dataset as Dataset).read(index, { signal });
    return { ...read, unopened: read.ok ? unopened.get(read.data) : undefined };
  },
};

export type Calls = typeof calls;
export type Request = { id: number; name: keyof Calls; args: unknown[] } | { abort: number };
export type Message =
  | { id: number; value?: unknown; error?: string }
  | { fetched: { url: string; bytes: number } }
  | { notes: readonly string[] };

const tell = (message: Message) => postMessage(message);
const running = new Map<number, AbortController>();

addEventListener("message", async ({ data: request }: MessageEvent<Request>) => {
  if ("abort" in request) return running.get(request.abort)?.abort();
  const [{ id, name, args }, controller] = [request, new AbortController()];
  running.set(id, controller);
  try {
    tell({ id, value: await Reflect.apply(calls[name], undefined, [controller.signal, ...args]) });
  } catch (error) {
    tell({ id, error: messageOf(error) });
  }
  running.delete(id);
  if (dataset && dataset.notes.length > notesSent) tell({ notes: dataset.notes });
  notesSent = dataset?.notes.length ?? 0;
});
