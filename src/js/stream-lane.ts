/** The caller's end of one stream worker: its queue, its time-out, and its replacement after a failure. */

import type { Spawn, Thread } from "./hosts/host.js";
import type { FromStream, Start, StreamOutput, StreamSetup, ToStream } from "./protocol.js";
import type { Fault } from "./types.js";
import { after, Signal, startTimeoutMs, stop } from "./waiting.js";

export class Lane {
  readonly #spawn: Spawn;
  readonly #setup: StreamSetup;
  readonly #timeoutMs: number;
  readonly #changed = new Signal();
  readonly #answeredPauses = new Set<number>();
  #thread: Thread<Start | ToStream> | undefined;
  #stopped: Promise<void> = Promise.resolve();
  #queue: StreamOutput[] = [];
  #ready = false;
  /** Why the worker is gone. It is reported once the queue is empty. */
  #fault: Fault | undefined;
  /** The consumer's epoch, and the one that the worker is known to have reached. */
  #epoch = 0;
  #workerEpoch = 0;
  #pauses = 0;
  #lastPause = 0;
  #keptAlive = true;
  #closed = false;

  constructor(spawn: Spawn, setup: StreamSetup, timeoutMs: number) {
    this.#spawn = spawn;
    this.#setup = setup;
    this.#timeoutMs = timeoutMs;
  }

  /** Rejects if the stream cannot be built. */
  async start(): Promise<void> {
    this.#fault = undefined;
    this.#ready = false;
    this.#queue = [];
    this.#workerEpoch = this.#epoch;
    const thread = this.#spawn<FromStream, Start | ToStream>({
      message: (message) => this.#hear(message),
      crash: (cause) => this.#hear({ type: "dead", cause }),
    });
    this.#thread = thread;
    thread.keepAlive(this.#keptAlive);
    thread.post({ role: "stream", setup: { ...this.#setup, epoch: this.#epoch } });
    await this.#until(() => this.#ready);
    if (!this.#ready) throw new Error(`a worker could not start: ${this.#failure().message}`);
  }

  #failure(): Fault {
    return this.#fault ?? { stage: "worker", message: "the loader was closed" };
  }

  #hear(message: FromStream): void {
    if (message.type === "ready") this.#ready = true;
    else if (message.type === "paused") this.#answeredPauses.add(message.id);
    else if (message.type === "dead") {
      this.#fail({
        stage: "worker",
        message: this.#ready ? `the worker died: ${message.cause}` : message.cause,
      });
    } else if (message.type !== "heartbeat") {
      this.#workerEpoch = message.epoch + (message.type === "end" ? 1 : 0);
      if (message.epoch >= this.#epoch) this.#queue.push(message);
      else this.#thread?.post({ type: "credit" });
    }
    this.#changed.raise();
  }

  #fail(fault: Fault | undefined): void {
    if (this.#thread) this.#stopped = stop(this.#thread);
    this.#thread = undefined;
    this.#fault = fault;
    this.#changed.raise();
  }

  /** Waits for `done`, or for the worker's end. A worker that stays silent for too long is stopped. */
  async #until(done: () => boolean, evenIfPaused = false): Promise<void> {
    while (this.#thread && !done()) {
      const ms = this.#ready ? this.#timeoutMs : startTimeoutMs(this.#timeoutMs);
      const message = `no item after ${ms} ms; raise timeoutMs if the stream needs longer`;
      const timed = evenIfPaused || this.#pauses === 0;
      const cancel = after(timed ? ms + this.#setup.heartbeatMs : Infinity, () =>
        this.#fail({ stage: "timeout", message }),
      );
      await this.#changed.next();
      cancel();
    }
  }

  /** Drops the epochs before `epoch`, and replaces the worker if it has failed. */
  async enter(epoch: number): Promise<void> {
    this.#epoch = epoch;
    this.#thread?.post({ type: "skip", epoch });
    while (this.#queue[0] && this.#queue[0].epoch < epoch) this.#shift();
    this.#changed.raise();
    // A failure in this epoch is still to be reported. One in an epoch that was left early is not.
    if (this.#thread || (this.#fault && this.#workerEpoch >= epoch)) return;
    while (this.#pauses > 0 && !this.#closed) await this.#changed.next();
    if (!this.#thread && !this.#closed) await this.start();
  }

  #shift(): StreamOutput | undefined {
    const output = this.#queue.shift();
    if (output) this.#thread?.post({ type: "credit" });
    return output;
  }

  async take(epoch: number): Promise<StreamOutput> {
    await this.#until(() => this.#queue.length > 0 || epoch !== this.#epoch);
    if (epoch !== this.#epoch) return { type: "end", epoch, fault: undefined };
    const output = this.#shift();
    if (output) return output;
    const fault = this.#failure();
    this.#fault = undefined;
    return { type: "end", epoch, fault };
  }

  async pause(): Promise<void> {
    const id = ++this.#lastPause;
    this.#pauses++;
    await this.#until(() => this.#ready, true);
    this.#thread?.post({ type: "pause", id });
    await this.#until(() => this.#answeredPauses.delete(id), true);
    await this.#stopped;
  }

  resume(): void {
    this.#pauses--;
    this.#thread?.post({ type: "resume" });
    this.#changed.raise();
  }

  keepAlive(wanted: boolean): void {
    this.#keptAlive = wanted;
    this.#thread?.keepAlive(wanted);
  }

  close(): Promise<void> {
    this.#closed = true;
    this.#queue = [];
    this.#fail(undefined);
    return this.#stopped;
  }
}
