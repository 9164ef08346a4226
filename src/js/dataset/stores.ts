/** Answers the questions of Rust's rules, from Files, a disk or the web. It decides nothing. */

import type { Place, Remote, StoredFile } from "#dataset-bindings";
import { faultError } from "../faults.js";
import type { Disk, Scratch } from "../hosts/host.js";
import { checkFileSize } from "../read.js";
import type { ImageSource, Read } from "../types.js";
import { type Answers, ruled } from "./job.js";
import { type Decoder, Parquet } from "./parquet.js";
import { type Manner, Web, type WebSetup } from "./web.js";

/** A listing reads a tar's headers one by one, and a trip to the disk costs more than this many bytes. */
const READ_AHEAD_BYTES = 256 << 10;

export interface Setup extends WebSetup {
  diskOf(path: string): Disk;
  decoder: Decoder;
  scratch(): Scratch;
  hasDisk: boolean;
  /** Answers the cache's questions, if there is one. */
  cache: Answers | undefined;
  /** Rust's `DatasetOptions`, as JSON. */
  settings: string;
}

export class Stores {
  readonly #setup: Setup;
  readonly #web: Web;
  readonly #parquet: Parquet;
  #scratch: Scratch | undefined;

  constructor(setup: Setup) {
    this.#setup = setup;
    this.#web = new Web(setup);
    this.#parquet = new Parquet(setup.rules, setup.decoder, setup.hasDisk);
  }

  /** A whole file as a pool's input, so that a worker reads a local one for itself. */
  whole(place: Place): ImageSource | Read {
    if ("url" in place) {
      return async ({ signal, maxFileBytes }) =>
        (await this.#web.whole(place, maxFileBytes, { patient: false, signal })).bytes;
    }
    try {
      return this.#setup.diskOf(place.path).whole(place.path);
    } catch (error) {
      return () => Promise.reject(error);
    }
  }

  async #version(place: Place, manner: Manner) {
    return "url" in place
      ? this.#web.version(place, manner)
      : this.#setup.diskOf(place.path).version(place.path);
  }

  async #read(
    { place, version }: StoredFile,
    start: number,
    end: number,
    manner: Manner,
  ): Promise<Uint8Array> {
    if (!(start >= 0 && start <= end && end <= version.len)) {
      throw faultError("read", "cut_short", `the file has ${version.len} bytes, and ${end} are needed`);
    }
    if ("url" in place) return this.#web.range(place, version, start, end, manner);
    const found = await this.#setup.diskOf(place.path).read(place.path, start, end);
    ruled(() => this.#setup.rules.checkVersion(JSON.stringify(version), JSON.stringify(found.version)));
    return found.bytes;
  }

  /** What listings and samples ask alike. */
  #answers({ patient, signal }: Manner): Answers {
    const reading = (signal: AbortSignal | undefined) => ({
      ...this.#setup.cache,
      read: async (file: StoredFile, start: number, end: number) => ({
        bytes: await this.#read(file, start, end, { patient, signal }),
      }),
    });
    const scratch = () => {
      signal?.throwIfAborted();
      this.#scratch ??= this.#setup.scratch();
      return this.#scratch;
    };
    return {
      ...reading(signal),
      ...this.#parquet.answers(reading, signal),
      open: async (place: Place) => ({ json: await this.#version(place, { patient, signal }) }),
      node: async (path: string) => ({ json: await this.#setup.diskOf(path).node(path) }),
      keep: async (bytes: Uint8Array) => ({ json: await scratch().keep(bytes) }),
      kept: async (start: number, end: number) => ({ bytes: await scratch().read(start, end) }),
    };
  }

  /** For a listing. */
  listing(signal: AbortSignal | undefined): Answers {
    const [{ diskOf }, manner] = [this.#setup, { patient: true, signal }];
    let ahead: { name: string; start: number; bytes: Uint8Array } | undefined;
    const read = async (file: StoredFile, start: number, end: number) => {
      signal?.throwIfAborted();
      if ("url" in file.place) return this.#read(file, start, end, manner);
      const name = JSON.stringify(file);
      if (ahead?.name !== name || start < ahead.start || end > ahead.start + ahead.bytes.length) {
        const far = Math.max(end, Math.min(start + READ_AHEAD_BYTES, file.version.len));
        ahead = { name, start, bytes: await this.#read(file, start, far, manner) };
      }
      return ahead.bytes.subarray(start - ahead.start, end - ahead.start);
    };
    return {
      ...this.#answers(manner),
      read: async (file: StoredFile, start: number, end: number) => ({ bytes: await read(file, start, end) }),
      list: async (place: Remote) => ({ json: await this.#web.list(place, manner) }),
      entries: async (path: string) => ({ json: await diskOf(path).entries(path) }),
      resolve: async (path: string) => ({ json: await diskOf(path).resolve(path) }),
    };
  }

  /** For one try at one sample. */
  fetching(signal: AbortSignal): Answers {
    const manner = { patient: false, signal };
    const readWhole = async (place: Place, maxBytes: number) => {
      if ("url" in place) return this.#web.whole(place, maxBytes, manner);
      const version = await this.#version(place, manner);
      checkFileSize(version.len, maxBytes);
      return { bytes: await this.#read({ place, version }, 0, version.len, manner) };
    };
    return { ...this.#answers(manner), readWhole };
  }
}
