/** The shards of a stream, which a loader has listed a few at a time. */

import type { ShardStream } from "#dataset-bindings";
import type { Wanted } from "../feed.js";
import type { Shards } from "../types.js";
import { ListedDataset } from "./dataset.js";
import type { Setup } from "./stores.js";

export class ListedShards implements Shards {
  readonly listed = "shards";
  readonly shards: number;
  readonly digest: number;
  readonly notes: string[];
  readonly classNames: Record<string, string[]>;
  readonly #stream: ShardStream;
  readonly #setup: Setup;

  constructor(stream: ShardStream, setup: Setup) {
    const about = JSON.parse(stream.about());
    ({ length: this.shards, digest: this.digest, notes: this.notes, classNames: this.classNames } = about);
    this.#stream = stream;
    this.#setup = setup;
  }

  /** Has its samples come with the boxes or masks that this saved recipe takes. */
  forModel(recipe: string): this {
    this.#stream.setModel(recipe);
    return this;
  }

  /** The samples of a part. */
  list({ shards, slice }: Wanted, signal: AbortSignal): Promise<ListedDataset> {
    const job = this.#stream.list(Uint32Array.from(shards), slice ?? undefined);
    return ListedDataset.list(job, this.#setup, signal, this.notes);
  }
}
