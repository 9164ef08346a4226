/** A browser worker's view: the port to its parent, and how it starts workers of its own. */

import { host, isRelay, type Relay, spawnWith, UNREADABLE } from "./browser.js";
import type { Port, Spawn, WorkerHost } from "./host.js";

/**
 * In Firefox 153, `new Worker` inside a worker sometimes never returns while a debugger is attached, as it is
 * under WebDriver BiDi. So there the page starts every worker, and they talk over a MessageChannel.
 */
const PAGE_STARTS_WORKERS = navigator.userAgent.includes("Firefox/");

export function connect(): [Port<never, unknown>, WorkerHost] {
  const handlers: ((message: never) => void)[] = [];
  const crashes = new Map<number, (cause: string) => void>();
  const tellPage = (relay: Relay, transfer: Transferable[] = []) => self.postMessage(relay, { transfer });
  let parent: Pick<MessagePort, "postMessage"> = self as unknown as MessagePort;
  let lastId = 0;

  const hear = ({ data }: MessageEvent<unknown>) => {
    if (!isRelay(data)) {
      for (const handler of [...handlers]) handler(data as never);
    } else if (data.relay === "port") {
      parent = data.port;
      data.port.onmessage = hear;
    } else if (data.relay === "crash") {
      crashes.get(data.id)?.(data.cause);
    }
  };
  self.addEventListener("message", hear);

  const throughPage: Spawn = (events) => {
    const id = ++lastId;
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = (event) => events.message(event.data);
    port1.onmessageerror = () => events.crash(UNREADABLE);
    crashes.set(id, events.crash);
    tellPage({ relay: "spawn", id, port: port2 }, [port2]);
    return {
      post: (message, transfer = []) => port1.postMessage(message, transfer),
      keepAlive() {},
      async terminate() {
        port1.onmessage = null;
        port1.close();
        crashes.delete(id);
        tellPage({ relay: "stop", id });
      },
    };
  };

  const port: Port<never, unknown> = {
    post: (message, transfer = []) => parent.postMessage(message, { transfer }),
    listen: (handler) => handlers.push(handler),
  };
  const nested = spawnWith(() => new Worker(self.location.href, { type: "module" }));
  return [port, { ...host, spawn: PAGE_STARTS_WORKERS ? throughPage : nested }];
}
