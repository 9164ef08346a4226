/** A worker that loads pictures in a WASM instance of its own, and the conversions around Rust's `Engine`. */

import type { Reply, RgbaPicture } from "#bindings";
import { describe, faultOf } from "../faults.js";
import type { Host, Port } from "../hosts/host.js";
import type {
  Complete,
  Decoded,
  FromLoader,
  ImageSetup,
  LoadJob,
  Location,
  Raw,
  Stacked,
  Started,
  ToLoader,
} from "../protocol.js";
import { copyOf } from "../read.js";
import { buffersOf, movableIn, pictureOver, tensorOver } from "../tensors.js";
import type { Fault, Info, Tensor } from "../types.js";
import { instantiate } from "../wasm.js";
import { pictureGetter } from "./pictures.js";

interface Report {
  fault: Fault | null;
  needs: number | null;
  info: Info | null;
  layouts: [name: string, type: Tensor["type"], batchDims: number[], dims: number[] | null][];
  refused: Stacked["refused"];
}

export type LoaderPort = Port<ToLoader, Started | FromLoader>;

/** What the engine made of one job. */
export type Answer =
  { fault: Fault } | { needs: number; picture?: Raw } | { item: Decoded | Complete | Stacked };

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

function requestFor(job: ToLoader, shape: Raw["shape"]): string {
  const { output, complete, allowance } = job;
  const own =
    "draw" in job
      ? { draw: job.draw, shape }
      : { infos: job.pictures.map(({ info }) => info), longest: job.padding && job.padding === "longest" };
  // JSON writes an allowance of Infinity as null.
  return JSON.stringify({ ...own, ...output, complete, allowance });
}

/** Rust's engine, wherever it runs. `memoryBytes` is what replacing this worker would free of it. */
export interface Runner {
  run(id: number, request: string, inputs: Uint8Array[]): Answer | Promise<Answer>;
  memoryBytes(): number;
}

/** Gets each job's picture, and has `runner` do the rest. */
export async function answerJobs(
  port: LoaderPort,
  host: Host,
  setup: ImageSetup,
  runner: Runner,
): Promise<void> {
  const getPicture = await pictureGetter(host, setup);

  const load = async (job: ToLoader & LoadJob): Promise<Answer> => {
    const picture = await getPicture(job.input as Location).catch((error) => ({ fault: faultOf(error) }));
    if ("fault" in picture) return picture;
    const answer = await runner.run(job.id, requestFor(job, picture.shape), [picture.bytes]);
    // Node's small buffers are parts of a pool, which must not move.
    if ("needs" in answer) return { ...answer, picture: { ...picture, bytes: copyOf(picture.bytes) } };
    if (picture.format && "item" in answer && "info" in answer.item)
      answer.item.info.format = String(picture.format);
    return answer;
  };

  port.listen(async (job) => {
    const { id } = job;
    try {
      const answer = await ("draw" in job
        ? load(job)
        : runner.run(
            id,
            requestFor(job, undefined),
            job.pictures.map(({ pixels }) => pixels),
          ));
      if ("needs" in answer) {
        const picture = answer.picture as Raw;
        port.post({ type: "needs", id, memoryBytes: answer.needs, picture }, movableIn(picture));
      } else {
        const memoryBytes = runner.memoryBytes();
        port.post({ type: "done", id, result: answer, memoryBytes }, buffersIn(answer));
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
  await answerJobs(port, host, setup, {
    run: (_id, request, inputs) => answerIn(engine.run(request, inputs)),
    memoryBytes: () => memory.buffer.byteLength,
  });
}
