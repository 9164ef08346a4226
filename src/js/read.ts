/** Gets one file's bytes, within `maxFileBytes`. Rust says what a server's answer means, and when to try again. */

import type { Bindings, Patience } from "#bindings";
import { joined } from "./bundle.js";
import { describe, faultError, faultOf, timedOut } from "./faults.js";
import { isWeb } from "./fetch.js";
import { bytesOf } from "./tensors.js";
import type { Bytes, Fault, Read } from "./types.js";
import { after, sleep } from "./waiting.js";

/** `reply` is there if a server answered: its status and headers, as the JSON that Rust reads. */
export type Attempt = ({ bytes: Uint8Array<ArrayBuffer> } | { fault: Fault }) & {
  reply?: string | undefined;
};

export interface ReadLimits {
  maxFileBytes: number;
  maxPictures?: number | undefined;
  /** For each try. */
  timeoutMs: number;
}

/** The arguments of Rust's `OwnStore`. */
export interface OwnStore {
  url: string;
  isLoose: boolean;
}

/** A read from the dataset's `own` store is waited for. One that `minds` silence is given up at that. */
export type StoreRead = Read & { own?: OwnStore | undefined; minds?: boolean };

/** A try's signal tells when its time is up, so that the tries within it can end sooner, and hears of their progress. */
export type Timed = AbortSignal & { patchfeedDeadline?: () => number; patchfeedProgress?: () => void };

/** When a download last got on, by its pool's limits. That starts the time-out of all of the pool's reads again. */
const progressAt = new WeakMap<ReadLimits, number>();

/** A read of a URL that the caller gave a pool. */
export const ofCallers = (read: Read, url: string): StoreRead =>
  isWeb(url) ? Object.assign(read, { own: { url, isLoose: true } }) : read;

const SILENT: Fault = { stage: "read", kind: "timed_out", message: "the server did not answer in time" };

/** The fault, which names the store if Rust says that it is away. */
export const blamed = (rust: Bindings, own: OwnStore | undefined, fault: Fault): Fault =>
  own ? JSON.parse(rust.blame(own.url, JSON.stringify(fault))) : fault;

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

/** A response as the JSON that Rust reads. The body of a refusal may be used up. */
export async function replyOf(rust: Bindings, response: Response): Promise<string> {
  const { status, headers, body } = response;
  const [most, decoder] = [rust.refusalBytes(status), new TextDecoder()];
  let refusal = "";
  for (const reader = most > 0 ? body?.getReader() : undefined; reader; ) {
    const chunk = await reader.read().catch(() => undefined);
    refusal += decoder.decode(chunk?.value, { stream: true });
    if (chunk?.value && refusal.length < most) continue;
    reader.cancel().catch(() => {});
    break;
  }
  return JSON.stringify({ status, headers: [...headers], refusal });
}

/** Counts as it goes, because a server need not say how much it will send. */
async function readBody(
  response: Response,
  maxFileBytes: number,
  signal: AbortSignal,
  heard: (bytes: number) => void,
) {
  const reader = response.body?.getReader();
  signal.addEventListener("abort", () => reader?.cancel().catch(() => {}));
  const broken = (error: unknown) => {
    // The caller's own `fetch` has given up on the server.
    if (faultOf(error).kind === "outage") throw error;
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
    heard(read.value.length);
    length += read.value.length;
    checkFileSize(length, maxFileBytes);
    chunks.push(read.value);
  }
  return joined(chunks);
}

async function bytesFrom(
  rust: Bindings,
  read: StoreRead,
  { maxFileBytes, maxPictures }: ReadLimits,
  signal: AbortSignal,
  heard: (bytes: number) => void,
): Promise<Attempt> {
  const given = await read({ signal, maxFileBytes, maxPictures });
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
  heard(0);
  if (read.own) rust.hear(read.own.url, read.own.isLoose, given.status);
  const reply = await replyOf(rust, given);
  const refusal = rust.refusal(reply);
  if (!refusal) return { bytes: await readBody(given, maxFileBytes, signal, heard), reply };
  given.body?.cancel().catch(() => {});
  return { fault: JSON.parse(refusal), reply };
}

/** One try. It ends at its time-out, or as `signal` aborts, whether or not `read` does. */
export function attempt(
  rust: Bindings,
  read: StoreRead,
  limits: ReadLimits,
  signal?: Timed,
): Promise<Attempt> {
  return new Promise((resolve) => {
    const [controller, start] = [new AbortController(), performance.now()];
    const patchfeedDeadline = () => Math.max(start, progressAt.get(limits) ?? 0) + limits.timeoutMs;
    const patchfeedProgress = () => {
      progressAt.set(limits, performance.now());
      signal?.patchfeedProgress?.();
    };
    const own: Timed = Object.assign(controller.signal, { patchfeedDeadline, patchfeedProgress });
    const end = (result: Attempt) => {
      cancelTimer();
      cancelWatch();
      signal?.removeEventListener("abort", abort);
      if ("bytes" in result) return resolve(result);
      resolve({ ...result, fault: blamed(rust, read.own, result.fault) });
      controller.abort();
    };
    const abort = () => end({ fault: faultOf(signal?.reason) });
    const endAfter = (ms: number, fault: Fault) => after(ms, () => end({ fault }), "in the background");
    const expireAt = (deadline: number): (() => void) => {
      const expire = () => {
        if (patchfeedDeadline() > deadline) cancelTimer = expireAt(patchfeedDeadline());
        else end({ fault: timedOut(limits.timeoutMs) });
      };
      return after(Math.max(deadline - performance.now(), 0), expire, "in the background");
    };
    let cancelTimer = expireAt(patchfeedDeadline());
    const deadline = signal?.patchfeedDeadline?.();
    const silenceMs = read.minds ? rust.silenceMs(deadline && deadline - start) : Number.POSITIVE_INFINITY;
    let cancelWatch = endAfter(silenceMs, SILENT);
    let unsaid = 0;
    const heard = (bytes: number) => {
      unsaid += bytes;
      if (unsaid >= rust.progressBytes()) {
        unsaid = 0;
        patchfeedProgress();
      }
      cancelWatch();
      if (!own.aborted) cancelWatch = endAfter(silenceMs, SILENT);
    };
    signal?.addEventListener("abort", abort);
    bytesFrom(rust, read, limits, own, heard).then(end, (error) => end({ fault: faultOf(error) }));
  });
}

/** Tries until Rust's `Retry` gives up. Reads with different labels wait for different times. */
export async function persist(
  rust: Bindings,
  label: number,
  once: () => Promise<Attempt>,
  signal?: AbortSignal,
  patience: Patience = new rust.Patience(),
): Promise<Attempt> {
  const retry = new rust.Retry(label);
  try {
    for (;;) {
      const result = await once();
      if ("bytes" in result) {
        patience.renew();
        return result;
      }
      const next = retry.after(JSON.stringify(result.fault), patience, performance.now());
      if (typeof next === "string") return { ...result, fault: JSON.parse(next) };
      const notice = patience.says();
      if (notice) console.warn(`patchfeed: ${notice}`);
      await sleep(next, signal);
      if (signal?.aborted) return { fault: faultOf(signal.reason) };
    }
  } finally {
    retry.free();
  }
}
