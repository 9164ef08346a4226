/** The dataset that callers hold. Its list stays in Rust, and a sample is made when it is asked for. */

import type { Job, Listing } from "#dataset-bindings";
import { isPicture, partsOf } from "../bundle.js";
import { Held } from "../inputs.js";
import * as is from "../options.js";
import { attempt, persist } from "../read.js";
import type { Contents, Dataset, Fields, Read, Sample } from "../types.js";
import type { Opener } from "./files.js";
import { ruled, run } from "./job.js";
import { type Setup, Stores } from "./stores.js";

const MAX_NOTES = 200;

/** Notes are of kinds of trouble, so each is said once. */
export function addNotes(notes: string[], more: string[]): void {
  for (const note of more) if (notes.length < MAX_NOTES && !notes.includes(note)) notes.push(note);
}

/** A pool takes it as it is, and so sees the fields that are read along with the picture. */
class Listed extends Held {
  get data(): unknown {
    return this.content;
  }
}

function picturesIn(bytes: Uint8Array): Pick<Contents & { ok: true }, "pictures"> {
  const pictures = partsOf(bytes)?.filter(isPicture);
  return pictures ? { pictures: pictures.map((part) => part.bytes as Uint8Array<ArrayBuffer>) } : {};
}

type Abortable = { signal?: AbortSignal | undefined };

export class ListedDataset implements Dataset {
  readonly listed = "samples";
  length = 0;
  complete = true;
  missing: string[] = [];
  unlisted: Dataset["unlisted"] = [];
  blocks: number[] | undefined;
  window: number | undefined;
  /** The index at which each input's samples start. */
  starts: number[] = [];
  configs: string[] = [];
  splits: string[] = [];
  classes: string[] | undefined;
  classNames: Record<string, string[]> = {};
  classFields: string[] = [];
  /** Why no loader may start on it. */
  undecided: string | undefined;
  readonly #listing: Listing;
  readonly #setup: Setup;
  readonly #stores: Stores;
  /** Steps are taken one after the other. */
  #lastStep: Promise<unknown> = Promise.resolve();
  /** So are the row groups that are fetched ahead. */
  #lastAhead: Promise<unknown> = Promise.resolve();

  private constructor(
    listing: Listing,
    setup: Setup,
    stores: Stores,
    readonly notes: string[],
  ) {
    this.#listing = listing;
    this.#setup = setup;
    this.#stores = stores;
    this.#update();
  }

  /** Its notes are added to `notes`. */
  static async list(job: Job<Listing>, setup: Setup, signal: AbortSignal | undefined, notes: string[] = []) {
    const stores = new Stores(setup);
    const listing = await run(job, stores.listing(signal)).finally(() => signal?.throwIfAborted());
    return new ListedDataset(listing, setup, stores, notes);
  }

  #update(): void {
    const { notes, ...about } = JSON.parse(this.#listing.about(this.#setup.hasDisk));
    for (const [name, value] of Object.entries(about)) Object.assign(this, { [name]: value ?? undefined });
    addNotes(this.notes, notes);
  }

  async more(options: Abortable = {}): Promise<void> {
    const { signal } = is.check(options, { signal: is.signal }) && options;
    const step = this.#lastStep.then(async () => {
      if (this.complete) return;
      const found = await run(this.#listing.step(this.#setup.settings), this.#stores.listing(signal));
      if (signal?.aborted) found.free();
      signal?.throwIfAborted();
      this.#listing.extend(found);
      this.#update();
    });
    this.#lastStep = step.catch(() => {});
    return step;
  }

  /** If the target holds words, gives it the class names of all splits. */
  async learn(target: string | undefined, signal?: AbortSignal): Promise<void> {
    const [field] = await run(this.#listing.unnumbered(target), this.#stores.listing(signal));
    if (field === undefined || field in this.classNames) return;
    const all = this.splits.length > 1 ? await this.whole() : this;
    const words = await run(all.#listing.learn(field), all.#stores.listing(signal));
    if (words.length === 0) return;
    this.classNames = { ...this.classNames, [field]: words };
    this.classes ??= words;
  }

  /** The same samples, with the boxes or masks that a loader takes. Both arguments are JSON. */
  forModel(recipe: string, wanted: string): ListedDataset {
    const listing = ruled(() => this.#listing.forModel(recipe, wanted));
    const { whole, classes, classNames } = this;
    const view = new ListedDataset(listing, this.#setup, this.#stores, this.notes);
    return Object.assign(view, { whole, classes, classNames });
  }

  /** All of its splits. */
  whole: () => Promise<ListedDataset> = async () => this;

  at(given: number): Sample | undefined {
    const index = given < 0 ? given + this.length : given;
    if (!Number.isInteger(index) || index < 0 || index >= this.length) return undefined;
    const [key, fields, file, asDatasets] = ruled(() => this.#listing.sample(index));
    const parts = {};
    const read: Read = async ({ signal, maxFileBytes, maxPictures }) => {
      const job = this.#listing.fetch(index, maxFileBytes, maxPictures, fields, parts);
      const [picture, notes] = await run(job, this.#stores.fetching(signal));
      addNotes(this.notes, notes);
      return picture;
    };
    const isDirect = file && !("url" in file && this.#setup.cache);
    return new Listed(key, isDirect ? this.#stores.whole(file) : read, fields, asDatasets, parts) as Sample;
  }

  /** Fetches a sample's row group ahead. One that fails is tried again, and reported, when its turn comes. */
  expect(index: number, signal: AbortSignal): void {
    const fetch = () => !signal.aborted && run(this.#listing.expect(index), this.#stores.fetching(signal));
    this.#lastAhead = this.#lastAhead.then<unknown>(fetch).catch(() => {});
  }

  async read(index: number, options: Abortable = {}): Promise<Contents> {
    const { signal } = is.check(options, { signal: is.signal }) && options;
    is.check({ index }, { index: is.whole(0, this.length - 1) }, ["index"]);
    signal?.throwIfAborted();
    const { key, data, fields, asDatasets = false } = this.at(index) as Sample & { fields: Fields };
    // One that cannot be opened fails again below, with its fault.
    const file = Object(data).opensFile ? await (data as Opener)().catch(() => undefined) : data;
    if (file instanceof Blob) return { ok: true, key, fields, data: file, asDatasets };
    const { rust } = this.#setup;
    const maxFileBytes: number = JSON.parse(rust.completeLimits("{}")).max_file_bytes;
    // What is not a function here is a path, which a pool's worker would read for itself.
    const read: Read =
      typeof data === "function"
        ? data
        : async ({ signal }) =>
            (
              await run(
                this.#listing.fetch(index, maxFileBytes, undefined, fields, {}),
                this.#stores.fetching(signal),
              )
            )[0];
    const once = () => attempt(rust, read, { maxFileBytes, timeoutMs: is.DEFAULT_TIMEOUT_MS }, signal);
    const listed = !this.#listing.isUnlisted(index);
    const result = await (listed ? persist(rust, index, once, signal, this.#setup.patience) : once());
    signal?.throwIfAborted();
    return "bytes" in result
      ? { ok: true, key, fields, data: result.bytes, asDatasets, ...picturesIn(result.bytes) }
      : { ok: false, key, fields, error: result.fault, listed };
  }

  async classesOf(start: number, end: number, options: Abortable = {}): Promise<Fields[]> {
    const { signal } = is.check(options, { signal: is.signal }) && options;
    is.check({ start, end }, { start: is.whole(0, end), end: is.whole(0, this.length) }, ["start", "end"]);
    const job = ruled(() => this.#listing.peek(start, end, this.classFields));
    return run(job, this.#stores.listing(signal)).finally(() => signal?.throwIfAborted());
  }

  *[Symbol.iterator](): Iterator<Sample> {
    for (let index = 0; index < this.length; index++) yield this.at(index) as Sample;
  }
}
