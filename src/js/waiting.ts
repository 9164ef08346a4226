/** Small tools for waiting on events. */

/** Wakes those who wait for something to change. */
export class Signal {
  #waiters: (() => void)[] = [];

  next(): Promise<void> {
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  raise(): void {
    for (const wake of this.#waiters.splice(0)) wake();
  }
}

/**
 * Calls `action` after `ms`, unless the function that it returns is called first. A timer in the background does
 * not keep a Node process from exiting.
 */
export function after(ms: number, action: () => void, where?: "in the background"): () => void {
  // setTimeout takes a longer delay (25 days) as none at all.
  if (ms >= 2 ** 31) return () => {};
  const timer = setTimeout(action, ms);
  if (where) timer.unref?.();
  return () => clearTimeout(timer);
}

/** Ends early if `signal` aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      cancel();
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const cancel = after(ms, wake);
    signal?.addEventListener("abort", wake);
    if (signal?.aborted) wake();
  });
}

/** Gives `send` all the values that come together, at once. */
export function gathering<T>(send: (values: T[]) => void): (value: T) => void {
  const values: T[] = [];
  return (value) => {
    if (values.push(value) === 1) queueMicrotask(() => send(values.splice(0)));
  };
}

/** A first-in, first-out list. An array's `shift` takes time in proportion to a long one's length. */
export class Line<T> {
  #front: T[] = [];
  #back: T[] = [];

  get first(): T | undefined {
    if (this.#front.length === 0) [this.#front, this.#back] = [this.#back.reverse(), []];
    return this.#front.at(-1);
  }

  shift(): T | undefined {
    return this.first === undefined ? undefined : this.#front.pop();
  }

  push(value: T): void {
    this.#back.push(value);
  }

  unshift(value: T): void {
    this.#front.push(value);
  }
}

/** A worker that is stuck in a system call cannot be stopped, and must not hold up the rest. */
export function stop(thread: { terminate(): Promise<void> }): Promise<void> {
  return new Promise((resolve) => {
    const cancel = after(5000, resolve);
    thread.terminate().finally(() => {
      cancel();
      resolve();
    });
  });
}

/** Starting imports code, and may take longer than a short time-out for items allows. */
export function startTimeoutMs(timeoutMs: number): number {
  return Math.max(timeoutMs, 60_000);
}
