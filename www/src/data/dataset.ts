// The page's end of a dataset's worker. A call gives up on a server that has fallen silent.

import type { Calls, Message, Request } from "./dataset.worker.ts";

const SILENCE_MS = 20_000;

type Arguments<Name extends keyof Calls> =
  Parameters<Calls[Name]> extends [unknown, ...infer Rest] ? Rest : never;

interface Listener {
  fetched(url: string, bytes: number): void;
  noted(notes: readonly string[]): void;
}

export class DatasetWorker {
  /** Whether it has asked any server for anything. */
  hasFetched = false;
  readonly #worker = new Worker(new URL("./dataset.worker.ts", import.meta.url), { type: "module" });
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  #lastId = 0;
  #fetchedBytes = 0;
  #ended: Error | undefined;

  constructor(listener: Listener) {
    this.#worker.onerror = () => this.close(new Error("the page could not start a worker. Reload it"));
    this.#worker.onmessage = ({ data: message }: MessageEvent<Message>) => {
      if ("notes" in message) return listener.noted(message.notes);
      if ("fetched" in message) {
        listener.fetched(message.fetched.url, message.fetched.bytes);
        this.hasFetched = true;
        this.#fetchedBytes += message.fetched.bytes;
        return;
      }
      const waiting = this.#waiting.get(message.id);
      if (message.error === undefined) waiting?.resolve(message.value);
      else waiting?.reject(new Error(message.error));
    };
  }

  async call<Name extends keyof Calls>(name: Name, ...args: Arguments<Name>) {
    if (this.#ended) throw this.#ended;
    const [id, answer] = [++this.#lastId, Promise.withResolvers<unknown>()];
    let heard = this.#fetchedBytes;
    const watch = setInterval(() => {
      if (this.hasFetched && heard === this.#fetchedBytes) {
        this.#post({ abort: id });
        answer.reject(new Error(`the server sent nothing for ${SILENCE_MS / 1000} seconds. Try again`));
      }
      heard = this.#fetchedBytes;
    }, SILENCE_MS);
    this.#waiting.set(id, answer);
    try {
      this.#post({ id, name, args });
      return (await answer.promise) as Awaited<ReturnType<Calls[Name]>>;
    } finally {
      clearInterval(watch);
      this.#waiting.delete(id);
    }
  }

  #post(request: Request): void {
    this.#worker.postMessage(request);
  }

  close(why = new Error("the dataset was closed")): void {
    this.#ended = why;
    this.#worker.terminate();
    for (const { reject } of this.#waiting.values()) reject(why);
  }
}
