// Takes batches from a real loader one at a time, across epochs. It keeps a batch's pictures, not its tensors.

import type { Batch, Gauge, Loader, Mixed, Picture, Position, Room } from "patchfeed";
import { picturesOf } from "./measures.ts";

/** Both count from 0. */
export interface Place {
  epoch: number;
  batch: number;
}

export interface Step extends Place, Pick<Batch, "indices" | "errors" | "infos"> {
  tensors: { name: string; type: string; dims: number[]; bytes: number }[];
  /** All of each sample's pictures, views and tiles, rebuilt from the tensors. */
  pictures: Picture[][];
  mixes: Mixed[];
  room: Room;
  waitedMs: number;
  position: Position;
}

export class Stepper {
  loader: Loader;
  /** In an epoch. */
  readonly batches: number;
  #batches: AsyncIterator<Batch> | undefined;
  #last: Place = { epoch: -1, batch: -1 };

  constructor(
    readonly open: (resume?: Position) => Loader,
    readonly batchSize: number,
    readonly gauge: Gauge,
  ) {
    this.loader = open();
    this.batches = this.loader.length;
  }

  /** The place that a training loop would come to next. */
  after({ epoch, batch }: Place): Place {
    return batch + 1 < this.batches ? { epoch, batch: batch + 1 } : { epoch: epoch + 1, batch: 0 };
  }

  /** The batch at this place, or the last of its epoch. Nothing if an epoch has no batch at all. */
  async at({ epoch, batch: wanted }: Place): Promise<Step | undefined> {
    const [startedMs, batch] = [performance.now(), Math.max(0, Math.min(wanted, this.batches - 1))];
    if (epoch !== this.#last.epoch || batch !== this.#last.batch + 1) {
      await this.#batches?.return?.();
      if (epoch !== this.#last.epoch + 1 || batch > 0) {
        const resume = { ...this.loader.position(), epoch, next: batch * this.batchSize };
        await this.loader.close();
        this.loader = this.open(resume);
      }
      this.#batches = this.loader[Symbol.asyncIterator]();
    }
    this.#last = { epoch, batch };
    const next = await this.#batches?.next();
    return next?.value && this.#describe(next.value, performance.now() - startedMs);
  }

  #describe({ indices, errors, infos, tensors }: Batch, waitedMs: number): Step {
    const rebuilt = this.gauge.pictures(infos, tensors);
    return {
      ...this.#last,
      indices,
      errors,
      infos,
      tensors: Object.entries(tensors).map(([name, { type, dims, data }]) => ({
        name,
        type,
        dims,
        bytes: data.byteLength,
      })),
      pictures: infos.map((info) => rebuilt.splice(0, picturesOf(info).length).flat(2)),
      mixes: this.gauge.mixes(infos),
      room: this.gauge.room(infos),
      waitedMs,
      position: this.loader.position(),
    };
  }
}
