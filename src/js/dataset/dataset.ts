/** The dataset that callers hold. Its list stays in Rust, and a sample is made when it is asked for. */

import type { Job, Listing } from "#dataset-bindings";
import { Held } from "../inputs.js";
import type { Dataset, Read, Sample } from "../types.js";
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

export class ListedDataset implements Dataset {
  readonly listed = "samples";
  readonly length: number;
  readonly missing: string[];
  /** The first index of each row group, if there are any. */
  readonly blocks: number[] | undefined;
  readonly #listing: Listing;
  readonly #stores: Stores;

  private constructor(
    listing: Listing,
    stores: Stores,
    readonly notes: string[],
  ) {
    const about = JSON.parse(listing.about());
    [this.length, this.missing, this.blocks] = [about.length, about.missing, about.blocks ?? undefined];
    addNotes(notes, about.notes);
    this.#listing = listing;
    this.#stores = stores;
  }

  /** Its notes are added to `notes`. */
  static async list(job: Job<Listing>, setup: Setup, signal: AbortSignal | undefined, notes: string[] = []) {
    const stores = new Stores(setup);
    const listing = await run(job, stores.listing(signal)).finally(() => signal?.throwIfAborted());
    return new ListedDataset(listing, stores, notes);
  }

  at(given: number): Sample | undefined {
    const index = given < 0 ? given + this.length : given;
    if (!Number.isInteger(index) || index < 0 || index >= this.length) return undefined;
    const [key, fields, file] = ruled(() => this.#listing.sample(index));
    const read: Read = async ({ signal, maxFileBytes }) => {
      const job = this.#listing.fetch(index, maxFileBytes);
      const [picture, found, notes] = await run(job, this.#stores.fetching(signal, fields));
      Object.assign(fields, found);
      addNotes(this.notes, notes);
      return picture;
    };
    return new Listed(key, file ? this.#stores.whole(file) : read, fields) as Sample;
  }

  *[Symbol.iterator](): Iterator<Sample> {
    for (let index = 0; index < this.length; index++) yield this.at(index) as Sample;
  }
}
