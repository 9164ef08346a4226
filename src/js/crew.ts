/** The caller's end of the worker that runs the others: it asks, hears the answers, and owns their lifetime. */

import { closedError } from "./faults.js";
import type { Spawn, Thread } from "./hosts/host.js";
import { KeepAlive, makePause, onDrop } from "./lifetime.js";
import type { FromCrew, Result, Start, Task, ToConductor, ToDispatcher, Wanted } from "./protocol.js";
import type { Attempt } from "./read.js";
import type { Pause, Read, StreamBatch } from "./types.js";
import { after, gathering, startTimeoutMs, stop } from "./waiting.js";

type Message = Start | ToDispatcher | ToConductor;

/** Runs one try of a read. */
type Reader = (read: Read, signal: AbortSignal) => Promise<Attempt>;

interface Waiter<Answer> {
  resolve(answer: Answer): void;
  reject(error: Error): void;
  /** By slot, for the jobs whose bytes only this thread can get. */
  reads?: (Read | undefined)[];
  reading?: Set<AbortController>;
}

const STARTING = 0;

/** What the worker's events reach. It does not refer to its `Crew`, so that a crew can be dropped. */
class Link {
  readonly thread: Thread<Message>;
  readonly waiters = new Map<number, Waiter<never>>();
  readonly #reader: Reader | undefined;
  readonly #answer = gathering<[number, Attempt]>((results) => {
    const moved = results.flatMap(([, result]) => ("bytes" in result ? result.bytes.buffer : []));
    this.thread.post({ type: "read", results }, moved);
  });
  ended: Error | undefined;
  #stopped: Promise<void> | undefined;
  /** Cancels the close that follows a drop of its crew. */
  forget = () => {};

  constructor(spawn: Spawn, reader: Reader | undefined) {
    this.#reader = reader;
    this.thread = spawn<FromCrew, Message>({
      message: (message) => this.#hear(message),
      crash: (cause) => this.end(new Error(`the pool's worker failed: ${cause}`)),
    });
  }

  #hear(message: FromCrew): void {
    if (message.type === "dead") this.end(new Error(message.cause));
    else if (message.type === "read") for (const wanted of message.wanted) this.#read(wanted);
    else if (message.type === "ready") this.remove(STARTING)?.resolve(undefined as never);
    else this.remove(message.id)?.resolve(message.answer as never);
  }

  async #read([read, id, slot]: Wanted): Promise<void> {
    const [waiter, controller] = [this.waiters.get(id), new AbortController()];
    const source = waiter?.reads?.[slot];
    if (!source || !this.#reader) return;
    waiter.reading = (waiter.reading ?? new Set()).add(controller);
    const result = await this.#reader(source, controller.signal);
    waiter.reading.delete(controller);
    if (!controller.signal.aborted) this.#answer([read, result]);
  }

  remove(id: number): Waiter<never> | undefined {
    const waiter = this.waiters.get(id);
    this.waiters.delete(id);
    for (const controller of waiter?.reading ?? []) controller.abort();
    return waiter;
  }

  close(): Promise<void> {
    return this.end(closedError());
  }

  end(reason: Error): Promise<void> {
    this.ended ??= reason;
    // An error's stack refers to its callers, so from here the crew and all that it serves would never be dropped.
    this.forget();
    this.#stopped ??= stop(this.thread);
    for (const id of this.waiters.keys()) this.remove(id)?.reject(this.ended);
    return this.#stopped;
  }
}

export class Crew {
  readonly #link: Link;
  readonly #keepAlive: KeepAlive;
  #lastId = STARTING;

  private constructor(link: Link) {
    this.#link = link;
    this.#keepAlive = new KeepAlive((wanted) => link.thread.keepAlive(wanted));
    link.forget = onDrop(this, link.close.bind(link));
  }

  static async start(
    spawn: Spawn,
    start: Start & { setup: { timeoutMs: number } },
    reader?: Reader,
  ): Promise<Crew> {
    const link = new Link(spawn, reader);
    const crew = new Crew(link);
    // Later than the worker's own deadline, whose message says more.
    const cancel = after(2 * startTimeoutMs(start.setup.timeoutMs), () =>
      link.end(new Error("the pool's worker did not answer")),
    );
    try {
      await crew.#ask(STARTING, start);
      return crew;
    } catch (error) {
      await crew.close();
      throw error;
    } finally {
      cancel();
    }
  }

  #ask<Answer>(id: number, message: Message): Promise<Answer> {
    this.check();
    this.#link.thread.post(message);
    return this.#hold(new Promise((resolve, reject) => this.#link.waiters.set(id, { resolve, reject })));
  }

  get isOpen(): boolean {
    return !this.#link.ended;
  }

  /** Throws if the workers are closed or dead. */
  check(): void {
    if (this.#link.ended) throw this.#link.ended;
  }

  /** Keeps a Node process alive while the caller waits. Prefetch alone does not. */
  #hold<T>(wait: Promise<T>): Promise<T> {
    return this.#keepAlive.during(wait);
  }

  /** The same for an event of this thread. It rejects if the workers end first. */
  async watch(event: Promise<void>): Promise<void> {
    const id = ++this.#lastId;
    const ended = new Promise<void>((resolve, reject) => this.#link.waiters.set(id, { resolve, reject }));
    await this.#hold(Promise.race([event, ended])).finally(() => this.#link.remove(id));
  }

  /** Sends a pool a task, and gives its id. The waiter hears of its results, or of the pool's end. */
  run(task: Task, transfer: Transferable[], waiter: Waiter<Result[]>): number {
    const id = ++this.#lastId;
    this.#link.waiters.set(id, waiter);
    this.#tell({ type: "task", id, task }, transfer);
    return id;
  }

  hurry(id: number): void {
    this.#tell({ type: "hurry", id });
  }

  /** Drops tasks. With `interrupt`, a worker that stays busy with one of them is replaced. */
  cancel(ids: number[], interrupt: boolean): void {
    const open = ids.filter((id) => this.#link.remove(id));
    if (open.length > 0) this.#tell({ type: "cancel", ids: open, interrupt });
  }

  /** A stream loader's next batch, or nothing at the epoch's end. */
  take(begin: boolean): Promise<StreamBatch<unknown> | undefined> {
    const id = ++this.#lastId;
    return this.#ask(id, { type: "take", id, begin });
  }

  async pause(): Promise<Pause> {
    const id = ++this.#lastId;
    await this.#ask(id, { type: "pause", id });
    return makePause(() => this.#tell({ type: "resume" }));
  }

  #tell(message: Message, transfer: Transferable[] = []): void {
    if (this.isOpen) this.#link.thread.post(message, transfer);
  }

  close(): Promise<void> {
    return this.#link.close();
  }
}
