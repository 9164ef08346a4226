/** A worker that loads pictures in a WASM instance of its own, and the conversions around Rust's `Engine`. */

import type { Reply } from "#bindings";
import { describe, faultOf } from "../faults.js";
import type { Host, Port } from "../hosts/host.js";
import type { FromLoader, ImageSetup, Location, ToLoader } from "../protocol.js";
import { read } from "../read.js";
import { buffersOf, tensorOver } from "../tensors.js";
import type { Fault, Info, Patches } from "../types.js";
import { instantiate } from "../wasm.js";

const TYPES = {
  bool: "bool",
  u8: "uint8",
  i16: "int16",
  i32: "int32",
  i64: "int64",
  f32: "float32",
} as const;

type Report =
  | { fault: Fault }
  | { needs: number }
  | { info: Info; layouts: { name: string; dtype: keyof typeof TYPES; shape: number[] }[] };

export type LoaderPort = Port<ToLoader, FromLoader>;

/** What the engine made of one file. */
export type Answer = { fault: Fault } | { needs: number } | { item: Patches };

/** Rust's message is kept, so that it is the same on every host, but a limit is spelt differently here. */
function withOptionName({ stage, message }: Fault): Fault {
  const limit = stage === "limits" ? /over (max_\w+)/.exec(message)?.[1] : undefined;
  const option = limit?.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
  return { stage, message: option ? `${message} (the option ${option})` : message };
}

export function answerIn([json, ...buffers]: Reply): Answer {
  const report: Report = JSON.parse(json);
  if ("fault" in report) return { fault: withOptionName(report.fault) };
  if ("needs" in report) return report;
  const { info, layouts } = report;
  const tensors = layouts.map(({ name, dtype, shape }, at) => [
    name,
    tensorOver(TYPES[dtype], shape, buffers[at] as Uint8Array),
  ]);
  const item: Patches = { tensors: Object.fromEntries(tensors), info };
  const rgba = buffers[layouts.length];
  if (rgba)
    item.picture = {
      width: info.crop.width,
      height: info.crop.height,
      data: new Uint8ClampedArray(rgba.buffer),
    };
  return { item };
}

export const buffersIn = (answer: Answer) => ("item" in answer ? buffersOf(answer.item) : []);

/** After a panic or a trap nothing in the instance can be trusted, so the worker is given up. */
export function trapped(error: unknown): { type: "dead"; cause: string } {
  const hint =
    error instanceof WebAssembly.RuntimeError ? " (WASM trapped; it may have run out of memory)" : "";
  return { type: "dead", cause: describe(error) + hint };
}

/** Reads each job's file, and has `run` decode it. `memoryBytes` is what replacing this worker would free. */
export function answerJobs(
  port: LoaderPort,
  host: Host,
  setup: ImageSetup,
  run: (id: number, file: Uint8Array, request: string) => Answer | Promise<Answer>,
  memoryBytes: () => number,
): void {
  port.listen(async ({ id, input, draw, output, allowance }) => {
    let bytes: Uint8Array;
    try {
      bytes = await read(input as Location, setup, host);
    } catch (error) {
      return port.post({ type: "done", id, result: { fault: faultOf(error) }, memoryBytes: 0 });
    }
    try {
      // JSON writes an allowance of Infinity as null.
      const answer = await run(id, bytes, JSON.stringify({ draw, ...output, allowance }));
      if ("needs" in answer) {
        // Node's small buffers are parts of a pool, which must not move.
        const own = bytes.byteLength === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
        port.post({ type: "needs", id, memoryBytes: answer.needs, bytes: own }, [own.buffer as ArrayBuffer]);
      } else {
        port.post({ type: "done", id, result: answer, memoryBytes: memoryBytes() }, buffersIn(answer));
      }
    } catch (error) {
      port.post(trapped(error));
    }
  });
  port.post({ type: "ready" });
}

export async function serveImages(port: LoaderPort, host: Host, setup: ImageSetup): Promise<void> {
  const { bindings, memory } = await instantiate(setup.module);
  const engine = new bindings.Engine(...setup.engine);
  const run = (_id: number, file: Uint8Array, request: string) => answerIn(engine.run(file, request));
  answerJobs(port, host, setup, run, () => memory.buffer.byteLength);
}
