/** Things that are kept until they are forgotten, each made once however many wait for it. */

import { faultOf } from "../faults.js";
import type { Timed } from "../read.js";
import type { Kind } from "../types.js";
import { after } from "../waiting.js";

/** Longer than the wait between two tries, so that a sample that timed out finds its download still going. */
const ORPHAN_MS = 10_000;

/** The file's own bytes are the cause, so another try would end the same. */
const LASTING: Kind[] = ["damaged", "too_large", "unsupported"];

class Entry<T> {
  readonly made: Promise<T>;
  readonly #controller = new AbortController();
  #waiters = 0;
  #keep = () => {};
  #progress: (() => void) | undefined;

  constructor(make: (signal: Timed) => Promise<T>) {
    this.made = make(Object.assign(this.#controller.signal, { patchfeedProgress: () => this.#progress?.() }));
  }

  /** The work stops once nobody has waited for it for a while. */
  wait(signal: Timed | undefined): Promise<T> {
    const leave = () => {
      if (--this.#waiters > 0) return;
      this.#keep = after(ORPHAN_MS, () => this.#controller.abort(), "in the background");
    };
    this.#waiters++;
    this.#progress = signal?.patchfeedProgress ?? this.#progress;
    this.#keep();
    signal?.addEventListener("abort", leave);
    return this.made.finally(() => signal?.removeEventListener("abort", leave));
  }
}

export class Recent<T> {
  readonly #entries = new Map<string, Entry<T>>();

  has(key: string): boolean {
    return this.#entries.has(key);
  }

  async get(key: string, make: (signal: Timed) => Promise<T>, signal?: Timed): Promise<T> {
    signal?.throwIfAborted();
    const entry = this.#entries.get(key) ?? new Entry(make);
    this.#entries.set(key, entry);
    try {
      return await entry.wait(signal);
    } catch (error) {
      if (!LASTING.includes(faultOf(error).kind) && this.#entries.get(key) === entry) this.forget(key);
      throw error;
    }
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }
}
