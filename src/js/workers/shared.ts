/**
 * The shared backend: one coordinator worker reads the files, and rayon's threads decode them in one memory.
 *
 * A trap in a thread may leave a lock held for ever, so the dispatcher then replaces all of them.
 */

import { makeBindings } from "#shared-bindings";
import type { Port, WorkerHost } from "../hosts/host.js";
import type { ImageSetup, Start, Started } from "../protocol.js";
import { type Answer, answerIn, buffersIn } from "./engine.js";
import { answerJobs, type LoaderPort, trapped } from "./images.js";
import { type AnyPort, playRole } from "./serve.js";

type FromThread = Started | { type: "answer"; id: number; answer: Answer };

async function coordinate(
  port: LoaderPort,
  host: WorkerHost,
  source: ImageSetup,
  threads: number,
): Promise<void> {
  const waiting = new Map<number, (answer: Answer) => void>();
  // Firefox collects a worker that nothing refers to, even while it runs.
  const started: unknown[] = [];
  const startThread = (memory: WebAssembly.Memory, receiver: number) =>
    new Promise<void>((ready) => {
      const thread = host.spawn<FromThread, Start>({
        message(message) {
          if (message.type === "ready") return ready();
          if (message.type === "dead") return port.post(message);
          waiting.get(message.id)?.(message.answer);
          waiting.delete(message.id);
        },
        crash: (cause) => port.post({ type: "dead", cause }),
      });
      started.push(thread);
      thread.post({ role: "thread", source, memory, receiver });
    });
  const bindings = makeBindings(async (_module, memory, builder) => {
    // The threads use the builder's channel as they start, so it must not be collected either.
    started.push(builder);
    await Promise.all(Array.from({ length: threads }, () => startThread(memory, builder.receiver())));
    builder.build();
  });
  await bindings.default({ module_or_path: source.module });
  bindings.reportPanics();
  await bindings.initThreadPool(threads);
  const run = (id: number, request: string, inputs: Uint8Array[]) =>
    new Promise<Answer>((resolve) => {
      waiting.set(id, resolve);
      bindings.spawn(id, request, inputs);
    });
  // The threads reuse one another's freed memory, so there is no call to replace them for their size.
  await answerJobs(port, host, source, { run, memoryBytes: () => 0 });
}

function runThread(
  port: Port<never, FromThread>,
  { source, memory, receiver }: Start & { role: "thread" },
): void {
  const bindings = makeBindings();
  bindings.initSync({ module: source.module, memory });
  bindings.attach(new bindings.Engine(...source.engine), (id, reply) => {
    const answer = answerIn(reply);
    port.post({ type: "answer", id, answer }, buffersIn(answer));
  });
  port.post({ type: "ready" });
  try {
    bindings.wbg_rayon_start_worker(receiver);
  } catch (error) {
    port.post(trapped(error));
  }
}

export async function playSharedRole(start: Start, port: AnyPort, host: WorkerHost): Promise<void> {
  if (start.role === "thread") return runThread(port, start);
  if (start.role === "loader" && start.source.kind === "images" && start.source.backend === "shared") {
    return coordinate(port, host, start.source, start.info.workers);
  }
  return playRole(start, port, host);
}
