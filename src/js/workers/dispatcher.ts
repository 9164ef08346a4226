/**
 * The worker that runs a pool's workers: it has their files read, hands out jobs in the order they came, and
 * times them. What to load is the caller's window's choice, and how much at once that of Rust's `Ledger`.
 */

import type { Bindings, Ledger } from "#bindings";
import { died, timedOut } from "../faults.js";
import type { Port, WorkerHost } from "../hosts/host.js";
import type {
  CollateJob,
  FromCrew,
  FromLoader,
  LoadJob,
  Location,
  PoolSetup,
  Result,
  Task,
  ToDispatcher,
  ToLoader,
} from "../protocol.js";
import { buffersOf, movableIn } from "../tensors.js";
import type { Fault } from "../types.js";
import { after, Line } from "../waiting.js";
import { RUN_MS } from "./images.js";
import { Reader } from "./reader.js";
import { Staff } from "./staff.js";

/** An aborted item may finish within this time, which is cheaper than a new worker. */
const INTERRUPT_MS = 1000;

/** WASM memory never shrinks, so a worker that has grown past this and its share of the budget is replaced. */
const KEPT_MEMORY_BYTES = 256 * 2 ** 20;

/** The most pictures that go to a worker in one message. */
const MAX_RUN = 32;

interface OpenTask extends Omit<Task, "jobs"> {
  id: number;
  results: Result[];
  missing: number;
}

interface Entry {
  task: OpenTask;
  slot: number;
  job: LoadJob | CollateJob;
  /** Its part of the decoding budget. More than the budget makes it run alone. */
  weight: number;
  /** Its part of the budget for what has been read. */
  readBytes: number;
}

interface Run {
  /** They are of one task. */
  entries: [Entry, ...Entry[]];
  worker: number;
  startedAt: number;
  cancelTimer(): void;
}

export class Dispatcher {
  readonly #port: Port<ToDispatcher, FromCrew>;
  readonly #setup: PoolSetup;
  readonly #staff: Staff<FromLoader, ToLoader>;
  readonly #reader: Reader | undefined;
  readonly #ledger: Ledger;
  readonly #share: number;
  /** How many more jobs each worker can take. The shared backend is one worker with many threads. */
  readonly #room: number[];
  readonly #tasks = new Map<number, OpenTask>();
  /** By their claims in the ledger. */
  readonly #runs = new Map<number, Run>();
  readonly #loads = new Line<Entry>();
  /** A consumer is about to want these, and they touch no source: they go first, and during a pause too. */
  readonly #collates = new Line<Entry>();
  /** How many pictures a worker is given at once. As many as lately took `RUN_MS`. */
  #runLength = 1;

  constructor(port: Port<ToDispatcher, FromCrew>, host: WorkerHost, setup: PoolSetup, rust: Bindings) {
    const { source, workers, timeoutMs, pictures } = setup;
    this.#port = port;
    this.#setup = setup;
    this.#room = source.kind === "images" && source.backend === "shared" ? [workers] : Array(workers).fill(1);
    this.#ledger = new rust.Ledger(pictures?.maxDecodingBytes ?? 0);
    this.#share = this.#ledger.share(workers);
    this.#reader = pictures && new Reader(port, rust, pictures.reading, () => this.#staff.advance());
    this.#staff = new Staff(port, host, this.#room.length, timeoutMs, {
      start: (worker) => ({ role: "loader", source, info: { worker, workers } }),
      message: (worker, message) => this.#hear(worker, message),
      died: (worker, cause) => this.#died(worker, cause),
      advance: () => this.#advance(),
    });
    port.listen((message) => {
      this.#obey(message);
      this.#staff.advance();
    });
  }

  #obey(message: ToDispatcher): void {
    if (message.type === "task") this.#open(message.id, message.task);
    else if (message.type === "cancel") this.#cancel(new Set(message.ids), message.interrupt);
    else if (message.type === "read") for (const answer of message.results) this.#reader?.hear(...answer);
    else if (message.type === "hurry") Object.assign(this.#tasks.get(message.id) ?? {}, { complete: true });
    else this.#staff.obey(message);
  }

  #open(id: number, { jobs, ...rest }: Task): void {
    const task: OpenTask = { ...rest, id, results: [], missing: jobs.length };
    this.#tasks.set(id, task);
    if (jobs.length === 0) this.#deliver(task);
    for (const [slot, job] of jobs.entries()) {
      if ("fault" in job) this.#record(task, slot, job);
      else this.#enqueue({ task, slot, job, weight: this.#share, readBytes: 0 });
    }
  }

  #enqueue(entry: Entry): void {
    const { task, slot, job } = entry;
    const location = this.#locationOf(job);
    if (!location || !("url" in location || "caller" in location)) {
      this.#lineOf(entry).push(entry);
      return;
    }
    this.#reader?.add({
      url: "url" in location ? location.url : undefined,
      task: task.id,
      slot,
      done: (result) => {
        if ("fault" in result) this.#record(task, slot, { fault: result.fault });
        else
          this.#loads.push({
            ...entry,
            job: { ...job, input: { bytes: result.bytes } },
            readBytes: result.bytes.length,
          });
      },
    });
  }

  #locationOf(job: Entry["job"]): Location | undefined {
    return this.#setup.pictures && "input" in job ? (job.input as Location) : undefined;
  }

  #lineOf({ job }: Entry): Line<Entry> {
    return "pictures" in job ? this.#collates : this.#loads;
  }

  #cancel(ids: Set<number>, interrupt: boolean): void {
    for (const id of ids) this.#tasks.delete(id);
    this.#reader?.cancel(ids);
    for (const [id, run] of this.#runs) {
      if (!interrupt || !ids.has(run.entries[0].task.id)) continue;
      run.cancelTimer();
      run.cancelTimer = after(Math.min(INTERRUPT_MS, this.#setup.timeoutMs), () => this.#timeOut(id));
    }
  }

  #advance(): boolean {
    const { isPaused } = this.#staff;
    if (this.#drain(this.#collates) && !isPaused) this.#drain(this.#loads);
    const reading = this.#reader?.advance(isPaused, (task) => this.#tasks.has(task));
    return reading || this.#runs.size > 0;
  }

  /** Starts what it can from the front of a line, and gives whether that was all of it. */
  #drain(line: Line<Entry>): boolean {
    for (let entry = line.first; entry; entry = line.first) {
      if (!this.#tasks.has(entry.task.id)) {
        line.shift();
        this.#reader?.release(entry.readBytes);
      } else if (!this.#start(line, entry)) return false;
    }
    return true;
  }

  /** Starts the first of a line, if there is room. */
  #start(line: Line<Entry>, { job, task, weight }: Entry): boolean {
    const worker = this.#room.findIndex((room, worker) => room > 0 && this.#staff.summon(worker));
    const id = worker < 0 ? undefined : this.#ledger.claim(weight);
    if (id === undefined) return false;
    const entries: Run["entries"] = [line.shift() as Entry];
    const joins = (entry: Entry | undefined) => entry?.task === task && this.#mayShare(entry);
    while (entries.length < this.#runLength && joins(entries[0]) && joins(line.first))
      entries.push(line.shift() as Entry);
    const cancelTimer = after(this.#setup.timeoutMs, () => this.#timeOut(id));
    this.#runs.set(id, { entries, worker, startedAt: performance.now(), cancelTimer });
    (this.#room[worker] as number)--;
    const more = entries.slice(1).map(({ job }) => job as LoadJob);
    this.#staff.post(
      worker,
      { ...job, id, output: task.output, complete: task.complete, allowance: weight, more },
      more.length > 0 ? [] : this.#movable(job),
    );
    return true;
  }

  /** Whether it may go to a worker with others: it can be sent again, and runs none of the caller's code. */
  #mayShare({ job, weight }: Entry): boolean {
    const [{ source }, location] = [this.#setup, this.#locationOf(job)];
    const isOurs = source.kind === "images" && source.backend === "isolated" && !source.decoder;
    return isOurs && weight === this.#share && location !== undefined && !("frame" in location);
  }

  #movable(job: Entry["job"]): Transferable[] {
    // Among threads a neighbour's crash brings the job back, so its bytes must stay here too.
    if (this.#room.length < this.#setup.workers) return [];
    if ("pictures" in job) return job.pictures.flatMap(buffersOf);
    const location = this.#locationOf(job);
    return location ? movableIn(location) : [];
  }

  #end(id: number): Entry[] {
    const run = this.#runs.get(id);
    if (!run) return [];
    this.#runs.delete(id);
    this.#ledger.release(id);
    run.cancelTimer();
    (this.#room[run.worker] as number)++;
    return run.entries;
  }

  #hear(worker: number, message: FromLoader): void {
    const { startedAt = 0 } = this.#runs.get(message.id) ?? {};
    const entries = this.#end(message.id);
    const [first] = entries;
    if (!first) return;
    const results = message.type === "done" ? message.results : [];
    const left = entries.splice(Math.max(results.length, 1));
    for (const entry of left.reverse()) this.#retry(entry);
    if (this.#mayShare(first)) {
      const fitting = Math.floor((entries.length * RUN_MS) / (performance.now() - startedAt));
      this.#runLength = Math.max(Math.min(fitting, MAX_RUN), 1);
    }
    if (message.type === "needs") {
      this.#retry({
        ...first,
        job: { ...first.job, input: message.picture },
        weight: message.memoryBytes,
      });
    } else {
      if (message.memoryBytes > Math.max(this.#share, KEPT_MEMORY_BYTES)) this.#staff.dismiss(worker);
      for (const [at, entry] of entries.entries()) this.#settle(entry, results[at] as Result);
    }
  }

  #retry(entry: Entry): void {
    this.#lineOf(entry).unshift(entry);
  }

  /** Ends the jobs of a worker that is gone, and gives them newest first. */
  #lostWith(worker: number): Entry[] {
    const ids = [...this.#runs].filter(([, run]) => run.worker === worker).map(([id]) => id);
    return ids.flatMap((id) => this.#end(id)).reverse();
  }

  #died(worker: number, cause: string): void {
    this.#blame(this.#lostWith(worker), died(cause));
  }

  /** Of several, given newest first, the one to blame shows itself when each runs alone. */
  #blame(lost: Entry[], fault: Fault): void {
    for (const entry of lost) {
      if (lost.length > 1) this.#retry({ ...entry, weight: Number.POSITIVE_INFINITY });
      else this.#settle(entry, { fault });
    }
  }

  #timeOut(id: number): void {
    const { worker } = this.#runs.get(id) as Run;
    const late = this.#end(id).reverse();
    this.#staff.dismiss(worker);
    for (const neighbour of this.#lostWith(worker)) this.#retry(neighbour);
    this.#blame(late, timedOut(this.#setup.timeoutMs));
    this.#staff.advance();
  }

  #settle({ task, slot, readBytes }: Entry, result: Result): void {
    this.#reader?.release(readBytes);
    this.#record(task, slot, result);
  }

  #record(task: OpenTask, slot: number, result: Result): void {
    task.results[slot] = result;
    if (--task.missing === 0 && this.#tasks.has(task.id)) this.#deliver(task);
  }

  #deliver({ id, results }: OpenTask): void {
    this.#tasks.delete(id);
    const moved = (result: Result) =>
      this.#setup.pictures && "item" in result ? buffersOf(result.item as object) : [];
    this.#port.post({ type: "answer", id, answer: results }, results.flatMap(moved));
  }
}
