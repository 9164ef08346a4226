/** The few things that were made last, each made once however many wait for it. */

import { faultOf } from "../faults.js";
import type { Kind } from "../types.js";
import { after } from "../waiting.js";

/** Longer than the wait between two tries, so that a sample that timed out finds its download still going. */
const ORPHAN_MS = 10_000;

/** The file's own bytes are the cause, so another try would end the same. */
const LASTING: Kind[] = ["damaged", "too_large", "unsupported"];

class Entry<T> {
  readonly made: Promise<T>;
  bytes = 0;
  readonly #controller = new AbortController();
  #waiters = 0;
  #keep = () => {};

  constructor(make: (signal: AbortSignal) => Promise<T>) {
    this.made = make(this.#controller.signal);
  }

  /** The work stops once nobody has waited for it for a while. */
  wait(signal: AbortSignal | undefined): Promise<T> {
    const leave = () => {
      if (--this.#waiters > 0) return;
      this.#keep = after(ORPHAN_MS, () => this.#controller.abort(), "in the background");
    };
    this.#waiters++;
    this.#keep();
    signal?.addEventListener("abort", leave);
    return this.made.finally(() => signal?.removeEventListener("abort", leave));
  }
}

/** Rust's `Room`. */
type Room = { least: number; most: number; bytes: number };

export class Recent<T extends { bytes: number }> {
  /** The one that was used last comes last. */
  readonly #entries = new Map<string, Entry<T>>();

  constructor(readonly room?: Room) {}

  has(key: string): boolean {
    return this.#entries.has(key);
  }

  async get(key: string, make: (signal: AbortSignal) => Promise<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    const entry = this.#entries.get(key) ?? new Entry(make);
    if (!this.#entries.delete(key) && this.room) this.#makeRoom(this.room);
    this.#entries.set(key, entry);
    try {
      const made = await entry.wait(signal);
      entry.bytes = made.bytes;
      return made;
    } catch (error) {
      if (!LASTING.includes(faultOf(error).kind) && this.#entries.get(key) === entry) this.forget(key);
      throw error;
    }
  }

  #makeRoom({ least, most, bytes }: Room): void {
    let sum = [...this.#entries.values()].reduce((sum, entry) => sum + entry.bytes, 0);
    for (const [key, entry] of this.#entries) {
      const { size } = this.#entries;
      if (size < least || (size < most && sum <= bytes)) return;
      this.forget(key);
      sum -= entry.bytes;
    }
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }
}
