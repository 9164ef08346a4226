/** Scratch storage where there is no disk: Blobs, which a browser may move out of memory. */

import type { Scratch } from "../hosts/host.js";

/** Each Blob has this many offsets to itself. */
const STRIDE = 2 ** 32;

export function blobScratch(): Scratch {
  const blobs: Blob[] = [];
  return {
    keep: async (bytes) => (blobs.push(new Blob([bytes as BlobPart])) - 1) * STRIDE,
    async read(start, end) {
      const blob = blobs[Math.floor(start / STRIDE)] as Blob;
      return new Uint8Array(await blob.slice(start % STRIDE, end % STRIDE).arrayBuffer());
    },
  };
}
