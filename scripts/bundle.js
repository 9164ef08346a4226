// Bundles src/js and wasm-bindgen's output into dist/. scripts/build runs it: bundle.js BINDINGS BACKEND...

import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const [bindings, ...backends] = process.argv.slice(2);
const wasmOf = (backend) => join(bindings, backend, "patchfeed_bg.wasm");

/** wasm-bindgen's glue serves one instance. Inside a function, it serves one per call. */
async function glueFactory(backend) {
  const ownThreads = {
    name: "own-threads",
    setup(plugin) {
      plugin.onResolve({ filter: /workerHelpers/ }, ({ path }) => ({ path, namespace: "threads" }));
      plugin.onLoad({ filter: /./, namespace: "threads" }, () => ({
        contents: "export const startWorkers = givenStartWorkers;",
      }));
    },
  };
  const { outputFiles } = await build({
    entryPoints: [join(bindings, backend, "patchfeed.js")],
    bundle: true,
    write: false,
    format: "iife",
    globalName: "glue",
    define: { "import.meta.url": "undefined" },
    plugins: [ownThreads],
  });
  const code = outputFiles[0].text.replace('"use strict";', "");
  return `export function makeBindings(givenStartWorkers) {\n${code}\nreturn glue;\n}\n`;
}

/** Rust's list, so that the package can offer it before any WASM has loaded. */
async function recipeNames(factory) {
  const { makeBindings } = await import(`data:text/javascript,${encodeURIComponent(factory)}`);
  const glue = makeBindings();
  glue.initSync({ module: readFileSync(wasmOf("isolated")) });
  return glue.recipeNames();
}

const shared = backends.includes("shared");
const isolated = await glueFactory("isolated");
const modules = {
  "#bindings": `${isolated}export const recipeNames = ${JSON.stringify(await recipeNames(isolated))};`,
  "#shared-bindings": shared
    ? await glueFactory("shared")
    : 'export function makeBindings() { throw new Error("this build has no shared backend"); }',
};
const glue = {
  name: "glue",
  setup(plugin) {
    plugin.onResolve({ filter: /^#/ }, ({ path }) => ({ path, namespace: "glue" }));
    plugin.onLoad({ filter: /./, namespace: "glue" }, ({ path }) => ({ contents: modules[path] }));
  },
};

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
// Not minified: that would drop the comments that tell other bundlers to leave `import(url)` alone.
await build({
  entryPoints: ["browser", "node", "worker", "worker-shared", "worker-node"].map(
    (name) => `src/js/${name}.ts`,
  ),
  outdir: "dist",
  bundle: true,
  format: "esm",
  target: "es2022",
  external: ["node:*"],
  plugins: [glue],
});
copyFileSync(wasmOf("isolated"), "dist/patchfeed.wasm");
// Bundlers follow the entry point's URLs whether or not they are used, so the file must exist.
const EMPTY_MODULE = "\0asm\x01\0\0\0";
writeFileSync("dist/patchfeed-shared.wasm", shared ? readFileSync(wasmOf("shared")) : EMPTY_MODULE);
