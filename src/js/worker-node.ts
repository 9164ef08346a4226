/** The script of every worker in Node. */

import { parentPort } from "node:worker_threads";
import { host, spawnFrom } from "./hosts/node.js";
import { serve } from "./workers/serve.js";

serve(
  {
    post: (message, transfer) => parentPort?.postMessage(message, transfer as ArrayBuffer[]),
    listen: (handler) => parentPort?.on("message", handler as (message: unknown) => void),
  },
  { ...host, spawn: spawnFrom(new URL(import.meta.url)) },
);
