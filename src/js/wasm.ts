/** Compiles each WASM file once, and makes instances of it. */

import { type Bindings, makeBindings } from "#bindings";
import { describe } from "./faults.js";
import type { Host, MainHost, Place } from "./hosts/host.js";

export interface Instance {
  bindings: Bindings;
  memory: WebAssembly.Memory;
  module: WebAssembly.Module;
}

export async function instantiate(module: WebAssembly.Module): Promise<Instance> {
  const bindings = makeBindings();
  const { memory } = await bindings.default({ module_or_path: module });
  bindings.reportPanics();
  return { bindings, memory, module };
}

/** Shares one attempt among callers, but forgets a failure, which may have been the network's. */
function remember<Key, T>(known: Map<Key, Promise<T>>, key: Key, make: () => Promise<T>): Promise<T> {
  let made = known.get(key);
  if (!made) {
    made = make();
    known.set(key, made);
    made.catch(() => known.delete(key));
  }
  return made;
}

const modules = new Map<string, Promise<WebAssembly.Module>>();
const instances = new Map<WebAssembly.Module, Promise<Instance>>();

export const compile = (host: MainHost, file: string | URL, option = "wasmUrl") =>
  compileAt(host, host.locate(file), option);

export function compileAt(host: Host, place: Place, option: string): Promise<WebAssembly.Module> {
  const name = "path" in place ? place.path : place.url;
  return remember(modules, name, async () => {
    try {
      if ("path" in place) return await WebAssembly.compile(host.readFile(name, () => {}) as BufferSource);
      const response = await fetch(name);
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
      // Streaming also lets the browser cache the compiled code, but it insists on this type.
      return await (response.headers.get("content-type") === "application/wasm"
        ? WebAssembly.compileStreaming(response)
        : WebAssembly.compile(await response.arrayBuffer()));
    } catch (error) {
      throw new Error(`cannot load ${name}: ${describe(error)}; set ${option} if the file was moved`);
    }
  });
}

/** The calling thread's instance. It schedules and reads recipes, and never sees a picture's file. */
export async function mainInstance(host: MainHost, wasmUrl: string | URL | undefined): Promise<Instance> {
  const module = await compile(host, wasmUrl ?? host.wasmUrl("isolated"));
  return remember(instances, module, () => instantiate(module));
}
