// One picture in full: what a model's tensors hold of it, and the file itself where the browser cannot show that.

import {
  createPool,
  type Draw,
  type Fault,
  type Info,
  type Marks,
  type Picture,
  type Room,
  type Sample,
  type Step,
  type Tensor,
} from "patchfeed";
import { picturesOf, viewsOf } from "./measures.ts";
import type { Model } from "./model.ts";

const MAX_ORIGINAL_SIDE = 4096;
const [ON, OFF] = [
  [18, 165, 148, 255],
  [245, 165, 36, 255],
];

export interface Mask {
  name: string;
  /** How many of its elements are 1, and how many there are. */
  on: number;
  all: number;
  pictures: Picture[];
}

export interface View {
  info: Info;
  steps: Step[];
  /** The model's input or, with tiles, the canvas that they are cut from. */
  whole: Picture;
  /** Rebuilt from the tensors. Any beyond `info.tiles` are padding. */
  tiles: Picture[];
}

export interface Inspection {
  /** The views of each of the sample's pictures. */
  pictures: View[][];
  marks: Marks | undefined;
  room: Room;
  masks: Mask[];
  shapes: [name: string, shape: string][];
}

/** A mask over pixels or patches is a picture for each tile. One over a sequence is wrapped into lines. */
function maskOf(name: string, { data, dims }: Tensor, isPlane: boolean): Mask {
  const width = isPlane
    ? (dims.at(-1) as number)
    : Math.min(data.length, Math.ceil(Math.sqrt(data.length) / 8) * 8);
  const height = isPlane ? (dims.at(-2) as number) : Math.ceil(data.length / width);
  const area = width * height;
  const rgba = new Uint8ClampedArray(4 * area * Math.ceil(data.length / area));
  let on = 0;
  for (let at = 0; at < data.length; at++) {
    rgba.set((data[at] ? ON : OFF) as number[], 4 * at);
    if (data[at]) on++;
  }
  const slice = (_: unknown, at: number) => ({
    width,
    height,
    data: rgba.subarray(4 * area * at, 4 * area * (at + 1)),
  });
  return { name, on, all: data.length, pictures: Array.from({ length: rgba.length / 4 / area }, slice) };
}

export async function inspect(
  model: Model,
  sample: Sample,
  options: Draw & { signal: AbortSignal },
): Promise<Inspection | { error: Fault }> {
  const { pool, recipe, gauge } = model;
  const [outcome] = await pool.load([sample], { ...options, picture: true });
  if (!outcome) throw new Error("the pool gave no outcome");
  if (!outcome.ok) return outcome;
  const { info, tensors, picture, pictures: canvases = [picture] } = outcome;
  const [infos, rebuilt] = [picturesOf(info), gauge.pictures([info], tensors)];
  const steps = recipe.steps(infos);
  const views = (own: Info, at: number) =>
    viewsOf(own).map((info, view): View => {
      const tiles = rebuilt[at]?.[view] ?? [];
      const whole = ((view === 0 && (gauge.hasTiles || !tiles.length) && canvases[at]) ||
        tiles[0]) as Picture;
      return { info, steps: steps[at]?.[view] ?? [], whole, tiles: gauge.hasTiles ? tiles : [] };
    });
  return {
    pictures: infos.map(views),
    marks: outcome.marks,
    room: gauge.room([info]),
    masks: gauge.masks.flatMap(({ name, isPlane }) =>
      tensors[name]?.data.length ? maskOf(name, tensors[name], isPlane) : [],
    ),
    shapes: Object.entries(tensors).map(([name, { type, dims }]) => [name, `${type} [${dims.join(", ")}]`]),
  };
}

async function decodeOn(alpha: "black" | "white", data: Blob): Promise<Picture> {
  const size = { rule: "pixtral", width: MAX_ORIGINAL_SIDE, height: MAX_ORIGINAL_SIDE };
  const recipe = { version: 1, base: "vit", patch_size: 1, size, icc: true, alpha };
  const pool = await createPool({ recipe, workers: 1 });
  const [outcome] = await pool.load([data], { picture: true, tensors: false }).finally(() => pool.close());
  if (!outcome?.ok) throw new Error(outcome?.error.message);
  return outcome.picture as Picture;
}

/** The file's own pixels, upright, and shrunk only if it is huge. Its alpha is what shows between black and white. */
export async function decodeOriginal(data: Blob, hasAlpha: boolean): Promise<Picture> {
  const picture = await decodeOn("black", data);
  const [onBlack, onWhite] = [picture.data, hasAlpha ? (await decodeOn("white", data)).data : []];
  for (let at = 0; at < onWhite.length; at += 4) {
    const alpha = 255 - ((onWhite[at + 1] as number) - (onBlack[at + 1] as number));
    for (let channel = at; channel < at + 3; channel++)
      onBlack[channel] = (255 * (onBlack[channel] as number)) / alpha;
    onBlack[at + 3] = alpha;
  }
  return picture;
}
