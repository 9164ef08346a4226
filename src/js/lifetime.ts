/** How long workers live: `using`, garbage collection, and the exit of a Node process. */

import type { Pause } from "./types.js";

// Where the host has no `using` yet, compilers look for these registered symbols instead.
export const dispose: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for("Symbol.dispose");
export const asyncDispose: typeof Symbol.asyncDispose =
  Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose");

const dropped = new FinalizationRegistry<() => unknown>((action) => action());

/** Runs `action`, which must not refer to `owner`, some time after nothing else does. It gives a way to cancel that. */
export function onDrop(owner: object, action: () => unknown): () => void {
  dropped.register(owner, action, action);
  return dropped.unregister.bind(dropped, action);
}

export function makePause(release: () => void): Pause {
  let held = true;
  const resume = () => {
    if (held) release();
    held = false;
  };
  return { resume, [dispose]: resume } as unknown as Pause;
}

/** Counts the callers who wait. With none, the workers do not keep a Node process from exiting. */
export class KeepAlive {
  readonly #set: (wanted: boolean) => void;
  #waits = 0;

  constructor(set: (wanted: boolean) => void) {
    this.#set = set;
  }

  async during<T>(wait: Promise<T>): Promise<T> {
    if (this.#waits++ === 0) this.#set(true);
    try {
      return await wait;
    } finally {
      if (--this.#waits === 0) this.#set(false);
    }
  }
}
