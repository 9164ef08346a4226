/** Lays the caller's Files out as a disk, so that the rules of folders and tables hold for them too. */

import { faultError } from "../faults.js";
import type { Disk } from "../hosts/host.js";

type Folder = Map<string, Folder | File>;

/** Stands for a File that the caller has yet to open. */
export type Opener = (() => Promise<File>) & { opensFile: true };

const namesIn = (path: string) => path.split("/").filter((name) => name !== "" && name !== ".");

/** `a.jpg` as `a (2).jpg`. */
const numbered = (name: string, number: number) => name.replace(/(\.[^.]*)?$/, ` (${number})$1`);

const missing = () => faultError("read", "not_found", "it is not among the Files that were given");

export class Files implements Disk {
  readonly #root: Folder = new Map();
  readonly #paths = new Map<File, string>();
  /** The last number that each name was given. */
  readonly #numbers = new Map<string, number>();
  readonly #taken: Set<string | undefined>;

  /** No File will hide these paths. */
  constructor(
    paths: string[],
    readonly openFile?: (file: File) => Promise<File>,
  ) {
    this.#taken = new Set(paths.map((path) => namesIn(path)[0]));
  }

  /** Gives the file's path. Where another file has that, its first name gets a number. */
  add(file: File): string {
    const known = this.#paths.get(file);
    if (known) return known;
    const [first = "file", ...rest] = namesIn(file.webkitRelativePath || file.name).filter((n) => n !== "..");
    let names = [first, ...rest];
    while (this.#taken.has(names[0]) || !this.#put(names, file)) {
      const number = (this.#numbers.get(first) ?? 1) + 1;
      this.#numbers.set(first, number);
      names = [numbered(first, number), ...rest];
    }
    this.#paths.set(file, names.join("/"));
    return names.join("/");
  }

  #put(names: string[], file: File): boolean {
    let folder = this.#root;
    for (const name of names.slice(0, -1)) {
      const next = folder.get(name) ?? new Map();
      if (!(next instanceof Map)) return false;
      folder.set(name, next);
      folder = next;
    }
    const name = names.at(-1) as string;
    return !folder.has(name) && Boolean(folder.set(name, file));
  }

  /** Whether the path starts among the Files. */
  holds(path: string): boolean {
    return !path.startsWith("/") && this.#root.has(namesIn(path)[0] ?? "");
  }

  #resolve(path: string): string[] {
    if (path.startsWith("/")) throw missing();
    const names: string[] = [];
    for (const name of namesIn(path)) {
      if (name !== "..") names.push(name);
      else if (!names.pop()) throw missing();
    }
    return names;
  }

  #find(path: string): Folder | File {
    let found: Folder | File | undefined = this.#root;
    for (const name of this.#resolve(path)) found = found instanceof Map ? found.get(name) : undefined;
    if (!found) throw missing();
    return found;
  }

  #file(path: string): File {
    const found = this.#find(path);
    if (found instanceof Map) throw faultError("read", "unsupported", "this is a folder");
    return found;
  }

  async #opened(path: string): Promise<File> {
    return this.openFile?.(this.#file(path)) ?? this.#file(path);
  }

  whole(path: string): File | Opener {
    const file = this.#file(path);
    return this.openFile ? Object.assign(() => this.#opened(path), { opensFile: true as const }) : file;
  }

  async node(path: string) {
    return this.#find(path) instanceof Map ? "folder" : "file";
  }

  async entries(path: string): ReturnType<Disk["entries"]> {
    const folder = this.#find(path) as Folder;
    return [...folder].map(([name, found]) => [name, found instanceof Map ? "folder" : "file"]);
  }

  async resolve(path: string) {
    return `/${this.#resolve(path).join("/")}`;
  }

  /** The platform itself refuses to read a File that has changed. */
  async version(path: string) {
    return { len: (await this.#opened(path)).size };
  }

  async read(path: string, start: number, end: number) {
    const file = await this.#opened(path);
    return { bytes: new Uint8Array(await file.slice(start, end).arrayBuffer()), version: { len: file.size } };
  }
}
