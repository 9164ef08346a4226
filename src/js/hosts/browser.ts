/** Threads and files in a browser, on the page or in a worker. */

import type { Host, Spawn, Thread, ThreadEvents } from "./host.js";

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

/** Messages between a worker and the page about the workers that the page starts on its behalf. */
export type Relay =
  | { relay: "spawn"; id: number; port: MessagePort }
  | { relay: "stop"; id: number }
  | { relay: "crash"; id: number; cause: string }
  | { relay: "port"; port: MessagePort };

export const isRelay = (data: unknown): data is Relay =>
  typeof data === "object" && data !== null && "relay" in data;

export const UNREADABLE = "it sent a message that cannot be read";

function start(create: () => Worker, events: ThreadEvents<never>): Thread<unknown> & { worker: Worker } {
  const worker = create();
  const children = new Map<number, Thread<unknown>>();
  worker.onmessage = ({ data }: MessageEvent<unknown>) => {
    if (!isRelay(data)) return events.message(data as never);
    if (data.relay === "spawn") {
      const { id, port } = data;
      const crash = (cause: string) => worker.postMessage({ relay: "crash", id, cause } satisfies Relay);
      const child = start(create, { message() {}, crash });
      child.worker.postMessage({ relay: "port", port } satisfies Relay, [port]);
      children.set(id, child);
    } else if (data.relay === "stop") {
      children.get(data.id)?.terminate();
      children.delete(data.id);
    }
  };
  worker.onmessageerror = () => events.crash(UNREADABLE);
  worker.onerror = (event) => {
    // Otherwise the error is raised again in the parent.
    event.preventDefault();
    events.crash(event.message || "its script did not load; set workerUrl if the file was moved");
  };
  return {
    worker,
    post: (message, transfer = []) => worker.postMessage(message, transfer),
    keepAlive() {},
    async terminate() {
      worker.onmessage = worker.onmessageerror = null;
      worker.onerror = (event) => event.preventDefault();
      worker.terminate();
      for (const child of children.values()) child.terminate();
    },
  };
}

/** In WebKitGTK 2.50, workers that draw VideoFrames at the same time can get each other's pixels, or black. */
export const mixesFrames = () => /AppleWebKit(?!.*Chrome\/)/.test(navigator.userAgent);

/** A browser starts no worker from another origin's script, such as a CDN's. */
export const isForeign = (script: URL) => /^https?:$/.test(script.protocol) && script.origin !== self.origin;

const importers = new Map<string, string>();

/** On an isolated page WebKit refuses a static import of a CDN's script. Messages must wait for this dynamic one. */
const importing = (href: string) => `const early = [];
const hold = (event) => { event.stopImmediatePropagation(); early.push(event.data); };
addEventListener("message", hold);
import(${JSON.stringify(href)}).then(() => {
  removeEventListener("message", hold);
  for (const data of early) dispatchEvent(new MessageEvent("message", { data }));
}, reportError);`;

/** A script of this origin that imports another's. It is never revoked, since workers start others from it. */
export function importerOf({ href }: URL): string {
  const importer =
    importers.get(href) ?? URL.createObjectURL(new Blob([importing(href)], { type: "text/javascript" }));
  importers.set(href, importer);
  return importer;
}

export const spawnWith =
  (create: () => Worker): Spawn =>
  (events) =>
    start(create, events);
