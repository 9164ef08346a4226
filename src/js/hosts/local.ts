/** A stand-in for a worker that runs on the calling thread, so that `workers: 0` needs no code of its own. */

import type { Host, Port, Spawn, WorkerHost } from "./host.js";

export function spawnLocally(
  host: Host,
  serve: (port: Port<never, unknown>, host: WorkerHost) => void,
): Spawn {
  return (events) => {
    let alive = true;
    const children = new Set<{ terminate(): Promise<void> }>();
    const handlers: ((message: never) => void)[] = [];
    const spawn: Spawn = (childEvents) => {
      const child = spawnLocally(host, serve)(childEvents);
      children.add(child);
      return child;
    };
    // Each message waits a turn of the event loop, so that timers and painting run between items.
    let sent = Promise.resolve();
    const later =
      (deliver: (copy: never) => void) =>
      (message: unknown, transfer: Transferable[] = []) => {
        // As between threads, so that a source may use its buffers again.
        const copy = structuredClone(message, { transfer });
        sent = Promise.all([sent, host.breathe()]).then(() => {
          if (alive) deliver(copy as never);
        });
      };
    serve(
      {
        post: later(events.message),
        listen: (handler) => handlers.push(handler),
      },
      { ...host, spawn },
    );
    return {
      post: later((message) => {
        for (const handler of [...handlers]) handler(message);
      }),
      keepAlive() {},
      async terminate() {
        alive = false;
        handlers.length = 0;
        await Promise.all([...children].map((child) => child.terminate()));
      },
    };
  };
}
