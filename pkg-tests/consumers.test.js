// The package as users' tools see it: TypeScript, Vite, webpack, a plain page, and npm given a git URL.

import assert from "node:assert/strict";
import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import * as vite from "vite";
import webpack from "webpack";
import { launch, open } from "./support/browsers.js";
import { freshProject, root, run } from "./support/project.js";
import { ISOLATION, serve } from "./support/server.js";

const project = await freshProject(["app", "suite"]);
const app = join(project, "app");

async function openInChromium(t, url) {
  const browser = await launch("chromium");
  t.after(() => browser.close());
  return open(browser, url);
}

async function checkApp(t, url) {
  const page = await openInChromium(t, url);
  const result = await page.waitForFunction("globalThis.result", { timeout: 180_000 });
  assert.deepEqual(await result.jsonValue(), { isolated: 6, shared: 6, source: 6 });
}

async function checkBuiltApp(t, folder) {
  const server = await serve({ folders: { "/sub/folder/": folder }, isolated: true });
  t.after(() => server.close());
  await checkApp(t, `${server.url}/sub/folder/index.html`);
}

test("a strict TypeScript program compiles and runs", async () => {
  const options =
    "--strict --exactOptionalPropertyTypes --module nodenext --target es2022 --rootDir app --outDir out".split(
      " ",
    );
  await run(join(root, "node_modules/.bin/tsc"), [...options, "app/consumer.ts"], project);
  const { stdout } = await run(process.execPath, ["out/consumer.js"], project);
  assert.deepEqual(stdout.trim().split("\n"), ["decode", "1+2", "a", "refused"]);
});

test("a page works under Vite's dev server, with no configuration", async (t) => {
  const options = { host: "127.0.0.1", port: 0, headers: ISOLATION };
  const server = await vite.createServer({ root: project, logLevel: "warn", server: options });
  t.after(() => server.close());
  await server.listen();
  await checkApp(t, `${server.resolvedUrls.local[0]}app/index.html`);
});

test("a page works once Vite has built it", async (t) => {
  await vite.build({ root: app, base: "./", logLevel: "warn", build: { outDir: "vite" } });
  await checkBuiltApp(t, join(app, "vite"));
});

test("a page works once webpack has built it, without a warning", async (t) => {
  const path = join(app, "webpack");
  const config = {
    mode: "production",
    context: app,
    entry: "./main.js",
    output: { path },
    performance: false,
  };
  const stats = await promisify(webpack)(config);
  assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString());
  writeFileSync(join(path, "index.html"), '<!doctype html><script src="main.js"></script>');
  await checkBuiltApp(t, path);
});

test("the example page shows a picture that the user picks", async (t) => {
  const server = await serve({
    folders: { "/dist/": join(project, "node_modules/patchfeed/dist"), "/examples/": join(root, "examples") },
  });
  t.after(() => server.close());
  const page = await openInChromium(t, `${server.url}/examples/js/page.html`);
  const input = await page.waitForSelector("input:enabled", { timeout: 180_000 });
  await input.uploadFile(join(root, "samples/dunes.jpg"));
  await page.waitForSelector("figure canvas", { timeout: 180_000 });
  assert.match(
    await page.$eval("figcaption", (caption) => caption.textContent),
    /^dunes.jpg: \d+ × \d+ patches$/,
  );
});

/** A stand-in for onnxruntime. Its model names the brightest channel, and answers when the test lets it. */
const COLOUR_MODEL = `
  export function Tensor(type, data, dims) { Object.assign(this, { data, dims }); }
  const run = ({ x: { data, dims } }) => new Promise((resolve) => {
    globalThis.answer = () => resolve({ y: { data: [0, 1, 2].map((c) => data[c * dims[2] * dims[3]]) } });
  });
  export const InferenceSession = { create: () => ({ inputNames: ["x"], outputNames: ["y"], run }) };`;

/** Shows red, then green and blue while the model is busy with that, and gives the first two results. */
async function watchColours() {
  const nextPaint = () => new Promise(requestAnimationFrame);
  const [video, output] = document.querySelectorAll("video, output");
  const until = async (done) => {
    while (!done()) await nextPaint();
  };
  const finish = async () => {
    await until(() => globalThis.answer);
    const [before, answer] = [output.value, globalThis.answer];
    globalThis.answer = undefined;
    answer();
    await until(() => output.value !== before);
    return output.value;
  };
  const probe = new OffscreenCanvas(1, 1).getContext("2d");
  await until(() => globalThis.answer);
  for (const [colour, channel] of [
    ["#0f0", 1],
    ["#00f", 2],
  ]) {
    globalThis.camera.fillStyle = colour;
    await until(() => {
      probe.drawImage(video, 0, 0);
      return probe.getImageData(0, 0, 1, 1).data[channel] > 200;
    });
  }
  return [await finish(), await finish()];
}

test("the video example classifies the newest frame, and skips those that came meanwhile", async (t) => {
  const model = (_request, response) =>
    response.writeHead(200, { "content-type": "text/javascript" }).end(COLOUR_MODEL);
  const server = await serve({
    folders: { "/dist/": join(project, "node_modules/patchfeed/dist"), "/examples/": join(root, "examples") },
    routes: { "/node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs": model },
  });
  t.after(() => server.close());
  const page = await openInChromium(t, `${server.url}/examples/js/video.html`);
  await page.evaluate(() => {
    globalThis.camera = Object.assign(document.createElement("canvas").getContext("2d"), {
      fillStyle: "#f00",
    });
    setInterval(() => globalThis.camera.fillRect(0, 0, 300, 150), 20);
    navigator.mediaDevices.getUserMedia = async () => globalThis.camera.canvas.captureStream();
  });
  const input = await page.waitForSelector("#model:enabled", { timeout: 180_000 });
  await input.uploadFile(join(root, "package.json"));
  const [first, second] = await page.evaluate(watchColours);
  assert.match(first, /^class 0; 1 frames/);
  assert.match(second, /^class 2; 2 frames classified, [1-9]\d* skipped/);
});

// Frame n of levels.webm is grey at level 8n. It has 30, at 10 a second:
// ffmpeg -f lavfi -i "color=s=64x64:r=10:d=3,format=rgb24,geq=r=8*N:g=8*N:b=8*N" -pix_fmt yuv420p -crf 4 levels.webm
test("the clip example seeks to the frames that the model takes", async (t) => {
  const config = (_request, response) => response.end('{"video_processor_type": "Qwen3VLVideoProcessor"}');
  const server = await serve({
    folders: { "/dist/": join(project, "node_modules/patchfeed/dist"), "/examples/": join(root, "examples") },
    routes: { "/model/video_preprocessor_config.json": config },
  });
  t.after(() => server.close());
  const page = await openInChromium(t, `${server.url}/examples/js/clip.html`);
  const input = await page.waitForSelector("#file:enabled", { timeout: 180_000 });
  await page.$eval("#model", (field) => Object.assign(field, { value: "/model" }));
  await page.$eval("#rate", (field) => Object.assign(field, { value: "10" }));
  await input.uploadFile(join(root, "tests/levels.webm"));
  const text = await page.waitForFunction("document.querySelector('output').value", { timeout: 180_000 });
  assert.match(await text.jsonValue(), /^frames 0,6,12,17,23,29: .*video_grid_thw \[1,3\]/);
  const levelOf = (canvas) => canvas.getContext("2d").getImageData(0, 0, 1, 1).data[0];
  const shown = await Promise.all((await page.$$("canvas")).map((canvas) => canvas.evaluate(levelOf)));
  assert.deepEqual(
    shown.map((level) => Math.round(level / 8)),
    [0, 12, 23],
  );
});

test("the package installs from a git URL", async () => {
  // The files as they are now, committed or not.
  const repository = join(project, "repository");
  const { stdout } = await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], root);
  for (const file of stdout.split("\0").filter(Boolean)) {
    if (existsSync(join(root, file))) cpSync(join(root, file), join(repository, file));
  }
  const git = (...args) =>
    run("git", ["-c", "user.name=test", "-c", "user.email=test@localhost", ...args], repository);
  await git("init");
  await git("add", "--all");
  await git("commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot");

  // Reuses the compiled dependencies.
  process.env.CARGO_TARGET_DIR ??= join(root, "target");
  const user = await freshProject([], `git+${pathToFileURL(repository)}`, 3_600_000);
  const code = `import { createPool } from "patchfeed";
    console.log((await (await createPool()).load([process.argv[1]]))[0].info.format);`;
  const loaded = await run(
    process.execPath,
    ["--input-type=module", "-e", code, join(root, "samples/icon.png")],
    user,
  );
  assert.equal(loaded.stdout.trim(), "png");
});
