// The page's end of a worker that reads a dataset or a model. Closing it stops all of its requests.

import type { Calls, Message, Request } from "./reader.worker.ts";
import type { News } from "./requests.ts";
import { Watch } from "./stalls.ts";

interface Listener {
  fetched?(url: string, bytes: number): void;
  open?(path: string): Promise<File>;
  noted?(notes: readonly string[]): void;
}

export class Reader {
  /** Whether it has asked any server for anything. */
  hasFetched = false;
  readonly #worker = new Worker(new URL("./reader.worker.ts", import.meta.url), { type: "module" });
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  readonly #watches = new Map<number, Watch>();
  #lastId = 0;
  #ended: Error | undefined;

  constructor(listener: Listener = {}) {
    this.#worker.onerror = () => this.close(new Error("the page could not start a worker. Reload it"));
    this.#worker.onmessage = ({ data: message }: MessageEvent<Message>) => {
      if ("notes" in message) return listener.noted?.(message.notes);
      if ("open" in message) {
        const opening = listener.open?.(message.open).catch((error: Error) => error);
        return void opening?.then((file) => this.#post({ opened: message.open, file }));
      }
      if ("request" in message) {
        if (message.url) listener.fetched?.(message.url, message.bytes ?? 0);
        return this.#follow(message);
      }
      const [waiting, { problem }] = [this.#waiting.get(message.id), message];
      this.#waiting.delete(message.id);
      if (problem) waiting?.reject(Object.assign(new Error(), problem));
      else waiting?.resolve(message.value);
    };
  }

  #follow({ request, url, bytes }: News): void {
    this.hasFetched = true;
    if (bytes !== undefined) this.#watches.get(request)?.restart();
    else if (url) this.#watches.set(request, new Watch(url, () => this.#post({ giveUp: request })));
    else {
      this.#watches.get(request)?.end();
      this.#watches.delete(request);
    }
  }

  async call<Name extends keyof Calls>(name: Name, ...args: Parameters<Calls[Name]>) {
    if (this.#ended) throw this.#ended;
    const [id, answer] = [++this.#lastId, Promise.withResolvers<unknown>()];
    this.#waiting.set(id, answer);
    this.#post({ id, name, args });
    return (await answer.promise) as Awaited<ReturnType<Calls[Name]>>;
  }

  #post(request: Request): void {
    this.#worker.postMessage(request);
  }

  close(why = new Error("it was closed")): void {
    this.#ended = why;
    this.#worker.onmessage = null;
    this.#worker.terminate();
    for (const watch of this.#watches.values()) watch.end();
    for (const { reject } of this.#waiting.values()) reject(why);
  }
}
