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

/** The module of every format has the same bindings as the default one, so one glue serves both. */
function checkSameGlue() {
  const imports = (backend) =>
    WebAssembly.Module.imports(new WebAssembly.Module(readFileSync(wasmOf(backend)))).map(({ name }) => name);
  const given = imports("formats");
  const lacking = imports("isolated").filter((name) => !given.includes(name));
  if (lacking.length > 0) throw new Error(`the glue of the formats module lacks ${lacking}`);
}

checkSameGlue();
const shared = backends.includes("shared");
const isolated = await glueFactory("formats");
const modules = {
  "#bindings": `${isolated}export const recipeNames = ${JSON.stringify(await recipeNames(isolated))};`,
  "#dataset-bindings": await glueFactory("datasets"),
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
const { outputFiles } = await build({
  entryPoints: ["browser", "node", "local", "worker", "worker-shared", "worker-node"].map(
    (name) => `src/js/${name}.ts`,
  ),
  outdir: "dist",
  bundle: true,
  format: "esm",
  target: "es2022",
  external: ["node:*", "./datasets.js", "./local.js"],
  plugins: [glue],
  minify: true,
  write: false,
});
// These comments tell other bundlers to leave the import of the caller's module alone. Minifying would drop them.
for (const { path, text } of outputFiles) {
  writeFileSync(
    path,
    text.replace(/\bimport\((?=[\w$]+\))/g, "import(/* @vite-ignore */ /* webpackIgnore: true */ "),
  );
}
// What loads on first use. The entry points name it as its neighbours in src/js/dataset do.
await build({
  entryPoints: ["src/js/dataset/datasets.ts"],
  outdir: "dist",
  bundle: true,
  format: "esm",
  target: "es2022",
  plugins: [glue],
  minify: true,
});
copyFileSync(wasmOf("datasets"), "dist/patchfeed-datasets.wasm");
copyFileSync(wasmOf("formats"), "dist/patchfeed-formats.wasm");
copyFileSync(wasmOf("isolated"), "dist/patchfeed.wasm");
// Bundlers follow the entry point's URLs whether or not they are used, so the file must exist.
const EMPTY_MODULE = "\0asm\x01\0\0\0";
writeFileSync("dist/patchfeed-shared.wasm", shared ? readFileSync(wasmOf("shared")) : EMPTY_MODULE);
