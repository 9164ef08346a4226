// Takes batches from a real loader one at a time, across epochs. It keeps a batch's pictures, not its tensors.

import type { Batch, Info, Loader, Picture, Position, Recipe } from "patchfeed";

export interface Step extends Pick<Batch, "epoch" | "indices" | "errors" | "infos"> {
  /** From 1, within the epoch. */
  number: number;
  /** In the epoch. */
  batches: number;
  tensors: { name: string; type: string; dims: number[]; bytes: number }[];
  /** Each item's picture or tiles, rebuilt from the tensors. */
  pictures: Picture[][];
  waitedMs: number;
  position: Position;
}

/** Tiles lie end to end, or else every item has as many, some of them padding. */
function byItem(pictures: Picture[], infos: Info[]): Picture[][] {
  const own = infos.map(({ tiles }) => Math.max(1, tiles.length));
  const isPadded = own.reduce((sum, tiles) => sum + tiles) !== pictures.length;
  const share = pictures.length / infos.length;
  return own.map((tiles) => pictures.splice(0, isPadded ? share : tiles));
}

export class Stepper {
  readonly loader: Loader;
  readonly recipe: Recipe;
  #epoch: AsyncIterator<Batch> | undefined;
  #number = 0;

  constructor(loader: Loader, recipe: Recipe) {
    this.recipe = recipe;
    this.loader = loader;
  }

  /** The next batch, from the next epoch if this one is over. Nothing if an epoch has no batch at all. */
  async nextBatch(): Promise<Step | undefined> {
    const startedMs = performance.now();
    const next = await this.#epoch?.next();
    if (!next || next.done) return this.nextEpoch();
    return this.#describe(next.value, startedMs);
  }

  /** Leaves the rest of this epoch, and takes the first batch of the next. */
  async nextEpoch(): Promise<Step | undefined> {
    const startedMs = performance.now();
    await this.#epoch?.return?.();
    this.#epoch = this.loader[Symbol.asyncIterator]();
    this.#number = 0;
    const next = await this.#epoch.next();
    return next.done ? undefined : this.#describe(next.value, startedMs);
  }

  #describe({ epoch, indices, errors, infos, tensors }: Batch, startedMs: number): Step {
    return {
      epoch,
      indices,
      errors,
      infos,
      number: ++this.#number,
      batches: this.loader.length,
      tensors: Object.entries(tensors).map(([name, { type, dims, data }]) => ({
        name,
        type,
        dims,
        bytes: data.byteLength,
      })),
      waitedMs: performance.now() - startedMs,
      pictures: indices.length ? byItem(this.recipe.pictures(tensors), infos) : [],
      position: this.loader.position(),
    };
  }
}
