// Where each tile and each group's heading lies in the grid.

import type { Size } from "patchfeed";

const GAP = 12;
const [CAPTION_HEIGHT, FIELDS_HEIGHT] = [57, 19];
export const HEADING_HEIGHT = 36;

/** A run of tiles, of which `start` is the first. It begins at `top`, with its heading if there are any. */
interface Section {
  start: number;
  length: number;
  top: number;
}

export class Layout {
  readonly columns: number;
  readonly tile: Size;
  readonly rowHeight: number;
  readonly height: number = 0;
  readonly sections: Section[] = [];
  readonly #heading: number;

  /** `lengths` counts the tiles of each group. */
  constructor(box: Size, lengths: number[], has: { headings: boolean; fields: boolean }) {
    const narrowest = box.width < 600 || box.height < 400 ? 140 : 228;
    this.columns = Math.max(1, Math.floor((box.width + GAP) / (narrowest + GAP)));
    const width = (box.width + GAP) / this.columns - GAP;
    this.tile = {
      width,
      height: Math.round(width * 0.66) + CAPTION_HEIGHT + (has.fields ? FIELDS_HEIGHT : 0),
    };
    this.rowHeight = this.tile.height + GAP;
    this.#heading = has.headings ? HEADING_HEIGHT : 0;
    let start = 0;
    for (const length of lengths) {
      this.sections.push({ start, length, top: this.height });
      start += length;
      this.height += this.#heading + Math.ceil(length / this.columns) * this.rowHeight;
    }
  }

  /** The number of the last section whose `edge` is at most `value`. */
  sectionAt(edge: "start" | "top", value: number): number {
    let [low, high] = [0, this.sections.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((this.sections[middle] as Section)[edge] <= value) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  place(index: number): { left: number; top: number; column: number } {
    const { start, top } = this.sections[this.sectionAt("start", index)] as Section;
    const [row, column] = [Math.floor((index - start) / this.columns), (index - start) % this.columns];
    return {
      left: column * (this.tile.width + GAP),
      top: top + this.#heading + row * this.rowHeight,
      column,
    };
  }

  /** The tile in the row at the height `y` that is nearest to `column`. */
  indexAt(y: number, column: number): number {
    const { start, length, top } = this.sections[this.sectionAt("top", y)] as Section;
    const lastRow = Math.ceil(length / this.columns) - 1;
    const row = Math.max(0, Math.min(lastRow, Math.floor((y - top - this.#heading) / this.rowHeight)));
    return start + Math.min(length - 1, row * this.columns + column);
  }

  /** The tile so many rows below another, or above it. */
  step(index: number, rows: number): number {
    const { top, column } = this.place(index);
    return this.indexAt(top + (rows + 0.5) * this.rowHeight, column);
  }
}
