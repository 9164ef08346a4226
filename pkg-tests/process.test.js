// What only a Node process of its own can show: files, exits, garbage collection and memory.

import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { freshProject, root, run } from "./support/project.js";
import { serveSuite } from "./support/routes.js";

const project = await freshProject(["suite"]);
cpSync(join(root, "samples"), join(project, "samples"), { recursive: true });
const installed = join(project, "node_modules/patchfeed");

const PRELUDE = `
  import * as fs from "node:fs";
  import { createPool, createStreamLoader, loadRecipe } from "patchfeed";
  import { bmp } from "./suite/pictures.js";
  const report = (value) => console.log(JSON.stringify(value));
`;

/** Runs a script, which must exit by itself, and gives what it reported. */
async function script(code, ...flags) {
  const { stdout } = await run(
    process.execPath,
    [...flags, "--input-type=module", "-e", PRELUDE + code],
    project,
  );
  return JSON.parse(stdout);
}

test("the tarball has no install script and no dependency, and its default download is under 700 kB", (t) => {
  const { scripts, dependencies } = JSON.parse(readFileSync(join(installed, "package.json")));
  assert.deepEqual([scripts.preinstall, scripts.install, scripts.postinstall, dependencies], Array(4).fill());
  assert.deepEqual(readdirSync(join(installed, "src"), { recursive: true }), ["js", "js/types.ts"]);
  const files = ["browser.js", "worker.js", "patchfeed.wasm"].map((name) =>
    readFileSync(join(installed, "dist", name)),
  );
  const bytes = files.reduce((sum, file) => sum + gzipSync(file).length, 0);
  t.diagnostic(`${bytes} bytes gzipped`);
  assert.ok(bytes < 700_000, `${bytes} bytes`);
});

test("paths, file URLs and file-backed Blobs load, and a bad path is that item's error", async () => {
  await run("mkfifo", ["pipe.jpg"], project);
  const got = await script(`
    const path = "samples/icon.png";
    const inputs = [path, new URL(path, "file://" + process.cwd() + "/"), await fs.openAsBlob(path)];
    const outcomes = await (await createPool()).load([...inputs, "gone.jpg", "samples", "pipe.jpg"]);
    report(outcomes.map((outcome) => outcome.info?.format ?? outcome.error.stage + ": " + outcome.error.message));
  `);
  assert.deepEqual(got.slice(0, 3), ["png", "png", "png"]);
  assert.match(got[3], /^read: ENOENT/);
  assert.deepEqual(got.slice(4), ["read: this is a folder", "read: not a regular file"]);
});

test("a recipe comes from a file or a model folder, as Windows tools save it too", async () => {
  const got = await script(`
    fs.mkdirSync("model");
    fs.writeFileSync("model/preprocessor_config.json", Buffer.from('\\ufeff{"size": 32}\\r\\n', "utf16le"));
    fs.writeFileSync("model/config.json", '{"model_type": "vit", "patch_size": 8}');
    fs.writeFileSync("saved.json", JSON.stringify(await loadRecipe({ patchSize: 4 })));
    const recipes = ["model", "model/preprocessor_config.json", "saved.json"].map((recipe) => loadRecipe({ recipe }));
    report((await Promise.all(recipes)).map((recipe) => recipe.patchSize));
  `);
  assert.deepEqual(got, [8, 8, 4]);
});

test("a config.json that is there and cannot be read stops the recipe", async () => {
  const got = await script(`
    fs.mkdirSync("broken/config.json", { recursive: true });
    fs.writeFileSync("broken/preprocessor_config.json", '{"image_processor_type": "ViTImageProcessor"}');
    report(await loadRecipe({ recipe: "broken" }).catch(String));
  `);
  assert.match(got, /config.json: this is a folder/);
});

test("the hub follows the environment, and a model that was fetched once loads offline", async (t) => {
  const server = await serveSuite(project, false);
  t.after(() => server.close());
  const got = await script(`
    const load = (name) => loadRecipe({ recipe: "hf://owner/" + name }).then((recipe) => recipe.patchSize, String);
    Object.assign(process.env, { HF_ENDPOINT: "${server.url}/hub", HF_TOKEN: "token", HF_HOME: "home" });
    const online = await load("gated");
    Object.assign(process.env, { HF_ENDPOINT: "${server.url}/nothing", HF_HUB_OFFLINE: "1" });
    report([online, await load("gated"), fs.readdirSync("home/hub"), await load("open")]);
  `);
  assert.deepEqual(got.slice(0, 3), [8, 8, ["models--owner--gated"]]);
  assert.match(got[3], /HF_HUB_OFFLINE/);
  assert.ok(!server.requests.some((path) => path.startsWith("/nothing")));
});

test("a pool keeps to its container's CPU quota", async () => {
  const v1 = (group, quota) => ({
    [`/sys/fs/cgroup/cpu,cpuacct${group}/cpu.cfs_quota_us`]: `${quota}\n`,
    [`/sys/fs/cgroup/cpu,cpuacct${group}/cpu.cfs_period_us`]: "100000\n",
  });
  const v2 = (group, quota) => ({ [`/sys/fs/cgroup${group}/cpu.max`]: `${quota} 100000\n` });
  const machines = [
    ["0::/\n", v2("", 350000), 3],
    ["0::/\n", v2("", 20000), 1],
    ["0::/\n", v2("", "max"), 5],
    ["0::/\n", v2("", 6400000), 5],
    ["0::/pod/app\n", { ...v2("/pod", 200000), ...v2("/pod/app", 400000) }, 2],
    ["5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n0::/\n", v1("", 200000), 2],
    ["4:cpu,cpuacct:/job\n", { ...v1("", -1), ...v1("/job", 300000) }, 3],
    [undefined, {}, 5],
  ];
  const got = await script(`
    const [files, os] = [(await import("node:fs")).default, (await import("node:os")).default];
    const { syncBuiltinESMExports } = await import("node:module");
    const [read, counts] = [files.readFileSync, []];
    os.availableParallelism = () => 5;
    for (const [groups, limits] of ${JSON.stringify(machines)}) {
      const system = { "/proc/self/cgroup": groups, ...limits };
      files.readFileSync = (path, ...rest) =>
        /^.(proc|sys)./.test(path) ? (system[path] ?? read("missing")) : read(path, ...rest);
      syncBuiltinESMExports();
      const pool = await createPool();
      counts.push(pool.workers);
      await pool.close();
    }
    report(counts);
  `);
  assert.deepEqual(
    got,
    machines.map((machine) => machine[2]),
  );
});

test("pictures wait in the queue in 8 bits", async () => {
  // As tensors, these would take 400 MB.
  const got = await script(`
    const pool = await createPool({ recipe: "siglip2", maxSeqLen: 1024, workers: 1 });
    const loader = pool.loader(Array(128).fill(bmp(9, 9)), { batchSize: 2, prefetch: "epoch", epochs: 1 });
    await pool.load([bmp(9, 9)]);
    report([loader.ready, process.memoryUsage().arrayBuffers < 150e6]);
  `);
  assert.deepEqual(got, [64, true]);
});

test("a script that forgets close() still exits, even in mid-epoch with a stuck worker", async () => {
  const got = await script(`
    await createPool();
    const [outcome] = await (await createPool()).load(["samples/icon.png"]);
    const pool = await createPool({ source: "suite/sources/keys.js", timeoutMs: Infinity, workers: 2 });
    for await (const batch of pool.loader([1, "spin", 2])) break;
    const never = { key: "never", data: () => new Promise(() => {}) };
    for await (const batch of (await createPool()).loader(["samples/icon.png", never])) break;
    for (const workers of [0, 2]) {
      const options = { source: "suite/sources/stream.js", sourceOptions: { items: [1, 2, 3] }, workers };
      for await (const batch of await createStreamLoader(options)) break;
    }
    report(outcome.ok);
  `);
  assert.equal(got, true);
});

test("a worker that runs out of memory, or exits, costs one item", async () => {
  writeFileSync(join(project, "exits.js"), "export const load = (code) => code && process.exit(code);");
  const got = await script(
    `
    const stages = (outcomes) => outcomes.map((outcome) => outcome.error?.stage ?? "ok");
    const pool = await createPool({ workers: 1 });
    const own = await createPool({ workers: 1, source: "exits.js" });
    report([stages(await pool.load([bmp(9, 9), new Uint8Array(40e6), bmp(9, 9)])), stages(await own.load([0, 3, 0]))]);
    `,
    "--wasm-max-mem-pages=512",
  );
  assert.deepEqual(got, Array(2).fill(["ok", "worker", "ok"]));
});

test("dropping a pool or a stream stops its workers", async () => {
  // Each worker holds a connection open, and the script ends only when both have gone.
  writeFileSync(
    join(project, "connected.js"),
    `import { once } from "node:events";
     import { connect } from "node:net";
     export const start = (_worker, port) => once(connect(port, "127.0.0.1").resume(), "connect");
     export const load = (key) => key;
     export const createStream = async (worker, port) => (await start(worker, port), { epoch: () => [1] });`,
  );
  const got = await script(
    `
    const { createServer } = await import("node:net");
    let closed = 0;
    const server = createServer((socket) => socket.resume().on("error", () => {}).on("close", () => closed++));
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    await (async () => {
      const options = { source: "connected.js", sourceOptions: server.address().port, workers: 1 };
      for await (const batch of (await createPool(options)).loader([1, 2, 3])) break;
      for await (const batch of await createStreamLoader(options)) break;
    })();
    while (closed < 2) await new Promise((resolve) => setTimeout(resolve, 50)).then(() => gc());
    server.close();
    report(closed);
    `,
    "--expose-gc",
  );
  assert.equal(got, 2);
});

test("a loader that was closed gives its WASM memory back", async () => {
  const got = await script(
    `
    const [{ createLoader }, { instantiate }] = [await import("patchfeed"), WebAssembly];
    await createPool({ workers: 1 }).then((pool) => pool.close());
    let [made, freed] = [0, 0];
    const registry = new FinalizationRegistry(() => freed++);
    WebAssembly.instantiate = async (...given) => {
      const instance = await instantiate(...given);
      registry.register(instance.exports.memory, made++);
      return instance;
    };
    await (async () => {
      const loader = await createLoader("samples", { recipe: "vit", workers: 1 });
      for await (const batch of loader) break;
      await loader.close();
    })();
    while (freed < made) await new Promise((resolve) => setTimeout(resolve, 50)).then(() => gc());
    report(freed);
    `,
    "--expose-gc",
  );
  assert.ok(got > 0);
});

test("the Node example runs", async () => {
  cpSync(join(root, "examples/js/folder.js"), join(project, "folder.js"));
  const { stdout } = await run(process.execPath, ["folder.js", "samples"], project);
  assert.match(stdout, /patches uint8 \[4,1024,768\]/);
  assert.match(stdout, /0 failed/);
});
