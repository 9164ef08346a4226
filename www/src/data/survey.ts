// Runs the sources through one model. It keeps every entry's measurements and no pixels; whoever shows a
// picture asks for it, and goes ahead of the entries that are only being measured.

import { signal } from "@preact/signals";
import { type Audit, createAudit, type Fault, type Patches, type Picture, type Pool } from "patchfeed";
import { messageOf } from "../format.ts";
import { splitOf } from "./fields.ts";
import { Gate } from "./gate.ts";
import { targetsOf } from "./marks.ts";
import { type Loaded, measure, picturesOf, Totals } from "./measures.ts";
import type { Model } from "./model.ts";
import { asSample, type Entry, type Source } from "./source.ts";

export type Result = Loaded | { ok: false; error: Fault };

/** How many entries are on their way, for the workers never to wait on a read. */
const LANES = 12;
/** Every view is derived again on each report, so reports are spaced out, and more so in a large dataset. */
const reportEveryMs = (results: number) => 200 + results / 100;

const NO_SPLITS: ReadonlySet<string> = new Set();

export type Shown = { pictures: Picture[]; marks: Patches["marks"] };

const shownOf = ({ picture, pictures = picture ? [picture] : [], marks }: Patches): Shown => ({
  pictures,
  marks,
});

export class Survey {
  readonly results = new Map<Entry, Result>();
  readonly totals = new Totals();
  /** Changes whenever `results` has. */
  readonly progress = signal({ done: 0, failed: 0 });

  readonly #closing = new AbortController();
  readonly #gate: Gate;
  #audit: Promise<Audit> | undefined;
  /** The entries by the numbers that the audit knows them by. */
  readonly #audited: Entry[] = [];
  /** Equal pictures share one of these. They load in any order, and the first in the dataset is the original. */
  readonly #equals = new Map<Entry, { first: Entry; splits: Set<string> }>();
  readonly #cursors = new Map<Source, number>();
  /** What is to be measured although its source is not eager. The next one is last. */
  #asked: Entry[] = [];
  #lanes = 0;
  #reportTimer: number | undefined;

  constructor(
    readonly model: Model,
    /** That of the loader, so that a random crop is the one of its first epoch. */
    readonly seed: number,
    readonly indexOf: (entry: Entry) => number,
  ) {
    // The pool's own queue stays short, since a tile that scrolls into view has to wait for it.
    this.#gate = new Gate(2 * model.pool.workers + 1);
  }

  /** Measures what is left of those sources that are eager. */
  follow(sources: Source[]): void {
    for (const source of sources) if (!this.#cursors.has(source)) this.#cursors.set(source, 0);
    while (this.#lanes < LANES) {
      const entry = this.#next();
      if (!entry) return;
      this.#lanes++;
      void this.measure(entry).then(() => {
        this.#lanes--;
        this.follow([]);
      });
    }
  }

  /** Measures these too. */
  include(entries: Entry[]): void {
    this.#asked = entries.toReversed().concat(this.#asked);
    this.follow([]);
  }

  #next(): Entry | undefined {
    if (this.#closing.signal.aborted) return undefined;
    for (let entry = this.#asked.pop(); entry; entry = this.#asked.pop()) {
      if (!this.results.has(entry)) return entry;
    }
    for (let [source, cursor] of this.#cursors) {
      if (!source.eager.peek()) continue;
      while (this.results.has(source.entries[cursor] as Entry)) cursor++;
      const entry = source.entries[cursor];
      this.#cursors.set(source, entry ? cursor + 1 : cursor);
      if (entry) return entry;
      void source.listMore();
    }
    return undefined;
  }

  async measure(entry: Entry): Promise<void> {
    for (const { data } of (await this.#load(entry, this.#closing.signal, false))?.pictures ?? [])
      data.buffer.transfer(0);
  }

  /** What the model sees, or nothing if the entry failed or is no longer wanted. */
  shown(entry: Entry, unwanted: AbortSignal): Promise<Shown | undefined> {
    return this.#load(entry, unwanted, true);
  }

  /** The earlier entry that gives the model the same bytes. */
  duplicateOf(entry: Entry): Entry | undefined {
    const first = this.#equals.get(entry)?.first;
    return first === entry ? undefined : first;
  }

  /** The splits that have this picture, if it is there more than once. */
  splitsOf(entry: Entry): ReadonlySet<string> {
    return this.#equals.get(entry)?.splits ?? NO_SPLITS;
  }

  /** Measures a failed entry again. */
  retry(entry: Entry): void {
    if (this.results.get(entry)?.ok !== false) return;
    this.results.delete(entry);
    this.#reportTimer ??= setTimeout(() => this.#report());
    this.include([entry]);
  }

  /** Drops all work. The model stays open. */
  close(): void {
    this.#closing.abort();
  }

  async #load(entry: Entry, unwanted: AbortSignal, urgent: boolean): Promise<Shown | undefined> {
    try {
      const contents = await entry.source.read(entry, unwanted, urgent);
      if ("data" in contents)
        return await this.#gate.run(() => this.#decode(entry, contents.data), unwanted, urgent);
      this.#record(entry, { ok: false, error: contents.error });
    } catch (error) {
      if (unwanted.aborted) return;
      this.#record(entry, {
        ok: false,
        error: { stage: "worker", kind: "other", message: messageOf(error) },
      });
    }
  }

  async #decode(entry: Entry, data: Blob | Uint8Array): Promise<Shown | undefined> {
    const { pool, plainPool, gauge, isRandom } = this.model;
    const draw = { seed: this.seed, index: this.indexOf(entry) };
    const options = { ...draw, signal: this.#closing.signal, tensors: false, picture: true };
    const load = async (pool: Pool) => (await pool.load([asSample(entry, data)], options))[0];
    this.#audit ??= createAudit();
    const outcome = await load(pool);
    if (!outcome?.ok) return void (outcome && this.#record(entry, { ok: false, error: outcome.error }));
    if (this.results.has(entry)) return shownOf(outcome);
    const [audit, plain] = await Promise.all([this.#audit, isRandom ? load(plainPool) : outcome]);
    if (this.results.has(entry)) return shownOf(outcome);
    // Of a list of several, a picture that another sample has too is no fault.
    const [info, other] = plain?.ok ? picturesOf(plain.info) : [];
    const only = plain?.ok && info && !other && { info, picture: shownOf(plain).pictures[0] };
    const finding = only ? audit.add(this.#audited.push(entry) - 1, only) : undefined;
    if (finding?.problem === "duplicate") this.#join(entry, this.#audited[finding.of] as Entry);
    const targets = outcome.marks && targetsOf(outcome.marks);
    if (targets) entry.source.noteShown(entry, [...new Set(targets.map((target) => target.class))]);
    this.#record(entry, measure(gauge, outcome.info, finding?.problem === "flat", targets));
    return shownOf(outcome);
  }

  #join(entry: Entry, seen: Entry): void {
    const equals = this.#equals.get(seen) ?? { first: seen, splits: new Set<string>() };
    for (const split of [seen, entry].map(splitOf)) if (split) equals.splits.add(split);
    if (this.indexOf(entry) < this.indexOf(equals.first)) equals.first = entry;
    this.#equals.set(seen, equals).set(entry, equals);
    this.totals.duplicates++;
  }

  #record(entry: Entry, result: Result): void {
    if (this.results.has(entry) || this.#closing.signal.aborted) return;
    this.results.set(entry, result);
    if (result.ok) this.totals.add(result);
    this.#reportTimer ??= setTimeout(() => this.#report(), reportEveryMs(this.results.size));
  }

  #report(): void {
    this.#reportTimer = undefined;
    this.progress.value = { done: this.results.size, failed: this.results.size - this.totals.loaded };
  }
}
