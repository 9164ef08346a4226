/** A worker that loads pictures in a WASM instance of its own, and the conversions around Rust's `Engine`. */

import type { Reply, RgbaPicture } from "#bindings";
import { describe, faultOf } from "../faults.js";
import type { Host, Port } from "../hosts/host.js";
import type {
  Complete,
  Decoded,
  FromLoader,
  ImageSetup,
  Location,
  Stacked,
  Started,
  ToLoader,
} from "../protocol.js";
import { checkFileSize, copyOf, readBlob } from "../read.js";
import { buffersOf, pictureOver, tensorOver } from "../tensors.js";
import type { Fault, Info, Tensor } from "../types.js";
import { instantiate } from "../wasm.js";

interface Report {
  fault: Fault | null;
  needs: number | null;
  info: Info | null;
  layouts: [name: string, type: Tensor["type"], batchDims: number[], dims: number[] | null][];
  refused: Stacked["refused"];
}

export type LoaderPort = Port<ToLoader, Started | FromLoader>;

/** What the engine made of one job. */
export type Answer = { fault: Fault } | { needs: number } | { item: Decoded | Complete | Stacked };

/** Rust's message is kept, so that it is the same on every host, but a limit is spelt differently here. */
function withOptionName(fault: Fault): Fault {
  const limit = fault.stage === "limits" ? /over (max_\w+)/.exec(fault.message)?.[1] : undefined;
  const option = limit?.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
  return option ? { ...fault, message: `${fault.message} (the option ${option})` } : fault;
}

export function answerIn([json, ...buffers]: Reply): Answer {
  const { fault, needs, info, layouts, refused }: Report = JSON.parse(json);
  if (needs !== null) return { needs };
  if (fault) return { fault: withOptionName(fault) };
  const tensors = Object.fromEntries(
    layouts.map(([name, type, batchDims, dims], at) => [
      name,
      tensorOver(type, dims ?? batchDims, buffers[at] as Uint8Array),
    ]),
  );
  if (!info) return { item: { tensors, refused } };
  const last = buffers[layouts.length];
  if (last instanceof Uint8Array) return { item: { info, pixels: last } };
  const picture = last && { picture: pictureOver(last satisfies RgbaPicture) };
  return { item: { tensors, info, ...picture, batchDims: layouts.map(([, , dims]) => dims) } };
}

export const buffersIn = (answer: Answer) => ("item" in answer ? buffersOf(answer.item) : []);

/** After a panic or a trap nothing in the instance can be trusted, so the worker is given up. */
export function trapped(error: unknown): { type: "dead"; cause: string } {
  const hint =
    error instanceof WebAssembly.RuntimeError ? " (WASM trapped; it may have run out of memory)" : "";
  return { type: "dead", cause: describe(error) + hint };
}

async function readHere(location: Location, host: Host, maxFileBytes: number): Promise<Uint8Array> {
  if ("path" in location) return host.readFile(location.path, (bytes) => checkFileSize(bytes, maxFileBytes));
  return "blob" in location
    ? readBlob(location.blob, maxFileBytes)
    : (location as { bytes: Uint8Array }).bytes;
}

function requestFor(job: ToLoader): string {
  const { output, complete, allowance } = job;
  const own =
    "draw" in job
      ? { draw: job.draw }
      : { infos: job.pictures.map(({ info }) => info), longest: job.padding && job.padding === "longest" };
  // JSON writes an allowance of Infinity as null.
  return JSON.stringify({ ...own, ...output, complete, allowance });
}

/** Reads each job's file, and has `run` do the rest. `memoryBytes` is what replacing this worker would free. */
export function answerJobs(
  port: LoaderPort,
  host: Host,
  setup: ImageSetup,
  run: (id: number, request: string, inputs: Uint8Array[]) => Answer | Promise<Answer>,
  memoryBytes: () => number,
): void {
  port.listen(async (job) => {
    const { id } = job;
    let inputs: Uint8Array[];
    try {
      inputs =
        "draw" in job
          ? [await readHere(job.input as Location, host, setup.maxFileBytes)]
          : job.pictures.map(({ pixels }) => pixels);
    } catch (error) {
      return port.post({ type: "done", id, result: { fault: faultOf(error) }, memoryBytes: 0 });
    }
    try {
      const answer = await run(id, requestFor(job), inputs);
      if ("needs" in answer) {
        // Node's small buffers are parts of a pool, which must not move.
        const bytes = copyOf(inputs[0] as Uint8Array);
        port.post({ type: "needs", id, memoryBytes: answer.needs, bytes }, [bytes.buffer]);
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
  const run = (_id: number, request: string, inputs: Uint8Array[]) => answerIn(engine.run(request, inputs));
  answerJobs(port, host, setup, run, () => memory.buffer.byteLength);
}
