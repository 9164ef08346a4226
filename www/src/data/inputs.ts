// Turns what the user hands over (a drop, a file picker, typed text) into a dataset's inputs and a model's configs.
// What is in a folder, an archive or a table is for the package to say.

/** A file, or how to open one. Opening every picture of a large folder would take minutes, so those wait for their turn. */
export type Held = File | (() => Promise<File>);

export const opened = async (held: Held) => (held instanceof File ? held : held());

/** What one source is opened from. */
export interface Origin {
  readonly id: number;
  /** Addresses, or the paths of files and folders among `files`. */
  readonly inputs: string[];
  readonly files: Map<string, Held> | Promise<Map<string, Held>>;
  readonly isRemote: boolean;
  /** What stands for it in the page's address, if anything can. */
  readonly address?: string;
}

/** A model's configs, loose or from the top of a folder. */
export interface Dropped {
  folder?: string;
  files: File[];
}

/** A loose file, or a folder with its files by their paths inside it. */
export type Item = { name: string; file: File } | { name: string; files: Map<string, Held> };

/** What one drop, pick or paste held. */
export interface Found {
  items: Item[];
  addresses: string[];
  model?: Dropped;
  /** What could not be used, and why. */
  problems: string[];
}

/** Files that a listing has no need to look into. Any other is merely opened sooner. */
const MAY_WAIT = /\.(jpe?g|png|webp|avif|txt|xml)$/i;
const CONFIG = /^(\w+_)?config\.json$/;
const WEIGHTS = /^[^/]+\.(safetensors|bin|onnx|pth?|gguf|h5|msgpack)$/;
const HUB_PAGE =
  /^https:\/\/(?:huggingface|hf)\.co\/((?:datasets\/)?[^/?#]+\/[^/?#]+)(?:\/(?:tree|blob)\/([^/?#]+)([^?#]*)|\/viewer\b.*|\/)?(?:[?#].*)?$/;
const HUB_NAME = /^[\w-][\w.-]*\/[\w.-]+([@/]\S*)?$/;

/** Orders by code point, which is the byte order of UTF-8 that the command sorts a folder by. */
export function compareKeys(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  let at = 0;
  while (at < shared && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

/** A URL, a page of the hub, or a bare name that gets `prefix`, as the package spells it. */
export function addressOf(text: string, prefix?: "hf://" | "hf://datasets/"): string | undefined {
  const [, repository, revision = "main", path = ""] = HUB_PAGE.exec(text) ?? [];
  if (repository) {
    const unescaped = new URLSearchParams(`=${path.replace(/[+&]/g, encodeURIComponent)}`).get("");
    return `hf://${repository}${revision === "main" ? "" : `@${revision}`}${unescaped}`;
  }
  if (/^hf:\/\//i.test(text) || (/^https?:\/\//i.test(text) && URL.canParse(text))) return text;
  return prefix && HUB_NAME.test(text) ? prefix + text.replace(/^datasets\/(?=.+\/)/, "") : undefined;
}

/** One address a line. Text that is pasted anywhere is not taken for a name, which would be sent to the hub. */
export function fromText(text: string, prefix?: "hf://datasets/"): Found {
  const lines = text.split(/[\r\n]+|\s+(?=(?:https?|hf):\/\/)/i).map((line) => line.trim());
  const [addresses, refused] = [[] as string[], [] as string[]];
  for (const line of lines.filter((line) => line && !line.startsWith("#"))) {
    const address = addressOf(line, prefix);
    if (address) addresses.push(address);
    else refused.push(line);
  }
  const more = refused.length > 1 ? ` (and ${refused.length - 1} more)` : "";
  const problems = refused
    .slice(0, 1)
    .map((line) => `Not an http, https or hf address: ${line.slice(0, 200)}${more}`);
  return { items: [], addresses, problems };
}

/** A dataset's JSON is a list of rows, or COCO's object of lists. Any other is taken for a model's. */
async function holdsSamples(file: File): Promise<boolean> {
  const start = await file
    .slice(0, 1 << 16)
    .text()
    .catch(() => "");
  return !CONFIG.test(file.name) && /^\s*\[|"(images|annotations|categories)"\s*:\s*\[/.test(start);
}

/** Parts a model's configs from the rest. A folder may be both a model and a dataset, but not if it has weights. */
async function sift(given: Item[], problems: string[]): Promise<Found> {
  const [items, models, loose] = [[] as Item[], [] as Dropped[], [] as File[]];
  for (const item of given.toSorted((a, b) => compareKeys(a.name, b.name))) {
    if ("file" in item) {
      if (/\.json$/i.test(item.name) && !(await holdsSamples(item.file))) loose.push(item.file);
      else items.push(item);
      continue;
    }
    const paths = [...item.files.keys()];
    const files = [...item.files].flatMap(([path, file]) =>
      CONFIG.test(path) && file instanceof File ? file : [],
    );
    const isOnlyModel =
      paths.some((path) => WEIGHTS.test(path)) || paths.every((path) => /\.(json|md|txt)$/.test(path));
    if (files.length) models.push({ folder: item.name, files });
    if (!paths.length) problems.push(`${item.name} is empty.`);
    else if (!files.length || !isOnlyModel) items.push(item);
  }
  const configs = loose.filter(({ name }) => CONFIG.test(name));
  if (configs.length) models.push({ files: configs });
  models.push(...loose.filter((file) => !configs.includes(file)).map((file) => ({ files: [file] })));
  const others = models.slice(1).map(({ folder, files }) => folder ?? files[0]?.name);
  if (others.length)
    problems.push(`One model is taken at a time. Left out: ${others.slice(0, 5).join(", ")}.`);
  return { items, addresses: [], model: models[0], problems };
}

/** The files of an `<input type=file>`, with or without `webkitdirectory`. */
export function fromFiles(files: Iterable<File>): Promise<Found> {
  const byFolder = Map.groupBy(files, (file) => file.webkitRelativePath.split("/")[0] as string);
  const items = [...byFolder].flatMap(([name, files]): Item[] =>
    name
      ? [
          {
            name,
            files: new Map(files.map((file) => [file.webkitRelativePath.slice(name.length + 1), file])),
          },
        ]
      : files.map((file) => ({ name: file.name, file })),
  );
  return sift(items, []);
}

const ask = <T>(call: (resolve: (value: T) => void, reject: (error: DOMException) => void) => void) =>
  new Promise(call);

const opener = (entry: FileSystemEntry) => () =>
  ask<File>((...then) => (entry as FileSystemFileEntry).file(...then));

async function walk(entry: FileSystemEntry, path: string, files: Map<string, Held>, problems: string[]) {
  try {
    if (entry.isFile) {
      files.set(path, await opener(entry)());
      return;
    }
    const [reader, walks] = [(entry as FileSystemDirectoryEntry).createReader(), [] as Promise<void>[]];
    // A reader gives a hundred children at a time, then none.
    for (;;) {
      const children = await ask<FileSystemEntry[]>((...then) => reader.readEntries(...then));
      if (!children.length) break;
      for (const child of children.filter(({ name }) => !name.startsWith("."))) {
        const inside = path ? `${path}/${child.name}` : child.name;
        if (child.isFile && MAY_WAIT.test(child.name)) files.set(inside, opener(child));
        else walks.push(walk(child, inside, files, problems));
      }
    }
    await Promise.all(walks);
  } catch (error) {
    problems.push(`Could not read ${entry.fullPath.slice(1)}: ${(error as DOMException).message}`);
  }
}

/** Dropped or pasted files, folders or links. Call it inside the event: the browser empties `transfer` afterwards. */
export async function fromTransfer(transfer: DataTransfer): Promise<Found> {
  if (!transfer.types.includes("Files")) {
    return fromText(transfer.getData("text/uri-list") || transfer.getData("text/plain"));
  }
  const [items, problems, walks] = [[] as Item[], [] as string[], [] as Promise<void>[]];
  for (const item of transfer.items) {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) {
      const files = new Map<string, Held>();
      items.push({ name: entry.name, files });
      walks.push(walk(entry, "", files, problems));
    } else if (file) {
      items.push({ name: file.name, file });
    }
  }
  await Promise.all(walks);
  return sift(items, problems);
}
