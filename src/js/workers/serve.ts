/** Every worker runs the same script. Its first message gives it a role. */

import { describe } from "../faults.js";
import type { Port, WorkerHost } from "../hosts/host.js";
import type { Start, Started } from "../protocol.js";
import { instantiate } from "../wasm.js";
import { Conductor } from "./conductor.js";
import { Dispatcher } from "./dispatcher.js";
import { serveImages } from "./images.js";
import { serveSource } from "./source.js";
import { serveStream } from "./stream.js";

/** A port whose messages depend on the role. */
export type AnyPort = Port<never, unknown>;

const rulesOf = async ({ module }: { module: WebAssembly.Module }) => (await instantiate(module)).bindings;

export async function playRole(start: Start, port: AnyPort, host: WorkerHost): Promise<void> {
  if (start.role === "dispatcher") new Dispatcher(port, host, start.setup, await rulesOf(start.setup));
  else if (start.role === "conductor") new Conductor(port, host, start.setup, await rulesOf(start.setup));
  else if (start.role === "stream") await serveStream(port, start.source, start.info);
  else if (start.source.kind === "images") await serveImages(port, host, start.source);
  else if (start.role === "loader") await serveSource(port, start.source, start.info);
}

export function serve(port: AnyPort, host: WorkerHost, play = playRole): void {
  let started = false;
  port.listen((start: Start) => {
    if (started) return;
    started = true;
    play(start, port, host).catch((error) =>
      port.post({ type: "dead", cause: describe(error) } satisfies Started),
    );
  });
}
