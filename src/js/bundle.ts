/** A sample's parts as one run of bytes. src/patch/bundle.rs has the form. */

import type { Raw } from "./protocol.js";

const SIGNATURE = Uint8Array.from("\x89parts\r\n", (letter) => letter.charCodeAt(0));
const HEAD_BYTES = 28;

/** Rust's `Role`s, by their numbers. */
export const PICTURE = 0;
export const LISTED = 1;

export interface Part extends Raw {
  role: number;
  name: Uint8Array;
}

export const isPicture = ({ role }: Part) => role === PICTURE || role === LISTED;

/** Views of the files in a bundle. A plain file has none, and a damaged bundle is left for Rust to refuse. */
export function partsOf(bytes: Uint8Array): Part[] | undefined {
  if (SIGNATURE.some((byte, at) => bytes[at] !== byte)) return undefined;
  const [view, parts] = [new DataView(bytes.buffer, bytes.byteOffset, bytes.length), [] as Part[]];
  let at = SIGNATURE.length;
  while (at + HEAD_BYTES <= bytes.length) {
    const word = (number: number) => view.getUint32(at + 4 * number, true);
    const [name, start] = [at + HEAD_BYTES, at + HEAD_BYTES + word(1)];
    const end = start + word(2);
    const shape: Pick<Raw, "shape"> = word(3) ? { shape: [word(3), word(4), word(5), word(6)] } : {};
    parts.push({
      role: word(0),
      name: bytes.subarray(name, start),
      bytes: bytes.subarray(start, end),
      ...shape,
    });
    at = end;
  }
  return at === bytes.length ? parts : undefined;
}

export function bundleOf(parts: Part[]): Uint8Array<ArrayBuffer> {
  const pieces = parts.flatMap(({ role, name, bytes, shape = [0, 0, 0, 0] }) => {
    const head = Uint32Array.from([role, name.length, bytes.length, ...shape], (word) => word ?? 0);
    return [new Uint8Array(head.buffer), name, bytes];
  });
  return joined([SIGNATURE, ...pieces]);
}

export function joined(pieces: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    bytes.set(piece, offset);
    offset += piece.length;
  }
  return bytes;
}
