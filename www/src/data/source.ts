// One drop, or one list of addresses, as numbered entries. It owns their bytes: whoever needs a picture's file
// asks here, so what came over the network, or failed to, is not fetched again for another model or view.

import { signal } from "@preact/signals";
import type { Fault, Fields, Sample } from "patchfeed";
import { messageOf } from "../format.ts";
import { advise } from "./advice.ts";
import { DatasetWorker } from "./dataset.ts";
import type { Opening } from "./dataset.worker.ts";
import { Gate } from "./gate.ts";
import type { Held, Origin } from "./inputs.ts";
import { Recent } from "./recent.ts";
import { countFetched } from "./traffic.ts";

const MAX_KEPT_BYTES = 256e6;
const READS_AT_ONCE = 16;
/** The listing goes on when an entry this near its end is looked at. */
const LOOK_AHEAD = 24;

export interface Entry {
  readonly source: Source;
  /** Its index within the source. */
  readonly offset: number;
  readonly key: string;
  readonly asDatasets: boolean;
  /** Those of a tar or Parquet file arrive with the picture. */
  fields: Fields;
}

/** A failure that is not `listed` stands for an input that could not be listed. */
export type Contents = { data: Blob | Uint8Array<ArrayBuffer> } | { error: Fault; listed: boolean };

export type Options = Omit<Opening, "inputs" | "files">;

/** It outlives a source, so that listing one again fetches no picture again. */
const kept = new Recent<string, { data: Uint8Array<ArrayBuffer>; fields: Fields }>(MAX_KEPT_BYTES);

export const forgetFetched = () => kept.clear();

const opened = (held: Held) => (held instanceof File ? held : held());

/** A Parquet or Arrow file's rows may name other files, which its worker then reads for itself. */
async function forWorker(files: Map<string, Held>): Promise<Opening["files"]> {
  const needsAll = [...files.keys()].some((path) => /\.(parquet|arrow)$/i.test(path));
  const give = async ([path, held]: [string, Held]) =>
    [path, needsAll || held instanceof File ? await opened(held) : null] as const;
  return new Map(await Promise.all([...files].map(give)));
}

export class Source {
  /** It only grows, and `listing` changes when it does. */
  readonly entries: Entry[] = [];
  readonly listing = signal({ complete: false, error: "" });
  readonly notes = signal<readonly string[]>([]);
  readonly fieldNames = signal<string[]>([]);
  /** Whether all of it is measured, and not only what is looked at. */
  readonly eager = signal(true);
  /** The first offset of each row group. */
  blocks: readonly number[] | undefined;
  window: number | undefined;
  /** It shows all of them. */
  splits: readonly string[] = [];

  readonly #worker: DatasetWorker;
  readonly #gate = new Gate(READS_AT_ONCE);
  readonly #reading = new Map<Entry, Promise<Contents>>();
  readonly #failures = new Map<Entry, Extract<Contents, { error: Fault }>>();
  #step: Promise<void> | undefined;

  constructor(
    readonly origin: Origin,
    readonly options: Options,
  ) {
    this.#worker = new DatasetWorker({
      fetched: (url, bytes) => {
        // A local table may name a million URLs.
        if (!this.isRemote) this.eager.value = false;
        countFetched(url, bytes);
      },
      noted: (notes) => {
        this.notes.value = notes;
      },
    });
    this.eager.value = !this.isRemote;
    void (this.isRemote ? this.listMore() : this.listAll());
  }

  get isRemote(): boolean {
    return this.origin.isRemote || this.#worker.hasFetched;
  }

  get canListMore(): boolean {
    const { complete, error } = this.listing.peek();
    return !complete && !error;
  }

  listMore(): Promise<void> {
    if (!this.canListMore) return Promise.resolve();
    this.#step ??= this.#list();
    return this.#step;
  }

  async listAll(unwanted?: AbortSignal): Promise<void> {
    while (this.canListMore && !unwanted?.aborted) await this.listMore();
  }

  lookAt({ offset }: Entry): void {
    if (offset >= this.entries.length - LOOK_AHEAD) void this.listMore();
  }

  async #list(): Promise<void> {
    const ended = { complete: false, error: "" };
    try {
      const { inputs, files } = this.origin;
      let opening = this.entries.length
        ? undefined
        : { ...this.options, inputs, files: await forWorker(await files) };
      for (; ; opening = undefined) {
        const page = await this.#worker.call("list", this.entries.length, opening);
        for (const { key, fields, asDatasets } of page.samples) {
          this.entries.push({ source: this, offset: this.entries.length, key, fields, asDatasets });
          this.#learn(fields);
        }
        [this.blocks, this.window, this.splits, ended.complete] = [
          page.blocks,
          page.window,
          page.splits,
          page.complete,
        ];
        if (this.entries.length === page.length) break;
        this.listing.value = { ...this.listing.peek() };
      }
    } catch (error) {
      Object.assign(ended, { complete: false, error: advise(messageOf(error)) });
    }
    this.#step = undefined;
    this.listing.value = ended;
  }

  #learn(fields: Fields): void {
    const known = this.fieldNames.peek();
    const others = Object.keys(fields).filter((name) => !known.includes(name));
    if (others.length) this.fieldNames.value = [...known, ...others];
  }

  /** It rejects only if `unwanted` aborts before its turn. A read that has started runs on, and is kept. */
  async read(entry: Entry, unwanted: AbortSignal, urgent = true): Promise<Contents> {
    const fetch = () => {
      const reading = this.#fetch(entry).finally(() => this.#reading.delete(entry));
      this.#reading.set(entry, reading);
      return reading;
    };
    return this.#known(entry) ?? this.#gate.run(async () => this.#known(entry) ?? fetch(), unwanted, urgent);
  }

  /** Whether reading it would fetch nothing. */
  has(entry: Entry): boolean {
    return this.#failures.has(entry) || kept.has(this.#nameOf(entry));
  }

  #nameOf({ offset, key }: Entry): string {
    return JSON.stringify([this.origin.id, this.options.imageColumn, offset, key]);
  }

  #known(entry: Entry): Contents | Promise<Contents> | undefined {
    const found = kept.get(this.#nameOf(entry));
    if (found) this.#addFields(entry, found.fields);
    return found ?? this.#failures.get(entry) ?? this.#reading.get(entry);
  }

  #addFields(entry: Entry, fields: Fields): void {
    entry.fields = { ...entry.fields, ...fields };
    this.#learn(fields);
  }

  async #readOpened(offset: number) {
    const read = await this.#worker.call("read", offset);
    const held = (await this.origin.files).get(read.unopened ?? "");
    return read.ok && held ? { ...read, data: await opened(held) } : read;
  }

  async #fetch(entry: Entry): Promise<Contents> {
    const read = await this.#readOpened(entry.offset).catch((cause) => {
      const error: Fault = { stage: "read", kind: "unavailable", message: messageOf(cause) };
      return { ok: false as const, error, listed: true, fields: {} };
    });
    const added = Object.entries(read.fields).filter(([name]) => !Object.hasOwn(entry.fields, name));
    const fields = Object.fromEntries(added);
    this.#addFields(entry, fields);
    if (!read.ok) {
      const failure = { error: read.error, listed: read.listed };
      this.#failures.set(entry, failure);
      return failure;
    }
    const { data } = read;
    if (this.isRemote && !(data instanceof Blob))
      kept.set(this.#nameOf(entry), { data, fields }, data.length);
    return { data };
  }

  /** Lets the entry be read again, and says whether that can help: if not, the source must be listed anew. */
  forgive(entry: Entry): boolean {
    const listed = this.#failures.get(entry)?.listed ?? true;
    this.#failures.delete(entry);
    return listed;
  }

  close(): void {
    this.#worker.close();
  }
}

/** The entry as a loader's input. Its source has tried enough, so a failure is final. */
export function toInput(entry: Entry): Sample {
  const data: Sample["data"] = async ({ signal }) => {
    const contents = await entry.source.read(entry, signal);
    if ("error" in contents) throw new Error(contents.error.message);
    return contents.data;
  };
  return asSample(entry, data);
}

export const asSample = ({ key, asDatasets }: Entry, data: Sample["data"]): Sample => ({
  key,
  data,
  asDatasets,
});
