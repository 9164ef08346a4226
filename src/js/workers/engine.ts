/** The conversions around Rust's `Engine`. */

import type { Reply } from "#bindings";
import type { Complete, Decoded, ImageSetup, Raw, Stacked, ToLoader, Waiting } from "../protocol.js";
import { buffersOf, pictureOver, tensorOver } from "../tensors.js";
import type { Fault, Info, Picture, Tensor } from "../types.js";
import type { Instance } from "../wasm.js";

interface Report {
  fault: Fault | null;
  needs: number | null;
  if_panicked: Fault | null;
  info: Info | null;
  marks: string | null;
  layouts: [name: string, type: Tensor["type"], batchDims: number[], dims: number[] | null][];
  refused: Stacked["refused"];
}

/** What the engine made of one job. A module that leaves the file's format out adds `ifPanicked`. */
export type Answer =
  | { fault: Fault; ifPanicked?: Fault }
  | { needs: number; picture?: Raw }
  | { item: Decoded | Complete | Stacked };

/** Rust's message is kept, so that it is the same on every host, but a limit is spelt differently here. */
function withOptionName(fault: Fault): Fault {
  const limit = fault.stage === "limits" ? /over (max_\w+)/.exec(fault.message)?.[1] : undefined;
  const option = limit?.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
  return option ? { ...fault, message: `${fault.message} (the option ${option})` } : fault;
}

export function answerIn([json, ...buffers]: Reply): Answer {
  const { fault, needs, if_panicked, info, marks, layouts, refused }: Report = JSON.parse(json);
  if (needs !== null) return { needs };
  if (fault && if_panicked) return { fault, ifPanicked: if_panicked };
  if (fault) return { fault: withOptionName(fault) };
  const tensors = Object.fromEntries(
    layouts.map(([name, type, batchDims, dims], at) => [
      name,
      tensorOver(type, dims ?? batchDims, buffers[at] as Uint8Array),
    ]),
  );
  if (!info) return { item: { tensors, refused } };
  const marked = marks === null ? {} : { marked: marks };
  const last = buffers[layouts.length];
  if (last instanceof Uint8Array) return { item: { info, pixels: last, ...marked } };
  const pictures = last?.map(pictureOver);
  const picture = pictures && (info.pictures ? { pictures } : { picture: pictures[0] as Picture });
  return { item: { tensors, info, ...picture, ...marked, batchDims: layouts.map(([, , dims]) => dims) } };
}

export const buffersIn = (answer: Answer | { item: Waiting }) =>
  "item" in answer ? buffersOf(answer.item) : [];

export function requestFor(job: ToLoader, shape: Raw["shape"]): string {
  const { output, complete, allowance } = job;
  const own =
    "draw" in job
      ? { draw: job.draw, frame: job.draw.frame, shape, as_datasets: job.asDatasets }
      : {
          fill: job.fill,
          longest: job.padding && job.padding === "longest",
        };
  // JSON writes an allowance of Infinity as null.
  const rest = JSON.stringify({ ...own, ...output, complete, allowance });
  return "draw" in job ? rest : `{"infos":[${job.pictures.map(({ info }) => info)}],${rest.slice(1)}`;
}

/** Rust's engine, wherever it runs. `memoryBytes` is what replacing this worker would free of it. */
export interface Runner {
  run(id: number, request: string, inputs: Uint8Array[]): Answer | Promise<Answer>;
  memoryBytes(): number;
}

export function runnerIn({ bindings, memory }: Instance, setup: ImageSetup): Runner {
  const engine = new bindings.Engine(...setup.engine);
  return {
    run: (_id, request, inputs) => answerIn(engine.run(request, inputs)),
    memoryBytes: () => memory.buffer.byteLength,
  };
}
