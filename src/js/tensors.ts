/** Wraps bytes as tensors, and stacks items' tensors into a batch. Rust decides every value and layout. */

import type { Host } from "./hosts/host.js";
import type { Join, Stacking } from "./protocol.js";
import type { Patches, StackOptions, Tensor, Tensors } from "./types.js";

const ARRAYS = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float32: Float32Array,
};

/** How long stacking may keep its thread from other events. */
const SLICE_MS = 4;

const product = (dims: number[]) => dims.reduce((a, b) => a * b, 1);

export function tensorOver(type: Tensor["type"], dims: number[], bytes: Uint8Array): Tensor {
  const data = new ARRAYS[type](bytes.buffer as ArrayBuffer, bytes.byteOffset, product(dims));
  return { type, data, dims } as Tensor;
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** The buffers that can move to another thread instead of being copied. */
export function buffersOf({ tensors = {}, picture }: Partial<Patches>): ArrayBuffer[] {
  const buffers = Object.values(tensors).map((tensor) => tensor.data.buffer as ArrayBuffer);
  return picture ? [...buffers, picture.data.buffer] : buffers;
}

function allocate(
  name: string,
  type: Tensor["type"],
  dims: number[],
  into: StackOptions["into"],
): Uint8Array {
  const size = ARRAYS[type].BYTES_PER_ELEMENT;
  const byteLength = product(dims) * size;
  if (!into) return new Uint8Array(byteLength);
  const given = into({ name, type, dims: [...dims], byteLength });
  if (typeof given?.byteLength !== "number") throw new TypeError(`into gave no buffer for ${name}`);
  const bytes = ArrayBuffer.isView(given) ? bytesOf(given) : new Uint8Array(given);
  if (bytes.length < byteLength) {
    throw new RangeError(`into gave ${bytes.length} bytes for ${name}, which needs ${byteLength}`);
  }
  if (bytes.byteOffset % size !== 0) {
    throw new RangeError(`into gave memory for ${name} that is not aligned to ${size} bytes`);
  }
  return bytes.subarray(0, byteLength);
}

function batchDims(name: string, parts: Tensor[], join: Join, longest: number | undefined): number[] {
  const lengths = parts.map((part) => part.dims[0] ?? 1);
  const [, ...rest] = parts[0]?.dims ?? [];
  if (join === "concatenate") return [lengths.reduce((a, b) => a + b), ...rest];
  const length = lengths.reduce((a, b) => Math.max(a, b));
  if (join === "pad") return [parts.length, longest ?? length, ...rest];
  if (new Set(parts.map((part) => part.dims.join())).size > 1) {
    throw new Error(`${name} differs in size between pictures; give the recipe a crop, or use batches of 1`);
  }
  return [parts.length, length, ...rest];
}

export async function stack(
  items: Patches[],
  { joins, padding }: Stacking,
  host: Host,
  into?: StackOptions["into"],
): Promise<Tensors> {
  const batch: [string, Tensor][] = [];
  const longest = items.reduce((most, item) => Math.max(most, item.info.tokens), 0);
  let breathed = performance.now();
  for (const [name, join] of joins) {
    const parts = items.flatMap((item) => item.tensors[name] ?? []);
    const type = parts[0]?.type;
    if (!type) continue;
    const dims = batchDims(name, parts, join, padding === "longest" ? longest : undefined);
    const bytes = allocate(name, type, dims, into);
    let offset = 0;
    for (const { data } of parts) {
      const room = join === "concatenate" ? data.byteLength : bytes.length / parts.length;
      const part = bytesOf(data).subarray(0, room);
      bytes.set(part, offset);
      bytes.fill(0, offset + part.length, offset + room);
      offset += room;
      if (performance.now() - breathed > SLICE_MS) {
        await host.breathe();
        breathed = performance.now();
      }
    }
    batch.push([name, tensorOver(type, dims, bytes)]);
  }
  return Object.fromEntries(batch);
}
