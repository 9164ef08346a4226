// Writes a batch in the layout of `patchfeed export`.

import type { Fields, Tensor, Tensors } from "patchfeed";
import { toJson } from "../data/fields.ts";

const FORMAT_VERSION = "1";
const ALIGNMENT = 8;

/** "float32" is F32, "uint8" is U8, "bool" is BOOL. */
function dtype(type: Tensor["type"]): string {
  return type === "bfloat16" ? "BF16" : type.replace(/^([a-z])[a-z]*(\d+)$/, "$1$2").toUpperCase();
}

export function safetensors(tensors: Tensors, keys: string[], fields: Fields[], recipeJson: string): Blob {
  const header: Record<string, unknown> = {
    __metadata__: {
      version: FORMAT_VERSION,
      keys: JSON.stringify(keys),
      fields: toJson(fields),
      recipe: recipeJson,
    },
  };
  // Widest elements first, so that every tensor starts on a multiple of its element's size.
  const ordered = Object.entries(tensors).sort(
    ([, a], [, b]) => b.data.BYTES_PER_ELEMENT - a.data.BYTES_PER_ELEMENT,
  );
  let offset = 0;
  for (const [name, { type, dims, data }] of ordered) {
    header[name] = { dtype: dtype(type), shape: dims, data_offsets: [offset, offset + data.byteLength] };
    offset += data.byteLength;
  }
  const text = new TextEncoder().encode(JSON.stringify(header));
  const padding = " ".repeat((ALIGNMENT - (text.length % ALIGNMENT)) % ALIGNMENT);
  const length = BigUint64Array.of(BigInt(text.length + padding.length));
  return new Blob([length, text, padding, ...ordered.map(([, { data }]) => data as BlobPart)]);
}
