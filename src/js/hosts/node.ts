/** Threads and files in Node. */

import { readFileSync, statSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { describe, faultError } from "../faults.js";
import type { Host, Spawn } from "./host.js";

export const host: Host = {
  breathe: () => setImmediate(),
  readFile(path, checkSize) {
    // Opening a pipe can block for ever, and a thread in a system call cannot be stopped.
    const entry = statSync(path);
    if (!entry.isFile()) {
      throw faultError(
        "read",
        "unsupported",
        entry.isDirectory() ? "this is a folder" : "not a regular file",
      );
    }
    checkSize(entry.size);
    return readFileSync(path);
  },
};

export function spawnFrom(script: URL): Spawn {
  // A worker inherits Node's options, and refuses to load a file under this one.
  const options = process.execArgv.some((option) => option.startsWith("--input-type"))
    ? { execArgv: [] }
    : {};
  return (events) => {
    const worker = new Worker(script, options);
    let alive = true;
    const crash = (cause: string) => {
      if (!alive) return;
      alive = false;
      events.crash(cause);
    };
    worker.on("message", (message) => alive && events.message(message));
    worker.on("messageerror", (error) => crash(describe(error)));
    // An error can overtake the messages that were sent before it. The exit cannot.
    let thrown: string | undefined;
    worker.on("error", (error) => {
      thrown = describe(error);
    });
    worker.on("exit", (code) => crash(thrown ?? `it exited with code ${code}`));
    return {
      post: (message, transfer) => worker.postMessage(message, transfer as ArrayBuffer[]),
      keepAlive(wanted) {
        if (alive) worker[wanted ? "ref" : "unref"]();
      },
      async terminate() {
        alive = false;
        await worker.terminate();
      },
    };
  };
}
