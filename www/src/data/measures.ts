// The numbers that describe a loaded sample, and their totals over many.

import type { Alpha, Gauge, Info, Room } from "patchfeed";
import type { Target } from "./marks.ts";

/** It is flat, and far smaller than an `Info`, since there is one for every sample. Sizes are of its first picture. */
export interface Loaded extends Omit<Room, "bytes"> {
  ok: true;
  format: string;
  width: number;
  height: number;
  inputWidth: number;
  inputHeight: number;
  rows: number;
  columns: number;
  tiles: number;
  /** Absent unless the sample is a list. */
  pictures: number | undefined;
  views: number;
  tokens: number;
  cropped: number;
  orientation: number;
  mirrored: boolean;
  profile: boolean;
  alpha: Alpha | null;
  flat: boolean;
  /** Its boxes, or the classes in its mask; and how many of them the model does not get. */
  targets: number;
  lost: number;
}

export const picturesOf = (info: Info) => info.pictures ?? [info];
export const viewsOf = (info: Info) => [info, ...info.views];

const sum = (values: number[]) => values.reduce((all, value) => all + value, 0);

export function measure(gauge: Gauge, info: Info, flat = false, targets: Target[] = []): Loaded {
  const pictures = picturesOf(info);
  const [{ format, source, grid, tiles, views, orientation, profile, alpha, flip, steps } = info] = pictures;
  const [shapes, { patches, filled }] = [pictures.map(gauge.geometry), gauge.room([info])];
  return {
    ok: true,
    format,
    width: source.width,
    height: source.height,
    inputWidth: shapes[0]?.size.width ?? 0,
    inputHeight: shapes[0]?.size.height ?? 0,
    rows: grid.rows,
    columns: grid.columns,
    tiles: tiles.length,
    pictures: info.pictures?.length,
    views: 1 + views.length,
    tokens: info.tokens + sum(pictures.flatMap(({ views }) => views.map(({ tokens }) => tokens))),
    patches,
    filled,
    cropped: sum(shapes.map(({ cut }) => cut / shapes.length)),
    orientation,
    mirrored: flip || steps.some(({ op }) => op === "flip"),
    profile,
    alpha,
    flat,
    targets: targets.length,
    lost: targets.filter(({ isLost }) => isLost).length,
  };
}

export const paddingOf = ({ patches, filled }: Omit<Room, "bytes">) =>
  patches && (patches - filled) / patches;

export const measures = {
  tokens: ({ tokens }: Loaded) => tokens,
  aspect: ({ width, height }: Loaded) => (height ? width / height : 1),
  padding: (item: Loaded) => paddingOf(item),
  cropped: ({ cropped }: Loaded) => cropped,
};

export type Measure = keyof typeof measures;

export class Totals {
  loaded = 0;
  tokens = 0;
  patches = 0;
  filled = 0;
  flat = 0;
  duplicates = 0;
  #cropped = 0;

  add({ tokens, patches, filled, cropped, flat }: Loaded): void {
    this.loaded++;
    this.tokens += tokens;
    this.patches += patches;
    this.filled += filled;
    this.flat += Number(flat);
    this.#cropped += cropped;
  }

  get meanTokens(): number {
    return this.loaded && this.tokens / this.loaded;
  }

  get padding(): number {
    return paddingOf(this);
  }

  get meanCropped(): number {
    return this.loaded && this.#cropped / this.loaded;
  }
}
