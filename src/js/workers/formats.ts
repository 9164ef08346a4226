/** The formats that the default module leaves out. A worker loads theirs when it meets the first such file. */

import { describe } from "../faults.js";
import type { Host } from "../hosts/host.js";
import type { ImageSetup } from "../protocol.js";
import { compileAt, instantiate } from "../wasm.js";
import { type Runner, runnerIn } from "./engine.js";

export function withEveryFormat(usual: Runner, host: Host, setup: ImageSetup): Runner {
  let full: Runner | undefined;
  return {
    async run(id, request, inputs) {
      const answer = await usual.run(id, request, inputs);
      if (!("fault" in answer && answer.ifPanicked)) return answer;
      const module = await compileAt(host, setup.formats, "formatsWasmUrl").catch(describe);
      if (typeof module === "string")
        return { fault: { stage: "decode", kind: "unavailable", message: module } };
      full ??= runnerIn(await instantiate(module), setup);
      try {
        return full.run(id, request, inputs);
      } catch (error) {
        if (error instanceof WebAssembly.RuntimeError) throw error;
        // A library has panicked at the file. Native code unwinds from that; here the instance goes.
        full = undefined;
        return { fault: answer.ifPanicked };
      }
    },
    memoryBytes: () => usual.memoryBytes() + (full?.memoryBytes() ?? 0),
  };
}
