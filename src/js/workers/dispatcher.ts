/**
 * The worker that runs a pool's workers: it hands out jobs in the order they came, times them, keeps them
 * within the decoding budget, and replaces a worker that fails. What to load is the caller's `Window`'s choice.
 */

import { describe } from "../faults.js";
import type { Port, Thread, WorkerHost } from "../hosts/host.js";
import type {
  FromDispatcher,
  FromLoader,
  Job,
  Location,
  PoolSetup,
  Result,
  Start,
  Task,
  ToDispatcher,
  ToLoader,
} from "../protocol.js";
import { buffersOf, stack } from "../tensors.js";
import type { Patches, Tensors } from "../types.js";
import { after, startTimeoutMs, stop } from "../waiting.js";

/** An aborted item may finish within this time, which is cheaper than a new worker. */
const INTERRUPT_MS = 1000;

/** WASM memory never shrinks, so a worker that has grown past this and its share of the budget is replaced. */
const KEPT_MEMORY_BYTES = 256 * 2 ** 20;

interface OpenTask extends Omit<Task, "jobs"> {
  results: Result[];
  missing: number;
}

interface Entry {
  task: OpenTask;
  slot: number;
  job: Job;
  /** Its part of the decoding budget. More than the budget makes it run alone. */
  weight: number;
  behind?: Entry | undefined;
}

interface Run {
  entry: Entry;
  member: Member;
  cancelTimer(): void;
}

interface Member {
  thread: Thread<Start | ToLoader>;
  ready: boolean;
  running: number;
  cancelTimer(): void;
}

export class Dispatcher {
  readonly #port: Port<ToDispatcher, FromDispatcher>;
  readonly #host: WorkerHost;
  readonly #setup: PoolSetup;
  /** Jobs that one member runs at a time. The shared backend is one member with many threads. */
  readonly #slots: number;
  readonly #budget: number;
  readonly #share: number;
  readonly #members: (Member | undefined)[];
  readonly #tasks = new Map<number, OpenTask>();
  readonly #runs = new Map<number, Run>();
  #first: Entry | undefined;
  #last: Entry | undefined;
  #nextRun = 0;
  #state: "starting" | "open" | "dead" = "starting";
  #pauses = 0;
  #unansweredPauses: number[] = [];
  #stopping = 0;

  constructor(port: Port<ToDispatcher, FromDispatcher>, host: WorkerHost, setup: PoolSetup) {
    const { source, workers } = setup;
    this.#port = port;
    this.#host = host;
    this.#setup = setup;
    this.#slots = source.kind === "images" && source.backend === "shared" ? workers : 1;
    this.#budget = source.kind === "images" ? source.maxDecodingBytes : Number.MAX_SAFE_INTEGER;
    this.#share = Math.floor(this.#budget / workers);
    this.#members = Array.from({ length: workers / this.#slots });
    port.listen((message) => {
      this.#obey(message);
      this.#advance();
    });
    this.#hire();
  }

  #obey(message: ToDispatcher): void {
    switch (message.type) {
      case "task":
        this.#open(message.task);
        break;
      case "cancel":
        for (const id of message.ids) this.#tasks.delete(id);
        if (message.interrupt) this.#interrupt(new Set(message.ids));
        break;
      case "pause":
        this.#pauses++;
        this.#unansweredPauses.push(message.id);
        break;
      case "resume":
        this.#pauses--;
    }
  }

  #open({ jobs, ...rest }: Task): void {
    const task: OpenTask = { ...rest, results: [], missing: jobs.length };
    this.#tasks.set(task.id, task);
    if (jobs.length === 0) this.#deliver(task);
    for (const [slot, job] of jobs.entries()) {
      if ("fault" in job) {
        this.#record(task, slot, job);
        continue;
      }
      const entry = { task, slot, job, weight: this.#share };
      if (this.#first && this.#last) this.#last.behind = entry;
      else this.#first = entry;
      this.#last = entry;
    }
  }

  #retry(entry: Entry): void {
    entry.behind = this.#first;
    if (!this.#first) this.#last = entry;
    this.#first = entry;
  }

  #interrupt(ids: Set<number>): void {
    for (const [id, run] of this.#runs) {
      if (!ids.has(run.entry.task.id)) continue;
      run.cancelTimer();
      run.cancelTimer = after(Math.min(INTERRUPT_MS, this.#setup.timeoutMs), () => this.#timeOut(id));
    }
  }

  /** Does whatever the last event has made possible. */
  #advance(): void {
    if (this.#state === "dead") return;
    while (this.#first && this.#pauses === 0) {
      const entry = this.#first;
      if (this.#tasks.has(entry.task.id)) {
        // Only when there is work, so that a source which dies while idle is not started over and over.
        this.#hire();
        const member = this.#members.find((member) => member?.ready && member.running < this.#slots);
        if (!member || !this.#fits(entry)) break;
        this.#start(entry, member);
      }
      this.#first = entry.behind;
      entry.behind = undefined;
    }
    if (!this.#first) this.#last = undefined;
    if (this.#runs.size === 0 && this.#stopping === 0 && this.#members.every((m) => m?.ready ?? true)) {
      for (const id of this.#unansweredPauses.splice(0)) this.#port.post({ type: "paused", id });
    }
  }

  #fits(entry: Entry): boolean {
    let held = entry.weight;
    for (const run of this.#runs.values()) held += run.entry.weight;
    return this.#runs.size === 0 || held <= this.#budget;
  }

  #start(entry: Entry, member: Member): void {
    const id = this.#nextRun++;
    const cancelTimer = after(this.#setup.timeoutMs, () => this.#timeOut(id));
    this.#runs.set(id, { entry, member, cancelTimer });
    member.running++;
    // With several slots a neighbour's crash brings the job back, so its bytes must stay here too.
    const location =
      this.#setup.source.kind === "images" && this.#slots === 1 && (entry.job.input as Location);
    const transfer = location && "bytes" in location ? [location.bytes.buffer as ArrayBuffer] : [];
    member.thread.post({ ...entry.job, id, output: entry.task.output, allowance: entry.weight }, transfer);
  }

  #end(id: number): Run | undefined {
    const run = this.#runs.get(id);
    if (!run) return undefined;
    this.#runs.delete(id);
    run.cancelTimer();
    run.member.running--;
    return run;
  }

  #hire(): void {
    const { source, workers, timeoutMs } = this.#setup;
    this.#members.forEach((present, worker) => {
      if (present) return;
      const member: Member = {
        thread: this.#host.spawn<FromLoader, Start | ToLoader>({
          message: (message) => this.#hear(member, message),
          crash: (cause) => this.#hear(member, { type: "dead", cause }),
        }),
        ready: false,
        running: 0,
        cancelTimer: after(startTimeoutMs(timeoutMs), () => this.#die("a worker took too long to start")),
      };
      this.#members[worker] = member;
      member.thread.post({ role: "loader", source, info: { worker, workers } });
    });
  }

  #hear(member: Member, message: FromLoader): void {
    if (message.type === "ready") {
      member.ready = true;
      member.cancelTimer();
      if (this.#state === "starting" && this.#members.every((member) => member?.ready ?? true)) {
        this.#state = "open";
        this.#port.post({ type: "ready" });
      }
    } else if (message.type === "dead") {
      if (member.ready) this.#crashed(member, message.cause);
      else this.#die(`a worker could not start: ${message.cause}`);
    } else {
      const entry = this.#end(message.id)?.entry;
      if (!entry) return;
      if (message.type === "needs") {
        const job = { input: { bytes: message.bytes }, draw: entry.job.draw };
        this.#retry({ ...entry, job, weight: message.memoryBytes });
      } else {
        if (message.memoryBytes > Math.max(this.#share, KEPT_MEMORY_BYTES)) this.#dismiss(member);
        this.#record(entry.task, entry.slot, message.result);
      }
    }
    this.#advance();
  }

  /** Stops a member, and gives back the jobs that it was running, newest first. */
  #dismiss(member: Member): Entry[] {
    this.#members[this.#members.indexOf(member)] = undefined;
    member.cancelTimer();
    this.#stopping++;
    stop(member.thread).then(() => {
      this.#stopping--;
      this.#advance();
    });
    const ids = [...this.#runs].filter(([, run]) => run.member === member).map(([id]) => id);
    return ids.reverse().flatMap((id) => this.#end(id)?.entry ?? []);
  }

  #crashed(member: Member, cause: string): void {
    const lost = this.#dismiss(member);
    for (const entry of lost) {
      // Of several, the one to blame shows itself when each runs alone.
      if (lost.length > 1) this.#retry({ ...entry, weight: Number.POSITIVE_INFINITY });
      else
        this.#record(entry.task, entry.slot, {
          fault: { stage: "worker", message: `the worker died: ${cause}` },
        });
    }
  }

  #timeOut(id: number): void {
    const run = this.#end(id);
    if (!run) return;
    for (const entry of this.#dismiss(run.member)) this.#retry(entry);
    const message = `not done after ${this.#setup.timeoutMs} ms; raise timeoutMs if it needs longer`;
    this.#record(run.entry.task, run.entry.slot, { fault: { stage: "timeout", message } });
    this.#advance();
  }

  #record(task: OpenTask, slot: number, result: Result): void {
    task.results[slot] = result;
    if (--task.missing === 0 && this.#tasks.has(task.id)) this.#deliver(task);
  }

  async #deliver({ id, results, stacking }: OpenTask): Promise<void> {
    this.#tasks.delete(id);
    const images = this.#setup.source.kind === "images";
    const items = images
      ? results.flatMap((result) => ("item" in result ? (result.item as Patches) : []))
      : [];
    try {
      let tensors: Tensors = {};
      if (stacking) {
        // Let the worker that has just finished get its next job first.
        await Promise.resolve();
        tensors = await stack(items, stacking, this.#host);
        for (const item of items) item.tensors = {};
      }
      this.#port.post({ type: "done", id, results, tensors }, [{ tensors }, ...items].flatMap(buffersOf));
    } catch (error) {
      const fault = {
        stage: "limits",
        message: `the batch cannot be put together: ${describe(error)}`,
      } as const;
      const failed = results.map((result) => ("item" in result ? { fault } : result));
      this.#port.post({ type: "done", id, results: failed, tensors: {} });
    }
  }

  #die(cause: string): void {
    this.#state = "dead";
    for (const member of this.#members) if (member) this.#dismiss(member);
    this.#port.post({ type: "dead", cause });
  }
}
