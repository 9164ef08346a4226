// Gives up on the requests, of any worker, whose server has fallen silent. The package would wait for minutes,
// which suits a training run and not someone who is watching.

export const SILENCE_MS = 20_000;
/** A browser sends a host so many requests at once. The rest wait in its queue, through no fault of theirs. */
const CONNECTIONS = 6;

/** The requests that are under way, oldest first. */
const byHost = new Map<string, Set<Watch>>();

export class Watch {
  readonly #host: string;
  readonly #giveUp: () => void;
  #timer: number | undefined;

  constructor(url: string, giveUp: () => void) {
    this.#host = new URL(url).origin;
    this.#giveUp = giveUp;
    const queue = byHost.get(this.#host) ?? new Set();
    byHost.set(this.#host, queue.add(this));
    if (queue.size <= CONNECTIONS) this.restart();
  }

  /** Its silence counts from now. */
  restart(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#giveUp, SILENCE_MS);
  }

  end(): void {
    clearTimeout(this.#timer);
    const queue = byHost.get(this.#host);
    if (!queue?.delete(this)) return;
    if (!queue.size) byHost.delete(this.#host);
    for (const next of [...queue].slice(0, CONNECTIONS)) if (next.#timer === undefined) next.restart();
  }
}
