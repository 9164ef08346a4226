// Turns what the user hands over (a drop, a file picker, pasted text) into entries. Reads no picture.

import type { Input } from "patchfeed";

/** One input of the dataset. */
export interface Entry {
  /** Its key: the path below what was dropped or picked, or the URL. */
  readonly key: string;
  readonly origin: "file" | "folder" | "url" | "sample";
  /** A dropped folder's files are opened only when needed, since opening thousands takes seconds. */
  open(): Promise<File | URL>;
}

/** What one drop or pick held. */
export interface Found {
  entries: Entry[];
  /** A recipe or `preprocessor_config.json` among the files. */
  config?: Entry;
  /** What could not be used, and why. */
  problems: string[];
}

/** The command's list. HEIF, AVIF and JPEG XL cannot be decoded: they are taken so that they are reported. */
export const PICTURE_NAME = /\.(jpe?g|jpe|jfif|a?png|webp|gif|bmp|tiff?|hei[cf]|avif|jxl)$/i;
const HIDDEN = /\/\./;
const MODEL_CONFIG = /^[^/]+\/preprocessor_config\.json$/;

/** Orders by code point, which is the byte order of UTF-8 that the command sorts a folder by. */
export function compareKeys(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  let at = 0;
  while (at < shared && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

/** As in the command: a loose file is tried whatever its name, and a folder gives its visible pictures. */
function sift(files: Entry[], problems: string[]): Found {
  const isConfig = ({ key, origin }: Entry) => (origin === "file" ? /\.json$/i : MODEL_CONFIG).test(key);
  const isPicture = (entry: Entry) =>
    entry.origin === "file" ? !isConfig(entry) : PICTURE_NAME.test(entry.key) && !HIDDEN.test(entry.key);
  const configs = files.filter(isConfig);
  const config = configs.find(({ key }) => key.endsWith("preprocessor_config.json")) ?? configs[0];
  const entries = files.filter(isPicture).sort((a, b) => compareKeys(a.key, b.key));
  if (!entries.length && !config) problems.push("Found no JPEG, PNG, WebP, GIF, BMP or TIFF file there.");
  return { entries, config, problems };
}

function fromFile(file: File): Entry {
  const path = file.webkitRelativePath;
  return { key: path || file.name, origin: path ? "folder" : "file", open: async () => file };
}

/** The files of an `<input type=file>`, with or without `webkitdirectory`. */
export function fromFiles(files: Iterable<File>): Found {
  return sift(Array.from(files, fromFile), []);
}

/** One http(s) address a line. */
export function fromUrls(text: string): Found {
  const entries: Entry[] = [];
  const refused: string[] = [];
  for (const line of text.split(/[\r\n]+|\s+(?=https?:\/\/)/i)) {
    const key = line.trim();
    if (!key || key.startsWith("#")) continue;
    if (/^https?:\/\//i.test(key) && URL.canParse(key)) {
      entries.push({ key, origin: "url", open: async () => new URL(key) });
    } else {
      refused.push(key);
    }
  }
  const more = refused.length > 1 ? ` (and ${refused.length - 1} more)` : "";
  const problems = refused
    .slice(0, 1)
    .map((line) => `Not an http or https URL: ${line.slice(0, 200)}${more}`);
  return { entries, problems };
}

async function walk(folder: FileSystemDirectoryEntry, files: Entry[], problems: string[]): Promise<void> {
  const reader = folder.createReader();
  const subfolders: Promise<void>[] = [];
  try {
    // A reader gives a hundred children at a time, then none.
    for (;;) {
      const children = await new Promise<FileSystemEntry[]>((resolve, reject) =>
        reader.readEntries(resolve, reject),
      );
      if (!children.length) break;
      for (const child of children) {
        if (child.name.startsWith(".")) continue;
        if (child.isDirectory) {
          subfolders.push(walk(child as FileSystemDirectoryEntry, files, problems));
        } else {
          const open = () =>
            new Promise<File>((resolve, reject) => (child as FileSystemFileEntry).file(resolve, reject));
          files.push({ key: child.fullPath.slice(1), origin: "folder", open });
        }
      }
    }
  } catch (error) {
    problems.push(`Could not list ${folder.fullPath.slice(1)}: ${(error as DOMException).message}`);
  }
  await Promise.all(subfolders);
}

/** Dropped or pasted files, folders or links. Call it inside the event: the browser empties `transfer` afterwards. */
export async function fromTransfer(transfer: DataTransfer): Promise<Found> {
  if (!transfer.types.includes("Files")) {
    return fromUrls(transfer.getData("text/uri-list") || transfer.getData("text/plain"));
  }
  const files: Entry[] = [];
  const problems: string[] = [];
  const folders: Promise<void>[] = [];
  for (const item of transfer.items) {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    if (entry?.isDirectory) folders.push(walk(entry as FileSystemDirectoryEntry, files, problems));
    else if (file) files.push(fromFile(file));
  }
  await Promise.all(folders);
  return sift(files, problems);
}

/** The pool's inputs for these entries. A file that cannot be opened is empty there, so it fails in its place. */
export function toInputs(entries: Entry[]): Promise<Input[]> {
  return Promise.all(
    entries.map(async ({ key, open }) => ({ key, data: await open().catch(() => new Blob()) })),
  );
}
