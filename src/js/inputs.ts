/** Takes inputs from the caller as they are at that moment, and says how a worker will get each one. */

import { describe, faultError, faultOf } from "./faults.js";
import { download, isWeb, plainOptions } from "./fetch.js";
import type { MainHost } from "./hosts/host.js";
import { refuse } from "./options.js";
import { copyPixels, frameOf, isDrawable, isPixels } from "./pixels.js";
import type { Frame, Location, Raw } from "./protocol.js";
import { checkFileSize, copyOf, isBytes, ofCallers } from "./read.js";
import { movableIn } from "./tensors.js";
import type { Fault, Fetch, Fields, Read, Sample } from "./types.js";

/** An input that nothing the caller does later can change. */
export class Held {
  readonly isPatchfeedHeld = true;

  /** dist/datasets.js has a copy of this class, whose instances count too. */
  static [Symbol.hasInstance](value: unknown): boolean {
    return Object(value).isPatchfeedHeld === true;
  }

  /** One that has failed already. */
  static refused(key: unknown, fault: Fault): Held {
    return new Held(key, new Refused(fault));
  }

  /** Its tokens, in an order that packs. */
  length: number | undefined;

  constructor(
    /** Left out where the index stands in for it. */
    readonly key: unknown,
    readonly content: unknown,
    readonly fields?: Fields,
    readonly asDatasets?: boolean,
    readonly parts?: Record<string, Uint8Array>,
  ) {}
}

/** The content of an input that has failed already. */
class Refused {
  constructor(readonly fault: Fault) {}
}

/** The content of an input that needs no decoding. */
class Decoded {
  constructor(readonly location: Raw | { frame: Frame }) {}
}

/** What a worker is given, with the buffer that can move along, or the read that only this thread can do. */
export type Packed =
  { input: unknown; transfer?: Transferable[]; read?: Read; asDatasets?: true } | { fault: Fault };

/** How a pool treats its inputs. A string or a number is held as itself, so that long lists stay small. */
export interface Intake {
  hold(input: unknown): unknown;
  /** What an outcome says of its input. */
  names(held: unknown, index: number): { key: unknown; fields?: Fields };
  /** Unless it is for the `last` time, what is held stays for the next epoch. */
  pack(held: unknown, last: boolean): Packed;
  /** How many reads may be under way for these inputs: 0 if the workers read all of them for themselves. */
  reads(held: readonly unknown[]): number;
}

const isObject = (value: unknown): value is object => Object(value) === value;

/** Whether all of the inputs exist already, so that waiting to take them saves nothing. */
export const isCollection = (inputs: object) => "length" in inputs || "size" in inputs;

export function checkIterable(inputs: unknown, ...protocols: symbol[]): void {
  const iterable = isObject(inputs) && !isBytes(inputs) && protocols.some((protocol) => protocol in inputs);
  refuse(!iterable, "pass a list of inputs, even if there is only one");
}

/** Holds each input as it comes. One that a collection has twice is copied once. */
export function holdAll(inputs: Iterable<unknown>, { hold }: Intake): unknown[] {
  if (!isCollection(inputs)) return Array.from(inputs, (input) => hold(input));
  const [list, copies] = [Array.from(inputs), new Map<object, unknown>()];
  for (let index = 0; index < list.length; index++) {
    const input = list[index];
    if (!isObject(input)) continue;
    list[index] = copies.get(input) ?? hold(input);
    if (isBytes(input)) copies.set(input, list[index]);
  }
  return list;
}

function contentOf(held: unknown): unknown {
  return held instanceof Held ? held.content : held;
}

/** The keys of the caller's own source. An outcome has the very key that was given. */
export const keyIntake: Intake = {
  hold(key) {
    if (!isObject(key)) return key;
    try {
      return new Held(key, structuredClone(key));
    } catch (error) {
      const message = `the key cannot be sent to a worker: ${describe(error)}`;
      return new Held(key, new Refused({ stage: "read", kind: "unsupported", message }));
    }
  },
  reads: () => 0,
  names: (held) => ({ key: held instanceof Held ? held.key : held }),
  pack(held) {
    const content = contentOf(held);
    if (typeof content !== "symbol") return content instanceof Refused ? content : { input: content };
    return { fault: { stage: "read", kind: "unsupported", message: "a symbol cannot be sent to a worker" } };
  },
};

const isSample = (input: object): input is Sample => "key" in input && "data" in input;

function nameOf(input: object): string | undefined {
  if (input instanceof URL) return input.href;
  const file = input instanceof Blob ? (input as Partial<File>) : undefined;
  return file?.webkitRelativePath || file?.name;
}

/** A `fetch` of the caller's own cannot leave this thread, so its URLs are read here. */
export function pictureIntake(
  host: MainHost,
  { maxFileBytes, reads }: { maxFileBytes: number; reads: number },
  ownFetch: Fetch | undefined,
): Intake {
  const snapshot = (data: unknown) => {
    try {
      if (data instanceof URL) return new URL(data);
      if (isDrawable(data)) return new Decoded({ frame: frameOf(data) });
      if (isPixels(data)) return new Decoded(copyPixels(data));
      if (!isBytes(data)) return data;
      checkFileSize(data.byteLength, maxFileBytes);
      return copyOf(data);
    } catch (error) {
      return new Refused(faultOf(error));
    }
  };
  const at = (input: Location): Packed => ({ input });
  const moved = (input: Location): Packed => ({ input, transfer: movableIn(input) });
  const here = (read: Read): Packed => ({ input: { caller: true } satisfies Location, read });
  const locate = (data: unknown, last: boolean): Packed => {
    if (data instanceof Refused) return { fault: data.fault };
    if (data instanceof Decoded) return moved(last ? data.location : structuredClone(data.location));
    // A list may hold these same bytes again.
    if (data instanceof Uint8Array) return moved({ bytes: data.slice() });
    if (data instanceof Blob) return host.sendsBlobs ? at({ blob: data }) : here(() => data);
    if (typeof data === "function") return here(data as Read);
    if (typeof data !== "string" && !(data instanceof URL)) {
      throw faultError(
        "read",
        "unsupported",
        "an input must be a path, a URL, a File, a Blob, a Uint8Array or pixels",
      );
    }
    const place = host.locate(data);
    if (!("url" in place)) return at(place);
    // Only the thread that made a blob: URL is sure of it. Node's workers never know it, and Chromium's learn late
    // that it is revoked.
    if (place.url.startsWith("blob:")) return here(download(place.url, plainOptions()));
    return ownFetch && isWeb(place.url)
      ? here(ofCallers(download(place.url, ownFetch), place.url))
      : at(place);
  };
  const waits = (data: unknown) =>
    typeof data === "function" || ((typeof data === "string" || data instanceof URL) && host.isRemote(data));
  return {
    hold(input) {
      if (!isObject(input) || input instanceof Held) return input;
      if (!isSample(input)) return new Held(nameOf(input), snapshot(input));
      const { key, data, fields, asDatasets, ...others } = input;
      return new Held(key, snapshot(data), { ...others, ...fields }, asDatasets);
    },
    names(held, index) {
      if (held instanceof Held) return { key: held.key ?? index, fields: { ...held.fields } };
      return { key: typeof held === "string" ? held : index, fields: {} };
    },
    reads: (held) => (held.some((one) => waits(contentOf(one))) ? reads : 0),
    pack(held, last) {
      try {
        const packed = locate(contentOf(held), last);
        return held instanceof Held && held.asDatasets ? { ...packed, asDatasets: true } : packed;
      } catch (error) {
        return { fault: faultOf(error) };
      }
    },
  };
}
