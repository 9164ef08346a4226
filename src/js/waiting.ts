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

/** Calls `action` after `ms`, unless the function that it returns is called first. */
export function after(ms: number, action: () => void): () => void {
  // setTimeout takes a longer delay (25 days) as none at all.
  if (ms >= 2 ** 31) return () => {};
  const timer = setTimeout(action, ms);
  return () => clearTimeout(timer);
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
