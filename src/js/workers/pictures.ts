/** Gets the picture of one job, on its worker: a file's bytes, or pixels. */

import { bundleOf, isPicture, partsOf } from "../bundle.js";
import { describe, faultError } from "../faults.js";
import type { Host } from "../hosts/host.js";
import { copyPixels, readFrame } from "../pixels.js";
import type { ImageSetup, Location, Raw } from "../protocol.js";
import { checkFileSize, readBlob } from "../read.js";
import type { DecoderModule } from "../types.js";
import { importWith } from "./source.js";

async function read(location: Location, host: Host, maxFileBytes: number): Promise<Raw> {
  if ("frame" in location) return readFrame(location.frame);
  if ("blob" in location) return { bytes: await readBlob(location.blob, maxFileBytes) };
  if (!("path" in location)) return location as Raw;
  return { bytes: host.readFile(location.path, (bytes) => checkFileSize(bytes, maxFileBytes)) };
}

async function decodeWith(decoder: DecoderModule, file: Raw): Promise<Raw> {
  try {
    const pixels = await decoder.decode(file.bytes);
    return pixels ? { ...copyPixels(pixels), format: pixels.format } : file;
  } catch (error) {
    throw faultError("decode", "damaged", describe(error));
  }
}

/** The decoder is shown each picture of a sample's parts. */
async function decodeEach(decoder: DecoderModule, file: Raw): Promise<Raw> {
  const parts = partsOf(file.bytes);
  if (!parts) return decodeWith(decoder, file);
  for (const part of parts.filter((it) => isPicture(it) && !it.shape))
    Object.assign(part, await decodeWith(decoder, { bytes: part.bytes.slice() }));
  return parts.some((part) => part.shape) ? { bytes: bundleOf(parts) } : file;
}

/** Rejects if the caller's decoder cannot be imported. */
export async function pictureGetter(host: Host, { decoder, maxFileBytes }: ImageSetup) {
  const own = decoder && (await importWith<DecoderModule>(decoder, "decode"));
  return async (location: Location): Promise<Raw> => {
    const picture = await read(location, host, maxFileBytes);
    return own && !picture.shape ? decodeEach(own, picture) : picture;
  };
}
