// Boxes and masks: what a crop takes of them, and how they are drawn.

import type { Marks, Mask, Recipe, Size } from "patchfeed";

/** A picture's targets are its objects, or else the classes in its mask. */
export interface Target {
  class: number;
  isLost: boolean;
}

function classesIn({ data }: Mask): Set<number> {
  const found = new Set<number>();
  for (let at = 0; at < data.length; at++) if (data[at] !== data[at - 1]) found.add(data[at] as number);
  found.delete(-1);
  return found;
}

export function targetsOf({ objects, mask, sourceMask }: Marks): Target[] {
  if (objects.length || !mask || !sourceMask)
    return objects.map((it) => ({ class: it.class, isLost: !it.box }));
  const left = classesIn(mask);
  return [...classesIn(sourceMask)].sort((a, b) => a - b).map((it) => ({ class: it, isLost: !left.has(it) }));
}

/** Steps of the golden angle keep neighbouring numbers far apart. */
export function colourOf(number: number): number[] {
  const wave = (turn: number) => Math.round(160 + 95 * Math.cos(2.4 * number + turn));
  return [0, -2.09, 2.09].map(wave);
}

export const cssColourOf = (number: number) => `rgb(${colourOf(number)})`;

/** A larger mask is sampled. */
const MAX_MASK_SIDE = 1024;
const MASK_ALPHA = 120;

/** `classOf` gives the class to paint for a pixel's value, or -1. */
function painted(mask: Mask, classOf: (value: number) => number): OffscreenCanvas {
  const step = Math.ceil(Math.max(mask.width, mask.height) / MAX_MASK_SIDE);
  const image = new ImageData(Math.ceil(mask.width / step), Math.ceil(mask.height / step));
  let [last, colour] = [-1, [0, 0, 0, 0]];
  for (let y = 0, at = 0; y < mask.height; y += step) {
    for (let x = 0; x < mask.width; x += step, at += 4) {
      const number = classOf(mask.data[y * mask.width + x] as number);
      if (number !== last) [last, colour] = [number, [...colourOf(number), number < 0 ? 0 : MASK_ALPHA]];
      image.data.set(colour, at);
    }
  }
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

export interface Layer {
  marks: Marks;
  /** On the upright original, or on the model's input. */
  on: "source" | "box";
  /** The size of that picture, and the way from its pixels to those of the canvas. */
  size: Size;
  transform: ReturnType<Recipe["transform"]>;
  /** The width of a line. With `nameOf`, each box is labelled. */
  line: number;
  nameOf?(number: number): string;
}

/** A box that the model does not get is dashed. */
export function paintMarks(
  context: CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D,
  layer: Layer,
): void {
  const { marks, on, size, line, nameOf } = layer;
  const matrix = new DOMMatrix(layer.transform);
  const paint = (mask: Mask | undefined, classOf: (value: number) => number) =>
    mask && context.drawImage(painted(mask, classOf), 0, 0, size.width, size.height);
  context.imageSmoothingEnabled = false;
  context.setTransform(matrix);
  paint(on === "source" ? marks.sourceMask : marks.mask, (value) => value);
  for (const object of on === "box" ? marks.objects : [])
    paint(object.mask, (value) => (value > 0 ? object.class : -1));
  context.resetTransform();

  Object.assign(context, {
    lineWidth: line,
    font: `500 ${6 * line}px Inter, sans-serif`,
    textBaseline: "top",
  });
  for (const object of marks.objects) {
    const box = object[on];
    if (!box) continue;
    const [a, b] = [0, 2].map((at) => matrix.transformPoint({ x: box[at], y: box[at + 1] })) as [
      DOMPoint,
      DOMPoint,
    ];
    const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
    context.strokeStyle = context.fillStyle = cssColourOf(object.class);
    context.setLineDash(object.box ? [] : [3 * line, 2 * line]);
    context.strokeRect(x, y, Math.abs(b.x - a.x), Math.abs(b.y - a.y));
    const name = nameOf?.(object.class);
    if (!name) continue;
    context.fillRect(x, y, context.measureText(name).width + 2 * line, 7.5 * line);
    context.fillStyle = "#0b0e0d";
    context.fillText(name, x + line, y + line);
  }
}
