/** Pictures that are decoded already: the caller's own pixels, and whatever a browser can draw. */

import { faultError } from "./faults.js";
import { mixesFrames } from "./hosts/browser.js";
import * as is from "./options.js";
import type { Frame, Raw } from "./protocol.js";
import { copyOf } from "./read.js";
import type { Drawable, Pixels } from "./types.js";

const count = is.whole(0, is.U32);
const shapeRules = { width: count, height: count, channels: count, stride: count };

const tagOf = (value: unknown): string | undefined => Object(value)[Symbol.toStringTag];

export const isPixels = (value: unknown): value is Pixels =>
  ["width", "height", "data"].every((name) => name in Object(value));

/** A copy. Whether its length suits its shape is for Rust to say. */
export function copyPixels(pixels: Pixels): Raw {
  const {
    width,
    height,
    data,
    channels = 4,
    stride,
    colorSpace = "srgb",
  } = pixels as Pixels & Partial<ImageData>;
  if (!/^Uint8(Clamped)?Array$/.test(tagOf(data) ?? "") || colorSpace !== "srgb") {
    throw faultError("read", "unsupported", "pixels must be sRGB, in a Uint8Array or a Uint8ClampedArray");
  }
  is.check({ width, height, channels, stride }, shapeRules, ["width", "height"]);
  return { bytes: copyOf(data), shape: [width, height, channels, stride] };
}

/** The properties that hold the size of each, whatever size it is shown at. */
const SIZES: Record<string, [width: string, height: string]> = {
  ImageBitmap: ["width", "height"],
  OffscreenCanvas: ["width", "height"],
  HTMLCanvasElement: ["width", "height"],
  HTMLImageElement: ["naturalWidth", "naturalHeight"],
  HTMLVideoElement: ["videoWidth", "videoHeight"],
  VideoFrame: ["displayWidth", "displayHeight"],
};

export const isDrawable = (value: unknown): value is Drawable => Object.hasOwn(SIZES, tagOf(value) ?? "");

function sizeOf(source: Drawable): [width: number, height: number] {
  const [width = 0, height = 0] = SIZES[tagOf(source) ?? ""]?.map((name) => Reflect.get(source, name)) ?? [];
  // An element knows its size before it has anything to draw, and would then draw nothing.
  const { complete = true, readyState = 2 } = source as Partial<HTMLImageElement & HTMLVideoElement>;
  if (width > 0 && height > 0 && complete && readyState >= 2) return [width, height];
  throw faultError("read", "other", "the picture has no pixels: it is not loaded yet, or is closed");
}

function draw(source: Drawable, settings: CanvasRenderingContext2DSettings) {
  const [width, height] = sizeOf(source);
  const context = new OffscreenCanvas(width, height).getContext("2d", settings);
  if (!context) throw faultError("limits", "too_large", `the browser has no canvas of ${width} x ${height}`);
  context.drawImage(source, 0, 0, width, height);
  return context;
}

/** What `source` shows now, in a form that a worker can read. It throws for another origin's picture. */
export function frameOf(source: Drawable): Frame {
  sizeOf(source);
  if ("close" in source && !("timestamp" in source && mixesFrames())) return structuredClone(source);
  const bitmap = draw(source, {}).canvas.transferToImageBitmap();
  return structuredClone(bitmap, { transfer: [bitmap] });
}

/** A camera's frame, unless it is shown turned or stretched, or this browser cannot convert it. It takes half a canvas's time. */
async function convert(frame: VideoFrame & { rotation?: number; flip?: boolean }): Promise<Raw | undefined> {
  const { format, visibleRect, displayWidth: width, displayHeight: height, rotation, flip } = frame;
  const isPlain = !rotation && !flip && visibleRect?.width === width && visibleRect.height === height;
  if (!isPlain || (format !== "I420" && format !== "NV12")) return undefined;
  const bytes = new Uint8Array(4 * width * height);
  // An older browser refuses the option, or ignores it and gives the planes.
  const planes = await frame.copyTo(bytes, { format: "RGBA" }).catch(() => []);
  return planes.length === 1 ? { bytes, shape: [width, height, 4, undefined] } : undefined;
}

/** Closes the frame. */
export async function readFrame(frame: Frame): Promise<Raw> {
  try {
    const converted = "timestamp" in frame && (await convert(frame));
    if (converted) return converted;
    const context = draw(frame, { willReadFrequently: true });
    const { width, height, data } = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
    return { bytes: new Uint8Array(data.buffer), shape: [width, height, 4, undefined] };
  } finally {
    frame.close();
  }
}
