/** A worker that runs the caller's stream, epoch after epoch, as far ahead as its credits allow. */

import type { Bindings } from "#bindings";
import { describe, faultOf, StageError } from "../faults.js";
import type { Host, Port } from "../hosts/host.js";
import type { FromStream, StreamOutput, StreamSetup, ToStream } from "../protocol.js";
import type { Fault, Stream, StreamModule } from "../types.js";
import { Signal } from "../waiting.js";
import { instantiate } from "../wasm.js";
import { importWith } from "./source.js";

/** Holds items back and lets them go in a seeded order. Without a seed it holds none. */
function shuffler(rust: Bindings, { shuffle, info }: StreamSetup, epoch: number) {
  const buffer = new rust.ShuffleBuffer(shuffle?.buffer ?? 1, shuffle?.seed ?? 0, epoch, info.worker);
  const held = new Map<number, unknown>();
  let count = 0;
  const release = (number: number | undefined) => {
    if (number === undefined) return [];
    const item = held.get(number);
    held.delete(number);
    return [item];
  };
  return {
    push(item: unknown): unknown[] {
      held.set(count, item);
      return release(buffer.push(count++));
    },
    *drain() {
      while (held.size > 0) yield* release(buffer.pop());
    },
    free: () => buffer.free(),
  };
}

class StreamRunner {
  readonly #port: Port<ToStream, FromStream>;
  readonly #host: Host;
  readonly #setup: StreamSetup;
  readonly #changed = new Signal();
  #credits: number;
  #pauses = 0;
  #unansweredPauses: number[] = [];
  #wantedEpoch: number;
  #heardFrom = performance.now();

  constructor(port: Port<ToStream, FromStream>, host: Host, setup: StreamSetup) {
    this.#port = port;
    this.#host = host;
    this.#setup = setup;
    this.#credits = setup.queue;
    this.#wantedEpoch = setup.epoch;
    port.listen((message) => {
      if (message.type === "credit") this.#credits++;
      else if (message.type === "skip") this.#wantedEpoch = message.epoch;
      else if (message.type === "resume") this.#pauses--;
      else {
        this.#pauses++;
        this.#unansweredPauses.push(message.id);
      }
      this.#changed.raise();
    });
  }

  async run(stream: Stream<unknown>, rust: Bindings): Promise<never> {
    for (let epoch = this.#wantedEpoch; ; epoch++) {
      await this.#turn();
      epoch = Math.max(epoch, this.#wantedEpoch);
      let fault: Fault | undefined;
      try {
        await this.#runEpoch(stream, rust, epoch);
      } catch (error) {
        fault = faultOf(error);
      }
      await this.#turn();
      this.#send({ type: "end", epoch, fault });
    }
  }

  /** Waits until there is room in the queue and no pause. The stream is not touched meanwhile. */
  async #turn(): Promise<void> {
    if (performance.now() - this.#heardFrom > this.#setup.heartbeatMs) {
      this.#heardFrom = performance.now();
      this.#port.post({ type: "heartbeat" });
      // A stream that never waits would otherwise keep every message from being heard.
      await this.#host.breathe();
    }
    for (;;) {
      for (const id of this.#unansweredPauses.splice(0)) this.#port.post({ type: "paused", id });
      if (this.#credits > 0 && this.#pauses === 0) return;
      await this.#changed.next();
    }
  }

  #send(output: StreamOutput): void {
    try {
      this.#port.post(output);
    } catch (error) {
      throw new StageError("worker", `an item cannot leave its worker: ${describe(error)}`);
    }
    this.#credits--;
  }

  async #runEpoch(stream: Stream<unknown>, rust: Bindings, epoch: number): Promise<void> {
    const shuffled = shuffler(rust, this.#setup, epoch);
    let items: unknown[] = [];
    const flush = async () => {
      const full = items;
      items = [];
      await this.#turn();
      this.#send({ type: "items", epoch, items: full });
    };
    const add = async (ready: Iterable<unknown>) => {
      for (const item of ready) if (items.push(item) === this.#setup.chunk) await flush();
    };
    try {
      for await (const item of stream.epoch(epoch)) {
        if (item instanceof Error) {
          await this.#turn();
          this.#send({ type: "failure", epoch, fault: faultOf(item) });
        } else {
          await add(shuffled.push(item));
        }
        await this.#turn();
        if (epoch < this.#wantedEpoch) return;
      }
    } finally {
      // What a stream gave before it failed is still delivered.
      try {
        if (epoch >= this.#wantedEpoch) {
          await add(shuffled.drain());
          if (items.length > 0 && !this.#setup.dropLast) await flush();
        }
      } finally {
        shuffled.free();
      }
    }
  }
}

export async function serveStream(
  port: Port<ToStream, FromStream>,
  host: Host,
  setup: StreamSetup,
): Promise<void> {
  const runner = new StreamRunner(port, host, setup);
  const { bindings } = await instantiate(setup.module);
  const { createStream } = await importWith<StreamModule<unknown>>(setup.source.url, "createStream");
  const stream = await createStream(setup.info, setup.source.sourceOptions);
  if (typeof stream?.epoch !== "function")
    throw new Error("createStream must return an object with an epoch method");
  port.post({ type: "ready" });
  await runner.run(stream, bindings);
}
