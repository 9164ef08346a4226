/** The workers that a dispatcher or a conductor runs: it starts and replaces them, and answers pauses. */

import type { Port, Thread, WorkerHost } from "../hosts/host.js";
import type { FromCrew, Pausing, Start, Started } from "../protocol.js";
import { after, startTimeoutMs, stop } from "../waiting.js";

export interface Duties<In> {
  /** A new worker's first message. */
  start(worker: number): Start;
  message(worker: number, message: In): void;
  /** The worker is gone, and whatever it was doing. */
  died(worker: number, cause: string): void;
  /** Starts what the last event has made possible. Gives whether anything is under way. */
  advance(): boolean;
}

interface Member<Out> {
  thread: Thread<Start | Out>;
  ready: boolean;
  cancelTimer(): void;
}

export class Staff<In extends { type: string }, Out> {
  readonly #port: Port<unknown, FromCrew>;
  readonly #host: WorkerHost;
  readonly #timeoutMs: number;
  readonly #duties: Duties<In>;
  readonly #members: (Member<Out> | undefined)[];
  #state: "starting" | "open" | "dead" = "starting";
  #stopping = 0;
  #pauses = 0;
  #unansweredPauses: number[] = [];

  constructor(
    port: Port<unknown, FromCrew>,
    host: WorkerHost,
    size: number,
    timeoutMs: number,
    duties: Duties<In>,
  ) {
    this.#port = port;
    this.#host = host;
    this.#timeoutMs = timeoutMs;
    this.#duties = duties;
    this.#members = Array.from({ length: size }, (_, worker) => this.#hire(worker));
  }

  get isPaused(): boolean {
    return this.#pauses > 0;
  }

  obey(message: Pausing): void {
    this.#pauses += message.type === "pause" ? 1 : -1;
    if (message.type === "pause") this.#unansweredPauses.push(message.id);
  }

  /** Call it after every event. */
  advance(): void {
    if (this.#state !== "open") return;
    const busy = this.#duties.advance();
    if (busy || this.#stopping > 0 || this.#isStarting) return;
    for (const id of this.#unansweredPauses.splice(0)) this.#port.post({ type: "answer", id });
  }

  get #isStarting(): boolean {
    return this.#members.some((member) => member && !member.ready);
  }

  /**
   * Whether this worker can take work. A lost one is replaced only when it is asked for, so that a source which
   * dies while idle is not started over and over.
   */
  summon(worker: number): boolean {
    this.#members[worker] ??= this.#hire(worker);
    return this.#members[worker].ready;
  }

  post(worker: number, message: Out, transfer?: Transferable[]): void {
    this.#members[worker]?.thread.post(message, transfer);
  }

  dismiss(worker: number): void {
    const member = this.#members[worker];
    if (!member) return;
    this.#members[worker] = undefined;
    member.cancelTimer();
    this.#stopping++;
    stop(member.thread).then(() => {
      this.#stopping--;
      this.advance();
    });
  }

  #hire(worker: number): Member<Out> {
    const thread = this.#host.spawn<Started | In, Start | Out>({
      message: (message) => this.#hear(worker, message),
      crash: (cause) => this.#hear(worker, { type: "dead", cause }),
    });
    thread.post(this.#duties.start(worker));
    const cancelTimer = after(startTimeoutMs(this.#timeoutMs), () =>
      this.#die("a worker took too long to start"),
    );
    return { thread, ready: false, cancelTimer };
  }

  #hear(worker: number, message: Started | In): void {
    const member = this.#members[worker];
    if (!member) return;
    if (message.type === "ready") {
      member.ready = true;
      member.cancelTimer();
    } else if (!("cause" in message)) this.#duties.message(worker, message as In);
    else if (!member.ready) this.#die(`a worker could not start: ${message.cause}`);
    else {
      this.dismiss(worker);
      this.#duties.died(worker, message.cause);
    }
    if (this.#state === "starting" && !this.#isStarting) {
      this.#state = "open";
      this.#port.post({ type: "ready" });
    }
    this.advance();
  }

  #die(cause: string): void {
    this.#state = "dead";
    for (const worker of this.#members.keys()) this.dismiss(worker);
    this.#port.post({ type: "dead", cause });
  }
}
