/** Wraps bytes as tensors. Rust decides every value and shape. */

import type { RgbaPicture } from "#bindings";
import type { Decoded, Location } from "./protocol.js";
import type { Into, Patches, Picture, Tensor, Tensors } from "./types.js";

const ARRAYS = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
};

export function tensorOver(type: Tensor["type"], dims: number[], bytes: Uint8Array): Tensor {
  const Elements = ARRAYS[type];
  const data = new Elements(
    bytes.buffer as ArrayBuffer,
    bytes.byteOffset,
    bytes.length / Elements.BYTES_PER_ELEMENT,
  );
  return { type, data, dims } as Tensor;
}

export function pictureOver([width, height, { buffer }]: RgbaPicture): Picture {
  return { width, height, data: new Uint8ClampedArray(buffer) };
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** Tensors as Rust takes them. */
export const shapesAndBytes = (tensors: Tensors): [shapes: string, data: Uint8Array[]] => [
  JSON.stringify(Object.entries(tensors).map(([name, { dims }]) => [name, dims])),
  Object.values(tensors).map((tensor) => bytesOf(tensor.data)),
];

/** The buffers that can move to another thread instead of being copied. */
export function buffersOf({
  tensors = {},
  picture,
  pictures = [],
  pixels,
}: Partial<Omit<Patches & Decoded, "info">>): ArrayBuffer[] {
  const views = [...Object.values(tensors), picture, ...pictures].map((holder) => holder?.data);
  return [...views, pixels].flatMap((view) => (view?.buffer as ArrayBuffer | undefined) ?? []);
}

/** The same for a picture on its way to a worker. */
export function movableIn(location: Location): Transferable[] {
  if ("frame" in location) return [location.frame];
  return "bytes" in location ? [location.bytes.buffer] : [];
}

function copyTensor(name: string, { type, dims, data }: Tensor, into: Into): Tensor {
  const { byteLength, BYTES_PER_ELEMENT: size } = data;
  const given = into({ name, type, dims: [...dims], byteLength });
  if (typeof given?.byteLength !== "number") throw new TypeError(`into gave no buffer for ${name}`);
  const bytes = ArrayBuffer.isView(given) ? bytesOf(given) : new Uint8Array(given);
  if (bytes.length < byteLength) {
    throw new RangeError(`into gave ${bytes.length} bytes for ${name}, which needs ${byteLength}`);
  }
  if (bytes.byteOffset % size !== 0) {
    throw new RangeError(`into gave memory for ${name} that is not aligned to ${size} bytes`);
  }
  bytes.set(bytesOf(data));
  return tensorOver(type, dims, bytes.subarray(0, byteLength));
}

/** The same tensors, in the caller's memory. */
export function copyInto(tensors: Tensors, into: Into): Tensors {
  return Object.fromEntries(
    Object.entries(tensors).map(([name, tensor]) => [name, copyTensor(name, tensor, into)]),
  );
}
