// Inputs of one kind, read in one way, as numbered entries. It owns their bytes: whoever needs a picture's file
// asks here, so what came over the network, or failed to, is not fetched again for another model or view.

import { signal } from "@preact/signals";
import type { DatasetOptions, Fault, Fields, Sample } from "patchfeed";
import { messageOf } from "../format.ts";
import { type Problem, problemOf } from "./advice.ts";
import { namesIn, SHOWS } from "./fields.ts";
import { Gate } from "./gate.ts";
import { type Held, type Origin, opened } from "./inputs.ts";
import { hasClassFolders } from "./kinds.ts";
import { Reader } from "./reader.ts";
import type { About, Opening } from "./reader.worker.ts";
import { Recent } from "./recent.ts";
import { countFetched } from "./traffic.ts";

const MAX_KEPT_BYTES = 256e6;
const READS_AT_ONCE = 16;
/** The listing goes on when an entry this near its end is looked at. */
const LOOK_AHEAD = 24;
/** JSON whose keys are data would fill the menus. */
const MAX_FIELD_NAMES = 200;
/** Every view is derived again after each stretch of classes, so they grow. */
const stretchAfter = (counted: number) => Math.min(65_536, 512 + (counted >> 2));

export interface Entry {
  readonly source: Source;
  /** Its index within the source. */
  readonly offset: number;
  readonly key: string;
  readonly asDatasets: boolean;
  readonly folderSplit: string | undefined;
  readonly listedFields: Fields;
  /** Those of a tar or Parquet file arrive with the picture, or when the classes are counted. */
  fields: Fields;
  /** The classes of its boxes or in its mask, once it is measured. */
  shows?: number[];
}

export type Bytes = Blob | Uint8Array<ArrayBuffer>;
/** Where `data` holds more than one picture's file, `pictures` has the files. */
export type Loadable = { data: Bytes; pictures?: Uint8Array<ArrayBuffer>[] | undefined };
/** A failure that is not `listed` is the listing's own, and only a new listing can mend it. */
export type Contents = Loadable | { error: Fault; listed: boolean };

/** How a source is read. What is empty is left to the package, or for `labels` to the kind of its inputs. */
export const AUTOMATIC = {
  config: "",
  split: "",
  column: "",
  labels: "",
  task: "",
  target: "",
  boxes: "",
  outlines: "",
};
export type Reading = typeof AUTOMATIC;

/** It outlives a source, so that listing one again fetches no picture again. */
const kept = new Recent<string, Loadable & { fields: Fields }>(MAX_KEPT_BYTES);

export const forgetFetched = () => kept.clear();

/** What all sources are read with: a mirror of the hub, and the model's kind of target. */
export type Context = { hub: string; task: DatasetOptions["task"] };

export class Source {
  /** As a loader counts them, by `offset`. They only grow, and `listing` changes when they do. */
  readonly samples: Entry[] = [];
  /** The same, without those that stand for a shard which could not be listed. */
  readonly entries: Entry[] = [];
  readonly listing = signal<{ complete: boolean; problem?: Problem }>({ complete: false });
  /** How many of the first samples have had their classes read, and why that stopped. */
  readonly counting = signal<{ counted: number; problem?: Problem }>({ counted: 0 });
  readonly notes = signal<readonly string[]>([]);
  readonly fieldNames = signal<string[]>([]);
  /** Whether all of it is measured, and not only what is looked at. */
  readonly eager = signal(true);
  about: About = {
    ...{ blocks: undefined, window: undefined, configs: [], splits: [], needsSplit: false },
    ...{ classNames: {}, classFields: [], unlisted: [], labels: false },
  };

  readonly #reader: Reader;
  readonly #gate = new Gate(READS_AT_ONCE);
  readonly #reading = new Map<Entry, Promise<Contents>>();
  readonly #failures = new Map<Entry, Extract<Contents, { error: Fault }>>();
  #step: Promise<void> | undefined;
  #holders = 1;

  constructor(
    readonly origin: Origin,
    readonly reading: Reading,
    readonly context: Context,
  ) {
    this.#reader = new Reader({
      fetched: (url, bytes) => {
        // A local table may name a million URLs.
        if (!this.isRemote) this.eager.value = false;
        countFetched(url, bytes);
      },
      open: async (path) => opened((await origin.files).get(path) as Held),
      noted: (notes) => {
        this.notes.value = notes;
      },
    });
    this.eager.value = !this.isRemote;
    void (this.isRemote ? this.listMore() : this.listAll());
  }

  get isRemote(): boolean {
    return this.origin.isRemote || this.#reader.hasFetched;
  }

  /** Boxes and masks are shown also under a model that takes none. */
  get wanted(): Pick<DatasetOptions, "task" | "target" | "boxFormat" | "objectMasks"> {
    const { task, target, boxes, outlines } = this.reading;
    if (task === "none") return {};
    return {
      task: (task as DatasetOptions["task"]) || (this.context.task ?? "any"),
      target: target || undefined,
      boxFormat: (boxes as DatasetOptions["boxFormat"]) || undefined,
      objectMasks: outlines === "on" || undefined,
    };
  }

  /** The field that holds a sample's class. */
  get classField(): string | undefined {
    const { classFields, classNames } = this.about;
    const names = this.fieldNames.value;
    return [...classFields, SHOWS].find((name) => Object.hasOwn(classNames, name) || names.includes(name));
  }

  get canListMore(): boolean {
    const { complete, problem } = this.listing.peek();
    return !complete && !problem;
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
    if (offset >= this.samples.length - LOOK_AHEAD) void this.listMore();
  }

  async #opening(): Promise<Opening> {
    const [{ inputs, files }, { config, split, column, labels }] = [this.origin, this.reading];
    const given = [...(await files)].map(
      ([path, held]) => [path, held instanceof File ? held : null] as const,
    );
    const options: DatasetOptions = {
      config: config || undefined,
      split: split || "all",
      imageColumn: column || undefined,
      labels: labels ? labels === "on" : hasClassFolders(inputs, await files),
      parseJson: true,
      ...this.wanted,
      hub: { endpoint: this.context.hub || undefined },
    };
    return { inputs, files: new Map(given), options, guessesLabels: !labels };
  }

  async #list(): Promise<void> {
    let ended: { complete: boolean; problem?: Problem };
    try {
      for (let opening = this.samples.length ? undefined : await this.#opening(); ; opening = undefined) {
        const { samples, about, length, complete } = await this.#reader.call(
          "list",
          this.samples.length,
          opening,
        );
        this.about = about;
        const unlisted = new Set(about.unlisted.map(({ key }) => key));
        for (const sample of samples) {
          const entry = { ...sample, source: this, offset: this.samples.length, listedFields: sample.fields };
          this.samples.push(entry);
          if (!unlisted.has(entry.key)) this.entries.push(entry);
          this.#learn(entry.folderSplit ? { ...entry.fields, split: "" } : entry.fields);
        }
        ended = { complete };
        if (this.samples.length === length) break;
        this.listing.value = { ...this.listing.peek() };
      }
    } catch (error) {
      ended = { complete: false, problem: problemOf(error) };
    }
    this.#step = undefined;
    this.listing.value = ended;
  }

  /** Lists all samples, and reads their classes without their pictures. */
  async countClasses(unwanted: AbortSignal): Promise<void> {
    this.counting.value = { counted: this.counting.peek().counted };
    try {
      while (!unwanted.aborted) {
        const from = this.counting.peek().counted;
        const to = Math.min(this.samples.length, from + stretchAfter(from));
        if (from === to && !this.canListMore) return;
        if (from === to) await this.listMore();
        else {
          const found = await this.#reader.call("classes", from, to);
          for (const [at, fields] of found.entries())
            this.#addFields(this.samples[from + at] as Entry, fields);
          this.counting.value = { counted: Math.max(to, this.counting.peek().counted) };
        }
      }
    } catch (error) {
      this.counting.value = { ...this.counting.peek(), problem: problemOf(error) };
    }
  }

  noteShown(entry: Entry, classes: number[]): void {
    entry.shows = classes;
    this.#learn({ [SHOWS]: classes });
  }

  #learn(fields: Fields): void {
    const known = this.fieldNames.peek();
    if (known.length >= MAX_FIELD_NAMES) return;
    const others = namesIn(fields).filter((name) => !known.includes(name));
    if (others.length) this.fieldNames.value = [...known, ...others].slice(0, MAX_FIELD_NAMES);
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
    return JSON.stringify([this.origin.id, { ...this.reading, labels: "" }, this.wanted.task, offset, key]);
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

  async #fetch(entry: Entry): Promise<Contents> {
    const read = await this.#reader.call("read", entry.offset).catch((cause) => {
      const error: Fault = { stage: "read", kind: "unavailable", message: messageOf(cause) };
      return { ok: false as const, error, listed: true, fields: {} };
    });
    const added = Object.entries(read.fields).filter(([name]) => !Object.hasOwn(entry.listedFields, name));
    const fields = Object.fromEntries(added);
    this.#addFields(entry, fields);
    if (!read.ok) {
      const failure = { error: read.error, listed: read.listed };
      this.#failures.set(entry, failure);
      return failure;
    }
    const { data, pictures } = read;
    if (this.isRemote && !(data instanceof Blob))
      kept.set(this.#nameOf(entry), { data, pictures, fields }, data.length);
    return { data, pictures };
  }

  /** Lets the entry be read again, and says whether that can help: if not, the source must be listed anew. */
  forgive(entry: Entry): boolean {
    const listed = this.#failures.get(entry)?.listed ?? true;
    this.#failures.delete(entry);
    return listed;
  }

  /** It can then be read until `release` has been called once more, even if the page has dropped it. */
  hold(): void {
    this.#holders++;
  }

  release(): void {
    if (--this.#holders === 0) this.#reader.close();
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
