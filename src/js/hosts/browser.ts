/** Threads and files in a browser, on the page or in a worker. */

import type { Host, Port, Spawn, WorkerHost } from "./host.js";

export const host: Host = {
  // Timers are slowed to one a second in a background tab; messages are not.
  breathe: () =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => {
        port1.close();
        resolve();
      };
      port2.postMessage(null);
    }),
  readFile(path) {
    throw new Error(`a browser cannot open ${path}; pass a File instead`);
  },
};

export function spawnWith(create: () => Worker): Spawn {
  return (events) => {
    const worker = create();
    worker.onmessage = (event) => events.message(event.data);
    worker.onmessageerror = () => events.crash("it sent a message that cannot be read");
    worker.onerror = (event) => {
      // Otherwise the error is raised again in the parent.
      event.preventDefault();
      events.crash(event.message || "its script did not load; set workerUrl if the file was moved");
    };
    return {
      post: (message, transfer = []) => worker.postMessage(message, transfer),
      keepAlive() {},
      async terminate() {
        worker.onmessage = worker.onmessageerror = null;
        worker.onerror = (event) => event.preventDefault();
        worker.terminate();
      },
    };
  };
}

export function workerHost(): WorkerHost {
  return { ...host, spawn: spawnWith(() => new Worker(self.location.href, { type: "module" })) };
}

export function parentPort<In, Out>(): Port<In, Out> {
  return {
    post: (message, transfer = []) => self.postMessage(message, { transfer }),
    listen: (handler) => self.addEventListener("message", (event) => handler(event.data)),
  };
}
