/** Names the caller's pictures, and turns each into something that a worker can read. */

import { faultOf } from "./faults.js";
import type { MainHost } from "./hosts/host.js";
import type { Location } from "./protocol.js";
import { checkFileSize } from "./read.js";
import { bytesOf } from "./tensors.js";
import type { Fault, ImageKey, Input } from "./types.js";

/** An input that is ready to send, with the buffer that can move along with it. */
export type Packed = { input: unknown; transfer?: ArrayBuffer } | { fault: Fault };

function isNamed(input: unknown): input is { key: string; data: unknown } {
  return typeof input === "object" && input !== null && "key" in input && "data" in input;
}

export function keyOf(input: Input, index: number): ImageKey {
  if (typeof input === "string") return input;
  if (input instanceof URL) return input.href;
  if (isNamed(input)) return input.key;
  const file = input instanceof Blob ? (input as Partial<File>) : undefined;
  return file?.webkitRelativePath || file?.name || index;
}

const moved = (bytes: Uint8Array<ArrayBuffer>): Packed => ({
  input: { bytes } satisfies Location,
  transfer: bytes.buffer,
});

export function pack(input: Input, maxFileBytes: number, host: MainHost): Packed | Promise<Packed> {
  const data = isNamed(input) ? input.data : input;
  try {
    if (typeof data === "string" || data instanceof URL) return { input: host.locate(data) };
    if (data instanceof Blob) {
      if (host.sendsBlobs) return { input: { blob: data } satisfies Location };
      checkFileSize(data.size, maxFileBytes);
      return data.arrayBuffer().then(
        (buffer) => moved(new Uint8Array(buffer)),
        (error) => ({ fault: faultOf(error) }),
      );
    }
    if (ArrayBuffer.isView(data) || data instanceof ArrayBuffer) {
      checkFileSize(data.byteLength, maxFileBytes);
      // A copy leaves the caller's bytes usable, and leaves behind the rest of a buffer that they are part of.
      return moved(new Uint8Array(ArrayBuffer.isView(data) ? bytesOf(data) : new Uint8Array(data)));
    }
    throw new TypeError("an input must be a path, a URL, a File, a Blob or a Uint8Array");
  } catch (error) {
    return { fault: faultOf(error) };
  }
}
