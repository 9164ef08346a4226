/** A worker that runs the caller's own source. */

import { cannotLeave, faultOf } from "../faults.js";
import type { LoadJob, ModuleSetup, Result, ToLoader } from "../protocol.js";
import type { SourceModule, WorkerInfo } from "../types.js";
import type { LoaderPort } from "./images.js";

/** Imports the caller's module, which must export a function called `name`. */
export async function importWith<Module>(url: string, name: keyof Module & string): Promise<Module> {
  const module = await import(url);
  if (typeof module[name] !== "function") throw new Error(`${url} exports no function named ${name}`);
  return module;
}

export async function serveSource(port: LoaderPort, setup: ModuleSetup, info: WorkerInfo): Promise<void> {
  const source = await importWith<SourceModule<unknown, unknown, unknown>>(setup.url, "load");
  const state = await source.start?.(info, setup.sourceOptions);
  port.listen(async (job) => {
    const { id, input, draw } = job as ToLoader & LoadJob;
    const answer = (result: Result) => port.post({ type: "done", id, results: [result], memoryBytes: 0 });
    let item: unknown;
    try {
      item = await source.load(input, { ...draw, state });
    } catch (error) {
      return answer({ fault: faultOf(error) });
    }
    try {
      answer({ item });
    } catch (error) {
      answer({ fault: cannotLeave(error) });
    }
  });
  port.post({ type: "ready" });
}
