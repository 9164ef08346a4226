// Lets a few tasks run at a time. One that is no longer wanted when its turn comes is never started.

export class Gate {
  #free: number;
  readonly #urgent: (() => void)[] = [];
  readonly #later: (() => void)[] = [];

  constructor(width: number) {
    this.#free = width;
  }

  /** What is on the screen is `urgent`, and goes first. It rejects if `unwanted` aborts before the start. */
  async run<T>(task: () => Promise<T>, unwanted: AbortSignal, urgent: boolean): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((enter) => (urgent ? this.#urgent : this.#later).push(enter));
    try {
      unwanted.throwIfAborted();
      return await task();
    } finally {
      const next = this.#urgent.shift() ?? this.#later.shift();
      if (next) next();
      else this.#free++;
    }
  }
}
