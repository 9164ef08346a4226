// The numbers that describe a loaded picture, and their totals over many.

import type { Alpha, Info, Recipe } from "patchfeed";
import { canvasSize, croppedShare } from "./geometry.ts";

/** It is flat, and far smaller than an `Info`, since there is one for every picture. */
export interface Loaded {
  ok: true;
  format: string;
  width: number;
  height: number;
  inputWidth: number;
  inputHeight: number;
  rows: number;
  columns: number;
  tiles: number;
  tokens: number;
  /** The length that the sequence is padded to: its own, if the recipe does not pad. */
  length: number;
  cropped: number;
  orientation: number;
  mirrored: boolean;
  profile: boolean;
  alpha: Alpha | null;
  flat: boolean;
}

export function measure(recipe: Recipe, info: Info, flat = false): Loaded {
  const { format, source, grid, tiles, tokens, orientation, profile, alpha } = info;
  const input = canvasSize(info);
  return {
    ok: true,
    format,
    width: source.width,
    height: source.height,
    inputWidth: input.width,
    inputHeight: input.height,
    rows: grid.rows,
    columns: grid.columns,
    tiles: tiles.length,
    tokens,
    length: recipe.maxSeqLen ? recipe.maxSeqLen * Math.max(1, tiles.length) : tokens,
    cropped: croppedShare(recipe, info),
    orientation,
    mirrored: info.flip,
    profile,
    alpha,
    flat,
  };
}

export const measures = {
  tokens: ({ tokens }: Loaded) => tokens,
  aspect: ({ width, height }: Loaded) => width / height,
  padding: ({ tokens, length }: Loaded) => (length - tokens) / length,
  cropped: ({ cropped }: Loaded) => cropped,
};

export type Measure = keyof typeof measures;

export class Totals {
  loaded = 0;
  tokens = 0;
  length = 0;
  flat = 0;
  duplicates = 0;
  #cropped = 0;

  add({ tokens, length, cropped, flat }: Loaded): void {
    this.loaded++;
    this.tokens += tokens;
    this.length += length;
    this.flat += Number(flat);
    this.#cropped += cropped;
  }

  get meanTokens(): number {
    return this.loaded && this.tokens / this.loaded;
  }

  get padding(): number {
    return this.length && (this.length - this.tokens) / this.length;
  }

  get meanCropped(): number {
    return this.loaded && this.#cropped / this.loaded;
  }
}
