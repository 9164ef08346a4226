/** A stand-in for a worker that runs on the calling thread, so that `workers: 0` needs no code of its own. */

import type { Host, Port, Spawn, ThreadEvents, WorkerHost } from "./host.js";

export function spawnLocally(
  host: Host,
  serve: (port: Port<never, unknown>, host: WorkerHost) => void,
): Spawn {
  return <In, Out>(events: ThreadEvents<In>) => {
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
    const later = (deliver: () => void) => {
      sent = Promise.all([sent, host.breathe()]).then(() => {
        if (alive) deliver();
      });
    };
    serve(
      {
        post: (message) => later(() => events.message(message as In)),
        listen: (handler) => handlers.push(handler),
      },
      { ...host, spawn },
    );
    return {
      post: (message: Out) =>
        later(() => {
          for (const handler of [...handlers]) handler(message as never);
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
