/** Gets one file's bytes, within `maxFileBytes`. Rust says what a server's answer means, and when to try again. */

import type { Bindings } from "#bindings";
import { describe, FaultError, faultError, faultOf, timedOut } from "./faults.js";
import { bytesOf } from "./tensors.js";
import type { Bytes, Fault, Read } from "./types.js";
import { after, sleep } from "./waiting.js";

/** `reply` is there if a server answered: its status and headers, as the JSON that Rust reads. */
export type Attempt = ({ bytes: Uint8Array<ArrayBuffer> } | { fault: Fault }) & {
  reply?: string | undefined;
};

export interface ReadLimits {
  maxFileBytes: number;
  /** For each try. */
  timeoutMs: number;
}

export function checkFileSize(bytes: number, maxFileBytes: number): void {
  if (bytes <= maxFileBytes) return;
  const found = `the file has at least ${bytes} bytes, over maxFileBytes (${maxFileBytes})`;
  throw faultError("limits", "too_large", `${found}; raise it if you trust the file`);
}

/** By its tag, since a buffer from another realm is no instance of this one's class. */
export function isBytes(value: unknown): value is Bytes {
  return ArrayBuffer.isView(value) || /^(Shared)?ArrayBuffer$/.test(Object(value)[Symbol.toStringTag]);
}

/** It leaves behind the rest of a buffer that the bytes are part of. */
export function copyOf(bytes: Bytes | ArrayBufferView): Uint8Array<ArrayBuffer> {
  return (ArrayBuffer.isView(bytes) ? bytesOf(bytes) : new Uint8Array(bytes)).slice();
}

export async function readBlob(blob: Blob, maxFileBytes: number): Promise<Uint8Array<ArrayBuffer>> {
  checkFileSize(blob.size, maxFileBytes);
  return new Uint8Array(await blob.arrayBuffer());
}

/** Counts as it goes, because a server need not say how much it will send. */
async function readBody(response: Response, maxFileBytes: number, signal: AbortSignal) {
  const reader = response.body?.getReader();
  signal.addEventListener("abort", () => reader?.cancel().catch(() => {}));
  const broken = (error: unknown) => {
    throw faultError("read", "unavailable", `the body broke off: ${describe(error)}`);
  };
  checkFileSize(Number(response.headers.get("content-length")) || 0, maxFileBytes);
  const chunks: Uint8Array[] = [];
  let length = 0;
  for (
    let read = await reader?.read().catch(broken);
    read?.value;
    read = await reader?.read().catch(broken)
  ) {
    length += read.value.length;
    checkFileSize(length, maxFileBytes);
    chunks.push(read.value);
  }
  const bytes = new Uint8Array(length);
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

async function bytesFrom(
  rust: Bindings,
  read: Read,
  maxFileBytes: number,
  signal: AbortSignal,
): Promise<Attempt> {
  const given = await read({ signal, maxFileBytes });
  if (given instanceof Blob) return { bytes: await readBlob(given, maxFileBytes) };
  if (isBytes(given)) {
    checkFileSize(given.byteLength, maxFileBytes);
    return { bytes: copyOf(given) };
  }
  if (typeof given?.status !== "number") {
    throw faultError(
      "read",
      "unsupported",
      "data must give a Uint8Array, an ArrayBuffer, a Blob or a Response",
    );
  }
  const reply = JSON.stringify({ status: given.status, headers: [...given.headers] });
  const refusal = rust.refusal(reply);
  if (!refusal) return { bytes: await readBody(given, maxFileBytes, signal), reply };
  given.body?.cancel().catch(() => {});
  return { fault: JSON.parse(refusal), reply };
}

/** One try. It ends at its time-out, or as `signal` aborts, whether or not `read` does. */
export function attempt(
  rust: Bindings,
  read: Read,
  limits: ReadLimits,
  signal?: AbortSignal,
): Promise<Attempt> {
  return new Promise((resolve) => {
    const controller = new AbortController();
    const end = (result: Attempt) => {
      resolve(result);
      cancelTimer();
      signal?.removeEventListener("abort", abort);
      if ("fault" in result) controller.abort();
    };
    const abort = () => end({ fault: faultOf(signal?.reason) });
    const cancelTimer = after(
      limits.timeoutMs,
      () => end({ fault: timedOut(limits.timeoutMs) }),
      "in the background",
    );
    signal?.addEventListener("abort", abort);
    bytesFrom(rust, read, limits.maxFileBytes, controller.signal).then(end, (error) =>
      end({ fault: faultOf(error), reply: error instanceof FaultError ? error.reply : undefined }),
    );
  });
}

/** Tries until Rust's `Retry` gives up. Reads with different labels wait for different times. */
export async function persist(
  rust: Bindings,
  label: number,
  once: () => Promise<Attempt>,
  signal?: AbortSignal,
): Promise<Attempt> {
  const retry = new rust.Retry(label);
  try {
    for (;;) {
      const result = await once();
      if ("bytes" in result) return result;
      const next = retry.after(JSON.stringify(result.fault), result.reply);
      if (typeof next === "string") return { ...result, fault: JSON.parse(next) };
      await sleep(next, signal);
      if (signal?.aborted) return { fault: faultOf(signal.reason) };
    }
  } finally {
    retry.free();
  }
}
