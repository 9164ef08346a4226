/** Reads remote files, whole and by ranges. Rust says what each reply means. */

import type { Bindings } from "#bindings";
import type { HubMachine, OnHub, Remote, Rules, Version } from "#dataset-bindings";
import { FaultError, faultError } from "../faults.js";
import { download, isWeb, type PlainOptions, plainOptions } from "../fetch.js";
import { DEFAULT_TIMEOUT_MS } from "../options.js";
import { type Attempt, attempt, persist, type ReadLimits } from "../read.js";
import type { DatasetOptions, Fetch, Read } from "../types.js";
import { ruled } from "./job.js";
import { Recent } from "./recent.js";

/** A longer range is fetched in pieces, a few at a time, each with a time-out of its own. */
const PIECE_BYTES = 8 << 20;
const PIECES_AT_ONCE = 4;
/** What may be kept of the files whose servers ignore `Range`. */
const MAX_COPIED_BYTES = 2 ** 31;
const COPY_TIMEOUT_MS = 30 * 60_000;
const MAX_PAGES = 20_000;
const MAX_PAGE_BYTES = 64 << 20;

export interface WebSetup {
  rust: Bindings;
  rules: Rules;
  fetch: PlainOptions | Fetch;
  machine: HubMachine;
  onFetch: DatasetOptions["onFetch"];
}

/** A listing is `patient`, and tries again by itself. A sample leaves that to its pool. */
export interface Manner {
  patient: boolean;
  signal?: AbortSignal | undefined;
}

interface Ask {
  range?: [start: number, end: number];
  /** Throws to refuse the reply, and says whether its body is wanted. */
  wanted(reply: string): boolean;
  limits: ReadLimits;
}

const ANONYMOUS = plainOptions({ credentials: "omit" });
const within = (maxFileBytes: number) => ({ maxFileBytes, timeoutMs: DEFAULT_TIMEOUT_MS });
const statusOf = (reply: string): number => JSON.parse(reply).status;
const unsupported = (why: string) => faultError("read", "unsupported", why);

/** The same reply, whose body is counted as it is read. */
function metered(response: Response, count: (bytes: number) => void): Response {
  if (!response.body) return response;
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      count(chunk.length);
      output.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(meter), response);
}

export class Web {
  readonly #setup: WebSetup;
  readonly #copies = new Recent<{ blob: Blob; version: string }>(Number.POSITIVE_INFINITY);
  #copiedBytes = 0;
  #requests = 0;

  constructor(setup: WebSetup) {
    this.#setup = setup;
  }

  #onHub({ url, trusted }: Remote): OnHub | undefined {
    const { rules, machine } = this.#setup;
    return /^hf:/i.test(url) ? ruled(() => new rules.OnHub(url, trusted, machine)) : undefined;
  }

  /** The hub gets its token, a URL that the caller named gets the caller's `fetch`, and any other gets nothing. */
  #how({ trusted }: Remote, url: string, hub: OnHub | undefined): PlainOptions | Fetch {
    const token = hub?.token(url);
    if (token) return plainOptions({ ...ANONYMOUS, headers: { authorization: `Bearer ${token}` } });
    const how = trusted && !hub ? this.#setup.fetch : ANONYMOUS;
    if (isWeb(url) || typeof how === "function") return how;
    throw unsupported("JavaScript reads S3 by a signed https URL, or through a fetch function of yours");
  }

  async #get(place: Remote, { range, wanted, limits }: Ask, { patient, signal }: Manner, page?: string) {
    const { rust, onFetch } = this.#setup;
    const hub = this.#onHub(place);
    const url = page ?? hub?.fileUrl() ?? place.url;
    const how = this.#how(place, url, hub);
    // A browser's cache makes the requests for one URL wait for each other, and may hold another version.
    const uncached = range && typeof how !== "function" ? { cache: "no-store" as const, ...how } : how;
    const request = download(url, uncached, range ? [["range", `bytes=${range[0]}-${range[1] - 1}`]] : []);
    let reply = "";
    const read: Read = async (context) => {
      onFetch?.({ url, bytes: 0 });
      const response = (await request(context)) as Response;
      reply = JSON.stringify({ status: response.status, headers: [...response.headers] });
      if (!page && response.status !== 416) ruled(() => hub?.check(reply), reply);
      if (ruled(() => wanted(reply), reply)) {
        return onFetch
          ? metered(response, (bytes) => onFetch({ url: response.url || url, bytes }))
          : response;
      }
      response.body?.cancel().catch(() => {});
      return new Uint8Array();
    };
    const once = async (): Promise<Attempt> => {
      signal?.throwIfAborted();
      return attempt(rust, read, limits, signal);
    };
    const result = await (patient ? persist(rust, this.#requests++, once, signal) : once());
    if ("fault" in result) throw new FaultError(result.fault, result.reply);
    return { bytes: result.bytes, reply };
  }

  #whole(place: Remote, limits: ReadLimits, manner: Manner) {
    const wanted = (reply: string) => {
      this.#setup.rules.checkWhole(reply);
      return true;
    };
    return this.#get(place, { wanted, limits }, manner);
  }

  async whole(place: Remote, maxBytes: number, manner: Manner): Promise<Uint8Array> {
    // The pool that asks has a time-out of its own.
    const limits = { maxFileBytes: maxBytes, timeoutMs: Number.POSITIVE_INFINITY };
    return (await this.#whole(place, limits, manner)).bytes;
  }

  /** Asks for one byte, since a signed URL is good for GET and not for HEAD. */
  async version(place: Remote, manner: Manner): Promise<Version> {
    const { rules } = this.#setup;
    const headers = async (ask: Pick<Ask, "range">) => {
      const wanted = (reply: string) => statusOf(reply) > 200 && statusOf(reply) !== 416;
      return (await this.#get(place, { ...ask, wanted, limits: within(PIECE_BYTES) }, manner)).reply;
    };
    const reply = await headers({ range: [0, 1] });
    if (statusOf(reply) === 200) return JSON.parse((await this.#copy(place, manner)).version);
    const version =
      rules.versionOf(reply, statusOf(reply) === 416 ? 0 : undefined) ??
      // A page sees Content-Range only if the server lets it, but always sees Content-Length.
      rules.versionOf(await headers({}), undefined);
    if (!version) throw unsupported("the server does not say how long the file is");
    return JSON.parse(version);
  }

  #copy(place: Remote, { patient, signal }: Manner) {
    const make = async (signal: AbortSignal) => {
      const limits = { maxFileBytes: MAX_COPIED_BYTES - this.#copiedBytes, timeoutMs: COPY_TIMEOUT_MS };
      const { bytes, reply } = await this.#whole(place, limits, { patient, signal }).catch((error) => {
        if (error.fault?.kind !== "too_large") throw error;
        const why = `its server ignores Range, and the copies of such files are over ${MAX_COPIED_BYTES} bytes`;
        throw faultError("limits", "too_large", why);
      });
      this.#copiedBytes += bytes.length;
      return { blob: new Blob([bytes]), version: this.#setup.rules.versionOf(reply, bytes.length) as string };
    };
    return this.#copies.get(JSON.stringify(place), make, signal);
  }

  async #piece(place: Remote, version: string, start: number, end: number, manner: Manner) {
    const { rules } = this.#setup;
    if (!this.#copies.has(JSON.stringify(place))) {
      const wanted = (reply: string) => rules.hasRange(reply, version, start, end);
      const ask: Ask = { range: [start, end], wanted, limits: within(PIECE_BYTES) };
      const { bytes, reply } = await this.#get(place, ask, manner);
      if (statusOf(reply) === 206) {
        if (bytes.length === end - start) return bytes;
        throw faultError("read", "unavailable", `the server sent ${bytes.length} bytes of ${end - start}`);
      }
    }
    const copy = await this.#copy(place, manner);
    ruled(() => rules.checkVersion(version, copy.version));
    return new Uint8Array(await copy.blob.slice(start, end).arrayBuffer());
  }

  async range(place: Remote, version: Version, start: number, end: number, manner: Manner) {
    const bytes = new Uint8Array(end - start);
    let next = start;
    const fetchPieces = async () => {
      for (let from = next; from < end; from = next) {
        next = Math.min(from + PIECE_BYTES, end);
        bytes.set(await this.#piece(place, JSON.stringify(version), from, next, manner), from - start);
      }
    };
    await Promise.all(Array.from({ length: PIECES_AT_ONCE }, fetchPieces)).finally(() => {
      next = end;
    });
    return bytes;
  }

  /** The paths of the files under a folder. */
  async list(place: Remote, manner: Manner): Promise<string[]> {
    const hub = this.#onHub(place);
    if (!hub) throw unsupported("JavaScript cannot list a bucket; name its files, as in {00..99}.tar");
    const wanted = (reply: string) => {
      if (statusOf(reply) !== 404) hub.check(reply);
      return statusOf(reply) !== 404;
    };
    const pages = new Map<string, string[]>();
    for (let url = hub.treeUrl(); !pages.has(url) && pages.size < MAX_PAGES; ) {
      const { reply, bytes } = await this.#get(
        place,
        { wanted, limits: within(MAX_PAGE_BYTES) },
        manner,
        url,
      );
      const [paths, next] = JSON.parse(ruled(() => hub.page(reply, bytes)));
      pages.set(url, paths);
      if (!next) return [...pages.values()].flat();
      url = new URL(next, url).href;
    }
    throw faultError(
      "limits",
      "too_large",
      `the list of files repeats itself, or has over ${MAX_PAGES} pages`,
    );
  }
}
