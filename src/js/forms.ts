/** The forms in which items reach the caller: alone, stacked into a batch, or as their own source made them. */

import { marksIn, marksOf } from "./marks.js";
import * as is from "./options.js";
import type { Complete, Decoded, Result, Stacked, Waiting } from "./protocol.js";
import type { Finish } from "./queue.js";
import { copyInto } from "./tensors.js";
import type { Info, OutputOptions, Patches, StackOptions, Tensors } from "./types.js";

/** How a pool's items are delivered. */
export interface Forms {
  /** The rules for `OutputOptions` and `StackOptions`, where they apply. */
  outputRules: Record<string, is.Rule>;
  stackRules: Record<string, is.Rule>;
  /** How items are finished one by one, and as a batch. `ahead` counts batches. */
  singly(output: OutputOptions, ahead: number): Finish | undefined;
  stacked(options: StackOptions & { fill?: number | undefined }, ahead: number): Finish | undefined;
  /** An item as `collate` gets it, and what it adds to its outcome. */
  item(item: unknown): unknown;
  outcome(item: unknown): object;
  /** What a batch holds beside its keys and errors. `tensors` is there if it was stacked. */
  batch(items: unknown[], tensors: Tensors | undefined, options: StackOptions): object;
}

export const ownForms: Forms = {
  outputRules: {},
  stackRules: {},
  singly: () => undefined,
  stacked: () => undefined,
  item: (item) => item,
  outcome: (item) => ({ item }),
  batch: (items) => ({ items }),
};

const decodedIn = (result: Result) =>
  "item" in result && "pixels" in (result.item as object) ? [result.item as Waiting] : [];

function withInfo(result: Result): Result {
  const [picture] = decodedIn(result);
  return picture ? { item: { ...picture, info: JSON.parse(picture.info) } satisfies Decoded } : result;
}

function patchesOf(item: unknown): Patches {
  const { batchDims: _, marked, ...patches } = item as Complete;
  return marked ? { ...patches, marks: marksIn(marked) } : patches;
}

function infoOf(item: unknown): Info {
  const { info, marked } = item as Decoded;
  if (marked) marksOf.set(info, marked);
  return info;
}

function asBatch({ tensors, batchDims }: Complete): Tensors {
  const reshaped = Object.entries(tensors).map(([name, tensor], at) => [
    name,
    { ...tensor, dims: batchDims[at] },
  ]);
  return Object.fromEntries(reshaped);
}

export const pictureForms: Forms = {
  outputRules: { decode: is.boolean, picture: is.boolean, tensors: is.boolean },
  stackRules: { padding: is.oneOf("budget", "longest"), into: is.callback },
  singly({ decode = true, tensors = decode }, ahead) {
    if (!tensors) return undefined;
    return {
      ahead,
      singly: true,
      jobs: (results) => results.flatMap(decodedIn).map((picture) => ({ pictures: [picture] })),
      merge(results, answers) {
        const next = answers.values();
        const completed = (result: Result): Result => {
          const [decoded] = decodedIn(result);
          const answer = (decoded && next.next().value) || result;
          // Its marks did not go back to a worker.
          if (decoded?.marked && "item" in answer) (answer.item as Complete).marked = decoded.marked;
          return answer;
        };
        return { results: results.map(completed) };
      },
    };
  },
  stacked: ({ padding = "budget", fill }, ahead) => ({
    ahead,
    singly: false,
    jobs(results) {
      const pictures = results.flatMap(decodedIn);
      return pictures.length > 0 ? [{ pictures, padding, fill }] : [];
    },
    merge(results, [answer]) {
      if (!answer) return { results };
      if ("fault" in answer)
        return { results: results.map((result) => ("item" in result ? answer : result)) };
      const { tensors, refused } = answer.item as Stacked;
      const faults = new Map(refused);
      let at = 0;
      const joined = (result: Result): Result => {
        const fault = "item" in result && faults.get(at++);
        return fault ? { fault } : withInfo(result);
      };
      return { results: results.map(joined), tensors };
    },
  }),
  item: patchesOf,
  outcome: patchesOf,
  batch(items, stacked, { into }) {
    const tensors = stacked ?? (items[0] ? asBatch(items[0] as Complete) : {});
    return {
      tensors: into ? copyInto(tensors, into) : tensors,
      infos: items.map(infoOf),
    };
  },
};
