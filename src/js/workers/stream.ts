/** A worker that runs the caller's stream, one step at a time. */

import { cannotLeave, describe, faultOf } from "../faults.js";
import type { Port } from "../hosts/host.js";
import type { FromStream, ModuleSetup, Started, Step } from "../protocol.js";
import type { Entries, Stream, StreamModule, WorkerInfo } from "../types.js";
import { importWith } from "./source.js";

/** Where the stream stands. */
interface Place {
  epoch: number;
  count: number;
  entries: AsyncGenerator<unknown>;
}

async function* each(entries: Entries<unknown>): AsyncGenerator<unknown> {
  yield* entries;
}

function entriesFrom(stream: Stream<unknown>, { epoch, count }: Step): Entries<unknown> {
  if (count === 0) return stream.epoch(epoch);
  if (stream.skip) return stream.skip(epoch, count);
  throw new Error("the stream has no skip method, so the rest of its epoch is lost");
}

export async function serveStream(
  port: Port<Step, Started | FromStream>,
  setup: ModuleSetup,
  info: WorkerInfo,
): Promise<void> {
  const module = await importWith<StreamModule<unknown>>(setup.url, "createStream");
  const build = async () => {
    const stream = await module.createStream(info, setup.sourceOptions);
    if (typeof stream?.epoch === "function") return stream;
    throw new Error("createStream must return an object with an epoch method");
  };
  let stream: Stream<unknown> | undefined = await build();
  let place: Place | undefined;

  const take = async (step: Step): Promise<FromStream> => {
    const { epoch, count } = step;
    if (step.type === "seek") {
      // An epoch that was left early may have files to close.
      await place?.entries.return(undefined);
      stream ??= await build();
      place = { epoch, count, entries: each(entriesFrom(stream, step)) };
      return { type: "sought" };
    }
    if (place?.epoch !== epoch || place.count !== count) return { type: "misplaced" };
    place.count++;
    const { done, value } = await place.entries.next();
    if (done) return { type: "ended" };
    return value instanceof Error
      ? { type: "failure", fault: faultOf(value) }
      : { type: "item", item: value };
  };

  port.listen(async (step) => {
    const done = await take(step).catch((error): FromStream => {
      [stream, place] = [undefined, undefined];
      return { type: "threw", fault: { stage: "worker", kind: "crashed", message: describe(error) } };
    });
    try {
      port.post(done);
    } catch (error) {
      port.post({ type: "failure", fault: cannotLeave(error) });
    }
  });
  port.post({ type: "ready" });
}
