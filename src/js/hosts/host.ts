/** What differs between Node and browsers. Nothing outside this folder and the entry points asks which it is. */

import type { Read } from "../types.js";

/** One side of a channel between threads. */
export interface Port<In, Out> {
  post(message: Out, transfer?: Transferable[]): void;
  listen(handler: (message: In) => void): void;
}

/** A worker, seen from the thread that started it. */
export interface Thread<Out> {
  post(message: Out, transfer?: Transferable[]): void;
  /** Whether it keeps a Node process from exiting. It does at first. */
  keepAlive(wanted: boolean): void;
  /** No event follows this call. */
  terminate(): Promise<void>;
}

export interface ThreadEvents<In> {
  message(message: In): void;
  /** The worker threw, exited, or could not be loaded. */
  crash(cause: string): void;
}

export type Spawn = <In, Out>(events: ThreadEvents<In>) => Thread<Out>;

/** What any thread needs. */
export interface Host {
  /** Resolves after the events that are waiting have run. */
  breathe(): Promise<void>;
  /** `checkSize` throws to refuse the file before it is read. */
  readFile(path: string, checkSize: (bytes: number) => void): Uint8Array;
}

/** What a worker needs. */
export interface WorkerHost extends Host {
  /** Starts another worker from this one's script. */
  spawn: Spawn;
}

/** Where a dataset's paths lead. */
export interface Disk {
  /** The file as a pool's input. */
  whole(path: string): string | Blob | Read;
  /** "file", "folder" or "special", once links are followed. */
  node(path: string): Promise<string>;
  /** The same for each name in a folder, or "link". */
  entries(path: string): Promise<[name: string, node: string][]>;
  /** The absolute path, with no links in it. */
  resolve(path: string): Promise<string>;
  version(path: string): Promise<{ len: number; modified?: string }>;
  /** The bytes come in a buffer of their own, with the version that they are of. */
  read(path: string, start: number, end: number): Promise<{ bytes: Uint8Array; version: object }>;
}

/** Storage that goes when nothing holds it, or with the process. */
export interface Scratch {
  /** Gives the offset that the bytes are kept at. */
  keep(bytes: Uint8Array): Promise<number>;
  /** The range lies within the bytes of one call of `keep`. */
  read(start: number, end: number): Promise<Uint8Array>;
}

/** JSON, bytes or both. */
export type Answer = { json?: unknown; bytes?: Uint8Array };

/** By the questions' names. src/dataset/relay.rs says what answers each. A question's bytes come last. */
export type Answers = Record<string, (...question: never[]) => Promise<Answer>>;

export interface Caching {
  cache: Answers;
  /** The number of this process's user. */
  user(): number;
  absolute(path: string): string;
}

export type Place = { path: string } | { url: string };

export type Backend = "isolated" | "shared";

/** What the caller's thread needs. */
export interface MainHost extends Host {
  cores(): number;
  /** Tells a path from a URL, and makes a URL absolute. */
  locate(name: string | URL): Place;
  isRemote(name: string | URL): boolean;
  /** What a relative path in a recipe that came from no file is relative to. */
  here(): string;
  variable(name: string): string | undefined;
  /** `undefined` only if it is certain that nothing is there. */
  isFolder(path: string): boolean | undefined;
  /** Puts a file, or a link to `target`, into the hub's cache. A cache that is full or read-only stops nothing. */
  keep(path: string, bytes: Uint8Array, target: string | undefined): void;
  /** The URL from which a worker can import a module. */
  moduleUrl(name: string | URL): string;
  /** Node cannot send a Blob that is backed by a file to a worker. */
  sendsBlobs: boolean;
  /** Throws, with the reason, unless the shared backend can run. */
  checkShared(): void;
  /** Where the package's own WASM file is. */
  wasmUrl(backend: Backend): URL;
  datasetWasmUrl(): URL;
  formatsWasmUrl(): URL;
  /** `spell` gives a path with slashes. */
  disk: (Disk & Caching & { spell(path: string): string; scratch(): Scratch }) | undefined;
  spawner(backend: Backend, workerUrl: string | URL | undefined): Spawn;
}
