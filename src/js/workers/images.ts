/** A worker that loads pictures. */

import { describe, faultOf } from "../faults.js";
import type { Host, Port } from "../hosts/host.js";
import type {
  FromLoader,
  ImageSetup,
  LoadJob,
  Location,
  Raw,
  Result,
  Started,
  ToLoader,
  Waiting,
} from "../protocol.js";
import { copyOf } from "../read.js";
import { movableIn } from "../tensors.js";
import { instantiate } from "../wasm.js";
import { type Answer, buffersIn, type Runner, requestFor, runnerIn } from "./engine.js";
import { withEveryFormat } from "./formats.js";
import { pictureGetter } from "./pictures.js";

export type LoaderPort = Port<ToLoader, Started | FromLoader>;

/** How long one message's pictures should take. After twice that, a worker leaves the rest to others. */
export const RUN_MS = 6;

/** After a panic or a trap nothing in the instance can be trusted, so the worker is given up. */
export function trapped(error: unknown): { type: "dead"; cause: string } {
  const hint =
    error instanceof WebAssembly.RuntimeError ? " (WASM trapped; it may have run out of memory)" : "";
  return { type: "dead", cause: describe(error) + hint };
}

/** Gets each job's picture, and has `usual` do the rest. */
export async function answerJobs(
  port: LoaderPort,
  host: Host,
  setup: ImageSetup,
  usual: Runner,
): Promise<void> {
  const runner = withEveryFormat(usual, host, setup);
  const getPicture = await pictureGetter(host, setup);

  const load = async (job: ToLoader & LoadJob): Promise<Answer | { item: Waiting }> => {
    const picture = await getPicture(job.input as Location).catch((error) => ({ fault: faultOf(error) }));
    if ("fault" in picture) return picture;
    const answer = await runner.run(job.id, requestFor(job, picture.shape), [picture.bytes]);
    // Node's small buffers are parts of a pool, which must not move.
    if ("needs" in answer) return { ...answer, picture: { ...picture, bytes: copyOf(picture.bytes) } };
    if (picture.format && "item" in answer && "info" in answer.item)
      answer.item.info.format = String(picture.format);
    if (!("item" in answer && "pixels" in answer.item)) return answer;
    return { item: { ...answer.item, info: JSON.stringify(answer.item.info) } };
  };

  /** It leaves a picture that needs more memory, which asks for that when it comes first. */
  const loadMore = async ({ more, id, output, complete, allowance }: ToLoader, until: number) => {
    const results: ((Answer & Result) | { item: Waiting })[] = [];
    for (const job of more) {
      if (performance.now() > until) break;
      const answer = await load({ ...job, id, output, complete, allowance, more: [] });
      if ("needs" in answer) break;
      results.push(answer);
    }
    return results;
  };

  port.listen(async (job) => {
    const [{ id }, until] = [job, performance.now() + 2 * RUN_MS];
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
        const results = [answer, ...(await loadMore(job, until))];
        const memoryBytes = runner.memoryBytes();
        port.post({ type: "done", id, results, memoryBytes }, results.flatMap(buffersIn));
      }
    } catch (error) {
      port.post(trapped(error));
    }
  });
  port.post({ type: "ready" });
}

export async function serveImages(port: LoaderPort, host: Host, setup: ImageSetup): Promise<void> {
  await answerJobs(port, host, setup, runnerIn(await instantiate(setup.module), setup));
}
