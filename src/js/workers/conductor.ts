/** The worker that runs a loader's streams: it gives each the step that Rust's `Streams` asks for, and times it. */

import type { Bindings, Streams } from "#bindings";
import { died, timedOut } from "../faults.js";
import type { Port, WorkerHost } from "../hosts/host.js";
import type { FromCrew, FromStream, Step, StreamSetup, ToConductor } from "../protocol.js";
import type { Fault, StreamBatch } from "../types.js";
import { after } from "../waiting.js";
import { Staff } from "./staff.js";

export class Conductor {
  readonly #port: Port<ToConductor, FromCrew>;
  readonly #timeoutMs: number;
  readonly #streams: Streams;
  readonly #staff: Staff<FromStream, Step>;
  /** Stops the timer of each worker that is on a step. */
  readonly #stepping = new Map<number, () => void>();
  /** The consumer's question that is not yet answered. */
  #asking: number | undefined;

  constructor(port: Port<ToConductor, FromCrew>, host: WorkerHost, setup: StreamSetup, rust: Bindings) {
    const { source, workers, timeoutMs } = setup;
    this.#port = port;
    this.#timeoutMs = timeoutMs;
    this.#streams = new rust.Streams(setup.settings);
    this.#staff = new Staff(port, host, workers, timeoutMs, {
      start: (worker) => ({ role: "stream", source, info: { worker, workers } }),
      message: (worker, message) => this.#settle(worker, message),
      died: (worker, cause) => this.#lose(worker, died(cause)),
      advance: () => this.#advance(),
    });
    port.listen((message) => {
      if (message.type !== "take") this.#staff.obey(message);
      else {
        this.#answer(undefined);
        this.#asking = message.id;
        if (message.begin) this.#streams.begin();
      }
      this.#staff.advance();
    });
  }

  #advance(): boolean {
    // A lane can fill without a step, from its shuffle buffer or at its end, and taking from it makes room.
    do this.#take();
    while (this.#step());
    return this.#stepping.size > 0;
  }

  #take(): void {
    const taken = this.#asking === undefined ? "wait" : this.#streams.take();
    if (taken === "end") this.#answer(undefined);
    else if (taken !== "wait") this.#answer({ ...JSON.parse(taken[0]), items: taken[1] });
  }

  #answer(answer: StreamBatch<unknown> | undefined): void {
    if (this.#asking !== undefined) this.#port.post({ type: "answer", id: this.#asking, answer });
    this.#asking = undefined;
  }

  /** Gives whether any lane moved. */
  #step(): boolean {
    if (this.#staff.isPaused) return false;
    const due = [...this.#streams.due()].filter((worker) => this.#staff.summon(worker));
    for (const worker of due) {
      const [type, epoch, count] = this.#streams.step(worker) ?? [];
      if (!type) continue;
      const timeOut = () => {
        this.#staff.dismiss(worker);
        this.#lose(worker, timedOut(this.#timeoutMs));
        this.#staff.advance();
      };
      this.#stepping.set(worker, after(this.#timeoutMs, timeOut));
      this.#staff.post(worker, { type, epoch, count } as Step);
    }
    return due.length > 0;
  }

  #lose(worker: number, fault: Fault): void {
    if (this.#stepping.has(worker)) this.#settle(worker, { type: "threw", fault });
  }

  #settle(worker: number, done: FromStream): void {
    this.#stepping.get(worker)?.();
    this.#stepping.delete(worker);
    const value = "fault" in done ? JSON.stringify(done.fault) : "item" in done ? done.item : undefined;
    this.#streams.settle(worker, done.type, value);
  }
}
