/** Reads remote files, whole and by ranges. Rust says what each reply means. */

import type { Bindings, Patience } from "#bindings";
import type { HubMachine, OnHub, Remote, Rules, Version } from "#dataset-bindings";
import { FaultError, faultError } from "../faults.js";
import { download, isWeb, type PlainOptions, plainOptions } from "../fetch.js";
import { type Attempt, attempt, blamed, persist, replyOf } from "../read.js";
import type { DatasetOptions, Fetch, Read } from "../types.js";
import { ruled } from "./job.js";
import { Recent } from "./recent.js";

/** A longer range is fetched in pieces, a few at a time. */
const PIECE_BYTES = 8 << 20;
const PIECES_AT_ONCE = 4;
/** The memory for the files whose servers ignore `Range`. */
const MAX_COPIED_BYTES = 2 ** 31;

export interface WebSetup {
  rust: Bindings;
  rules: Rules;
  fetch: PlainOptions | Fetch;
  machine: HubMachine;
  onFetch: DatasetOptions["onFetch"];
  patience: Patience;
}

/** A listing is `patient`, and tries again by itself. A sample leaves that to its pool. */
export interface Manner {
  patient: boolean;
  signal?: AbortSignal | undefined;
}

type Range = [start: number, end: number];

interface Ask {
  /** Rust's `Want`, or the address of a page of a list. */
  want: "whole" | "version" | "range" | { page: string };
  range?: Range;
  /** Throws to refuse the reply, and says whether its body is wanted. */
  wanted(reply: string): boolean;
  maxFileBytes: number;
  /** The length that a partial reply must have. */
  exactly?: number;
}

/** A response, its reply for Rust, and the URL that gave it. */
type Got = { response: Response; reply: string; from: string };

const ANONYMOUS = plainOptions({ credentials: "omit" });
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
  readonly #copies = new Recent<{ blob: Blob; version: string }>();
  /** The requests for links that are under way, by the address that they ask. */
  readonly #resolving = new Map<string, Promise<Got>>();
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

  /** One request, through its redirects. */
  async #send(
    place: Remote,
    url: string,
    hub: OnHub | undefined,
    part: Range | "HEAD" | undefined,
    signal: AbortSignal,
  ) {
    const how = this.#how(place, url, hub);
    // A browser's cache makes the requests for one URL wait for each other, and may hold another version.
    const method = part === "HEAD" && { method: part };
    const init = part && typeof how !== "function" ? { cache: "no-store" as const, ...how, ...method } : how;
    const request = download(
      url,
      init,
      Array.isArray(part) ? [["range", `bytes=${part[0]}-${part[1] - 1}`]] : [],
    );
    this.#setup.onFetch?.({ url, bytes: 0 });
    const response = (await request({ signal, maxFileBytes: 0 })) as Response;
    return { response, reply: await replyOf(this.#setup.rust, response), from: response.url || url };
  }

  #resolve(place: Remote, url: string, hub: OnHub): Promise<Got> {
    const key = JSON.stringify([url, place.trusted]);
    // It may outlive the read that began it.
    const ask = () =>
      this.#send(place, url, hub, "HEAD", AbortSignal.timeout(this.#setup.rust.silenceMs(undefined)));
    const asking = this.#resolving.get(key) ?? ask().finally(() => this.#resolving.delete(key));
    this.#resolving.set(key, asking);
    return asking;
  }

  /** Makes the requests of Rust's `Route`. */
  async #follow(
    place: Remote,
    hub: OnHub,
    { want, range }: Ask,
    signal: AbortSignal,
    hear: (got: Got) => void,
  ) {
    const route = hub.route(JSON.stringify(want));
    try {
      for (;;) {
        const url = route.url();
        const asking = route.resolves()
          ? this.#resolve(place, url, hub)
          : this.#send(place, url, hub, range, signal);
        const got = await asking.catch((error) => {
          if (!signal.aborted) route.forgetLink();
          throw error;
        });
        hear(got);
        if (ruled(() => route.hear(got.reply, got.from))) return got;
        got.response.body?.cancel().catch(() => {});
      }
    } finally {
      route.free();
    }
  }

  async #get(place: Remote, ask: Ask, { patient, signal }: Manner) {
    const { rust, onFetch, patience } = this.#setup;
    const [hub, { want, range, wanted, maxFileBytes }] = [this.#onHub(place), ask];
    const own = place.trusted
      ? { url: hub?.fileUrl() ?? place.url, isLoose: !hub && want === "whole" }
      : undefined;
    const hear = ({ response }: Got) => own && rust.hear(own.url, own.isLoose, response.status);
    let reply = "";
    const read: Read = async ({ signal }) => {
      const page = typeof want === "object" ? want.page : undefined;
      const got = await (hub && !page
        ? this.#follow(place, hub, ask, signal, hear)
        : this.#send(place, page ?? place.url, hub, range, signal));
      const { response, from } = got;
      hear(got);
      reply = got.reply;
      if (!page && response.status !== 416) {
        ruled(() => hub?.check(reply));
        const refusal = rust.refusal(reply);
        if (refusal) throw new FaultError(JSON.parse(refusal));
      }
      if (ruled(() => wanted(reply))) {
        return onFetch ? metered(response, (bytes) => onFetch({ url: from, bytes })) : response;
      }
      response.body?.cancel().catch(() => {});
      return new Uint8Array();
    };
    const limits = { maxFileBytes, timeoutMs: Number.POSITIVE_INFINITY };
    const once = async (): Promise<Attempt> => {
      signal?.throwIfAborted();
      const result = await attempt(rust, Object.assign(read, { own, minds: true }), limits, signal);
      const { exactly } = ask;
      if ("fault" in result || !exactly || statusOf(reply) !== 206 || result.bytes.length === exactly)
        return result;
      const { fault } = faultError(
        "read",
        "unavailable",
        `the server sent ${result.bytes.length} bytes of ${exactly}`,
      );
      return { fault: blamed(rust, own, fault) };
    };
    const result = await (patient ? persist(rust, this.#requests++, once, signal, patience) : once());
    if ("fault" in result) throw new FaultError(result.fault);
    return { bytes: result.bytes, reply };
  }

  #whole(place: Remote, maxFileBytes: number, manner: Manner) {
    const wanted = (reply: string) => {
      this.#setup.rules.checkWhole(reply);
      return true;
    };
    return this.#get(place, { want: "whole", wanted, maxFileBytes }, manner);
  }

  /** The file's bytes, and its version. */
  async whole(place: Remote, maxBytes: number, manner: Manner) {
    const { bytes, reply } = await this.#whole(place, maxBytes, manner);
    return { bytes, json: JSON.parse(this.#setup.rules.versionOf(reply, bytes.length)) as Version };
  }

  /** Asks for one byte, since a signed URL is good for GET and not for HEAD. */
  async version(place: Remote, manner: Manner): Promise<Version> {
    const { rules } = this.#setup;
    const wanted = (reply: string) => statusOf(reply) === 206;
    const headers = async (ask: Pick<Ask, "want" | "range">) =>
      (await this.#get(place, { ...ask, wanted, maxFileBytes: PIECE_BYTES }, manner)).reply;
    const opened = JSON.parse(rules.opened(await headers({ want: "version", range: [0, 1] })));
    if (opened === "whole") return JSON.parse((await this.#copy(place, manner)).version);
    if (opened !== "unsized") return opened.version;
    // A page sees Content-Range only if the server lets it, but always sees Content-Length.
    const reply = await headers({ want: "range" });
    return JSON.parse(ruled(() => rules.versionOf(reply, undefined)));
  }

  #copy(place: Remote, { patient, signal }: Manner) {
    const make = async (signal: AbortSignal) => {
      const room = MAX_COPIED_BYTES - this.#copiedBytes;
      const { bytes, reply } = await this.#whole(place, room, { patient, signal }).catch((error) => {
        if (error.fault?.kind !== "too_large") throw error;
        const why = `its server ignores Range, and the copies of such files are over ${MAX_COPIED_BYTES} bytes`;
        throw faultError("limits", "too_large", why);
      });
      this.#copiedBytes += bytes.length;
      return {
        blob: new Blob([bytes]),
        version: this.#setup.rules.versionOf(reply, bytes.length),
      };
    };
    return this.#copies.get(JSON.stringify(place), make, signal);
  }

  async #piece(place: Remote, version: string, start: number, end: number, manner: Manner) {
    const { rules } = this.#setup;
    if (!this.#copies.has(JSON.stringify(place))) {
      const wanted = (reply: string) => rules.hasRange(reply, version, start, end);
      const ask: Ask = {
        want: "range",
        range: [start, end],
        wanted,
        maxFileBytes: PIECE_BYTES,
        exactly: end - start,
      };
      const { bytes, reply } = await this.#get(place, ask, manner);
      if (statusOf(reply) === 206) return bytes;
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
    const maxFileBytes = this.#setup.rules.maxPageBytes();
    for (;;) {
      const { reply, bytes } = await this.#get(
        place,
        { want: { page: hub.pageUrl() }, wanted, maxFileBytes },
        manner,
      );
      const paths = ruled(() => hub.addPage(reply, bytes));
      if (paths) return paths;
    }
  }
}
