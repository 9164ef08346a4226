/** Gets a file's bytes from a path, a URL or a Blob, within `maxFileBytes`. */

import { StageError } from "./faults.js";
import type { Host } from "./hosts/host.js";
import type { Location } from "./protocol.js";

export function checkFileSize(bytes: number, maxFileBytes: number): void {
  if (bytes <= maxFileBytes) return;
  throw new StageError(
    "limits",
    `the file has at least ${bytes} bytes, over maxFileBytes (${maxFileBytes}); raise it if you trust the file`,
  );
}

export async function fetchOk(url: string, options: RequestInit | undefined): Promise<Response> {
  const response = await fetch(url, options);
  if (response.ok) return response;
  await response.body?.cancel();
  throw new Error(`the server answered ${response.status} ${response.statusText}`.trim());
}

/** Counts as it goes, because a server need not say how much it will send. */
async function download(response: Response, checkSize: (bytes: number) => void): Promise<Uint8Array> {
  const reader = response.body?.getReader();
  if (!reader) return new Uint8Array();
  const chunks: Uint8Array[] = [];
  let length = 0;
  try {
    checkSize(Number(response.headers.get("content-length")) || 0);
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      length += read.value.length;
      checkSize(length);
      chunks.push(read.value);
    }
  } catch (error) {
    reader.cancel().catch(() => {});
    throw error;
  }
  const bytes = new Uint8Array(length);
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

export async function read(
  location: Location,
  options: { maxFileBytes: number; fetch: RequestInit },
  host: Host,
): Promise<Uint8Array> {
  const checkSize = (bytes: number) => checkFileSize(bytes, options.maxFileBytes);
  if ("path" in location) return host.readFile(location.path, checkSize);
  if ("url" in location) return download(await fetchOk(location.url, options.fetch), checkSize);
  if ("bytes" in location) return location.bytes;
  checkSize(location.blob.size);
  return new Uint8Array(await location.blob.arrayBuffer());
}
