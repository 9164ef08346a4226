/** The caller's end of a pool: it sends tasks to the dispatcher, and owns the workers' lifetime. */

import { closedError, describe } from "./faults.js";
import type { Spawn, Thread } from "./hosts/host.js";
import { KeepAlive, makePause, onDrop } from "./lifetime.js";
import type { FromDispatcher, PoolSetup, Start, Task, TaskResult, ToDispatcher } from "./protocol.js";
import type { Pause } from "./types.js";
import { after, startTimeoutMs, stop } from "./waiting.js";

interface Waiter {
  resolve(result: TaskResult): void;
  reject(error: Error): void;
}

const STARTING = 0;

/** What the dispatcher's events reach. It does not refer to its `Crew`, so that a crew can be dropped. */
class Link {
  readonly thread: Thread<Start | ToDispatcher>;
  readonly waiters = new Map<number, Waiter>();
  ended: Error | undefined;
  #stopped: Promise<void> | undefined;

  constructor(spawn: Spawn) {
    this.thread = spawn<FromDispatcher, Start | ToDispatcher>({
      message: (message) => this.#hear(message),
      crash: (cause) => this.end(new Error(`the pool's worker failed: ${cause}`)),
    });
  }

  #hear(message: FromDispatcher): void {
    if (message.type === "dead") {
      this.end(new Error(message.cause));
      return;
    }
    const id = message.type === "ready" ? STARTING : message.id;
    const waiter = this.waiters.get(id);
    this.waiters.delete(id);
    waiter?.resolve(message.type === "done" ? message : { results: [], tensors: {} });
  }

  close(): Promise<void> {
    return this.end(closedError());
  }

  end(reason: Error): Promise<void> {
    this.ended ??= reason;
    this.#stopped ??= stop(this.thread);
    for (const waiter of this.waiters.values()) waiter.reject(this.ended);
    this.waiters.clear();
    return this.#stopped;
  }
}

/** A key that cannot cross threads costs that item alone. */
function withoutUncloneable(task: Task): Task {
  const jobs = task.jobs.map((job) => {
    try {
      structuredClone(job);
      return job;
    } catch (error) {
      return {
        fault: { stage: "read", message: `the key cannot be sent to a worker: ${describe(error)}` },
      } as const;
    }
  });
  return { ...task, jobs };
}

export class Crew {
  readonly #link: Link;
  readonly #keepAlive: KeepAlive;
  #lastId = STARTING;

  private constructor(link: Link) {
    this.#link = link;
    this.#keepAlive = new KeepAlive((wanted) => link.thread.keepAlive(wanted));
    onDrop(this, link.close.bind(link));
  }

  static async start(spawn: Spawn, setup: PoolSetup): Promise<Crew> {
    const link = new Link(spawn);
    const crew = new Crew(link);
    // Later than the dispatcher's own deadline, whose message says more.
    const cancel = after(2 * startTimeoutMs(setup.timeoutMs), () =>
      link.end(new Error("the pool's worker did not answer")),
    );
    try {
      await crew.#ask(STARTING, { role: "dispatcher", setup });
      return crew;
    } catch (error) {
      await crew.close();
      throw error;
    } finally {
      cancel();
    }
  }

  #ask(id: number, message: Start | ToDispatcher): Promise<unknown> {
    this.check();
    this.#link.thread.post(message);
    return this.hold(new Promise((resolve, reject) => this.#link.waiters.set(id, { resolve, reject })));
  }

  /** Throws if the pool is closed or dead. */
  check(): void {
    if (this.#link.ended) throw this.#link.ended;
  }

  /** Keeps a Node process alive while the caller waits. Prefetch alone does not. */
  hold<T>(wait: Promise<T>): Promise<T> {
    return this.#keepAlive.during(wait);
  }

  /** Makes an id for `send`. The waiter hears of the task's result, or of the pool's end. */
  expect(waiter: Waiter): number {
    this.check();
    this.#link.waiters.set(++this.#lastId, waiter);
    return this.#lastId;
  }

  send(task: Task, transfer: ArrayBuffer[]): void {
    if (!this.#link.waiters.has(task.id)) return;
    try {
      this.#link.thread.post({ type: "task", task }, transfer);
    } catch {
      this.#link.thread.post({ type: "task", task: withoutUncloneable(task) }, transfer);
    }
  }

  /** Drops tasks. With `interrupt`, a worker that stays busy with one of them is replaced. */
  cancel(ids: number[], interrupt: boolean): void {
    const open = ids.filter((id) => this.#link.waiters.delete(id));
    if (open.length > 0) this.#link.thread.post({ type: "cancel", ids: open, interrupt });
  }

  async pause(): Promise<Pause> {
    const id = ++this.#lastId;
    await this.#ask(id, { type: "pause", id });
    return makePause(() => this.#link.ended ?? this.#link.thread.post({ type: "resume" }));
  }

  close(): Promise<void> {
    return this.#link.close();
  }
}
