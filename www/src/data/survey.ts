// Runs a dataset through one pool. It keeps every entry's measurements and no pixels; whoever shows a
// picture asks for it, and goes ahead of the entries that are only being measured.

import { signal } from "@preact/signals";
import type { Fault, Info, Picture, Pool, Rect } from "patchfeed";
import { messageOf } from "../format.ts";
import { keptBox } from "./geometry.ts";
import type { Entry } from "./inputs.ts";

export type Result =
  | {
      ok: true;
      info: Info;
      /** The length that the sequence is padded to: its own, if the recipe does not pad. */
      length: number;
      kept: Rect;
    }
  | { ok: false; error: Fault };

export type Loaded = Extract<Result, { ok: true }>;

export interface Progress {
  done: number;
  total: number;
  perSecond: number;
  cancelled: boolean;
}

interface Request {
  entry: Entry;
  deliver?: (picture: Picture | undefined) => void;
  unwanted?: AbortSignal;
}

/** Every view is derived again on each report, so reports are spaced out. */
const REPORT_EVERY_MS = 250;

export class Survey {
  readonly pool: Pool;
  /** Changes whenever `results` has. */
  readonly progress = signal<Progress>({ done: 0, total: 0, perSecond: 0, cancelled: false });
  readonly results = new Map<Entry, Result>();

  #entries: Entry[] = [];
  #cursor = 0;
  #wanted = new Set<Request>();
  #running = new Set<Request>();
  #abort = new AbortController();
  #cancelled = false;
  #closed = false;
  #run = { startedMs: 0, lastResultMs: 0, done: 0 };
  #reportTimer: number | undefined;

  constructor(pool: Pool) {
    this.pool = pool;
  }

  /** Measures those of `entries` that have no result yet. This also resumes after `cancel`. */
  measure(entries: Entry[]): void {
    this.#entries = entries;
    this.#cursor = 0;
    this.#cancelled = false;
    this.#run = { startedMs: performance.now(), lastResultMs: 0, done: 0 };
    this.#report();
    // A turn later, the tiles in view have asked for their pictures.
    setTimeout(() => this.#fill());
  }

  /** Stops measuring. Entries that have a result can still be shown. */
  cancel(): void {
    this.#cancelled = true;
    this.#abort.abort();
    this.#abort = new AbortController();
    this.#report();
  }

  /** Drops all work. The pool stays open. */
  close(): void {
    this.#closed = true;
    this.cancel();
  }

  /** What the model sees, or nothing if the entry failed, was cancelled, or is no longer wanted. */
  picture(entry: Entry, unwanted: AbortSignal): Promise<Picture | undefined> {
    return new Promise((deliver) => {
      const request = { entry, deliver, unwanted };
      this.#wanted.add(request);
      unwanted.addEventListener("abort", () => {
        this.#wanted.delete(request);
        deliver(undefined);
      });
      this.#fill();
    });
  }

  #next(): Request | undefined {
    for (const request of this.#wanted) {
      this.#wanted.delete(request);
      if (this.results.get(request.entry)?.ok ?? !this.#cancelled) return request;
      request.deliver?.(undefined);
    }
    while (!this.#cancelled && this.#cursor < this.#entries.length) {
      const entry = this.#entries[this.#cursor++] as Entry;
      const started = this.results.has(entry) || [...this.#running].some((other) => other.entry === entry);
      if (!started) return { entry };
    }
    return undefined;
  }

  /** Keeps the pool's queue short, since a tile that scrolls into view has to wait for it. */
  #fill(): void {
    while (!this.#closed && this.#running.size < 2 * this.pool.workers + 1) {
      const request = this.#next();
      if (!request) return;
      this.#running.add(request);
      void this.#load(request).then(() => {
        this.#running.delete(request);
        this.#fill();
      });
    }
  }

  async #load({ entry, deliver, unwanted }: Request): Promise<void> {
    const { signal } = this.#abort;
    try {
      const options = { signal, tensors: false, picture: deliver !== undefined };
      const [outcome] = await this.pool.load([{ key: entry.key, data: await entry.open() }], options);
      if (outcome?.ok) {
        const length = this.pool.recipe.maxSeqLen ?? outcome.info.tokens;
        this.#record(entry, {
          ok: true,
          info: outcome.info,
          length,
          kept: keptBox(this.pool.recipe, outcome.info),
        });
        if (unwanted?.aborted) outcome.picture?.data.buffer.transfer(0);
        else deliver?.(outcome.picture);
        return;
      }
      if (outcome) this.#record(entry, { ok: false, error: outcome.error });
    } catch (error) {
      // An entry that was cut short is measured again if the run has been resumed since.
      if (signal.aborted) this.#cursor = 0;
      else
        this.#record(entry, {
          ok: false,
          error: { stage: "read", kind: "other", message: messageOf(error) },
        });
    }
    deliver?.(undefined);
  }

  #record(entry: Entry, result: Result): void {
    const known = this.results.get(entry);
    if (known?.ok === result.ok) return;
    this.results.set(entry, result);
    if (!known) {
      this.#run.done++;
      this.#run.lastResultMs = performance.now();
    }
    if (this.results.size === this.#entries.length) this.#report();
    else this.#reportTimer ??= setTimeout(() => this.#report(), REPORT_EVERY_MS);
  }

  #report(): void {
    clearTimeout(this.#reportTimer);
    this.#reportTimer = undefined;
    const { done, startedMs, lastResultMs } = this.#run;
    this.progress.value = {
      done: this.results.size,
      total: this.#entries.length,
      perSecond: done && (1000 * done) / (lastResultMs - startedMs),
      cancelled: this.#cancelled && this.results.size < this.#entries.length,
    };
  }
}
